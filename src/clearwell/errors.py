"""The one error that a user can put right, and the one warning."""


class ClearwellError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class ClearwellWarning(UserWarning):
    """Something that the user should know, although the work went on."""

    def __init__(self, message: str) -> None:
        # As a plain string: some tools that pass warnings between processes refuse a subclass of `str`.
        super().__init__(str.__str__(message))
