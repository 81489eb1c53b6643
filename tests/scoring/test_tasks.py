"""Scores of arguments, realis and coreference, against brute-force implementations of their definitions."""

import json
import random
from dataclasses import astuple, replace
from itertools import combinations, permutations

import pytest
from helpers.scoring import ATTACKED, RAID, REBELS, SUNDAY, TOWN, create_corpus

from docevent.document import PARTIAL_TRIGGERS_KEY
from docevent.event import Argument, Event, Mention
from docevent.scoring import Counts, compare, score
from docevent.scoring.assignment import compute_max_assignment_weight


def create_random_corpus(seed):
    rng = random.Random(seed)

    def create_event(start):
        starts = rng.choices(range(3), k=rng.randrange(4))
        arguments = [Argument(offset, offset + 1, rng.choice("xy")) for offset in starts]
        labels = {"realis": rng.choice("pq"), "cluster_id": rng.randrange(4)}
        return Event(start, start + 1, rng.choice("AAAB"), arguments=arguments, **labels)

    return create_corpus(
        *(list(map(create_event, rng.sample(range(9), rng.randrange(9)))) for _ in range(60))
    )


def count_set_overlap(gold, predicted, get_keys):
    gold_keys, predicted_keys = (
        {(index, key) for index, document in enumerate(corpus) for key in get_keys(document.events)}
        for corpus in (gold, predicted)
    )
    return Counts(len(gold_keys & predicted_keys), len(predicted_keys), len(gold_keys))


def get_clusters(events, attribute="cluster_id"):
    keys = {getattr(event, attribute) for event in events}
    return [
        {(event.start, event.type) for event in events if getattr(event, attribute) == key} for key in keys
    ]


def enumerate_max_weight(weights):
    size = max([len(weights), *map(len, weights)])
    return max(
        sum(row[column] for row, column in zip(weights, columns, strict=False) if column < len(row))
        for columns in permutations(range(size))
    )


def compute_cluster_recalls(key_documents, response_documents):
    """Return the recall of MUC, B-cubed, CEAF-e and links. Swapping the arguments gives the precision."""
    muc = b_cubed = ceaf = links = 0
    for keys, responses in zip(key_documents, response_documents, strict=True):
        for key in keys:
            partition_count = sum(bool(key & other) for other in responses) + len(key.difference(*responses))
            muc += len(key) - partition_count
            b_cubed += sum(
                len(key & other) / len(key) for item in key for other in responses if item in other
            )
            links += sum(set(pair) <= other for pair in combinations(key, 2) for other in responses)
        ceaf += enumerate_max_weight(
            [[2 * len(key & other) / (len(key) + len(other)) for other in responses] for key in keys]
        )
    sizes = [len(key) for keys in key_documents for key in keys]
    link_count = sum(size * (size - 1) / 2 for size in sizes)
    return [muc / (sum(sizes) - len(sizes)), b_cubed / sum(sizes), ceaf / len(sizes), links / link_count]


@pytest.mark.parametrize(
    ("metric", "has_trigger", "has_role"),
    [
        ("identification", False, False),
        ("classification", False, True),
        ("attached_identification", True, False),
        ("attached_classification", True, True),
    ],
)
def test_argument_scores_match_set_definitions(metric, has_trigger, has_role):
    def get_keys(events):
        return {
            (event.type, has_trigger and event.start, argument.start, has_role and argument.role)
            for event in events
            for argument in event.arguments
        }

    gold, predicted = create_random_corpus(1), create_random_corpus(2)
    scores = score(gold, predicted, resamples=0).arguments
    assert getattr(scores, metric) == count_set_overlap(gold, predicted, get_keys)


def test_realis_scores_match_set_definition():
    gold, predicted = create_random_corpus(1), create_random_corpus(2)
    scores = score(gold, predicted, resamples=0).realis
    assert scores.classification == scores.labels["p"] + scores.labels["q"]
    assert scores.classification == count_set_overlap(
        gold, predicted, lambda events: {(event.start, event.type, event.realis) for event in events}
    )


def test_coreference_scores_match_brute_force():
    gold, predicted = create_random_corpus(1), create_random_corpus(2)
    scores = score(gold, predicted, resamples=0).coreference
    keys = [get_clusters(document.events) for document in gold]
    for metrics, attribute in ((scores, "cluster_id"), (scores.baseline, "type")):
        responses = [get_clusters(document.events, attribute) for document in predicted]
        rates = metrics.muc, metrics.b_cubed, metrics.ceaf_e, metrics.links
        assert [rate.recall for rate in rates] == pytest.approx(compute_cluster_recalls(keys, responses))
        assert [rate.precision for rate in rates] == pytest.approx(compute_cluster_recalls(responses, keys))


def test_coreference_scores_match_published_example():
    # The worked example of Pradhan et al. (2014), which has missing and spurious mentions.
    gold, predicted = (
        create_corpus(
            [Event(ord(name) - 97, ord(name) - 96, "A", cluster_id=key) for key in keys for name in key]
        )
        for keys in (["abc", "defg"], ["ab", "cd", "fghi"])
    )
    scores = score(gold, predicted).coreference
    assert (scores.f1, scores.muc, scores.links) == (0.4, Counts(2, 5, 5), Counts(2, 8, 9))
    assert astuple(scores.b_cubed) == pytest.approx((0.5, 35 / 84, 5 / 11))
    assert astuple(scores.ceaf_e) == pytest.approx((1.3 / 3, 0.65, 0.52))


def test_max_assignment_weight_matches_enumeration():
    rng = random.Random(0)
    for _ in range(300):
        column_count = rng.randint(1, 5)
        weights = [
            [rng.choice([0, 0.5, rng.random()]) for _ in range(column_count)]
            for _ in range(rng.randint(1, 5))
        ]
        rows = [{column: weight for column, weight in enumerate(row) if weight} for row in weights]
        assert compute_max_assignment_weight(rows) == pytest.approx(enumerate_max_weight(weights))


def test_task_scores_are_absent_unless_both_sides_annotate():
    whole_events, triggers = create_corpus([ATTACKED]), create_corpus([Event(13, 21, "Attack")])
    expected = score(triggers, triggers).to_dict()
    assert score(whole_events, triggers).to_dict() == score(triggers, whole_events).to_dict() == expected
    record = json.loads(json.dumps(score(whole_events, whole_events).to_dict()))
    assert record.keys() - expected.keys() == {"arguments", "realis", "coreference"}
    assert record["arguments"]["f1"] == record["arguments"]["roles"]["Time"]["f1"] == 1


def test_task_scores_skip_unannotated_gold_documents_and_events():
    gold = create_corpus([ATTACKED, Event(36, 40, "Attack")], [Event(13, 21, "Attack")])
    scores = score(gold, create_corpus([ATTACKED, RAID], [ATTACKED, RAID]))
    assert (scores.arguments.documents, scores.arguments.headline) == (1, Counts(3, 3, 3))
    assert (scores.realis.headline, scores.coreference.headline) == (Counts(1, 1, 1), Counts())


def test_task_scores_count_false_positives_in_document_without_events():
    scores = score(create_corpus([RAID], []), create_corpus([RAID], [ATTACKED, RAID]))
    assert [task.headline for task in scores.task_scores.values()] == [
        Counts(1, 5, 1),
        Counts(1, 3, 1),
        Counts(0, 1, 0),
    ]


def test_partial_gold_scores_only_annotated_events():
    gold = create_corpus([RAID], [RAID], meta={PARTIAL_TRIGGERS_KEY: True})
    predicted = create_corpus([ATTACKED, RAID], [ATTACKED])
    comparison = compare(gold, predicted, predicted)
    scores = comparison.first
    assert (scores.documents, scores.classification, comparison.p_value) == (2, Counts(), None)
    assert scores.arguments.headline == Counts(1, 1, 2)
    assert "triggers" not in scores.headline_scores


@pytest.mark.parametrize(("match", "correct_count"), [("exact", 0), ("head", 1), ("overlap", 2)])
def test_argument_scores_apply_match_to_triggers_and_arguments(match, correct_count):
    arguments = [Argument(6, 12, "Agent"), Argument(22, 25, "Target")]
    predicted = create_corpus([Event(6, 21, "Attack", arguments=arguments)])
    scores = score(create_corpus([ATTACKED]), predicted, match=match)
    assert scores.arguments.headline == Counts(correct_count, 2, 3)


def test_argument_scores_separate_cross_sentence_arguments_and_roles():
    predicted = create_corpus([ATTACKED, replace(RAID, arguments=[REBELS])])
    scores = score(create_corpus([ATTACKED, RAID]), predicted).arguments
    assert scores.cross_sentence == Counts(1, 2, 1)
    assert scores.roles == {"Agent": Counts(1, 2, 1), "Target": Counts(1, 1, 1), "Time": Counts(1, 1, 2)}


def test_argument_scores_pool_events_with_same_trigger():
    gold = create_corpus([replace(ATTACKED, arguments=[REBELS, argument]) for argument in (TOWN, SUNDAY)])
    assert score(gold, create_corpus([ATTACKED])).arguments.headline == Counts(3, 3, 3)


def test_merged_event_counts_as_each_of_its_mentions():
    merged = replace(ATTACKED, mentions=[Mention(13, 21), Mention(36, 40)])
    scores = score(create_corpus([ATTACKED, RAID]), create_corpus([merged]))
    assert (scores.classification, scores.coreference.muc) == (Counts(2, 2, 2), Counts(1, 1, 1))


def test_compare_returns_paired_interval_for_each_task():
    gold, second = create_random_corpus(1), create_random_corpus(2)
    comparison = compare(gold, gold, second, resamples=200)
    assert list(comparison.task_differences) == ["arguments", "realis", "coreference"]
    for task, difference in comparison.task_differences.items():
        scores = getattr(comparison.second, task)
        assert scores.interval[0] < scores.f1 < scores.interval[1]
        assert difference.interval[0] < difference.difference == 1 - scores.f1 < difference.interval[1]
        assert comparison.to_dict()[task]["p_value"] == 1 / 201
