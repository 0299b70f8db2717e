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
            preemption=self._workload.preemption,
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
        before = self._manager.jvm_cpu_seconds()
        wave = self._exchange(containers=self._workload.containers, seconds=seconds, rate=rate)
        compiling, collecting = map(operator.sub, self._manager.jvm_cpu_seconds(), before)
        return wave | {
            "per_cpu_second": wave["containers"] / (wave["manager_cpu_seconds"] - compiling),
            "per_second": wave["containers"] / wave["seconds"],
            "manager_cores": wave["manager_cpu_seconds"] / wave["seconds"],
            "load_cores": wave["load_cpu_seconds"] / wave["seconds"],
            "compiler_cores": compiling / wave["seconds"],
            "collector_share": collecting / wave["manager_cpu_seconds"],
            "heartbeats_per_second": wave["heartbeats"] / wave["seconds"],
            "polls_per_second": wave["polls"] / wave["seconds"],
        }

    def _exchange(self, **line: object) -> dict[str, float]:
        print(json.dumps(line), file=self._child.stdin, flush=True)
        answer = self._child.stdout.readline()
        assert answer, f"the load ended\n{self._manager.process.log_tail()}"
        return json.loads(answer)
