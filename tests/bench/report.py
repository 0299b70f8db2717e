"""The figures as a table, and as a plot."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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
            return f"≥ {self.at_least:.3g}, {'met' if self.ratio >= self.at_least else 'MISSED'}"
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


def manager_rows(name: str, trials: dict[str, list[dict]]) -> Iterator[Row]:
    def both(figure) -> list[Values]:
        return [[figure(each) for each in trials[side]] for side in ("heddle", "yarn")]

    def row(measure: str, key: str, **aim: float) -> Row:
        return Row(f"{name}: {measure}", *both(lambda each: each[key]), **aim)

    yield row("containers per CPU-second", "per_cpu_second", at_least=10)
    yield row("peak memory, MiB", "peak_mib", at_most=0.1)
    if name == "small":
        yield row("ask-to-grant p99, ms", "paced_p99_ms", at_most=0.1)
    if name == "large":
        yield row("restart to the first grant, s", "restart_seconds", at_most=0.2)
        shares = [each["when_polled"] for each in trials["heddle"]]
        yield Row(f"{name}: share of throughput when polled", shares, at_least=0.9)
    yield row("containers a second", "per_second")
    if name == "small":
        yield row("paced asks a second", "paced_rate")
        yield row("share of those that were served", "paced_served")
    if name == "saturated":
        yield row("containers preempted", "preempted")
    yield row("share of its CPU in collecting garbage", "collector_share")
    yield row("cores that the manager used", "manager_cores")
    yield row("cores that the load used", "load_cores")
    yield row("share of the nodes' memory in use", "cluster_used")
    yield row("share of the time with a backlog beside free room", "backlogged")
    yield row("heartbeats answered a second", "heartbeats_per_second")
    yield row("polls answered a second", "polls_per_second")


def agent_rows(figures: dict) -> Iterator[Row]:
    heddle, yarn = figures["heddle"], figures["yarn"]
    yield Row("idle agent's memory, MiB", heddle["idle_mib"], yarn["idle_mib"], at_most=0.1)
    yield Row("container's start, ms", heddle["start_ms"], yarn["start_ms"], at_most=1 / 3)


def core_rows(figures: dict) -> Iterator[Row]:
    for case, cost in figures["bare_loop"].items():
        yield Row(f"{case} against the bare loop, ns", cost["core_ns"], cost["bare_ns"], at_most=8)
    for part, costs in figures["scale"].items():
        least, *_, most = sorted(costs, key=int)
        measure = f"{part}: {most} nodes against {least}, ns a container"
        yield Row(measure, costs[most], costs[least], at_most=1.5)


def link_rows(figures: dict) -> Iterator[Row]:
    for name, value in figures.items():
        yield Row(f"links: {name.replace('_', ' ')}", [value])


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
