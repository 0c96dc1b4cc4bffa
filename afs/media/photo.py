"""Reads a photo as it is shown: upright, in sRGB, and over white where it is transparent."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from afs.errors import AfsError
from afs.media.base import Limits, Media, check_pixels
from afs.media.frame import Frame

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `Limits` has the say on size

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF")  # not EPS, which would run Ghostscript


class Photo(Media):
    is_photo = True

    def __init__(self, path: Path, limits: Limits, width: int, height: int) -> None:
        self.path, self._limits, self.width, self.height = path, limits, width, height

    def frames(self, step: int = 1) -> Iterator[Frame]:
        image = _decode(self.path, self._limits)
        if image is None:
            raise AfsError(f"{self.path}: the file changed while it was in use")
        yield Frame.from_rgb(np.asarray(_to_srgb(image)))


def open_photo(path: Path, limits: Limits) -> Photo | None:
    """The photo at `path`, or None if the file is something else. Its pixels are checked but not kept."""
    image = _decode(path, limits)
    return None if image is None else Photo(path, limits, *image.size)


def _decode(path: Path, limits: Limits) -> Image.Image | None:
    try:
        with path.open("rb") as file:
            image = Image.open(file, formats=FORMATS)
            check_pixels(path, *image.size, limits.photo_pixels)
            if image.format in ("GIF", "PNG", "AVIF", "WEBP") and getattr(image, "is_animated", False):
                if image.format == "WEBP":
                    raise AfsError(f"{path}: an animated WebP cannot be read; save it as MP4 or GIF")
                return None
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError as error:
        raise AfsError(f"{path}: the photo is over the limit of {limits.photo_pixels / 1e6:.3g} megapixels") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "the photo is damaged or cut short"
        raise AfsError(f"{path}: could not be read ({cause})") from error


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers too ignore a profile that does not fit
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
