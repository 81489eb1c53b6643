// The explorer's filter controls. Their state is a URLSearchParams, without the parameters that have their default.

const MAX_LISTED_LABELS = 6;
const INPUT_IDS_BY_PARAMETER = { q: "search", role: "role", argument: "argument-search", from: "date-from", to: "date-to" };
const CHECKBOX_IDS_BY_PARAMETER = { merge: "merge", "require-events": "require-events" };

class CheckboxGroup {
  #checkboxes = new Map();

  constructor(parameter, containerId) {
    Object.assign(this, { parameter, container: getElement(containerId) });
  }

  /** Returns the label element of each value. */
  setValues(values) {
    this.#checkboxes = new Map(values.map((value) => [value, createElement("input", { type: "checkbox", autocomplete: "off" })]));
    const labels = values.map((value) => createElement("label", {}, this.#checkboxes.get(value), createElement("bdi", {}, value)));
    setChildren(this.container, labels);
    return labels;
  }

  /** Returns null if every value is checked. */
  getSelection() {
    const values = [...this.#checkboxes.keys()].filter((value) => this.#checkboxes.get(value).checked);
    return values.length === this.#checkboxes.size ? null : new Set(values);
  }

  setSelection(values) {
    for (const [value, checkbox] of this.#checkboxes) checkbox.checked = !values || values.includes(value);
  }

  readState(state) {
    this.setSelection(state.has(this.parameter) ? state.getAll(this.parameter) : null);
  }

  /** An empty selection is written as an empty value, which is never a label. */
  writeState(state) {
    const selection = this.getSelection();
    for (const value of selection?.size === 0 ? [""] : (selection ?? [])) state.append(this.parameter, value);
  }
}

class FilterPanel {
  #types = new CheckboxGroup("type", "legend");
  #realis = new CheckboxGroup("realis", "realis-labels");
  #slider = getElement("min-score");
  #typeLabels = new Map();
  #summary;

  constructor(onChange) {
    for (const id of ["filters", "legend", "view-options"]) getElement(id).oninput = onChange;
    this.#slider.onchange = onChange;
    const setHandler = (id, action) => (getElement(id).onclick = () => (action(), onChange()));
    setHandler("show-all-types", () => this.#types.setSelection(null));
    setHandler("hide-all-types", () => this.#types.setSelection([]));
    setHandler("reset", () => this.readState(new URLSearchParams()));
  }

  initialize(summary, documentCount) {
    const { types, hues, realisLabels, roles } = (this.#summary = summary);
    this.#typeLabels = new Map(this.#types.setValues(types).map((label, index) => [types[index], label]));
    for (const [type, label] of this.#typeLabels) setHue(label, hues.get(type)).append(" ", createElement("b"));
    this.#realis.setValues(realisLabels);
    setChildren(getElement("role"), [new Option("Any role", ""), ...roles.map((role) => new Option(role, role))]);
    Object.assign(this.#slider, { min: summary.minScore, max: summary.maxScore });
    const visibility = {
      "type-filters": types.length,
      "score-filter": summary.hasScores,
      "realis-filter": realisLabels.length,
      "argument-filter": roles.length,
      "date-filter": summary.hasDates,
      timeline: summary.hasDates && documentCount > 1,
      "merge-option": summary.canMerge,
      "require-events-option": documentCount > 1,
    };
    for (const [id, isVisible] of Object.entries(visibility)) getElement(id).hidden = !isVisible;
    getElement("type-filters").open = types.length <= MAX_LISTED_LABELS || !matchMedia("(max-width: 56rem)").matches;
  }

  readState(state) {
    for (const [parameter, id] of Object.entries(INPUT_IDS_BY_PARAMETER)) setControlValue(getElement(id), state.get(parameter));
    for (const [parameter, id] of Object.entries(CHECKBOX_IDS_BY_PARAMETER)) {
      getElement(id).checked = state.has(parameter) ? state.get(parameter) === "true" : getElement(id).defaultChecked;
    }
    const score = parseFloat(state.get("score"));
    this.#slider.value = isFinite(score) ? score : this.#slider.min;
    for (const group of [this.#types, this.#realis]) group.readState(state);
  }

  writeState(state) {
    for (const [parameter, id] of Object.entries(INPUT_IDS_BY_PARAMETER)) {
      if (getElement(id).value.trim()) state.set(parameter, getElement(id).value.trim());
    }
    for (const [parameter, id] of Object.entries(CHECKBOX_IDS_BY_PARAMETER)) {
      if (getElement(id).checked !== getElement(id).defaultChecked) state.set(parameter, getElement(id).checked);
    }
    if (this.#slider.value !== this.#slider.min) state.set("score", this.#slider.value);
    for (const group of [this.#types, this.#realis]) group.writeState(state);
  }

  setDateRange(from, to) {
    getElement("date-from").value = from;
    getElement("date-to").value = to;
  }

  getFilters() {
    const [query, argumentQuery] = ["search", "argument-search"].map((id) => normalizeQuery(getElement(id).value));
    return {
      query,
      matcher: query ? new PhraseMatcher(query) : null,
      argumentQuery,
      argumentMatcher: argumentQuery ? new PhraseMatcher(argumentQuery) : null,
      role: getElement("role").value,
      types: this.#types.getSelection(),
      realis: this.#realis.getSelection(),
      minScore: this.#slider.value === this.#slider.min ? null : this.#slider.valueAsNumber,
      from: getElement("date-from").value,
      to: getElement("date-to").value,
      isMerged: this.#summary.canMerge && getElement("merge").checked,
      requiresEvents: getElement("require-events").checked,
    };
  }

  /** Draws the bar chart behind the type labels, and describes `filters` in words. */
  render(filters, countsByType) {
    const maxCount = [...countsByType.values()].reduce((a, b) => Math.max(a, b), 1);
    for (const [type, label] of this.#typeLabels) {
      label.lastChild.textContent = formatNumber(countsByType.get(type) ?? 0);
      label.style.setProperty("--ratio", (countsByType.get(type) ?? 0) / maxCount);
    }
    const typeCount = this.#typeLabels.size;
    getElement("type-count").textContent = filters.types ? `${filters.types.size} of ${typeCount}` : `all ${typeCount}`;
    getElement("min-score-value").textContent = this.#slider.valueAsNumber.toFixed(2);
    const descriptions = this.#describeFilters(filters);
    getElement("active-filters").hidden = !descriptions.length;
    setChildren(getElement("filter-descriptions"), descriptions.map((text) => createElement("bdi", {}, text)));
  }

  #describeFilters({ query, types, realis, minScore, role, argumentQuery, from, to }) {
    const describeSelection = (selection, values) => {
      const unchecked = values.filter((value) => !selection.has(value));
      if (selection.size > MAX_LISTED_LABELS && unchecked.length < selection.size) return `all except ${unchecked.join(", ")}`;
      return [...selection].join(", ") || "none";
    };
    return [
      types && `Types: ${describeSelection(types, this.#summary.types)}`,
      realis && `Realis: ${describeSelection(realis, this.#summary.realisLabels)}`,
      minScore != null && `Score ≥ ${minScore.toFixed(2)}`,
      query && `Text: ${query}`,
      (role || argumentQuery) && `${role || "Any role"}: ${argumentQuery || "any"}`,
      from && `From ${from}`,
      to && `To ${to}`,
    ].filter(Boolean);
  }
}
