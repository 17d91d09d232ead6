// Round values for an axis, and their labels in the page's language. Times are the plant's clock, held as UTC.
const MINUTE = 60000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TIME_STEPS = [1, 2, 5, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080, 20160].map((minutes) => minutes * MINUTE);
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 600];

const page = document.documentElement.lang;
const locale = page === "en" ? "en-GB" : page; // the day before the month, as on the rest of the page
const dateFormat = (parts) => (time) => new Date(time).toLocaleString(locale, { ...parts, timeZone: "UTC" });

export const formatNumber = new Intl.NumberFormat(locale, { maximumSignificantDigits: 4 }).format;
export const formatDate = dateFormat({ day: "numeric", month: "short", year: "numeric" });
export const formatClock = (time) => new Date(time).toISOString().slice(11, 16);
const formatDay = dateFormat({ day: "numeric", month: "short" });
const formatMonth = dateFormat({ month: "short", year: "numeric" });
const formatTick = new Intl.NumberFormat(locale, { maximumSignificantDigits: 10 }).format;
const formatLargeTick = new Intl.NumberFormat(locale, { maximumSignificantDigits: 5, notation: "compact" }).format;

// At most `most` pairs of a value and its label.
export function findValueTicks(low, high, most) {
  const least = (high - low) / most;
  const step = [1, 2, 5, 10].map((size) => size * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least);
  const format = Math.max(-low, high) < 1e5 ? formatTick : formatLargeTick;
  return listMultiples(low, high, step).map((value) => [value, format(value + 0)]); // -0 + 0 is 0
}

export function findTimeTicks(first, last, most) {
  const step = TIME_STEPS.find((size) => size * most >= last - first);
  if (step) return listMultiples(first, last, step).map((time) => [time, time % DAY ? formatClock(time) : formatDay(time)]);
  const [start, end] = [first, last].map((time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth());
  const months = MONTH_STEPS.find((size) => size * most >= end - start) ?? MONTH_STEPS.at(-1);
  const times = listMultiples(start, end, months).map((month) => Date.UTC(Math.floor(month / 12), month % 12));
  return times.filter((time) => time >= first).map((time) => [time, formatMonth(time)]);
}

function listMultiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => (first + place) * step);
}
