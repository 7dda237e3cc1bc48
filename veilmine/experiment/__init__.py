"""The research bench: a plan of runs, each scored against plain mining."""
