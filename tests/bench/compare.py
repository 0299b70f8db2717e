"""Measures Heddle beside YARN. tests/bench/run starts it.

docs/reference/performance.md has the method.
"""

import argparse
import json
import resource
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from local_cluster import HEDDLE

from . import agent_cost, alone, core_cost, interfaces, link_storm, real_jobs, report, short_tasks
from .hadoop_load import Load
from .managers import HeddleManager, ResourceManager, Tuning
from .trial import best_wave, restart_trial, throughput_trial
from .workloads import LARGE, SATURATED, SMALL, STORED, Workload

BUILD = Path(HEDDLE).parent
WORKLOADS = {each.name: each for each in (SMALL, LARGE, SATURATED)}
PARTS = [*WORKLOADS, "restart", "alone", "agent", "tasks", "jobs", "core", "links", "interfaces"]
# On two cores, YARN misses heartbeats at twice this.
NODES_THAT_YARN_HOLDS = 2500
# With half of this, YARN spends most of the small workload collecting garbage.
LEAN_HEAP_MB = 1024


def best_tuning(workload: Workload) -> Tuning:
    """--try-tunings compares these with their neighbours. The FairScheduler has no labels."""
    if not workload.mixed:
        return Tuning(scheduler="fair", heap_mb=4096 if workload == SMALL else LEAN_HEAP_MB)
    return Tuning(asynchronous=True, heap_mb=1024 + workload.nodes // 4)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def on_a_lean_heap(folder: Path) -> dict:
    """A JVM fills what heap it is given, so the fastest would make YARN look large."""
    yarn = ResourceManager(folder, SMALL, replace(best_tuning(SMALL), heap_mb=LEAN_HEAP_MB))
    with yarn, Load(yarn, SMALL) as load:
        rate = best_wave(load)["per_cpu_second"]
        return {"peak_mib": yarn.peak_mib(), "lean_per_cpu_second": rate}


def take_turns(kinds: Sequence[type], workload: Workload, runs: int, work: Path) -> dict:
    """Each manager's figures, run by run. The first one's peak sets the pace for all."""
    trials: dict[str, list[dict]] = {kind.name: [] for kind in kinds}
    for run in range(runs):
        paced_rate = None
        for kind in kinds:
            folder = work / f"{workload.name}-{kind.name}-{run}"
            manager = kind(folder, workload, best_tuning(workload))
            if workload == STORED:
                figures = restart_trial(manager, workload)
            else:
                figures = throughput_trial(manager, workload, paced_rate)
            if workload == SMALL and kind is ResourceManager:
                figures |= on_a_lean_heap(work / f"lean-{run}")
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
        replace(best, handlers=50),
        replace(best, collector="G1"),
    ]
    if not workload.mixed:
        others += [replace(best, scheduler="capacity", asynchronous=each) for each in (False, True)]
        others.append(replace(best, heap_mb=LEAN_HEAP_MB // 2))
    for number, tuning in enumerate([best, *others]):
        yarn = ResourceManager(work / f"{workload.name}-{number}", workload, tuning)
        with yarn, Load(yarn, workload) as load:
            rate, mib = best_wave(load)["per_cpu_second"], yarn.peak_mib()
        print(f"{tuning}: {rate:,.0f} containers per CPU-second, {mib:,.0f} MiB", flush=True)


def sized(name: str, nodes: int) -> Workload:
    return WORKLOADS[name].scaled(nodes) if WORKLOADS[name].mixed else WORKLOADS[name]


def measure(part: str, options: argparse.Namespace, work: Path) -> dict:
    say(f"Measuring: {part}")
    work /= part
    work.mkdir()
    if part in (*WORKLOADS, "restart"):
        workload = STORED if part == "restart" else sized(part, options.nodes)
        return take_turns((ResourceManager, HeddleManager), workload, options.runs, work)
    if part == "alone":
        return alone.measure(BUILD, work, options.runs)
    if part == "core":
        return core_cost.measure(BUILD, options.runs)
    if part == "agent":
        return agent_cost.measure(BUILD, work, options.runs)
    if part == "tasks":
        return short_tasks.measure(BUILD, work, options.runs)
    if part == "jobs":
        return real_jobs.measure(options.runs)
    if part == "interfaces":
        return interfaces.measure(BUILD, work, options.runs, options.seed)
    return link_storm.measure(BUILD, work)


def headline(figures: dict) -> dict:
    """Of the small workload, each as Heddle's median over YARN's."""
    if "small" not in figures:
        return {}
    throughput, memory, latency, *_ = report.manager_rows(figures["small"])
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
        default=NODES_THAT_YARN_HOLDS,
        metavar="N",
        help="compare the large and saturated workloads at N nodes, a multiple of 250",
    )
    parser.add_argument("--seed", type=int, default=1, help="of the first run of `interfaces`")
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
        figures = {}
        for part in options.only:
            figures[part] = measure(part, options, Path(work))
            print(f"{part}\n\n{report.table_of(part, figures[part])}\n", flush=True)
    if options.plot:
        report.plot_cost_against_size(figures["core"], options.plot)
    if options.json:
        print(json.dumps(headline(figures) | figures))


if __name__ == "__main__":
    main()
