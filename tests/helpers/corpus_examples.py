"""Synthetic documents in the formats of published corpora, and a strategy that mutates records."""

import copy
import re
from html import escape

from hypothesis import strategies as st


def make_ace_pair(id, headline, body, events=(), entities=()):
    """Return `.sgm` and `.apf.xml` contents. A mention is (offset, text), or a text's first occurrence."""
    sgm = (
        f'<DOC>\n<DOCID> {id} </DOCID>\n<DOCTYPE SOURCE="newswire"> NEWS STORY </DOCTYPE>\n<BODY>\n'
        f"<HEADLINE>\n{headline}\n</HEADLINE>\n<TEXT>\n{body}\n</TEXT>\n</BODY>\n</DOC>\n"
    )
    text = re.sub("<[^>]*>", "", sgm)

    def make_charseq(tag, mention):
        start, quoted = mention if isinstance(mention, tuple) else (text.index(mention), mention)
        offsets = f'START="{start}" END="{start + len(quoted) - 1}"'
        return f"<{tag}><charseq {offsets}>{quoted}</charseq></{tag}>"

    lines = ['<?xml version="1.0"?>', '<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">']
    lines += [f'<source_file URI="{id}.sgm"><document DOCID="{id}">']
    for mentions in entities:
        lines += [
            "<entity>",
            *(f"<entity_mention>{make_charseq('head', mention)}</entity_mention>" for mention in mentions),
        ]
        lines += ["</entity>"]
    for label, mention in events:
        event_type, subtype = escape(label).split(".")
        lines += [f'<event TYPE="{event_type}" SUBTYPE="{subtype}"><event_mention>']
        lines += [
            make_charseq("extent", "NEWS") + make_charseq("anchor", mention),
            "</event_mention></event>",
        ]
    return sgm, "\n".join([*lines, "</document></source_file>\n"])


def make_maven_record(id="d1"):
    def make_mention(id, word, sentence, first, last):
        return {"id": id, "trigger_word": word, "sent_id": sentence, "offset": [first, last]}

    return {
        "id": id,
        "title": "A café",
        "content": [
            {"sentence": "Ada met Bo.", "tokens": ["Ada", "met", "Bo", "."]},
            {"sentence": "A bank took over the town.", "tokens": "A bank took over the town .".split()},
        ],
        "events": [
            {"id": "e1", "type": "Buy", "type_id": 7, "mention": [make_mention("m1", "took over", 1, 2, 4)]},
            {"id": "e2", "type": "Meet", "type_id": 3, "mention": [make_mention("m2", "met", 0, 1, 2)]},
        ],
        "negative_triggers": [make_mention("n1", "town", 1, 5, 6)],
    }


_REPLACEMENT_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    99,
    1.5,
    float("inf"),
    "",
    " ",
    "a",
    "\ud83d",
    [],
    [[]],
    [0, 1],
    {},
    {"a": 1},
]


@st.composite
def draw_mutated_record(draw, record):
    """Draw a copy of `record` with one uniformly chosen value deleted or replaced."""
    positions = []

    def collect_positions(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            positions.append((value, key))
            if isinstance(value[key], dict | list):
                collect_positions(value[key])

    collect_positions(record := copy.deepcopy(record))
    container, key = positions[draw(st.integers(0, len(positions) - 1))]
    if draw(st.integers(0, 4)):
        container[key] = draw(st.sampled_from(_REPLACEMENT_VALUES))
    else:
        del container[key]
    return record
