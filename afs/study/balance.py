"""How many votes each stimulus has or is about to get, so that a new rater is given those with the fewest.

The counts are kept up to date as raters join, so that joining does not read every earlier rater's plan.
The caller locks the study's row.
"""

from collections import Counter
from collections.abc import Iterable
from random import Random

import sqlalchemy as sa

from afs.study.design import SITTING_SECONDS, Trial, plan_sitting
from afs.study.store import loads, raters
from afs.study.studies import Study


def balanced_plan(db: sa.Connection, study: Study, now: float) -> list[Trial]:
    """Plan the trials of a rater who starts at the time `now`, and count them."""
    plans = sa.select(raters.c.plan, raters.c.answered).where(raters.c.study == study.id)
    if stored := db.execute(loads.select().where(loads.c.study == study.id)).one_or_none():
        load = Counter(dict(stored.counts))
        settled = stored.settled
    else:
        load = Counter(stimulus for row in db.execute(plans) for stimulus in _tested(row.plan))
        settled = 0

    # Sittings that have ended since the last join give their unanswered trials back.
    ended = max(now - SITTING_SECONDS, settled)
    for row in db.execute(plans.where(raters.c.started > settled, raters.c.started <= ended)):
        load.subtract(_tested(row.plan[row.answered :]))

    plan = plan_sitting(study.design, load, Random())
    load.update(trial.stimulus for trial in plan if trial.kind == "test")
    forget_counts(db, study.id)
    db.execute(loads.insert().values(study=study.id, counts=list(load.items()), settled=ended))
    return plan


def forget_counts(db: sa.Connection, study_id: str) -> None:
    """Drop the counts, as after a withdrawal. The next rater to join has them counted again."""
    db.execute(loads.delete().where(loads.c.study == study_id))


def _tested(plan: Iterable[dict]) -> list[int]:
    return [trial["stimulus"] for trial in plan if trial["kind"] == "test"]
