"""The error that users see."""


class AfsError(Exception):
    """A fault that the user can mend. Its message is one line that names the thing and the cause."""
