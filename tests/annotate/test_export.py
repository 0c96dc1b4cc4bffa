import json

import numpy as np
import pytest
from PIL import Image

from afs.annotate.export import export_coco, export_masks
from afs.annotate.labels import Label, Polygon
from afs.cli import main
from afs.errors import AfsError
from tests.annotate.helpers import HEIGHT, WIDTH, block, corners, picture

VISIBLE = block(0, 0, 50, 40) & ~block(20, 20, 30, 25)
HAND = block(20, 20, 30, 25)


@pytest.fixture
def label(tmp_path):
    polygons = [Polygon("face", corners(0, 0, 50, 40)), Polygon("occluder", corners(20, 20, 30, 25))]
    return Label(picture(tmp_path / "images/a.png"), WIDTH, HEIGHT, polygons)


def test_coco_runs_decode_to_the_masks(label, tmp_path):
    face, hand = json.loads(export_coco([label], tmp_path / "coco.json").read_text())["annotations"]
    for annotation, mask in (face, VISIBLE), (hand, HAND):
        counts = annotation["segmentation"]["counts"]
        size = annotation["segmentation"]["size"]
        assert np.array_equal(np.repeat(np.arange(len(counts)) % 2, counts).reshape(size, order="F"), mask)
    assert (face["category_id"], face["area"], hand["category_id"], hand["bbox"]) == (1, 1950, 2, [20, 20, 10, 5])


def test_the_command_replaces_a_file_only_when_told_to(label, tmp_path, capsys):
    (video := tmp_path / "holiday.mp4").write_text("kept")
    folder = label.save().parent
    command = ["seg", "export", str(folder), "--out"]
    assert main([*command, str(video)]) == 1 and video.read_text() == "kept"
    assert "already exists" in capsys.readouterr().err
    beside = str(folder / "coco.json")
    assert [main([*command, beside, *flags]) for flags in ([], [], ["--overwrite"])] == [0, 1, 0]
    assert main([*command, str(tmp_path), "--overwrite"]) == 1


def test_masks_replace_earlier_masks(label, tmp_path):
    export_masks([Label(label.image, WIDTH, HEIGHT)], tmp_path / "masks")
    (path,) = export_masks([label], tmp_path / "masks")
    assert np.array_equal(Image.open(path), VISIBLE * 255)


def test_an_export_never_replaces_a_photo_or_a_label(label, tmp_path):
    for folder in label.image.parent, picture(tmp_path / "photos/a.png").parent:
        with pytest.raises(AfsError, match="folder"):
            export_masks([label], folder)
    with pytest.raises(AfsError, match="one of the labelled files"):
        export_coco([label], label.path)
    (faulty := label.path.with_stem("faulty")).write_text("{")
    for path in (label.save(), label.image, faulty):
        with pytest.raises(AfsError, match="is the input"):
            export_coco([label], path, overwrite=True)
    with pytest.raises(AfsError, match="2 labelled images"):
        export_masks([label, label], tmp_path / "masks")
