"""One life of one manager under one workload, and what was measured in it."""

import time
from dataclasses import replace

from local_cluster import wait_for

from .hadoop_load import Load
from .managers import Manager
from .workloads import SMALL, Workload

WAVE_S = 15
PACED_S = 15
MOST_WAVES = 8
# Waiting longer for a last queue would only add idle CPU to its manager's account.
LONGEST_STARVATION_S = 60
# A manager is warm once a wave gains less than this over the best before it, with idle compilers.
LEAST_GAIN = 1.05
MOST_COMPILER_CORES = 0.1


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


def second_wave(load: Load) -> dict:
    """A wave that fills the cluster is long enough for one to warm a JVM."""
    load.wave(LONGEST_STARVATION_S)
    return load.wave(LONGEST_STARVATION_S)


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
        figures = second_wave(load) if workload.preemption else best_wave(load)
        if workload == SMALL:
            figures |= paced_wave(load, paced_rate or figures["peak_rate"] / 2)
        return figures | {"peak_mib": manager.peak_mib()}


def restart_trial(manager: Manager, workload: Workload) -> dict:
    with manager:
        with Load(manager, workload):
            pass  # Its applications are submitted and registered, and so stored.
        return {"restart_seconds": restart_seconds(manager, workload)}
