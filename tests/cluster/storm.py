"""Runs a cluster with a standby through a storm, and records its history: storm.py FOLDER SEED N.

test_storm.py starts it, in namespaces of its own.
"""

import signal
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from hadoop_files import properties, write_folder
from job_history import Clients, History
from local_cluster import HEDDLE, Commands, wait_for
from namespaces import Network
from separate_daemons import ADDRESS_KEYS, WEB_KEY, Daemon, agent_options, ha_site, metrics_at
from storm_plan import (
    AGENTS,
    CLIENTS,
    LEADER,
    MANAGERS,
    NODE_EXPIRY_S,
    SESSION_TIMEOUT_S,
    STANDBY,
    ZOOKEEPERS,
    Fault,
    draw_rounds,
)
from zookeeper import ZooKeeper

SLOTS_PER_NODE = 6
ROUNDS_BETWEEN_CALMS = 2


class ZooKeeperDaemon(ZooKeeper):
    """One that is handled as a Daemon is."""

    send = Daemon.send
    end = Daemon.end


class Storm:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.history = History(folder)
        network = Network()
        self._machines = {name: network.add_machine() for name in MANAGERS + AGENTS + ZOOKEEPERS}
        self._machines[CLIENTS] = network.outer
        self._site = self._describe_site()
        conf = write_folder(folder / "conf", {"yarn-site.xml": properties(self._site)})
        self.commands = Commands(conf)
        self._daemons: dict[str, Daemon | ZooKeeperDaemon] = {}
        self._active: list[Fault] = []

    def start(self) -> None:
        peers = [f"{self._address(name)}:2888:3888" for name in ZOOKEEPERS]
        for number, name in enumerate(ZOOKEEPERS, start=1):
            machine = self._machines[name]
            self._daemons[name] = ZooKeeperDaemon(
                self.folder / name, machine.address, 2181, peers, number, machine.entry
            )
        hosts = [f"--manager={self._address(name)}" for name in MANAGERS]
        hosts += [f"--node={self._address(name)}" for name in AGENTS]
        self.commands.heddle("certificates", "--dir", self.folder / "tls", *hosts)
        for name in MANAGERS:
            options = [f"--set=yarn.resourcemanager.ha.id={name}"]
            self._start(name, [HEDDLE, "manager", *self._machine_options(name), *options])
        for name in AGENTS:
            address = f"{self._address(name)}:8041"
            options = agent_options(self.folder / name, address, SLOTS_PER_NODE)
            self._start(name, [HEDDLE, "agent", *self._machine_options(name), *options])
        self.wait_until_whole()

    def wait_until_whole(self) -> None:
        def is_whole() -> bool:
            self.restart_the_fallen()
            nodes = self.commands.heddle("nodes", "--json", status=None).stdout
            return nodes.count('"RUNNING"') == len(AGENTS)

        wait_for(is_whole, "a leader with all its nodes", 300)

    def play(self, faults: list[Fault]) -> None:
        parts = self._parts()
        steps = []
        for planned in faults:
            fault = replace(
                planned,
                target=parts.get(planned.target, planned.target),
                unheard=tuple(parts.get(name, name) for name in planned.unheard),
                deaf=tuple(parts.get(name, name) for name in planned.deaf),
            )
            steps.append((fault.begins_s, self._begin, fault))
            steps.append((fault.begins_s + fault.lasts_s, self._heal, fault))
        began = time.monotonic()
        for at_s, step, fault in sorted(steps, key=lambda each: each[0]):
            time.sleep(max(0, began + at_s - time.monotonic()))
            self.restart_the_fallen()
            step(fault)

    def restart_the_fallen(self) -> None:
        """No daemon has reason to end by itself: a deposed manager stays, as a standby."""
        for name, daemon in self._daemons.items():
            if daemon.process is not None and daemon.process.poll() is not None:
                self.history.record("crash", daemon=name, how=f"exit status {daemon.end()}")
                daemon.start()

    def record_declarations(self) -> None:
        for name in MANAGERS:
            self.history.record_declarations(name, self._daemons[name].said())

    def _begin(self, fault: Fault) -> None:
        self.history.record("fault", fault=asdict(fault))
        self._active.append(fault)
        if fault.kind == "kill":
            self._daemons[fault.target].end()
        elif fault.kind == "pause":
            self._daemons[fault.target].send(signal.SIGSTOP)
        else:
            self._set_partitions(fault)

    def _heal(self, fault: Fault) -> None:
        self._active.remove(fault)
        if fault.kind == "kill":
            self._daemons[fault.target].start()
        elif fault.kind == "pause":
            self._daemons[fault.target].send(signal.SIGCONT)
        else:
            self._set_partitions(fault)
        self.history.record("healed", target=fault.target)

    def _set_partitions(self, changed: Fault) -> None:
        unheard: dict[str, set[str]] = defaultdict(set)
        for fault in self._active:
            unheard[fault.target].update(fault.unheard)
            for name in fault.deaf:
                unheard[name].add(fault.target)
        for name in {changed.target, *changed.deaf}:
            self._machines[name].stop_hearing(set(map(self._address, unheard[name] - {name})))

    def _parts(self) -> dict[str, str]:
        def leads(name: str) -> float:
            return metrics_at(self._site[f"{WEB_KEY}.{name}"], 2).get("heddle_manager_leader", 0)

        return dict(zip((STANDBY, LEADER), sorted(MANAGERS, key=leads), strict=True))

    def _address(self, name: str) -> str:
        return self._machines[name].address

    def _start(self, name: str, command: list[object]) -> None:
        daemon = Daemon([*self._machines[name].entry, *command], self.folder / f"{name}.log")
        self._daemons[name] = daemon
        daemon.start()

    def _machine_options(self, name: str) -> list[object]:
        certificates = self.folder / "tls/hosts" / self._address(name)
        return ["--conf", self.commands.conf, f"--set=heddle.tls.dir={certificates}"]

    def _describe_site(self) -> dict[str, object]:
        servers = ",".join(f"{self._address(name)}:2181" for name in ZOOKEEPERS)
        addresses = {
            name: [f"{self._address(name)}:{9000 + port}" for port in range(len(ADDRESS_KEYS))]
            for name in MANAGERS
        }
        return {
            **ha_site(servers, addresses),
            "hadoop.zk.timeout-ms": 1000 * SESSION_TIMEOUT_S,
            "heddle.trusted-networks": f"{self._address(CLIENTS)}/32",
            "heddle.manager.state-dir": self.folder / "state",
            "yarn.nm.liveness-monitor.expiry-interval-ms": 1000 * NODE_EXPIRY_S,
            "yarn.resourcemanager.max-completed-applications": 10_000,
        }


def main(folder: Path, seed: int, count: int) -> None:
    storm = Storm(folder)
    storm.start()
    with ExitStack() as stack:
        stack.callback(storm.record_declarations)
        clients = Clients(storm.commands, storm.history, seed, count=4)
        stack.callback(clients.abandon)
        clients.submit("waits", len(AGENTS))
        for number, faults in enumerate(draw_rounds(seed, count)):
            if number % ROUNDS_BETWEEN_CALMS == 0:
                clients.wait_for_progress()
            storm.play(faults)
        storm.wait_until_whole()
        clients.finish(len(AGENTS) * SLOTS_PER_NODE)
        storm.restart_the_fallen()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
