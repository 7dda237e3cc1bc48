"""The hub that parties dial: it relays, deals randomness and runs the rounds."""
