// What every page shares. Gradio runs it with `element`, the page's root. The server holds all state (api.py).

const find = (selector, root = element) => root.querySelector(selector);
const all = (selector, root = element) => [...root.querySelectorAll(selector)];
const part = (name, root = element) => find(`[data-part="${name}"]`, root);
const button = (name) => find(`[data-do="${name}"]`);
const make = (tag, properties = {}, ...children) => {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
};
const say = (node, text) => node.textContent !== (text ?? "") && (node.textContent = text ?? "");
const sentence = (text) => text && `${text}.`;
const SILENT = "The server is not answering";

/** Where a browser forbids storage, the token lasts as long as the page. */
function visitorToken() {
  const bytes = [...crypto.getRandomValues(new Uint8Array(24))];
  const fresh = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    return (localStorage["afs-visitor"] ??= fresh);
  } catch {
    return fresh;
  }
}
const token = visitorToken();

/** XMLHttpRequest, because `fetch` does not tell how far an upload has come. */
function call(method, path, body, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, `${window.gradio_config.root.replace(/\/$/, "")}/afs/${path}`);
    request.setRequestHeader("afs-visitor", token);
    request.responseType = "blob";
    if (progress) request.upload.onprogress = (event) => progress(event.loaded / event.total);
    request.onerror = () => reject(new Error(SILENT));
    request.onload = async () => {
      const isJson = request.response.type.startsWith("application/json");
      const reply = isJson ? JSON.parse(await request.response.text()) : request.response;
      if (request.status === 200) resolve(reply);
      else reject(new Error(reply.detail ?? `The server answered with error ${request.status}`));
    };
    request.send(!body || body instanceof Blob ? body : new Blob([JSON.stringify(body)], { type: "application/json" }));
  });
}

let state;
let complaint = null; // about the last thing that the visitor did
let draw = () => {};
let timer;
let asked = 0;

async function refresh() {
  const mine = ++asked;
  const reply = await call("GET", "state").catch(() => null);
  if (mine !== asked || !element.isConnected) return;
  clearTimeout(timer);
  if (!reply || reply.starting || reply.job?.busy) timer = setTimeout(refresh, 1000);
  if (!reply) return part("message") && say(part("message"), `${SILENT}. This page keeps trying.`);
  state = reply;
  drawShared();
  draw();
}

/** Draw the page now, and whenever the state may have changed. */
function start(drawPage) {
  draw = drawPage;
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  refresh();
}

async function send(path, file, progress) {
  const room = state?.policy.media.file_bytes ?? Infinity;
  if (file.size > room) throw new Error(`${file.name}: the file is over the limit of ${room / 1e6} MB`);
  const tell = (share) => progress(share < 1 ? `Uploading, ${Math.floor(100 * share)}%` : "Checking…");
  tell(0);
  return call("PUT", `${path}?name=${encodeURIComponent(file.name)}`, file, tell);
}

/** Runs `action` when a button is pressed. A double click acts once, and a refusal is shown. */
function on(name, action) {
  let running = false;
  button(name)?.addEventListener("click", async () => {
    if (running) return;
    running = true;
    complaint = null;
    try {
      await action();
    } catch (error) {
      complaint = error.message;
    }
    await refresh();
    if (complaint) part("message")?.scrollIntoView({ block: "nearest" });
    running = false;
  });
}

function takeFiles(zone, input, take) {
  input.addEventListener("change", () => {
    if (input.files[0]) take(input.files[0]);
    input.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files[0]) take(event.dataTransfer.files[0]);
    });
  }
}

const fetched = new Map(); // role -> {version, url}

/** One of the visitor's files, as an address that works in this tab alone. */
function fileUrl(role) {
  const { version } = state.work.files[role];
  if (fetched.get(role)?.version !== version) {
    const free = (old) => setTimeout(URL.revokeObjectURL, 60_000, old); // it plays on until the new one is here
    fetched.get(role)?.url.then(free, () => {});
    const url = call("GET", `files/${role}`).then(URL.createObjectURL);
    url.catch(() => fetched.delete(role));
    fetched.set(role, { version, url });
  }
  return fetched.get(role).url;
}

const save = (href, download) => make("a", { href, download }).click();

function duration(seconds) {
  const [size, unit] = seconds >= 3600 ? [3600, "hour"] : seconds >= 90 ? [60, "minute"] : [1, "second"];
  const count = Math.max(Math.round(seconds / size), 1);
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

function describe(job, training) {
  if (job.stopping) return "Stopping…";
  const left = training?.active && training.left ? `, about ${duration(training.left * job.sharing)} left` : "";
  return `${job.stage}${left}${job.place ? `. Waiting for a turn: you are number ${job.place} in line.` : "…"}`;
}

function drawShared() {
  const { job, work, policy } = state;
  const kept = `They are deleted ${duration(policy.keep_seconds)} after your last visit, or when the app stops.`;
  if (part("keeping")) say(part("keeping"), `Only this browser can open your files. ${kept}`);
  if (!part("status")) return;
  part("status").hidden = !job?.busy;
  if (job?.busy) {
    say(part("stage"), describe(job, work?.training));
    const bar = find("progress");
    if (job.fraction === null) bar.removeAttribute("value");
    else bar.value = job.fraction;
  }
  say(part("message"), sentence(complaint ?? job?.error));
  if (part("needs-swap")) part("needs-swap").hidden = Boolean(work?.method || job?.busy);
}

const mayReplace = () => !state?.work?.is_worked_on || confirm("This replaces your result, model and annotations. Go on?");

on("stop", () => call("POST", "stop"));
on("erase", async () => {
  if (!confirm("Delete your uploads, your model and your results now?")) return;
  await call("DELETE", "visitor");
  location.reload();
});
const takeSample = async () => mayReplace() && (await call("POST", "sample"), true);
