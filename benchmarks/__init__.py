"""Clearwell's speed and accuracy, measured beside its peers."""
