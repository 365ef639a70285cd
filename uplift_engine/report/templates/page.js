const CONFIG = { displayModeBar: false, responsive: true };
const waiting = new Set(document.querySelectorAll("figure[data-chart]"));

function draw(box) {
  if (!waiting.delete(box)) return;
  const { figure, stops } = JSON.parse(box.querySelector("script").textContent);
  const plot = box.querySelector(".plot");
  Plotly.newPlot(plot, figure.data, figure.layout, CONFIG);
  box.querySelector("input")?.addEventListener("input", (event) => {
    const stop = stops[event.target.value];
    box.querySelector("output").textContent = stop.text;
    Plotly.relayout(plot, { "shapes[0].x0": stop.x, "shapes[0].x1": stop.x });
  });
}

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
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
});
