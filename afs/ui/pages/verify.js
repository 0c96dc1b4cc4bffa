// The Verify page.

const MANIFESTS = { valid: "Valid", invalid: "Invalid: the file has changed since it was signed", absent: "None" };
const input = find('input[type="file"]');

function drawMarks(name, marks) {
  const rows = {
    File: name,
    Watermark: marks.watermark ? "Found" : "Not found",
    "C2PA manifest": MANIFESTS[marks.c2pa],
    "Signer, by their own account": marks.signer,
    "Consent, as stated": marks.consent && `${marks.consent.statement} (${marks.consent.date})`,
  };
  const isSwap = marks.watermark || marks.consent;
  say(part("verdict"), isSwap ? "This file is marked as a face swap" : "No mark of afs was found");
  const row = ([title, text]) => make("tr", {}, make("th", { scope: "row" }, title), make("td", {}, text));
  find("tbody").replaceChildren(...Object.entries(rows).filter(([, text]) => text).map(row));
  part("findings").hidden = false;
}

part("choose").addEventListener("click", () => input.click());
takeFiles(find(".slot"), input, async (file) => {
  if (part("choose").disabled) return;
  part("choose").disabled = part("findings").hidden = true;
  say(part("message"), "");
  try {
    drawMarks(file.name, await send("verify", file, (text) => say(part("note"), text)));
  } catch (error) {
    say(part("message"), sentence(error.message));
  }
  say(part("note"), "Drop a clip or photo here");
  part("choose").disabled = false;
});
start(() => {});
