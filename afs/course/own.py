"""A student's own parts: using one in place of ours, and carrying it to a later notebook as a Python file."""

import ast
import inspect
import runpy
import symtable
from pathlib import Path
from types import ModuleType

from IPython.display import Markdown, display

from afs.course.checks import check
from afs.course.exercise import Answer, Match
from afs.course.exercises import EXERCISES
from afs.files import write_text

FOLDER = Path("my_parts")  # beside the notebook


def ours(name: str) -> Answer:
    """Our own answer to the exercise `name`: a function, or what builds a module."""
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
    if not passed:
        _say("Nothing was saved, because no part passes its check yet.")
    for answer in passed:
        name = answer.__name__
        FOLDER.mkdir(exist_ok=True)
        write_text(_file(name), _standalone(answer))
        _, fault = _load(name)
        _say(f"Saved `{_file(name).as_posix()}`." + (f" Edit it, because {fault}" if fault else ""))


def kept(name: str) -> Answer:
    """The part that `keep` saved under `name`, if it is there and passes its check, or else ours. It says which."""
    answer, fault = _load(name)
    _say(f"Using **our** `{name}`, because {fault}" if fault else f"Using **your** `{name}`.")
    return answer or ours(name)


def _load(name: str) -> tuple[Answer | None, str]:
    """The saved part, or else why it cannot be used."""
    file = _file(name).as_posix()
    if not _file(name).exists():
        return None, f"there is no `{file}`."
    try:
        answer = runpy.run_path(file)[name]
    except Exception as error:  # whatever a student's code may raise
        return None, f"`{file}` raised `{type(error).__name__}: {error}`."
    verdict = check(answer)
    return (answer, "") if verdict else (None, f"`{file}` does not pass its check. {verdict.text}")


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
        elif not (inspect.isclass(value) or inspect.isroutine(value)):
            statements.append(f"{name} = {value!r}")
        elif value.__module__ != answer.__module__:
            statements.append(f"from {value.__module__} import {value.__name__} as {name}")
        else:
            source = _definition(value)
            for used in _global_names(symtable.symtable(source, name, "exec")):
                add(used)
            statements.append(f"\n\n{source}\n" + (f"{name} = {value.__name__}" if name != value.__name__ else ""))

    add(answer.__name__)
    return "\n".join(statements).lstrip()


def _global_names(scope: symtable.SymbolTable) -> list[str]:
    """The global names that are read in `scope`, or in the classes and functions inside it."""
    here = [symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()]
    return here + [name for inner in scope.get_children() for name in _global_names(inner)]
