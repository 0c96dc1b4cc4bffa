"""A clip's results side by side: one moment of each, a strip like the paper's Figure 9, a grid, and close-ups."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from afs.consent import Consent
from afs.faces.align import alignment, crop, resize, upright
from afs.faces.faceset import even_indices
from afs.media import label
from afs.media.frame import Frame, YuvFrame
from afs.media.plain import unmarked_writer
from afs.media.reader import Media, open_media
from afs.media.writer import MarkedWriter, marked, write_marked_picture
from afs.metrics.captions import FONT, captions
from afs.metrics.comparison import ORIGINAL, ComparedClip, Comparison
from afs.metrics.score import Track

FACE = 192  # the side of a face in the strip
MOMENTS = 5  # rows in the strip
TILE = 640  # the longer side of a clip in the grid, at most
BAR = 28  # height of a caption
CLOSEUP = 320  # the side of a close-up
WIDE_SHOT = 0.4  # the square around the face is less than this share of the frame's longer side
STEADY = 4  # frames over which a close-up's camera is smoothed


def views(track: Track) -> list[tuple[int, int, int]]:
    """The centre (x, y) and side of a square around the face in each frame, interpolated where the face is absent."""
    from_crop = [alignment(points).inverse() for points in track.places.values()]
    squares = np.array([[*back(np.array([0.5, 0.5, 0]))[:2], back.scale] for back in from_crop])
    x, y, side = (np.interp(range(len(track.times)), list(track.places), c).round().astype(int) for c in squares.T)
    return list(zip(x.tolist(), y.tolist(), side.tolist(), strict=True))


def is_wide_shot(clip: ComparedClip, original: Media) -> bool:
    """Whether the face is too small to judge when the whole frames stand side by side."""
    return bool(np.median([side for *_, side in clip.views]) < WIDE_SHOT * max(original.width, original.height))


def _steady(squares: Sequence[tuple[int, int, int]]) -> np.ndarray:
    """The squares (N, 3) without their jitter. Near a cut, the camera jumps rather than pans."""
    exact = np.array(squares, float)
    jumps = np.flatnonzero(abs(np.diff(exact, axis=0)).max(1) > exact[1:, 2] / 4) + 1
    return np.vstack([ndimage.gaussian_filter1d(shot, STEADY, 0, mode="nearest") for shot in np.split(exact, jumps)])


def _face(frame: Frame, view: Sequence[float] | np.ndarray, size: int) -> np.ndarray:
    return crop(frame, upright(np.array(view[:2]), 0, view[2]), size)


def frames_at(folder: Path, time: float, *, face: bool = True, size: int = 256, clip: int = 0) -> dict[str, np.ndarray]:
    """The RGB frame nearest to `time` seconds, of the original and then of each result, by name.

    With `face`, the same square around the face is cut from each, and marked again. `clip` counts from 0.
    """
    compared = Comparison.load(folder).clips[clip]
    pictures = {}
    index = int(np.abs(np.array(compared.times or [0]) - time).argmin())
    for name, file in compared.files.items():
        *_, frame = islice(open_media(folder / file).frames(max(index, 1)), 2 if index else 1)
        if face and compared.views:
            square = _face(frame, compared.views[index], size)
            pictures[name] = square if name == ORIGINAL else marked(square)
        else:
            pictures[name] = frame.rgb()
    return pictures


@contextmanager
def picture_writer(
    folder: Path,
    clip: ComparedClip,
    original: Media,
    source: np.ndarray,
    seen: Sequence[int],
    grid_file: Path | None,
    consent: Consent,
) -> Iterator[Callable[[int, Mapping[str, Frame]], None]]:
    """Write a clip's strip, close-ups and grid. Yields a function that takes each moment's number and frames.

    Args:
        folder: Gets the pictures.
        clip: Names the files.
        original: The clip before the swap.
        source: The source's portrait, (S, S, 3).
        seen: The numbers of the frames that show the target.
        grid_file: Where to write the grid, if anywhere.
        consent: For the marks.
    """
    strip = Strip(clip, source, seen)
    camera = _steady(clip.views)
    grid = Grid(clip, source, *((CLOSEUP, CLOSEUP) if clip.closeups else (original.width, original.height)))
    with ExitStack() as stack:
        grid_writer = stack.enter_context(MarkedWriter(grid_file, original, consent)) if grid_file else None
        writers = {
            name: stack.enter_context(unmarked_writer(folder / file, original))
            if name == ORIGINAL
            else stack.enter_context(MarkedWriter(folder / file, original, consent)).write
            for name, file in clip.closeups.items()
        }

        def add(index: int, frames: Mapping[str, Frame]) -> None:
            strip.add(index, frames)
            time = frames[ORIGINAL].time
            closeups = {name: Frame.from_rgb(_face(frames[name], camera[index], CLOSEUP), time) for name in writers}
            for name, write in writers.items():
                write(closeups[name])
            if grid_writer:
                grid_writer.write(grid(closeups or frames, has_labels=not closeups))

        yield add
    write_marked_picture(folder / clip.strip, strip.picture(), consent)


@lru_cache(maxsize=64)
def _caption(text: str, width: int) -> np.ndarray:
    font = ImageFont.truetype(font_manager.findfont(FONT), 16)
    font = font.font_variant(size=min(16, max(6, 16 * (width - 8) // max(1, font.getlength(text)))))
    bar = Image.new("RGB", (width, BAR), (24, 24, 27))
    ImageDraw.Draw(bar).text((width / 2, BAR / 2), text, "white", font, anchor="mm")
    return np.asarray(bar)


def _captioned(picture: np.ndarray, text: str) -> np.ndarray:
    return np.vstack([_caption(text, picture.shape[1]), picture])


def _titles(clip: ComparedClip) -> dict[str, str]:
    return {"source": "source", ORIGINAL: ORIGINAL} | captions(clip.results)


class Strip:
    """A column for each clip, and a row for each of a few of the frames in `seen`."""

    def __init__(self, clip: ComparedClip, source: np.ndarray, seen: Sequence[int]) -> None:
        self._clip = clip
        self._moments = {seen[i] for i in even_indices(len(seen), MOMENTS)}
        self._columns = {"source": [resize(source, FACE)] * len(self._moments)}

    def add(self, index: int, frames: Mapping[str, Frame]) -> None:
        """Keep the faces of frame number `index`, from each clip's frame by name, if it is one of the strip's rows."""
        if index in self._moments:
            for name, frame in frames.items():
                face = _face(frame, self._clip.views[index], FACE)
                if name == ORIGINAL and len(self._clip.times) > 1:
                    face[-BAR:, :72] = _caption(f"{frame.time:.2f} s", 72)
                self._columns.setdefault(name, []).append(face)

    def picture(self) -> np.ndarray:
        """The strip in RGB, to be marked."""
        titles = _titles(self._clip)
        return np.hstack([_captioned(np.vstack(faces), titles[name]) for name, faces in self._columns.items()])


class Grid:
    """The source's portrait, the original and every result, each under its name. It is composed in YUV."""

    def __init__(self, clip: ComparedClip, source: np.ndarray, width: int, height: int) -> None:
        zoom = min(1, TILE / max(width, height))
        width, height = (max(2, 2 * round(side * zoom / 2)) for side in (width, height))
        names = list(titles := _titles(clip))
        columns = math.ceil(math.sqrt(len(names)))
        texts = [*titles.values(), *[""] * (-len(names) % columns)]
        tiles = [_captioned(np.zeros((height, width, 3), np.uint8), text) for text in texts]
        side = min(width, height)
        top = BAR + (height - side) // 2
        left = (width - side) // 2
        tiles[0][top : top + side, left : left + side] = resize(source, side)
        rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
        self._empty = Frame.from_rgb(np.vstack(rows))
        self._corners = {n: (i % columns * width, i // columns * (BAR + height) + BAR) for i, n in enumerate(names)}
        self._labelled = names[2 : len(tiles) - 1]  # the last corner has the label of the whole grid
        self._size = width, height
        self._canvas: YuvFrame | None = None

    def __call__(self, frames: Mapping[str, Frame], has_labels: bool) -> Frame:
        """The grid of one moment, from each clip's frame by name. The next call overwrites it.

        `has_labels` says that the results' frames still show their own.
        """
        for name, frame in frames.items():
            tile = frame.to_yuv().resized(*self._size)
            if name in self._labelled and not has_labels:
                label.draw(tile)
            self._canvas = self._canvas or self._empty.to_yuv(tile.colour.stated())
            self._canvas.put(tile, *self._corners[name])
        assert self._canvas is not None
        self._canvas.time = frames[ORIGINAL].time
        return self._canvas
