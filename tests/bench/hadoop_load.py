"""Drives the load generator, whose source is in load/."""

import json
import operator
import subprocess
from pathlib import Path

from local_cluster import HEDDLE

from .managers import RM, Manager
from .workloads import Workload


class Load:
    """Inside its `with` block the nodes beat, and the masters are registered."""

    def __init__(self, manager: Manager, workload: Workload) -> None:
        self._manager, self._workload = manager, workload

    def __enter__(self) -> "Load":
        program = Path(HEDDLE).parent / "tests/hadoop_load"
        pipe = subprocess.PIPE
        self._child = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True)
        services = {
            "client": "",
            "scheduler": "scheduler.",
            "tracker": "resource-tracker.",
            "admin": "admin.",
        }
        addresses = self._manager.addresses
        self._exchange(
            manager_pid=self._manager.process.pid,
            poll_seconds=self._workload.poll_seconds,
            preemption=self._workload.preemption,
            guaranteed_vcores=self._workload.guaranteed_vcores(),
            victims_overlap=self._workload.preemption and self._manager.name == "yarn",
            nodes=self._workload.node_terms(),
            applications=self._workload.application_terms(),
            **{f"{name}_address": addresses[f"{RM}{key}address"] for name, key in services.items()},
        )
        self._manager.write_all_queues()
        self.setup = self._exchange()
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.communicate()

    def wave(self, seconds: float, rate: float = 0) -> dict[str, float]:
        """Every application's containers, or as many as are granted in that time."""
        before, waits_before = self._manager.jvm_cpu_seconds(), self._manager.wake_ups()
        wave = self._exchange(containers=self._workload.containers, seconds=seconds, rate=rate)
        compiling, collecting = map(operator.sub, self._manager.jvm_cpu_seconds(), before)
        ended = wave["containers"] + wave["preempted"]
        cpu_seconds = wave["manager_cpu_seconds"] - compiling
        return wave | {
            "cpu_seconds": cpu_seconds,
            "per_cpu_second": ended / cpu_seconds,
            "wake_ups": (self._manager.wake_ups() - waits_before) / max(ended, 1),
            "per_second": wave["containers"] / wave["seconds"],
            "manager_cores": wave["manager_cpu_seconds"] / wave["seconds"],
            "load_cores": wave["load_cpu_seconds"] / wave["seconds"],
            "compiler_cores": compiling / wave["seconds"],
            "collector_share": collecting / wave["manager_cpu_seconds"],
        }

    def _exchange(self, **line: object) -> dict[str, float]:
        print(json.dumps(line), file=self._child.stdin, flush=True)
        answer = self._child.stdout.readline()
        assert answer, f"the load ended\n{self._manager.process.log_tail()}"
        return json.loads(answer)
