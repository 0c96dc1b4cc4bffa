"""Opens a clip's container safely, and surveys its packets without decoding them."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.rational import AVRational
from av.stream import Disposition
from av.video.stream import VideoStream

from afs.errors import AfsError
from afs.media.base import Limits

# Self-contained formats only: playlists, concat lists and image patterns name other files or URLs.
# The sound formats are here so that such a file is told that it has no picture.
FORMATS = "mov,matroska,avi,mpeg,mpegts,flv,asf,ogg,gif,apng,mxf,dv,mp3,wav,flac,aac"
UNSIZED = ("mpeg", "mpegts")  # formats that declare no length, so a file may end anywhere
SEEKABLE = ("mov", "matroska", "mpegts")  # formats in which a frame has the same timestamp after a seek
SLACK = 0.25  # seconds, beyond one frame, by which a whole file may fall short of the length in its header


@contextmanager
def open_container(path: Path, limits: Limits) -> Iterator[InputContainer]:
    """Open a clip. FFmpeg's errors, then or within the block, become errors that name the file."""
    allowed = {"format_whitelist": FORMATS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path.absolute()}", container_options=allowed, options=pixel_cap(limits))
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, cut short, or not a clip or photo"
        raise AfsError(f"{path}: could not be read ({cause})") from error
    try:
        with container:
            yield container
    except av.FFmpegError as error:
        raise AfsError(f"{path}: the clip is damaged or cut short ({error.strerror})") from error


def as_fraction(value: AVRational) -> Fraction | None:
    """One of PyAV's rationals as a `Fraction`, or None if it is unset. PyAV's own arithmetic is limited to 32 bits."""
    return Fraction(value.numerator, value.denominator) if value else None


def pixel_cap(limits: Limits) -> dict[str, str]:
    """Decoder options that refuse a huge frame, whatever the header says. The margin allows for padded rows."""
    return {"max_pixels": str(min(2 * limits.clip_pixels + 2**16, 2**31 - 1))}


def picture_stream(path: Path, container: InputContainer) -> VideoStream:
    """The clip's main video stream. Cover art does not count."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise AfsError(f"{path}: has {'sound but ' if container.streams.audio else ''}no picture")
    best = container.streams.best("video")
    stream = next((stream for stream in streams if stream is best), streams[0])
    if stream.codec_context is None:
        raise AfsError(f"{path}: its video codec is not supported; save it as H.264")
    return stream


@dataclass
class Survey:
    """A summary of the video packets. Times are in seconds on the container's clock."""

    count: int = 0
    first: float = float("inf")
    last: float = float("-inf")  # when the last frame appears
    seekable: bool = False  # whether a seek gives the same frames and times as reading from the beginning


class _TimestampOrder:
    """Detects timestamps that are missing, repeat or restart. The reader repairs those from the frames before them."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=32)  # longer than any codec's reordering of frames

    def accepts(self, packet: av.Packet) -> bool:
        if packet.pts is None or packet.pts in self._recent:
            return False
        restarts = bool(self._recent) and packet.is_keyframe and packet.pts < max(self._recent)
        self._recent.append(packet.pts)
        return not restarts


def survey(path: Path, container: InputContainer, stream: VideoStream, limits: Limits) -> Survey:
    """Read every packet, because headers may lack a length or lie, and refuse a clip that is too long or cut short."""
    kind = container.format.name.split(",")[0]
    found = Survey(seekable=kind in SEEKABLE)
    begin = float("inf")
    end = 0.0
    packets = 0
    ends_corrupt = False
    order = _TimestampOrder()
    declared = (container.duration or 0) / av.time_base
    _check_length(path, declared, 0, limits)
    for packet in container.demux():
        if not packet.size:
            continue
        ends_corrupt = packet.is_corrupt
        stamp = packet.dts if packet.pts is None else packet.pts
        time = None if stamp is None else float(stamp * packet.time_base)
        if time is not None:
            end = max(end, time + float((packet.duration or 0) * packet.time_base))
        if packet.stream is stream:
            packets += 1
            found.seekable = found.seekable and order.accepts(packet)
            if not packet.is_discard:
                found.count += 1
                if time is not None:
                    found.first = min(found.first, time)
                    found.last = max(found.last, time)
        if time is not None and packet.stream is not None and packet.stream.type in ("video", "audio"):
            begin = min(begin, time)
            _check_length(path, time - begin, packets, limits)
    _check_length(path, found.last - begin, packets, limits)
    period = max(found.last - found.first, 0) / max(found.count - 1, 1)
    short = packets < len(stream.index_entries) if kind == "mov" else end + period + SLACK < declared
    if kind not in UNSIZED and (ends_corrupt or short):
        raise AfsError(f"{path}: the clip is cut short; copy or download it again")
    return found


def _check_length(path: Path, seconds: float, frames: int, limits: Limits) -> None:
    if seconds > limits.seconds:
        raise AfsError(f"{path}: the clip is longer than the limit of {limits.seconds:,g} seconds")
    if frames > limits.frames:
        raise AfsError(f"{path}: the clip has more than the limit of {limits.frames:,} frames")
