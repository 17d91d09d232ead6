// A tag's trend. Zooming in fetches that stretch in full.
import { Chart, fetchJson } from "./chart.js";

const HEIGHT = 220; // px

const chart = new Chart(document.getElementById("chart"), (since, until) => redraw(`&${new URLSearchParams({ since, until })}`));

async function redraw(query = "") {
  const trend = await fetchJson(chart.element.dataset.source + query);
  const { name, points, limits } = trend;
  chart.draw([{ name, limits, height: HEIGHT, series: [{ name, kind: "reading", points }] }], trend);
}

redraw();
