"""The frame of a clip in which its people are counted from the left: for `--face N`, and for picking one in the app."""

import math
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from afs.faces.find import Finder
from afs.media.base import Media
from afs.media.frame import Frame

LOOKS = 60  # frames of a clip that are searched, at most
LOOKS_A_SECOND = 3
MORE_LOOKS = 2  # after the first face: in a fade-in or a blur, one person is found before the other


@dataclass(frozen=True)
class LineUp:
    frame: Frame
    faces: list[np.ndarray]  # from left to right


def line_up(media: Media, finder: Finder) -> LineUp | None:
    """The first frame that shows a face, or one just after it that shows more."""
    step = max(math.ceil((media.frame_count or 1) / LOOKS), round(media.rate / LOOKS_A_SECOND))
    looks = (LineUp(frame, finder.find(frame)) for frame in media.frames(step))
    if first := next((look for look in looks if look.faces), None):
        return max(chain([first], islice(looks, MORE_LOOKS)), key=lambda look: len(look.faces))
    return None
