"""The one error that a user can put right."""


class ClearwellError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""
