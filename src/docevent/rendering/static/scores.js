// The evaluation report. The first record contains the scores, and each remaining record is an error.

const [scores, ...errors] = records;
const typeNames = scores.types.map(([name]) => name);
const HUES = { gold: 85, predicted: 250, trigger: 155, mention: 155, correct: 155, error: 25 };
const [FALSE_NEGATIVE, FALSE_POSITIVE, WRONG_BOUNDARIES] = ["False negative", "False positive", "Wrong boundaries"];
/** `confusionKind` is the kind of error in which a span has another label. */
const TASKS = {
  triggers: { labelName: "Type", confusionKind: "Wrong type", kinds: [FALSE_NEGATIVE, FALSE_POSITIVE, "Wrong type", WRONG_BOUNDARIES] },
  arguments: { labelName: "Role", confusionKind: "Wrong role", kinds: [FALSE_NEGATIVE, FALSE_POSITIVE, "Wrong role", WRONG_BOUNDARIES] },
  realis: { labelName: "Label", confusionKind: "Wrong label", kinds: ["Wrong label"] },
  coreference: { labelName: "Type", kinds: ["Missing link", "Wrong link"] },
};
const ERRORS_PER_PAGE = 50;

/** Matches the CLI: Python rounds 6.25 half to even (6.2), which is the only case in which toFixed differs. */
const formatPercentage = (ratio) => (100 * ratio - ((100 * ratio) % 1 === 0.25 ? 0.01 : 0)).toFixed(1);
const createHeaderCell = (scope, name) => createElement("th", { scope, title: name }, createElement("bdi", {}, name));
const createRow = (name, cells) => createElement("tr", {}, createHeaderCell("row", name), ...cells);

function renderTable(table, columnNames, rows) {
  const headerRow = createElement("tr", {}, ...columnNames.map((name) => createHeaderCell("col", name)));
  return setChildren(table, [createElement("thead", {}, headerRow), setChildren(createElement("tbody"), rows)]);
}

function renderMetrics(table, title, metricEntries) {
  const rows = metricEntries.map(([name, { precision, recall, f1, correct, predicted, gold }]) => {
    const counts = [correct, predicted, gold].map((count) => (count == null ? "" : formatNumber(count)));
    const values = [...[precision, recall, f1].map(formatPercentage), ...counts];
    return createRow(name, values.map((value) => createElement("td", {}, value)));
  });
  return renderTable(table, [title, "Precision", "Recall", "F1", "Correct", "Predicted", "Gold"], rows);
}

function renderSummary() {
  const { documents, match, candidates, classification, identification, macro, interval, missing, ignored } = scores;
  const protocol = candidates ? "on candidates" : `${match} match${scores.gold_triggers ? ", gold triggers" : ""}`;
  getElement("protocol").textContent = `${formatCount(documents, "document")}, ${protocol}`;
  const metrics = { Classification: classification, Identification: identification, "Macro average": macro };
  renderMetrics(getElement("summary"), "Metric", Object.entries(metrics));
  const footnotes = [
    scores.has_trigger_scores && interval && `95% interval of classification F1: ${interval.map(formatPercentage).join(" to ")}.`,
    missing && `No prediction for ${formatCount(missing, "document")}, whose events count as false negatives.`,
    ignored && `Ignored ${formatCount(ignored, "prediction")} without a gold document.`,
  ];
  getElement("footnotes").textContent = footnotes.filter(Boolean).join(" ");
}

/** The first row of the first table has the headline metric. */
function renderTask({ documents, interval, tables }) {
  const [summary, breakdown] = tables.map(({ title, rows }) => {
    const table = createElement("table", { className: "metrics", ariaLabel: title });
    return createElement("div", { className: "scroll", tabIndex: 0 }, renderMetrics(table, title, rows));
  });
  const { title, rows } = tables[0];
  const heading = createElement("h2", {}, title, " ", createElement("small", {}, formatCount(documents, "document")));
  const footnote = interval && `95% interval of ${rows[0][0]} F1: ${interval.map(formatPercentage).join(" to ")}.`;
  return createElement("section", { className: "card" }, heading, summary, createElement("p", { className: "muted" }, footnote), breakdown);
}

/** The type of the last row (false positives) and of the last column (false negatives) is null. */
function renderConfusionMatrix() {
  const getKey = (gold, predicted) => JSON.stringify([gold, predicted]);
  const counts = new Map([
    ...scores.types.map(([name, { correct }]) => [getKey(name, name), correct]),
    ...scores.confusions.map(({ gold, predicted, count }) => [getKey(gold, predicted), count]),
  ]);
  const maxCount = [...counts.values()].reduce((a, b) => Math.max(a, b));
  const createCell = (gold, predicted) => {
    const count = counts.get(getKey(gold, predicted));
    if (!count) return createElement("td");
    const cell =
      gold === predicted
        ? setHue(createElement("td", { className: "correct", title: "Correct" }, formatNumber(count)), HUES.correct)
        : setHue(createElement("td", {}, createFilterButton(gold, predicted, count)), HUES.error);
    cell.style.setProperty("--intensity", Math.sqrt(count / maxCount));
    return cell;
  };
  const types = [...typeNames, null];
  const rows = types.map((gold) =>
    createRow(gold ?? "(false positive)", types.map((predicted) => createCell(gold, predicted))),
  );
  renderTable(getElement("matrix"), ["Gold", ...typeNames, "(false negative)"], rows);
}

function createFilterButton(gold, predicted, count) {
  const title = `${formatNumber(count)}: gold ${gold ?? "none"}, predicted ${predicted ?? "none"}`;
  const onclick = () => {
    const kind = !predicted ? FALSE_NEGATIVE : !gold ? FALSE_POSITIVE : TASKS.triggers.confusionKind;
    setState(new URLSearchParams({ task: "triggers", kind, label: gold ?? predicted, predicted: (gold && predicted) ?? "" }));
    writeUrlState(getState());
    getElement("errors-heading").focus();
    getElement("errors-heading").scrollIntoView();
  };
  return createElement("button", { title, ariaLabel: title, onclick }, formatNumber(count));
}

function renderError({ kind, document: documentName, start, excerpts }) {
  const createSpan = ({ start, end, side, label }) => {
    const tag = createElement("span", { className: "tag" }, `${side}: `, createElement("bdi", {}, label));
    return { start, end, hue: HUES[side], label: tag };
  };
  const locationLabel = createElement("p", { className: "muted" }, createElement("bdi", {}, documentName), ` at ${start}`);
  const texts = excerpts.map(({ text, offset, spans }) => renderExcerpt(text, offset, spans.map(createSpan)));
  const comparison = kind === WRONG_BOUNDARIES ? renderSpanTexts(excerpts) : [];
  return createElement("li", {}, createElement("div", {}, createElement("b", {}, kind), locationLabel), createElement("div", {}, ...texts, ...comparison));
}

/** Overlapping highlights don't show where each span starts, so this quotes them. */
function renderSpanTexts(excerpts) {
  return ["gold", "predicted"].map((side) => {
    const { text, offset, spans } = excerpts.find(({ spans }) => spans.some((span) => span.side === side));
    const { start, end } = spans.find((span) => span.side === side);
    const spanText = [...text].slice(start - offset, end - offset).join("");
    return createElement("span", { className: "muted span-text" }, `${side} `, createElement("q", { dir: "auto" }, spanText));
  });
}

/** The scores count an error of wrong boundaries as both a false negative and a false positive, so those kinds list it. */
function matchesFilters(error, { kind, label, predicted }) {
  const side = { [FALSE_NEGATIVE]: "gold", [FALSE_POSITIVE]: "predicted" }[kind];
  if (kind && error.kind !== kind && !(side && error.kind === WRONG_BOUNDARIES)) return false;
  if (predicted && error.predicted !== predicted) return false;
  const labels = predicted ? [error.gold] : side ? [error[side]] : [error.gold, error.predicted];
  return !label || labels.includes(label);
}

const paginator = new Paginator(getElement("errors"), ERRORS_PER_PAGE, renderError);
const errorsByTask = Map.groupBy(errors, (error) => error.task);
const taskNames = [...(scores.has_trigger_scores ? ["triggers"] : []), ...scores.tasks.map((task) => task.name)];
const FILTER_IDS = ["task", "kind", "label", "predicted"];

function getState() {
  const filters = FILTER_IDS.map(getElement).filter((filter) => filter.selectedIndex > 0);
  return new URLSearchParams(filters.map((filter) => [filter.id, filter.value]));
}

/** Sets the controls from `state`, dropping the values that don't apply to its task and kind, and lists the errors. */
function setState(state) {
  setControlValue(getElement("task"), state.get("task"));
  const task = getElement("task").value;
  const { labelName, kinds, confusionKind } = TASKS[task];
  const taskErrors = errorsByTask.get(task) ?? [];
  const labels = task === "triggers" ? typeNames : [...new Set(taskErrors.flatMap((error) => [error.gold, error.predicted]))].filter(Boolean).sort();
  const isConfusion = state.get("kind") === confusionKind;
  const filters = {};
  for (const [id, values] of Object.entries({ kind: kinds, label: labels, predicted: isConfusion ? labels : [] })) {
    const select = setChildren(getElement(id), [new Option("Any", ""), ...values.map((value) => new Option(value, value))]);
    setControlValue(select, state.get(id));
    filters[id] = select.value;
  }
  getElement("label-name").textContent = labelName;
  getElement("predicted-filter").hidden = !isConfusion;
  getElement("task-note").hidden = task === "triggers";
  const visibleErrors = taskErrors.filter((error) => matchesFilters(error, filters));
  getElement("counts").textContent = formatPartialCount(visibleErrors.length, taskErrors.length, "error");
  paginator.setItems(visibleErrors);
}

function applyControls() {
  setState(getState());
  writeUrlState(getState());
}

getElement("filters").onchange = applyControls;
getElement("reset").onclick = () => {
  for (const id of FILTER_IDS.slice(1)) getElement(id).value = "";
  applyControls();
};
setChildren(getElement("task"), taskNames.map((name) => new Option(name[0].toUpperCase() + name.slice(1), name)));
getElement("task-filter").hidden = taskNames.length === 1 && scores.has_trigger_scores;
renderSummary();
setChildren(getElement("tasks"), scores.tasks.map(renderTask));
if (scores.has_trigger_scores) {
  renderMetrics(getElement("by-type"), "Type", scores.types);
  renderConfusionMatrix();
} else {
  for (const element of document.querySelectorAll(".triggers")) element.remove();
}
setState(readUrlState());
watchUrlState(setState);
