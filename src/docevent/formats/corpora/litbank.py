"""LitBank (Sims et al., 2019): `events/tsv/X.tsv`, with the coreference of `coref/tsv/X.ann`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from docevent.document import Document, Event, Span
from docevent.errors import InputError
from docevent.formats.corpora.mentions import build_clusters
from docevent.formats.offsets import TokenizedText
from docevent.formats.source import Source
from docevent.paths import check_accessible

_MIN_COLUMN_COUNTS = {"MENTION": 7, "COREF": 3}


def matches(source: Source) -> bool:
    if source.suffix == ".tsv" and source.path and source.path.parent.parts[-2:] == ("events", "tsv"):
        return True
    if not re.match(r"\s*+[^\t\r\n]++\t(O|EVENT)\s", source.head_text):
        return has_coreference_file(source)
    tags = {tag.strip() for tag in re.findall(r"\t([^\r\n]*+)[\r\n]", source.head_text)}
    tokens = re.findall(r"(?m)^([^\t\r\n]++)\t", source.head_text)
    return tags <= {"O", "EVENT", ""} and ("\tEVENT" in source.head_text or is_running_text(tokens))


def is_running_text(tokens: Sequence[str]) -> bool:
    """Return whether `tokens` look like tokenized sentences, and not like a list of names."""
    has_punctuation = any(token in (".", ",", "!", "?", "\u3002", "\uff0c") for token in tokens)
    return has_punctuation or len(tokens) / 2 <= sum(map(str.islower, tokens)) < len(tokens)


def has_coreference_file(source: Source) -> bool:
    sibling = source.find_sibling(".ann") if source.suffix == ".txt" else None
    return bool(sibling and sibling.head_text.startswith(("MENTION\t", "COREF\t", "COP\t", "APPOS\t")))


def is_redundant_directory(directory: Path) -> bool:
    """Return whether `directory` is another annotation layer of the books in `events/tsv`."""
    parent = directory.parent
    if directory.name == "brat":
        return parent.name == "events" and (parent / "tsv").is_dir()
    return directory.name in ("coref", "entities", "quotations") and (parent / "events" / "tsv").is_dir()


def read(source: Source) -> Iterator[Document]:
    if not source.context.is_requested(document_id := source.id_prefix + source.stem):
        return
    coreference_file = source.find_sibling(".ann") if source.suffix == ".txt" else None
    event_file = _find_layer_file(source, "events", ".tsv") if coreference_file else source
    events = None
    if event_file:
        sentences, trigger_indices = _parse_event_table(event_file)
        tokenized = TokenizedText(sentences)
        events = [Event(*tokenized.token_spans[index], "EVENT") for index in trigger_indices]
    else:
        tokenized = TokenizedText(line.rstrip("\r\n").split(" ") for _, line in source.iter_lines())
    coreference_file = coreference_file or _find_layer_file(source, "coref", ".ann")
    entities = _parse_clusters(coreference_file, tokenized) if coreference_file else None
    yield Document(
        tokenized.text, document_id, events, tokenized.sentence_spans, entities, source=source.name
    )


def _find_layer_file(source: Source, layer: str, suffix: str) -> Source | None:
    """Return the file of the same book in another annotation layer."""
    if source.path is None or len(parents := source.path.resolve().parents) < 3:
        return None
    path = Path(parents[2], layer, "tsv", source.stem + suffix)
    return Source(path, source.context) if check_accessible(path).is_file() else None


def _parse_event_table(source: Source) -> tuple[list[list[str]], list[int]]:
    """Return the tokens of each sentence, and the document-level indices of the trigger tokens."""
    sentences: list[list[str]] = [[]]
    trigger_indices, token_count = [], 0
    for line_number, line in source.iter_lines():
        if not line.strip():
            sentences.append([])
            continue
        token, _, tag = line.rstrip().partition("\t")
        if tag not in ("O", "EVENT") or not token:
            raise InputError(
                f"expected a token, a tab and O or EVENT, but got {line.rstrip()[:60]!r}. "
                "Fix the line, or set `format`.",
                f"{source.name}:{line_number}",
            )
        if tag == "EVENT":
            trigger_indices.append(token_count)
        sentences[-1].append(token)
        token_count += 1
    return [sentence for sentence in sentences if sentence], trigger_indices


def _parse_clusters(source: Source, tokenized: TokenizedText) -> list[list[Span]]:
    """A mention without a COREF line becomes a singleton cluster."""
    mention_spans: dict[str, Span] = {}
    entity_ids: dict[str, str] = {}
    for line_number, line in source.iter_lines():
        cells = line.rstrip("\r\n").split("\t")
        try:
            if len(cells) < (min_count := _MIN_COLUMN_COUNTS.get(cells[0], 0)):
                raise InputError(f"expected at least {min_count} columns, but got {len(cells)}.")
            if cells[0] == "MENTION":
                mention_spans[cells[1]] = _parse_mention(cells, tokenized)
            elif cells[0] == "COREF":
                entity_ids[cells[1]] = cells[2]
        except InputError as error:
            raise InputError(
                f"invalid {cells[0]} line: {error.message} Use the coreference file of this text.",
                f"{source.name}:{line_number}",
            ) from None
    return build_clusters(
        ((mention_id in entity_ids, entity_ids.get(mention_id, mention_id)), span)
        for mention_id, span in mention_spans.items()
    )


def _parse_mention(cells: list[str], tokenized: TokenizedText) -> Span:
    try:
        first_sentence, first_token, last_sentence, last_token = map(int, cells[2:6])
    except ValueError:
        raise InputError(f"columns 3 to 6 must be integers, but are {cells[2:6]}.") from None
    start = tokenized.get_span(first_token, first_token + 1, first_sentence)[0]
    end = tokenized.get_span(last_token, last_token + 1, last_sentence)[1]
    if tokenized.text[start:end].split() != cells[6].split():
        raise InputError(f"it quotes {cells[6]!r}, but the text is {tokenized.text[start:end]!r}.")
    return start, end
