"""Damaged files for the readers that we wrote. Each must be read, or refused in one line with an `AfsError`.

    python -m tests.fuzz READER [--seconds 120] [--seed 1]

That runs on Linux, under a cap on memory and on each file's CPU time. `test_fuzz.py` tries the first few.
"""

import argparse
import base64
import copy
import json
import math
import pickle
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import cv2
import numpy as np

from afs.annotate.export import export_coco
from afs.annotate.labels import Label
from afs.annotate.xseg import import_xseg
from afs.errors import AfsError
from afs.methods.load import trained_network
from afs.model.folder import Model
from afs.study.analysis import analyse
from afs.study.reader import read_csv
from afs.study.report import as_text
from tests.annotate.helpers import corners, face_jpeg, picture

NUMBERS = [0, -1, 1, 2, 3, 48, 64, 1024, 65536, 10**9, 10**30, 10**400, 0.5, 1e308, 1e-320, math.nan, math.inf]
NAMES = ["face", "mask", "circle", "rectangle", "warp", "amazingfs", "fan", "a.png", "a.jpg", "../a.png", "AAAA", "1"]
TEXTS = ["", "x", "é", "\0", "a\nb", "\ud800", "a.\ud800png", "a" * 5000 + ".png"]
NESTED = [[], [[]], [None], [{}], {}, {"a": 1}, [1, 2], [[1, 2]], [[1, 1]] * 3, [[1e6, -1e6], [-1e6, 1e6]]]
VALUES = [None, True, False, *NUMBERS, *NAMES, *TEXTS, *NESTED]
CELLS = ["", "0", "5", "4,5", "1e5", "-9", "n/a", "²", "٣", '"', "=1", "a\nb", "x" * 5000, "4 - Good", "q [Identity]"]
CELLS += ["rater", "score", "stimulus", "Timestamp", "mean", "max", "check", "warm-up", "repeat", "hidden reference"]
MODELS = ("format-2-guided", "format-1-guided", "format-1-no-guide")
SPARE_BYTES = 2 * 10**9
LONGEST_SECONDS = 10
LONGEST_LINE = 600


def changed(content, dice):
    """A copy of nested dicts and lists, with a few items replaced or removed."""

    def places(parent):
        for key in list(parent) if isinstance(parent, dict) else range(min(len(parent), 4)):
            yield parent, key
            if isinstance(parent[key], dict | list):
                yield from places(parent[key])

    content = copy.deepcopy(content)
    for _ in range(dice.choice([1, 1, 2, 3])):
        parent, key = dice.choice([*places(content)] or [({}, "")])
        parent[key] = copy.deepcopy(dice.choice(VALUES))
        if dice.random() < 0.15:
            del parent[key]
    return content


def damaged(content, dice, within=None):
    """`content` with a few of its first `within` bytes replaced, cut out or repeated."""
    content = bytearray(content)
    for _ in range(dice.choice([1, 1, 2, 5])):
        at = dice.randrange(min(within or len(content), len(content)))
        start = dice.randrange(len(content))
        byte = dice.choice([dice.randrange(256), 0, 255, dice.choice(b"0123456789")])
        content[at : at + dice.choice([1, 1, 1, 0, 8])] = dice.choice([[byte]] * 4 + [[], content[start : start + 12]])
    return bytes(content)


def labels(folder, dice):
    def encoded(content):
        return base64.b64encode(damaged(content, dice) if dice.random() < 0.15 else content).decode()

    mask = cv2.imencode(".png", np.eye(9, dtype=np.uint8))[1].tobytes()
    shapes = [
        {"label": "face", "points": corners(1, 1, 50, 40), "shape_type": "polygon", "flags": {}},
        {"label": "hand", "points": [[5, 5], [13, 13]], "shape_type": "mask", "mask": encoded(mask)},
        {"label": "hair", "points": [[5, 5], [9, 9]], "shape_type": "circle"},
        {"label": "cup", "points": [[5, 5], [9, 9]], "shape_type": "rectangle"},
    ]
    image = picture(folder / "a.png")
    content = {"afs_version": 1, "flags": {"model_labelled": True}, "shapes": shapes, "imagePath": image.name}
    content |= {"imageData": encoded(image.read_bytes()), "imageWidth": 64, "imageHeight": 48}
    if dice.random() < 0.3:
        image.unlink()
    text = json.dumps(changed(content, dice)).encode()
    (folder / "a.json").write_bytes(damaged(text, dice) if dice.random() < 0.15 else text)
    label = Label.load(folder / "a.json")
    try:
        export_coco([label], folder / "out" / "coco.json")
        assert np.array_equal(Label.load(label.save()).mask(), label.mask())
    except AfsError as error:
        raise AssertionError("a label that loads must export and save") from error


def xseg(folder, dice):
    polys = [{"type": 1, "pts": np.float32(corners(1, 1, 40, 30))}, {"type": 0, "pts": [[1, 1], [4, 2], [9, 3]]}]
    content = {"seg_ie_polys": {"polys": polys}}
    luck = dice.random()
    segment = pickle.dumps(changed(content, dice) if luck < 0.3 else content, dice.choice([2, 3, 4, 5]))
    file = face_jpeg(folder / "a.jpg", damaged(segment, dice) if 0.3 < luck < 0.9 else segment)
    if luck > 0.9:
        file.write_bytes(damaged(file.read_bytes(), dice))
    imported, errors = import_xseg(file, folder / "out")
    if errors:
        assert not list(folder.glob("out/*")), "a refused file left something"
        raise AfsError(errors[0])
    assert np.array_equal(Label.load(imported[0].path).mask(), imported[0].mask())


def ratings(folder, dice):
    def scores(count):
        return [str(dice.randint(1, 5)) for _ in range(count)]

    long = [
        [way + scene, rater, *scores(1), way, scene, "test", ""] for way in "ab" for scene in "xy" for rater in "pqr"
    ]
    rows = dice.choice(
        [
            [["stimulus", "rater", "score", "method", "scene", "trial", "asked"], *long],
            [["stimulus", *"pqr"], *([clip, *scores(3)] for clip in "abcd")],
            [
                ["Timestamp", "Name", "a [Identity]", "b [Identity]"],
                *(["1/2/2020", name, *scores(2)] for name in "pqr"),
            ],
        ]
    )
    del rows[dice.choice([2, 3, 99, 99]) :]
    for row in dice.choices(rows, k=dice.choice([1, 2, 4])):
        at = dice.randrange(len(row))
        row[at : at + dice.choice([1, 1, 1, 0])] = [dice.choice(CELLS)]
    text = "\n".join(map(dice.choice(",;\t").join, rows)).encode()
    (folder / "a.csv").write_bytes(damaged(text, dice) if dice.random() < 0.2 else text)
    as_text(analyse(read_csv(folder / "a.csv")))


def models(folder, dice):
    shutil.copytree(Path(__file__).parent / "model" / dice.choice(MODELS), folder, dirs_exist_ok=True)
    file = dice.choice([folder / "model.json"] * 6 + sorted(folder.rglob("*.safetensors")))
    if file.suffix == ".json":
        file.write_text(json.dumps(changed(json.loads(file.read_bytes()), dice)))
    else:
        file.write_bytes(damaged(file.read_bytes(), dice, dice.choice([300, 300, 3000, None])))
    model = Model(folder)
    assert len(model.source.crops(32)) and len(model.target.crops(32))
    assert not (progress := model.progress()) or 0 <= progress.fraction <= 1
    model.settings.load_recogniser()
    trained_network(model, model.settings.method)


READERS = {reader.__name__: reader for reader in (labels, xseg, ratings, models)}


def is_read(reader, seed, number):
    """Whether the damaged file with this number is read. Any failure but a proper refusal is raised."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            READERS[reader](Path(folder), random.Random(f"{seed} {number}"))
        except AfsError as error:
            line = str(error).replace(folder, "")
            assert "\n" not in line and len(line) < LONGEST_LINE, f"not one short line: {line[:200]!r}"
            return False
    return True


def main():
    import resource

    def too_slow(*_):
        raise SystemExit(f"file {number} took over {LONGEST_SECONDS} s")

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--seconds", type=float, default=120, help="of CPU time")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES,) * 2)
    signal.signal(signal.SIGVTALRM, too_slow)
    deadline = time.process_time() + args.seconds
    faults = set()
    number = read = 0
    while time.process_time() < deadline:
        signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST_SECONDS)
        try:
            read += is_read(args.reader, args.seed, number := number + 1)
        except Exception as error:
            ours = [
                place for place in traceback.extract_tb(error.__traceback__) if "site-packages" not in place.filename
            ]
            if (fault := (ours[-1].filename, ours[-1].lineno, repr(error)[:50])) not in faults:
                faults.add(fault)
                print(f"file {number}: {fault[0]}:{fault[1]}: {error!a:.300} {error.__cause__!a:.200}", flush=True)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{number} files, {read} read, {len(faults)} faults")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
