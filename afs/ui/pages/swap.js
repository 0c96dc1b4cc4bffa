// The Swap page has two views: the uploads, and the result.

const MORE_SECONDS = 60;
const CAPTIONS = {
  warp: "First look: our plain warp of the face, with no network",
  amazingfs: "AmazingFS, the paper's generator",
  guided: "Guided: our method, which refines a warp with the paper's blocks",
};
const slots = [new Slot("source"), new Slot("target")];
const player = new Player(part("player"));
const maskBox = find("input", part("mask"));
const budget = find("select", part("budget"));
let settingUp = false; // the visitor has a result, but asked for the uploads

const moreSeconds = () => Math.min(MORE_SECONDS, state.work.allowance);

on("sample", async () => (await takeSample()) && (settingUp = false));
on("again", () => {
  settingUp = true;
  part("consent").checked = false;
  player.play(false);
});
on("back", () => (settingUp = false));
on("swap", async () => {
  if (slots.some((slot) => slot.activity)) throw new Error("Wait until both files are in");
  const missing = slots.find((slot) => !state.uploads[slot.role]);
  if (missing) throw new Error(`Add a clip or photo to “${missing.root.ariaLabel}” first`);
  if (!part("consent").checked) throw new Error("Tick the box if everyone shown is an adult who agreed");
  if (!mayReplace()) return;
  const [source_face, target_face] = slots.map((slot) => slot.face);
  await call("POST", "swap", { consent: part("consent").checked, seconds: +budget.value, source_face, target_face });
  settingUp = false;
  player.seek(0, true);
});
on("train", () => call("POST", "train", { seconds: moreSeconds() }));
on("download", async () => save(await fileUrl("after"), `face-swap${state.work.files.after.suffix}`));
on("model", async () => save(URL.createObjectURL(await call("GET", "files/model")), "afs-model.zip"));
maskBox.addEventListener("change", () => drawResult());

function drawSetup() {
  const { policy, uploads, closed } = state;
  slots.forEach((slot) => slot.draw());
  say(part("closed"), sentence(closed));
  const limits = `Clips can be up to ${policy.media.seconds} seconds and ${policy.media.file_bytes / 1e6} MB.`;
  say(part("limits"), policy.is_public ? limits : "A model that you downloaded earlier can stand in for the new face.");
  for (const option of budget.options) option.hidden = option.disabled = option.value > policy.training_seconds;
  part("budget").hidden = uploads.source?.kind === "model";
}

function drawResult() {
  const { method, files, training, is_sample } = state.work;
  const masked = maskBox.checked && files.mask;
  player.show(part("before"), masked ? "mask" : "before");
  player.show(part("after"), "after");
  say(part("before-caption"), masked ? "Blue is replaced. Orange covers the face, and is kept." : "Original");
  say(part("method"), CAPTIONS[method] ?? method);
  part("mask").hidden = !files.mask;
  part("credit").hidden = !is_sample;
  button("train").hidden = state.job?.busy || (!training.left && moreSeconds() < 1);
  say(button("train"), training.left ? "Continue training" : `Train ${duration(moreSeconds())} more`);
  part("training").hidden = !training.preview;
  if (!training.preview) return;
  if (part("preview").src !== training.preview) part("preview").src = training.preview;
  say(part("step"), `The target above, and the network's swap below. Step ${training.step}.`);
  drawCurves(part("curves"), training.history);
}

start(() => {
  const [busy, hasResult] = [Boolean(state.job?.busy), Boolean(state.work?.files.after)];
  const showsResult = hasResult && (busy || !settingUp);
  part("setup").hidden = busy || showsResult;
  part("result").hidden = !showsResult;
  button("sample").hidden = part("setup").hidden;
  button("again").hidden = busy || !showsResult;
  button("back").hidden = showsResult || !hasResult;
  drawSetup();
  if (showsResult) drawResult();
  else if (!hasResult) player.clear();
});
