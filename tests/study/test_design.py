from collections import Counter
from random import Random

from hypothesis import example, given
from hypothesis import strategies as st

from afs.consent import require_consent
from afs.study.create import LONGEST_SECONDS
from afs.study.design import PLANNED_SECONDS, REFERENCE, Design, Scene, Stimulus, plan_sitting, trial_count


def design_of(scenes, methods, seconds):
    names = [*map(str, range(methods)), REFERENCE]
    return Design(
        title="",
        contact="",
        consent=require_consent(True),
        scenes=[Scene(name=str(scene), source="", target="", seconds=seconds) for scene in range(scenes)],
        stimuli=[Stimulus(scene=scene, method=name, file="") for scene in range(scenes) for name in names],
    )


@given(st.integers(1, 20), st.integers(1, 8), st.floats(0, LONGEST_SECONDS), st.integers(1, 30), st.integers())
@example(1, 1, 0, 50, 0)
@example(20, 4, 10, 50, 0)
@example(3, 6, LONGEST_SECONDS, 50, 0)
def test_sittings_are_complete_short_and_balanced(scenes, methods, seconds, raters, seed):
    design = design_of(scenes, methods, seconds)
    load = Counter()
    random = Random(seed)
    for _ in range(raters):
        plan = plan_sitting(design, load, random)
        tests = [trial.stimulus for trial in plan if trial.kind == "test"]
        load.update(tests)
        assert len(plan) == trial_count(len(tests)) <= PLANNED_SECONDS / design.trial_seconds()
        assert [trial.kind for trial in plan[:3]] == ["warm-up", "warm-up", "test"]
        assert {trial.kind for trial in plan[2:]} == {"test", "repeat", "check"}
        assert [trial.kind for trial in plan].index("check") <= len(plan) // 2 + 1
        assert len(set(tests)) == len(tests) and REFERENCE in {design.stimuli[index].method for index in tests}
        for position, trial in enumerate(plan):
            assert (trial.asked is not None) == (trial.kind == "check")
            if trial.kind == "repeat":
                assert trial.stimulus in [before.stimulus for before in plan[: position - 1] if before.kind == "test"]
    counts = [load[index] for index, stimulus in enumerate(design.stimuli) if stimulus.method != REFERENCE]
    assert max(counts) - min(counts) <= 1


def test_every_stimulus_comes_first_about_equally_often():
    design = design_of(2, 2, 3)
    random = Random(0)
    firsts = Counter(plan_sitting(design, {}, random)[2].stimulus for _ in range(600))
    assert len(firsts) == 6 and min(firsts.values()) > 70
