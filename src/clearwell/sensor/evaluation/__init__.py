"""The test on later rows."""
