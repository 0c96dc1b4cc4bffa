"""Carries a clip's sound into an MP4: AAC as it is, and anything else as AAC, which every browser plays."""

import heapq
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
from av.stream import Disposition

from afs.errors import AfsError
from afs.media.clip import Clip
from afs.media.container import open_container

BIT_RATE = 192_000
GAP = 0.04  # seconds by which timestamps may drift before they count as a pause in the sound
PREROLL = 1.0  # seconds that are decoded before the wanted sound, so that the decoder has settled


class Sound:
    """The sound tracks of `clip`, written to `output` in step with the picture."""

    def __init__(self, clip: Clip, output: OutputContainer) -> None:
        if clip.unsupported_sound and not clip.sound_tracks:
            raise AfsError(f"{clip.path}: its sound codec is not supported; save it with AAC sound")
        self._output = output
        self._tracks = [_packets(clip, index, output) for index in clip.sound_tracks]
        self._packets = heapq.merge(*self._tracks, key=_time)
        self._next = next(self._packets, None)  # this also adds the tracks, which must precede any writing

    def write_until(self, time: float) -> None:
        """Write the sound up to this time, in seconds from the output's start."""
        while self._next is not None and _time(self._next) < time:
            self._output.mux(self._next)
            self._next = next(self._packets, None)

    def close(self) -> None:
        """Close the input files."""
        for track in self._tracks:
            track.close()


def _time(packet: av.Packet) -> float:
    return float((packet.pts or 0) * packet.time_base)


def _packets(clip: Clip, index: int, output: OutputContainer) -> Generator[av.Packet, None, None]:
    """Add the clip's stream with this index to `output`, and yield its packets."""
    with open_container(clip.path, clip.limits) as container:
        source = cast(AudioStream, container.streams[index])
        packets = container.demux(source)
        codec = source.codec_context
        # Sound that we or the file trim is encoded again: copied packets would carry what lies beyond the cuts.
        whole = clip.start == 0 and clip.end == math.inf and index not in clip.cut_sound
        if whole and codec.name == "aac" and codec.extradata:
            track = output.add_stream_from_template(source)
            written = _copied(packets, track, clip.origin)
        else:
            rate = codec.sample_rate if codec.sample_rate in (44_100, 48_000) else 48_000
            layout = "mono" if codec.channels == 1 else "stereo"
            track = cast(AudioStream, output.add_stream("aac", rate, layout=layout, bit_rate=BIT_RATE))
            track.codec_context.options = {"aac_coder": "fast"}  # FFmpeg 9.1's default never returns on some sounds
            end = min(clip.end, clip.cut_sound.get(index, math.inf))
            frames = chain(_frames(packets, track.codec_context, clip, end), [None])
            written = chain.from_iterable(map(track.encode, frames))
        track.disposition = Disposition.default if index == clip.sound_tracks[0] else Disposition(0)
        if source.language:  # MP4 has room only for a code of three letters
            track.metadata["language"] = source.language
        yield from written


def _copied(packets: Iterator[av.Packet], track: AudioStream, origin: Fraction) -> Iterator[av.Packet]:
    previous = None
    for packet in packets:
        if packet.size and packet.pts is not None:
            stamp = packet.pts - round(origin / packet.time_base)
            previous = packet.pts = packet.dts = stamp if previous is None else max(stamp, previous + 1)
            packet.stream = track
            yield packet


def _frames(
    packets: Iterator[av.Packet], encoder: AudioCodecContext, clip: Clip, end: float
) -> Iterator[av.AudioFrame]:
    """The sound from `clip.start` to `end`, cut to the sample, with timestamps from zero."""
    rate = encoder.sample_rate
    skipped = clip.start if clip.seekable else Fraction(0)  # seconds that need no decoding
    origin = clip.origin + skipped
    if skipped:
        packets = dropwhile(lambda p: p.pts is not None and p.pts * p.time_base < origin - PREROLL, packets)
    length = max(end - clip.start, 0) * rate
    position = -round((clip.start - skipped) * rate)  # of the next sample, in the output
    for samples in _samples(packets, encoder, origin):
        kept = samples[:, max(-position, 0) : round(min(max(length - position, 0), samples.shape[1]))]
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
