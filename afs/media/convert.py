"""Turns whatever a decoder gives into upright, square-pixel, even-sized, 8-bit, limited-range YUV 4:2:0."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from PIL import Image

from afs.media import hdr
from afs.media.frame import UNSPECIFIED, Colour, Frame, YuvFrame
from afs.media.photo import over_white

ACCURATE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND
YUV_MATRICES = (1, UNSPECIFIED, 5, 6, 7, 9)  # those that `YuvFrame` converts


@dataclass(frozen=True)
class Geometry:
    """A clip's stored frame size with square pixels, and the rotation and mirroring for display."""

    width: int
    height: int
    pixel_aspect: Fraction
    transposed: bool
    mirrored: bool
    flipped: bool

    @staticmethod
    def of(picture: av.VideoFrame, pixel_aspect: Fraction | None) -> "Geometry":
        matrix = picture.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        # Scaling to an odd size leaves pixels slightly non-square, which is not worth resampling for.
        aspect = pixel_aspect if pixel_aspect and abs(pixel_aspect - 1) > 0.02 else Fraction(1)
        width = round(picture.width * aspect) // 2 * 2
        height = picture.height // 2 * 2
        return Geometry(width, height, aspect, transposed, across < 0, down < 0)

    @property
    def upright_size(self) -> tuple[int, int]:
        """The width and height of a frame as it is shown."""
        return (self.height, self.width) if self.transposed else (self.width, self.height)

    def upright(self, plane: np.ndarray) -> np.ndarray:
        plane = cv2.transpose(plane) if self.transposed else plane
        plane = cv2.flip(plane, 1) if self.mirrored else plane
        return plane[::-1] if self.flipped else plane


class Converter:
    """Converts the frames of one pass over a clip. A frame that is already in the right form is only copied."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._reformatter = VideoReformatter()

    def __call__(self, picture: av.VideoFrame, time: float) -> Frame:
        shape = self._geometry
        width = round(picture.width * shape.pixel_aspect)
        height = picture.height
        if (width // 2 * 2, height // 2 * 2) != (shape.width, shape.height):  # calls and screen captures change size
            scale = min(shape.width / width, shape.height / height)
            width, height = (max(round(side * scale / 2) * 2, 2) for side in (width, height))
        planes, colour = self._planes(picture, width, height)
        y, u, v = (
            shape.upright(_centred(plane, shape.width // part, shape.height // part, black))
            for plane, part, black in zip(planes, (1, 2, 2), (16, 128, 128), strict=True)
        )
        return YuvFrame(y, u, v, colour, time)

    def _planes(self, picture: av.VideoFrame, width: int, height: int) -> tuple[list[np.ndarray], Colour]:
        if picture.format.has_palette or any(component.is_alpha for component in picture.format.components):
            picture = _over_white(picture)
        if picture.color_trc in hdr.TRANSFERS:
            signal = self._reformatter.reformat(picture, width, height, "rgb48le", src_color_range=picture.color_range)
            frame = Frame.from_rgb(hdr.tone_map(signal.to_ndarray(), picture.color_trc)).to_yuv()
            return list(frame.planes), frame.colour
        is_yuv = picture.colorspace in YUV_MATRICES and not (picture.format.is_rgb or picture.format.has_palette)
        colour = Colour(picture.colorspace, picture.color_primaries, picture.color_trc) if is_yuv else Colour()
        ready = is_yuv and picture.format.name in ("yuv420p", "yuvj420p")
        if not ready or (width, height) != (picture.width, picture.height):
            picture = self._reformatter.reformat(
                picture,
                width,
                height,
                "yuv420p",
                dst_colorspace=None if is_yuv else Colorspace.ITU709,
                src_color_range=picture.color_range,
                dst_color_range=ColorRange.MPEG,
                interpolation=ACCURATE,
            )
        planes = [
            np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
            for plane in picture.planes
        ]
        if picture.format.name == "yuvj420p" or picture.color_range == ColorRange.JPEG:
            planes = _limited(*planes)
        return planes, colour


def _limited(y: np.ndarray, u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    """From full-range planes to limited-range ones. FFmpeg's scaler takes ten times as long."""
    chroma = [cv2.convertScaleAbs(plane, alpha=224 / 255, beta=128 * 31 / 255) for plane in (u, v)]
    return [cv2.convertScaleAbs(y, alpha=219 / 255, beta=16), *chroma]


def _over_white(picture: av.VideoFrame) -> av.VideoFrame:
    """Dropping the alpha channel instead would show what the clip had hidden."""
    image = Image.fromarray(picture.to_ndarray(format="rgba", src_color_range=picture.color_range))
    if image.getchannel("A").getextrema()[0] == 255:
        return picture
    return av.VideoFrame.from_image(over_white(image))


def _centred(plane: np.ndarray, width: int, height: int, black: int) -> np.ndarray:
    """Drop an odd last row or column, or add black bars to a picture of another shape."""
    plane = plane[:height, :width]
    rows = height - plane.shape[0]
    columns = width - plane.shape[1]
    if not rows and not columns:
        return plane
    return np.pad(plane, [(gap // 2, gap - gap // 2) for gap in (rows, columns)], constant_values=black)


def deinterlaced(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Yield one progressive picture for each pair of fields."""
    return _filtered(pictures, "bwdif", "mode=send_frame:deint=interlaced")


def cropped(pictures: Iterator[av.VideoFrame], margins: tuple[int, int, int, int]) -> Iterator[av.VideoFrame]:
    """Yield each picture without that many rows and columns at its top, bottom, left and right."""
    top, bottom, left, right = margins
    if not any(margins):
        return pictures
    return _filtered(pictures, "crop", f"iw-{left + right}:ih-{top + bottom}:{left}:{top}")


def _filtered(pictures: Iterator[av.VideoFrame], name: str, options: str) -> Iterator[av.VideoFrame]:
    if (first := next(pictures, None)) is None:
        return
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    graph.link_nodes(source, graph.add(name, options), graph.add("buffersink"))
    graph.configure()
    for picture in chain([first], pictures, [None]):
        graph.vpush(picture)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()
