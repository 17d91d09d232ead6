"""Regressors, which know nothing of plants or time."""
