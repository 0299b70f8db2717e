"""An agent beside a NodeManager: its memory when idle, and its time to start a container.

Heddle's manager grants the containers for both. It has no part in what is measured.
"""

import os
import select
import shlex
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from conformance.hadoop_install import compile_java, java_command
from conformance.loopback_site import Node, Site, _agent_settings, free_port
from conformance.process import descendants
from hadoop_files import properties
from hadoop_rpc import MASTER, NODE, Connection, encode, field
from local_cluster import PATIENCE_S, wait_for
from separate_daemons import memory_bytes

from .interfaces.filled_cluster import Master

WARM_UP_STARTS = 100
MEASURED_STARTS = 40
IDLE_S = 2.0

_NM = "yarn.nodemanager."
_SIZE = {1: 1024, 2: 1}
_COMPLETE = 3
_ROOM = {
    _NM + "resource.memory-mb": 1024 * (WARM_UP_STARTS + MEASURED_STARTS),
    _NM + "resource.cpu-vcores": WARM_UP_STARTS + MEASURED_STARTS,
}
# Beside those of the tests' Java, whose quick compiler and serial collector take the least memory.
_JVM_FLAGS = ["-Xms16m", "-Xmx48m", "-Xss256k", "-Djdk.lang.Process.launchMechanism=VFORK"]


def memory_mib(pid: int, kind: str = "Rss") -> float:
    """Of the process and all that it has started."""
    return sum(memory_bytes(each, kind) for each in [pid, *descendants(pid)]) / 2**20


def _lean_node_manager(node: Node) -> dict[str, object]:
    return {
        _NM + "localizer.address": f"{node.host}:{free_port()}",
        _NM + "sleep-delay-before-sigkill.ms": 0,
        _NM + "vmem-check-enabled": "false",
        _NM + "log-container-debug-info.enabled": "false",
        _NM + "container-manager.thread-count": 2,
        _NM + "localizer.client.thread-count": 1,
    }


class _OneNodeSite(Site):
    def __init__(self, build: Path, folder: Path) -> None:
        core = {
            "hadoop.tmp.dir": folder / "tmp",
            "fs.AbstractFileSystem.file.impl": "ForklessLocalFs",
            "fs.file.impl": "ForklessLocalFs$AsFileSystem",
        }
        files = {"core-site.xml": properties(core)}
        super().__init__(folder, {"yarn.log-aggregation-enable": "false"}, files)
        self._heddle = build / "heddle"

    def start_manager(self) -> None:
        command = [self._heddle, "manager", "--conf", self.conf]
        self._start("manager", command).wait_for_output("listening for")

    def agent(self) -> Node:
        node = self._new_node("agent", _agent_settings, _ROOM)
        node.command = [self._heddle, "agent", "--conf", node.conf]
        return node

    def node_manager(self) -> Node:
        node = self._new_node("node-manager", _lean_node_manager, _ROOM)
        main = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
        files = compile_java(Path(__file__).with_name("ForklessLocalFs.java"))
        java = java_command(main, node.conf, files, log_level="ERROR")
        node.command = [*java[:-1], *_JVM_FLAGS, main]
        return node


def _grants(site: Site, count: int, cleanup: ExitStack) -> tuple[list[bytes], bytes]:
    """Containers of a new unmanaged master, and its token for their node."""
    with Connection(str(site.settings["yarn.resourcemanager.address"])).as_user() as client:
        application = field(client.call("getNewApplication"), 1)
        client.call("submitApplication", {1: {1: application, 7: 1, 9: _SIZE}})
        about = {1: application}
        token = wait_for(lambda: field(client.call("getApplicationReport", about), 1, 19), "token")
    address = str(site.settings["yarn.resourcemanager.scheduler.address"])
    master = Master(cleanup.enter_context(Connection(address, MASTER)).with_token(token))
    master.register()
    return master.take(count), master.node_token


def _start_ms(node: Connection, container: bytes, pipe: Path, signal: int) -> float:
    """Until the container's program has written to the pipe. It returns once that has ended."""
    start = {1: {5: f"echo > {shlex.quote(str(pipe))}"}, 2: field(container, 6)}
    request = encode({1: start})
    began = time.perf_counter()
    outcome = node.call("startContainers", request)
    assert field(outcome, 2), f"the start was refused: {field(outcome, 3, 2, 1)}"
    assert select.select([signal], [], [], PATIENCE_S)[0], "the container's program never ran"
    elapsed = time.perf_counter() - began
    os.read(signal, 1)
    about = {1: field(container, 1)}
    wait_for(lambda: field(node.call("getContainerStatuses", about), 1, 2) == _COMPLETE, "its end")
    return elapsed * 1000


def _run(build: Path, folder: Path, kind: Callable[[_OneNodeSite], Node]) -> dict[str, float]:
    with ExitStack() as cleanup:
        site = _OneNodeSite(build, folder)
        cleanup.callback(site.stop)
        site.start_manager()
        node = kind(site)
        node.start()
        manager = site.daemons[0]
        node.process.wait_until(lambda: "joined with" in manager.stderr(), "its registration")
        containers, token = _grants(site, WARM_UP_STARTS + MEASURED_STARTS, cleanup)
        pipe = folder / "running"
        os.mkfifo(pipe)
        signal = os.open(pipe, os.O_RDWR)
        cleanup.callback(os.close, signal)
        with Connection(node.id, NODE).with_token(token) as connection:
            times = [_start_ms(connection, each, pipe, signal) for each in containers]
        time.sleep(IDLE_S)
        return {
            "idle_mib": memory_mib(node.process.pid),
            "anonymous_mib": memory_mib(node.process.pid, "Anonymous"),
            "start_ms": statistics.median(times[WARM_UP_STARTS:]),
        }


def measure(build: Path, work: Path, runs: int) -> dict:
    """`idle_mib` is resident memory. `anonymous_mib` leaves out the mapped code in it, which the
    kernel shares with other processes and may drop."""
    kinds = {"heddle": _OneNodeSite.agent, "yarn": _OneNodeSite.node_manager}
    figures: dict = {name: {} for name in kinds}
    for run in range(runs):
        for name, kind in kinds.items():
            for key, value in _run(build, work / f"{name}-{run}", kind).items():
                figures[name].setdefault(key, []).append(value)
    return figures
