"""Baskets: how they are held, read, cut into partitions and generated."""
