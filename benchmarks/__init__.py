"""Whole-command timings of veilmine beside other tools, with every result checked."""
