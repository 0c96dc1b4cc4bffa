"""The examples in docs/api.md run as they are written. Each training is cut to one step."""

import inspect
import re
import shutil
from dataclasses import replace
from pathlib import Path

from PIL import Image

import afs
from afs.media.frame import Frame
from afs.media.plain import unmarked_writer
from afs.media.reader import open_media
from afs.presets import Schedule

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")


def write_clip(path, picture, times):
    with unmarked_writer(path, open_media(picture)) as write:
        for time in times:
            write(Frame.from_rgb(picture, time))


def test_the_examples_run(people, both, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Schedule, "lasting", lambda self, seconds, steps: replace(self, seconds=None, steps=1))
    monkeypatch.setattr("afs.metrics.compare.find_judge", lambda name: None)  # it would download SFace
    for name, picture in zip(("me.jpg", "friend.jpg", "both.jpg"), (*people, both), strict=True):
        Image.fromarray(picture).save(name, quality=95)
    Path("me").mkdir()
    shutil.copy("me.jpg", "me")
    write_clip(Path("clip.mp4"), people[1], (0, 3, 6, 9))
    write_clip(Path("other.mp4"), people[1], (0, 1))

    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", PAGE):
        exec(example, names)

    assert names["result"].frame_count == open_media("swapped.mp4").frame_count == 3  # the first is held past the start
    assert len(names["result"].model.target) == 3  # trained on that stretch alone
    assert names["picture"].size == (256, 256)
    assert "squared" in names["losses"][0]
    assert afs.load("model").progress().step == 2 and afs.load("kept").progress().step == 1
    assert 0 < names["ssim"] < names["comparison"].table.loc["no swap", "ssim"] == 1
    assert "<table" in names["comparison"]._repr_html_()
    for file in ("other-swapped.mp4", "exchanged.png", "comparison/warp.mp4", "model/preview.png"):
        assert afs.verify(file).c2pa == "valid"
    assert f"# {capsys.readouterr().out.splitlines()[-1]}\n" in PAGE


def test_the_page_names_every_export_and_argument():
    model = afs.SwapModel
    for function in (afs.face_swap, afs.train, afs.load, afs.swap_together, model.swap, model.train, model.compare):
        arguments = [name for name in inspect.signature(function).parameters if name != "self"]
        signatures = [text.replace("*, ", "") for text in re.findall(rf"\.{function.__name__}\((.*?)\)`", PAGE)]
        in_table = function is afs.train and all(f"`{name}" in PAGE for name in arguments)
        assert in_table or ", ".join(arguments) in signatures, function
    assert not [name for name in afs.__all__ if getattr(afs, name).__name__ not in PAGE]
