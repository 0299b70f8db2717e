"""Heddle's manager and YARN's, from one configuration, each with its state in a ZooKeeper."""

import json
import os
import re
import shutil
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.hadoop_install import java_command
from conformance.loopback_site import MANAGER_ADDRESS_KEYS, free_port
from conformance.process import JAVA_PATIENCE_S, Process, clean_environment
from hadoop_files import properties, write_folder
from local_cluster import HEDDLE, http_get
from zookeeper import ZooKeeper

from .workloads import GPU_LABEL, Workload

RM = "yarn.resourcemanager."
_PACKAGE = "org.apache.hadoop.yarn.server.resourcemanager."
_HISTORY = "yarn.timeline-service.generic-application-history."
_MOST_APPLICATIONS = 1_000_000
# By default, a starved queue would wait minutes on either manager, whatever its speed.
_PREEMPTION = {
    "monitoring_interval": 1000,
    "max_wait_before_kill": 2000,
    "total_preemption_per_round": 1,
    "natural_termination_factor": 1,
    "max_ignored_over_capacity": 0,
}


@dataclass(frozen=True)
class Tuning:
    """The choices that are left to trial, for YARN. Heddle reads the same files."""

    scheduler: str = "capacity"
    asynchronous: bool = False
    heap_mb: int = 1024
    handlers: int = 4  # Threads for each protocol.
    collector: str = "Parallel"


def capacity_scheduler(workload: Workload, tuning: Tuning) -> str:
    calculator = ("Dominant" if workload.mixed else "Default") + "ResourceCalculator"
    values: dict[str, object] = {
        "resource-calculator": f"org.apache.hadoop.yarn.util.resource.{calculator}",
        "maximum-applications": _MOST_APPLICATIONS,
        "maximum-am-resource-percent": 1,
        "node-locality-delay": 0,
        "rack-locality-additional-delay": 0,
        "per-node-heartbeat.multiple-assignments-enabled": "true",
        "per-node-heartbeat.maximum-container-assignments": -1,
        "per-node-heartbeat.maximum-offswitch-assignments": 1000,
        "schedule-asynchronously.enable": str(tuning.asynchronous).lower(),
    }
    tree = workload.tree()
    for parent, children in {"root": list(tree), **{f"root.{p}": tree[p] for p in tree}}.items():
        values[f"{parent}.queues"] = ",".join(children)
        for child in children:
            values[f"{parent}.{child}.capacity"] = 100 / len(children)
            values[f"{parent}.{child}.user-limit-factor"] = workload.queues
            if workload.mixed:
                key = f"{parent}.{child}.accessible-node-labels.{GPU_LABEL}.capacity"
                values[key] = 100 / len(children)
    if workload.mixed:
        values[f"root.accessible-node-labels.{GPU_LABEL}.capacity"] = 100
    return properties({f"yarn.scheduler.capacity.{key}": each for key, each in values.items()})


def fair_scheduler(workload: Workload) -> str:
    parents = "".join(
        f'<queue name="{parent}">'
        + "".join(f'<queue name="{leaf}"/>' for leaf in leaves)
        + "</queue>"
        for parent, leaves in workload.tree().items()
    )
    return (
        f"<allocations><queueMaxAMShareDefault>-1</queueMaxAMShareDefault>{parents}</allocations>"
    )


def yarn_site(workload: Workload, tuning: Tuning, folder: Path) -> dict[str, object]:
    scheduler = {"capacity": "capacity.CapacityScheduler", "fair": "fair.FairScheduler"}
    return {
        RM + "hostname": "127.0.0.1",
        RM + "scheduler.class": f"{_PACKAGE}scheduler.{scheduler[tuning.scheduler]}",
        RM + "scheduler.monitor.enable": str(workload.preemption).lower(),
        **{f"{RM}monitor.capacity.preemption.{key}": each for key, each in _PREEMPTION.items()},
        RM + "recovery.enabled": "true",
        RM + "store.class": f"{_PACKAGE}recovery.ZKRMStateStore",
        RM + "work-preserving-recovery.scheduling-wait-ms": 0,
        RM + "max-completed-applications": 10_000,
        **{
            f"{RM}{service}client.thread-count": tuning.handlers
            for service in ("", "scheduler.", "resource-tracker.")
        },
        **{f"yarn.{each}.liveness-monitor.expiry-interval-ms": 3_600_000 for each in ("am", "nm")},
        _HISTORY + "save-non-am-container-meta-info": "false",
        "yarn.scheduler.fair.allocation.file": folder / "conf/fair-scheduler.xml",
        "yarn.scheduler.fair.assignmultiple": "true",
        "yarn.scheduler.fair.dynamic.max.assign": "false",
        "yarn.scheduler.fair.continuous-scheduling-enabled": str(tuning.asynchronous).lower(),
        "yarn.scheduler.fair.locality-delay-node-ms": 0,
        "yarn.scheduler.fair.locality-delay-rack-ms": 0,
        "yarn.node-labels.enabled": str(workload.mixed).lower(),
        "yarn.node-labels.configuration-type": "distributed",
        "yarn.node-labels.fs-store.root-dir": (folder / "labels").as_uri(),
        "yarn.node-attribute.fs-store.root-dir": (folder / "attributes").as_uri(),
        "heddle.manager.state-dir": folder / "state",
    }


class Manager:
    """It leaves nothing behind its `with` block."""

    name: str
    process: Process

    def __init__(self, folder: Path, workload: Workload, tuning: Tuning) -> None:
        self.folder, self.tuning = folder, tuning
        self.conf = folder / "conf"
        self.addresses = {key: f"127.0.0.1:{free_port()}" for key in MANAGER_ADDRESS_KEYS}
        self.web = f"http://{self.addresses[RM + 'webapp.address']}"
        self._starts = 0
        self._all_queues = capacity_scheduler(workload, tuning)
        self._zookeeper = ZooKeeper(folder / "zookeeper", "127.0.0.1", free_port(), jvm=["-Xmx1g"])
        core = {
            "hadoop.zk.address": self._zookeeper.address,
            "hadoop.zk.timeout-ms": 120_000,
            "hadoop.tmp.dir": folder / "tmp",
            # Or the ResourceManager starts a process to look up each user's groups.
            "hadoop.user.group.static.mapping.overrides": ";".join(
                f"{user}=" for user in ("yarn", *(f"user{n}" for n in range(workload.users)))
            ),
            "ipc.client.idlethreshold": 100_000,
            "ipc.server.listen.queue.size": 4096,
        }
        site = yarn_site(workload, tuning, folder) | self.addresses | self.own_settings()
        types = {"yarn.resource-types": "yarn.io/gpu"} if workload.mixed else {}
        files = {
            "core-site.xml": properties(core),
            "yarn-site.xml": properties(site),
            "resource-types.xml": properties(types),
            # Until the nodes have joined, as for each one YARN goes through all its queues.
            "capacity-scheduler.xml": capacity_scheduler(replace(workload, queues=1), tuning),
            "fair-scheduler.xml": fair_scheduler(workload),
        }
        write_folder(self.conf, files)

    def own_settings(self) -> dict[str, object]:
        return {}

    def command(self) -> list:
        raise NotImplementedError

    def is_serving(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        """Returns within a few milliseconds of its being ready."""
        self._starts += 1
        log = self.folder / f"start-{self._starts}"
        self.process = Process(self.command(), log, clean_environment())
        deadline = time.monotonic() + JAVA_PATIENCE_S
        while not self.is_serving():
            assert self.process.is_running(), self.process.log_tail()
            assert time.monotonic() < deadline, self.process.log_tail()
            time.sleep(0.01)

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def jvm_cpu_seconds(self) -> list[float]:
        """Of the compilers, which a JVM that had run for days would not need, and the collector."""
        threads = []
        for stat in Path(f"/proc/{self.process.pid}/task").glob("*/stat"):
            with suppress(OSError):
                name, _, figures = stat.read_text().rpartition(") ")
                threads.append((name, sum(map(int, figures.split()[11:13]))))
        return [
            sum(ticks for name, ticks in threads if re.search(kind, name))
            / os.sysconf("SC_CLK_TCK")
            for kind in ("CompilerThre", "GC Thread|VM Thread")
        ]

    def wake_ups(self) -> int:
        """How often one of its threads has gone to sleep."""
        total = 0
        for status in Path(f"/proc/{self.process.pid}/task").glob("*/status"):
            with suppress(OSError):
                total += int(
                    status.read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0]
                )
        return total

    def write_all_queues(self) -> None:
        write_folder(self.conf, {"capacity-scheduler.xml": self._all_queues})

    def live_applications(self) -> int:
        totals = json.loads(http_get(self.web + "/ws/v1/cluster/metrics"))["clusterMetrics"]
        return totals["appsPending"] + totals["appsRunning"]

    def __enter__(self) -> "Manager":
        try:
            self._zookeeper.wait_until_listening()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._starts:
            self.process.stop()
        self._zookeeper.kill()
        shutil.rmtree(self.folder / "zookeeper")


class HeddleManager(Manager):
    name = "heddle"

    def own_settings(self) -> dict[str, object]:
        """Its state is in ZooKeeper when HA is on."""
        own = {f"{key}.rm1": address for key, address in self.addresses.items()}
        names = {"ha.enabled": "true", "ha.rm-ids": "rm1", "ha.id": "rm1", "cluster-id": "bench"}
        secret = {"hadoop.zk.auth": "digest:heddle:only-for-this-benchmark"}
        return own | secret | {RM + key: each for key, each in names.items()}

    def command(self) -> list:
        return [HEDDLE, "manager", "--conf", self.conf]

    def is_serving(self) -> bool:
        try:
            return bool(http_get(self.web + "/readyz"))
        except OSError:
            return False


class ResourceManager(Manager):
    name = "yarn"

    def command(self) -> list:
        command = java_command(_PACKAGE + "ResourceManager", self.conf, log_level="ERROR")
        # The tests' Java is set to start cheaply. Later flags win.
        server = [
            "-XX:TieredStopAtLevel=4",
            "-XX:-UseDynamicNumberOfCompilerThreads",
            "-XX:-UseSerialGC",
            f"-XX:+Use{self.tuning.collector}GC",
            f"-Xms{self.tuning.heap_mb}m",
            f"-Xmx{self.tuning.heap_mb}m",
            "-Xlog:gc:file=gc.log",
        ]
        return [*command[:-1], *server, command[-1]]

    def is_serving(self) -> bool:
        """It binds each of these when it starts that service, after recovery."""
        for service in ("", "scheduler.", "resource-tracker."):
            host, _, port = self.addresses[f"{RM}{service}address"].partition(":")
            with socket.socket() as probe:
                if probe.connect_ex((host, int(port))) != 0:
                    return False
        try:  # For a moment more, it refuses administrators as a standby does.
            return bool(http_get(self.web + "/isActive"))
        except OSError:
            return False
