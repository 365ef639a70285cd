"""The one error that users are meant to see."""


class UpliftError(ValueError):
    """Bad input or a broken guard. The message names the cause and the mend."""
