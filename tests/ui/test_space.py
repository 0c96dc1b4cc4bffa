"""What only a Space does. An ImageNet classifier stands in for the filter, and espresso for what it refuses."""

from contextlib import closing

import pytest
from PIL import Image
from skimage import data

from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.media.reader import open_media
from afs.ui import actions
from afs.ui.backend import Backend
from afs.ui.content_filter import UNAVAILABLE, ContentFilter
from afs.ui.policy import PUBLIC
from tests.conftest import need

STAND_IN, ESPRESSO = "timm/resnet18.a1_in1k", 967


def upload(backend, role, file):
    with backend.visitors.visit("a" * 32, PUBLIC) as visitor:
        actions.receive(backend, visitor, role, [file])
    return visitor


@pytest.fixture(autouse=True)
def own_home(own_cache, private_home, tmp_path, monkeypatch):
    monkeypatch.setenv("AFS_HOME", str(tmp_path))
    monkeypatch.setenv("AFS_MODELS", str(private_home / "downloads"))


def test_the_filter_refuses_its_class_even_late_in_a_clip(ffmpeg, tmp_path):
    (content_filter := ContentFilter(STAND_IN, ESPRESSO)).load()
    need(not content_filter.failed, f"needs {STAND_IN} from the Hugging Face Hub")
    face, cup = Image.open(PORTRAITS[0]).resize((256, 256)), Image.fromarray(data.coffee()).resize((256, 256))
    for index, picture in enumerate((face, face, face, cup)):
        picture.save(tmp_path / f"{index}.png")
    ffmpeg("-framerate", 2, "-i", tmp_path / "%d.png", "-pix_fmt", "yuv420p", clip := tmp_path / "clip.mp4")
    with pytest.raises(AfsError, match="filter refused it"):
        content_filter.check(open_media(tmp_path / "3.png"))
    with closing(Backend(content_filter=content_filter)) as backend:
        visitor = upload(backend, "source", PORTRAITS[0])
        with pytest.raises(AfsError, match="filter refused it"):
            upload(backend, "target", clip)
        assert list(visitor.footage) == ["source"] and not list(visitor.folder.rglob("clip.mp4"))


def test_without_the_filter_nothing_is_taken():
    with closing(Backend(content_filter=ContentFilter(STAND_IN, "no such class"))) as backend:
        for role in ("source", "target", "clips", "added"):
            with pytest.raises(AfsError, match=UNAVAILABLE):
                upload(backend, role, PORTRAITS[0])
