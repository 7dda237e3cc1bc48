"""One organisation's process: its rows and its connection to the coordinator."""
