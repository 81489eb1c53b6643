// The explorer's data model: documents, and one row for each merged event.
// Merging and dates follow pipeline/events/output.py and formats/tables. tests/rendering/test_download.py compares them.

const TIME_ROLE = /^time(?:[-_].*)?$/i;
const PLACE_ROLE = /^(?:place|location)$/i;
const ISO_DATE = /^\d{4}(?:-(?:\d\d|W\d\d).*)?$/;
const MAX_SENTENCE_CONTEXT = 2000;

const compareValues = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const compareSpans = (a, b) => a.start - b.start || a.end - b.end;
const isDated = ({ role, value }) => typeof value === "string" && ISO_DATE.test(value) && TIME_ROLE.test(role);
const hasDatedArgument = (event) => event.arguments?.some(isDated) ?? false;

/** Rounds down, so that a score is displayed as 0.90 only if a minimum score of 0.90 keeps it. */
function formatScore(score) {
  const hundredths = Math.round(score * 100);
  return ((hundredths - (hundredths / 100 > score)) / 100).toFixed(2);
}

class SourceDocument {
  #serializedSentences;
  #sentences;
  #mergedRows;
  #mentionRows;

  constructor(record, index, documentCount) {
    this.index = index;
    this.id = String(record.id ?? index + 1);
    this.name = record.id != null ? this.id : documentCount > 1 ? `Document ${formatNumber(index + 1)}` : "Document";
    this.text = record.text;
    // Both scan the text. Creating them on demand would delay the first filter.
    this.toUtf16Index = createOffsetConverter(record.text);
    this.wordFilter = new WordFilter(record.text);
    this.date = record.date ?? null;
    this.isLabelled = record.events != null;
    this.events = record.events ?? [];
    this.#serializedSentences = record.sentences;
  }

  getSpanText({ start, end }) {
    return this.text.slice(this.toUtf16Index(start), this.toUtf16Index(end));
  }

  /** Returns the span of the sentences that `span` overlaps, with at most `maxContext` characters on each side. */
  findSentence({ start, end }, maxContext = MAX_SENTENCE_CONTEXT) {
    this.#sentences ??= JSON.parse(this.#serializedSentences ?? "null") ?? splitSentences(this.text);
    const sentences = this.#sentences;
    const firstIndex = bisect(sentences, ([, sentenceEnd]) => sentenceEnd > start);
    const lastIndex = bisect(sentences, ([sentenceStart]) => sentenceStart >= end) - 1;
    if (lastIndex < firstIndex) return { start, end };
    return {
      start: Math.max(Math.min(start, sentences[firstIndex][0]), start - maxContext),
      end: Math.min(Math.max(end, sentences[lastIndex][1]), end + maxContext),
    };
  }

  getRows(isMerged) {
    if (!isMerged) return (this.#mentionRows ??= this.events.map((event) => new EventRow(this, event)));
    return (this.#mergedRows ??= [...Map.groupBy(this.events, (event) => event.cluster_id ?? event).values()]
      .map((members) => createMergedRow(this, members))
      .sort((a, b) => compareSpans(a.event, b.event)));
  }
}

/** Returns the first index at which the monotonic `predicate` is true. */
function bisect(items, predicate) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** For the pages whose documents have no sentence boundaries. Returns [start, end] pairs of code point offsets. */
function splitSentences(text) {
  let end = 0;
  return Array.from(new Intl.Segmenter("en", { granularity: "sentence" }).segment(text), ({ segment }) => [end, (end += [...segment].length)]);
}

function createMergedRow(doc, members) {
  return new EventRow(doc, members.reduce((best, event) => ((event.score ?? 0) > (best.score ?? 0) ? event : best)), members);
}

/** In a merged row, `members` are the events of one cluster, and `event` is the one with the highest score. */
class EventRow {
  #members;
  #arguments;
  #period;

  constructor(doc, event, members = null) {
    this.doc = doc;
    this.event = event;
    // The filters and the charts read these for every row. Copying them avoids a cache miss for each.
    this.type = event.type;
    this.realis = event.realis;
    this.score = event.score;
    this.#members = members;
  }

  get isMerged() {
    return this.#members !== null;
  }

  get members() {
    return this.#members ?? [this.event];
  }

  get arguments() {
    return (this.#arguments ??= this.isMerged ? mergeArguments(this.members) : (this.event.arguments ?? []));
  }

  get mentions() {
    const mentions = this.members.flatMap((event) => event.mentions ?? [event]);
    return [...new Map(mentions.map((mention) => [`${mention.start}:${mention.end}`, mention])).values()];
  }

  get eventDate() {
    return (this.#members?.some(hasDatedArgument) ?? hasDatedArgument(this.event)) ? this.arguments.find(isDated)?.value : undefined;
  }

  get period() {
    if (this.#period === undefined) this.#period = getPeriod(this.eventDate ?? this.doc.date);
    return this.#period;
  }
}

/** Returns the highest-scoring argument of each span and role, in text order. */
function mergeArguments(events) {
  const compareKeys = (a, b) => compareSpans(a, b) || compareValues(a.role, b.role);
  return events
    .flatMap((event) => event.arguments ?? [])
    .sort((a, b) => compareKeys(a, b) || (b.score ?? 0) - (a.score ?? 0))
    .filter((argument, index, sorted) => !index || compareKeys(argument, sorted[index - 1]));
}

const hasMinScore = (event, minScore) => minScore == null || (event.score ?? Infinity) >= minScore;

/** Filters the mentions and then merges them, as `docevent detect` does. A null filter keeps everything. */
function selectRows(documents, { types, realis, minScore, isMerged, role, argumentMatcher, from, to }) {
  const keepsEvent = (event) => hasMinScore(event, minScore) && (!types || types.has(event.type)) && (!realis || realis.has(event.realis));
  const filtersMentions = types || realis || minScore != null;
  const rows = [];
  for (const doc of documents) {
    const matchesArgument = (argument) =>
      (!role || argument.role === role) && (!argumentMatcher || argumentMatcher.findMatch(doc.getSpanText(argument)));
    const hasMatchingArgument = (event) => event.arguments?.some(matchesArgument);
    for (let row of doc.getRows(isMerged)) {
      if (filtersMentions && !(isMerged ? row.members.every(keepsEvent) : keepsEvent(row))) {
        if (!isMerged || !row.members.some(keepsEvent)) continue;
        row = createMergedRow(doc, row.members.filter(keepsEvent));
      }
      if ((role || argumentMatcher) && !row.members.some(hasMatchingArgument)) continue;
      if ((from || to) && !(row.period && row.period.first >= from && (!to || row.period.last <= to))) continue;
      rows.push(row);
    }
  }
  return rows;
}

/** `rows` are in document order. */
function getDistinctDocuments(rows) {
  const documents = [];
  for (let index = 0, doc; index < rows.length; index++) if (rows[index].doc !== doc) documents.push((doc = rows[index].doc));
  return documents;
}

/** `rows` are in document order. */
const findDocumentRows = (rows, { index }) =>
  rows.slice(bisect(rows, (row) => row.doc.index >= index), bisect(rows, (row) => row.doc.index > index));

/** Returns the labels and the features that occur in `documents`. They determine the controls and the columns. */
function summarizeDocuments(documents) {
  const [types, realisLabels, roles] = [new Map(), new Set(), new Set()];
  const summary = { minScore: 0, maxScore: 1, hasScores: false, hasDates: false, canMerge: false };
  for (const doc of documents) {
    for (const event of doc.events) {
      // Interned strings compare by identity, which speeds up every filter.
      event.type = types.get(event.type) ?? types.set(event.type, event.type).get(event.type);
      if (event.realis != null) realisLabels.add(event.realis);
      if (event.arguments) for (const argument of event.arguments) roles.add(argument.role);
      if (event.score != null) {
        summary.hasScores = true;
        summary.minScore = Math.min(summary.minScore, Math.floor(event.score)); // other tools' scores may be outside [0, 1]
        summary.maxScore = Math.max(summary.maxScore, Math.ceil(event.score));
      }
      summary.hasDates ||= doc.date != null || hasDatedArgument(event);
      summary.canMerge ||= event.cluster_id != null && !event.mentions;
    }
  }
  const sortedTypes = [...types.keys()].sort();
  // Steps of the golden angle keep any number of hues distinct.
  const hues = new Map(sortedTypes.map((type, index) => [type, (250 + 137.5 * index) % 360]));
  return { ...summary, types: sortedTypes, hues, realisLabels: [...realisLabels].sort(), roles: [...roles].sort() };
}
