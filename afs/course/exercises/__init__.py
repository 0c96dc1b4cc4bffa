"""Every exercise, by the name of its answer. Each module here holds one notebook's, in its own `EXERCISES`."""

from importlib import import_module
from pkgutil import iter_modules

from afs.course.exercise import Exercise, Match

BY_NOTEBOOK: dict[str, dict[str, Exercise | Match]] = {
    module.name: import_module(f"{__name__}.{module.name}").EXERCISES for module in iter_modules(__path__)
}
EXERCISES = {name: exercise for exercises in BY_NOTEBOOK.values() for name, exercise in exercises.items()}
