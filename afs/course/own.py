"""A student's own parts: using one in place of ours, and carrying it to a later notebook as a Python file."""

import ast
import inspect
import runpy
from functools import partial
from pathlib import Path
from types import ModuleType

from IPython.display import Markdown, display

from afs.course.checks import check
from afs.course.exercise import Answer, Match
from afs.course.exercises import EXERCISES
from afs.files import write_text
from afs.nets import losses
from afs.nets.adain import AdaINPlus
from afs.nets.config import STAMConfig
from afs.nets.segmenter import dice_loss
from afs.nets.stam import STAM

FOLDER = Path("my_parts")  # beside the notebook
_COMING: dict[str, Answer] = {
    "STAM": partial(STAM, config=STAMConfig(normalise=True)),
    "AdaINPlus": AdaINPlus,
    "dice_loss": dice_loss,
    **{name: loss for name, loss in vars(losses).items() if name.endswith("_loss")},
}


def ours(name: str) -> Answer:
    """Our own answer to the exercise `name`: a function, or what builds a module."""
    if name in _COMING:
        return _COMING[name]
    exercise = EXERCISES[name]
    assert isinstance(exercise, Match), f"{name} is not a part"
    return exercise.ours


def use(answer: Answer) -> Answer:
    """`answer` if it passes its check, or else ours. It says which."""
    name = answer.__name__
    if check(answer):
        _say(f"Using **your** `{name}`.")
        return answer
    _say(f"Using **our** `{name}`, until yours passes its check.")
    return ours(name)


def keep(*answers: Answer) -> None:
    """Save each answer that passes its check as `my_parts/NAME.py`, with the notebook's definitions that it uses."""
    passed = [answer for answer in answers if check(answer)]
    for answer in passed:
        FOLDER.mkdir(exist_ok=True)
        write_text(_file(answer.__name__), _standalone(answer))
    files = ", ".join(f"`{_file(answer.__name__).as_posix()}`" for answer in passed)
    _say(f"Saved {files}." if passed else "Nothing was saved, because no part passes its check yet.")


def kept(name: str) -> Answer:
    """The part that `keep` saved under `name`, if it is there and passes its check, or else ours. It says which."""
    file = _file(name)
    if not file.exists():
        _say(f"Using **our** `{name}`, because there is no `{file.as_posix()}`.")
        return ours(name)
    try:
        answer = runpy.run_path(str(file))[name]
    except Exception as error:  # whatever a student's code may raise
        _say(f"Using **our** `{name}`, because `{file.as_posix()}` raised `{type(error).__name__}: {error}`.")
        return ours(name)
    return use(answer)


def _say(text: str) -> None:
    display(Markdown(text))


def _file(name: str) -> Path:
    return FOLDER / f"{name}.py"


def _function_of(answer: Answer) -> Answer:
    """The function itself, or a method that the class defines."""
    return next(filter(inspect.isfunction, vars(answer).values())) if inspect.isclass(answer) else answer


def _definition(answer: Answer) -> str:
    """`inspect.getsource` cannot find a class that a notebook defines, but it can find the cell of its methods."""
    cell = "".join(inspect.findsource(_function_of(answer))[0])
    named = [node for node in ast.parse(cell).body if getattr(node, "name", None) == answer.__name__]
    return ast.get_source_segment(cell, named[-1]) or ""


def _standalone(answer: Answer) -> str:
    """The source of `answer`, after that of each global name that it needs."""
    namespace = _function_of(answer).__globals__
    statements: list[str] = []
    seen: set[str] = set()

    def add(name: str) -> None:
        if name in seen or name not in namespace:
            return
        seen.add(name)
        value = namespace[name]
        if isinstance(value, ModuleType):
            statements.append(f"import {value.__name__} as {name}".removesuffix(f" as {value.__name__}"))
        elif isinstance(value, int | float | str):
            statements.append(f"{name} = {value!r}")
        elif not (inspect.isclass(value) or inspect.isroutine(value)):
            return  # the notebook's data, which a local variable has the name of
        elif value.__module__ != answer.__module__:
            statements.append(f"from {value.__module__} import {value.__name__} as {name}")
        else:
            source = _definition(value)
            for used in _global_names(source):
                add(used)
            statements.append(f"\n\n{source}\n" + (f"{name} = {value.__name__}" if name != value.__name__ else ""))

    add(answer.__name__)
    return "\n".join(statements).lstrip()


def _global_names(source: str) -> list[str]:
    """The names that `source` reads and never binds."""
    nodes = list(ast.walk(ast.parse(source)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return sorted({node.id for node in names} - bound)
