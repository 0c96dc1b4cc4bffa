import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from afs.errors import AfsError
from afs.study import sitting
from afs.study.analysis import analyse
from afs.study.create import create_study
from afs.study.ratings import study_ratings, to_csv
from afs.study.store import Store, StoreUnavailable, open_store, raters, schema, studies, version, votes
from afs.study.studies import all_studies, find_study, owned_study
from tests.conftest import need
from tests.study.rig import sit


def test_only_the_key_opens_a_study_and_it_is_not_stored(either_database, stills):
    (first, key), (_, other_key) = (create_study([stills], consent=True) for _ in range(2))
    assert owned_study(f" {key}\n") == first != owned_study(other_key)
    with first.store.transaction() as db:
        assert key not in str([db.execute(table.select()).all() for table in schema.tables.values()])
    for wrong in (first.id, "", key[:-1]):
        with pytest.raises(AfsError, match="No study"):
            owned_study(wrong)
    assert owned_study(first.replace_key()) == first
    with pytest.raises(AfsError, match="No study"):
        owned_study(key)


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
        assert db.execute(version.update().values(version=3)).rowcount == 1
    with pytest.raises(AfsError, match="version 3"):
        open_store()
    monkeypatch.setattr("afs.study.store._open", lambda *_: stores[0])


def restore(version_number, folder):
    """Put the sample of that version into the database that the environment names."""
    script = (Path(__file__).parent / f"samples/store-{version_number}.sql").read_text()
    folder.mkdir()
    with closing(sqlite3.connect(folder / "studies.sqlite")) as db:
        db.executescript(script)
    if url := os.environ.get("AFS_DATABASE_URL"):
        sample = sa.create_engine(f"sqlite:///{folder}/studies.sqlite", poolclass=sa.NullPool)
        (tables := sa.MetaData()).reflect(sample)
        with sample.connect() as source, sa.create_engine(url, poolclass=sa.NullPool).begin() as db:
            for table in tables.sorted_tables:
                rows = [row._asdict() for row in source.execute(table.select())]
                for column in table.columns:
                    column.type = column.type.as_generic()
                table.create(db)
                db.execute(table.insert(), rows)
        (folder / "studies.sqlite").unlink()


@pytest.mark.parametrize("version_number", [1, 2])
def test_a_store_of_each_version_opens_whole_and_goes_on(version_number, either_database, tmp_path):
    restore(version_number, tmp_path / "studies")
    study = owned_study("afs-sample")
    assert all_studies() == [study] and study.design.title == "Format sample"
    assert list(study_ratings(study).query("scale == 'identity'").score) == [0, 3, 0, 2, 3, 0]
    assert analyse(study_ratings(study)).table["warp"]["identity"].mean == 3
    assert [(each.code, each.finished) for each in sitting.sittings(study)] == [("DY5T9-GUVRJ", True)]
    sit(study)
    sitting.withdraw_by_code(study.id, "DY5T9-GUVRJ")
    assert sitting.attendance(study) == sitting.Attendance(1, 1, 0)
    with study.store.transaction() as db:
        assert db.scalar(version.select()) == 2


def test_a_read_only_database_of_version_1_can_be_exported(either_database, tmp_path, monkeypatch):
    restore(1, tmp_path / "studies")
    if url := os.environ.get("AFS_DATABASE_URL"):
        monkeypatch.setenv("AFS_DATABASE_URL", f"{url}%20-cdefault_transaction_read_only%3Don")
    monkeypatch.setattr("os.access", lambda *_: False)
    (study,) = all_studies()
    assert len(study_ratings(study)) == 6 * 5
    with pytest.raises(AfsError, match=r"read-?only"), study.store.transaction() as db:
        db.execute(studies.delete())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no read-only folders")
def test_a_read_only_backup_is_read_with_its_log_and_left_as_it_is(study, tmp_path):
    sit(study)
    backup = shutil.copytree(study.store.folder, tmp_path / "backup", ignore=shutil.ignore_patterns("*-shm"))
    before = {path: path.read_bytes() for path in backup.glob("*.*")}
    assert before[backup / "studies.sqlite-wal"]
    for path in (*before, backup):
        path.chmod(0o500)
    as_user = []
    if os.getuid() == 0:  # root may write anywhere, until it gives that up
        need(shutil.which("setpriv"), "needs setpriv when run as root")
        as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    commands = [["list"], ["export", study.id, "--out", str(tmp_path / "out.csv")], ["delete", study.id, "--yes"]]
    program = f"from afs.cli import main; print([main(['study', *words]) for words in {commands}])"
    environment = os.environ | {"AFS_STUDIES": str(backup)}
    printed = subprocess.check_output([*as_user, sys.executable, "-c", program], env=environment, text=True)
    assert study.id in printed and "[0, 0, 1]" in printed
    assert (tmp_path / "out.csv").read_bytes() == to_csv(study_ratings(study))
    assert {path: path.read_bytes() for path in backup.glob("*.*")} == before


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
        assert {path.name for path in (tmp_path / "studies").iterdir()} - {"making.lock"} == {
            study.id,
            "studies.sqlite",
        }
    else:
        with pytest.raises(AfsError, match="would be lost"):
            create_study([stills], consent=True)
