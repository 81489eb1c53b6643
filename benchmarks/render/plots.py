"""The plots in docs/images."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.records import read_record
from benchmarks.render.accuracy_tables import (
    PUBLISHED_SCORES,
    RecordsByCorpus,
    compute_mean_f1,
)
from benchmarks.render.speed_tables import has_measurements, read_measurements
from benchmarks.speed.labels import (
    CTRANSLATE2,
    DEFAULT_PIPELINE,
    SPACY_TRANSFORMER,
    SPAN_MARKER,
    TUNED_PIPELINE,
)

SPEED_LABEL = "Words per second"
LIGHT_GREY, DARK_GREY, BLUE = "#b5b5b5", "#6b6b6b", "#0072b2"
SYSTEM_COLORS = {
    SPAN_MARKER: "#d9c5a0",
    SPACY_TRANSFORMER: "#a88b58",
    DEFAULT_PIPELINE: LIGHT_GREY,
    TUNED_PIPELINE: DARK_GREY,
    CTRANSLATE2: "#333333",
    "`--types`": "#009e73",
    "`news`": "#56b4e9",
    "`cyber`": BLUE,
}


def save_plots(runs: RecordsByCorpus, output_directory: Path) -> None:
    figures = {
        "choices": plot_model_choices(runs),
        "speed": plot_peer_speeds(),
    }
    if has_measurements("cores"):
        figures["cores"] = plot_core_speeds()
    output_directory.mkdir(exist_ok=True)
    # A fixed salt and no date make the files reproducible.
    with matplotlib.rc_context({"svg.hashsalt": "speed", "svg.fonttype": "none"}):
        for name, figure in figures.items():
            figure.savefig(output_directory / f"{name}.svg", metadata={"Date": None})


def plot_model_choices(runs: RecordsByCorpus) -> Figure:
    f1_scores = {
        "cyber": 100 * read_record("cyber")["classification"]["f1"],
        "balanced": compute_mean_f1(runs["casie-whole"]["balanced"]),
        "accurate": compute_mean_f1(runs["casie-base"]["accurate"]),
    }
    timings = read_measurements("choices")["runs"]
    figure = Figure(figsize=(6.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, f1 in f1_scores.items():
        point = timings[f"`{name}`"]["words_per_second"], f1
        axes.plot(*point, "o", color=BLUE)
        axes.annotate(name, point, (0, 7), textcoords="offset points", ha="center")
    axes.axhline(PUBLISHED_SCORES["casie"][0], color=DARK_GREY, linestyle=":", label="Best published")
    axes.set(xscale="log", xlabel=SPEED_LABEL, ylabel="Test F1 on CASIE")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.15)
    axes.legend(loc="lower left")
    return figure


def plot_core_speeds() -> Figure:
    measurements = read_measurements("cores")
    cores, worker_speeds = measurements["cores"], measurements["workers"]
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(cores, [count * worker_speeds[0] for count in cores], ":", color=DARK_GREY, label="Linear")
    axes.plot(cores, worker_speeds, "o-", color=BLUE, label="Workers")
    axes.plot(cores, measurements["threads"], "o-", color=LIGHT_GREY, label="Threads alone")
    axes.set(xlabel="Cores", ylabel=SPEED_LABEL, xticks=cores, ylim=(0, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.legend()
    return figure


def plot_peer_speeds() -> Figure:
    timings_by_genre = read_measurements("peers")["texts"]
    figure = Figure(figsize=(10.5, 4.2), layout="constrained")
    axes, bar_width, legend_handles = figure.subplots(), 0.9 / len(SYSTEM_COLORS), {}
    for genre_index, timings in enumerate(timings_by_genre.values()):
        systems = [system for system in SYSTEM_COLORS if system in timings]
        for system_index, system in enumerate(systems):
            center = genre_index + (system_index - (len(systems) - 1) / 2) * bar_width
            bar = axes.bar(
                center, timings[system]["words_per_second"], bar_width, color=SYSTEM_COLORS[system]
            )
            axes.bar_label(bar, fmt="{:,.0f}", rotation=90, padding=3, fontsize=8)
            legend_handles[system.strip("`")] = bar
    axes.set_xticks(range(len(timings_by_genre)), list(timings_by_genre))
    axes.set_ylabel(SPEED_LABEL)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.margins(x=0.02, y=0.16)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        legend_handles.values(),
        legend_handles,
        loc="outside upper center",
        ncols=len(legend_handles),
        frameon=False,
        fontsize=9,
    )
    return figure
