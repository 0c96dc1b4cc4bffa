"""The one writer of swapped files. Each gets a label, a watermark and a manifest, or is not written at all."""

import io
from collections.abc import Generator
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryFile
from types import TracebackType
from typing import Self

import numpy as np
from av import FFmpegError

from afs.consent import Consent, require_consent
from afs.errors import AfsError
from afs.files import atomic, remove_drafts, write_bytes, writing
from afs.media import label, manifest, watermark
from afs.media.base import IN_MEMORY, Media
from afs.media.encode import ClipEncoder, check_output, encode_still, is_clip_name
from afs.media.frame import Frame
from afs.media.keys import Identity, signing_identity
from afs.media.reader import open_media

__all__ = ["MarkedPicture", "MarkedWriter", "check_output", "marked", "write_marked_picture"]


def marked(rgb: np.ndarray) -> np.ndarray:
    """A copy of a uint8 RGB picture with the label and the watermark, for previews that are never saved."""
    return _labelled(watermark.embed(np.ascontiguousarray(rgb)))


def _labelled(rgb: np.ndarray) -> np.ndarray:
    frame = Frame.from_rgb(rgb)
    label.draw(frame)
    return frame.rgb()


class MarkedPicture:
    """A uint8 RGB picture (H, W, 3) with the label and the watermark, in memory. Encoding it adds the manifest."""

    def __init__(self, rgb: np.ndarray, consent: Consent) -> None:
        require_consent(isinstance(consent, Consent))
        self._rgb = _marked_still(next(open_media(rgb).frames()))
        self._consent = consent

    def rgb(self) -> np.ndarray:
        """A copy of the marked pixels."""
        return self._rgb.copy()

    def encoded(self, suffix: str) -> bytes:
        """The bytes of a signed ".png" or ".jpg" file."""
        unsigned = io.BytesIO()
        signed = io.BytesIO()
        with writing(IN_MEMORY):
            encode_still(unsigned, self._rgb, suffix)
            manifest.sign(unsigned, signed, suffix, self._consent, _checked_identity())
        return signed.getvalue()

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write a .png or .jpg with all three marks."""
        check_output(path, None, overwrite)
        if is_clip_name(path):
            raise AfsError(f"{path}: a photo's name must end in .png or .jpg")
        remove_drafts(path)
        write_bytes(path, self.encoded(path.suffix))


def _marked_still(frame: Frame) -> np.ndarray:
    return _labelled(watermark.embed_still(frame.rgb()))


def _checked_identity() -> Identity:
    identity = signing_identity()
    manifest.check_identity(identity)
    return identity


def write_marked_picture(path: Path, rgb: np.ndarray, consent: Consent, overwrite: bool = False) -> None:
    """Write one picture as a .png or .jpg with all three marks."""
    with MarkedWriter(path, None, consent, overwrite=overwrite) as writer:
        writer.write(Frame.from_rgb(rgb))


class MarkedWriter:
    """Writes an .mp4, with the sound of `like`, or a .png or .jpg. The file appears when the block ends well.

    The frames given are left unchanged. `rate` spaces frames that have no times of their own.
    """

    def __init__(
        self, path: Path, like: Media | None, consent: Consent, *, overwrite: bool = False, rate: Fraction | None = None
    ) -> None:
        require_consent(isinstance(consent, Consent))
        self.path = Path(path)
        self._like = like
        self._consent = consent
        self._overwrite = overwrite
        self._rate = rate
        self._count = 0
        self._marker = watermark.ClipMarker()

    def __enter__(self) -> Self:
        self._session = self._writing()
        next(self._session)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        # Closing, rather than throwing `error` in, keeps a caller's error from being reported as a write error.
        with closing(self._session):
            if error is None:
                next(self._session, None)

    def write(self, frame: Frame) -> None:
        """Mark a copy of `frame`, and encode it."""
        if self._count and not self._encoder:
            raise AfsError(f"{self.path}: a photo holds one frame; name the output .mp4 for a clip")
        with writing(self.path, FFmpegError):
            if self._encoder:
                copy = frame.to_yuv(self._encoder.colour)
                self._marker.embed(copy.planes[0])
                label.draw(copy)
                self._encoder.write(copy)
            else:
                encode_still(self._unsigned, _marked_still(frame), self.path.suffix)
        self._count += 1

    def _writing(self) -> Generator[None, None, None]:
        """Everything before the caller's block, then everything after it."""
        check_output(self.path, self._like, self._overwrite)
        identity = _checked_identity()
        remove_drafts(self.path)
        with atomic(self.path) as draft, writing(self.path, FFmpegError), ExitStack() as stack:
            # An unnamed file, so that even a killed process leaves no unsigned swap.
            self._unsigned = stack.enter_context(TemporaryFile(dir=self.path.parent))
            self._encoder = None
            if is_clip_name(self.path):
                self._encoder = stack.enter_context(closing(ClipEncoder(self._unsigned, self._like, self._rate)))
            yield
            if not self._count:
                raise AfsError(f"{self.path}: there were no frames to write")
            if self._encoder:
                self._encoder.finish()
            with draft.open("w+b") as signed:
                manifest.sign(self._unsigned, signed, self.path.suffix, self._consent, identity)
            check_output(self.path, self._like, self._overwrite)  # the name may have been taken meanwhile
