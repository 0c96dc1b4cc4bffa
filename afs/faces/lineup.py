"""Picks the frame of a clip in which faces are numbered from the left, for `--face N` and for the app."""

import math
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from afs.faces.find import Finder
from afs.media.base import Media
from afs.media.frame import Frame

MAX_FRAMES = 60  # searched in one clip
FRAMES_A_SECOND = 3
EXTRA_FRAMES = 2  # searched after the first face: in a fade-in or a blur, one person is found before the other


@dataclass(frozen=True)
class NumberedFaces:
    frame: Frame
    faces: list[np.ndarray]  # the landmarks of each, from left to right


def numbered_faces(media: Media, finder: Finder) -> NumberedFaces | None:
    """The first frame that shows a face, or one just after it that shows more."""
    step = max(math.ceil((media.frame_count or 1) / MAX_FRAMES), round(media.rate / FRAMES_A_SECOND))
    candidates = (NumberedFaces(frame, finder.find(frame)) for frame in media.frames(step))
    if first := next((candidate for candidate in candidates if candidate.faces), None):
        return max(chain([first], islice(candidates, EXTRA_FRAMES)), key=lambda candidate: len(candidate.faces))
    return None
