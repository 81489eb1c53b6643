"""End-to-end commands on corpus formats. They need a trained model, unlike the tests in tests/formats."""

import json
import zipfile

import pytest
from helpers import tiny
from helpers.corpus_examples import make_ace_pair, make_maven_record


@pytest.mark.usefixtures("no_export")
def test_ace_corpus_converts_trains_and_evaluates(cli, encoder, tmp_path):
    labels = {"shelled": "Conflict.Attack", "opened fire on": "Conflict.Attack", "met": "Contact.Meet"}
    corpus = tiny.generate_corpus(50, triggers=labels)
    for annotation_pass in ("timex2norm", "adj"):
        (directory := tmp_path / "English" / "nw" / annotation_pass).mkdir(parents=True)
        for document in corpus:
            offset = len(f"\n {document.id} \n NEWS STORY \n\n\nNews\n\n\n")
            events = [(event.type, (offset + event.start, event.text)) for event in document.events]
            sgm, apf = make_ace_pair(document.id, "News", document.text, events)
            (directory / f"{document.id}.sgm").write_bytes(sgm.encode())
            (directory / f"{document.id}.apf.xml").write_bytes(apf.encode())
    for name, documents in {"train": corpus[:36], "dev": corpus[36:42], "test": corpus[42:]}.items():
        (ids := tmp_path / f"{name}.txt").write_text("\n".join(document.id for document in documents))
        assert cli("convert", tmp_path / "English", "--ids", ids, "-o", tmp_path / f"{name}.jsonl")[0] == 0
    settings = [
        f"--set={key}={value}" for key, value in (tiny.FAST_SETTINGS | {"head.scheme": "word"}).items()
    ]
    train, dev, test = (tmp_path / f"{name}.jsonl" for name in ("train", "dev", "test"))
    model = tmp_path / "model"
    assert (
        cli("train", train, "--dev", dev, "-o", model, "--encoder", encoder, "--epochs=8", *settings)[0] == 0
    )
    _, stdout, _ = cli("evaluate", test, "--model", model, "--match", "head", "--json")
    scores = json.loads(stdout)["classification"]
    assert scores["gold"] == sum(len(document.events) for document in corpus[42:])
    assert scores["f1"] > 0.9


def test_detect_and_convert_write_the_same_maven_submission(cli, model, tmp_path):
    record = make_maven_record()
    candidates = [*record["negative_triggers"], *(event["mention"][0] for event in record["events"])]
    test_record = {"id": record["id"], "content": record["content"], "candidates": candidates}
    (types := tmp_path / "types.jsonl").write_text(json.dumps(record))
    (test := tmp_path / "test.jsonl").write_text(json.dumps(test_record))
    native, direct, converted = tmp_path / "native.jsonl", tmp_path / "a.zip", tmp_path / "b.zip.jsonl"
    detect = "detect", test, "--model", model
    submit = "--to=maven", "--maven-types", types
    assert cli(*detect, "-o", native)[0] == cli(*detect, *submit, "-o", direct)[0] == 0
    status, _, stderr = cli("convert", native, "--to=maven", "-o", converted)
    assert (status, "--maven-types" in stderr, converted.exists()) == (1, True, False)
    assert cli("convert", native, *submit, "-o", converted)[0] == 0
    assert zipfile.Path(direct, "results.jsonl").read_text() == converted.read_text()
