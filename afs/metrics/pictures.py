"""A comparison's clips side by side: one moment of each, a strip of moments like the paper's Figure 9, and a grid."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from afs.consent import Consent
from afs.faces.align import alignment, crop, resize, upright
from afs.faces.faceset import even_indices
from afs.media import label
from afs.media.frame import Frame, YuvFrame
from afs.media.reader import Media, open_media
from afs.media.writer import marked, write_marked_picture
from afs.metrics.comparison import ORIGINAL, Comparison
from afs.metrics.score import Track

STRIP = "strip.jpg"
FACE = 192  # the side of a face in the strip
MOMENTS = 5  # rows in the strip
TILE = 640  # the longer side of a clip in the grid, at most
BAR = 28  # height of a caption


def views(track: Track) -> list[tuple[int, int, int]]:
    """The centre (x, y) and side of a square around the face in each frame, interpolated where the face is absent."""
    from_crop = [alignment(points).inverse() for points in track.places.values()]
    squares = np.array([[*back(np.array([0.5, 0.5, 0]))[:2], back.scale] for back in from_crop])
    x, y, side = (np.interp(range(len(track.times)), list(track.places), c).round().astype(int) for c in squares.T)
    return list(zip(x.tolist(), y.tolist(), side.tolist(), strict=True))


def _clips(comparison: Comparison) -> dict[str, str]:
    return {ORIGINAL: comparison.target, **comparison.results}


def _face(frame: Frame, view: tuple[int, int, int], size: int) -> np.ndarray:
    return crop(frame, upright(np.array(view[:2]), 0, view[2]), size)


def frames_at(folder: Path, time: float, *, face: bool = True, size: int = 256) -> dict[str, np.ndarray]:
    """The RGB frame nearest to `time` seconds, of the original and then of each result, by name.

    With `face`, the same square around the face is cut from each, and marked again.
    """
    comparison = Comparison.load(folder)
    pictures = {}
    index = int(np.abs(np.array(comparison.times or [0]) - time).argmin())
    for name, file in _clips(comparison).items():
        *_, frame = islice(open_media(folder / file).frames(max(index, 1)), 2 if index else 1)
        if face and comparison.views:
            square = _face(frame, comparison.views[index], size)
            pictures[name] = square if name == ORIGINAL else marked(square)
        else:
            pictures[name] = frame.rgb()
    return pictures


@lru_cache(maxsize=64)
def _caption(text: str, width: int) -> np.ndarray:
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 16)
    font = font.font_variant(size=min(16, max(6, 16 * (width - 8) // max(1, font.getlength(text)))))
    bar = Image.new("RGB", (width, BAR), (24, 24, 27))
    ImageDraw.Draw(bar).text((width / 2, BAR / 2), text, "white", font, anchor="mm")
    return np.asarray(bar)


def _captioned(picture: np.ndarray, text: str) -> np.ndarray:
    return np.vstack([_caption(text, picture.shape[1]), picture])


def _source(folder: Path, comparison: Comparison, size: int) -> np.ndarray:
    return resize(next(open_media(folder / comparison.source).frames()).rgb(), size)


class Strip:
    """A column for each clip, and a row for each of a few of the frames in `seen`."""

    def __init__(self, folder: Path, comparison: Comparison, seen: Sequence[int]) -> None:
        self._folder = folder
        self._comparison = comparison
        self._moments = {seen[i] for i in even_indices(len(seen), MOMENTS)}
        self._columns = {"source": [_source(folder, comparison, FACE)] * len(self._moments)}

    def add(self, index: int, frames: Mapping[str, Frame]) -> None:
        """Keep the faces of frame number `index`, from each clip's frame by name, if it is one of the strip's rows."""
        if index in self._moments:
            for name, frame in frames.items():
                face = _face(frame, self._comparison.views[index], FACE)
                if name == ORIGINAL and len(self._comparison.times) > 1:
                    face[-BAR:, :72] = _caption(f"{frame.time:.2f} s", 72)
                self._columns.setdefault(name, []).append(face)

    def write(self, consent: Consent) -> None:
        """Write the marked strip into the comparison's folder."""
        picture = np.hstack([_captioned(np.vstack(faces), name) for name, faces in self._columns.items()])
        write_marked_picture(self._folder / STRIP, picture, consent)


class Grid:
    """The source's portrait, the original and every result, each under its name. It is composed in YUV."""

    def __init__(self, folder: Path, comparison: Comparison, original: Media) -> None:
        zoom = min(1, TILE / max(original.width, original.height))
        width, height = (max(2, 2 * round(side * zoom / 2)) for side in (original.width, original.height))
        names = ["source", *_clips(comparison)]
        columns = math.ceil(math.sqrt(len(names)))
        tiles = [_captioned(np.zeros((height, width, 3), np.uint8), n) for n in names + [""] * (-len(names) % columns)]
        side = min(width, height)
        top = BAR + (height - side) // 2
        left = (width - side) // 2
        tiles[0][top : top + side, left : left + side] = _source(folder, comparison, side)
        rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
        self._empty = Frame.from_rgb(np.vstack(rows))
        self._corners = {n: (i % columns * width, i // columns * (BAR + height) + BAR) for i, n in enumerate(names)}
        self._labelled = names[2 : len(tiles) - 1]  # the last corner has the label of the whole grid
        self._size = width, height
        self._canvas: YuvFrame | None = None

    def __call__(self, frames: Mapping[str, Frame]) -> Frame:
        """The grid of one moment, from each clip's frame by name. The next call overwrites it."""
        for name, frame in frames.items():
            tile = frame.to_yuv().resized(*self._size)
            if name in self._labelled:
                label.draw(tile)
            self._canvas = self._canvas or self._empty.to_yuv(tile.colour.stated())
            self._canvas.put(tile, *self._corners[name])
        assert self._canvas is not None
        self._canvas.time = frames[ORIGINAL].time
        return self._canvas
