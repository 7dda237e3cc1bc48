"""Digests. They are apart from `keys` so that an analyst can sign a job before numpy loads."""

from cryptography.hazmat.primitives import hashes


def digest(*fields: bytes) -> bytes:
    """SHA-256 of the fields, each after its length, so that no two lists hash alike."""
    state = hashes.Hash(hashes.SHA256())
    for field in fields:
        state.update(len(field).to_bytes(8) + field)
    return state.finalize()
