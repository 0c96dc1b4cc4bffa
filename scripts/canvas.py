"""Boxes, arrows and cartoon faces on a 16:9 slide, as SVG. The slide has its own white ground, for dark pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise

Point = tuple[float, float]
WIDTH = 1280
SLIDE = 720  # the height at 16:9
INK = "#1f2933"
FAINT = "#52606d"
KINDS = {  # fill, outline, and the legend's words
    "paper": ("#dbeafe", "#2563eb", "the paper's"),
    "ours": ("#ffedd5", "#c2410c", "ours"),
    "identity": ("#d1fae5", "#047857", "on the portrait"),
    "loss": ("#f3e8ff", "#7e22ce", "loss"),
    "data": ("#f1f5f9", "#64748b", "data"),
}
HAIR = {"source": "#065f46", "target": "#44403c"}
SKIN = {"source": "#6ee7b7", "target": "#fcd34d"}
HAND = "M58 100V70a4 4 0 0 1 8 0V56a4 4 0 0 1 8 0v-3a4 4 0 0 1 8 0v6a4 4 0 0 1 8 0v41z"


@dataclass(frozen=True)
class Shape:
    """A drawn thing's centre and size, for arrows to start and end at."""

    x: float
    y: float
    width: float
    height: float

    @property
    def left(self) -> Point:
        return self.x - self.width / 2, self.y

    @property
    def right(self) -> Point:
        return self.x + self.width / 2, self.y

    @property
    def top(self) -> Point:
        return self.x, self.y - self.height / 2

    @property
    def bottom(self) -> Point:
        return self.x, self.y + self.height / 2


class Canvas:
    """In all text, `*x*` is italic and `_{i}` a subscript."""

    def __init__(self, title: str, height: int = SLIDE) -> None:
        """A canvas lower than a slide shows neither its title nor a legend."""
        self.title = title
        self.height = height
        self.parts: list[str] = []
        self.kinds: set[str] = set()
        if height == SLIDE:
            self.text(40, 48, title, size=28, anchor="start", bold=True)

    def add(self, tag: str, content: str = "", **attributes: object) -> None:
        pairs = (
            (name.replace("_", "-"), f"{value:g}" if isinstance(value, float) else value)
            for name, value in attributes.items()
        )
        opening = " ".join([tag, *(f'{name}="{value}"' for name, value in pairs)])
        self.parts.append(f"<{opening}>{content}</{tag}>" if content else f"<{opening}/>")

    def text(
        self, x: float, y: float, text: str, size: int = 18, anchor: str = "middle", bold: bool = False, ink: str = INK
    ) -> None:
        """Lines of text, the first of which is centred on the height `y`."""
        style = {"font_size": size, "text_anchor": anchor, "fill": ink} | ({"font_weight": "bold"} if bold else {})
        for row, line in enumerate(text.split("\n")):
            line = re.sub(r"\*(.+?)\*", r'<tspan font-style="italic">\1</tspan>', escape(line, quote=False))
            lowered = rf'<tspan dy="5" font-size="{round(0.78 * size)}">\1</tspan><tspan dy="-5">&#8203;</tspan>'
            self.add("text", re.sub(r"_\{(.+?)\}", lowered, line), x=x, y=y + size * (0.35 + 1.3 * row), **style)

    def note(self, x: float, y: float, text: str, anchor: str = "middle") -> None:
        self.text(x, y, text, 17, anchor, ink=FAINT)

    def box(self, x: float, y: float, width: float, text: str, kind: str = "paper", height: float = 0) -> Shape:
        """A box centred on (x, y), with a name on its first line and details under it."""
        name, *details = text.split("\n")
        shape = Shape(x, y, width, height or 46 + 22 * len(details))
        self.kinds.add(kind)
        self._rectangle(shape, kind)
        first = y - 11.5 * len(details)
        self.text(x, first, name, 19, bold=kind != "data")
        if details:
            self.text(x, first + 24, "\n".join(details), 17)
        return shape

    def panel(self, left: float, top: float, right: float, bottom: float, title: str) -> None:
        size = {"width": right - left, "height": bottom - top}
        self.add("rect", x=left, y=top, **size, rx=12, fill="none", stroke="#cbd5e1", stroke_width=2)
        self.text(left + 16, top + 22, title, anchor="start", bold=True, ink=FAINT)

    def operator(self, x: float, y: float, sign: str) -> Shape:
        """A circled + or ×."""
        self.add("circle", cx=x, cy=y, r=17, fill="#fff", stroke=INK, stroke_width=2)
        cross = "m-10 0h20m-10-10v20" if sign == "+" else "m-7-7l14 14m0-14l-14 14"
        self.add("path", d=f"M{x:g} {y:g}{cross}", stroke=INK, stroke_width=2)
        return Shape(x, y, 34, 34)

    def arrow(self, *points: Point, ink: str = INK) -> None:
        """A line through `points`, whose last leg is level or upright."""
        (x0, y0), (x, y) = points[-2:]
        dx = (x > x0) - (x < x0)
        dy = (y > y0) - (y < y0)
        neck = (x - 11 * dx, y - 11 * dy)
        self.line(*points[:-1], neck, ink=ink)
        corners = [(x, y), (neck[0] + 6 * dy, neck[1] + 6 * dx), (neck[0] - 6 * dy, neck[1] - 6 * dx)]
        self.add("polygon", points=_points(corners), fill=ink)

    def line(self, *points: Point, ink: str = INK) -> None:
        self.add("polyline", points=_points(points), fill="none", stroke=ink, stroke_width=2)

    def chain(self, *shapes: Shape, ink: str = INK) -> None:
        """An arrow from each shape to the next, which is beside, above or under it."""
        for a, b in pairwise(shapes):
            if a.x == b.x:
                self.arrow(*((a.bottom, b.top) if a.y < b.y else (a.top, b.bottom)), ink=ink)
            else:
                self.arrow(*((a.right, b.left) if a.x < b.x else (a.left, b.right)), ink=ink)

    def face(self, x: float, y: float, frame: str, identity: str = "", side: float = 84, hand: bool = False) -> Shape:
        """A picture of "source" or "target". `frame` gives the hair and the expression, and `identity` the face."""
        stroke = f'stroke="{INK}" stroke-width="2.5"'
        mouth = '"M38 66q12 20 24 0z" fill="#fff"' if frame == "target" else '"M40 71h20"'
        drawing = (
            f'<rect width="100" height="100" rx="8" fill="#e2e8f0" stroke="{KINDS["data"][1]}"/>'
            f'<ellipse cx="50" cy="47" rx="37" ry="40" fill="{HAIR[frame]}"/>'
            f'<ellipse cx="50" cy="56" rx="28" ry="34" fill="{SKIN[identity or frame]}"/>'
            f'<path d="M39 46v5M61 46v5" {stroke} stroke-linecap="round"/><path d={mouth} {stroke}/>'
        )
        if (identity or frame) == "source":  # freckles, so that colour is not the only difference
            drawing += f'<path d="M31 59h10M59 59h10" {stroke} stroke-dasharray="2 2"/>'
        if hand:
            drawing += f'<path d="{HAND}" fill="#fda4af" stroke="#9f1239" stroke-width="2"/>'
        return self._picture(x, y, side, drawing)

    def mask(self, x: float, y: float, side: float = 84) -> Shape:
        """The visible part of a face behind a hand."""
        drawing = (
            f'<rect width="100" height="100" rx="8" fill="{INK}"/>'
            f'<ellipse cx="50" cy="56" rx="28" ry="34" fill="#fff"/><path d="{HAND}" fill="{INK}"/>'
        )
        return self._picture(x, y, side, drawing)

    def svg(self) -> str:
        """The file's text. It adds a legend of the kinds of box in use, so call it once."""
        x = 40
        for kind in (kind for kind in KINDS if kind in self.kinds and self.height == SLIDE):
            self._rectangle(Shape(x + 15, 690, 30, 20), kind)
            self.note(x + 38, 690, KINDS[kind][2], "start")
            x += 70 + 9 * len(KINDS[kind][2])
        size = f'width="{WIDTH}" height="{self.height}"'
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {self.height}" '
            'role="img" font-family="Helvetica, Arial, DejaVu Sans, sans-serif">'
        )
        ground = f'<rect {size} rx="14" fill="#fff" stroke="#cbd5e1"/>'
        return "\n".join([head, f"<title>{escape(self.title, quote=False)}</title>", ground, *self.parts, "</svg>\n"])

    def _rectangle(self, shape: Shape, kind: str) -> None:
        fill, outline, _ = KINDS[kind]
        place = {"x": shape.left[0], "y": shape.top[1], "width": shape.width, "height": shape.height}
        dashes = {"stroke_dasharray": "7 4"} if kind == "ours" else {}
        self.add("rect", **place, rx=7, fill=fill, stroke=outline, stroke_width=2, **dashes)

    def _picture(self, x: float, y: float, side: float, drawing: str) -> Shape:
        self.add("g", drawing, transform=f"translate({x - side / 2:g} {y - side / 2:g}) scale({side / 100:g})")
        return Shape(x, y, side, side)


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)
