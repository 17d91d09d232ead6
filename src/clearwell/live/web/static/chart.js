// Rows of series over one time axis, as SVG. The server has thinned the points, and a null among them is a gap.
import { findTimeTicks, findValueTicks, formatClock, formatDate, formatNumber } from "./ticks.js";

const TITLE = 30; // px above each row
const LEFT = 52;
const RIGHT = 12;
const AXIS = 28;
const TICK_WIDTH = 110;
const TICK_HEIGHT = 24;
const PADDING = 0.08; // of a row's range, above and below it
const MOST_DOTS = 150; // on a line
const NEAR = 12; // px within which a point is read out, and a drag is only a click
const DAY = 86400000;

export class Chart {
  // `moved(since, until)` is called when someone has zoomed or moved it.
  constructor(element, moved) {
    Object.assign(this, { element, moved, rows: [] });
    new ResizeObserver(() => this.rows.length && element.clientWidth !== this.width && this.#render()).observe(element);
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#point(event));
    element.addEventListener("pointerup", (event) => this.#release(event));
    element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.readout?.remove());
  }

  // A row has a name, a height and series, and may have limits and shaded periods.
  // A series has a name, a kind (its class, of which "measured" has no line) and points.
  draw(rows, { range, daily }) {
    const timed = (series) => ({ ...series, ...series.points, time: series.points.time.map(parseTime) });
    this.rows = rows.map((row) => ({ ...row, series: row.series.map(timed) }));
    const times = range?.map(parseTime) ?? this.rows.flatMap((row) => row.series.flatMap((series) => series.time));
    [this.first, this.last] = findExtent(times, range ? 0 : PADDING / 8, DAY);
    this.daily = daily;
    this.#render();
  }

  #place = (time) => LEFT + ((time - this.first) / (this.last - this.first)) * (this.width - LEFT - RIGHT);
  #findTime = (x) => this.first + ((x - LEFT) / (this.width - LEFT - RIGHT)) * (this.last - this.first);
  #findX = (event) => Math.min(Math.max(event.clientX - this.element.getBoundingClientRect().left, LEFT), this.width - RIGHT);

  #render() {
    this.width = this.element.clientWidth;
    const height = this.rows.reduce((sum, row) => sum + TITLE + row.height, 0);
    const picture = make("svg", { width: this.width, height: height + AXIS });
    for (const [time, label] of findTimeTicks(this.first, this.last, Math.max(this.width / TICK_WIDTH, 3))) {
      const x = this.#place(time);
      picture.append(make("line", { class: "grid", x1: x, x2: x, y1: TITLE, y2: height }));
      if (x < this.width - TICK_WIDTH / 4) picture.append(make("text", { class: "time", x, y: height + 18 }, label));
    }
    let top = 0;
    for (const row of this.rows) {
      picture.append(make("g", { transform: `translate(0 ${top + TITLE})` }, ...this.#drawRow(row)));
      top += TITLE + row.height;
    }
    this.selection = make("rect", { class: "selection", y: TITLE, height: height - TITLE });
    picture.append(this.selection);
    this.element.replaceChildren(picture);
  }

  *#drawRow({ name, height, series, limits = [], shaded = [] }) {
    const values = series.flatMap(({ value, lower = [], upper = [] }) => [...value, ...lower, ...upper]);
    const [low, high] = findExtent([...values, ...limits], PADDING, 1);
    const lift = (value) => (height * (high - value)) / (high - low);
    const across = (kind, y) => make("line", { class: kind, x1: LEFT, x2: this.width - RIGHT, y1: y, y2: y });
    yield make("text", { class: "name", x: LEFT, y: -7 }, name);
    for (const [value, label] of findValueTicks(low, high, Math.min(height / TICK_HEIGHT + 1, 7))) {
      yield across("grid", lift(value));
      yield make("text", { class: "value", x: LEFT - 6, y: lift(value) + 4 }, label);
    }
    const width = this.width - LEFT - RIGHT;
    const plot = make("svg", { x: LEFT, width, height, viewBox: `${LEFT} 0 ${width} ${height}` }); // which clips
    for (const [start, end] of shaded.map((period) => period.map((time) => this.#place(parseTime(time))))) {
      plot.append(make("rect", { class: "shaded", x: start, width: Math.max(end - start, 1), height }));
    }
    plot.append(...series.map((each) => this.#drawSeries(each, lift)));
    yield plot;
    yield* limits.map((limit) => across("limit", lift(limit)));
  }

  #drawSeries({ kind, time, value, lower, upper }, lift) {
    const locate = (values) => (row) => `${this.#place(time[row]).toFixed(1)} ${lift(values[row]).toFixed(1)}`;
    const group = make("g", { class: kind });
    const runs = splitAtGaps(value);
    if (lower) {
      const outline = (run) => `M${[...run.map(locate(upper)), ...run.map(locate(lower)).reverse()].join("L")}Z`;
      group.append(make("path", { class: "band", d: splitAtGaps(lower).map(outline).join("") }));
    }
    if (kind !== "measured") group.append(make("path", { d: runs.map((run) => `M${run.map(locate(value)).join("L")}`).join("") }));
    const dotted = runs.filter((run) => kind === "measured" || time.length <= MOST_DOTS || run.length === 1).flat();
    const size = kind === "measured" ? Math.min(Math.max(this.width / time.length, 2.5), 6) : 4;
    group.append(make("path", { class: "dots", "stroke-width": size, d: dotted.map((row) => `M${locate(value)(row)}h0`).join("") }));
    return group;
  }

  #press(event) {
    if (event.pointerType !== "mouse") return this.#point(event); // a finger reads values, and scrolls the page
    if (event.button || !this.rows.length) return;
    this.start = this.#findX(event);
    this.element.setPointerCapture(event.pointerId);
  }

  #point(event) {
    const x = this.#findX(event);
    this.readout?.remove();
    if (this.start === undefined) return this.#readOut(x, event.clientY - this.element.getBoundingClientRect().top);
    this.selection.setAttribute("x", Math.min(x, this.start));
    this.selection.setAttribute("width", Math.abs(x - this.start));
  }

  #release(event) {
    const [start, end] = [this.start, this.#findX(event)];
    this.start = undefined;
    this.selection?.removeAttribute("width");
    if (!(Math.abs(end - start) > NEAR)) return;
    const [from, to] = [start, end].map(this.#findTime);
    const times = event.shiftKey ? [this.first + from - to, this.last + from - to] : [Math.min(from, to), Math.max(from, to)];
    this.moved(...times.map((time) => new Date(time).toISOString().slice(0, 16)));
  }

  // Each series' point nearest to `x`, under its own time.
  #readOut(x, y) {
    const lines = [];
    let stamp;
    for (const series of this.rows.flatMap((row) => row.series)) {
      const distances = series.time.map((time, row) => (series.value[row] === null ? Infinity : Math.abs(this.#place(time) - x)));
      const row = distances.indexOf(Math.min(...distances));
      if (!(distances[row] <= NEAR)) continue;
      const time = series.time[row];
      const when = this.daily && time % DAY === 0 ? formatDate(time) : `${formatDate(time)} ${formatClock(time)}`;
      if (when !== stamp) lines.push(write("b", (stamp = when)));
      const interval = series.lower?.[row] == null ? "" : ` (${formatNumber(series.lower[row])} – ${formatNumber(series.upper[row])})`;
      lines.push(write("span", `${series.name}: ${formatNumber(series.value[row])}${interval}`));
      if (series.note?.[row]) lines.push(write("em", series.note[row]));
    }
    if (!lines.length) return;
    this.readout = write("div", ...lines);
    this.readout.className = "readout";
    this.element.append(this.readout);
    const left = x < this.width / 2 ? x + NEAR : x - NEAR - this.readout.offsetWidth;
    this.readout.style.translate = `${Math.max(Math.min(left, this.width - this.readout.offsetWidth), 0)}px ${y}px`;
  }
}

// Call `chosen(names)` when a tick changes in `list`, which allows at most `data-most` of them.
export function onTick(list, chosen) {
  list.addEventListener("change", ({ target }) => {
    if (ticked(list).length > Number(list.dataset.most)) target.checked = false;
    else chosen(ticked(list));
  });
}

export const ticked = (list) => [...list.querySelectorAll(":checked")].map((box) => box.value);

export async function fetchJson(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// The plant's clock is read as UTC, so that the browser's own zone shifts nothing.
const parseTime = (text) => Date.parse(text.length > 10 ? `${text.replace(" ", "T")}Z` : text);

// With a margin of this share of their range or, if they have none, with `otherwise`.
function findExtent(values, share, otherwise) {
  const known = values.filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b))) : [0, 0];
  const margin = high > low ? share * (high - low) : otherwise;
  return [low - margin, high + margin];
}

// The row numbers of each stretch between nulls.
function splitAtGaps(values) {
  const runs = [[]];
  values.forEach((value, row) => (value === null ? runs.push([]) : runs.at(-1).push(row)));
  return runs.filter((run) => run.length);
}

function make(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function write(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}
