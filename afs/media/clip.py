"""Streams a clip's frames with their own timestamps."""

import copy
import math
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, dropwhile, islice
from numbers import Real
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from afs.errors import AfsError
from afs.media.base import DEFAULT_RATE, Limits, Media, check_pixels
from afs.media.container import (
    as_fraction,
    check_frame_size,
    hidden_margins,
    open_container,
    picture_stream,
    pixel_cap,
    survey,
)
from afs.media.convert import Converter, Geometry, cropped, deinterlaced
from afs.media.frame import Frame
from afs.media.tracks import left_out, sound_tracks

MAX_RATE = 480  # a header's frame rate above this is really its clock rate
SEEK_LEADS = (0.1, 2.0, 20.0)  # seconds before the wanted time at which to look for a key frame, tried in turn
ROUNDING = 1e-6  # seconds within which a frame's time counts as equal to a requested time
END_SLACK = 0.5  # seconds by which `end` may pass the clip's end, since players round its length
HELD = 0.25  # seconds after a part's start for which an earlier frame must stay, to be included

TimedPictures = Generator[tuple[av.VideoFrame, Fraction], None, None]


class Clip(Media):
    """A video file, or the part of it from `start` to `end`. Those two are seconds from the whole clip's beginning."""

    is_photo = False
    start = Fraction(0)
    end = math.inf
    _first = Fraction(0)  # the time of the first frame, which is before `start` if that frame is held

    def __init__(self, path: Path, limits: Limits) -> None:
        self.path = path
        self.limits = limits
        with open_container(path, limits) as container:
            stream = picture_stream(path, container)
            check_frame_size(path, stream, limits)
            found = survey(path, container, stream, limits)
            self.sound_tracks = [track.index for track in sound_tracks(container)]
            self.unsupported_sound = any(track.codec_context is None for track in container.streams.audio)
            self.left_out = left_out(container, stream)
            self._margins = hidden_margins(stream)
        with open_container(path, limits) as container:
            stream = picture_stream(path, container)
            with closing(self._decode(container, stream)) as pictures:
                first = next(cropped(pictures, self._margins), None)
            if first is None:
                raise AfsError(f"{path}: no frame could be read; the clip is damaged or over the limit on pixels")
            self._interlaced = first.interlaced_frame
            self._geometry = Geometry.of(first, as_fraction(stream.sample_aspect_ratio))
            self.time_base = as_fraction(stream.time_base) or Fraction(1, 90_000)
            span = max(found.last - found.first, 0)
            measured = Fraction((found.count - 1) / span).limit_denominator(1001) if span else None
            rates = as_fraction(stream.guessed_rate), measured
            self.rate = next((rate for rate in rates if rate and rate <= MAX_RATE), DEFAULT_RATE)
            begins = float((first.pts or 0) * self.time_base)
            # Time zero is the first sound or picture, rounded to a clock tick so that times stay exact.
            start = min(max((container.start_time or 0) / av.time_base, 0), begins)
            self.origin = round(start / self.time_base) * self.time_base
        self.width, self.height = self._geometry.upright_size
        check_pixels(path, self.width, self.height, limits.clip_pixels)
        self.seekable = found.seekable
        self.frame_count = found.count
        self.last_time = max(found.last, begins) - float(self.origin)
        self.duration: float = max(self.last_time + float(1 / self.rate), found.stop - float(self.origin))
        self.cut_sound = {index: stop - self.origin for index, stop in found.cut_sound.items()}

    def frames(self, step: int = 1) -> Iterator[Frame]:
        convert = Converter(self._geometry)
        with closing(self._between(float(self._first), self.end)) as pictures:
            for picture, time in islice(pictures, 0, None, step):
                yield convert(picture, max(float(time - self.start), 0))

    def trimmed(self, start: float | None = None, end: float | None = None) -> "Clip":
        _check_times(self.path, start, end)
        if not start and end is None:
            return self
        start = float(start or 0)
        end = None if end is None else float(end)
        part = copy.copy(self)
        part.end = self.end if end is None else min(self.start + end, self.end)
        begin = self.start + start
        times, following = self._times(begin if start else float(self._first), part.end)
        held = bool(start) and (times[0] if times else following) > begin + HELD
        if held:
            times = self._times(float(self._first), begin)[0][-1:] + times
        length = f"the clip lasts {self.duration:.2f} s"
        if not times:
            until = "its end" if end is None else f"{end:g} s"
            raise AfsError(f"{self.path}: has no frames from {start:g} s to {until}; {length}")
        if end is not None and end > max(self.duration, float(times[-1] - self.start)) + END_SLACK:
            raise AfsError(f"{self.path}: the end, {end:g} s, is too late; {length}")
        if start:
            part._first = times[0]
            part.start = max(times[0], Fraction(begin)) if held else times[0]
        part.frame_count = len(times)
        part.last_time = max(float(times[-1] - part.start), 0)
        part.duration = max(part.last_time + float(1 / self.rate), min(part.end, following) - part.start)
        return part

    def _times(self, start: float, end: float) -> tuple[list[Fraction], float]:
        """The times of the frames from `start` up to `end`, and the time of the next frame or of this clip's end."""
        times: list[Fraction] = []
        stop = self.start + self.duration
        # Decoded, not counted from the packets: a packet need not hold exactly one frame.
        with closing(self._between(start, math.inf)) as pictures:
            for _, time in pictures:
                if time >= end - ROUNDING:
                    return times, min(float(time), stop)
                times.append(time)
        return times, stop

    def _between(self, start: float, end: float) -> TimedPictures:
        """The pictures with `start <= time < end`, on the whole clip's clock."""
        start -= ROUNDING
        with closing(self._from_before(start)) as pictures:
            for picture, time in pictures:
                if time >= end - ROUNDING:
                    return
                if time >= start or start < 0:
                    yield picture, time

    def _from_before(self, start: float) -> TimedPictures:
        """The pictures from some time up to `start` onwards, exactly as reading from the beginning gives them.

        A seek is trusted only once it has given a key frame before `start`. That frame itself is dropped, because
        the deinterlacer saw it without its predecessor.
        """
        latest = min(start, self.start + self.last_time)
        for seek_to in (latest - lead for lead in SEEK_LEADS if self.seekable and lead < latest):
            with closing(self._read(seek_to)) as pictures:
                for picture, time in pictures:
                    if time >= start:
                        break
                    if picture.key_frame:
                        yield from pictures
                        return
        yield from self._read()

    def _read(self, seek_to: float | None = None) -> TimedPictures:
        with open_container(self.path, self.limits) as container:
            stream = picture_stream(self.path, container)
            stream.codec_context.thread_type = "AUTO"
            if seek_to is not None:
                try:
                    container.seek(int((self.origin + seek_to) / self.time_base), stream=stream)
                except av.FFmpegError:  # the file has no usable index
                    return
            pictures = self._decode(container, stream, after_seek=seek_to is not None)
            whole = deinterlaced(pictures) if self._interlaced else pictures
            yield from self._timed(cropped(whole, self._margins))

    def _decode(
        self, container: InputContainer, stream: VideoStream, after_seek: bool = False
    ) -> Generator[av.VideoFrame, None, None]:
        stream.codec_context.options = {**pixel_cap(self.limits)}
        packets = container.demux(stream)
        if after_seek:
            packets = dropwhile(lambda packet: not packet.is_keyframe, packets)
        for packet in packets:
            try:
                head = stream.decode(packet)
            except av.InvalidDataError:  # a recording may begin between key frames
                continue
            if head:
                pictures: Iterator[av.VideoFrame] = chain(head, chain.from_iterable(map(stream.decode, packets)))
                if container.format.name == "avi":
                    pictures = _restamped(pictures, lag=(head[0].dts or 0) - (stream.start_time or 0))
                yield from pictures
                return

    def _timed(self, pictures: Iterator[av.VideoFrame]) -> TimedPictures:
        """Give each picture its own time, or the nearest later one where timestamps are missing, repeat or restart."""
        previous = None
        shift = -self.origin
        for picture in pictures:
            expected = Fraction(0) if previous is None else previous + 1 / self.rate
            tick = as_fraction(picture.time_base) or self.time_base
            time = expected if picture.pts is None else picture.pts * tick + shift
            if previous is not None and time <= previous:
                if time < previous - 1:  # recordings joined end to end: the clock starts again
                    shift += expected - time
                    time = expected
                else:
                    time = previous + Fraction(1, 1000)
            previous = time
            yield picture, time


def _check_times(path: Path, start: float | None, end: float | None) -> None:
    for name, time in (("start", start), ("end", end)):
        if time is not None and not (isinstance(time, Real) and 0 <= float(time) < math.inf):
            raise AfsError(f"{path}: the {name} must be a number of seconds, 0 or more, not {time!r}")
    if end is not None and end <= (start or 0):
        raise AfsError(f"{path}: the end, {float(end):g} s, must be after the start, {float(start or 0):g} s")


def _restamped(pictures: Iterator[av.VideoFrame], lag: int) -> Iterator[av.VideoFrame]:
    """AVI stores only when to decode a frame, and FFmpeg's guesses at when to show it come out of order."""
    for picture in pictures:
        picture.pts = None if picture.dts is None else picture.dts - lag
        yield picture
