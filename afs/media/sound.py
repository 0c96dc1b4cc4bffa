"""Carries a clip's sound into an MP4: AAC as it is, and anything else as AAC, which every browser plays."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import cast

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer

from afs.errors import AfsError
from afs.media.clip import Clip
from afs.media.container import open_container

BIT_RATE = 192_000
GAP = 0.04  # seconds by which stamps may wander before they count as a pause in the sound


class Sound:
    """The main sound track of `clip`, from `start` seconds on, handed to `output` in step with the picture."""

    def __init__(self, clip: Clip, output: OutputContainer, start: float) -> None:
        self._output = output
        self._packets = _packets(clip, output, clip.origin + Fraction(start), may_copy=start == 0)
        self._next = next(self._packets, None)  # this also adds the track, which must precede any writing

    def write_until(self, time: float) -> None:
        while self._next is not None and (self._next.pts or 0) * self._next.time_base < time:
            self._output.mux(self._next)
            self._next = next(self._packets, None)

    def close(self) -> None:
        self._packets.close()


def _packets(clip: Clip, output: OutputContainer, origin: Fraction, may_copy: bool) -> Generator[av.Packet, None, None]:
    with open_container(clip.path, clip.limits) as container:
        playable = [stream for stream in container.streams.audio if stream.codec_context and stream.sample_rate]
        if not playable:
            if any(stream.codec_context is None for stream in container.streams.audio):
                raise AfsError(f"{clip.path}: its sound codec is not supported; save it with AAC sound")
            return
        best = container.streams.best("audio")
        source = next((stream for stream in playable if stream is best), playable[0])
        packets = container.demux(source)
        if may_copy and source.codec_context.name == "aac" and source.codec_context.extradata:
            yield from _copied(packets, output.add_stream_from_template(source), origin)
        else:
            rate = source.sample_rate if source.sample_rate in (44_100, 48_000) else 48_000
            layout = "mono" if source.channels == 1 else "stereo"
            track = cast(AudioStream, output.add_stream("aac", rate, layout=layout, bit_rate=BIT_RATE))
            track.codec_context.options = {"aac_coder": "fast"}
            for samples in chain(_samples(packets, track, origin), [None]):
                yield from track.encode(samples)


def _copied(packets: Iterator[av.Packet], track: AudioStream, origin: Fraction) -> Iterator[av.Packet]:
    previous = None
    for packet in packets:
        if packet.size and packet.pts is not None:
            stamp = packet.pts - round(origin / packet.time_base)
            previous = packet.pts = packet.dts = stamp if previous is None else max(stamp, previous + 1)
            packet.stream = track
            yield packet


def _samples(packets: Iterator[av.Packet], track: AudioStream, origin: Fraction) -> Iterator[av.AudioFrame]:
    """Decoded sound as one unbroken run from time zero. A pause becomes silence, so what follows stays in step."""
    rate, position, form, resampler = track.sample_rate, 0, None, av.AudioResampler()

    def run(samples: np.ndarray) -> av.AudioFrame:
        nonlocal position
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", track.layout.name)
        frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), position
        position += frame.samples
        return frame

    for decoded in _decoded(packets):
        if form != (form := (decoded.format.name, decoded.layout.name, decoded.sample_rate)):
            resampler = av.AudioResampler("fltp", track.layout, rate)
        due = position if decoded.time is None else round((decoded.time - origin) * rate)
        while due - position > (GAP * rate if position else 0):
            yield run(np.zeros((track.channels, min(due - position, rate)), np.float32))
        early = max(-due, 0) if position == 0 else 0
        for part in resampler.resample(decoded):
            if part.samples > early:
                yield run(part.to_ndarray()[:, early:])


def _decoded(packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
    for packet in packets:
        with suppress(av.InvalidDataError):  # a player too skips a bad packet, such as a recording's torn first one
            yield from packet.decode()
