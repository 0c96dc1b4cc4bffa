"""One clip's way through a comparison: it is swapped by every method in one pass, measured, and drawn."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from afs.consent import Consent
from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.media import label
from afs.media.frame import Frame
from afs.media.plain import unmarked_writer
from afs.media.reader import Media, open_media
from afs.metrics import pictures
from afs.metrics.added import Added, file_stem
from afs.metrics.comparison import ORIGINAL, STRIP, ComparedClip
from afs.metrics.measures import lag, summarise
from afs.metrics.plots import TRACES
from afs.metrics.readings import MeasuredFace
from afs.metrics.score import FaceReader, Scorer, Track
from afs.model.folder import Model
from afs.swap.pipeline import SwappedFrame, swap_by_each

THREADS = 2  # results that are measured at once


class _TargetSeenError(Exception):
    """Ends a pass over a clip early."""


class Entry:
    """One clip or photo. Call `swap`, `read_back` and `measure`, in that order.

    Args:
        model: Supplies the source and the networks.
        media: The clip or photo.
        target: The person to replace in it.
        methods: The names of the methods that swap it.
        added: Other tools' results for it, by name.
        prefix: Begins the name of each of its files.

    Attributes:
        clip: What comparison.json holds of it.
        readings: For the original and each result, a row for each measured frame.
        notes: What a reader must know about its figures.
    """

    def __init__(
        self,
        model: Model,
        media: Media,
        target: FaceSet,
        methods: Sequence[str],
        added: Mapping[str, Added],
        prefix: str,
    ) -> None:
        self._model = model
        self._media = media
        self._target = target
        self._methods = methods
        self._added = added
        self._prefix = prefix
        self._track = Track([], {})
        self._faces: dict[str, list[MeasuredFace]] = {}  # of the original and each result
        suffix = ".png" if media.is_photo else ".mp4"
        stems = {name: name for name in methods} | {name: file_stem(name) for name in added}
        results = {name: prefix + stem + suffix for name, stem in stems.items()}
        self.clip = ComparedClip(target=prefix + ORIGINAL + suffix, results=results, strip=prefix + STRIP)
        self.readings: dict[str, pd.DataFrame] = {}
        self.notes = [f"{name}: {note}" for name, other in added.items() for note in other.notes]

    def check_target(self) -> None:
        """Fail as `swap` would if no frame shows the target. It reads only up to the first frame that does."""

        def stop_at_face(frame: SwappedFrame) -> None:
            if frame.face:
                raise _TargetSeenError

        with suppress(_TargetSeenError):
            swap_by_each(self._model, self._media, self._target, {}, stop_at_face, consent=True)

    def swap(self, folder: Path, consent: Consent, report: Callable[[float], None]) -> None:
        """Write the original and every result into `folder`. The swap's own track is kept for the measures."""
        outs = {name: folder / self.clip.results[name] for name in self._methods}
        with unmarked_writer(folder / self.clip.target, self._media) as write_original:

            def watch(frame: SwappedFrame) -> None:
                write_original(frame.original)
                self._track.times.append(frame.original.time)
                if face := frame.face:
                    self._track.places[frame.index] = face.to_crop.inverse()(face.points).astype(np.float32)
                report(frame.index / (self._media.frame_count or 1))

            swapped = swap_by_each(self._model, self._media, self._target, outs, watch, consent=True)
        self.notes += swapped.notes if outs else []
        for name, other in self._added.items():
            other.write(folder / self.clip.results[name], consent)
        self.clip.times = [round(time, 4) for time in self._track.times]
        self.clip.views = pictures.views(self._track)
        if pictures.is_wide_shot(self.clip, self._media):
            self.clip.closeups = {name: f"closeup-{file}" for name, file in self.clip.files.items()}

    def read_back(
        self, folder: Path, source: np.ndarray, consent: Consent, grid: bool, report: Callable[[float], None]
    ) -> None:
        """Read every result once, as its maker wrote it: for its faces, and for the pictures.

        Those are the strip, the close-ups of a wide shot, and with `grid` the clip that shows all side by side.
        """
        track = self._shared_track()
        readers = {name: FaceReader(track) for name in self.clip.files}
        streams = {ORIGINAL: self._media.frames()}
        streams |= {name: open_media(folder / file).frames() for name, file in self.clip.results.items()}
        as_given = {name: map(_labelled, other.frames()) for name, other in self._added.items()}
        grid_file = (folder / self.clip.target).with_stem(f"{self._prefix}grid") if grid else None
        seen = list(track.places)
        writing = pictures.picture_writer(folder, self.clip, self._media, source, seen, grid_file, consent)
        with writing as draw, ThreadPoolExecutor(THREADS) as pool:
            for index, moment in enumerate(zip(*streams.values(), strict=True)):
                frames = dict(zip(streams, moment, strict=True))
                measured = frames | {name: next(stream) for name, stream in as_given.items()}
                readings = [pool.submit(readers[name].add, index, frame) for name, frame in measured.items()]
                draw(index, frames)
                for reading in readings:
                    reading.result()
                report(index / len(track.times))
        self._faces = {name: reader.faces for name, reader in readers.items()}

    def measure(self, scorer_for: Callable[[list[MeasuredFace]], Scorer]) -> None:
        """Score the faces that were read back. `scorer_for` makes the scorer from the original's."""
        scorer = scorer_for(self._faces[ORIGINAL])
        with ThreadPoolExecutor(THREADS) as pool:
            self.readings = dict(zip(self._faces, pool.map(scorer, self._faces.values()), strict=True))
        self._faces.clear()
        self._summarise()

    def _shared_track(self) -> Track:
        """The track without the frames that an added result lacks, so that all are measured on the same moments."""
        count = len(self._track.times)
        skipped = frozenset(i for other in self._added.values() for i in range(count) if i not in other.pairs)
        if self._track.places.keys() <= skipped:
            raise AfsError(
                f"{self._media.path}: no frame with the target's face is in all the added results; "
                f"export them at {float(self._media.rate):g} fps"
            )
        if len(self._track.places) < count:
            self.notes.append(
                f"We found the target in {len(self._track.places)} of {count} frames, and measure no others."
            )
        if skipped:
            self.notes.append(
                f"Every method is measured on the {count - len(skipped)} of {count} frames that all results show."
            )
        return replace(self._track, skipped=skipped)

    def _summarise(self) -> None:
        self.clip.measures = {name: summarise(table) for name, table in self.readings.items()}
        self.clip.no_swap = self.clip.measures.pop(ORIGINAL)
        for reading in TRACES:
            tables = {name: t[["time", reading]].dropna() for name, t in self.readings.items() if reading in t}
            self.clip.traces[reading] = {name: [*map(tuple, t.round(3).values.tolist())] for name, t in tables.items()}
        for name in self._added:
            if frames := lag(self.readings[name]):
                self.notes.append(
                    f"{name}: its mouth is {abs(frames)} frames {'behind' if frames > 0 else 'ahead of'} the "
                    "original's, which counts against it."
                )


def _labelled(frame: Frame) -> Frame:
    """Our results have the label, which may reach into the face's crop. So it must count against the others too."""
    label.draw(frame)
    return frame
