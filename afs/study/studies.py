"""A stored study, and what its owner does with it."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from afs.errors import AfsError
from afs.files import writing
from afs.study.design import Design
from afs.study.store import Store, digest, open_store, studies

LEGIBLE = "abcdefghjkmnpqrstuvwxyz23456789"  # without 0 and o, or 1, i and l
ID_LENGTH = 10
UNFINISHED = ".unfinished"  # ID.unfinished marks a study that is being made or deleted


def legible_token(length: int) -> str:
    """Random text that can be copied by hand. It starts with a letter, so it never looks like a number."""
    return secrets.choice(LEGIBLE[:-8]) + "".join(secrets.choice(LEGIBLE) for _ in range(length - 1))


def random_key() -> str:
    """A new key for a study."""
    return f"afs-{legible_token(28)}"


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

    def set_open(self, is_open: bool) -> None:
        """A closed study takes no new raters. Those who have begun may finish, and anyone may withdraw."""
        self._update(is_open=is_open)

    def replace_key(self) -> str:
        """Give the study a new key, and return it. The earlier key stops working."""
        self._update(key_hash=digest(key := random_key()))
        return key

    def delete(self) -> None:
        """Erase the study with its pictures, raters and votes."""
        with _unfinished(self.store, self.id), self.store.erasing() as db:
            db.execute(studies.delete().where(studies.c.id == self.id))

    def _update(self, **values: object) -> None:
        with self.store.transaction() as db:
            db.execute(studies.update().where(studies.c.id == self.id).values(**values))


def all_studies() -> list[Study]:
    """The stored studies, oldest first. This also clears what a killed process left of an unfinished one."""
    store = open_store()
    with suppress(OSError), making_lock(store).acquire(timeout=0):  # unless one is being made, or this is a backup
        clear_unfinished(store)
    return sorted(select_studies(store), key=lambda study: (study.design.consent.date, study.design.created))


def find_study(study_id: str) -> Study:
    """The study with this id. Every rater knows the id, so it gives no right to see the results."""
    if found := study_id.isalnum() and select_studies(open_store(), studies.c.id == study_id.lower()):
        return found[0]
    raise AfsError(f"{study_id[:40].encode(errors='replace').decode()}: there is no such study here")


def owned_study(key: str) -> Study:
    """The study that has this key."""
    if found := select_studies(open_store(), studies.c.key_hash == digest(key.strip())):
        return found[0]
    raise AfsError("No study has this key")


def select_studies(store: Store, *conditions: sa.ColumnElement[bool]) -> list[Study]:
    """The studies in `store` that meet all the SQL `conditions`."""
    with store.transaction() as db:
        rows = db.execute(studies.select().where(*conditions)).all()
    return [Study(row.id, Design.model_validate(row.design), row.is_open, store) for row in rows]


def stray_folders(known: list[Study]) -> list[Path]:
    """Folders of clips that belong to none of the `known` studies. They may be another database's, so they stay."""
    ids = {study.id for study in known}
    folders = open_store().folder.glob(f"[{LEGIBLE}]" * ID_LENGTH)
    return sorted(each for each in folders if each.name not in ids and not each.with_suffix(UNFINISHED).exists())


def making_lock(store: Store) -> FileLock:
    """The lock that a process holds while it makes a study. The system releases it if the process is killed."""
    return FileLock(store.folder / "making.lock")


@contextmanager
def new_study(store: Store, design: Design, key: str) -> Iterator[tuple[Study, Path]]:
    """Yield an empty study and a scratch folder. The study is stored if the block succeeds. Hold `making_lock`."""
    study = Study(legible_token(ID_LENGTH), design, True, store)
    with _unfinished(store, study.id):
        yield study, Path(tempfile.mkdtemp(prefix=_scratch_prefix(study.id)))
        row = {"id": study.id, "key_hash": digest(key), "is_open": True, "design": design.model_dump()}
        with store.transaction() as db:
            db.execute(studies.insert(), row)


def clear_unfinished(store: Store) -> None:
    """Remove the clips of studies whose making or deleting was cut short. Hold `making_lock`."""
    for marker in store.folder.glob(f"*{UNFINISHED}"):
        _settle(store, marker)


@contextmanager
def _unfinished(store: Store, study_id: str) -> Iterator[None]:
    """Mark a study while its row and its files may disagree."""
    marker = store.folder / f"{study_id}{UNFINISHED}"
    with writing(store.folder):
        marker.touch()
    try:
        yield
    finally:
        _settle(store, marker)


def _settle(store: Store, marker: Path) -> None:
    """Make a marked study's files agree with the database: they stay only if it has a row."""
    unwanted = list(Path(tempfile.gettempdir()).glob(f"{_scratch_prefix(marker.stem)}*"))
    if not select_studies(store, studies.c.id == marker.stem):
        unwanted.append(marker.with_suffix(""))
    for folder in unwanted:
        shutil.rmtree(folder, ignore_errors=True)
    if not any(folder.exists() for folder in unwanted):  # Windows keeps an open file: try again later
        marker.unlink(missing_ok=True)


def _scratch_prefix(study_id: str) -> str:
    return f"afs-study-{study_id}-"
