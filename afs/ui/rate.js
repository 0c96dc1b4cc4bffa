// The rater's page. Gradio runs this with `element` (rate.html) and `server` (rate.py).
// The server holds all the state, and every step can be sent twice, so a lost reply is mended by sending again.

const find = (selector) => element.querySelector(selector);
const all = (selector) => [...element.querySelectorAll(selector)];
const section = (stage) => find(`[data-stage="${stage}"]`);
const write = (name, text) => all(`[data-text="${name}"]`).forEach((node) => (node.textContent = text));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const study_id = (new URLSearchParams(location.search).get("study") ?? "").trim().toLowerCase();
const form = section("trial");
const questions = find(".questions"); // disabled while a vote is on its way
const scales = all("[data-scale]");
const pictures = new Map(); // key -> promise of {url, isClip}
let trial; // the server's view of the item on screen, with `shownAt` and `watched`
let withdrawn = false;

const storageKey = `afs-rater-${study_id}`;

/** Some browsers forbid storage. The page then works until it is closed. */
function stored(action, ...values) {
  try {
    return localStorage[action](storageKey, ...values);
  } catch {
    return null;
  }
}

// All of a browser's tabs are one rater: they share the token, and reload when another tab makes or removes it.
let token = stored("getItem") ?? crypto.getRandomValues(new Uint32Array(8)).join("-");
addEventListener("storage", (event) => event.key === storageKey && location.reload());

async function send(step, values, patience = 15000) {
  for (let failures = 0; ; failures++) {
    const reply = await Promise.race([server.rater({ step, ...values }), sleep(patience)]);
    if (reply?.error) throw new Error(reply.error);
    if (reply && !reply.retry) {
      if (failures) write("message", "");
      return reply;
    }
    write("message", "The server is not answering. Keep this page open: it will try again.");
    await sleep(Math.min(500 * 2 ** failures, 4000) * (0.5 + Math.random()));
  }
}

const complain = (error) => withdrawn || write("message", error.message);

/** Runs the action once at a time, so that a double click acts once. */
function on(target, type, action) {
  let busy = false;
  target.addEventListener(type, async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    write("message", "");
    await action(event).catch(complain);
    busy = false;
  });
}

function show(stage) {
  for (const node of all("[data-stage]")) node.hidden = node.dataset.stage !== stage;
  if (stage !== "trial") {
    trial = undefined;
    all("[data-picture]").forEach((slot) => slot.replaceChildren());
  }
  find("footer").hidden = !["trial", "done"].includes(stage);
  section(stage).querySelector("h2")?.focus({ preventScroll: true });
  find("h1").scrollIntoView({ block: stage === "trial" ? "start" : "end" });
}

function render(view) {
  if (withdrawn) return;
  show(view.stage);
  if (view.stage === "welcome") {
    for (const name of ["total", "minutes", "warm_ups"]) write(name, view[name]);
    find('[data-if="open"]').hidden = !view.open;
    find('[data-if="closed"]').hidden = view.open;
  } else if (view.stage === "done") {
    const saved = `Your answers to ${view.answered} of ${view.total} items are saved.`;
    write("summary", view.answered < view.total ? `The sitting's time is up. ${saved}` : saved);
    write("code", view.code);
  } else {
    present(view).catch(complain);
  }
}

/** A picture, loaded whole so that playback never stalls. A scene's source and target are loaded once. */
function picture(role, position, scene) {
  const key = `${role}-${role === "result" ? position : scene}`;
  const load = async () => {
    const blob = await (await fetch((await send("picture", { token, position, role }, 120000)).url)).blob();
    return { url: URL.createObjectURL(blob), isClip: blob.type.startsWith("video") };
  };
  if (!pictures.has(key)) pictures.set(key, load());
  return pictures.get(key);
}

function setNext(label, ready) {
  find("[data-next]").textContent = label;
  find("[data-next]").setAttribute("aria-disabled", !ready);
}

async function present(view) {
  const position = view.answered;
  const current = (trial = { ...view, watched: false });
  form.reset();
  all("[data-picture]").forEach((slot) => slot.replaceChildren());
  Object.assign(find("progress"), { max: view.total, value: position });
  write("count", `${view.practice ? "Practice" : "Item"} ${position + 1} of ${view.total}`);
  write("time", `${view.minutes_left} min left`);
  write("check", "");
  setNext("Loading…", false);
  pictures.get(`result-${position - 1}`)?.then(({ url }) => URL.revokeObjectURL(url));

  const roles = ["source", "target", "result"];
  const loaded = await Promise.all(roles.map((role) => picture(role, position, view.scene)));
  if (trial !== current) return;
  const nodes = roles.map((role, index) => {
    const { url, isClip } = loaded[index];
    const node = document.createElement(isClip ? "video" : "img");
    Object.assign(node, isClip ? { muted: true, playsInline: true } : { alt: `The ${role}` }, { src: url });
    node.onerror = () => write("message", "This browser cannot show the item. Try another browser.");
    find(`[data-picture="${role}"]`).replaceChildren(node);
    return node;
  });
  current.shownAt = performance.now();
  watch(current, nodes.filter((node) => node.tagName === "VIDEO"));
  if (position + 1 < view.total) picture("result", position + 1).catch(() => pictures.delete(`result-${position + 1}`));
}

/** Loops target and result together. The answer can be sent once they have played through. */
function watch(current, clips) {
  const ask = () => {
    if (current.asked === null || find('[data-text="check"]').textContent) return;
    write("check", `Attention check: choose ${current.asked} for all five questions.`);
  };
  const watched = () => {
    current.watched = true;
    ask();
    setNext("Next", true);
  };
  if (!clips.length) return watched();

  const button = find("[data-play]"); // for phones that refuse to play unasked
  const play = () => {
    button.hidden = true;
    for (const clip of clips) {
      clip.currentTime = 0;
      clip.play().catch(() => (button.hidden = !clip.isConnected));
    }
  };
  const result = clips.at(-1);
  button.onclick = play;
  result.onpause = () => (button.hidden = result.ended || !result.isConnected);
  result.ontimeupdate = () => trial === current && result.currentTime > result.duration / 2 && ask();
  result.onended = () => {
    if (trial !== current) return;
    watched();
    play();
  };
  setNext("Watch to the end first", false);
  play();
}

on(form, "submit", async () => {
  if (!trial.watched) return;
  const answers = new FormData(form);
  const open = scales.find((scale) => !answers.has(scale.dataset.scale));
  if (open) {
    open.querySelector("input").focus();
    throw new Error(`Still to answer: ${open.querySelector("strong").textContent}`);
  }
  const score = (name) => (answers.get(name) === "n" ? null : Number(answers.get(name)));
  const vote = {
    position: trial.answered,
    scores: Object.fromEntries(scales.map(({ dataset }) => [dataset.scale, score(dataset.scale)])),
    seconds: Math.min((performance.now() - trial.shownAt) / 1000, trial.seconds_allowed),
    comment: answers.get("comment"),
  };
  setNext("Saving…", false);
  questions.disabled = true;
  const view = await send("cast", { token, vote }).finally(() => {
    questions.disabled = false;
    setNext("Next", true);
  });
  render(view);
  if (!view.saved && view.answered > vote.position) {
    throw new Error("You had answered that item in another tab. Those answers count, and not these.");
  }
});

addEventListener("beforeunload", (event) => questions.disabled && !withdrawn && event.preventDefault());

// Coming back to this tab, catch up with what was answered in another.
document.addEventListener("visibilitychange", async () => {
  const shown = trial;
  if (document.hidden || !shown) return;
  const view = await send("resume", { study_id, token }).catch(complain);
  if (view?.answered > shown.answered && trial === shown && !questions.disabled) render(view);
});

form.addEventListener("keydown", (event) => {
  if (questions.disabled) return;
  const typing = event.target.name === "comment";
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !/^[0-5n]$/i.test(event.key)) return;
  const scale = event.target.closest("[data-scale]") ?? scales.find((each) => !each.querySelector(":checked"));
  const point = scale?.querySelector(`[value="${event.key.toLowerCase()}"]`);
  if (!point) return;
  event.preventDefault();
  point.checked = true;
  const next = scales[scales.indexOf(scale) + 1];
  (next?.querySelector(":checked") ?? next?.querySelector("input") ?? find("[data-next]")).focus();
});

on(find('[data-form="agree"]'), "submit", async () => show("instructions"));

on(section("instructions"), "submit", async () => {
  token = stored("getItem") ?? token;
  stored("setItem", token);
  render(await send("join", { study_id, token, agreed: find(".agree input").checked }));
});

on(find("[data-withdraw]"), "click", async () => {
  if (!confirm("Erase all your answers? This cannot be undone.")) return;
  await send("withdraw", { token });
  withdrawn = true;
  if (stored("getItem") === token) stored("removeItem");
  write("message", "");
  show("withdrawn");
});

on(find('[data-form="erase"]'), "submit", async (event) => {
  await send("withdraw_by_code", { study_id, code: event.target.elements.code.value });
  show("withdrawn");
});

on(find("[data-hand-over]"), "click", async () => {
  if (!confirm("Have you noted your completion code? It will not be shown again.")) return;
  stored("removeItem");
  location.reload();
});

async function start() {
  const view = await send("resume", { study_id, token });
  write("title", view.title);
  write("contact", view.contact);
  find('[data-if="contact"]').hidden = !view.contact;
  render(view);
}

if (study_id) {
  start().catch((error) => {
    show("no-study");
    complain(error);
  });
} else {
  show("no-study");
}
