"""Reads a photo as it is shown: upright, in sRGB, and over white where it is transparent."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from afs.errors import AfsError
from afs.media.base import IN_MEMORY, Limits, Media, check_pixels
from afs.media.frame import Frame
from afs.media.tracks import counted

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `Limits` checks the size instead

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF")  # not EPS, which would run Ghostscript


class Photo(Media):
    """One still picture."""

    is_photo = True

    def trimmed(self, start: float | None = None, end: float | None = None) -> "Photo":
        if start not in (None, 0) or end is not None:
            raise AfsError(f"{self.path}: is a photo; a start and an end apply only to a clip")
        return self


class PhotoFile(Photo):
    """A photo on disk. It is decoded each time that it is read, so that a large folder takes little memory."""

    def __init__(self, path: Path, limits: Limits, image: Image.Image) -> None:
        self.path = path
        self._limits = limits
        self.width, self.height = image.size
        if others := image.info["pages"] - 1:
            self.left_out = (counted(others, "other picture"),)

    def frames(self, step: int = 1) -> Iterator[Frame]:
        image = _decode(self.path, self._limits)
        if image is None:
            raise AfsError(f"{self.path}: the file changed while it was in use")
        yield Frame.from_rgb(np.asarray(_to_srgb(image)))


class PhotoInMemory(Photo):
    """A copy of a PIL image or of a uint8 RGB array (H, W, 3). Later changes to the original do not affect it."""

    path = IN_MEMORY
    in_memory = True

    def __init__(self, picture: Image.Image | np.ndarray, limits: Limits) -> None:
        if isinstance(picture, Image.Image):
            check_pixels(self.path, *picture.size, limits.photo_pixels)
            with _reading(self.path, limits):
                picture = np.asarray(_to_srgb(ImageOps.exif_transpose(_loaded(picture))))
        if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3:
            raise AfsError(
                f"{self.path}: an array must be uint8 RGB with shape (height, width, 3), "
                f"not {picture.dtype} with shape {picture.shape}"
            )
        self.height, self.width = picture.shape[:2]
        check_pixels(self.path, self.width, self.height, limits.photo_pixels)
        self._rgb = np.array(picture, order="C")

    def frames(self, step: int = 1) -> Iterator[Frame]:
        yield Frame.from_rgb(self._rgb)


def open_photo(path: Path, limits: Limits) -> Photo | None:
    """The photo at `path`, or None if the file is something else. Its pixels are checked but not kept."""
    image = _decode(path, limits)
    return None if image is None else PhotoFile(path, limits, image)


@contextmanager
def _reading(path: Path, limits: Limits) -> Iterator[None]:
    """Turn Pillow's errors into one that names the picture."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise AfsError(f"{path}: the photo is over the limit of {limits.photo_pixels / 1e6:.3g} megapixels") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "the photo is damaged or cut short"
        raise AfsError(f"{path}: could not be read ({cause})") from error


def _loaded(image: Image.Image) -> Image.Image:
    """Pillow reads pixels lazily, which fails if the image's file has been closed."""
    try:
        image.load()
    except (AssertionError, AttributeError, ValueError) as error:
        raise AfsError(f"{IN_MEMORY}: its file is closed; call load() on the image while it is open") from error
    return image


def _decode(path: Path, limits: Limits) -> Image.Image | None:
    with _reading(path, limits), path.open("rb") as file:
        try:
            image = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            return None
        check_pixels(path, *image.size, limits.photo_pixels)
        if image.format in ("GIF", "PNG", "AVIF", "WEBP") and getattr(image, "is_animated", False):
            if image.format == "WEBP":
                raise AfsError(f"{path}: an animated WebP cannot be read; save it as MP4 or GIF")
            return None
        # A JPEG's other pictures do not count: they are previews and gain maps, which no viewer shows.
        image.info["pages"] = getattr(image, "n_frames", 1) if image.format in ("TIFF", "HEIF") else 1
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return image


def over_white(image: Image.Image) -> Image.Image:
    """A transparent image as it looks on a white page."""
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = over_white(image)
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # like a viewer, ignore a profile that does not match
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
