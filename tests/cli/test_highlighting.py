import io
from dataclasses import replace

from helpers.scoring import ATTACKED, RAID, SUNDAY, create_corpus
from rich.console import Console

from docevent import Event
from docevent.cli.highlighting import print_documents
from docevent.event import Mention


def format_events(*events):
    console = Console(file=io.StringIO())
    print_documents(create_corpus(events), console)
    return console.file.getvalue().splitlines()[1:-1]


def test_print_documents_lists_realis_cluster_arguments_and_mentions():
    arguments = [replace(SUNDAY, role="[b]Time\x1b", value="2027-01-03")]
    merged = replace(RAID, score=0.5, arguments=arguments, mentions=[Mention(13, 21), Mention(36, 40)])
    assert format_events(replace(ATTACKED, arguments=[], cluster_id=None), merged) == [
        "Armed rebels [attacked](Attack) the town. The [raid](Attack 0.50) began on Sunday.",
        "",
        "[attacked](Attack) actual",
        "[raid](Attack) actual, cluster 0",
        "  [b]Time\ufffd: Sunday (2027-01-03)",
        "  Mentions: attacked, raid",
    ]


def test_print_documents_nests_unsorted_overlapping_triggers():
    events = Event(36, 40, "C", meta={"context": "user value"}), Event(13, 21, "B"), Event(13, 30, "A")
    assert format_events(*events) == [
        "Armed rebels [[attacked](B) the town](A). The [raid](C) began on Sunday."
    ]
