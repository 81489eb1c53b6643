"""The tables of docs/benchmarks/speed.md on the bundled models, tasks, cores and GPUs."""

from benchmarks.records import Record
from benchmarks.render.markdown import format_ratio, format_table
from benchmarks.speed import labels

CORE_COUNT = 16


def render_comparison(title: str, timings: Record, peers: list[str]) -> str:
    speeds = {system: timing["words_per_second"] for system, timing in timings.items()}
    return format_table(
        [
            title,
            "Words/s",
            *(f"Against {peer.removesuffix(' pipeline').lower() if ' ' in peer else peer}" for peer in peers),
        ],
        (
            [system, speed, *(format_ratio(speed / speeds[peer]) for peer in peers)]
            for system, speed in speeds.items()
        ),
    )


def render_bundled(measurements: Record) -> str:
    peers = [labels.DEFAULT_PIPELINE, labels.TUNED_PIPELINE, labels.CTRANSLATE2]
    return "\n\n".join(render_comparison(genre, timings, peers) for genre, timings in measurements.items())


def render_custom_types(measurements: Record) -> str:
    return "\n\n".join(
        render_comparison(tasks, timings, ["`news`"]) for tasks, timings in measurements.items()
    )


def render_tasks(measurements: Record) -> str:
    speeds = measurements["words_per_second"]
    rows = [[name, speed, f"{speed / speeds[labels.ALL_TASKS]:.2f}"] for name, speed in speeds.items()]
    return format_table(["Work", "Words/s", "Against all tasks"], rows)


def render_cores(measurements: Record) -> str:
    base_speed = measurements["workers"][0]
    rows = (
        [count, *(f"{speed:,} ({speed / base_speed:.1f})" for speed in speeds)]
        for count, *speeds in zip(*map(measurements.get, ("cores", "workers", "threads")), strict=True)
    )
    table = format_table(["Cores", "Workers, words/s (against one core)", "Threads alone"], rows)
    return f"![Words per second, by cores](../images/cores.svg)\n\n{table}"


def render_host(measurements: Record) -> str:
    rows = []
    for name, seconds in measurements["serial_seconds"].items():
        fraction = seconds / measurements["total_seconds"]
        speedup = 1 / (fraction + (1 - fraction) / CORE_COUNT)
        rows.append(
            [name, f"{fraction:.1%}", f"{speedup:.1f}", int(round(measurements["words"] / seconds, -4))]
        )
    header = ["Job", "Serial", f"Amdahl's speedup on {CORE_COUNT} cores", "The main process's limit, words/s"]
    feed_rate = measurements["feed_words_per_second"]
    return (
        f"{format_table(header, rows)}\n\nOn the GPU path, one core prepares and decodes {feed_rate:,} "
        f"words a second, which would be {CORE_COUNT * feed_rate:,} on {CORE_COUNT} cores. "
        "That omits the time to launch kernels."
    )


def render_gpu(measurements: Record) -> str:
    table = render_comparison(
        f"`{measurements['model']}`, triggers", measurements["runs"], [labels.TUNED_PIPELINE]
    )
    return (
        f"{table}\n\nThe workers take {measurements['startup_seconds']:.0f} s to start, and their events "
        f"{'equal' if measurements['workers_match_one_process'] else 'differ from'} those of one "
        "process. "
        f"Against the triggers of int8 on the CPU, F1 is {100 * measurements['agreement_with_cpu']:.1f}."
    )
