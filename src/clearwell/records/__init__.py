"""Plant files to one checked table."""
