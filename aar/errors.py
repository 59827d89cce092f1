"""The one exception that users are meant to see."""


class AarError(Exception):
    """A fault in the user's input. The message is one line that names the file and the fix."""
