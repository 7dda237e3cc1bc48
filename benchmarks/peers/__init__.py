"""The same jobs in other tools: one whole command each, from basket file to written result."""
