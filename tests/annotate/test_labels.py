import base64
import json
import shutil
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import points_in_poly

from afs.annotate.geometry import fill
from afs.annotate.labelme import MAX_POINTS
from afs.annotate.labels import Label, Polygon, load_labels, polygons_from_mask
from afs.errors import AfsError
from tests.annotate.helpers import HEIGHT, WIDTH, block, corners, iou, picture

FACE = {"label": "face", "points": corners(10, 10, 50, 40), "shape_type": "polygon"}


def labelme(folder, shapes=(FACE,), encoding="utf-8", **fields):
    content = {"version": "5.4.1", "flags": {}, "shapes": shapes, "imagePath": "a.png", "imageData": None}
    content |= {"imageHeight": HEIGHT, "imageWidth": WIDTH} | fields
    picture(folder / "a.png")
    (folder / "a.json").write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding, newline="\r\n")
    return folder / "a.json"


def test_format_1_still_opens(tmp_path):
    picture(tmp_path / "format1.png")
    label = Label.load(shutil.copy(Path(__file__).parent / "samples/format1.json", tmp_path))
    assert label.model_labelled
    assert np.array_equal(label.mask(), block(10, 10, 50, 40) & ~block(40, 30, 60, 45))


def test_any_label_survives_a_round_trip(tmp_path):
    image = picture(tmp_path / "zoë 顔.v2.png")
    coordinate = st.floats(-100, 200)
    points = st.lists(st.tuples(coordinate, coordinate), min_size=3, max_size=12)

    @seed(1)
    @given(st.lists(st.builds(Polygon, st.sampled_from(["face", "occluder"]), points), max_size=4), st.booleans())
    def round_trip(polygons, model_labelled):
        label = Label(image, WIDTH, HEIGHT, polygons, model_labelled)
        first = label.save().read_bytes()
        loaded = Label.load(label.path)
        assert loaded == label and np.array_equal(loaded.mask(), label.mask())
        assert loaded.save().read_bytes() == first

    round_trip()


def test_fill_agrees_with_scikit_image():
    centres = np.mgrid[:WIDTH, :HEIGHT].T.reshape(-1, 2) + 0.5
    for points in np.random.default_rng(0).uniform(-20, 80, (20, 9, 2)):
        assert np.array_equal(fill(points, WIDTH, HEIGHT).ravel(), points_in_poly(centres, points))


def test_a_mask_survives_tracing_exactly():
    for noise in np.random.default_rng(0).normal(size=(20, HEIGHT, WIDTH)):
        mask = cv2.GaussianBlur(noise, None, 2) > -0.05
        assert np.array_equal(Label(Path("a.png"), WIDTH, HEIGHT, polygons_from_mask(mask, 0)).mask(), mask)


def test_a_proposal_has_few_points_and_keeps_the_eye_inside_a_spectacle_frame():
    mask = cv2.circle(cv2.circle(np.zeros((256, 256), np.uint8), (128, 128), 100, 1, -1), (90, 100), 25, 0, 5)
    mask[2, 2] = 1
    face, frame = polygons = polygons_from_mask(mask)
    traced = Label(Path("a.png"), 256, 256, polygons).mask()
    assert (face.kind, frame.kind) == ("face", "occluder") and len(face.points) < 60
    assert traced[100, 90] and not traced[100, 115] and iou(traced, mask > 0) > 0.98
    assert polygons_from_mask(np.zeros((8, 8))) == []


def test_labelme_shapes_windows_paths_and_a_bom(tmp_path):
    brush = base64.b64encode(cv2.imencode(".png", np.ones((5, 4), np.uint8))[1]).decode()
    shapes = [
        {"label": "Face ", "points": [[50, 40], [10, 10]], "shape_type": "rectangle"},
        {"label": "hand", "points": [[30, 25], [33, 29]], "shape_type": "circle"},
        {"label": "occluder", "points": [[12, 12], [15, 16]], "shape_type": "mask", "mask": brush},
    ]
    label = Label.load(labelme(tmp_path, shapes, "utf-8-sig", imagePath="C:\\Users\\zoë\\a.png"))
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    assert label.image == tmp_path / "a.png"
    assert np.array_equal(label.mask(), block(10, 10, 50, 40) & (np.hypot(x - 30, y - 25) > 5) & ~block(12, 12, 16, 17))


def test_saving_keeps_what_afs_does_not_use(tmp_path):
    nose = {"label": "nose", "points": [[30, 20]], "shape_type": "point", "flags": {}}
    box = {"label": "hand", "points": [[1, 1], [9, 9]], "shape_type": "rectangle", "group_id": 4, "flags": {}}
    label = Label.load(
        labelme(tmp_path, [box, box | {"description": "left"}, nose, FACE], flags={"blur": True}, take=7)
    )
    label.polygons[1].points[0] = (0, 0)
    label.polygons.pop()
    saved = json.loads(label.save().read_text())
    untouched, moved, kept = saved["shapes"]
    assert (untouched, kept, saved["take"], saved["flags"]["blur"]) == (box, nose, 7, True)
    assert (moved["shape_type"], moved["label"], moved["description"]) == ("polygon", "hand", "left")
    assert Label.load(label.path) == label


def test_an_embedded_image_is_unpacked_and_not_saved_again(tmp_path):
    png = picture(tmp_path / "a.png").read_bytes()
    path = labelme(tmp_path, imageData=base64.b64encode(png).decode())
    (tmp_path / "a.png").unlink()
    assert json.loads(Label.load(path).save().read_text())["imageData"] is None
    assert (tmp_path / "a.png").read_bytes() == png


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_a_turned_photo_is_measured_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (HEIGHT, WIDTH)).save(tmp_path / f"a{suffix}", exif=exif)
    assert Label.load(labelme(tmp_path, imagePath=f"a{suffix}")).mask().shape == (HEIGHT, WIDTH)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"shapes": None}, "shapes"),
        ({"shapes": [FACE | {"label": "fase"}, FACE | {"label": "hand"}]}, "shapes"),
        ({"shapes": [FACE | {"points": [[1, 2], [3, 4]]}]}, "shapes[0].points"),
        ({"shapes": [FACE | {"points": [[1, 2], [3, float("nan")], [5, 0]]}]}, "shapes[0].points[1][1]"),
        ({"shapes": [FACE | {"points": [[1, 2]] * (MAX_POINTS + 1)}]}, "shapes[0].points"),
        ({"shapes": [FACE, FACE | {"shape_type": "cuboid"}]}, "shapes[1].shape_type"),
        ({"shapes": [FACE | {"shape_type": "a" * 5000}]}, "shapes[0].shape_type"),
        ({"imagePath": "../a.jpg"}, "imagePath"),
        ({"imagePath": "a.py", "imageData": "AAAA"}, "imagePath"),
        ({"imagePath": "good.png"}, "imagePath"),
        ({"imagePath": "a.jpg", "imageData": "AAAA"}, "imageData"),
        ({"imageWidth": 128}, "imageWidth"),
        ({"afs_version": 2}, "afs_version"),
    ],
)
def test_a_bad_label_names_file_and_field_and_the_others_load(tmp_path, fields, named):
    folder = tmp_path / "labels"
    picture(tmp_path / "a.jpg")
    good = Label(picture(folder / "good.png"), WIDTH, HEIGHT)
    good.save()
    path = labelme(folder, **fields)
    (folder / "._a.json").write_bytes(b"\0\5\26\7")
    before = set(folder.iterdir())
    labels, (error,) = load_labels(folder)
    assert labels == [good] and set(folder.iterdir()) == before
    assert error.startswith(f"{path}: {named}: ") and "\n" not in error and len(error) < 500


def test_a_label_that_would_not_load_is_not_saved(tmp_path):
    label = Label.load(labelme(tmp_path))
    before = label.path.read_bytes()
    label.polygons.append(Polygon("face", [(0, 0), (1, 1)]))
    with pytest.raises(AfsError, match=r"shapes\[1\].points"):
        label.save()
    assert label.path.read_bytes() == before


def brush(pixels):
    encoded = base64.b64encode(cv2.imencode(".png", pixels.astype(np.uint8))[1]).decode()
    return {"label": "face", "points": [[0, 0], [*pixels.shape[::-1]]], "shape_type": "mask", "mask": encoded}


def sieve(side, step):
    pixels = np.ones((side, side), bool)
    pixels[1::step, 1::step] = False
    return pixels


def test_a_mask_shape_of_noise_is_exact(tmp_path):
    for share in (0.4, 0.6, 0.9):
        pixels = np.random.default_rng(0).random((HEIGHT, WIDTH)) < share
        assert np.array_equal(Label.load(labelme(tmp_path, [brush(pixels)])).mask(), pixels)


def test_a_large_mask_with_many_holes_takes_little_memory(tmp_path):
    pixels = sieve(2000, 20)
    path = labelme(tmp_path, [brush(pixels)], imageWidth=2000, imageHeight=2000)
    Image.new("L", (2000, 2000)).save(tmp_path / "a.png")
    tracemalloc.start()
    mask = Label.load(path).mask()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(mask, pixels) and peak < 60e6


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        (lambda: [brush(np.ones((5001, 5000), bool))], "over the limit of 25 megapixels"),
        (lambda: [brush(sieve(1000, 2))], "too intricate"),
        (lambda: [brush(sieve(200, 2))] * 9, "together"),
        (lambda: [brush(np.zeros((2000, 2000), bool))] * 26, "together"),
        (lambda: [brush(~sieve(100, 2))], "over 500 outlines"),
        (lambda: [FACE | {"points": [[0, 0], [9, 99]] * 2500}] * 9, "up and down"),
    ],
)
def test_shapes_that_would_take_too_long_are_refused(shapes, cause, tmp_path):
    with pytest.raises(AfsError, match=cause):
        Label.load(labelme(tmp_path, shapes()))


@pytest.mark.parametrize("name", ["hands", "Left Hand", "hand_2", "fingers", "sunglasses", "occluders"])
def test_an_occluder_may_be_named_as_people_name_it(name, tmp_path):
    labelme(tmp_path, [FACE | {"label": "face1"}, {"label": name, "points": corners(0, 0, 20, 20)}])
    (label,), messages = load_labels(tmp_path)
    assert np.array_equal(label.mask(), block(10, 10, 50, 40) & ~block(0, 0, 20, 20)) and not messages


def test_an_area_of_unknown_name_is_reported(tmp_path):
    point = {"label": "nose", "points": [[30, 20]], "shape_type": "point"}
    labelme(tmp_path, [FACE, FACE | {"label": "cup"}, FACE | {"label": "facial hair"}, point])
    (label,), (message,) = load_labels(tmp_path)
    assert label.mask().any() and "a.json: the shapes labelled 'cup', 'facial hair';" in message


def test_a_file_in_gbk_is_told_its_cause(tmp_path):
    with pytest.raises(AfsError, match=r"not UTF-8.*GBK"):
        Label.load(labelme(tmp_path, [FACE | {"description": "人脸"}], "gbk"))
