import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from afs.errors import AfsError
from afs.study import sitting
from afs.study.analysis import analyse
from afs.study.create import create_study
from afs.study.ratings import study_ratings
from afs.study.store import Store, StoreUnavailable, open_store, raters, schema, version, votes
from afs.study.studies import find_study, owned_study
from tests.study.rig import sit


def test_only_the_key_opens_a_study_and_it_is_not_stored(either_database, stills):
    (first, key), (_, other_key) = (create_study([stills], consent=True) for _ in range(2))
    assert owned_study(f" {key}\n") == first != owned_study(other_key)
    with first.store.transaction() as db:
        assert key not in str([db.execute(table.select()).all() for table in schema.tables.values()])
    for wrong in (first.id, "", key[:-1]):
        with pytest.raises(AfsError, match="No study"):
            owned_study(wrong)


def test_deleting_leaves_nothing(either_database, study):
    sit(study)
    study.delete()
    with study.store.transaction() as db:
        assert db.execute(votes.select()).all() == db.execute(raters.select()).all() == []
    assert not study.folder.exists()
    with pytest.raises(AfsError, match="no such study"):
        find_study(study.id)


def test_replicas_start_together_and_refuse_a_newer_schema(either_database, tmp_path, monkeypatch):
    monkeypatch.setattr("afs.study.store._open", Store)  # every call is a new replica
    with ThreadPoolExecutor(4) as threads:
        stores = list(threads.map(lambda _: open_store(), range(4)))
    with stores[0].transaction() as db:
        assert db.execute(version.update().values(version=2)).rowcount == 1
    with pytest.raises(AfsError, match="version 2"):
        open_store()
    monkeypatch.setattr("afs.study.store._open", lambda *_: stores[0])


def test_a_store_of_version_1_still_opens(tmp_path):
    (tmp_path / "studies").mkdir()
    with closing(sqlite3.connect(tmp_path / "studies/studies.sqlite")) as db:
        db.executescript((Path(__file__).parent / "samples/store-1.sql").read_text())
    study = owned_study("afs-sample")
    assert analyse(study_ratings(study)).table["warp"]["identity"].mean == 3
    assert [each.finished for each in sitting.sittings(study)] == [True]


def test_a_damaged_database_or_a_wrong_url_is_named(tmp_path):
    (tmp_path / "studies.sqlite").write_text("not a database, but long enough to be read as one" * 9)
    with pytest.raises(AfsError, match=r"studies\.sqlite"):
        Store(tmp_path)
    for url in ("secret", "mysql://user:secret@/db"):
        with pytest.raises(AfsError, match="AFS_DATABASE_URL") as error:
            Store(tmp_path, url)
        assert "secret" not in str(error.value)


@pytest.mark.parametrize(("default", "query"), [(2, ""), (60, "?connect_timeout=2")])
def test_a_database_that_never_answers_times_out(default, query, tmp_path, monkeypatch):
    monkeypatch.setattr("afs.study.store.CONNECT_SECONDS", default)
    monkeypatch.delenv("PGCONNECT_TIMEOUT", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        start = time.monotonic()
        with pytest.raises(StoreUnavailable, match="timeout"):
            Store(tmp_path, f"postgresql://user@127.0.0.1:{silent.getsockname()[1]}/afs{query}")
    assert time.monotonic() - start < 30


@pytest.mark.parametrize(("kind", "lasts"), [(None, False), ("tmpfs", False), ("fuse.hf-mount", True), ("nfs4", True)])
def test_a_space_needs_a_bucket(kind, lasts, stills, tmp_path, monkeypatch):
    mounts = {"/": "fuse.fuse-overlayfs", f"{tmp_path}/stud": "nfs"} | ({str(tmp_path): kind} if kind else {})
    listed = [SimpleNamespace(mountpoint=point, fstype=fstype) for point, fstype in mounts.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)
    monkeypatch.setenv("SPACE_ID", "school/afs")
    if lasts:
        study, _ = create_study([stills], consent=True)
        sit(study)
        # A bucket uploads closed files only, so every vote must be in the one file, with no log held open.
        assert {path.name for path in (tmp_path / "studies").iterdir()} == {study.id, "studies.sqlite"}
    else:
        with pytest.raises(AfsError, match="would be lost"):
            create_study([stills], consent=True)
