// A sensor's trend. The address holds the view, and the page's live parts and the chart follow it.
import { Chart, fetchJson, onTick } from "./chart.js";
import { refresh } from "./refresh.js";

const MAIN_ROW = 260; // px
const INPUT_ROW = 70;

const chart = new Chart(document.getElementById("chart"), showBetween);
const dates = document.getElementById("dates");
const inputs = document.getElementById("inputs");
let drawn = "";

// The hidden part says which view the page shows, and changes with each reading.
async function redraw() {
  const wanted = document.querySelector("#drawn data");
  if (wanted.outerHTML === drawn || chart.element.matches(":active")) return;
  const trend = await fetchJson(wanted.value);
  if (!wanted.isConnected) return;
  drawn = wanted.outerHTML;
  const series = [
    { name: chart.element.dataset.predicted, kind: "predicted", points: trend.predictions },
    { name: chart.element.dataset.measured, kind: "measured", points: trend.results },
  ];
  const beneath = trend.inputs.map(({ name, points }) => ({ name, height: INPUT_ROW, series: [{ name, kind: "input", points }] }));
  chart.draw([{ name: trend.name, height: MAIN_ROW, series, limits: trend.limits }, ...beneath], trend);
  if (!dates.contains(document.activeElement)) {
    [dates.elements.since.value, dates.elements.until.value] = trend.range.map((time) => time.slice(0, 10));
  }
}

function show(query) {
  history.pushState(null, "", `?${query}`);
  refresh();
}

function showBetween(since, until) {
  const query = new URLSearchParams(location.search);
  query.delete("period");
  query.set("since", since);
  query.set("until", until);
  show(query);
}

function showInputs(names) {
  const query = new URLSearchParams(location.search);
  query.delete("input");
  for (const name of names.length ? names : [""]) query.append("input", name);
  show(query);
}

addEventListener("refreshed", redraw);
addEventListener("popstate", refresh);
addEventListener("click", (event) => {
  if (!event.target.matches("a[data-view]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(event.target.search.slice(1));
});
dates.addEventListener("submit", (event) => {
  event.preventDefault();
  showBetween(...[dates.elements.since.value, dates.elements.until.value].sort());
});
if (inputs) onTick(inputs, showInputs);
redraw();
