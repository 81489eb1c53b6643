import io

from helpers.scoring import ATTACKED, RAID, create_corpus, create_document
from rich.console import Console

from docevent.cli.scores import print_comparison, print_scores
from docevent.scoring import compare, score


def capture_output(print_result, result):
    console = Console(file=io.StringIO(), width=80, force_terminal=False)
    print_result(result, console)
    return " ".join(console.file.getvalue().split())


def test_score_tables_show_percentages_and_escape_type_names():
    markup_event = 0, 1, "[/b]:smile:"
    gold = [create_document(markup_event, (2, 3, "X\x1b[2J")), create_document(markup_event)]
    predicted = [create_document(markup_event)]
    output = capture_output(print_scores, score(gold, predicted))
    assert "Classification 100.0 33.3 50.0 1 1 3" in output
    assert "[/b]:smile: 100.0 50.0 66.7 1 1 2" in output
    assert "[/b]:smile: (missed) 1" in output
    assert "1 missing" in output
    assert "\x1b" not in output
    output = capture_output(print_comparison, compare(gold, gold, predicted))
    assert "First - second +50.0 +33.3 to +100.0" in output


def test_score_tables_show_each_task():
    gold = create_corpus([ATTACKED, RAID], [ATTACKED, RAID])
    predicted = create_corpus([ATTACKED, RAID], [ATTACKED])
    output = capture_output(print_scores, score(gold, predicted))
    assert "AC+ 100.0 87.5 93.3 7 7 8 AC+ across sentences 100.0 100.0 100.0 2 2 2" in output
    assert "95% interval of AC+ F1: 85.7 to 100.0" in output
    assert "Time 100.0 75.0 85.7 3 3 4" in output
    assert "actual 100.0 75.0 85.7 3 3 4" in output
    assert output.count("MUC 100.0 50.0 66.7 1 1 2") == 2
    output = capture_output(print_comparison, compare(gold, gold, predicted))
    assert "Coreference: MUC" in output
    assert "First - second +33.3 +0.0 to +100.0" in output


def test_score_tables_omit_triggers_for_partial_gold():
    gold = create_corpus([RAID], meta={"partial_triggers": True})
    output = capture_output(print_scores, score(gold, gold))
    assert "AC+ 100.0" in output
    assert "Classification" not in output
