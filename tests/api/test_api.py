import gc
import io
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import afs
from afs.cli import main
from afs.media.reader import open_media
from afs.swap.pipeline import swap, swap_by_each
from afs.training.preview import Preview
from afs.training.train import create_pair


def test_a_photo_is_swapped_in_memory_and_is_marked_in_every_form(exchange, people, temporary, tmp_path):
    result = exchange[0].swap(people[1], consent=True)
    assert not list(temporary.iterdir())
    assert afs.verify(result.image).watermark
    (tmp_path / "shown.png").write_bytes(result._repr_png_())
    for file in (tmp_path / "shown.png", result.save(tmp_path / "a.png"), result.save(str(tmp_path / "a.jpg"))):
        marks = afs.verify(file)
        assert (marks.watermark, marks.c2pa) == (True, "valid")
    swap(exchange[0], people[1], tmp_path / "direct.png", consent=True)
    next(result.frames())[:] = 0  # a copy
    for file in (tmp_path / "direct.png", tmp_path / "a.png", io.BytesIO(result._repr_png_())):
        assert np.array_equal(Image.open(file), next(result.frames()))


def test_saving_loses_no_file(exchange, people, tmp_path):
    Image.fromarray(people[1]).save(tmp_path / "in.png")
    (tmp_path / "old.png").write_text("kept")
    result = exchange[0].swap(tmp_path / "in.png", consent=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, overwrite, cause in [
        ("old.png", False, "already exists"),
        ("in.png", True, "is the input"),
        ("new.mp4", False, "is a photo"),
        ("new.gif", False, "must end in"),
    ]:
        with pytest.raises(afs.AfsError, match=cause):
            result.save(tmp_path / name, overwrite=overwrite)
    with pytest.raises(afs.AfsError, match="not an empty folder"):
        exchange[0].save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert afs.verify(result.save(tmp_path / "old.png", overwrite=True)).c2pa == "valid"


def test_private_folders_last_as_long_as_their_owners(people, short_clip, temporary, tmp_path):
    result = afs.face_swap(people[0], short_clip, consent=True, method="warp", start=0.2, end=0.3)
    assert len(list(temporary.glob("afs-*"))) == 2  # the model and the clip
    assert result._repr_html_().startswith("<video") and afs.verify(result.image).watermark
    with pytest.raises(afs.AfsError, match="is a clip"):
        result.save(tmp_path / "out.png")
    result.save(tmp_path / "out.mp4")
    result.model.save(tmp_path / "model")
    count = result.frame_count
    del result
    gc.collect()
    assert not list(temporary.glob("afs-*"))
    assert len(afs.load(tmp_path / "model").target) == count == open_media(tmp_path / "out.mp4").frame_count


def test_a_result_whose_file_was_replaced_does_not_hand_it_out(pair, short_clip, tmp_path):
    out = tmp_path / "out.mp4"
    result = afs.load(pair.folder).swap(short_clip, consent=True, method="warp", end=0.05, out=out)
    assert result.save(out, overwrite=True) == out
    out.write_bytes(short_clip.read_bytes())
    with pytest.raises(afs.AfsError, match="moved or changed"):
        result.save(tmp_path / "copy.mp4")


def test_the_command_swaps_a_stretch(pair, short_clip, tmp_path, capsys):
    out = tmp_path / "out.mp4"
    command = ["swap", str(pair.folder), str(short_clip), "--out", str(out), "--consent", "--method", "warp"]
    assert main([*command, "--start", "0.5", "--end", "0.2"]) == 1
    assert "must be after the start" in capsys.readouterr().err
    assert main([*command, "--start", "0.5", "--end", "0.6"]) == 0
    count = sum(0.5 <= frame.time < 0.6 for frame in open_media(short_clip).frames())
    assert capsys.readouterr().out == f"{out}: the face was swapped in {count} of {count} frames\n"
    assert open_media(out).frame_count == count


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"consent": False}, "Consent is needed"),
        ({"consent": "yes"}, "Consent is needed"),
        ({"source": None}, "give a source and a target"),
        ({"source": []}, "is empty"),
        ({"source": "absent.jpg"}, "absent.jpg: could not be read"),
        ({"source": np.zeros((8, 8, 3))}, "must be uint8 RGB"),
        ({"people": "folder"}, "give a source and a target"),
        ({"seconds": 0}, "seconds must be"),
        ({"seconds": "60"}, "seconds must be"),
        ({"seconds": float("nan")}, "seconds must be"),
        ({"steps": 1.5}, "steps must be"),
        ({"face": 0}, "face must be"),
        ({"seed": "a"}, "seed must be"),
        ({"preset": "fast"}, "preset must be one of quick"),
        ({"finder": "dlib"}, "finder must be"),
        ({"device": "gpu"}, "device must be"),
        ({"method": "best"}, "best: not a method"),
        ({"parts": {}}, "parts must be"),
        ({"out": np.zeros((8, 8))}, "out must be a path"),
        ({"resume": True}, "give the model's folder"),
    ],
)
def test_bad_arguments_to_train_get_one_line(options, cause, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(afs.AfsError, match=cause) as error:
        afs.train(**{"source": people[0], "target": people[1], "consent": True, "steps": 1} | options)
    assert "\n" not in str(error.value) and not list(tmp_path.iterdir())


def test_every_call_checks_consent(exchange, people):
    model = exchange[0]
    for call in (
        lambda: afs.face_swap(*people, consent=False),
        lambda: afs.swap_together(exchange, people[1], consent=False),
        lambda: model.swap(people[1], consent=False),
        lambda: model.train(consent=False),
        lambda: model.compare(people[1], consent=False),
    ):
        with pytest.raises(afs.AfsError, match="Consent is needed"):
            call()


def test_bad_arguments_to_swap_get_one_line(exchange, people, tmp_path):
    for options, cause in [
        ({"start": 1}, "is a photo"),
        ({"face": -1}, "face must be"),
        ({"method": "best"}, "no such method"),
        ({"target": tmp_path}, "is a folder"),
        ({"target": people}, "must be a path, a PIL image"),
    ]:
        with pytest.raises(afs.AfsError, match=cause):
            exchange[0].swap(**{"target": people[1], "consent": True} | options)


def test_create_pair_takes_plain_strings(people, tmp_path):
    Image.fromarray(people[0]).save(tmp_path / "a.jpg")
    model = create_pair(str(tmp_path / "a.jpg"), people[1], str(tmp_path / "model"), consent=True)
    assert (len(model.source), len(model.target)) == (1, 1)


def test_callbacks_and_previews_get_no_unmarked_swap(exchange, people, tmp_path):
    model = exchange[0]
    seen = []
    swap_by_each(model, open_media(people[1]), model.target, {"warp": tmp_path / "a.png"}, seen.append, consent=True)
    (frame,) = seen
    assert [field.name for field in fields(frame)] == ["index", "original", "faces"]
    assert np.array_equal(frame.original.rgb(), people[1])
    assert np.array_equal(frame.face.patch, frame.original.rgb(frame.face.box))
    assert afs.verify(Preview(model)()).watermark


def test_the_package_lists_its_names_and_keeps_its_subpackages():
    assert set(afs.__all__) <= set(dir(afs))
    assert Path(afs.swap.__file__).name == "__init__.py"
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = afs.no_such_name
