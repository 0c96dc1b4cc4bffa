"""Pictures that are given, and returned, without a file."""

import io

import numpy as np
import pytest
from PIL import Image

from afs.errors import AfsError
from afs.faces.extract import extract, outline_masker
from afs.files import DATA
from afs.media.reader import Limits, media_files, open_media, person_inputs
from afs.media.verify import verify
from afs.media.writer import MarkedPicture, MarkedWriter

PORTRAIT = DATA / "portrait-neutral.jpg"


def pixels(given):
    [frame] = open_media(given).frames()
    return frame.rgb()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_a_pil_image_reads_like_its_file_and_is_left_unchanged(mode, picture, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.dstack([picture, picture[..., 0]])).convert(mode).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        assert np.array_equal(pixels(image), pixels(str(tmp_path / "a.png")))
        assert (open_media(image).width, image.width, image.mode) == (128, 160, mode)


def test_an_array_is_copied_and_open_media_is_passed_through(picture):
    array = picture.copy()[:, ::-1]
    media = open_media(array)
    array[:] = 0
    next(media.frames()).paste((0, 0, 2, 2), np.zeros((2, 2, 3), np.uint8))
    assert open_media(media) is media
    assert np.array_equal(pixels(media), picture[:, ::-1])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.zeros((8, 8, 3)), "the picture in memory: an array must be uint8 RGB .* not float64"),
        (np.zeros((8, 8), np.uint8), r"with shape \(8, 8\)"),
        (np.zeros((3, 8, 8), np.uint8), r"with shape \(3, 8, 8\)"),
        (np.zeros((0, 8, 3), np.uint8), "too small"),
        (np.zeros((20, 20, 3), np.uint8), "over the limit"),
        (Image.new("RGB", (20, 20)), "over the limit"),
        (None, "not NoneType"),
        (b"a.jpg", "not bytes"),
        ("", "not a file name"),
    ],
)
def test_bad_inputs_are_refused(given, cause):
    with pytest.raises(AfsError, match=cause):
        open_media(given, Limits(photo_pixels=100))


def test_a_pil_image_that_cannot_be_loaded_is_refused():
    with Image.open(PORTRAIT) as closed:
        pass
    with pytest.raises(AfsError, match="its file is closed"):
        open_media(closed)
    with pytest.raises(AfsError, match="damaged or cut short"):
        open_media(Image.open(io.BytesIO(PORTRAIT.read_bytes()[:3000])))


def test_a_person_becomes_a_list(picture, tmp_path):
    (tmp_path / "a.jpg").touch()
    assert person_inputs(str(tmp_path)) == [tmp_path]
    assert [item is picture for item in person_inputs(picture)] == [True]
    file, array = media_files((str(tmp_path), picture))
    assert file == tmp_path / "a.jpg" and array is picture
    for person, cause in [([], "is empty"), ([[picture]], "not list"), (3, "not int")]:
        with pytest.raises(AfsError, match=cause):
            person_inputs(person)


def test_the_same_face_is_extracted_from_every_kind_of_input():
    wanted = extract([PORTRAIT], outline_masker)
    with Image.open(PORTRAIT) as image:
        for person in (str(PORTRAIT), image, [pixels(PORTRAIT)], open_media(PORTRAIT)):
            assert np.array_equal(extract(person, outline_masker).crops(64), wanted.crops(64))


def test_a_picture_with_no_face_is_named_unless_it_is_in_a_folder(picture, tmp_path):
    with pytest.raises(AfsError, match=r"^the picture in memory \(item 2 of 2\): no face found"):
        extract([PORTRAIT, picture], outline_masker)
    Image.fromarray(picture).save(tmp_path / "wall.png")
    assert len(extract([PORTRAIT, tmp_path], outline_masker)) == 1


def test_a_png_in_memory_has_the_marks_of_a_written_one(consent, tmp_path):
    rgb = pixels(PORTRAIT)
    (tmp_path / "bytes.png").write_bytes(MarkedPicture(rgb, consent).encoded(".png"))
    (tmp_path / "file.png").touch()
    media = open_media(rgb)
    with MarkedWriter(tmp_path / "file.png", media, consent, overwrite=True) as writer:
        writer.write(next(media.frames()))
    result = pixels(tmp_path / "bytes.png")
    assert np.array_equal(result, pixels(tmp_path / "file.png"))
    marks = verify(tmp_path / "bytes.png")
    assert (marks.watermark, marks.c2pa, marks.consent) == (True, "valid", consent)
    assert (verify(result).watermark, verify(result).c2pa, verify(rgb).watermark) == (True, "absent", False)
    with pytest.raises(AfsError, match="Consent is needed"):
        MarkedPicture(rgb, None)
