"""Heddle at sizes that YARN cannot hold on a small machine, and the cost of a call with no news."""

import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from local_cluster import http_get

from .hadoop_load import Load
from .managers import HeddleManager, Manager, Tuning
from .workloads import FLEET, IDLE_MASTERS, IDLE_NODES, MANY_NODES, Workload

WAVE_S = 10
IDLE_S = 6
FLEET_RATE = 60_000
NODES_PER_CONNECTION = 25
POLL_EVERY_S = 5
POLLED = ("/metrics", "/ws/v1/cluster/apps")


@contextmanager
def polled(manager: Manager) -> Iterator[None]:
    done = threading.Event()

    def poll() -> None:
        while not done.is_set():
            began = time.monotonic()
            for path in POLLED:
                http_get(manager.web + path)
            done.wait(began + POLL_EVERY_S - time.monotonic())

    with ThreadPoolExecutor(1) as thread:
        poller = thread.submit(poll)
        try:
            yield
        finally:
            done.set()
        poller.result()


def shares_answered(wave: dict, workload: Workload) -> dict:
    """Of the calls that would be made if every answer took no time."""
    polls_due = workload.applications / workload.poll_seconds
    return {
        "heartbeats_answered": wave["heartbeats_per_second"] / workload.nodes,
        "polls_answered": wave["polls_per_second"] / polls_due,
    }


def fleet_runs(work: Path, runs: int) -> list[dict]:
    with HeddleManager(work / FLEET.name, FLEET, Tuning()) as manager, Load(manager, FLEET) as load:
        load.wave(WAVE_S, FLEET_RATE)

        def run() -> dict:
            wave = load.wave(WAVE_S, FLEET_RATE)
            with polled(manager):
                watched = load.wave(WAVE_S, FLEET_RATE)
            return shares_answered(wave, FLEET) | {
                "per_cpu_second": wave["per_cpu_second"],
                "served": wave["containers"] / (FLEET_RATE * WAVE_S),
                "when_polled": watched["per_cpu_second"] / wave["per_cpu_second"],
                "half_rate_p99_ms": load.wave(WAVE_S, FLEET_RATE / 2)["wait_p99_ms"],
                "peak_mib": manager.peak_mib(),
            }

        return [run() for _ in range(runs)]


def idle_waves(workload: Workload, work: Path, runs: int) -> list[dict]:
    manager = HeddleManager(work / workload.name, workload, Tuning())
    with manager, Load(manager, workload) as load:
        load.wave(IDLE_S)
        return [load.wave(IDLE_S) | {"peak_mib": manager.peak_mib()} for _ in range(runs)]


def against_bare_server(build: Path, wave: dict, connections: int, callers: int) -> dict:
    calls = wave["heartbeats"] + wave["polls"]
    sizes = (round(wave[key] / calls) for key in ("bytes_sent", "bytes_received"))
    command = [build / "tests/bare_calls", *map(str, (connections, callers, *sizes, IDLE_S))]
    return {
        "us": 1e6 * wave["cpu_seconds"] / calls,
        "bare_us": float(subprocess.check_output(command)),
    }


def measure(build: Path, work: Path, runs: int) -> dict:
    nodes, masters = IDLE_NODES.nodes, IDLE_MASTERS.applications
    return {
        "fleet": fleet_runs(work, runs),
        "heartbeat": [
            against_bare_server(build, wave, nodes // NODES_PER_CONNECTION, nodes)
            for wave in idle_waves(IDLE_NODES, work, runs)
        ],
        "poll": [
            against_bare_server(build, wave, masters, masters)
            for wave in idle_waves(IDLE_MASTERS, work, runs)
        ],
        "many_nodes": [
            wave | shares_answered(wave, MANY_NODES) for wave in idle_waves(MANY_NODES, work, runs)
        ],
    }
