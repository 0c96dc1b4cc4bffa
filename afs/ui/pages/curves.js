// Loss curves: one small chart for each loss, since their scales differ.

function drawCurves(root, history) {
  const names = Object.keys(history.at(-1)).filter((name) => name !== "step");
  names.sort((a, b) => (b === "total") - (a === "total"));
  const [first, last] = [history[0].step, history.at(-1).step];
  const chart = (name) => {
    const rows = history.filter((row) => name in row);
    const values = rows.map((row) => row[name]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const place = (row) => [(row.step - first) / (last - first || 1), (high - row[name]) / (high - low || 1)];
    const innerHTML = `<svg viewBox="0 -0.05 1 1.1" preserveAspectRatio="none" aria-hidden="true">
      <polyline points="${rows.map(place).join(" ")}" vector-effect="non-scaling-stroke"/></svg>`;
    const title = `${name}: ${values.at(-1).toPrecision(3)}`;
    return make("div", {}, make("span", { className: "quiet" }, title), make("div", { innerHTML }));
  };
  root.replaceChildren(...names.map(chart));
}
