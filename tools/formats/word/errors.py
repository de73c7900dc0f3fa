"""The two ways in which work on a Word file stops. Each says what to do next."""


class WordError(Exception):
    """The file or the markdown cannot be used."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix


class EditRefused(WordError):
    """The edit is understood, but would destroy something that markdown does not show."""
