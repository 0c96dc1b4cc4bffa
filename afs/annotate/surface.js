// The drawing surface: shows an image and its polygons in an SVG, and turns pointers and keys into edits.
// It knows nothing of files. A polygon is {kind, points: [[x, y], ...]}, in the image's own pixels.

const SURFACE = `
  <svg class="surface" role="img" aria-label="The image and its outlines">
    <mask id="hidden" maskUnits="userSpaceOnUse" x="0" y="0">
      <rect class="whole" fill="white"/><g class="cutouts" fill-rule="evenodd"></g>
    </mask>
    <image class="whole" preserveAspectRatio="none"/>
    <rect class="whole shade" mask="url(#hidden)"/>
    <g class="outlines"></g>
    <path class="band"/>
    <path class="crosshair rim"/><path class="crosshair"/>
  </svg>`;

const isClosed = (polygon) => polygon.points.length >= 3;
const hasFace = (polygons) => polygons.some((polygon) => polygon.kind === "face" && isClosed(polygon));
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function nearestOnEdge(a, b, point) {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const t = clamp(((point[0] - a[0]) * dx + (point[1] - a[1]) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return [a[0] + t * dx, a[1] + t * dy];
}

function svgPath(d, attributes) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  for (const [name, value] of Object.entries({ d, ...attributes })) path.setAttribute(name, value);
  return path;
}

class Surface {
  polygons = [];
  kind = "face"; // of the next polygon
  drawing = null; // the polygon that clicks add to
  armed = false; // the next click starts a polygon, even on another's outline
  selected = null; // {polygon, index}
  crosshair = null; // [x, y]: where the keyboard clicks
  editable = false;
  maxPoints = Infinity;
  size = [1, 1];
  view = { centre: [0, 0], span: 1 }; // span: how many image pixels fit across the surface's shorter side
  pointers = new Map();
  press = null;

  // onChange() follows every gesture, whether or not it changed a polygon.
  constructor(svg, onChange) {
    Object.assign(this, { svg, onChange });
    svg.addEventListener("pointerdown", (event) => this.down(event));
    svg.addEventListener("pointermove", (event) => this.move(event));
    svg.addEventListener("pointerup", (event) => this.up(event));
    svg.addEventListener("pointercancel", (event) => this.up(event));
    svg.addEventListener("pointerleave", () => this.svg.querySelector(".band").removeAttribute("d"));
    svg.addEventListener("contextmenu", (event) => (event.preventDefault(), event.stopPropagation()));
    svg.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  show({ picture, width, height, polygons }) {
    this.size = [width, height];
    for (const node of this.svg.querySelectorAll(".whole, mask")) {
      node.setAttribute("width", width);
      node.setAttribute("height", height);
    }
    this.svg.querySelector("image").setAttribute("href", picture);
    this.replace(polygons);
    this.crosshair = null;
    this.fit(true);
  }

  replace(polygons, drawing = null) {
    Object.assign(this, { polygons, drawing, armed: false, selected: null, press: null });
  }

  // ---- The view

  fit(toPolygons) {
    const box = this.svg.getBoundingClientRect();
    const [width, height] = box.width && box.height ? [box.width, box.height] : [1, 1];
    const spanOf = ([w, h]) => Math.min(width, height) * Math.max(w / width, h / height);
    this.view = { centre: this.size.map((side) => side / 2), span: 1.04 * spanOf(this.size) };
    const points = this.polygons.filter((polygon) => polygon.kind === "face").flatMap((polygon) => polygon.points);
    if (toPolygons && points.length) {
      const [low, high] = [Math.min, Math.max].map((pick) => points.reduce((a, b) => a.map((v, i) => pick(v, b[i]))));
      const span = Math.max(16, 1.5 * spanOf([high[0] - low[0], high[1] - low[1]]));
      const seen = [width, height].map((side) => (side * span) / Math.min(width, height));
      const half = seen.map((side, i) => Math.min(0.94 * side, this.size[i]) / 2); // a margin, for points on the edge
      const centre = low.map((v, i) => clamp((v + high[i]) / 2, half[i], this.size[i] - half[i]));
      if (span < this.view.span) this.view = { centre, span };
    }
    this.look();
  }

  zoom(factor, about = this.view.centre) {
    const span = clamp(this.view.span / factor, 8, 2 * Math.max(...this.size));
    const centre = this.view.centre.map((v, i) => about[i] + ((v - about[i]) * span) / this.view.span);
    this.view = { centre, span };
    this.look();
  }

  pan(from, to) {
    this.view.centre = this.view.centre.map((v, i) => v + (from[i] - to[i]) / this.scale());
    this.look();
  }

  look() {
    const [x, y] = (this.view.centre = this.view.centre.map((v, i) => clamp(v, 0, this.size[i])));
    const { span } = this.view;
    this.svg.setAttribute("viewBox", `${x - span / 2} ${y - span / 2} ${span} ${span}`);
  }

  scale() {
    return this.svg.getScreenCTM().a;
  }

  toImage([x, y]) {
    const point = new DOMPoint(x, y).matrixTransform(this.svg.getScreenCTM().inverse());
    return [point.x, point.y];
  }

  toScreen([x, y]) {
    const point = new DOMPoint(x, y).matrixTransform(this.svg.getScreenCTM());
    return [point.x, point.y];
  }

  keepInView(point) {
    const reach = 0.48 * this.view.span;
    this.view.centre = this.view.centre.map((v, i) => clamp(v, point[i] - reach, point[i] + reach));
    this.look();
  }

  inside(point) {
    return point.map((v, i) => Math.round(100 * clamp(v, 0, this.size[i])) / 100);
  }

  // ---- Gestures

  // The point under the pointer or, failing that, the place on an edge where one could be inserted.
  hit(event) {
    if (!this.editable || this.armed) return null;
    const at = this.toImage([event.clientX, event.clientY]);
    const reach = (event.pointerType === "touch" ? 18 : 8) / this.scale();
    let [point, edge] = [{ gap: reach }, { gap: 0.7 * reach }];
    for (const polygon of this.drawing ? [this.drawing] : this.polygons) {
      polygon.points.forEach((corner, index, points) => {
        if (distance(corner, at) <= point.gap) point = { polygon, index, gap: distance(corner, at) };
        const insert = nearestOnEdge(corner, points[(index + 1) % points.length], at);
        if (distance(insert, at) <= edge.gap) edge = { polygon, index: index + 1, gap: distance(insert, at), insert };
      });
    }
    if (point.polygon) return point;
    return edge.polygon && !this.drawing && edge.polygon.points.length < this.maxPoints ? edge : null;
  }

  down(event) {
    const at = [event.clientX, event.clientY];
    this.crosshair = null;
    this.svg.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, at);
    if (this.pointers.size > 1) this.press = null; // a pinch, and no edit
    else this.press = { at, button: event.button, hit: event.button === 1 ? null : this.hit(event), moved: false };
  }

  move(event) {
    const [at, before, { press }] = [[event.clientX, event.clientY], this.pointers.get(event.pointerId), this];
    if (!before) return this.hover(event);
    if (press && !press.moved && distance(at, press.at) < (event.pointerType === "touch" ? 8 : 3)) return;
    this.pointers.set(event.pointerId, at);
    if (press) press.moved = true;
    if (this.pointers.size === 2) {
      const other = [...this.pointers.values()].find((pointer) => pointer !== at);
      this.zoom(distance(at, other) / distance(before, other) || 1, this.toImage(other));
      this.pan(before.map((v, i) => (v + other[i]) / 2), at.map((v, i) => (v + other[i]) / 2));
    } else if (press?.hit && press.button === 0) {
      press.from ??= this.take(press.hit);
      const to = press.from.map((v, i) => v + (at[i] - press.at[i]) / this.scale()); // no jump under a thick finger
      press.hit.polygon.points[press.hit.index] = this.inside(to);
      this.draw();
    } else this.pan(before, at);
  }

  up(event) {
    const { press } = this;
    this.pointers.delete(event.pointerId);
    this.press = null;
    if (press && !press.moved && this.editable && event.type === "pointerup") this.click(press, event.altKey);
    this.onChange();
  }

  click({ at, button, hit }, alt) {
    if (button === 2 || alt) {
      if (hit && !hit.insert) this.take(hit), this.deletePoint();
      else this.finish();
    } else if (hit && this.drawing) {
      const ends = hit.index === 0 || hit.index === this.drawing.points.length - 1;
      if (ends && isClosed(this.drawing)) this.finish();
      else this.take(hit);
    } else if (hit) this.take(hit);
    else if (button === 0) {
      if (!this.drawing) this.polygons.push((this.drawing = { kind: this.kind, points: [] }));
      const { points } = this.drawing;
      if (points.length < this.maxPoints) points.push(this.inside(this.toImage(at)));
      Object.assign(this, { armed: false, selected: { polygon: this.drawing, index: points.length - 1 } });
    }
  }

  hover(event) {
    const hit = this.hit(event);
    this.svg.style.cursor = hit ? (hit.insert ? "copy" : "move") : this.editable ? "crosshair" : "grab";
    const band = this.drawing ? `M${this.drawing.points.at(-1)}L${this.toImage([event.clientX, event.clientY])}` : "";
    this.svg.querySelector(".band").setAttribute("d", band);
  }

  wheel(event) {
    if (!event.ctrlKey && !this.svg.closest(":focus-within")) return; // until it is clicked, let the page scroll
    event.preventDefault();
    const doublings = -clamp(event.deltaY / (event.deltaMode ? 9 : 300), -1, 1);
    this.zoom(2 ** doublings, this.toImage([event.clientX, event.clientY]));
  }

  // ---- The keyboard

  // The first press shows the crosshair. Later ones click where it is.
  clickAtCrosshair() {
    const { crosshair, selected } = this;
    if (!crosshair) {
      this.crosshair = this.inside(selected ? selected.polygon.points[selected.index] : this.view.centre);
      return;
    }
    const at = this.toScreen(crosshair);
    const hit = this.hit({ clientX: at[0], clientY: at[1] });
    this.click({ at, button: 0, hit }, false);
    if (hit) this.crosshair = null; // the arrows now move the point that was chosen
  }

  // Move the crosshair, or else the selected point, by a distance on the screen.
  nudge(offset) {
    const { crosshair, selected } = this;
    const from = crosshair ?? selected.polygon.points[selected.index];
    const to = this.inside(from.map((v, i) => v + offset[i] / this.scale()));
    if (crosshair) this.crosshair = to;
    else selected.polygon.points[selected.index] = to;
    this.keepInView(to);
  }

  // Select the next point (1) or the previous one (-1), going through all the polygons.
  selectNeighbour(direction) {
    const all = this.polygons.flatMap((polygon) => polygon.points.map((_, index) => ({ polygon, index })));
    const now = all.findIndex(({ polygon, index }) => polygon === this.selected?.polygon && index === this.selected.index);
    this.crosshair = null;
    this.keepInView(this.take(all.at(now < 0 ? Math.min(direction, 0) : (now + direction) % all.length)));
  }

  // ---- Edits

  take({ polygon, index, insert }) {
    if (insert) polygon.points.splice(index, 0, this.inside(insert));
    this.selected = { polygon, index };
    return polygon.points[index];
  }

  begin(kind) {
    this.finish();
    Object.assign(this, { kind, armed: true, selected: null });
  }

  finish() {
    if (this.drawing && !isClosed(this.drawing)) this.selected = null;
    Object.assign(this, { polygons: this.polygons.filter(isClosed), drawing: null, armed: false });
  }

  deletePoint() {
    const { polygon, index } = this.selected;
    polygon.points.splice(index, 1);
    if (polygon === this.drawing ? !polygon.points.length : !isClosed(polygon)) this.deletePolygon();
    else this.selected.index = Math.max(index - 1, 0);
  }

  deletePolygon() {
    this.replace(this.polygons.filter((polygon) => polygon !== this.selected.polygon));
  }

  switchKind() {
    const { polygon } = this.selected;
    polygon.kind = polygon.kind === "face" ? "occluder" : "face";
  }

  // ---- Drawing

  draw() {
    const line = ({ points }) => `M${points.join("L")}`;
    const dots = (points) => points.map((point) => `M${point}h0`).join("");
    const cutouts = (kind, fill) => this.polygons.filter((p) => p.kind === kind).map((p) => svgPath(line(p), { fill }));
    const outlines = this.polygons.flatMap((polygon) => {
      const [d, points] = [line(polygon) + (polygon === this.drawing ? "" : "Z"), dots(polygon.points)];
      const name = polygon.kind + (polygon === this.selected?.polygon ? " selected" : "");
      const parts = [[d, "line rim"], [d, "line"], [points, "dots rim"], [points, "dots"]];
      return parts.map(([path, part]) => svgPath(path, { class: `${name} ${part}` }));
    });
    if (this.selected) {
      const d = dots([this.selected.polygon.points[this.selected.index]]);
      outlines.push(svgPath(d, { class: "current rim" }), svgPath(d, { class: "current" }));
    }
    const arm = this.view.span / 30;
    const cross = this.crosshair ? `M${this.crosshair}m${-arm},0h${2 * arm}m${-arm},${-arm}v${2 * arm}` : "";
    for (const path of this.svg.querySelectorAll(".crosshair")) path.setAttribute("d", cross);
    this.svg.querySelector(".cutouts").replaceChildren(...cutouts("face", "black"), ...cutouts("occluder", "white"));
    this.svg.querySelector(".outlines").replaceChildren(...outlines);
    this.svg.querySelector(".band").removeAttribute("d");
    this.svg.classList.toggle("blank", !hasFace(this.polygons.filter((polygon) => polygon !== this.drawing)));
  }
}
