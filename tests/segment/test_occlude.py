import numpy as np
import pytest
from PIL import Image

from afs.errors import AfsError
from afs.segment.augment import augmented
from afs.segment.occlude import OCCLUSIONS, Occluders, Scene, read_cutout


@pytest.fixture(scope="module")
def occluders():
    return Occluders.draw(12)


@pytest.mark.parametrize("add", [add for add, _ in OCCLUSIONS], ids=lambda add: add.__name__)
def test_each_kind_covers_some_face_and_says_where(examples, occluders, add):
    face = examples[0]
    shares = []
    for seed in range(8):
        add(scene := Scene(face, np.random.default_rng(seed)), occluders)
        shares.append((scene.hidden[face.truth > 0] > 127).mean())
        if add is not Scene.glasses:  # elsewhere there can only be shadow; a lens also glints
            assert (scene.image <= face.crop)[scene.hidden == 0].mean() > 0.999
    assert 0.02 < np.mean(shares) < 0.6


def test_hands_take_the_faces_colour(examples, occluders):
    face = examples[0]
    ratios = []
    for seed in range(16):
        (scene := Scene(face, np.random.default_rng(seed))).drawn_hand(occluders)
        ratios.append(np.median(scene.image[scene.hidden > 200], axis=0) / face.skin)
    assert np.median(ratios, axis=0) == pytest.approx(1, abs=0.12)


def test_samples_repeat_with_their_seed_and_leave_the_example_alone(examples, occluders):
    face = examples[0]
    before = [array.copy() for array in (face.crop, face.truth, face.points, face.cues)]
    for seed in range(40):
        first, second = (augmented(face, occluders, np.random.default_rng(seed)) for _ in range(2))
        assert all(map(np.array_equal, first, second))
    assert all(map(np.array_equal, before, (face.crop, face.truth, face.points, face.cues)))


def test_a_cutout_needs_transparency(tmp_path):
    image = Image.new("RGBA", (400, 400))
    image.paste("red", (100, 100, 300, 200))
    image.quantize(4).save(tmp_path / "palette.png")
    assert read_cutout(tmp_path / "palette.png", 40)[2:-2, 2:-2].tolist() == [[[255, 0, 0, 255]] * 40] * 20
    image.convert("RGB").save(tmp_path / "flat.png")
    with pytest.raises(AfsError, match=r"flat\.png: .* transparent background"):
        read_cutout(tmp_path / "flat.png")
