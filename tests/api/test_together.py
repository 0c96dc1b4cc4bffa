"""Several models in one pass."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import afs
from afs.cli import main
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.find import MeshFinder
from afs.faces.identity import Thresholds, default_recogniser
from afs.media.frame import Frame
from afs.swap import _frames

LEFT = np.s_[:200, :256]  # above the label
RIGHT = np.s_[:200, 256:]


def pixels(result):
    return next(result.frames()).astype(int)


def test_two_people_exchange_faces_as_each_model_alone_would_swap_them(exchange, both):
    right, left = (pixels(model.swap(both, consent=True)) for model in exchange)
    for models, faces in ((exchange, None), (exchange[::-1], None), (exchange, [2, 1])):
        result = afs.swap_together(models, both, consent=True, faces=faces)
        assert result.swapped_counts == (1, 1)
        for half, alone, untouched in ((LEFT, left, right), (RIGHT, right, left)):
            assert np.abs(pixels(result) - alone)[half].mean() < 0.2 * np.abs(alone - untouched)[half].mean()


def test_a_face_goes_to_one_model_only(exchange, both, people, tmp_path, monkeypatch):
    with pytest.raises(afs.AfsError, match=r"model 2 of 2.*looks like"):
        afs.swap_together([exchange[0]] * 2, both, consent=True, out=tmp_path / "out.png")
    lax = default_recogniser()[0], Thresholds(-2, -2, -2, -2)  # alone, either model would now accept any face
    monkeypatch.setattr("afs.faces.identity.default_recogniser", lambda: lax)
    with pytest.raises(afs.AfsError, match="model 1 of 2"):
        afs.swap_together(exchange, people[0], consent=True, out=tmp_path / "out.png")
    assert not list(tmp_path.iterdir())


def test_a_patch_that_overlaps_an_earlier_swap_does_not_undo_it(both):
    frame = Frame.from_rgb(both)
    faces = [AlignedFace.of(frame, points) for points in MeshFinder().find(frame)]
    faces[1] = replace(faces[1], box=(0, 0, 512, 256), patch=both)
    black = DrawnFace(np.zeros((128, 128, 3), np.uint8))
    result = _frames._blend_all(frame, [(face, black) for face in faces]).rgb()
    assert result[135, 128].max() == result[135, 384].max() == 0


def test_bad_lists_get_one_line(exchange, both):
    for models, faces, cause in [
        ([], None, "one or more models"),
        (exchange[0], None, "one or more models"),
        (["model"], None, "a model from afs.train"),
        (exchange, [1], "one face number for each model"),
        (exchange, [1, 1], "more than one model"),
    ]:
        with pytest.raises(afs.AfsError, match=cause):
            afs.swap_together(models, both, consent=True, faces=faces)


def test_the_command_takes_several_models_and_a_clip(exchange, both, ffmpeg, tmp_path, capsys):
    Image.fromarray(both).save(tmp_path / "both.png")
    leaves = "drawbox=w=256:t=fill:c=gray:enable='gte(n,2)'"  # the person on the left
    ffmpeg("-loop", 1, "-i", tmp_path / "both.png", "-frames:v", 4, "-vf", leaves, tmp_path / "in.mp4")
    files = [*(model.folder for model in exchange), tmp_path / "in.mp4", "--out", tmp_path / "out.mp4"]
    assert main(["swap", *map(str, files), "--consent"]) == 0
    assert capsys.readouterr().out.endswith("swapped in 4 and 2 of 4 frames\n")
