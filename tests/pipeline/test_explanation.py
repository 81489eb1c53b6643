import json

import docevent


def test_explain_lists_the_context_sentences(trained, cli, tmp_path):
    (tmp_path / "a.txt").write_text("It rained. Ada met Bo.\nNobody knew why.")
    model = trained("neighbors").path
    cli("detect", tmp_path / "a.txt", "--model", model, "--explain", "-o", tmp_path / "out.jsonl")
    (event,) = next(docevent.read(tmp_path / "out.jsonl")).events
    assert event.meta["context"] == [
        {"start": 0, "end": 10, "text": "It rained."},
        {"start": 23, "end": 39, "text": "Nobody knew why."},
    ]
    assert docevent.load(model).detect("It rained. Ada met Bo.").events[0].meta == {}


def test_explain_lists_attended_words_attended_sentences_and_other_types(trained, cli, tmp_path, monkeypatch):
    text = "It rained. " * 140 + "Ada bought a bank. Nobody knew why."
    (tmp_path / "a.txt").write_text(text)
    arguments = "detect", tmp_path / "a.txt", "--model", trained("denss").path, "--explain"
    event = json.loads(cli(*arguments)[1])["events"][-1]
    assert (event["text"], event["type"]) == ("bought", "Buy")
    for spans in event["attended_words"], event["attended_sentences"]:
        assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)
        weights = [span["weight"] for span in spans]
        assert len(weights) == 3
        assert weights == sorted(weights, reverse=True)
    assert all(1540 <= word["start"] < 1558 for word in event["attended_words"])
    window_start = 64 * len("It rained. ")
    assert all(sentence["start"] >= window_start for sentence in event["attended_sentences"])
    assert {alternative["type"] for alternative in event["other_types"]} == {"Attack", "Meet"}

    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    stdout = cli(*arguments)[1]
    assert all(label in stdout for label in ("Attended words: ", "Attended sentence (", "Next types: "))
