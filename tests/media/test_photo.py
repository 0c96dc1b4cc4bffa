import numpy as np
import pytest
from PIL import Image, ImageCms

from afs.media.reader import open_media


def read(path):
    media = open_media(path)
    [frame] = media.frames()
    assert media.is_photo and (media.width, media.height) == (frame.width, frame.height)
    return frame.rgb()


@pytest.mark.parametrize("name", ["phone.JPG", "phone.heic", "phone.webp", "phone.png", "phone.avif"])
@pytest.mark.parametrize("out", ["out.jpg", "out.png"])
def test_a_phone_photo_is_upright_and_loses_its_metadata(name, out, picture, tmp_path, rewrite, difference):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "Secret", 0x8825: {1: "N", 2: (0.0, 0.0, 1.0)}})
    Image.fromarray(np.rot90(picture)).save(tmp_path / name, exif=exif.tobytes(), quality=95)
    assert difference(read(tmp_path / name), picture) < 2
    result = rewrite(tmp_path / name, tmp_path / out)
    with Image.open(result) as image:
        assert image.size == (160, 128) and not image.getexif()
    assert b"Secret" not in result.read_bytes()


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("grey.png", Image.new("L", (5, 3), 90), (90, 90, 90)),
        ("deep.png", Image.new("I;16", (5, 3), 90 * 257), (90, 90, 90)),
        ("clear.png", Image.new("RGBA", (5, 3), (9, 9, 9, 0)), (255, 255, 255)),
        ("half_clear.webp", Image.new("RGBA", (5, 3), (0, 0, 0, 128)), (127, 127, 127)),
        ("print.tiff", Image.new("CMYK", (5, 3), (255, 0, 0, 0)), (0, 255, 255)),
        ("palette.gif", Image.new("RGB", (5, 3), (10, 20, 30)), (10, 20, 30)),
    ],
)
def test_each_mode_reads_as_it_is_shown(name, image, colour, tmp_path):
    image.save(tmp_path / name)
    assert np.array_equal(read(tmp_path / name), np.full((3, 5, 3), colour))


def test_a_colour_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    Image.new("RGB", (4, 4), (200, 100, 50)).save(tmp_path / "wide.png", icc_profile=swapped)
    assert read(tmp_path / "wide.png")[0, 0] == pytest.approx((50, 100, 200), abs=1)


def test_the_kind_comes_from_the_contents(picture, tmp_path, variant):
    Image.fromarray(picture).save(tmp_path / "photo.mp4", "PNG")
    assert np.array_equal(read(tmp_path / "photo.mp4"), picture)
    assert len(list(open_media(variant("moving.gif")).frames())) == 25
