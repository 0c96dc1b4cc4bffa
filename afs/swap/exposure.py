"""Where a result may show the target's own face: the frames in which they were seen but not fully swapped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from afs.faces.aligned import AlignedFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame
from afs.media.reader import Media
from afs.swap.blend import opacity

TURNED = "the head is turned too far"
COVERED = "most of the face is hidden"
IN_DOUBT = "a face that may be the target's was left alone"
LOST = "the face could not be found"

FULL_OPACITY = 0.9  # below it, the real face shows through
LEAST_OPACITY = 0.2  # below it, the swap cannot be seen
LEAST_SHARE = 0.25  # of the face that the segmenter must see; it sees less of a wrong fit on a profile
INSIDE = 0.8  # share of the landmarks


@dataclass(frozen=True)
class Exposure:
    """A stretch of a result in which the target's own face may show."""

    start: float  # seconds; in a photo, both are 0
    end: float
    cause: str


class ExposureLog:
    """Follows one target through the frames of `media`.

    Attributes:
        frames: The number of frames so far.
        swapped: The number in which every face of the target was fully swapped.
        changed: Whether the swap can be seen in any frame.
        exposures: The stretches so far, in order.
    """

    def __init__(self, media: Media) -> None:
        self.frames = 0
        self.swapped = 0
        self.changed = False
        self.exposures: list[Exposure] = []
        self._period = 0.0 if media.is_photo else float(1 / media.rate)
        self._cause: str | None = None  # of the previous frame
        self._in_view = 0  # how many of the target's faces cannot have left the picture in this shot
        self._absent_since: float | None = None  # the start of the shot, if the target has not been seen in it

    def add(self, frame: Frame, faces: Sequence[AlignedFace], in_doubt: bool, cut: bool) -> None:
        """Record the next frame.

        Args:
            frame: The original.
            faces: The target's faces in it, with their masks.
            in_doubt: Whether it shows a face that was left alone, but may be the target's.
            cut: Whether it is the first frame of a shot.
        """
        if cut:
            self._in_view = 0
            self._absent_since = frame.time
        strengths = [(opacity(face.points), _visible_share(face)) for face in faces]
        turned = any(strength < FULL_OPACITY for strength, _ in strengths)
        causes = {
            TURNED: turned or (self._cause == TURNED and not faces and self._in_view),
            IN_DOUBT: in_doubt,
            LOST: len(faces) < self._in_view,
            COVERED: any(share < LEAST_SHARE for _, share in strengths),
        }
        cause = next((cause for cause, holds in causes.items() if holds), None)
        if faces:
            inside = sum(_is_inside(face, frame) for face in faces)
            if inside and self._absent_since is not None and self._absent_since < frame.time:
                self._appeared(self._absent_since, frame.time, TURNED if turned else LOST)
            self._absent_since = None
            self._in_view = inside + max(0, self._in_view - len(faces))
        if cause:
            self._extend(frame.time, cause)
        self._cause = cause
        self.frames += 1
        self.swapped += bool(faces) and cause is None
        self.changed |= any(strength > LEAST_OPACITY and share > LEAST_SHARE for strength, share in strengths)

    def why_unchanged(self) -> str | None:
        """Why nothing has changed although the target was found, or None if they were not."""
        causes = [exposure.cause for exposure in self.exposures if exposure.cause in (TURNED, COVERED)]
        return f"nothing could be swapped, because {causes[0]}" if causes else None

    def _extend(self, time: float, cause: str) -> None:
        if cause == self._cause:
            self.exposures[-1] = replace(self.exposures[-1], end=time + self._period)
        else:
            self.exposures.append(Exposure(time, time + self._period, cause))

    def _appeared(self, since: float, time: float, cause: str) -> None:
        """A face that is first found in the middle of the picture was there before, perhaps all through the shot."""
        self.exposures = [earlier for earlier in self.exposures if earlier.start < since]
        self.exposures.append(Exposure(since, time, cause))
        self._cause = cause


def describe(exposures: Sequence[Exposure]) -> list[str]:
    """One line for each cause, with its times. They are rounded outwards to tenths of a second."""
    lines = []
    for cause in dict.fromkeys(exposure.cause for exposure in exposures):
        spans: list[list[int]] = []
        for exposure in (exposure for exposure in exposures if exposure.cause == cause and exposure.end):
            start = math.floor(round(10 * exposure.start, 3))
            if not spans or start > spans[-1][1]:
                spans.append([start, start])
            spans[-1][1] = math.ceil(round(10 * exposure.end, 3))
        times = ", ".join(f"{start / 10:.1f}-{end / 10:.1f}" for start, end in spans)
        lines.append(f"The target's own face may show{f' at {times} s' if times else ''}: {cause}.")
    return lines


def _visible_share(face: AlignedFace) -> float:
    outline = outline_mask(face.points, MASK_SIZE)
    return float((face.visible * outline).sum() / outline.sum())


def _is_inside(face: AlignedFace, frame: Frame) -> bool:
    """Whether most of the face is in the frame. One that is lost at an edge has probably left the picture."""
    points = face.to_crop.inverse()(face.points)[:, :2]
    return bool(((points > 0) & (points < (frame.width, frame.height))).all(1).mean() > INSIDE)
