"""What a study shows, and which trials each rater gets, in which order."""

from collections.abc import Mapping
from itertools import pairwise
from random import Random
from typing import Literal

from pydantic import BaseModel

from afs.consent import Consent
from afs.study.scales import TOP

REFERENCE = "hidden reference"  # the method name given to the unswapped target
SITTING_SECONDS = 20 * 60
PLANNED_SECONDS = 16 * 60  # leaves room for a slow rater
ANSWER_SECONDS = 25  # to answer five questions, once a clip has played
WARM_UPS = 2


class Scene(BaseModel):
    """One comparison. Its files have random names, in the study's folder."""

    name: str
    source: str
    target: str
    seconds: float  # 0 for a still


class Stimulus(BaseModel):
    """One file to rate: a method's result on the scene with index `scene`."""

    scene: int
    method: str
    file: str
    measures: dict[str, float] = {}


class Design(BaseModel):
    """Everything that a study shows."""

    title: str
    contact: str
    consent: Consent
    scenes: list[Scene]
    stimuli: list[Stimulus]
    created: float = 0  # in seconds since 1970
    origin: list[str] = []  # the fingerprints of the comparisons that it was made from

    def name(self, stimulus: Stimulus) -> str:
        """The stimulus's name in reports, as "scene/method"."""
        return f"{self.scenes[stimulus.scene].name}/{stimulus.method}"

    def measures(self) -> dict[str, dict[str, float]]:
        """The objective measures, by the stimulus's name."""
        return {self.name(stimulus): stimulus.measures for stimulus in self.stimuli if stimulus.measures}

    def trial_seconds(self) -> float:
        """The time allowed for one trial: the longest clip, plus time to answer."""
        return max(scene.seconds for scene in self.scenes) + ANSWER_SECONDS

    def tests_per_sitting(self) -> int:
        """The number of test trials for one rater: all the stimuli, or as many as fit in a sitting."""
        fit = PLANNED_SECONDS / self.trial_seconds()
        return max(tests for tests in range(1, len(self.stimuli) + 1) if tests <= 2 or trial_count(tests) <= fit)


class Trial(BaseModel):
    """Only `test` trials are scored. A `check` tells the rater to give the score `asked` on every scale."""

    kind: Literal["warm-up", "test", "repeat", "check"]
    stimulus: int
    scene: int
    asked: int | None = None


def _control_count(tests: int) -> int:
    """How many repeats a sitting has, and also how many attention checks."""
    return 1 + tests // 12


def trial_count(tests: int) -> int:
    """The total number of trials in a sitting with `tests` test trials, including warm-ups, repeats and checks."""
    return WARM_UPS + tests + 2 * _control_count(tests)


def plan_sitting(design: Design, load: Mapping[int, int], random: Random) -> list[Trial]:
    """Plan one rater's trials.

    Args:
        design: The study's design.
        load: For each stimulus's index, the number of votes that it has or that are already planned.
        random: The source of randomness.

    Returns:
        The trials in the order shown.
    """

    def trial(kind: Literal["warm-up", "test", "repeat", "check"], index: int, asked: int | None = None) -> Trial:
        return Trial(kind=kind, stimulus=index, scene=design.stimuli[index].scene, asked=asked)

    chosen = _least_rated(design, load, random)
    # BT.500 avoids showing a scene twice in a row: choose the shuffle with the fewest such pairs.
    shuffles = [random.sample(chosen, len(chosen)) for _ in range(20)]
    order = min(shuffles, key=lambda s: sum(design.stimuli[a].scene == design.stimuli[b].scene for a, b in pairwise(s)))
    trials = [trial("test", index) for index in order]

    controls = _control_count(len(order))
    for index in random.sample(order[: len(order) // 2], controls):
        first = trials.index(trial("test", index))
        trials.insert(random.randint(min(first + 3, len(trials)), len(trials)), trial("repeat", index))
    # The last check to be placed comes early, so that a rater who does not finish can still be screened.
    for placed in range(1, controls + 1):
        latest = len(trials) // 2 if placed == controls else len(trials) - 1
        trials.insert(random.randint(1, latest), trial("check", random.choice(order), random.randint(0, TOP)))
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
