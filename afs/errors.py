"""The error that users see."""


class AfsError(Exception):
    """An error that the user can fix. Its message is one line that says what failed and why."""
