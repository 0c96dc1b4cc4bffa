"""Opens a clip's container safely, and surveys its packets without decoding them."""

import errno
import math
import struct
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.rational import AVRational
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from afs.errors import AfsError
from afs.media.base import Limits, check_pixels

# Self-contained formats only: playlists, concat lists and image patterns name other files or URLs.
# The sound formats are here so that such a file is told that it has no picture.
FORMATS = "mov,matroska,avi,mpeg,mpegts,flv,asf,ogg,gif,apng,mxf,dv,mp3,wav,flac,aac"
UNSIZED = ("mpeg", "mpegts")  # formats that declare no length, so a file may end anywhere
SEEKABLE = ("mov", "matroska", "mpegts")  # formats in which a frame has the same timestamp after a seek
SLACK = 0.25  # seconds, beyond one frame, by which a whole file may fall short of the length in its header
MATROSKA_INDEX = bytes.fromhex("1c53bb6b")  # the ID of the Cues element
OVERHANG = 0.3  # seconds by which padded sound may take a clip of just the right length past the limit
PADDING = 0.05  # seconds that an AAC encoder may put before the sound, and that the file then hides


@contextmanager
def open_container(path: Path, limits: Limits, **options: str) -> Iterator[InputContainer]:
    """Open a clip. FFmpeg's errors, then or within the block, become errors that name the file."""
    allowed = {"format_whitelist": FORMATS, "protocol_whitelist": "file"} | options
    try:
        container = av.open(f"file:{path.absolute()}", container_options=allowed, options=pixel_cap(limits))
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, cut short, or not a clip or photo"
        raise AfsError(f"{path}: could not be read ({cause})") from error
    try:
        with container:
            yield container
    except av.FFmpegError as error:
        large = ", or a frame is over the limit on pixels" if error.errno == errno.EINVAL else ""
        raise AfsError(f"{path}: the clip is damaged or cut short{large} ({error.strerror})") from error


def check_frame_size(path: Path, stream: VideoStream, limits: Limits) -> None:
    """Refuse a clip whose header gives too large a frame."""
    size = (stream.codec_context.width, stream.codec_context.height)
    if not all(size):  # a decoder that meets `pixel_cap` forgets the size, so ask again with no decoder
        with open_container(path, limits, codec_whitelist="none") as container:
            codecs = (again.codec_context for again in container.streams.video if again.index == stream.index)
            size = next(((codec.width, codec.height) for codec in codecs if codec), size)
    if all(size):
        check_pixels(path, *size, limits.clip_pixels)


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


def hidden_margins(stream: VideoStream) -> tuple[int, int, int, int]:
    """The rows and columns that the container crops for display: top, bottom, left and right."""
    return struct.unpack("<4I", stream.codec_context.coded_side_data.get("frame_cropping", bytes(16)))


@dataclass
class Survey:
    """A summary of the packets. Times are in seconds on the container's clock."""

    count: int = 0
    first: float = float("inf")
    last: float = float("-inf")  # when the last frame appears
    stop: float = float("-inf")  # until when it is shown
    seekable: bool = False  # whether a seek gives the same frames and times as reading from the beginning
    # The sound tracks, by index, that store more than they play, and when each stops playing.
    cut_sound: dict[int, float] = field(default_factory=dict)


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
    packets: Counter[int] = Counter()  # by the stream's index
    ends_corrupt = False
    tail = (0, 0)  # the position and size of the last packet
    order = _TimestampOrder()
    declared = (container.duration or 0) / av.time_base
    _check_length(path, declared, 0, limits)
    for packet in container.demux():
        if not packet.size:
            continue
        ends_corrupt = packet.is_corrupt
        tail = (packet.pos or 0, packet.size)
        stamp = packet.dts if packet.pts is None else packet.pts
        time = None if stamp is None else float(stamp * packet.time_base)
        lasts = float((packet.duration or 0) * packet.time_base)
        packets[packet.stream_index] += 1
        if time is not None:
            end = max(end, time + lasts)
        if packet.stream is stream:
            found.seekable = found.seekable and order.accepts(packet)
            if not packet.is_discard:
                found.count += 1
                if time is not None:
                    found.first = min(found.first, time)
                    found.last, found.stop = max((found.last, found.stop), (time, time + lasts))
        if time is not None and packet.stream is not None and packet.stream.type in ("video", "audio"):
            begin = min(begin, time)
            _check_length(path, time - begin, packets[stream.index], limits)
            if packet.stream.type == "audio" and (time < -PADDING or (packet.is_discard and time >= 0)):
                found.cut_sound[packet.stream_index] = math.inf
    if kind == "mov":  # its edit lists say what is played, and its packets' durations are in the order of decoding
        found.stop = _stop(stream) or found.stop
        for sound in container.streams.audio:
            if sound.index in found.cut_sound or packets[sound.index] < sound.frames:
                found.cut_sound[sound.index] = _stop(sound) or math.inf
    _check_length(path, found.last - begin, packets[stream.index], limits)
    period = max(found.last - found.first, 0) / max(found.count - 1, 1)
    short = packets[stream.index] < len(stream.index_entries) if kind == "mov" else end + period + SLACK < declared
    if short and kind == "matroska" and _index_follows(path, *tail):
        short = False
        found.stop = declared  # the last frame is held, and only the header says for how long
    if kind not in UNSIZED and (ends_corrupt or short):
        raise AfsError(f"{path}: the clip is cut short; copy or download it again")
    return found


def _index_follows(path: Path, position: int, size: int) -> bool:
    """Whether a Matroska file's index comes after this packet, which is then truly the last."""
    with path.open("rb") as file:
        file.seek(position + size)
        return MATROSKA_INDEX in file.read(256)


def _stop(stream: Stream) -> float | None:
    """When a stream stops playing, if the header says."""
    return float(((stream.start_time or 0) + stream.duration) * stream.time_base) if stream.duration else None


def _check_length(path: Path, seconds: float, frames: int, limits: Limits) -> None:
    if seconds > limits.seconds + OVERHANG:
        limit = f"{limits.seconds / 3600:g} hours" if limits.seconds >= 7200 else f"{limits.seconds:,g} seconds"
        raise AfsError(f"{path}: the clip is longer than the limit of {limit}")
    if frames > limits.frames:
        raise AfsError(f"{path}: the clip has more than the limit of {limits.frames:,} frames")
