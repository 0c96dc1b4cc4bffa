// The AST annotation tool: commands, undo and saving around a Surface. session.py answers its messages.
//
// A host calls mountEditor(element, post). It carries each {ticket, message} given to `post` to Python, and hands
// the {ticket, reply} that comes back to `receive`.

const REPLY_SECONDS = 60;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STEP, LONG_STEP] = [2, 20]; // screen pixels for an arrow key, without and with Shift
const KEYS_HINT = "By keyboard: Space shows a crosshair; comma and full stop choose a point, and arrows move it.";
const MARKS = { todo: "○", unread: "·", done: "✓", faulty: "⚠" };
const MASK_VIEWS = ["dim", "only", "off"];

const PAGE = `
  <div class="editor" tabindex="0" role="application" aria-label="AST annotation tool" data-mask="dim">
    <div class="bar">
      <button data-do="previous" aria-label="Previous image">←</button>
      <select aria-label="Image"></select>
      <button data-do="next" aria-label="Next image">→</button>
      <span class="progress"></span>
      <span class="status" role="status"></span>
      <button data-do="accept" class="main">Accept and next</button>
    </div>
    <div class="stage">
      ${SURFACE}
      <div class="bar zoom">
        <button data-do="zoomOut" aria-label="Zoom out">−</button>
        <button data-do="zoomIn" aria-label="Zoom in">+</button>
        <button data-do="fit">Fit</button>
        <button data-do="mask">Mask</button>
      </div>
    </div>
    <div class="notice" role="alert" hidden>
      <span></span><button data-do="retry">Save mine</button><button data-do="discard">Discard mine</button>
    </div>
    <div class="bar">
      <button data-do="face"><i class="face"></i>Face</button>
      <button data-do="occluder"><i class="occluder"></i>Occluder</button>
      <button data-do="finish">Finish</button>
      <button data-do="undo">Undo</button>
      <button data-do="redo">Redo</button>
      <button data-do="deletePoint">Delete point</button>
      <button data-do="deletePolygon">Delete outline</button>
      <button data-do="switchKind">Switch kind</button>
      <button data-do="propose">Ask the model</button>
    </div>
    <p class="hint" aria-live="polite"></p>
  </div>`;

const KEYS = {
  previous: ["ArrowLeft", "P"],
  next: ["ArrowRight", "N"],
  accept: ["A"],
  face: ["F"],
  occluder: ["O"],
  finish: ["Enter", "Escape"],
  place: [" "],
  nextPoint: ["."],
  previousPoint: [","],
  undo: ["Ctrl+Z"],
  redo: ["Ctrl+Shift+Z", "Ctrl+Y"],
  deletePoint: ["Delete", "Backspace"],
  deletePolygon: ["Shift+Delete", "Shift+Backspace"],
  switchKind: ["K"],
  zoomIn: ["+", "="],
  zoomOut: ["-"],
  fit: ["0"],
  mask: ["M"],
};

function keyName({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const control = ctrlKey || metaKey;
  const shift = shiftKey && (control || key.length > 1); // some layouts need Shift for + or 0
  const name = key[0].toUpperCase() + key.slice(1);
  return [altKey && "Alt", control && "Ctrl", shift && "Shift", name].filter(Boolean).join("+");
}

// Unsaved outlines wait in the browser, because Gradio reloads the page after a network cut.
// Returns undefined where the browser forbids storage.
function drafts(method, key, draft) {
  try {
    return JSON.parse(localStorage[method](`afs-draft-${key}`, JSON.stringify(draft)) ?? null);
  } catch {}
}

const outlinesOf = (polygons) => JSON.stringify(polygons.map(({ kind, points }) => [kind, points]));

class Editor {
  images = [];
  position = 0;
  furthest = 0; // the last position that has been opened; only the images after it change places
  unranked = 0;
  closed = false;
  opened = null; // the reply to "open", with the image's key and the label's latest revision
  history = []; // steps for undo: {polygons, drawing, accepted}
  step = 0;
  stored = ""; // the change that the file reflects; see change()
  hasDraft = false; // whether the browser holds any unsaved change
  failed = false;
  busy = ""; // what the editor is waiting for, while the image may not be edited
  notice = "";
  tasks = Promise.resolve();
  waiting = new Map();

  constructor(root, post) {
    Object.assign(this, { root, post, find: (selector) => root.querySelector(selector) });
    const surface = (this.surface = new Surface(this.find("svg"), () => this.record()));
    const editable = () => surface.editable;
    const selected = () => surface.editable && surface.selected;
    const hasPoints = () => surface.editable && surface.polygons.length;
    const shown = () => this.opened;
    // For each command: when it is available, and what it does.
    this.commands = {
      previous: [() => this.position > 0, () => this.go(() => this.position - 1)],
      next: [() => this.position < this.images.length - 1, () => this.go(() => this.position + 1)],
      accept: [editable, () => (surface.finish(), this.record(true), this.go(() => this.position + 1))],
      face: [editable, () => surface.begin("face")],
      occluder: [editable, () => surface.begin("occluder")],
      finish: [() => editable() && (surface.drawing || surface.armed), () => surface.finish()],
      place: [editable, () => surface.clickAtCrosshair()],
      nextPoint: [hasPoints, () => surface.selectNeighbour(1)],
      previousPoint: [hasPoints, () => surface.selectNeighbour(-1)],
      undo: [() => editable() && this.step > 0, () => this.travel(-1)],
      redo: [() => editable() && this.step < this.history.length - 1, () => this.travel(1)],
      deletePoint: [selected, () => surface.deletePoint()],
      deletePolygon: [selected, () => surface.deletePolygon()],
      switchKind: [selected, () => surface.switchKind()],
      propose: [() => editable() && this.proposes, () => this.queue(() => this.propose())],
      zoomIn: [shown, () => surface.zoom(1.5)],
      zoomOut: [shown, () => surface.zoom(1 / 1.5)],
      fit: [shown, () => surface.fit(false)],
      mask: [shown, () => (root.dataset.mask = MASK_VIEWS[(MASK_VIEWS.indexOf(root.dataset.mask) + 1) % 3])],
      retry: [() => this.failed, () => this.queue(() => ((this.failed = false), this.save()))],
      discard: [() => this.failed, () => this.queue(() => this.discard())],
    };
    for (const button of root.querySelectorAll("[data-do]")) {
      if (KEYS[button.dataset.do]) button.title = `Key: ${KEYS[button.dataset.do].join(" or ")}`;
      button.addEventListener("click", (event) => {
        if (event.detail) root.focus({ preventScroll: true }); // after a mouse click, Enter must not press it again
        this.run(button.dataset.do);
      });
    }
    this.find("select").addEventListener("change", ({ target }) => {
      const chosen = this.images[target.selectedIndex].key; // its place may change before its turn comes
      this.go(() => this.images.findIndex(({ key }) => key === chosen));
    });
    this.find("svg").addEventListener("pointerup", () => root.focus({ preventScroll: true }));
    root.addEventListener("keydown", (event) => this.key(event));
    root.addEventListener("keyup", (event) => ARROWS[event.key] && this.record()); // a held arrow is one step to undo
  }

  key(event) {
    const name = Object.keys(KEYS).find((command) => KEYS[command].includes(keyName(event)));
    const { surface } = this;
    const arrow = surface.editable && (surface.crosshair || surface.selected) && !event.altKey && ARROWS[event.key];
    const pressesButton = ["Enter", " "].includes(event.key) && event.target !== this.root;
    if (!(name || arrow) || event.target.matches("select") || pressesButton) return;
    event.preventDefault();
    event.stopPropagation();
    if (arrow) {
      surface.nudge(arrow.map((v) => v * (event.shiftKey ? LONG_STEP : STEP)));
      return this.refresh();
    }
    if (event.key === "Escape") surface.crosshair = surface.selected = null;
    if (name === "accept" && !hasFace(this.surface.polygons)) return; // "no face here" takes a deliberate click
    if (!event.repeat || !["accept", "next", "previous"].includes(name) || !this.busy) this.run(name);
  }

  run(name) {
    const [available, action] = this.commands[name];
    if (available()) action();
    this.record();
  }

  // ---- Undo

  record(accepted = this.history[this.step]?.accepted) {
    const { polygons, drawing, editable } = this.surface;
    const step = JSON.stringify({ polygons, drawing: polygons.indexOf(drawing), accepted });
    if (editable && step !== JSON.stringify(this.history[this.step])) {
      this.history.splice(++this.step, Infinity, JSON.parse(step));
    }
    this.keepDraft();
    if (this.unsaved()) this.queue(() => this.save());
    this.refresh();
  }

  travel(steps) {
    const { polygons, drawing } = structuredClone(this.history[(this.step += steps)]);
    this.surface.replace(polygons, polygons[drawing]);
  }

  // ---- Talking to Python

  ask(message) {
    const ticket = Math.random().toString(36).slice(2);
    return new Promise((resolve) => {
      this.waiting.set(ticket, resolve);
      setTimeout(() => this.receive({ ticket, reply: { error: "Python did not answer" } }), 1000 * REPLY_SECONDS);
      this.post({ ticket, message });
    });
  }

  receive(message) {
    this.waiting.get(message?.ticket)?.(message.reply);
    this.waiting.delete(message?.ticket);
  }

  // One message at a time, so that saves land in order and before the next image opens.
  queue(task) {
    this.tasks = this.tasks.then(task).catch((error) => (this.notice = String(error))).then(() => this.wait(""));
  }

  wait(reason) {
    this.busy = reason;
    this.refresh();
  }

  // What the file should hold. Until a proposal is changed or accepted, that is what it held when it was opened.
  change() {
    const [polygons, first] = [this.history[this.step], this.history[0]].map((step) => step.polygons.filter(isClosed));
    const [drawn, { accepted }] = [JSON.stringify(polygons), this.history[this.step]];
    if (!accepted && !this.opened.existed && drawn === JSON.stringify(first)) return { action: "remove" };
    return { action: "save", polygons, model_labelled: !accepted && this.opened.proposals.includes(drawn) };
  }

  unsaved() {
    return this.opened && JSON.stringify(this.change()) !== this.stored;
  }

  keepDraft() {
    if (!this.opened) return;
    const { key, revision, sent } = this.opened;
    const draft = { ...this.history[this.step], revision, sent };
    this.hasDraft = drafts(this.unsaved() ? "setItem" : "removeItem", key, draft) !== undefined;
  }

  restoreDraft() {
    const { opened } = this;
    const draft = drafts("getItem", opened.key);
    if (!draft || opened.origin === "faulty") return;
    // If the file holds what was sent last, only the reply was lost. Any other change was made elsewhere.
    if (draft.sent !== outlinesOf(opened.polygons)) opened.revision = draft.revision;
    this.wait("");
    this.surface.replace(draft.polygons, draft.polygons[draft.drawing]);
    this.record(draft.accepted);
  }

  async save() {
    while (!this.failed && this.unsaved()) {
      const [change, { opened }] = [this.change(), this];
      opened.sent = outlinesOf(change.polygons ?? []);
      this.keepDraft();
      const reply = await this.ask({ ...change, image: opened.key, revision: opened.revision });
      if ("revision" in reply) opened.revision = reply.revision;
      this.failed = Boolean(reply.error);
      this.notice = reply.error ? `Not saved. ${reply.error}.` : opened.notice;
      if (this.failed) return;
      this.stored = JSON.stringify(change);
      this.keepDraft();
      this.images[this.position].state = change.action === "save" && !change.model_labelled ? "done" : "todo";
    }
  }

  async list() {
    await this.save();
    if (this.failed) return;
    this.wait("Loading…");
    const reply = await this.ask({ action: "list" });
    Object.assign(this, { images: reply.images ?? [], proposes: reply.proposes, opened: null, position: 0 });
    this.furthest = 0;
    this.surface.maxPoints = reply.maxPoints;
    this.notice = reply.error ?? "There are no images in this folder";
    this.find("select").replaceChildren(...this.images.map(() => new Option()));
    if (this.images.length) await this.open(Math.max(this.images.findIndex(({ key }) => key === reply.current), 0));
    this.rankLater(reply);
  }

  // The rest of a large folder is ranked a few images at a time, between the user's own messages.
  rankLater({ unranked = 0 }) {
    this.unranked = unranked;
    if (!unranked || this.closed) return;
    const isChoosing = this.find("select").matches(":focus"); // an open list must hold still
    isChoosing ? setTimeout(() => this.rankLater(this), 500) : this.queue(() => this.rank());
  }

  async rank() {
    const reply = await this.ask({ action: "rank" });
    const ranked = new Map(reply.images?.map((image) => [image.key, image]));
    const images = this.images.map((image) => ranked.get(image.key) ?? image);
    const ahead = images.splice(this.furthest + 1).sort((a, b) => a.order - b.order);
    this.images = images.concat(ahead);
    this.rankLater(reply);
  }

  go(where) {
    this.queue(async () => {
      await this.save();
      if (!this.failed && this.images[where()]) await this.open(where());
    });
  }

  async open(position) {
    this.wait("Loading…");
    const { key } = this.images[position];
    this.furthest = Math.max(this.furthest, position);
    const reply = await this.ask({ action: "open", image: key });
    Object.assign(this, { position, opened: null, failed: false, notice: reply.error ?? reply.notice });
    if (reply.error) return;
    const proposals = reply.origin === "model" ? [JSON.stringify(reply.polygons)] : [];
    this.opened = { ...reply, key, proposals, existed: reply.revision !== null };
    [this.history, this.step] = [[{ polygons: structuredClone(reply.polygons), drawing: -1, accepted: false }], 0];
    this.stored = JSON.stringify(this.change());
    this.surface.kind = reply.polygons.length ? "occluder" : "face";
    this.surface.show(reply);
    this.restoreDraft();
  }

  async discard() {
    drafts("removeItem", this.opened.key);
    await this.open(this.position);
    if (!this.opened) await this.list(); // the image itself has gone
  }

  async propose() {
    this.wait("Asking the model…");
    const reply = await this.ask({ action: "propose", image: this.opened.key });
    this.notice = reply.error ?? (reply.polygons.length ? "" : "The model finds no face here");
    this.wait("");
    if (!reply.polygons?.length) return;
    this.opened.proposals.push(JSON.stringify(reply.polygons));
    this.surface.replace(reply.polygons);
    this.record(false);
  }

  // ---- The page

  status() {
    if (this.busy || !this.opened) return this.busy;
    if (this.opened.origin === "faulty") return "Read-only until its label file is mended";
    if (this.unsaved()) return this.failed ? "Not saved" : "Saving…";
    const { action, polygons, model_labelled } = this.change();
    if (action === "remove") return this.opened.origin === "model" ? "Proposed by the model" : "No label yet";
    if (model_labelled) return "Model-labelled";
    return hasFace(polygons) ? "Saved" : "Saved, with no face";
  }

  hint() {
    const { drawing, armed, kind, polygons, editable, crosshair } = this.surface;
    const what = kind === "face" ? "the face" : "what hides the face";
    if (!editable) return "";
    if (crosshair) return "Arrows move the crosshair, faster with Shift. Space clicks, and Enter finishes an outline.";
    if (drawing) return "Click to add points. Click the first point, or press Enter, to finish.";
    if (armed || !polygons.length) return `Click around ${what}. ${KEYS_HINT}`;
    return `Drag a point to move it, click a line to insert one, or click elsewhere to outline ${what}. ${KEYS_HINT}`;
  }

  refresh() {
    const { surface, images, find } = this;
    const write = (node, text) => node.textContent !== text && (node.textContent = text);
    surface.editable = Boolean(this.opened) && this.opened.origin !== "faulty" && !this.busy;
    surface.draw();
    for (const button of this.root.querySelectorAll("[data-do]")) {
      const name = button.dataset.do;
      button.setAttribute("aria-disabled", !this.commands[name][0]()); // `disabled` would drop the keyboard's focus
      if (name === "face" || name === "occluder") button.setAttribute("aria-pressed", surface.kind === name);
    }
    find("[data-do=propose]").hidden = !this.proposes;
    images.forEach(({ name, state }, i) => write(find("select").options[i], `${MARKS[state]} ${name}`));
    find("select").selectedIndex = this.position;
    const done = images.filter((image) => image.state === "done").length;
    const ranking = this.unranked ? `, ranking ${this.unranked} more` : "";
    write(find(".progress"), images.length ? `${done} of ${images.length} done${ranking}` : "");
    write(find("[data-do=accept]"), this.opened && !hasFace(surface.polygons) ? "No face here" : "Accept and next");
    write(find(".status"), this.status());
    write(find(".hint"), this.hint());
    write(find(".notice span"), this.notice);
    find(".notice").hidden = !this.notice;
    this.root.classList.toggle("empty", !this.opened);
  }
}

function mountEditor(element, post) {
  const host = element.appendChild(document.createElement("div"));
  host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take A, M and the arrows for its cells
  host.attachShadow({ mode: "open" }).innerHTML = `<style>${STYLE}</style>${PAGE}`;
  const editor = new Editor(host.shadowRoot.querySelector(".editor"), post);
  const warn = (event) => host.isConnected && editor.unsaved() && !editor.hasDraft && event.preventDefault();
  const reopen = () => editor.queue(() => editor.list());
  window.addEventListener("beforeunload", warn);
  reopen();
  const close = () => {
    editor.closed = true;
    window.removeEventListener("beforeunload", warn);
  };
  return { reopen, close, receive: (message) => editor.receive(message) };
}
