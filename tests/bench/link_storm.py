"""What a manager spends on thousands of agents' TLS links, and how long they take to come back."""

import json
import math
import os
import select
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from hadoop_files import capacity_scheduler, properties, write_folder
from local_cluster import http_get
from separate_daemons import WEB_KEY, Daemon, lone_manager_site

from .agent_cost import memory_mib

HOST = "127.0.2.1"
# Loading one costs the driver several milliseconds. The manager keeps nothing between handshakes,
# so it does the same work for nodes that share one.
CERTIFICATES = 100
TRIAL_AGENTS = 1000
SETTLE_S = 2.0
HOLD_S = 12.0
PATIENCE_S = 300.0
# Of this machine's cores, for both ends of the heartbeats. Handshakes need the rest.
_MOST_SHARE_FOR_HEARTBEATS = 0.6
_BETWEEN_LOOKS_S = 0.25
# OpenSSL's own defaults. A machine's settings may prefer a key exchange of many times the cost.
_WITH_STOCK_TLS = ["env", "OPENSSL_CONF=/dev/null"]


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class _Cluster(ExitStack):
    """A real manager, and a driver whose agents wait for join()."""

    driver: subprocess.Popen

    def __init__(self, build: Path, folder: Path, hosts: Path, agents: int, beat_s: int) -> None:
        super().__init__()
        self._agents = agents
        site = lone_manager_site(folder, HOST) | {
            "heddle.tls.dir": hosts / HOST,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 1000 * beat_s,
        }
        queues = capacity_scheduler({"default": 100})
        files = {"yarn-site.xml": properties(site), "capacity-scheduler.xml": queues}
        manager = [build / "heddle", "manager", "--conf", write_folder(folder / "conf", files)]
        self.manager = Daemon([*_WITH_STOCK_TLS, *manager], folder / "manager.log")
        address = site["heddle.manager.agent-address"]
        self._driver_command = [build / "tests/idle_agents", address, str(agents), hosts]
        self._totals = f"http://{site[WEB_KEY]}/ws/v1/cluster/metrics"

    def start(self) -> None:
        self.callback(self.manager.end)
        self.manager.start()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        command = [*_WITH_STOCK_TLS, *self._driver_command]
        self.driver = self.enter_context(subprocess.Popen(command, **pipes))
        self.callback(self.driver.kill)
        assert select.select([self.driver.stdout], [], [], PATIENCE_S)[0], "the driver is stuck"
        assert self.driver.stdout.readline() == b"ready\n"
        self._seconds_until_running(0)

    def join(self) -> float:
        self.driver.stdin.write(b"\n")
        return self._seconds_until_running(self._agents)

    def hold(self, seconds: float) -> tuple[float, float]:
        """The cores that the manager uses meanwhile, and the driver."""
        time.sleep(SETTLE_S)
        pids = (self.manager.process.pid, self.driver.pid)
        began, spent = time.monotonic(), [_cpu_seconds(pid) for pid in pids]
        time.sleep(seconds)
        manager, driver = (_cpu_seconds(pid) - then for pid, then in zip(pids, spent, strict=True))
        elapsed = time.monotonic() - began
        assert self._running_nodes() == self._agents, "nodes were dropped while it held them"
        return manager / elapsed, driver / elapsed

    def crash_manager(self) -> float:
        """The seconds from the start of the next one until every node is back."""
        self.manager.end()
        self.manager.start()
        return self._seconds_until_running(self._agents)

    def _running_nodes(self) -> int | None:
        """Those that have reported to this process, and that its scheduler may use."""
        try:
            return json.loads(http_get(self._totals))["clusterMetrics"]["activeNodes"]
        except OSError:
            return None

    def _seconds_until_running(self, nodes: int) -> float:
        began = time.monotonic()
        while (running := self._running_nodes()) != nodes:
            assert self.manager.process.poll() is None, self.manager.said()[-4000:]
            assert self.driver.poll() is None, "the driver has ended"
            assert time.monotonic() < began + PATIENCE_S, f"only {running} of {nodes} nodes came"
            time.sleep(_BETWEEN_LOOKS_S)
        return time.monotonic() - began


def _certify(build: Path, authority: Path) -> Path:
    command = [build / "heddle", "certificates", "--dir", authority, "--manager", HOST]
    command += [f"--node=host{number}.invalid" for number in range(CERTIFICATES)]
    subprocess.run(command, stdout=subprocess.DEVNULL, timeout=PATIENCE_S, check=True)
    return authority / "hosts"


def _bearable_heartbeat_s(build: Path, folder: Path, hosts: Path, agents: int) -> int:
    """The default of a second, unless this machine cannot play both ends of so many."""
    if agents <= TRIAL_AGENTS:
        return 1
    with _Cluster(build, folder, hosts, TRIAL_AGENTS, beat_s=1) as trial:
        trial.start()
        trial.join()
        cores = sum(trial.hold(HOLD_S / 3)) * agents / TRIAL_AGENTS
    return math.ceil(cores / (_MOST_SHARE_FOR_HEARTBEATS * len(os.sched_getaffinity(0))))


def measure(build: Path, work: Path, agents: int = 10_000, heartbeat_s: int | None = None) -> dict:
    """CPU and memory are the manager's, unless the name says the driver's.

    `silences` counts the times that a node was declared silent, in the whole run.
    """
    hosts = _certify(build, work / "authority")
    heartbeat_s = heartbeat_s or _bearable_heartbeat_s(build, work / "trial", hosts, agents)
    figures: dict = {"agents": agents, "heartbeat_s": heartbeat_s}
    with _Cluster(build, work / "full", hosts, agents, heartbeat_s) as cluster:
        cluster.start()
        figures["empty_mib"] = memory_mib(cluster.manager.process.pid)
        figures["first_join_s"] = cluster.join()
        figures["holding_cores"], figures["holding_driver_cores"] = cluster.hold(HOLD_S)
        figures["holding_mib"] = memory_mib(cluster.manager.process.pid)
        driver_spent = _cpu_seconds(cluster.driver.pid)
        figures["storm_s"] = cluster.crash_manager()
        figures["storm_cpu_s"] = _cpu_seconds(cluster.manager.process.pid)
        figures["storm_driver_cpu_s"] = _cpu_seconds(cluster.driver.pid) - driver_spent
        figures["after_storm_mib"] = memory_mib(cluster.manager.process.pid)
        figures["silences"] = cluster.manager.said().count("missed three heartbeats")
    return figures
