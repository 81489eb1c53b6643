"""The tables of docs/guides/types.md."""

from statistics import fmean, stdev

from benchmarks.records import read_record
from benchmarks.render.markdown import format_table

CORPUS_LABELS = {
    "casie": "CASIE, by overlap",
    "geneva": "GENEVA",
    "mlee": "MLEE",
    "genia2013": "GENIA 2013",
}


def render_tables() -> dict[str, str]:
    return {
        "few-shot": render_few_shot_table(),
        "business-types": render_business_table(),
        "corrections": render_corrections_table(),
    }


def render_few_shot_table() -> str:
    rows = []
    for result in read_record("few-shot")["rows"]:
        few_shot, *baselines = (
            [trial[system] for trial in result["draws"]] for system in ("types", "dictionary", "head words")
        )
        cells = [
            f"{fmean(few_shot):.1f} ± {stdev(few_shot):.1f}",
            *(f"{fmean(scores):.1f}" for scores in baselines),
        ]
        rows.append([CORPUS_LABELS[result["corpus"]], result["types"], result["examples"], *cells])
    header = ["Corpus", "Types", "Examples per type", "`--types`", "Dictionary", "Dictionary of head words"]
    return format_table(header, rows)


def render_business_table() -> str:
    rows = (
        [row, scores["predicted"], *(f"{100 * scores[key]:.1f}" for key in ("precision", "recall", "f1"))]
        for row, scores in read_record("business-types")["rows"].items()
    )
    return format_table(["Input", "Outputs", "Precision", "Recall", "F1"], rows)


def render_corrections_table() -> str:
    rows = (
        [CORPUS_LABELS[corpus].partition(",")[0], *(f"{100 * score:.1f}" for score in scores.values())]
        for corpus, scores in read_record("corrections").items()
    )
    return format_table(["Corpus", "Precision before", "After", "Recall before", "After"], rows)
