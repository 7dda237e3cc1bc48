"""What the members of a standing federation share: files, orders, stores and connections."""
