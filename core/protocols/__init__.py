"""The multi-party protocols. Each module opens with who learns what."""
