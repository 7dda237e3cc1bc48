"""Rule hiding: change a database until chosen rules cannot be mined from it."""
