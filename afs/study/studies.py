"""A stored study, and what its owner does with it."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from afs.errors import AfsError
from afs.study.design import Design
from afs.study.store import Store, digest, open_store, studies

LEGIBLE = "abcdefghjkmnpqrstuvwxyz23456789"  # without 0 and o, or 1, i and l


def legible_token(length: int) -> str:
    """Random text that can be copied by hand. It starts with a letter, so it never looks like a number."""
    return secrets.choice(LEGIBLE[:-8]) + "".join(secrets.choice(LEGIBLE) for _ in range(length - 1))


@dataclass(frozen=True)
class Study:
    """A study's id, design and state, and the store that holds it."""

    id: str
    design: Design
    is_open: bool
    store: Store

    @property
    def folder(self) -> Path:
        """The folder with the study's pictures and clips."""
        return self.store.folder / self.id

    def save(self, key: str) -> None:
        """Insert the study into the database, with the hash of its owner's `key`."""
        row = {"id": self.id, "key_hash": digest(key), "is_open": self.is_open, "design": self.design.model_dump()}
        with self.store.transaction() as db:
            db.execute(studies.insert(), row)

    def set_open(self, is_open: bool) -> None:
        """A closed study takes no new raters. Those who have begun may finish, and anyone may withdraw."""
        with self.store.transaction() as db:
            db.execute(studies.update().where(studies.c.id == self.id).values(is_open=is_open))

    def delete(self) -> None:
        """Erase the study with its pictures, raters and votes."""
        self.store.erase(studies.delete().where(studies.c.id == self.id))
        shutil.rmtree(self.folder, ignore_errors=True)


def all_studies(*conditions: sa.ColumnElement[bool]) -> list[Study]:
    """The stored studies that meet all the SQL `conditions`."""
    store = open_store()
    with store.transaction() as db:
        rows = db.execute(studies.select().where(*conditions)).all()
    return [Study(row.id, Design.model_validate(row.design), row.is_open, store) for row in rows]


def find_study(study_id: str) -> Study:
    """The study with this id. Every rater knows the id, so a page must use `owned_study` to show results."""
    if found := study_id.isalnum() and all_studies(studies.c.id == study_id.lower()):
        return found[0]
    raise AfsError(f"{study_id}: there is no such study here")


def owned_study(key: str) -> Study:
    """The study whose owner was given this key."""
    if found := all_studies(studies.c.key_hash == digest(key.strip())):
        return found[0]
    raise AfsError("No study has this owner's key")
