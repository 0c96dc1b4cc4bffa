"""Which methods enter a comparison, and whether they were trained alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from afs.methods.load import missing
from afs.methods.registry import METHODS, learning_methods
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.training.base import starting_weights


@dataclass(frozen=True)
class Lineup:
    names: list[str]  # the methods that will run
    to_train: dict[str, float]  # those of them that need training first -> its seconds
    absent: dict[str, str]  # the methods that cannot run -> how to get them

    @classmethod
    def of(cls, model: Model, methods: Sequence[str] | None, train: bool) -> "Lineup":
        """Sort `methods`, or else all of them. Without `train`, a method that is not trained yet is absent."""
        wanted = list(dict.fromkeys(METHODS if methods is None else methods))
        owed = {name: seconds_owed(model, name) for name in wanted if train}
        to_train = {name: seconds for name, seconds in owed.items() if seconds and not _is_trained(model, name)}
        absent = {name: how for name in wanted if (how := missing(model, name)) and name not in to_train}
        return cls([name for name in wanted if name not in absent], to_train, absent)


def seconds_owed(model: Model, name: str, limit: float = math.inf) -> float:
    """The further seconds of training that the method `name` needs to match the model's own method, or `limit`."""
    if name not in learning_methods() or not (own := model.progress()):
        return 0
    return max(0, min(own.seconds, limit) - (model.progress(name) or Progress()).seconds)


def _is_trained(model: Model, name: str) -> bool:
    return (model.progress(name) or Progress()).fraction >= 1


def training_seconds(model: Model, names: Sequence[str]) -> dict[str, float]:
    """How long each of the methods `names` was trained, if it was."""
    learners = [name for name in names if name in learning_methods()]
    return {name: round(done.seconds, 1) for name in learners if (done := model.progress(name))}


def training_notes(model: Model, trained: dict[str, float]) -> list[str]:
    """What gave one method an advantage over another. `trained` is from `training_seconds`."""
    notes = []
    if trained and max(trained.values()) > 1.2 * min(trained.values()) + 2:
        times = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in trained.items())
        notes.append(f"The methods were not trained equally long: {times}.")
    if "guided" in trained:
        notes.append("guided uses the guide, which is our addition to the paper.")
    if based := [name for name in trained if starting_weights(model, name)]:
        notes.append(f"{' and '.join(based)} may have started from a base model, which the others lack.")
    return notes
