"""Randomized response: each person perturbs their own record, and nobody else sees it."""
