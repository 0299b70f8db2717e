"""Measures Heddle beside YARN. tests/bench/run starts it; docs/performance.md has the method."""

import argparse
import json
import resource
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from local_cluster import HEDDLE

from . import agent_cost, core_cost, link_storm, report
from .hadoop_load import Load
from .managers import HeddleManager, ResourceManager, Tuning
from .trial import best_wave, trial
from .workloads import LARGE, SATURATED, SMALL, Workload

BUILD = Path(HEDDLE).parent
WORKLOADS = {each.name: each for each in (SMALL, LARGE, SATURATED)}
PARTS = [*WORKLOADS, "agent", "core", "links"]


def best_tuning(workload: Workload) -> Tuning:
    """--try-tunings compares these with their neighbours. The FairScheduler has no labels."""
    if not workload.mixed:
        return Tuning(scheduler="fair", heap_mb=1024)
    return Tuning(heap_mb=1024 + workload.nodes // 4)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def compare_managers(workload: Workload, runs: int, work: Path) -> dict[str, list[dict]]:
    trials: dict[str, list[dict]] = {"yarn": [], "heddle": []}
    for run in range(runs):
        paced_rate = None
        for kind in (ResourceManager, HeddleManager):
            folder = work / f"{workload.name}-{kind.name}-{run}"
            figures = trial(kind(folder, workload, best_tuning(workload)), workload, paced_rate)
            paced_rate = figures.get("paced_rate")
            trials[kind.name].append(figures)
            say(f"{folder.name}: {json.dumps(figures)}")
    return trials


def try_tunings(workload: Workload, work: Path) -> None:
    best = best_tuning(workload)
    others = [
        replace(best, asynchronous=not best.asynchronous),
        replace(best, heap_mb=best.heap_mb // 2),
        replace(best, heap_mb=best.heap_mb * 2),
    ]
    if not workload.mixed:
        others.append(replace(best, scheduler="capacity" if best.scheduler == "fair" else "fair"))
    for number, tuning in enumerate([best, *others]):
        yarn = ResourceManager(work / f"{workload.name}-{number}", workload, tuning)
        with yarn, Load(yarn, workload) as load:
            rate = best_wave(load)["per_cpu_second"]
        print(f"{workload.name}, {tuning}: {rate:,.0f} containers per CPU-second", flush=True)


def sized(name: str, nodes: int) -> Workload:
    return WORKLOADS[name].scaled(nodes) if WORKLOADS[name].mixed else WORKLOADS[name]


def measure(part: str, options: argparse.Namespace, work: Path) -> dict:
    say(f"Measuring: {part}")
    if part in WORKLOADS:
        return compare_managers(sized(part, options.nodes), options.runs, work)
    if part == "core":
        return core_cost.measure(BUILD, options.runs)
    (work / part).mkdir()
    if part == "agent":
        return agent_cost.measure(BUILD, work / part, options.runs)
    return link_storm.measure(BUILD, work / part)


def print_tables(figures: dict) -> None:
    beside = [row for n in WORKLOADS if n in figures for row in report.manager_rows(n, figures[n])]
    beside += report.agent_rows(figures["agent"]) if "agent" in figures else []
    alone = list(report.core_rows(figures["core"])) if "core" in figures else []
    alone += report.link_rows(figures["links"]) if "links" in figures else []
    for rows, against in ((beside, "YARN"), (alone, "Against")):
        if rows:
            print(report.table(rows, against), end="\n\n")


def headline(figures: dict) -> dict:
    """Of the small workload, each as Heddle's median over YARN's."""
    if "small" not in figures:
        return {}
    throughput, memory, latency, *_ = report.manager_rows("small", figures["small"])
    return {
        "throughput_ratio": throughput.ratio,
        "latency_p99_ratio": latency.ratio,
        "memory_ratio": memory.ratio,
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/run", description="Measures Heddle beside YARN.")
    parser.add_argument("--quick", action="store_true", help="one run of the small workload")
    parser.add_argument("--json", action="store_true", help="end with one line of all the figures")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts")
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=3, metavar="N")
    parser.add_argument(
        "--nodes",
        type=int,
        choices=range(250, LARGE.nodes + 1, 250),
        default=LARGE.nodes,
        metavar="N",
        help="shrink the large and saturated workloads to N nodes, a multiple of 250",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw cost against size")
    parser.add_argument("--try-tunings", action="store_true", help="only compare YARN's settings")
    options = parser.parse_args()
    if options.quick:
        options.only, options.runs = ["small"], 1
    if options.plot and "core" not in options.only:
        parser.error("--plot needs the part `core`")
    return options


def main() -> None:
    options = parse_options()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as work:
        if options.try_tunings:
            for name in (part for part in options.only if part in WORKLOADS):
                try_tunings(sized(name, options.nodes), Path(work))
            return
        figures = {part: measure(part, options, Path(work)) for part in options.only}
    print_tables(figures)
    if options.plot:
        report.plot_cost_against_size(figures["core"], options.plot)
    if options.json:
        print(json.dumps(headline(figures) | figures))


if __name__ == "__main__":
    main()
