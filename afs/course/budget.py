"""How long the notebooks train. The tests and the grader run them on a short budget."""

import os

SHORT_VARIABLE = "AFS_SHORT_BUDGET"


def is_short() -> bool:
    """Whether the environment asks for the short budget."""
    return bool(os.environ.get(SHORT_VARIABLE))


def budget(full: int, short: int = 2) -> int:
    """A number of steps, seeds or frames: `full` for a student, and `short` when `AFS_SHORT_BUDGET` is set."""
    return short if is_short() else full
