"""The figures as a table, and as a plot."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import interfaces

Values = Sequence[float]


@dataclass(frozen=True)
class Row:
    """Heddle's figure in each run, and what it is held against."""

    measure: str
    heddle: Values
    against: Values = ()
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float:
        return statistics.median(self.heddle) / statistics.median(self.against or [1])

    def verdict(self) -> str:
        if self.at_least is not None:
            return (
                f"≥ {number(self.at_least)}, {'met' if self.ratio >= self.at_least else 'MISSED'}"
            )
        if self.at_most is not None:
            return f"≤ {self.at_most:.3g}, {'met' if self.ratio <= self.at_most else 'MISSED'}"
        return ""


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: Values) -> str:
    if len(values) < 2:
        return "".join(map(number, values))
    return f"{number(statistics.median(values))} ({number(min(values))}-{number(max(values))})"


def table(rows: Sequence[Row], against: str) -> str:
    """In Markdown."""
    lines = [("Measure", "Heddle", against, "Ratio", "Aim"), ("---",) * 5]
    for row in rows:
        ratio = number(row.ratio) if row.against and row.verdict() else ""
        lines.append((row.measure, spread(row.heddle), spread(row.against), ratio, row.verdict()))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


_MANAGER_MEASURES = [
    ("per_cpu_second", "containers per CPU-second", {"at_least": 10}),
    ("peak_mib", "peak memory, MiB", {"at_most": 0.1}),
    ("paced_p99_ms", "ask-to-grant p99, ms", {"at_most": 0.1}),
    ("restart_seconds", "restart to the first grant, s", {"at_most": 0.2}),
    ("starved_seconds", "until a starved queue has its guarantee, s", {}),
    ("never_served", "starved queues that never got it", {}),
    ("fill_seconds", "until the cluster is full, s", {}),
    ("cpu_seconds", "CPU of the wave, s", {}),
    ("wake_ups", "threads' wake-ups for a container", {}),
    ("lean_per_cpu_second", "containers per CPU-second on the lean heap", {}),
    ("per_second", "containers a second", {}),
    ("paced_rate", "paced asks a second", {}),
    ("paced_served", "share of those that were served", {}),
    ("preempted", "containers preempted", {}),
    ("collector_share", "share of its CPU in collecting garbage", {}),
    ("manager_cores", "cores that the manager used", {}),
    ("load_cores", "cores that the load used", {}),
    ("cluster_used", "share of the nodes' memory in use", {}),
    ("backlogged", "share of the time with a backlog beside free room", {}),
    ("heartbeats_per_second", "heartbeats answered a second", {}),
    ("polls_per_second", "polls answered a second", {}),
]


def manager_rows(trials: dict[str, list[dict]]) -> Iterator[Row]:
    for key, measure, aim in _MANAGER_MEASURES:
        heddle, yarn = (
            [each[key] for each in trials.get(side, []) if key in each]
            for side in ("heddle", "yarn")
        )
        if heddle or yarn:
            yield Row(measure, heddle, yarn, **aim)


_ALONE_MEASURES = [
    ("fleet", "heartbeats_answered", "share of heartbeats answered", {"at_least": 0.99}),
    ("fleet", "polls_answered", "share of polls answered", {"at_least": 0.99}),
    ("fleet", "served", "share of asks served", {}),
    ("fleet", "per_cpu_second", "containers per CPU-second", {"at_least": 60_000}),
    ("fleet", "half_rate_p99_ms", "ask-to-grant p99 at half the rate, ms", {"at_most": 50}),
    ("fleet", "when_polled", "share of throughput when polled", {"at_least": 0.9}),
    ("fleet", "peak_mib", "peak memory, MiB", {}),
    ("many_nodes", "heartbeats_answered", "share of heartbeats answered", {"at_least": 0.99}),
    ("many_nodes", "manager_cores", "cores that the manager used", {"at_most": 1}),
    ("many_nodes", "peak_mib", "peak memory, MiB", {}),
]


def alone_rows(figures: dict) -> Iterator[Row]:
    for part, key, measure, aim in _ALONE_MEASURES:
        yield Row(
            f"{part.replace('_', ' ')}: {measure}", [each[key] for each in figures[part]], **aim
        )
    for call in ("heartbeat", "poll"):
        own, bare = ([each[key] for each in figures[call]] for key in ("us", "bare_us"))
        yield Row(f"a {call} with no news against a bare server, µs", own, bare, at_most=2)


def agent_rows(figures: dict) -> Iterator[Row]:
    heddle, yarn = figures["heddle"], figures["yarn"]
    yield Row("idle agent's memory, MiB", heddle["idle_mib"], yarn["idle_mib"], at_most=0.1)
    yield Row("of that, not mapped from files", heddle["anonymous_mib"], yarn["anonymous_mib"])
    yield Row("container's start, ms", heddle["start_ms"], yarn["start_ms"], at_most=1 / 3)


def core_rows(figures: dict) -> Iterator[Row]:
    for case, cost in figures["bare_loop"].items():
        yield Row(f"{case} against the bare loop, ns", cost["core_ns"], cost["bare_ns"], at_most=10)
    for part, costs in figures["scale"].items():
        least, *_, most = sorted(costs, key=int)
        measure = f"{part}: {most} nodes against {least}, ns a container"
        yield Row(measure, costs[most], costs[least], at_most=1.5)


def link_rows(figures: dict) -> Iterator[Row]:
    for name, value in figures.items():
        yield Row(name.replace("_", " "), [value])


def task_rows(figures: dict) -> Iterator[Row]:
    heddle = figures["heddle"]["seconds"]
    yield Row("against HyperQueue, s", heddle, figures["hyperqueue"]["seconds"], at_most=0.5)
    yield Row("against xargs, s", heddle, figures["xargs"]["seconds"])


def job_rows(trials: dict) -> Iterator[Row]:
    for key, measure, most in [
        ("private_jars", "Spark's jars on a cold node, private", 1),
        ("public_jars", "the same, public", 1),
        ("warm_jars", "the same, on a warm node", 1),
        ("mapreduce", "a short MapReduce job", 0.5),
        ("spark", "a short Spark job", 0.5),
        ("idle_memory", "jobs that ask for more memory than they use", 1 / 1.5),
    ]:
        heddle, yarn = ([run[key] for run in trials[kind]] for kind in ("heddle", "yarn"))
        yield Row(f"{measure}, s", heddle, yarn, at_most=most)


def table_of(part: str, figures: dict) -> str:
    if part == "interfaces":
        return interfaces.table(figures)
    special = {
        "alone": alone_rows,
        "agent": agent_rows,
        "tasks": task_rows,
        "jobs": job_rows,
        "core": core_rows,
        "links": link_rows,
    }
    rows = list(special.get(part, manager_rows)(figures))
    return table(rows, "Against" if part in ("core", "alone", "tasks") else "YARN")


def plot_cost_against_size(core: dict, path: Path) -> None:
    from matplotlib import pyplot  # Slow to load, and seldom wanted.

    titles = {"core": "The core", "simulate": "heddle simulate"}
    figure, panels = pyplot.subplots(1, len(titles), figsize=(8, 3), layout="constrained")
    for panel, (part, title) in zip(panels, titles.items(), strict=True):
        runs = {
            int(nodes): [ns / 1000 for ns in each] for nodes, each in core["scale"][part].items()
        }
        panel.plot(list(runs), [statistics.median(each) for each in runs.values()], marker="o")
        panel.fill_between(
            list(runs), *([f(v) for v in runs.values()] for f in (min, max)), alpha=0.2
        )
        panel.set(title=title, xlabel="nodes", ylabel="µs of CPU a container", xscale="log")
        panel.set_xticks(list(runs), [f"{nodes:,}" for nodes in runs])
        panel.minorticks_off()
        panel.set_ylim(bottom=0)
    figure.savefig(path, dpi=100, metadata={"Software": None} if path.suffix == ".png" else None)
