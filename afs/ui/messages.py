"""The library's messages, as a visitor should read them."""

import re

from afs.files import DATA, home

COMMAND_LINE_ADVICE = re.compile(
    r" \((on the command line|--[a-z])[^)]*\)"  # a parenthesis that names an option
    r"|[;.] [^;.:]* \(?`?(--[a-z]|afs [a-z]+`|afs [a-z]+ -|AFS_[A-Z])[^:]*$"  # a last clause on a command or a setting
)


def for_visitor(message: object) -> str:
    """A message or an error as a sentence, without the server's folders, backticks or advice on the command line."""
    folders = "|".join(re.escape(str(folder)) for folder in (home().resolve(), home().absolute(), DATA))
    text = re.sub(rf"({folders})[/\\]([\w.-]+[/\\])*", "", str(message))
    text = re.sub(r"^[0-9a-f]{32}: ", "The model: ", text)
    text = COMMAND_LINE_ADVICE.sub("", text).replace("`", "")
    return text if text.endswith((".", '."')) else f"{text}."


def in_words(seconds: float) -> str:
    """A length of time in round numbers, such as "2 minutes"."""
    size, unit = (3600, "hour") if seconds >= 3600 else (60, "minute") if seconds >= 90 else (1, "second")
    count = max(round(seconds / size), 1)
    return f"{count} {unit}{'' if count == 1 else 's'}"
