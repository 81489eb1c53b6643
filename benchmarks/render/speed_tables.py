"""The tables of docs/benchmarks/speed.md."""

import statistics

from benchmarks.records import Record, get_record_path, read_record
from benchmarks.render import throughput_tables
from benchmarks.render.markdown import format_ratio, format_table
from benchmarks.speed import labels
from benchmarks.speed.timing import GROWTH_FACTOR, compute_words_per_second

MAX_LINEAR_TIME_RATIO = 12
"""A larger time ratio for `GROWTH_FACTOR` times the input is superlinear, and is set in bold."""


def read_measurements(benchmark: str) -> Record:
    return read_record(f"speed/{benchmark}")["figures"]


def has_measurements(benchmark: str) -> bool:
    return get_record_path(f"speed/{benchmark}").exists()


def render_tables() -> dict[str, str]:
    """Return the tables by marker name, for the benchmarks that have a record."""
    tables = {
        benchmark: render(read_measurements(benchmark))
        for benchmark, render in RENDERERS.items()
        if has_measurements(benchmark)
    }
    peaks = read_record("memory")["peak_mb"]
    return tables | {"memory": format_table(["Run", "Peak MB"], peaks.items())}


def render_peers(measurements: Record) -> str:
    other_genres = dict(measurements["texts"])
    primary = other_genres.pop(labels.PRIMARY_GENRE)
    latency, types = measurements["latency"], measurements["types"]

    def format_speedup(timings: Record, system: str, peer: str = labels.DEFAULT_PIPELINE) -> str:
        return format_ratio(timings[system]["words_per_second"] / timings[peer]["words_per_second"])

    def format_label(system: str) -> str:
        system = system.replace(labels.PER_DOCUMENT_SUFFIX, ", `detect` per document")
        return system.replace("no screen", "no filter")

    primary_table = format_table(
        [labels.PRIMARY_GENRE, "Words", "Words/s", "Against default", "Against tuned", "One sentence, ms"],
        (
            [
                format_label(system),
                timing["words"],
                timing["words_per_second"],
                format_speedup(primary, system),
                format_speedup(primary, system, labels.TUNED_PIPELINE),
                f"{latency['median_ms'][system]:.1f}" if system in latency["median_ms"] else "",
            ]
            for system, timing in primary.items()
        ),
    )
    caption = (
        f"The median sentence has {latency['median_words']:.0f} words. `--types` has {types['count']} "
        f"types and {types['examples']} examples, and loads in "
        f"{statistics.median(types['seconds_to_load']):.1f} s."
    )
    genre_table = format_table(
        ["Words/s (against default)", *other_genres],
        (
            [
                format_label(system),
                *(
                    f"{timings[system]['words_per_second']:,} ({format_speedup(timings, system)})"
                    for timings in other_genres.values()
                ),
            ]
            for system in primary
            if system not in labels.SUBPROCESS_PEERS
        ),
    )
    return "\n\n".join([primary_table, caption, genre_table])


def render_choices(measurements: Record) -> str:
    return throughput_tables.render_comparison(labels.PRIMARY_GENRE, measurements["runs"], ["`balanced`"])


def compute_recipe_speeds(comparison: Record) -> dict[str, int]:
    word_count = comparison["words"]["articles"]
    return {
        recipe: compute_words_per_second(word_count, durations["articles"])
        for recipe, durations in comparison["seconds"].items()
    }


def render_recipes(measurements: Record) -> str:
    def format_ratio(speeds: dict[str, int], recipe: str, baseline: str, format_spec: str) -> str:
        return format(speeds[recipe] / speeds[baseline], format_spec) if baseline in speeds else ""

    speeds, rows = compute_recipe_speeds(measurements["recipes"]), []
    for recipe, durations in measurements["recipes"]["seconds"].items():
        medians = {input_name: statistics.median(seconds) for input_name, seconds in durations.items()}
        rows.append(
            [
                f"`{recipe}`",
                speeds[recipe],
                format_ratio(speeds, recipe, "sentence", ".1%"),
                f"{medians['more documents'] / medians['small']:.1f}",
                f"{medians['longer document'] / medians['small, joined']:.1f}",
            ]
        )
    growth_columns = (f"Time ratio, {GROWTH_FACTOR}× {dimension}" for dimension in ("documents", "length"))
    sections = [format_table(["Recipe", "Words/s", "Against `sentence`", *growth_columns], rows)]

    rows = []
    for corpus, comparison in measurements["ed3c"].items():
        speeds = compute_recipe_speeds(comparison)
        rows += [
            [
                f"`{recipe}` on {corpus}",
                comparison["documents"]["articles"],
                comparison["words"]["articles"],
                speed,
                format_ratio(speeds, recipe, "sentence", ".1%"),
                format_ratio(speeds, recipe, "ed3c-paper", ".0f"),
            ]
            for recipe, speed in speeds.items()
        ]
    header = ["Recipe", "Documents", "Words", "Words/s", "Against `sentence`", "Against `ed3c-paper`"]
    sections.append(format_table(header, rows))
    return "\n\n".join(sections)


def render_formats(measurements: Record) -> str:
    """Word counts and speeds are those of the large input."""
    rows = []
    for name, case in measurements.items():
        speeds = [int(float(f"{case[shape]['words_a_second']:.3g}")) for shape in labels.INPUT_SHAPES]
        ratios = [case[shape]["ratio"] for shape in labels.INPUT_SHAPES]
        ratio_cells = [f"**{ratio}**" if ratio > MAX_LINEAR_TIME_RATIO else ratio for ratio in ratios]
        rows.append([name, case["words"], *speeds, *ratio_cells])
    shapes = "many documents", "one document"
    columns = [f"{metric}, {shape}" for metric in ("Words/s", "Time ratio") for shape in shapes]
    return format_table(["Case", "Words", *columns], rows)


def render_commands(measurements: Record) -> str:
    return format_table(
        ["Command", "Seconds", "Peak MB"],
        (
            [name, f"{usage['seconds']:.2f}", usage["peak_mb"]]
            for name, usage in measurements["commands"].items()
        ),
    )


def render_interfaces(measurements: Record) -> str:
    rows = []
    for group, baseline in ("commands", labels.PLAIN_COMMAND), ("libraries", labels.PYTHON_API):
        baseline_speed = measurements[group][baseline]["words_per_second"]
        for name, timing in measurements[group].items():
            speed = timing["words_per_second"]
            ratio = "" if name == baseline else f"{speed / baseline_speed:.0%} of {baseline.lower()}"
            rows.append([name, f"{timing['one_article_seconds']:.2f}", timing["words"], speed, ratio])
    return format_table(["Interface", "Seconds for one article", "Words", "Words/s", "Relative speed"], rows)


def render_server(measurements: Record) -> str:
    throughput, latency = measurements["throughput"], measurements["latency"]
    speeds = throughput["words_per_second"]
    rows = [
        [f"Words/s, {throughput['clients']} clients", speeds["served"]],
        ["Against `detect_many`", f"{speeds['served'] / speeds['offline']:.0%}"],
        [f"Median latency, one client, {latency['median_words']:.0f} words", f"{latency['median_ms']} ms"],
        ["Median server overhead", f"{latency['overhead_median_ms']} ms"],
        ["95th percentile latency", f"{latency['p95_ms']} ms"],
    ]
    for payload, result in measurements["overload"].items():
        statuses = ", ".join(f"{status}: {count:,}" for status, count in result["answers"].items())
        rows.append(
            [f"{result['clients']} clients sending {payload}", f"{statuses}; peak {result['peak_mb']} MB"]
        )
    return format_table(["Server", "Result"], rows)


def render_report(measurements: Record) -> str:
    reports = measurements["reports"].values()
    rows = [
        ["Mentions", *(report["mentions"] for report in reports)],
        ["File size, MB", *(report["megabytes"] for report in reports)],
    ]
    for action in max((report["milliseconds"] for report in reports), key=len):
        timings = (report["milliseconds"].get(action) for report in reports)
        rows.append(
            [action, *(f"{timing['wall']:,} ({timing['cpu']:,})" if timing else "" for timing in timings)]
        )
    table = format_table([f"{measurements['articles']:,} articles", *measurements["reports"]], rows)
    caption = f"Chromium {measurements['chromium']}, at a load average of {measurements['load_average']}."
    return f"{table}\n\n{caption}"


def render_training(measurements: Record) -> str:
    baseline = measurements["trainer"]
    runs = {"Hugging Face Trainer, defaults": baseline}
    runs |= {f"`sentence`, `--epochs {run['epochs']}`": run for run in measurements["docevent"]}
    return format_table(
        ["Training", "Seconds", "Dev F1", "Relative time"],
        (
            [name, round(run["seconds"]), f"{run['f1']:.1f}", f"{run['seconds'] / baseline['seconds']:.0%}"]
            for name, run in runs.items()
        ),
    )


RENDERERS = {
    "peers": render_peers,
    "bundled": throughput_tables.render_bundled,
    "custom_types": throughput_tables.render_custom_types,
    "tasks": throughput_tables.render_tasks,
    "cores": throughput_tables.render_cores,
    "host": throughput_tables.render_host,
    "gpu": throughput_tables.render_gpu,
    "choices": render_choices,
    "recipes": render_recipes,
    "formats": render_formats,
    "commands": render_commands,
    "interfaces": render_interfaces,
    "server": render_server,
    "report": render_report,
    "training": render_training,
}
"""By the name of the module in `benchmarks.speed` whose measurements they render."""
