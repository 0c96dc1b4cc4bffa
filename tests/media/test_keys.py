import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from afs.errors import AfsError
from afs.media.keys import signing_identity
from afs.media.verify import verify
from afs.media.writer import MarkedWriter, write_marked_picture


@pytest.fixture
def make_identity(monkeypatch, tmp_path):
    def make(name):
        monkeypatch.setenv("AFS_HOME", str(tmp_path / name))
        return signing_identity()

    return make


def test_racing_first_uses_share_one_private_key(monkeypatch, tmp_path):
    monkeypatch.setenv("AFS_HOME", str(tmp_path))
    with ThreadPoolExecutor(8) as pool:
        [identity] = set(pool.map(lambda _: signing_identity(), range(8)))
    assert sys.platform == "win32" or identity.source.stat().st_mode & 0o777 == 0o600
    assert "PRIVATE" not in repr(identity)


def test_the_operators_key_is_used(make_identity, monkeypatch, picture, consent, tmp_path):
    theirs = make_identity("theirs")
    monkeypatch.setenv("AFS_HOME", str(tmp_path / "ours"))
    for variable, text in (("AFS_C2PA_CERT", theirs.chain), ("AFS_C2PA_KEY", theirs.key)):
        (tmp_path / variable).write_bytes(text)
        monkeypatch.setenv(variable, str(tmp_path / variable))
    write_marked_picture(tmp_path / "a.png", picture, consent)
    assert verify(tmp_path / "a.png").c2pa == "valid"
    assert not (tmp_path / "ours").exists()


def test_a_bad_key_is_refused_before_any_work(make_identity, monkeypatch, consent, tmp_path):
    one = make_identity("one").source
    other = make_identity("other").source
    (tmp_path / "text").write_text("not PEM")
    for chain, key, cause in [
        (one, "", "set both or neither"),
        (one, other, "is not the key"),
        (one, tmp_path / "text", "text: signing needs a PEM"),
        (tmp_path / "missing", one, "missing: could not be read"),
    ]:
        monkeypatch.setenv("AFS_C2PA_CERT", str(chain))
        monkeypatch.setenv("AFS_C2PA_KEY", str(key))
        with pytest.raises(AfsError, match=cause), MarkedWriter(tmp_path / "a.mp4", None, consent):
            pytest.fail("entered")
