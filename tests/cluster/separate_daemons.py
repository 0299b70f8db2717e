"""Managers and agents that a test starts one by one, as an operator's service manager would."""

import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from local_cluster import PATIENCE_S, http_get
from zookeeper import ZooKeeper

WEB_KEY = "yarn.resourcemanager.webapp.address"
ADDRESS_KEYS = (
    "heddle.manager.client-address",
    "heddle.manager.agent-address",
    "yarn.resourcemanager.address",
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.resource-tracker.address",
    "yarn.resourcemanager.admin.address",
    WEB_KEY,
)


def free_addresses(host: str, count: int) -> list[str]:
    """Connections leave from 127.0.0.1, so none takes a port on another loopback address."""
    probes = [socket.create_server((host, 0)) for _ in range(count)]
    addresses = [f"{host}:{probe.getsockname()[1]}" for probe in probes]
    for probe in probes:
        probe.close()
    return addresses


def lone_manager_site(folder: Path, host: str) -> dict[str, object]:
    addresses = zip(ADDRESS_KEYS, free_addresses(host, len(ADDRESS_KEYS)), strict=True)
    return {**dict(addresses), "heddle.manager.state-dir": folder / "state"}


def lone_zookeeper(folder: Path, cleanup: ExitStack) -> str:
    """Starts one, and gives its address."""
    host, _, port = free_addresses("127.0.5.1", 1)[0].partition(":")
    server = ZooKeeper(folder / "zookeeper", host, int(port))
    cleanup.callback(server.kill)
    server.wait_until_listening()
    return server.address


def ha_site(zookeeper: str, addresses: Mapping[str, Sequence[str]]) -> dict[str, object]:
    """`addresses` has each manager's, by its id, in the order of ADDRESS_KEYS."""
    return {
        "yarn.resourcemanager.ha.enabled": "true",
        "yarn.resourcemanager.ha.rm-ids": ",".join(addresses),
        "yarn.resourcemanager.cluster-id": "proof",
        "hadoop.zk.address": zookeeper,
        "hadoop.zk.auth": "digest:heddle:only-for-this-test",
        **{
            f"{key}.{name}": address
            for name, own in addresses.items()
            for key, address in zip(ADDRESS_KEYS, own, strict=True)
        },
    }


def agent_options(folder: Path, address: str, slots: int) -> list[str]:
    settings = {
        "yarn.nodemanager.address": address,
        "yarn.nodemanager.webapp.address": f"{address.rpartition(':')[0]}:0",
        "yarn.nodemanager.recovery.dir": folder,
        "yarn.nodemanager.resource.memory-mb": 1024 * slots,
        "yarn.nodemanager.resource.cpu-vcores": slots,
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "heddle.agent.cgroup": "off",
        "heddle.agent.use-own-account": "true",
    }
    return [f"--set={key}={value}" for key, value in settings.items()]


def metrics_at(address: object, seconds: float = PATIENCE_S) -> dict[str, float]:
    """By series, as the scrape spells it. Empty if nothing answers."""
    try:
        lines = http_get(f"http://{address}/metrics", seconds).splitlines()
    except OSError:
        return {}
    samples = (line.rpartition(" ") for line in lines if line and not line.startswith("#"))
    return {series: float(value) for series, _, value in samples}


class Daemon:
    """One process at a time, and the log that they all append to."""

    def __init__(self, command: Sequence[object], log: Path) -> None:
        self.command = list(command)
        self.log = log
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                env={"PATH": os.environ["PATH"], "TZ": "UTC"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def send(self, number: int) -> None:
        if self.process is not None:
            self.process.send_signal(number)

    def end(self, number: int = signal.SIGKILL) -> int | None:
        """Its exit status, or None if there is no process."""
        if self.process is None:
            return None
        self.send(number)
        status = self.process.wait(PATIENCE_S)
        self.process = None
        return status

    def said(self) -> str:
        return self.log.read_text(errors="replace")


def memory_bytes(pid: int, kind: str) -> int:
    """`kind` is a line of smaps_rollup."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(rollup.partition(f"{kind}:")[2].split()[0]) * 1024
