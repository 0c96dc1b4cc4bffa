"""The stages of a swap, joined: track, align, mask, draw and blend.

This module is private because its frames have no marks yet. Whatever imports it must pass them to the writer.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from afs.consent import Consent
from afs.errors import AfsError
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.extract import BATCH
from afs.faces.faceset import FaceSet
from afs.faces.track import why_nobody
from afs.media.frame import Frame
from afs.media.reader import Media
from afs.media.writer import MarkedWriter
from afs.methods.interface import Drawer
from afs.methods.load import load_drawer
from afs.model.folder import Model
from afs.swap.batches import AlignedFrame, FrameBatch, align_in_batches, faces_of, mask
from afs.swap.blend import blend
from afs.swap.exposure import ExposureLog
from afs.swap.targets import track_targets
from afs.swap.threads import ahead


@dataclass(frozen=True)
class Plan:
    """What one model does in a pass over a clip."""

    model: Model
    target: FaceSet  # the person to replace
    methods: Mapping[str, str]  # the name of each output -> the method that draws this face in it

    def drawers(self) -> dict[str, Drawer]:
        """Each output's drawer, by the output's name."""
        return {name: load_drawer(self.model, method, self.target) for name, method in self.methods.items()}


@dataclass(frozen=True)
class UnmarkedFrame:
    """One frame, before and after the swap."""

    index: int
    original: Frame
    faces: list[list[AlignedFace]]  # for each plan, its target's
    logs: list[ExposureLog]  # for each plan, how well its target has been swapped so far
    results: dict[str, Frame]  # by the name of the output


def unmarked_frames(plans: Sequence[Plan], media: Media) -> Generator[UnmarkedFrame, None, None]:
    """Yield every frame of `media`, swapped by all the plans. At the end, fail if a target was never changed."""
    tracked_frames = track_targets(media, plans[0].model, [plan.target for plan in plans])
    logs = [ExposureLog(media) for _ in plans]
    face_count = 0
    with ExitStack() as stages:
        batches: Iterable[FrameBatch] = align_in_batches(tracked_frames)
        for number, plan in enumerate(plans):
            batches = mask(batches, plan.model.masker(), number)
        batches = stages.enter_context(ahead(batches))  # it starts while the drawers are made
        drawers = [plan.drawers() for plan in plans]
        drawn_frames = stages.enter_context(ahead(_draw(batches, drawers), depth=2 * BATCH))
        for index, (aligned, drawn) in enumerate(drawn_frames):
            tracked = aligned.tracked
            face_count = max(face_count, tracked.face_count)
            for log, faces, in_doubt in zip(logs, aligned.faces, tracked.doubts, strict=True):
                log.add(tracked.frame, faces, in_doubt, tracked.cut)
            results = {name: _blend_all(tracked.frame, pairs) for name, pairs in drawn.items()}
            yield UnmarkedFrame(index, tracked.frame, aligned.faces, logs, results)
    for number, log in enumerate(logs):
        if not log.changed:
            which = f" (model {number + 1} of {len(plans)})" if len(plans) > 1 else ""
            raise AfsError(f"{media.path}{which}: {log.why_unchanged() or why_nobody(face_count)}")


def write_frames(
    plans: Sequence[Plan],
    media: Media,
    outs: Mapping[str, Path],
    watch: Callable[[UnmarkedFrame], object],
    consent: Consent,
    overwrite: bool = False,
) -> UnmarkedFrame:
    """Write each output to its marked file in `outs`, calling `watch` after each frame. Returns the last frame."""
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(MarkedWriter(out, media, consent, overwrite=overwrite))
            for name, out in outs.items()
        }
        for frame in stack.enter_context(closing(unmarked_frames(plans, media))):
            for name, result in frame.results.items():
                writers[name].write(result)
            watch(frame)
    return frame


def _draw(
    batches: Iterable[FrameBatch], drawers: list[dict[str, Drawer]]
) -> Iterator[tuple[AlignedFrame, dict[str, list[tuple[AlignedFace, DrawnFace]]]]]:
    """Yield each frame, and for each output the faces that were found, with what is drawn over them."""
    for batch in batches:
        drawn = {
            (number, name): iter(draw(found))
            for number, own in enumerate(drawers)
            if (found := faces_of(batch, number))
            for name, draw in own.items()
        }
        for frame in batch:
            present = [(number, face) for number, faces in enumerate(frame.faces) for face in faces]
            pairs = {name: [(face, next(drawn[number, name])) for number, face in present] for name in drawers[0]}
            yield frame, pairs


def _blend_all(frame: Frame, pairs: list[tuple[AlignedFace, DrawnFace]]) -> Frame:
    for number, (face, drawn) in enumerate(pairs):
        if number:  # the patches may overlap, and the original's pixels would undo the earlier swap
            face = replace(face, patch=frame.rgb(face.box))
        frame = frame.pasted(face.box, blend(face, drawn))
    return frame
