import json
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from afs.errors import AfsError
from afs.study import balance, sitting
from afs.study.design import SITTING_SECONDS
from afs.study.ratings import study_ratings
from afs.study.scales import SCALES
from afs.study.store import loads
from tests.study.rig import METHODS, joined, row_of, sit


def vote(position, score=3, **more):
    return sitting.Vote(position=position, scores=dict.fromkeys(SCALES, score), **more)


def later(monkeypatch, seconds):
    monkeypatch.setattr(sitting, "time", lambda: time.time() + seconds)


def test_a_vote_sent_many_times_at_once_counts_once(either_database, study):
    token = joined(study)
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: sitting.cast(token, vote(0)), range(8)))
    assert {(reply["saved"], reply["answered"]) for reply in replies} == {(True, 1)}
    assert not sitting.cast(token, vote(0, score=1))["saved"]
    assert list(study_ratings(study).score) == [3] * 5


def test_joining_many_times_at_once_makes_one_rater(either_database, study):
    token = secrets.token_hex(16)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: sitting.join(study.id, token, True), range(8)))
    assert len(sitting.sittings(study)) == 1


def test_withdrawing_erases_one_raters_answers_only(either_database, study):
    stays, by_token, by_code = (sit(study, comment="a\0b") for _ in range(3))
    code = sitting.resume(study.id, by_code)["code"]
    sitting.withdraw(by_token)
    sitting.withdraw_by_code(study.id, code.lower().replace("-", " "))
    assert set(study_ratings(study).rater) == {row_of(study, stays).id}
    assert sitting.resume(study.id, by_token)["stage"] == "welcome"
    with pytest.raises(AfsError, match="No answers"):
        sitting.withdraw_by_code(study.id, code)


def test_withdrawn_words_and_tokens_are_nowhere_on_disk(study):
    def on_disk():
        return b"".join(path.read_bytes() for path in study.store.folder.glob("*.sqlite*"))

    token = sit(study, comment="a private remark")
    assert b"a private remark" in on_disk() and token.encode() not in on_disk()
    sitting.withdraw(token)
    assert b"a private remark" not in on_disk()


def test_a_vote_out_of_turn_is_not_acknowledged(study):
    assert not sitting.cast(joined(study), vote(1))["saved"]
    assert not sitting.cast(sit(study), vote(9))["saved"]
    assert len(study_ratings(study)) == 9 * 5


def test_a_sitting_ends_after_twenty_minutes(study, monkeypatch):
    token = joined(study)
    later(monkeypatch, SITTING_SECONDS + 1)
    reply = sitting.cast(token, vote(0))
    assert (reply["saved"], reply["stage"]) == (True, "done") and reply["code"]
    later(monkeypatch, SITTING_SECONDS + sitting.GRACE_SECONDS + 1)
    assert not sitting.cast(token, vote(1))["saved"]


def test_an_abandoned_sitting_gives_its_stimuli_back(study, monkeypatch):
    monkeypatch.setattr("afs.study.design.PLANNED_SECONDS", 7 * 25)  # room for the reference and two methods
    joined(study)
    later(monkeypatch, SITTING_SECONDS + 1)
    sit(study), sit(study)
    tests = study_ratings(study).query("trial == 'test' and scale == 'identity'")
    assert Counter(tests.method) == dict.fromkeys(METHODS, 1) | {"hidden reference": 2}


def test_the_running_counts_equal_a_recount(either_database, study, monkeypatch):
    monkeypatch.setattr("afs.study.design.PLANNED_SECONDS", 7 * 25)
    for hour in range(4):
        later(monkeypatch, 3600 * hour)
        token = sit(study)
        sit(study, until=lambda trial: trial.kind == "check")
        if hour == 1:
            sitting.withdraw(token)
    counted = [each.plan[: each.answered] if each.over else each.plan for each in sitting.sittings(study)]
    with study.store.transaction() as db:
        stored = Counter(dict(db.scalar(sa.select(loads.c.counts))))
    assert stored == Counter(trial.stimulus for plan in counted for trial in plan if trial.kind == "test")


def test_joining_reads_no_earlier_raters_plan_twice(study, monkeypatch):
    read = []
    monkeypatch.setattr(balance, "_tested", lambda plan: read.append(plan) or [])
    for hour in range(2):
        later(monkeypatch, 3600 * hour)
        for _ in range(10):
            joined(study)
    assert len(read) == 10


def test_joining_needs_agreement_and_an_open_study(study):
    with pytest.raises(AfsError, match="agree"):
        sitting.join(study.id, "t" * 32, False)
    begun = joined(study)
    study.set_open(False)
    with pytest.raises(AfsError, match="closed"):
        joined(study)
    assert sitting.cast(begun, vote(0))["saved"]


def test_a_rater_is_told_nothing_that_unblinds(study):
    token = joined(study)
    told = []
    for position in range(9):
        told += [sitting.resume(study.id, token), sitting.picture(token, position, "result").name]
        told.append(sitting.cast(token, vote(position)))
    assert not [word for word in [*METHODS, "reference", "repeat"] if word in json.dumps(told)]


def test_pictures_are_for_raters_in_their_turn(study):
    for token, position in (("stranger", 0), (joined(study), 2), (joined(study), -1), (sit(study), 8)):
        with pytest.raises(AfsError):
            sitting.picture(token, position, "result")


@pytest.mark.parametrize("seconds", [1e308, sitting.LONGEST_SECONDS + 1, -1, float("nan"), 10**400])
def test_a_time_that_no_trial_can_take_is_refused(seconds):
    with pytest.raises(ValidationError):
        vote(0, seconds=seconds)


@pytest.mark.parametrize("change", [{"identity": None}, {"details": 6}, {"fidelity": True}, {"other": 1}])
def test_bad_scores_are_refused(change):
    with pytest.raises(ValidationError):
        sitting.Vote(position=0, scores=dict.fromkeys(SCALES, 3) | change)
