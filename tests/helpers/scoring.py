"""Gold and predicted documents for the scoring tests."""

from docevent import Document, Event
from docevent.event import Argument

TEXT = "a data breach, theft of keys"
BREACH, THEFT = (2, 13, "Breach"), (15, 20, "Theft")


def create_document(*events, id=None, text=TEXT, source=None):
    """Each event is a tuple (start, end, type)."""
    return Document(text, id, [Event(*event) for event in events], source=source)


def create_corpora(*rows):
    """Return the gold corpus and one corpus per system. A row has one document's event count in each."""
    return [
        [create_document(*[(start, start + 1, "A") for start in range(count)]) for count in column]
        for column in zip(*rows, strict=True)
    ]


REBELS, TOWN, SUNDAY = Argument(0, 12, "Agent"), Argument(22, 30, "Target"), Argument(50, 56, "Time")
ATTACKED = Event(13, 21, "Attack", arguments=[REBELS, TOWN, SUNDAY], realis="actual", cluster_id=0)
RAID = Event(36, 40, "Attack", arguments=[SUNDAY], realis="actual", cluster_id=0)


def create_corpus(*event_lists, **options):
    """Return one document per list of events, with the text that `ATTACKED` and `RAID` refer to."""
    text = "Armed rebels attacked the town. The raid began on Sunday."
    return [Document(text, None, events, **options) for events in event_lists]
