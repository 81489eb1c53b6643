// Whole-word search, and the highlighting of its matches.

/** Scripts without spaces between words, or with attached particles, have a word boundary at every index. */
const WORD_CHARACTER = String.raw`[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]]`;
const INSIDE_WORD = new RegExp(`(?<=${WORD_CHARACTER})(?=${WORD_CHARACTER})`, "vy");
const ACRONYM = /^[A-Z]{2,3}$/;
/** -1 for an ASCII letter or digit, and 0 for any other byte. */
const WORD_BYTE_MASKS = Int8Array.from({ length: 256 }, (_, byte) => -/[a-z\d]/i.test(String.fromCharCode(byte)));

const normalizeQuery = (query) => query.trim().replace(/\s+/g, " ");

function isInsideWord(text, index) {
  INSIDE_WORD.lastIndex = index;
  return INSIDE_WORD.test(text);
}

const textEncoder = new TextEncoder();
let [byteBuffer, hashBuffer] = [new Uint8Array(), new Int32Array()];

/** Returns a case-insensitive hash of each run of ASCII letters and digits. The next call overwrites the result. */
function computeWordHashes(text) {
  const maxByteCount = 3 * text.length + 1;
  if (byteBuffer.length < maxByteCount) [byteBuffer, hashBuffer] = [new Uint8Array(maxByteCount), new Int32Array(text.length + 1)];
  const [bytes, hashes, masks] = [byteBuffer, hashBuffer, WORD_BYTE_MASKS];
  const byteCount = textEncoder.encodeInto(text, bytes).written;
  bytes[byteCount] = 0;
  let wordCount = 0;
  // The loop has no branches, because the processor would mispredict one for each word.
  for (let index = 0, hash = 0, previousMask = 0; index <= byteCount; index++) {
    const mask = masks[bytes[index]];
    hashes[wordCount] = Math.imul(hash, 0x9e3779b1);
    wordCount -= previousMask & ~mask;
    hash = ((hash << 5) + hash + (bytes[index] | 32)) & mask;
    previousMask = mask;
  }
  return hashes.subarray(0, wordCount);
}

const getBloomMask = (hash) => (1 << (hash >>> 20)) | (1 << (hash >>> 15));

/** A Bloom filter of a text's ASCII words, with 4,096 bits and two bits per word. A search skips the texts that it excludes. */
class WordFilter {
  #blocks = new Int32Array(128);

  constructor(text) {
    const [blocks, hashes] = [this.#blocks, computeWordHashes(text)];
    for (let index = 0; index < hashes.length; index++) blocks[hashes[index] >>> 25] |= getBloomMask(hashes[index]);
  }

  mayContain(hash) {
    return !(getBloomMask(hash) & ~this.#blocks[hash >>> 25]);
  }
}

/** Matches a phrase on word boundaries. Case is ignored, except in an acronym such as "US". */
class PhraseMatcher {
  #pattern;
  /** The word hashes of each normalization form of the query. */
  #wordHashes;

  /** `query` is normalized and not empty. */
  constructor(query) {
    const phrases = [...new Set([query, query.normalize("NFC"), query.normalize("NFD")])];
    this.#wordHashes = phrases.map((phrase) => [...computeWordHashes(phrase)]);
    const sources = phrases.map((phrase) =>
      phrase
        .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
        .replace(/['’]/g, "['’]")
        .replaceAll(" ", "\\s+")
        // These ASCII assertions reject most partial words. Unicode assertions would slow down the whole scan.
        .replace(/[a-z\d]$/i, "$&(?![A-Za-z\\d])")
        .replace(/^[a-z\d]/i, "$&(?<![A-Za-z\\d].)"),
    );
    this.#pattern = new RegExp(sources.join("|"), ACRONYM.test(query) ? "g" : "gi");
  }

  /** Returns false only if the text of `wordFilter` has no match. */
  mayMatch(wordFilter) {
    return this.#wordHashes.some((hashes) => hashes.every((hash) => wordFilter.mayContain(hash)));
  }

  /** Returns the UTF-16 indices [start, end] of the first match at or after `startIndex`, or null. */
  findMatch(text, startIndex = 0) {
    const pattern = this.#pattern;
    pattern.lastIndex = startIndex;
    for (let match; (match = pattern.exec(text)); pattern.lastIndex = match.index + 1) {
      if (!isInsideWord(text, match.index) && !isInsideWord(text, pattern.lastIndex)) return [match.index, pattern.lastIndex];
    }
    return null;
  }
}

/** Yields a DOM range for each part of a match in `element`. A match may continue after a label. */
function* iterMatchRanges(element, matcher) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest(".tag")) nodes.push(walker.currentNode);
  const text = nodes.map((node) => node.data).join("");
  let match = matcher.findMatch(text);
  let nodeStart = 0;
  for (const node of nodes) {
    const nodeEnd = nodeStart + node.length;
    while (match && match[0] < nodeEnd) {
      const [startOffset, endOffset] = [Math.max(match[0] - nodeStart, 0), Math.min(match[1], nodeEnd) - nodeStart];
      yield new StaticRange({ startContainer: node, startOffset, endContainer: node, endOffset });
      if (match[1] > nodeEnd) break;
      match = matcher.findMatch(text, match[1]);
    }
    nodeStart = nodeEnd;
  }
}

/** Replaces the CSS highlight `name` with the matches in the elements that `selector` selects. */
function highlightMatches(name, selector, matcher) {
  const highlight = window.Highlight && new Highlight();
  for (const element of matcher && highlight ? document.querySelectorAll(selector) : []) {
    for (const range of iterMatchRanges(element, matcher)) highlight.add(range);
  }
  CSS.highlights?.set(name, highlight);
}
