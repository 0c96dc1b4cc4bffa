"""What only a Space does. An ImageNet classifier stands in for the filter, and espresso for what it refuses."""

import pickle
import shutil
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from skimage import data

from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.media.reader import open_media
from afs.presets import DEFAULT_METHOD
from afs.ui.backend import Backend
from afs.ui.content_filter import UNAVAILABLE, ContentFilter
from afs.ui.policy import PUBLIC
from tests.conftest import need

STAND_IN, ESPRESSO = "timm/resnet18.a1_in1k", 967


def upload(backend, role, file):
    visitor = backend.visitors.admit("a" * 32, PUBLIC)
    backend.receive(visitor, role, shutil.copyfile(file, visitor.new_path()), file.name)
    return visitor


@pytest.fixture(autouse=True)
def own_home(private_home, tmp_path, monkeypatch):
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
        assert list(visitor.uploads) == ["source"] and backend.state(visitor, PUBLIC)["closed"] is None


def test_without_the_filter_nothing_is_taken_and_the_page_is_told_why():
    with closing(Backend(content_filter=ContentFilter(STAND_IN, "no such class"))) as backend:
        for role in ("source", "target", "added"):
            with pytest.raises(AfsError, match=UNAVAILABLE):
                upload(backend, role, PORTRAITS[0])
        assert backend.state(None, PUBLIC)["closed"] == UNAVAILABLE


def test_on_zero_gpu_a_slice_is_one_call_and_falls_back_to_the_cpu(monkeypatch):
    calls = []

    def lend(function):
        def call(*arguments):
            calls.append(arguments)
            if len(calls) > 1:
                raise RuntimeError("the quota is spent")
            function(*pickle.loads(pickle.dumps(arguments)))

        return call

    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=lambda duration: lend))
    monkeypatch.setattr(torch.cuda, "is_available", torch.cuda.is_available)  # so that it is put back
    monkeypatch.setattr("afs.ui.zero_gpu.SLICE_SECONDS", 0)
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    with closing(Backend()) as backend:
        upload(backend, "source", PORTRAITS[0])
        backend.swap(visitor := upload(backend, "target", PORTRAITS[1]), True, 3, None, None)
        assert visitor.job.ended.wait(300) and visitor.job.error is None
        assert calls and visitor.project.method == DEFAULT_METHOD
        backend.train(visitor, 1)
        assert visitor.job.ended.wait(300) and visitor.job.error is None
        assert len(calls) > 1 and visitor.project.training["left"] == 0 and visitor.project.training["preview"]
