// Renders a text with highlighted spans, which may nest or partially overlap.

/** Returns a function that converts code point offsets, which documents use, to UTF-16 indices. */
function createOffsetConverter(text) {
  if (!/[\ud800-\udfff]/.test(text)) return (offset) => offset;
  let indices;
  return (offset) => (indices ??= computeUtf16Indices(text))[offset] ?? text.length;
}

function computeUtf16Indices(text) {
  const indices = [0];
  for (const character of text) indices.push(indices.at(-1) + character.length);
  return indices;
}

/** A long text is split at newlines into sections of at least this length, laid out only when visible. */
const MIN_SECTION_LENGTH = 2000;

/**
 * Each span has `start`, `end`, `hue` and a `label` element, which is inserted after its last character.
 * Returns the `container` element and its `segments`: each has a `node`, the `spans` that cover it, and
 * `startIndex` and `endIndex` in UTF-16 code units.
 */
function renderHighlightedText(text, spans, toUtf16Index = createOffsetConverter(text)) {
  const displayText = text.replace(/\r(?!\n)/g, "\n"); // browsers don't treat a bare CR as a line break
  const spansByStart = Map.groupBy(spans, (span) => toUtf16Index(span.start));
  const spansByEnd = Map.groupBy(spans, (span) => toUtf16Index(span.end));
  const sectionStarts = new Set();
  for (let index = 0; (index = displayText.indexOf("\n", index + MIN_SECTION_LENGTH) + 1); ) sectionStarts.add(index);
  const boundaries = new Set([...spansByStart.keys(), ...spansByEnd.keys(), ...sectionStarts, displayText.length]);
  const container = createElement("div", { className: "text" }, createElement("div"));
  const segments = [];
  let activeSpans = [];
  let startIndex = 0;
  for (const endIndex of [...boundaries].sort((a, b) => a - b)) {
    if (startIndex < endIndex) {
      const segmentText = displayText.slice(startIndex, endIndex);
      const node = activeSpans.length ? createMark(segmentText, activeSpans) : new Text(segmentText);
      segments.push({ startIndex, endIndex, node, spans: activeSpans });
      container.lastChild.append(node);
    }
    (spansByEnd.get(endIndex) ?? []).forEach(({ label, hue }, index) => {
      container.lastChild.append(createElement("span", { className: index ? "" : "no-wrap" }, setHue(label, hue)));
    });
    if (sectionStarts.has(endIndex) && endIndex < displayText.length) container.append(createElement("div"));
    activeSpans = [...activeSpans.filter((span) => toUtf16Index(span.end) > endIndex), ...(spansByStart.get(endIndex) ?? [])];
    activeSpans.sort((a, b) => a.end - a.start - (b.end - b.start));
    startIndex = endIndex;
  }
  return { container, segments };
}

/** `text` starts at the code point `offset` of the document to which the spans' offsets refer. */
function renderExcerpt(text, offset, spans) {
  const shiftedSpans = spans.map((span) => ({ ...span, start: span.start - offset, end: span.end - offset }));
  return renderHighlightedText(text, shiftedSpans).container;
}

/** If spans overlap, the shortest one determines the colour and receives the click. */
function createMark(text, [shortestSpan, ...longerSpans]) {
  const mark = createElement("mark", { onclick: () => shortestSpan.label.click() }, text);
  mark.classList.toggle("overlap", longerSpans.length > 0);
  return setHue(mark, shortestSpan.hue);
}
