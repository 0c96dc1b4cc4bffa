// The lock on the Results page. A "change" asks the server to show the page; each of its events is checked again.

part("framed").hidden = window.top === window;
find("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  await call("POST", "owner", { secret: find("input").value }).then(refresh, (error) => {
    say(part("message"), sentence(error.message));
  });
});

let wasOwner;
start(() => {
  find("form").hidden = state.owner;
  if (state.owner && wasOwner === false) trigger("change");
  wasOwner = state.owner;
});
