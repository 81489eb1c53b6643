// Dates, and the chart of event counts over time. A day is a string YYYY-MM-DD, so days compare as strings.

const DAY_MILLISECONDS = 86_400_000;
const MAX_BAR_COUNT = 100;
const DATE_PATTERN = /^(\d{4})(?:-W(\d\d)|[-/](\d\d)(?:[-/](\d\d))?)?(?:$|[T ]|-WE$)/;

const formatDay = (time) => new Date(time).toISOString().slice(0, 10);
const formatYear = (year) => String(year).padStart(4, "0");
const periodCache = new Map();

/** Returns the `first` and `last` day of an ISO 8601 year, month, week or day, or null for any other value. */
function getPeriod(date) {
  if (!periodCache.has(date)) periodCache.set(date, parsePeriod(date));
  return periodCache.get(date);
}

function parsePeriod(date) {
  const [, year, week, month, day] = DATE_PATTERN.exec(date) ?? [];
  const first = `${year}-${month ?? "01"}-${day ?? "01"}`;
  const start = new Date(first);
  if (!year || isNaN(start) || formatDay(start) !== first) return null;
  if (week) {
    const daysToMonday = 3 - ((start.getUTCDay() + 2) % 7) + 7 * (week - 1); // week 1 contains January 4
    const [monday, sunday] = [0, 6].map((days) => formatDay(+start + (daysToMonday + days) * DAY_MILLISECONDS));
    return { first: monday, last: sunday };
  }
  if (day) return { first, last: first };
  return { first, last: month ? formatDay(start.setUTCMonth(+month, 0)) : `${year}-12-31` };
}

function createYearUnit(name, yearCount) {
  return {
    name,
    getIndex: (day) => Math.floor(day.slice(0, 4) / yearCount),
    getLabel: (index) => [...new Set([index * yearCount, (index + 1) * yearCount - 1])].map(formatYear).join("–"),
  };
}

/** From fine to coarse. `getIndex` numbers a unit's bins consecutively, and a label is one or two ISO dates. */
const TIME_UNITS = [
  { name: "day", getIndex: (day) => Date.parse(day) / DAY_MILLISECONDS, getLabel: (index) => formatDay(index * DAY_MILLISECONDS) },
  {
    name: "month",
    getIndex: (day) => 12 * day.slice(0, 4) + (day.slice(5, 7) - 1),
    getLabel: (index) => `${formatYear(Math.floor(index / 12))}-${String((index % 12) + 1).padStart(2, "0")}`,
  },
  createYearUnit("year", 1),
  createYearUnit("decade", 10),
  createYearUnit("century", 100),
];

/** A row whose period spans several bins is in none of them. */
function computeHistogram(rows) {
  const countsByPeriod = countBy(rows, (row) => row.period);
  countsByPeriod.delete(null);
  if (!countsByPeriod.size) return { bins: [] };
  const periods = [...countsByPeriod.keys()];
  const first = periods.reduce((day, period) => (period.first < day ? period.first : day), periods[0].first);
  const last = periods.reduce((day, period) => (period.last > day ? period.last : day), periods[0].last);
  const isInOneBin = (period, { getIndex }) => getIndex(period.first) === getIndex(period.last);
  const unit = TIME_UNITS.find(
    (unit) => unit.getIndex(last) - unit.getIndex(first) < MAX_BAR_COUNT && periods.some((period) => isInOneBin(period, unit)),
  );
  if (!unit) return { bins: [] };
  const firstIndex = unit.getIndex(first);
  const length = unit.getIndex(last) - firstIndex + 1;
  const bins = Array.from({ length }, (_, index) => ({ label: unit.getLabel(firstIndex + index), count: 0 }));
  for (const [period, count] of countsByPeriod) {
    if (isInOneBin(period, unit)) bins[unit.getIndex(period.first) - firstIndex].count += count;
  }
  return { unit, bins };
}

/** `onSelect` receives the first and the last day of a bar that the user selects. */
function renderTimeline(rows, onSelect) {
  const { unit, bins } = computeHistogram(rows);
  const maxCount = Math.max(0, ...bins.map((bin) => bin.count));
  const bars = bins.map(({ label, count }) => {
    if (!count) return createElement("span");
    const title = `${label}: ${formatCount(count, "event")}`;
    const periods = label.split("–").map(getPeriod);
    const onclick = () => onSelect(periods[0].first, periods.at(-1).last);
    const bar = createElement("button", { title, ariaLabel: title, tabIndex: -1, onclick }); // the date inputs serve the keyboard
    bar.style.setProperty("--ratio", count / maxCount);
    return bar;
  });
  setChildren(getElement("timeline-bars"), bars);
  const axisLabels = new Set([bins[0], bins.length > 4 && bins.length % 2 && bins[bins.length >> 1], bins.at(-1)].filter(Boolean));
  setChildren(getElement("timeline-axis"), [...axisLabels].map((bin) => createElement("span", {}, bin.label)));
  getElement("timeline").style.setProperty("--bar-count", bins.length);
  const omittedCount = rows.length - bins.reduce((sum, bin) => sum + bin.count, 0);
  const notes = [
    unit ? `Events per ${unit.name}, at most ${formatNumber(maxCount)}.` : "No dated events.",
    unit && omittedCount && `Not shown: ${formatNumber(omittedCount)} without a known ${unit.name}.`,
  ];
  getElement("timeline-caption").textContent = notes.filter(Boolean).join(" ");
}
