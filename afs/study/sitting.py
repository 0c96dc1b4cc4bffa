"""One rater's sitting. The browser holds a random token and the store all the rest, so any step can be sent twice."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import time
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field, StrictInt, field_validator

from afs.errors import AfsError
from afs.study.design import SITTING_SECONDS, WARM_UPS, Trial, plan_sitting, trial_count
from afs.study.scales import SCALES, TOP
from afs.study.store import digest, open_store, raters, studies, votes
from afs.study.studies import Study, find_study, legible_token

GRACE_SECONDS = 120  # to answer the trial that is on screen when the time runs out
COMMENT_LENGTH = 500


class Vote(BaseModel):
    position: Annotated[StrictInt, Field(ge=0)]
    scores: dict[str, Annotated[StrictInt, Field(ge=0, le=TOP)] | None]
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    comment: Annotated[str, Field(max_length=COMMENT_LENGTH)] = ""

    @field_validator("scores")
    @classmethod
    def _complete(cls, scores: dict[str, int | None]) -> dict[str, int | None]:
        if scores.keys() != SCALES.keys() or any(scores[n] is None and not s.opt_out for n, s in SCALES.items()):
            raise ValueError("every scale needs an answer")
        return scores

    @field_validator("comment")
    @classmethod
    def _one_line(cls, comment: str) -> str:
        return re.sub(r"[\x00-\x1f\x7f]+", " ", comment).strip()


@dataclass(frozen=True)
class Sitting:
    study: str
    code: str
    started: float
    plan: list[Trial]
    answered: int

    @classmethod
    def from_row(cls, row: sa.Row[Any]) -> "Sitting":
        return cls(row.study, row.code, row.started, [Trial(**trial) for trial in row.plan], row.answered)

    @property
    def finished(self) -> bool:
        return self.answered == len(self.plan)

    @property
    def over(self) -> bool:
        return self.finished or time() > self.started + SITTING_SECONDS

    def view(self) -> dict[str, Any]:
        """All that the rater's page is told: never a method, nor which trials are references or repeats."""
        progress = {"answered": self.answered, "total": len(self.plan)}
        if self.over:
            return {"stage": "done", "code": self.code, **progress}
        trial = self.plan[self.answered]
        minutes = math.ceil((self.started + SITTING_SECONDS - time()) / 60)
        shown = {"scene": trial.scene, "practice": trial.kind == "warm-up", "asked": trial.asked}
        return {"stage": "trial", "minutes_left": minutes, **shown, **progress}


def resume(study_id: str, token: str) -> dict[str, Any]:
    """Where the holder of the token has got to, or the welcome if they have not joined."""
    study = find_study(study_id)
    with study.store.transaction() as db:
        row = _rater(db, token)
    about = {"title": study.design.title, "contact": study.design.contact}
    if row and row.study == study.id:
        return about | Sitting.from_row(row).view()
    total = trial_count(study.design.tests_per_sitting())
    minutes = math.ceil(total * study.design.trial_seconds() / 60)
    return about | {"stage": "welcome", "open": study.is_open, "total": total, "warm_ups": WARM_UPS, "minutes": minutes}


def join(study_id: str, token: str, agreed: bool) -> dict[str, Any]:
    """Begin a sitting for a token that the browser made up."""
    if agreed is not True:
        raise AfsError("Tick the box to agree before you start")
    if len(token) < 32:
        raise AfsError("The rater's token is too short")
    study = find_study(study_id)
    with study.store.transaction() as db:
        # Locking the study makes raters who join together count each other's plans.
        is_open = db.scalar(sa.select(studies.c.is_open).where(studies.c.id == study.id).with_for_update())
        if not _rater(db, token):
            if not is_open:
                raise AfsError("This study is closed")
            plan = plan_sitting(study.design, _load(db, study), Random())
            code = legible_token(10).upper()
            db.execute(
                raters.insert().values(
                    id=f"r-{legible_token(8)}",
                    study=study.id,
                    token_hash=digest(token),
                    code=f"{code[:5]}-{code[5:]}",
                    started=time(),
                    plan=[trial.model_dump(exclude_none=True) for trial in plan],
                    answered=0,
                )
            )
        return Sitting.from_row(_joined(db, token)).view()


def cast(token: str, vote: Vote) -> dict[str, Any]:
    """Store a vote, then say what comes next. `saved` is true if this trial has a vote: a second one is dropped."""
    with open_store().transaction() as db:
        row = _joined(db, token)
        in_time = time() <= row.started + SITTING_SECONDS + GRACE_SECONDS
        if vote.position == row.answered < len(row.plan) and in_time:
            db.execute(votes.insert(), {"rater": row.id, **vote.model_dump()})
            advance = raters.update().where(raters.c.id == row.id).values(answered=row.answered + 1)
            row = db.execute(advance.returning(raters)).one()
    return {"saved": vote.position < row.answered, **Sitting.from_row(row).view()}


def picture(token: str, position: int, role: Literal["source", "target", "result"]) -> Path:
    """A file of the trial that the rater is on, or of the next one, so that it can be loaded ahead."""
    with open_store().transaction() as db:
        sitting = Sitting.from_row(_joined(db, token))
    if position - sitting.answered not in (0, 1) or position >= len(sitting.plan) or sitting.over:
        raise AfsError("This trial is not the current one. Reload the page")
    study, trial = find_study(sitting.study), sitting.plan[position]
    scene = study.design.scenes[trial.scene]
    names = {"source": scene.source, "target": scene.target, "result": study.design.stimuli[trial.stimulus].file}
    return study.folder / names[role]


def withdraw(token: str) -> None:
    """Erase a rater and all of their answers."""
    open_store().erase(raters.delete().where(raters.c.token_hash == digest(token)))


def withdraw_by_code(study_id: str, code: str) -> None:
    """The same from another device, by the completion code."""
    study, letters = find_study(study_id), re.sub(r"[^A-Z0-9]", "", code.upper())
    match = (raters.c.study == study.id) & (sa.func.replace(raters.c.code, "-", "") == letters)
    if not study.store.erase(raters.delete().where(match)):
        raise AfsError("No answers are stored under this code")


def sittings(study: Study) -> list[Sitting]:
    """In the order of their random codes, which says nothing of who gave which answers."""
    with study.store.transaction() as db:
        return _sittings(db, study)


def _sittings(db: sa.Connection, study: Study) -> list[Sitting]:
    rows = db.execute(raters.select().where(raters.c.study == study.id).order_by(raters.c.code))
    return [Sitting.from_row(row) for row in rows]


def _load(db: sa.Connection, study: Study) -> Counter[int]:
    """Votes given, plus those planned in sittings that are still going. What a rater abandons goes to later ones."""
    return Counter(
        trial.stimulus
        for sitting in _sittings(db, study)
        for trial in (sitting.plan[: sitting.answered] if sitting.over else sitting.plan)
        if trial.kind == "test"
    )


def _rater(db: sa.Connection, token: str) -> sa.Row[Any] | None:
    return db.execute(raters.select().where(raters.c.token_hash == digest(token)).with_for_update()).one_or_none()


def _joined(db: sa.Connection, token: str) -> sa.Row[Any]:
    if not (row := _rater(db, token)):
        raise AfsError("This sitting no longer exists. Reload the page")
    return row
