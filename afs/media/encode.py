"""Encodes frames as a browser-playable MP4 or as a still, with no metadata."""

import math
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import IO, cast

import av
import numpy as np
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream
from PIL import Image

from afs.errors import AfsError
from afs.files import atomic, check_replaceable
from afs.media.base import DEFAULT_RATE, Media
from afs.media.clip import Clip
from afs.media.frame import Colour, YuvFrame
from afs.media.sound import Sound

MIME_TYPES = {".mp4": "video/mp4", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
# No B-frames: with them, the MP4's duration is wrong at a variable frame rate.
# The simplest motion search takes a third less time than the preset's, for a file that is a sixth larger.
X264 = {
    "preset": "veryfast",
    "crf": "18",
    "bf": "0",
    "subq": "1",
    "motion-est": "dia",
    "partitions": "none",
    "weightp": "0",
}
# Beyond 1080p, x264's lookahead takes hundreds of MB, and a comparison has several encoders.
LARGE = 1920 * 1080
LOW_MEMORY = {"x264-params": "rc-lookahead=2:sync-lookahead=0"}
TIMESCALE = 360_000  # ticks a second that suit every usual frame rate


def is_clip_name(path: Path) -> bool:
    """Whether an output of this name is a clip."""
    return path.suffix.lower() == ".mp4"


def check_output(path: Path, like: Media | None = None, overwrite: bool = False) -> None:
    """Refuse an output name that is of the wrong kind, or whose use would lose a file."""
    if path.suffix.lower() not in MIME_TYPES:
        raise AfsError(f"{path}: the output's name must end in .mp4 for a clip, or .png or .jpg for a photo")
    check_replaceable(path, overwrite, [like.path] if like and not like.in_memory else [])


def encode_still(file: IO[bytes], rgb: np.ndarray, suffix: str) -> None:
    """Write a uint8 RGB picture (H, W, 3) to `file`, in the format of `suffix` (".png" or ".jpg")."""
    kind = Image.registered_extensions()[suffix.lower()]
    Image.fromarray(rgb).save(file, kind, compress_level=3, quality=97, subsampling=0)  # a format ignores the others


def write_still(path: Path, rgb: np.ndarray) -> None:
    """Write an unswapped uint8 RGB picture as a .png or .jpg, with no marks."""
    with atomic(path) as draft, draft.open("wb") as file:
        encode_still(file, rgb, path.suffix)


class _Sink:
    """Adapts an open file for FFmpeg. Write errors are stored for `check`, because PyAV would only print them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0
        self._error: OSError | None = None

    def write(self, data: bytes) -> None:
        try:
            self._file.seek(self._position)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            self._error = error
        self._position += len(data)

    def seek(self, position: int, _whence: int) -> None:  # FFmpeg always counts from the start
        self._position = position

    def tell(self) -> int:
        return self._position

    def reopen(self, *_: object) -> "_Sink":
        """To move the index to the front, FFmpeg reads what it wrote, from a position of its own."""
        self.check()
        return _Sink(self._file)

    def read(self, size: int) -> bytes:
        self._file.seek(self._position)
        self._position += len(data := self._file.read(size))
        return data

    def check(self) -> None:
        if self._error:
            raise self._error


class ClipEncoder:
    """Encodes H.264 with each frame at its own time, and with the sound of `like`. The first frame sets the size."""

    def __init__(self, file: IO[bytes], like: Media | None, rate: Fraction | None = None) -> None:
        self._clip = like if isinstance(like, Clip) else None
        self._rate = Fraction(rate or (like.rate if like else DEFAULT_RATE)).limit_denominator(100_000)
        ticks = self._clip.time_base.denominator if self._clip else TIMESCALE
        self._timescale = ticks * math.ceil(10_000 / ticks) if ticks <= 1_000_000 else TIMESCALE
        self._period = max(round(self._timescale / self._rate), 1)
        self._last = -1  # the timestamp of the latest frame
        self.colour: Colour | None = None  # that of the first frame, which the others must share
        self._stream: VideoStream | None = None
        self._sound: Sound | None = None
        options = {"movflags": "+faststart", "movie_timescale": str(self._timescale)}
        self._file = sink = _Sink(file)
        self._output = av.open(sink, "w", format="mp4", container_options=options, io_open=sink.reopen)

    def write(self, frame: YuvFrame) -> None:
        """Encode one frame, and the sound up to its time."""
        stream = self._stream = self._stream or self._begin(frame)
        codec = stream.codec_context
        if (frame.width, frame.height) != (codec.width, codec.height):
            raise ValueError(f"a {frame.width}×{frame.height} frame in a {codec.width}×{codec.height} clip")
        stamp = max(round(frame.time * self._timescale), 0)
        self._last = stamp if stamp > self._last else self._last + self._period  # frames without times follow `rate`
        picture = av.VideoFrame.from_numpy_buffer(frame.packed, "yuv420p")
        picture.pts = self._last
        picture.time_base = Fraction(1, self._timescale)
        self._mux(stream.encode(picture))
        if self._sound:
            self._sound.write_until(self._last / self._timescale)
        self._file.check()

    def finish(self) -> None:
        """Flush the encoder. If the clip's last frames were not written, the sound stops with the picture."""
        if self._stream:
            self._mux(self._stream.encode(None))
        if self._sound:
            self._sound.write_until(math.inf if self._at_end() else (self._last + self._period) / self._timescale)
        self._output.close()
        self._file.check()

    def close(self) -> None:
        """Release the files, whether or not the clip is finished."""
        if self._sound:
            self._sound.close()
        with suppress(av.FFmpegError, OSError):
            self._output.close()

    def _begin(self, frame: YuvFrame) -> VideoStream:
        options = X264 | (LOW_MEMORY if frame.width * frame.height > LARGE else {})
        stream = cast(VideoStream, self._output.add_stream("libx264", self._rate, options))
        codec = stream.codec_context
        colour = self.colour = frame.colour
        codec.width = frame.width
        codec.height = frame.height
        codec.pix_fmt = "yuv420p"
        codec.time_base = stream.time_base = Fraction(1, self._timescale)
        codec.colorspace = colour.matrix
        codec.color_primaries = colour.primaries
        codec.color_trc = colour.transfer
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "FRAME"
        if self._clip:
            self._sound = Sound(self._clip, self._output)
        return stream

    def _at_end(self) -> bool:
        """Whether the latest frame is the clip's last."""
        return bool(self._clip and (self._last + self._period) / self._timescale > self._clip.last_time + 1e-3)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._period  # only the last frame's is kept; the others last until the next
            if self._clip and packet.pts == self._last and self._at_end():
                packet.duration = max(self._period, round(self._clip.duration * self._timescale) - self._last)
            self._output.mux(packet)
