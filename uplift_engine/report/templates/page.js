const CONFIG = { displayModeBar: false, responsive: true };
const waiting = new Set(document.querySelectorAll("figure[data-chart]"));

function draw(box) {
  if (!waiting.delete(box)) return;
  const { figure, slider } = JSON.parse(box.querySelector("script").textContent);
  const plot = box.querySelector(".plot");
  Plotly.newPlot(plot, figure.data, figure.layout, CONFIG);
  if (slider) connect(box, plot, slider);
}

// The slider and the field hold one amount: money, or a percentage of the units.
function connect(box, plot, slider) {
  const [range, field] = box.querySelectorAll("input");
  const scale = slider.hasCost ? 1 : 100;
  function show(source) {
    const x = Math.min(Math.max(source.value / scale, 0), slider.end);
    const amount = rounded(x * scale, slider.end * scale < 100 ? 2 : 0);
    const text = sentence(slider, x, source === field ? x * scale : amount);
    range.value = x * scale;
    if (source !== field) field.value = amount;
    range.setAttribute("aria-valuetext", text);
    box.querySelector("output").textContent = text;
    Plotly.relayout(plot, { "shapes[0].x0": x, "shapes[0].x1": x });
  }
  function alignWithAxis() {
    const [area, all] = [plot.querySelector(".nsewdrag"), plot].map((each) => each.getBoundingClientRect());
    Object.assign(range.style, { marginLeft: `${area.left - all.left - 8}px`, width: `${area.width + 16}px` });
  }
  for (const input of [range, field]) {
    input.max = slider.end * scale;
    input.addEventListener("input", () => show(input));
  }
  field.value = +(slider.start * scale).toFixed(slider.hasCost ? 2 : 0);
  range.value = slider.start * scale;
  plot.on("plotly_afterplot", alignWithAxis);
  show(range);
  alignWithAxis();
}

// The curve is straight between its points.
function valuesAt(points, x) {
  const below = points.findLast(([at]) => at <= x + 1e-9) ?? points[0];
  const above = points.find(([at]) => at > x + 1e-9) ?? below;
  const part = above === below ? 0 : Math.max(x - below[0], 0) / (above[0] - below[0]);
  return below.map((value, i) => (value === null || above[i] === null ? null : value + part * (above[i] - value)));
}

function sentence(slider, x, amount) {
  const [, share, gain, low, high] = valuesAt(slider.points, x);
  const hasRange = low !== null && high !== null && high > low;
  const places = hasRange ? 1 - Math.floor(Math.log10((high - low) / 2)) : 0;
  const signed = (value) => {
    const near = rounded(value, places);
    return ["-", "", "+"][Math.sign(near) + 1] + slider.gain.split("#").join(digits(Math.abs(near), Math.max(places, 0)));
  };
  const treated = `${rounded(share * 100, share < 0.1 ? 1 : 0)}% of ${slider.units}`;
  const budget = slider.cost.split("#").join(amount.toLocaleString("en-US"));
  return [
    slider.hasCost ? `A budget of ${budget} treats ${treated} and gives` : `Treating ${treated} gives`,
    ` ${signed(gain)} ${slider.gainName}`,
    hasRange ? ` (95% range: ${signed(low)} to ${signed(high)}).` : ".",
    x > slider.paysUntil * 1.001 ? " Stopping earlier is expected to earn more." : "",
  ].join("");
}

const rounded = (value, places) => +(Math.round(value * 10 ** places) / 10 ** places).toFixed(Math.max(places, 0)) + 0;
const digits = (value, places) => value.toLocaleString("en-US", { minimumFractionDigits: places, maximumFractionDigits: places });

// One chart a turn, so that the first screen can be read and scrolled at once.
(function drawNext() {
  const [box] = waiting;
  if (!box) return document.body.classList.add("drawn");
  draw(box);
  setTimeout(drawNext);
})();

// A printed page is laid out too late to redraw for, so each chart is scaled to fit it.
addEventListener("beforeprint", () => {
  waiting.forEach(draw);
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
});
