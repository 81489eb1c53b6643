"""A tiny corpus with arguments, realis and coreference, in the vocabulary of the tiny encoder.

Some events have a Place in the preceding sentence, a leading "Nobody knew why" makes an event hypothetical,
and mentions with the same type corefer only if their triggers are equal.
"""

import random

import docevent
from docevent import Argument, Document, Event
from helpers.graph_cache import enable_graph_cache

TYPE_BY_TRIGGER = {"shelled": "Attack", "opened fire on": "Attack", "bought": "Buy"}
ROLES_BY_TYPE = {"Attack": ("Attacker", "Target"), "Buy": ("Buyer", "Goods")}
ARGUMENT_TEXTS = ["Ada", "Bo", "the rebels", "a bank"]
SETTINGS = {
    "train.precision": "fp32",
    "train.batch_pieces": 128,
    "train.learning_rate": 0.005,
    "train.new_learning_rate": 0.01,
    "arguments.hidden": 16,
    "arguments.layers": 1,
}


def generate_documents(document_count, seed=0):
    rng = random.Random(seed)
    return [_generate_document(rng, f"e{seed}-{index}") for index in range(document_count)]


def train_model(encoder, output, **options):
    options = {"epochs": 8, "settings": SETTINGS, "dev": generate_documents(10, seed=1)} | options
    with enable_graph_cache():
        return docevent.train(generate_documents(60), output, encoder=encoder, **options)


def remove_annotations(document):
    """Return the document with only its triggers."""
    events = [Event(event.start, event.end, event.type) for event in document.events]
    return Document(document.text, document.id, events)


def _generate_document(rng, document_id):
    text, events = "", []

    def append_text(words):
        nonlocal text
        text += words
        return len(text) - len(words), len(text)

    for _ in range(rng.randint(2, 4)):
        arguments = []
        if rng.random() < 0.4:
            append_text("Prices rose in ")
            arguments.append(Argument(*append_text("the town"), "Place"))
            append_text(". ")
        else:
            append_text("It rained. ")
        trigger = rng.choice(list(TYPE_BY_TRIGGER))
        event_type, is_hypothetical = TYPE_BY_TRIGGER[trigger], rng.random() < 0.3
        append_text("Nobody knew why " if is_hypothetical else "Today ")
        arguments.append(Argument(*append_text(rng.choice(ARGUMENT_TEXTS)), ROLES_BY_TYPE[event_type][0]))
        append_text(" ")
        trigger_span = append_text(trigger)
        append_text(" ")
        arguments.append(Argument(*append_text(rng.choice(ARGUMENT_TEXTS)), ROLES_BY_TYPE[event_type][1]))
        append_text(". ")
        realis = "hypothetical" if is_hypothetical else "actual"
        cluster_id = list(TYPE_BY_TRIGGER).index(trigger)
        events.append(
            Event(*trigger_span, event_type, arguments=arguments, realis=realis, cluster_id=cluster_id)
        )
    return Document(text.strip(), document_id, events)
