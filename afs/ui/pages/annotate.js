// The Annotate page, above the editor. A "change" tells the editor whose frames to open.

let opened = null;

on("sample", takeSample);
on("tune", () => call("POST", "fine-tune"));

start(() => {
  const { work, job } = state;
  button("tune").hidden = !work?.method;
  button("tune").disabled = Boolean(job?.busy);
  if (work?.method && opened !== work.id) {
    opened = work.id;
    trigger("change", { token });
  }
  part("difference").hidden = !work?.files.tuned;
  for (const role of work?.files.tuned ? ["untuned", "tuned"] : []) {
    fileUrl(role).then((url) => part(role).src !== url && (part(role).src = url));
  }
});
