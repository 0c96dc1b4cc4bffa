// The Compare page: choose methods, then see them side by side, with a divider between any two.

const PLOTS = { measures: "Each measure with its interval. The dashed line is no swap", tracking: "Mouth and eyes through the clip" };
const slot = new Slot("added");
const player = new Player(part("player"));
const sides = all(".sides select");
let settingUp = false;
let listed = null; // the work and comparison for which the methods were listed
let drawn = null; // the comparison on the page

on("sample", takeSample);
on("again", () => (settingUp = true));
on("compare", async () => {
  if (slot.activity) throw new Error("Wait until the file is in");
  const methods = all("input:checked", part("methods")).map((box) => box.value);
  await call("POST", "compare", { methods, tool: part("tool").value.trim(), consent: part("consent").checked });
  settingUp = false;
});
on("report", async () => save(await fileUrl("report"), "comparison.html"));
on("study", async () => {
  const { study } = await call("POST", "study");
  find('[data-part="study"] a').href = `results?study=${study}`;
  part("study").hidden = false;
});
const divider = find('[aria-label="Divider"]');
const moveDivider = () => find(".wipe").style.setProperty("--at", `${divider.value}%`);
divider.addEventListener("input", moveDivider);
for (const side of sides) side.addEventListener("change", drawSides);

async function listMethods() {
  const choice = ({ name, trains, missing }) => {
    const box = make("input", { type: "checkbox", value: name, disabled: Boolean(missing), checked: !missing && !trains });
    const note = missing ? `not available: ${missing}` : trains ? `trains first, for ${duration(trains)}` : "";
    return make("label", {}, box, make("span", {}, name, " ", make("span", { className: "quiet" }, note)));
  };
  const methods = await call("GET", "methods");
  const absent = methods.filter((method) => method.missing);
  const folded = make("details", {}, make("summary", { className: "quiet" }, `${absent.length} not available here`), ...absent.map(choice));
  folded.hidden = !absent.length;
  part("methods").replaceChildren(...methods.filter((method) => !method.missing).map(choice), folded);
}

function drawSides() {
  player.show(part("left"), sides[0].value);
  player.show(part("right"), sides[1].value);
}

function drawComparison({ clips, plots, divider: [middle, aspect], table: [heads, ...rows], notes }) {
  player.clear();
  find(".wipe").style.setProperty("--aspect", aspect);
  divider.value = 100 * middle;
  moveDivider();
  sides.forEach((side, index) => {
    side.replaceChildren(...clips.map(([name, value]) => make("option", { value }, name)));
    side.selectedIndex = index;
  });
  drawSides();
  const figure = (content, caption) => make("figure", {}, content, make("figcaption", {}, caption));
  part("all").replaceChildren(...clips.map(([name]) => figure(make("div", { className: "screen" }), name)));
  all(".screen", part("all")).forEach((screen, index) => player.show(screen, clips[index][1]));

  const cell = (text) => {
    const [, value, span] = text.match(/^(.*?)(?: \((\S+ to \S+)\))?$/);
    return make("td", {}, value, make("small", { className: "quiet" }, span ?? ""));
  };
  find("table").replaceChildren(
    make("tr", {}, ...heads.map((head) => make("th", { scope: "col" }, head))),
    ...rows.map(([name, ...cells]) => make("tr", {}, make("th", { scope: "row" }, name), ...cells.map(cell))),
  );
  part("notes").replaceChildren(...notes.map((note) => make("p", { className: "quiet" }, note)));
  part("plots").replaceChildren(...plots.map((role) => figure(make("img", { alt: PLOTS[role] }), sentence(PLOTS[role]))));
  all("img", part("plots")).forEach(async (image, index) => (image.src = await fileUrl(plots[index])));
  part("study").hidden = true;
}

start(() => {
  const { work, job, uploads, owner } = state;
  const comparison = work?.comparison;
  const choosing = Boolean(work?.method) && !job?.busy && (settingUp || !comparison || Boolean(job?.error));
  part("setup").hidden = !choosing;
  part("result").hidden = !comparison;
  button("again").hidden = choosing || !comparison || job?.busy;
  slot.draw();
  part("about-added").hidden = !uploads.added;
  button("study").disabled = !owner;
  const lasting = "A study keeps its own copy of these clips, until you delete it on the Results page.";
  say(part("about-study"), owner ? lasting : "Only the app's owner can make a study, after signing in on the Results page.");
  if (choosing && listed !== `${work.id} ${comparison?.id}`) {
    listed = `${work.id} ${comparison?.id}`;
    listMethods().catch((error) => say(part("message"), sentence(error.message)));
  }
  if (comparison && drawn !== comparison.id) {
    drawn = comparison.id;
    drawComparison(comparison);
  }
});
