"""A manager and agents off loopback, in a network namespace that nothing else can reach."""

import ctypes
import http.client
import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pytest
from hadoop_files import properties, write_folder
from local_cluster import PATIENCE_S, Commands, wait_for

CLONE_NEWNET = 0x40000000
# Every address of 10.77.0.0/16 is local, and a connection comes from the address that it goes to
# unless it says otherwise. So a client's choice of the manager's address is also its own.
INSIDE, OUTSIDE = "10.77.1.1", "10.77.2.1"
TRUSTED = "10.77.1.0/24,127.0.0.0/8"
MASTER_PORT, TRACKER_PORT, CLIENT_PORT, ADMIN_PORT = 8030, 8031, 8032, 8033
CLIENT_LINK_PORT, AGENT_LINK_PORT, WEB_PORT, NODE_PORT = 8035, 8036, 8088, 45454


@contextmanager
def private_network() -> Iterator[None]:
    """Moves this thread, and so the sockets, threads and processes that it makes."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            script = "link set lo up\nroute add local 10.77.0.0/16 dev lo\n"
            subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)
            yield
        finally:
            assert libc.setns(usual.fileno(), CLONE_NEWNET) == 0


def connect(port: int, source: str, host: str = INSIDE) -> socket.socket:
    return socket.create_connection((host, port), PATIENCE_S, (source, 0))


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((INSIDE, port)) == 0


def web(
    method: str, path: str, source: str = INSIDE, body: str | None = None, **headers: str
) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection(INSIDE, WEB_PORT, PATIENCE_S, (source, 0))
    try:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, named)
        answer = connection.getresponse()
        return answer.status, answer.read()
    finally:
        connection.close()


class Daemon:
    def __init__(self, commands: Commands, log: Path, *words: object) -> None:
        self._log = log
        with log.open("w") as out:
            self.process = commands.start(*words, stdout=out, stderr=out)

    def log(self) -> str:
        return self._log.read_text(errors="surrogateescape")

    def says(self, words: str) -> None:
        wait_for(lambda: words in self.log() or self.process.poll() is not None, words)
        assert words in self.log(), self.log()

    def fails_saying(self, words: str) -> None:
        assert self.process.wait(PATIENCE_S) == 1, self.log()
        assert words in self.log().splitlines()[-1], self.log()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Site(Commands):
    """Use it within private_network(), where the usual ports are free."""

    def __init__(self, folder: Path, settings: Mapping[str, object] | None = None) -> None:
        site = {
            "yarn.resourcemanager.hostname": INSIDE,
            "yarn.resourcemanager.bind-host": "0.0.0.0",
            "heddle.trusted-networks": TRUSTED,
            "heddle.manager.state-dir": folder / "manager",
            "heddle.agent.cgroup": "off",
            "heddle.agent.use-own-account": "true",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.resource.memory-mb": 4096,
            "yarn.nodemanager.resource.cpu-vcores": 4,
            **(settings or {}),
        }
        super().__init__(write_folder(folder / "conf", {"yarn-site.xml": properties(site)}))
        self.folder = folder
        self.daemons: list[Daemon] = []

    def daemon(self, kind: str, settings: Mapping[str, object]) -> Daemon:
        words = [f"--set={key}={value}" for key, value in settings.items()]
        self.daemons.append(Daemon(self, self.folder / f"{len(self.daemons)}.log", kind, *words))
        return self.daemons[-1]

    def start_manager(self, settings: Mapping[str, object] | None = None) -> Daemon:
        manager = self.daemon("manager", settings or {})
        wait_for(lambda: is_open(WEB_PORT) or manager.process.poll() is not None, "the manager")
        assert manager.process.poll() is None, manager.log()
        return manager

    def start_agent(self, host: str, settings: Mapping[str, object] | None = None) -> Daemon:
        own = {
            "yarn.nodemanager.address": f"{host}:{NODE_PORT}",
            "yarn.nodemanager.recovery.dir": self.folder / f"node-{host}",
        }
        return self.daemon("agent", {**own, **(settings or {})})

    def wait_for_node(self, host: str) -> None:
        def running() -> list[str]:
            return [row["node"] for row in self.json("nodes")["nodes"] if row["state"] == "RUNNING"]

        wait_for(lambda: f"{host}:{NODE_PORT}" in running(), f"the node {host}")
