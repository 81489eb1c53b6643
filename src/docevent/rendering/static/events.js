// The text view: the documents with their triggers highlighted, and the details of the selected event.

const DOCUMENTS_PER_PAGE = 25;
const SELECTION_HINT = "Select an event to see its details and its context sentences. ← and → move between events.";

class TextView {
  #hues = new Map();
  #rows = [];
  #isMerged = false;
  /** Maps each rendered event to its label, its document and the segments of that document's text. */
  #renderedEvents = new Map();
  #selectedEvent = null;
  #paginator;

  constructor(onRender) {
    const options = { onRender: () => (this.#selectEvent(this.#selectedEvent), onRender()) };
    this.#paginator = new Paginator(getElement("documents"), DOCUMENTS_PER_PAGE, (doc) => this.#renderDocument(doc), options);
    addEventListener("keydown", (keyboardEvent) => this.#handleKeyDown(keyboardEvent));
  }

  initialize({ hues }) {
    this.#hues = hues;
    getElement("details").hidden = !hues.size;
  }

  showDocuments(documents, rows, isMerged) {
    this.#rows = rows;
    this.#isMerged = isMerged;
    this.#paginator.setItems(documents);
  }

  revealEvent(doc, event) {
    this.#selectedEvent = event;
    this.#paginator.showItem(doc);
    const { label } = this.#renderedEvents.get(event);
    label.focus({ preventScroll: true });
    label.scrollIntoView({ block: "center" });
  }

  #renderDocument(doc) {
    const rows = findDocumentRows(this.#rows, doc);
    const events = rows.flatMap((row) => row.members).sort((a, b) => a.end - b.end || b.start - a.start);
    const spans = events.map((event) => {
      const ariaLabel = `${event.type}: ${doc.getSpanText(event)}`;
      const score = event.score != null && createElement("small", {}, formatScore(event.score));
      const label = createElement("button", { className: "tag", ariaLabel }, event.type, score);
      label.onclick = () => {
        this.#selectEvent(event === this.#selectedEvent ? null : event);
        label.focus({ preventScroll: true });
      };
      return { start: event.start, end: event.end, hue: this.#hues.get(event.type), label, event };
    });
    const { container, segments } = renderHighlightedText(doc.text, spans, doc.toUtf16Index);
    for (const { event, label } of spans) this.#renderedEvents.set(event, { label, doc, segments });
    const summary = doc.isLabelled ? formatPartialCount(rows.length, doc.getRows(this.#isMerged).length, "event") : "unlabelled";
    const heading = createElement("h2", {}, createElement("bdi", { className: "searchable" }, doc.name), " ", createElement("small", {}, summary));
    return createElement("article", { className: "card" }, heading, container);
  }

  #selectEvent(event) {
    for (const [renderedEvent, { label }] of this.#renderedEvents) {
      if (label.isConnected) label.ariaPressed = renderedEvent === event;
      else this.#renderedEvents.delete(renderedEvent);
    }
    for (const mark of document.querySelectorAll("mark.selected")) mark.classList.remove("selected");
    const { doc, segments } = this.#renderedEvents.get(event) ?? { segments: [] };
    this.#selectedEvent = doc ? event : null;
    for (const { node, spans } of segments) {
      if (spans.some((span) => span.event === event)) node.classList.add("selected");
    }
    const mentions = doc ? findOtherMentions(event, doc) : [];
    const highlights = { context: this.#selectedEvent?.context, argument: this.#selectedEvent?.arguments, mention: mentions };
    for (const [name, spans] of Object.entries(highlights)) {
      CSS.highlights?.set(name, new Highlight(...(spans ?? []).flatMap((span) => createRanges(span, doc, segments))));
    }
    const children = doc ? this.#renderDetails(event, doc, mentions) : [createElement("p", { className: "muted" }, SELECTION_HINT)];
    setChildren(getElement("details"), children).classList.toggle("empty", !doc);
  }

  #renderDetails(event, doc, mentions) {
    const { type, score, start, end, context, explanation = [] } = event;
    const tag = setHue(createElement("bdi", { className: "tag" }, type), this.#hues.get(type));
    const title = createElement("span", {}, createElement("bdi", {}, doc.getSpanText(event)), " ", tag);
    const closeButton = createElement("button", { ariaLabel: "Close", onclick: () => this.#closeDetails() }, "×");
    const summary = `${score == null ? "No score" : `Score ${formatScore(score)}`} · characters ${start}–${end}`;
    const children = [
      createElement("h2", {}, title, closeButton),
      createElement("p", { className: "muted" }, summary),
      ...renderAnnotations(event, doc, mentions),
      ...explanation.map((line) => createElement("p", { dir: "auto" }, line)),
    ];
    if (!context) return children;
    if (!context.length) return [...children, createElement("p", {}, "The model used no other sentence as context.")];
    const sentences = context.map((span) => createElement("li", { dir: "auto" }, doc.getSpanText(span)));
    const heading = createElement("h3", {}, `Context: ${formatCount(context.length, "other sentence")}`);
    return [...children, heading, setChildren(createElement("ol"), sentences)];
  }

  #closeDetails() {
    this.#renderedEvents.get(this.#selectedEvent)?.label.focus({ preventScroll: true });
    this.#selectEvent(null);
  }

  #handleKeyDown({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (altKey || ctrlKey || metaKey || shiftKey || target.matches("input, textarea, select")) return;
    if (key === "Escape") this.#closeDetails();
    if (!step) return;
    const labels = [...getElement("documents").querySelectorAll(".tag")];
    const nextLabel = labels[labels.indexOf(target) + step];
    nextLabel?.focus();
    if (nextLabel?.ariaPressed === "false") nextLabel.click();
  }
}

/** Returns the other mentions of a merged event, or else the other events of its cluster. */
function findOtherMentions(event, doc) {
  if (event.mentions) return event.mentions.filter(({ start, end }) => start !== event.start || end !== event.end);
  return event.cluster_id == null ? [] : doc.events.filter((other) => other !== event && other.cluster_id === event.cluster_id);
}

/** Returns a description list of the event's realis, arguments and cluster, or nothing if it has none. */
function renderAnnotations(event, doc, mentions) {
  const formatValue = (value) => (value == null ? "" : ` (${value})`);
  const entries = [
    ["Realis", event.realis],
    ...(event.arguments ?? []).map((argument) => [argument.role, doc.getSpanText(argument) + formatValue(argument.value)]),
    ["Cluster", event.cluster_id],
    ["Other mentions", mentions.map((mention) => doc.getSpanText(mention)).join(", ") || null],
  ].filter(([, value]) => value != null);
  const children = entries.flatMap(([term, value]) => [
    createElement("dt", { dir: "auto" }, term),
    createElement("dd", { dir: "auto" }, String(value)),
  ]);
  return entries.length ? [setChildren(createElement("dl"), children)] : [];
}

/** Returns one DOM range for each segment that overlaps the span, so that the labels are not highlighted. */
function createRanges({ start, end }, { toUtf16Index }, segments) {
  const [spanStart, spanEnd] = [toUtf16Index(start), toUtf16Index(end)];
  return segments
    .filter(({ startIndex, endIndex }) => startIndex < spanEnd && spanStart < endIndex)
    .map(({ startIndex, endIndex, node }) => {
      const textNode = node.firstChild ?? node;
      const startOffset = Math.max(spanStart, startIndex) - startIndex;
      const endOffset = Math.min(spanEnd, endIndex) - startIndex;
      return new StaticRange({ startContainer: textNode, startOffset, endContainer: textNode, endOffset });
    });
}
