"""What a study shows, and which trials each rater gets, in which order."""

from collections.abc import Mapping
from itertools import pairwise
from random import Random
from typing import Literal

from pydantic import BaseModel

from afs.consent import Consent
from afs.study.scales import TOP

REFERENCE = "hidden reference"  # stands for the method of the unswapped target
SITTING_SECONDS = 20 * 60
PLANNED_SECONDS = 16 * 60  # leaves room for a slow rater
ANSWER_SECONDS = 25  # to answer five questions, once a clip has played
WARM_UPS = 2


class Scene(BaseModel):
    """One comparison. Its files are named at random, in the study's folder."""

    name: str
    source: str
    target: str
    seconds: float  # 0 for a still


class Stimulus(BaseModel):
    scene: int
    method: str
    file: str
    measures: dict[str, float] = {}


class Design(BaseModel):
    title: str
    contact: str
    consent: Consent
    scenes: list[Scene]
    stimuli: list[Stimulus]

    def name(self, stimulus: Stimulus) -> str:
        return f"{self.scenes[stimulus.scene].name}/{stimulus.method}"

    def measures(self) -> dict[str, dict[str, float]]:
        """The objective measures, by the stimulus's name."""
        return {self.name(stimulus): stimulus.measures for stimulus in self.stimuli if stimulus.measures}

    def trial_seconds(self) -> float:
        return max(scene.seconds for scene in self.scenes) + ANSWER_SECONDS

    def tests_per_sitting(self) -> int:
        """All the stimuli, or as many as fit in a sitting."""
        fit = PLANNED_SECONDS / self.trial_seconds()
        return max(tests for tests in range(1, len(self.stimuli) + 1) if tests <= 2 or trial_count(tests) <= fit)


class Trial(BaseModel):
    """Only `test` trials are scored. A `check` tells the rater to give the score `asked` on every scale."""

    kind: Literal["warm-up", "test", "repeat", "check"]
    stimulus: int
    scene: int
    asked: int | None = None


def _extras(tests: int) -> int:
    """How many repeats a sitting has, and also how many attention checks."""
    return 1 + tests // 12


def trial_count(tests: int) -> int:
    return WARM_UPS + tests + 2 * _extras(tests)


def plan_sitting(design: Design, load: Mapping[int, int], random: Random) -> list[Trial]:
    """One rater's trials. `load` counts, for each stimulus, the votes that it has or is about to get."""

    def trial(kind: Literal["warm-up", "test", "repeat", "check"], index: int, asked: int | None = None) -> Trial:
        return Trial(kind=kind, stimulus=index, scene=design.stimuli[index].scene, asked=asked)

    chosen = _least_rated(design, load, random)
    # BT.500 keeps one scene from coming twice in a row: take the shuffle that does so least.
    shuffles = [random.sample(chosen, len(chosen)) for _ in range(20)]
    order = min(shuffles, key=lambda s: sum(design.stimuli[a].scene == design.stimuli[b].scene for a, b in pairwise(s)))
    trials = [trial("test", index) for index in order]

    extras = _extras(len(order))
    for index in random.sample(order[: len(order) // 2], extras):
        first = trials.index(trial("test", index))
        trials.insert(random.randint(min(first + 3, len(trials)), len(trials)), trial("repeat", index))
    for _ in range(extras):
        trials.insert(random.randint(1, len(trials) - 1), trial("check", random.choice(order), random.randint(0, TOP)))
    return [trial("warm-up", index) for index in random.sample(order, WARM_UPS)] + trials


def _least_rated(design: Design, load: Mapping[int, int], random: Random) -> list[int]:
    """The stimuli with the fewest votes, a hidden reference among them.

    Ties go to whole scenes, so that methods are compared on the same scene by the same rater.
    """
    scene_rank = [random.random() for _ in design.scenes]
    ranked = sorted(
        range(len(design.stimuli)),
        key=lambda index: (load.get(index, 0), scene_rank[design.stimuli[index].scene], random.random()),
    )
    reference = next(index for index in ranked if design.stimuli[index].method == REFERENCE)
    ranked.remove(reference)
    return [reference, *ranked[: design.tests_per_sitting() - 1]]
