"""Identities, keys and mask streams, on primitives from `cryptography`."""
