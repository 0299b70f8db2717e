"""One life of one manager under one workload, and what was measured in it."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from local_cluster import http_get, wait_for

from .hadoop_load import Load
from .managers import Manager
from .workloads import LARGE, SMALL, Workload

WAVE_S = 15
PACED_S = 15
MOST_WAVES = 8
# A manager is warm once a wave gains less than this over the best before it, with idle compilers.
LEAST_GAIN = 1.05
MOST_COMPILER_CORES = 0.1
POLL_EVERY_S = 5
POLLED = ("/metrics", "/ws/v1/cluster/apps")


def best_wave(load: Load) -> dict:
    waves = [load.wave(WAVE_S)]
    while len(waves) < MOST_WAVES:
        best = max(each["per_cpu_second"] for each in waves)
        waves.append(wave := load.wave(WAVE_S))
        warm = wave["compiler_cores"] < MOST_COMPILER_CORES
        if warm and wave["per_cpu_second"] < best * LEAST_GAIN:
            break
    # Over the time in which it was asked for containers, without the wait for their ends.
    peak_rate = max(each["containers"] / min(each["seconds"], WAVE_S) for each in waves)
    best = max(waves, key=lambda each: each["per_cpu_second"])
    return best | {"waves": len(waves), "peak_rate": peak_rate}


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


def throughput_when_polled(manager: Manager, load: Load) -> float:
    """As a share of the next wave's, which is not polled: by the clock or by CPU, the lower."""
    with polled(manager):
        watched = load.wave(WAVE_S)
    alone = load.wave(WAVE_S)
    return min(watched[rate] / alone[rate] for rate in ("per_second", "per_cpu_second"))


def paced_wave(load: Load, rate: float) -> dict:
    """Asks that still wait at its end are withdrawn, so a low `paced_served` flatters the p99."""
    wave = load.wave(PACED_S, rate)
    served = wave["containers"] / (rate * PACED_S)
    return {"paced_rate": rate, "paced_p99_ms": wave["wait_p99_ms"], "paced_served": served}


def restart_seconds(manager: Manager, workload: Workload) -> float:
    """From starting the process again after kill -9, to a new application's first grant."""
    manager.process.stop()
    began = time.monotonic()
    manager.start()
    with Load(manager, replace(workload, nodes=50, applications=1, containers=1)) as load:
        seconds = load.wave(WAVE_S)["first_grant_at"] - began
    wait_for(
        lambda: manager.live_applications() == workload.applications + 1, "the stored applications"
    )
    return seconds


def throughput_trial(manager: Manager, workload: Workload, paced_rate: float | None) -> dict:
    """Asks are paced at that rate, or if it is None at half of this manager's own peak."""
    with manager, Load(manager, workload) as load:
        figures = best_wave(load)
        if workload == SMALL:
            figures |= paced_wave(load, paced_rate or figures["peak_rate"] / 2)
        if workload == LARGE and manager.name == "heddle":
            figures["when_polled"] = throughput_when_polled(manager, load)
        return figures | {"peak_mib": manager.peak_mib()}


def restart_trial(manager: Manager, workload: Workload) -> dict:
    with manager:
        with Load(manager, workload):
            pass  # Its applications are submitted and registered, and so stored.
        return {"restart_seconds": restart_seconds(manager, workload)}
