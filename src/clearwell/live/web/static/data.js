// The wizard's chart of the columns that were read. Zooming in fills in the period to leave out.
import { Chart, fetchJson, onTick, ticked } from "./chart.js";

const ROW = 90; // px

const chart = new Chart(document.getElementById("chart"), zoom);
const columns = document.getElementById("columns");
const period = document.getElementById("exclude").elements;
let range;

async function redraw() {
  const query = new URLSearchParams(ticked(columns).map((name) => ["column", name]));
  chart.element.hidden = !query.size;
  if (!query.size) return;
  if (range) {
    query.set("since", range[0]);
    query.set("until", range[1]);
  }
  const found = await fetchJson(`${chart.element.dataset.source}?${query}`);
  const rows = found.map(({ name, points, shaded }) => ({ name, shaded, height: ROW, series: [{ name, kind: "reading", points }] }));
  chart.draw(rows, { range, daily: found.every((column) => column.daily) });
}

function zoom(...ends) {
  range = ends.length ? ends : undefined;
  [period.since.value, period.until.value] = range?.map((time) => time.slice(0, 10)) ?? ["", ""];
  redraw();
}

onTick(columns, redraw);
document.getElementById("whole").addEventListener("click", () => zoom());
redraw();
