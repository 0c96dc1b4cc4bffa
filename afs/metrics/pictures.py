"""A comparison's clips side by side: one moment of each, a strip of moments like the paper's Figure 9, and a grid."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from afs.consent import Consent
from afs.faces.align import alignment, crop, resize, upright
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter, marked, write_marked_picture
from afs.metrics.comparison import ORIGINAL, Comparison
from afs.metrics.score import Track
from afs.training.faceset import evenly

STRIP = "strip.jpg"
FACE, MOMENTS = 192, 5  # the side of a face in the strip, and how many
TILE = 640  # the longer side of a clip in the grid, at most
BAR = 28  # height of a caption


def views(track: Track) -> list[tuple[int, int, int]]:
    """A square around the face for every frame; where the face is not seen, between its last place and its next."""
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

    With `face`, the same square around the face is cut from each, and marked anew.
    """
    comparison, pictures = Comparison.load(folder), {}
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


def _picked(frames: Iterable[Frame], indices: Sequence[int]) -> Iterator[Frame]:
    return (frame for index, frame in enumerate(islice(frames, indices[-1] + 1)) if index in indices)


def write_strip(folder: Path, comparison: Comparison, seen: Sequence[int], consent: Consent) -> None:
    """A column for each clip, and a row for each of a few of the frames in `seen`."""
    indices = [seen[i] for i in evenly(len(seen), MOMENTS)]
    columns = {"source": [_source(folder, comparison, FACE)] * len(indices)}
    for name, file in _clips(comparison).items():
        frames = zip(indices, _picked(open_media(folder / file).frames(), indices), strict=True)
        columns[name] = [_face(frame, comparison.views[index], FACE) for index, frame in frames]
    if len(comparison.times) > 1:
        for row, index in enumerate(indices):
            stamp = _caption(f"{comparison.times[index]:.2f} s", 72)
            columns[ORIGINAL][row][-BAR:, :72] = stamp
    picture = np.hstack([_captioned(np.vstack(faces), name) for name, faces in columns.items()])
    write_marked_picture(folder / STRIP, picture, consent)


def write_grid(folder: Path, comparison: Comparison, consent: Consent) -> None:
    """The source's portrait, the original and every result, each under its name: grid.mp4, or grid.png for a photo."""
    clips = {name: open_media(folder / file) for name, file in _clips(comparison).items()}
    original = clips[ORIGINAL]
    zoom = min(1, TILE / max(original.width, original.height))
    width, height = (max(2, 2 * round(side * zoom / 2)) for side in (original.width, original.height))
    blank, side = np.zeros((height, width, 3), np.uint8), min(width, height)
    portrait, top, left = blank.copy(), (height - side) // 2, (width - side) // 2
    portrait[top : top + side, left : left + side] = _source(folder, comparison, side)
    columns = math.ceil(math.sqrt(len(clips) + 1))
    with MarkedWriter(folder / f"grid{original.path.suffix}", original, consent) as writer:
        for frames in zip(*(clip.frames() for clip in clips.values()), strict=True):
            pictures = [cv2.resize(frame.rgb(), (width, height), interpolation=cv2.INTER_AREA) for frame in frames]
            tiles = list(map(_captioned, [portrait, *pictures], ["source", *clips]))
            tiles += [_captioned(blank, "")] * (-len(tiles) % columns)
            grid = np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])
            writer.write(Frame.from_rgb(grid, frames[0].time))
