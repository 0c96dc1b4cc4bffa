"""Streams a clip's frames with their own timestamps."""

from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from afs.errors import AfsError
from afs.media.base import DEFAULT_RATE, Limits, Media, check_pixels
from afs.media.container import open_container, picture_stream, pixel_cap, survey
from afs.media.convert import Converter, Geometry, deinterlaced
from afs.media.frame import Frame

MAX_RATE = 480  # above this, a header's rate is only its clock's tick


class Clip(Media):
    is_photo = False

    def __init__(self, path: Path, limits: Limits) -> None:
        self.path, self.limits = path, limits
        with open_container(path, limits) as container:
            stream = picture_stream(path, container)
            if stream.width:
                check_pixels(path, stream.width, stream.height, limits.clip_pixels)
            found = survey(path, container, stream, limits)
        with open_container(path, limits) as container:
            stream = picture_stream(path, container)
            with closing(self._decode(container, stream)) as pictures:
                first = next(pictures, None)
            if first is None:
                raise AfsError(f"{path}: no frame could be read; the clip is damaged or over the limit on pixels")
            self._geometry = Geometry.of(first, stream.sample_aspect_ratio)
            self.time_base = stream.time_base or Fraction(1, 90_000)
            span = max(found.last - found.first, 0)
            measured = Fraction((found.count - 1) / span).limit_denominator(1001) if span else None
            rates = stream.guessed_rate, measured
            self.rate = next((rate for rate in rates if rate and rate <= MAX_RATE), DEFAULT_RATE)
            begins = float((first.pts or 0) * self.time_base)
            # The clip starts with its sound or its picture, whichever is first; on a tick, so that times stay exact.
            start = min(max((container.start_time or 0) / av.time_base, 0), begins)
            self.origin = round(start / self.time_base) * self.time_base
        self.width, self.height = self._geometry.upright_size
        check_pixels(path, self.width, self.height, limits.clip_pixels)
        self.frame_count = found.count
        self.last_time = max(found.last, begins) - float(self.origin)
        self.duration = self.last_time + float(1 / self.rate)

    def frames(self, step: int = 1) -> Iterator[Frame]:
        with open_container(self.path, self.limits) as container:
            stream = picture_stream(self.path, container)
            stream.thread_type = "AUTO"
            convert = Converter(self._geometry)
            for picture, time in islice(self._timed(self._decode(container, stream)), 0, None, step):
                yield convert(picture, time)

    def _decode(self, container: InputContainer, stream: VideoStream) -> Generator[av.VideoFrame, None, None]:
        stream.codec_context.options = pixel_cap(self.limits)
        packets = container.demux(stream)
        for packet in packets:
            try:
                head = stream.decode(packet)
            except av.InvalidDataError:  # a recording may begin between key frames
                continue
            if head:
                pictures: Iterator[av.VideoFrame] = chain(head, chain.from_iterable(map(stream.decode, packets)))
                if container.format.name == "avi":
                    pictures = _restamped(pictures, lag=(head[0].dts or 0) - (stream.start_time or 0))
                yield from deinterlaced(pictures, head[0]) if head[0].interlaced_frame else pictures
                return

    def _timed(self, pictures: Iterator[av.VideoFrame]) -> Iterator[tuple[av.VideoFrame, float]]:
        """Give each picture its own time, or the nearest later one where stamps are missing, repeat or restart."""
        previous, shift = None, -self.origin
        for picture in pictures:
            expected = Fraction(0) if previous is None else previous + 1 / self.rate
            time = expected if picture.pts is None else picture.pts * (picture.time_base or self.time_base) + shift
            if previous is not None and time <= previous:
                if time < previous - 1:  # recordings joined end to end: the clock starts again
                    shift, time = shift + expected - time, expected
                else:
                    time = previous + Fraction(1, 1000)
            previous = time
            yield picture, float(time)


def _restamped(pictures: Iterator[av.VideoFrame], lag: int) -> Iterator[av.VideoFrame]:
    """AVI stores only when to decode a frame, and FFmpeg's guesses at when to show it come out of order."""
    for picture in pictures:
        picture.pts = None if picture.dts is None else picture.dts - lag
        yield picture
