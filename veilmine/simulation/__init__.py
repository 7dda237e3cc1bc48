"""A coordinator and one process per party on this machine."""
