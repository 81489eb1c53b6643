import json
from dataclasses import replace

import pytest
from helpers.scoring import ATTACKED, RAID, create_corpus

import docevent
from docevent import Document, Event
from docevent.event import Argument


@pytest.fixture(autouse=True)
def write_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = [Event(4, 13, "Buy"), Event(9, 13, "Move"), Event(14, 17, "Buy")]
    train = [Document("Ada took over shelled.", "a", events), Document("It rained. " + "Bo " * 20, "b")]
    docevent.write(train, "data/train.jsonl")
    docevent.write([Document("ada took\r\nover shelled", "c", [Event(4, 8, "buy")])], "data/test.jsonl")
    with (tmp_path / "data/test.jsonl").open("a") as stream:
        stream.write('{"text": "Bo met", "events": [{"start": 0, "end": 2, "type": "Meet", "text": "met"}]}')


def test_check_reports_counts_and_token_lengths(model):
    train, test = docevent.check(["data/train.jsonl", "data/test.jsonl"], model=model, budget=16).splits
    assert vars(train) == {
        "name": "data/train.jsonl",
        "documents": 2,
        "unlabelled": 1,
        "types": {"Buy": 2, "Move": 1},
        "pieces": 29,
        "longest": 23,
        "long_documents": 1,
        "long_sentences": 1,
        "tasks": {"triggers": 1},
        "roles": {},
        "cross_sentence_arguments": 0,
        "realis": {},
        "clusters": 0,
        "singletons": 0,
    }
    assert (test.documents, test.types) == (1, {"buy": 1})


def test_check_reports_location_of_each_finding(model):
    report = docevent.check(["data/train.jsonl", "data/test.jsonl"], model=model)
    assert [(finding.kind, finding.place) for finding in report.findings] == [
        ("overlap", "data/train.jsonl:1 (id a)"),
        ("not representable", "data/train.jsonl:1 (id a)"),
        ("not representable", "data/train.jsonl:1 (id a)"),
        ("unlabelled", "data/train.jsonl:2 (id b)"),
        ("in two splits", "data/test.jsonl:1 (id c)"),
        ("label case", "data/test.jsonl:1 (id c)"),
        ("unreadable", "data/test.jsonl:2"),
        ("too small", "data/train.jsonl"),
        ("too small", "data/test.jsonl"),
    ]
    assert report.findings[2].message == "Buy 'she' at [14, 17) is not aligned to word boundaries"


def test_check_infers_splits_from_file_names_or_id_lists(model, tmp_path):
    (tmp_path / "first_ids").write_text("a\nb\n")
    (tmp_path / "second_ids").write_text("b\n")
    directory_report = docevent.check("data", model=model)
    id_list_report = docevent.check("data/train.jsonl", splits=["first_ids", "second_ids"], model=model)
    assert [finding.place for finding in directory_report.findings if finding.kind == "in two splits"] == [
        "data/train.jsonl:1 (id a)"
    ]
    assert [finding.place for finding in id_list_report.findings if finding.kind == "in two splits"] == [
        "data/train.jsonl:2 (id b)"
    ]


def test_check_command_exits_nonzero_only_for_errors(cli, model):
    exit_code, stdout, _ = cli("check", "data/train.jsonl", "--model", model)
    assert exit_code == 0
    assert "Move 'over' at [9, 13) overlaps Buy 'took over' at [4, 13)" in stdout
    exit_code, stdout, _ = cli("check", "data", "--model", model, "--json")
    assert (exit_code, json.loads(stdout)["ok"]) == (1, False)


def test_check_command_abbreviates_only_distinct_split_names(cli, model):
    docevent.write([Document("It snowed.", "d")], "new/train.jsonl")
    for paths, expected in (
        (["data/train.jsonl", "data/test.jsonl"], ["train.jsonl", "test.jsonl"]),
        (["data/train.jsonl", "new/train.jsonl"], ["data/train.jsonl", "new/train.jsonl"]),
    ):
        assert cli("check", *paths, "--model", model)[1].split()[:2] == expected


def test_check_reports_each_repair_once_across_splits(model, tmp_path):
    (tmp_path / "tool").mkdir()
    tasks = [
        {"id": "a", "text": "Bo met Ada.", "spans": [{"start": 5, "end": 8, "text": "met", "label": "Meet"}]},
        {"id": "b", "text": "It rained."},
        {"id": "b", "text": "It snowed."},
    ]
    files = {"tool/tasks.json": json.dumps(tasks), "tool/LICENSE": "", "first_ids": "a", "second_ids": "b"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    report = docevent.check("tool", splits=["first_ids", "second_ids"], model=model)
    assert [(finding.kind, finding.place) for finding in report.findings] == [
        ("skipped", "tool/LICENSE"),
        ("changed in reading", "tool/tasks.json:1 'met' at [3, 6) instead of [5, 8)"),
        ("unlabelled", "tool/tasks.json:1 (id b)"),
        ("repeated id", "tool/tasks.json:1 (id b)"),
        ("too small", "first_ids"),
    ]


def test_check_rejects_splits_combined_with_ids(model):
    with pytest.raises(docevent.SettingError, match="`splits` and `ids`"):
        docevent.check("data", splits=["first_ids"], ids="second_ids", model=model)


def test_check_counts_and_validates_arguments_realis_and_clusters(cli, model):
    arguments = [Argument(32, 40, "agent"), Argument(36, 40, "Target")]
    events = [ATTACKED, replace(RAID, type="Raid", realis="Actual", arguments=arguments)]
    docevent.write(create_corpus([*events, Event(41, 46, "Start", cluster_id=1)]), "events.jsonl")
    report = docevent.check("events.jsonl", model=model)
    (split,) = report.splits
    assert (split.roles, split.realis) == (
        {"Agent": 1, "agent": 1, "Target": 2, "Time": 1},
        {"actual": 1, "Actual": 1},
    )
    assert (split.cross_sentence_arguments, split.clusters, split.singletons) == (1, 2, 1)
    assert [(finding.kind, finding.message.split(", but")[0]) for finding in report.findings] == [
        ("label case", "Raid 'raid' at [36, 40) has the realis 'Actual'"),
        ("label case", "agent 'The raid' at [32, 40) has the role 'agent'"),
        (
            "overlapping arguments",
            "Target 'raid' at [36, 40) overlaps agent 'The raid' at [32, 40), in Raid 'raid' at [36, 40)",
        ),
        ("mixed cluster", "cluster 0 contains Attack 'attacked' at [13, 21) and Raid 'raid' at [36, 40)"),
        (
            "too small",
            "under 100 triggers in total (3) and under 10 triggers of 'Attack' (1), 'Raid' (1), 'Start' (1), "
            "too few for a reliable score",
        ),
    ]
    exit_code, stdout, _ = cli("check", "events.jsonl", "--model", model)
    assert exit_code == 1
    assert "Arguments 5 Agent 1 Target 2" in " ".join(stdout.split())
