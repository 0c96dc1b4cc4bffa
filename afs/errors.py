"""The error that users see."""


class AfsError(Exception):
    """An error that the user can fix. Its message is one line that says what failed and why."""


def excerpt(text: str, most: int = 80) -> str:
    """Text from a user's file, for a message: on one line, and without its middle if it has over `most` characters."""
    line = " ".join(text.splitlines())
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-most // 2 :]}"
