import os
import secrets

import pytest
import sqlalchemy as sa

from afs.study.create import create_study
from afs.study.store import open_store
from tests.conftest import need
from tests.study.rig import generated_comparison


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("AFS_STUDIES", str(tmp_path / "studies"))
    for name in ("AFS_DATABASE_URL", "AFS_PUBLIC_URL", "SPACE_ID", "SPACE_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    """Runs the test on both. On PostgreSQL it gets an empty schema of its own."""
    if request.param == "sqlite":
        yield
        return
    need(url := os.environ.get("AFS_TEST_DATABASE_URL"), "needs AFS_TEST_DATABASE_URL, as .ci/postgres prints it")
    url = sa.make_url(url).set(drivername="postgresql+psycopg")
    schema = f"test_{secrets.token_hex(6)}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as db:
        db.execute(sa.schema.CreateSchema(schema))
        own = url.update_query_dict({"options": f"-csearch_path={schema}"})
        monkeypatch.setenv("AFS_DATABASE_URL", own.render_as_string(hide_password=False))
        yield
        open_store().engine.dispose()
        db.execute(sa.schema.DropSchema(schema, cascade=True))


@pytest.fixture(scope="session")
def stills(tmp_path_factory):
    return generated_comparison(tmp_path_factory.mktemp("stills"), ".png")


@pytest.fixture
def study(stills):
    return create_study([stills], consent=True)[0]
