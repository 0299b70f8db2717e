"""Many tasks that do nothing, on one machine: Heddle beside HyperQueue, and `xargs` as the floor.

Heddle and HyperQueue are running before the clock starts, and both keep each task's output and
errors in files. Only Heddle commits each task to disk.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from local_cluster import PATIENCE_S, Cluster
from namespaces import isolated

TASKS = 5000
SLOTS = 16


def _heddle_s(build: Path, folder: Path) -> float:
    """The whole command, from its start to its exit."""
    resources = f"memory-mb={1024 * SLOTS},vcores={SLOTS}"
    settings = {"heddle.faults.enabled": "false"}
    with Cluster(folder, 1, resources, settings, program=build / "heddle") as cluster:
        cluster.heddle("run", "-n", SLOTS, "--", "true")
        began = time.perf_counter()
        cluster.heddle("run", "-n", TASKS, "--", "true")
        elapsed = time.perf_counter() - began
        app = cluster.newest_app()["id"]
        # The command succeeds only if every task has, and each run has a log folder of its own.
        runs = len(list(cluster.dir.glob(f"**/{app}/container_*")))
        assert runs == TASKS, f"{TASKS} tasks had {runs} runs"
    return elapsed


def _time_hyperqueue(folder: Path) -> float:
    """From the submission until the last task's files are made, which is before that task starts.
    Its client would add up to a second, as it asks only that often whether the job has ended."""
    from hyperqueue import Job
    from hyperqueue.cluster import LocalCluster, WorkerConfig

    with LocalCluster(str(folder / "server"), WorkerConfig(cores=SLOTS)) as cluster:
        client = cluster.client()
        for name, count in [("warm-up", SLOTS), ("measured", TASKS)]:
            (folder / name).mkdir()
            os.chdir(folder / name)
            job = Job(default_workdir=folder / name)
            for _ in range(count):
                job.program(["true"])
            began = time.time()
            client.wait_for_jobs([client.submit(job)])
    outputs = list((folder / "measured").glob("**/*.stdout"))
    assert len(outputs) == TASKS, f"{TASKS} tasks had {len(outputs)} outputs"
    return max(each.stat().st_mtime for each in outputs) - began


def _hyperqueue_s(_: Path, folder: Path) -> float:
    """It listens on every interface, so it gets a network of its own with only loopback."""
    script = 'ip link set lo up && exec "$@"'
    command = isolated("sh", "-c", script, "sh", sys.executable, __file__, folder.resolve())
    with (folder / "log").open("w") as log:
        subprocess.run(command, stdout=log, stderr=log, timeout=2 * PATIENCE_S, check=True)
    return float((folder / "seconds").read_text())


def _xargs_s(_: Path, folder: Path) -> float:
    began = time.perf_counter()
    command = ["xargs", "-P", str(SLOTS), "-n", "1", "true"]
    subprocess.run(command, input=b"task\n" * TASKS, cwd=folder, timeout=PATIENCE_S, check=True)
    return time.perf_counter() - began


def measure(build: Path, work: Path, runs: int) -> dict:
    kinds = {"heddle": _heddle_s, "hyperqueue": _hyperqueue_s, "xargs": _xargs_s}
    figures: dict = {name: {"seconds": []} for name in kinds}
    for run in range(runs):
        for name, seconds in kinds.items():
            folder = work / f"{name}-{run}"
            folder.mkdir(parents=True)
            os.sync()  # So that none pays for writing another's files.
            figures[name]["seconds"].append(seconds(build, folder))
    return figures


if __name__ == "__main__":
    Path(sys.argv[1], "seconds").write_text(str(_time_hyperqueue(Path(sys.argv[1]))))
