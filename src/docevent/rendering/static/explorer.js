// Connects the filters to the charts, the table and the text view.

const VIEWS = ["table", "text"];

class EventExplorer {
  documents = [];
  /** The filters in effect, and the rows that they select. */
  filters;
  #rows = [];
  #summary;
  #view;
  #options;
  #search = {};
  #panel = new FilterPanel((inputEvent) => this.#handleChange(inputEvent));
  #textView = new TextView(() => this.#highlightMatches());
  #table;

  /** `defaultView` is one of `VIEWS` or "both". `onStateChange` receives the state as URLSearchParams. */
  constructor({ defaultView, extraColumns = [], onStateChange = () => {} }) {
    this.#options = { defaultView, onStateChange };
    const onShowInDocument = (row) => {
      if (this.#view === "table") this.#setView("text");
      this.#textView.revealEvent(row.doc, row.event);
    };
    this.#table = new EventTable({ onSort: () => this.#handleChange(), onRender: () => this.#highlightMatches(), onShowInDocument }, extraColumns);
    for (const view of VIEWS) getElement(`show-${view}`).onclick = () => this.#setView(view);
    getElement("view-buttons").hidden = defaultView === "both";
  }

  showDocuments(records, state = new URLSearchParams()) {
    this.documents = records.map((record, index) => new SourceDocument(record, index, records.length));
    this.#summary = { ...summarizeDocuments(this.documents), documentCount: records.length };
    this.#search = {};
    this.#panel.initialize(this.#summary, records.length);
    this.#table.initialize(this.#summary);
    this.#textView.initialize(this.#summary);
    getElement("viewer").hidden = false;
    this.setState(state);
  }

  setState(state) {
    this.#view = VIEWS.includes(state.get("view")) ? state.get("view") : this.#options.defaultView;
    this.#panel.readState(state);
    this.#table.readState(state);
    this.#render();
  }

  /** Returns the filtered rows in the table's order. Filtering can change a row's trigger, and so its position. */
  getRows() {
    const compareRows = (a, b) => a.doc.index - b.doc.index || compareSpans(a.event, b.event);
    return this.#table.sortRows(this.filters.isMerged ? this.#rows.toSorted(compareRows) : this.#rows);
  }

  #setView(view) {
    this.#view = view;
    this.#handleChange();
  }

  /** Browsers limit the rate of URL updates, so the slider's state is published only when it is released. */
  #handleChange(domEvent) {
    if (domEvent?.type !== "change") this.#render();
    if (domEvent?.type === "input" && domEvent.target.type === "range") return;
    const state = new URLSearchParams(this.#view === this.#options.defaultView ? {} : { view: this.#view });
    this.#panel.writeState(state);
    this.#table.writeState(state);
    this.#options.onStateChange(state);
  }

  #searchDocuments({ query, matcher }) {
    if (this.#search.query !== query) {
      const hasMatch = (doc) => matcher.findMatch(doc.name) || (matcher.mayMatch(doc.wordFilter) && matcher.findMatch(doc.text));
      this.#search = { query, documents: matcher ? this.documents.filter(hasMatch) : this.documents };
    }
    return this.#search.documents;
  }

  #render() {
    const filters = (this.filters = this.#panel.getFilters());
    const matchingDocuments = this.#searchDocuments(filters);
    const rows = (this.#rows = selectRows(matchingDocuments, filters));
    const uncheckedTypes = filters.types && new Set(this.#summary.types.filter((type) => !filters.types.has(type)));
    const uncheckedRows = uncheckedTypes ? selectRows(matchingDocuments, { ...filters, types: uncheckedTypes }) : [];
    this.#panel.render(filters, new Map([rows, uncheckedRows].flatMap((part) => [...countBy(part, (row) => row.type)])));
    if (!getElement("timeline").hidden) {
      renderTimeline(rows, (from, to) => {
        this.#panel.setDateRange(from, to);
        this.#handleChange();
      });
    }

    const [showsTable, showsText] = [this.#view !== "text", this.#view !== "table"];
    getElement("viewer").dataset.view = this.#view;
    for (const view of VIEWS) getElement(`show-${view}`).ariaPressed = view === this.#view;
    const documents = showsText && !filters.requiresEvents ? matchingDocuments : getDistinctDocuments(rows);
    this.#table.showRows(showsTable ? rows : [], filters.matcher);
    this.#textView.showDocuments(showsText ? documents : [], rows, filters.isMerged);
    const totalRowCount = this.documents.reduce((sum, doc) => sum + doc.getRows(filters.isMerged).length, 0);
    const documentSummary = formatPartialCount(documents.length, this.documents.length, "document");
    getElement("counts").textContent = `${formatPartialCount(rows.length, totalRowCount, "event")} in ${documentSummary}`;
  }

  #highlightMatches() {
    highlightMatches("search", "#viewer :is(.searchable, .text)", this.filters.matcher);
    highlightMatches("argument-search", "#rows .argument", this.filters.argumentMatcher);
  }
}
