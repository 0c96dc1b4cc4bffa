"""Every exercise, by the name of its answer. Each module here holds one notebook's, in its own `EXERCISES`."""

from importlib import import_module
from pkgutil import iter_modules

from afs.course.exercise import Exercise, Match

EXERCISES: dict[str, Exercise | Match] = {
    name: exercise
    for module in iter_modules(__path__)
    for name, exercise in import_module(f"{__name__}.{module.name}").EXERCISES.items()
}
