"""Itemsets and rules on arrays. Nothing here knows about cryptography."""
