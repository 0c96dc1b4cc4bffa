"""Carries a clip's sound into an MP4: AAC as it is, and anything else as AAC, which every browser plays."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, dropwhile
from typing import cast

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from av.audio.stream import AudioStream
from av.container import OutputContainer

from afs.errors import AfsError
from afs.media.clip import Clip
from afs.media.container import open_container

BIT_RATE = 192_000
GAP = 0.04  # seconds by which timestamps may drift before they count as a pause in the sound
PREROLL = 1.0  # seconds that are decoded before the wanted sound, so that the decoder has settled


class Sound:
    """The main sound track of `clip`, written to `output` in step with the picture."""

    def __init__(self, clip: Clip, output: OutputContainer) -> None:
        self._output = output
        self._packets = _packets(clip, output)
        self._next = next(self._packets, None)  # this also adds the track, which must precede any writing

    def write_until(self, time: float) -> None:
        """Write the sound up to this time, in seconds from the output's start."""
        while self._next is not None and (self._next.pts or 0) * self._next.time_base < time:
            self._output.mux(self._next)
            self._next = next(self._packets, None)

    def close(self) -> None:
        """Close the input file."""
        self._packets.close()


def _packets(clip: Clip, output: OutputContainer) -> Generator[av.Packet, None, None]:
    with open_container(clip.path, clip.limits) as container:
        playable = [s for s in container.streams.audio if s.codec_context and s.codec_context.sample_rate]
        if not playable:
            if any(stream.codec_context is None for stream in container.streams.audio):
                raise AfsError(f"{clip.path}: its sound codec is not supported; save it with AAC sound")
            return
        best = container.streams.best("audio")
        source = next((stream for stream in playable if stream is best), playable[0])
        packets = container.demux(source)
        codec = source.codec_context
        # A trimmed clip is always encoded again: copied packets would carry sound from beyond both cuts.
        if clip.start == 0 and clip.end == math.inf and codec.name == "aac" and codec.extradata:
            yield from _copied(packets, output.add_stream_from_template(source), clip.origin)
        else:
            rate = codec.sample_rate if codec.sample_rate in (44_100, 48_000) else 48_000
            layout = "mono" if codec.channels == 1 else "stereo"
            track = cast(AudioStream, output.add_stream("aac", rate, layout=layout, bit_rate=BIT_RATE))
            track.codec_context.options = {"aac_coder": "fast"}
            for frame in chain(_frames(packets, track.codec_context, clip), [None]):
                yield from track.encode(frame)


def _copied(packets: Iterator[av.Packet], track: AudioStream, origin: Fraction) -> Iterator[av.Packet]:
    previous = None
    for packet in packets:
        if packet.size and packet.pts is not None:
            stamp = packet.pts - round(origin / packet.time_base)
            previous = packet.pts = packet.dts = stamp if previous is None else max(stamp, previous + 1)
            packet.stream = track
            yield packet


def _frames(packets: Iterator[av.Packet], encoder: AudioCodecContext, clip: Clip) -> Iterator[av.AudioFrame]:
    """The sound from `clip.start` to `clip.end`, cut to the sample, with timestamps from zero."""
    rate = encoder.sample_rate
    skipped = clip.start if clip.seekable else Fraction(0)  # seconds that need no decoding
    origin = clip.origin + skipped
    if skipped:
        packets = dropwhile(lambda p: p.pts is not None and p.pts * p.time_base < origin - PREROLL, packets)
    length = (clip.end - clip.start) * rate
    position = -round((clip.start - skipped) * rate)  # of the next sample, in the output
    for samples in _samples(packets, encoder, origin):
        kept = samples[:, max(-position, 0) : round(min(length - position, samples.shape[1]))]
        if kept.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(kept), "fltp", encoder.layout.name)
            frame.sample_rate = rate
            frame.time_base = Fraction(1, rate)
            frame.pts = max(position, 0)
            yield frame
        position += samples.shape[1]
        if position >= length:
            return


def _samples(packets: Iterator[av.Packet], encoder: AudioCodecContext, origin: Fraction) -> Iterator[np.ndarray]:
    """Continuous sound from `origin` on, in (channels, samples) blocks. A pause becomes silence, to keep the sync."""
    rate = encoder.sample_rate
    position = 0
    form = None
    resampler = av.AudioResampler()
    for decoded in _decoded(packets):
        if form != (form := (decoded.format.name, decoded.layout.name, decoded.sample_rate)):
            resampler = av.AudioResampler("fltp", encoder.layout, rate)
        due = position if decoded.time is None else round((decoded.time - origin) * rate)
        while due - position > (GAP * rate if position else 0):
            silence = min(due - position, rate)
            position += silence
            yield np.zeros((encoder.channels, silence), np.float32)
        early = max(-due, 0) if position == 0 else 0
        for part in resampler.resample(decoded):
            if part.samples > early:
                position += part.samples - early
                yield part.to_ndarray()[:, early:]


def _decoded(packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
    for packet in packets:
        with suppress(av.InvalidDataError):  # skip a bad packet, such as a recording's incomplete first one
            yield from packet.decode()
