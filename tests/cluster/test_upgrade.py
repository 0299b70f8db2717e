"""Releases are rolled over a working cluster, and rolled back: this build over the first release
(first_release.py), and a next release (next_release.py) over this build."""

import json
import signal
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import first_release
import next_release
import pytest
from hadoop_files import properties, write_folder
from history_checks import violations
from job_history import Clients, History
from local_cluster import HEDDLE, PATIENCE_S, Commands, http_get, wait_for
from separate_daemons import (
    ADDRESS_KEYS,
    WEB_KEY,
    Daemon,
    agent_options,
    free_addresses,
    ha_site,
    lone_manager_site,
    lone_zookeeper,
    metrics_at,
)

pytestmark = pytest.mark.slow

AGENTS = 2
SLOTS_PER_NODE = 6


class Site:
    """One release's daemons. Its commands serve throughout, as users' do during an upgrade."""

    def __init__(self, folder: Path, zookeeper_address: str | None, program: object) -> None:
        self.folder = folder
        self.history = History(folder)
        settings = lone_manager_site(folder, "127.0.3.1")
        ids = {WEB_KEY: []}
        self.secret: list[str] = []
        if zookeeper_address:
            own = {f"rm{n}": free_addresses(f"127.0.3.{n}", len(ADDRESS_KEYS)) for n in (1, 2)}
            settings = {**ha_site(zookeeper_address, own), "heddle.manager.state-dir": self.state}
            ids = {f"{WEB_KEY}.{id}": [f"--set=yarn.resourcemanager.ha.id={id}"] for id in own}
            # Only managers need the secret, and the first release's ran without one.
            self.secret = [f"--set=hadoop.zk.auth={settings.pop('hadoop.zk.auth')}"]
        conf = write_folder(folder / "conf", {"yarn-site.xml": properties(settings)})
        self.commands = Commands(conf)
        self.commands.program = program
        secret = self.secret if program == HEDDLE else []
        # By web address.
        self.managers = {
            settings[key]: Daemon(
                [program, "manager", "--conf", conf, *id, *secret], folder / f"rm{n}.log"
            )
            for n, (key, id) in enumerate(ids.items(), start=1)
        }
        self.agents = []
        for n in range(1, AGENTS + 1):
            (address,) = free_addresses(f"127.0.4.{n}", 1)
            options = agent_options(folder / f"agent{n}", address, SLOTS_PER_NODE)
            command = [program, "agent", "--conf", conf, *options]
            self.agents.append(Daemon(command, folder / f"agent{n}.log"))

    @property
    def state(self) -> Path:
        return self.folder / "state"

    def daemons(self) -> list[Daemon]:
        return [*self.managers.values(), *self.agents]

    def leader(self) -> object:
        def leading() -> list[object]:
            return [web for web in self.managers if metrics_at(web).get("heddle_manager_leader")]

        return wait_for(leading, "a leader")[0]

    def managers_with_leader_last(self) -> list[Daemon]:
        leader = self.leader()
        return [self.managers[web] for web in sorted(self.managers, key=lambda web: web == leader)]

    def wait_until_whole(self) -> None:
        def running_nodes() -> int:
            return self.commands.heddle("nodes", "--json", status=None).stdout.count('"RUNNING"')

        wait_for(lambda: all(map(metrics_at, self.managers)), "every manager")
        wait_for(lambda: running_nodes() == AGENTS, "every node")

    def tags_of(self, app: str) -> str:
        report = http_get(f"http://{self.leader()}/ws/v1/cluster/apps/{app}")
        return json.loads(report)["app"]["applicationTags"]

    def judge(self, clients: Clients) -> list[str]:
        clients.finish(AGENTS * SLOTS_PER_NODE)
        for web, manager in self.managers.items():
            self.history.record_declarations(str(web), manager.said())
        assert not self.history.events("lost"), "a lost node would excuse a second run"
        assert all(daemon.process.poll() is None for daemon in self.daemons())
        return violations(self.history.events(), SLOTS_PER_NODE)


@pytest.fixture(scope="module")
def next_heddle() -> Path:
    return next_release.build()


@pytest.fixture(scope="module")
def first_heddle() -> Path:
    return first_release.build()


@pytest.fixture(params=["sqlite", "zookeeper"])
def zookeeper(request: pytest.FixtureRequest, tmp_path: Path, cleanup: ExitStack) -> str | None:
    return lone_zookeeper(tmp_path, cleanup) if request.param == "zookeeper" else None


@pytest.fixture
def site(zookeeper: str | None, tmp_path: Path, cleanup: ExitStack) -> Site:
    return started(Site(tmp_path, zookeeper, HEDDLE), cleanup)


@pytest.fixture
def first_site(
    first_heddle: Path, zookeeper: str | None, tmp_path: Path, cleanup: ExitStack
) -> Site:
    return started(Site(tmp_path, zookeeper, first_heddle), cleanup)


def started(site: Site, cleanup: ExitStack) -> Site:
    cleanup.callback(site.commands.stop)
    for daemon in site.daemons():
        cleanup.callback(lambda daemon=daemon: print(f"== {daemon.log}\n{daemon.said()[-3000:]}"))
        cleanup.callback(daemon.end)
        daemon.start()
    site.wait_until_whole()
    return site


def restart_as(program: object, daemon: Daemon) -> None:
    assert daemon.end(signal.SIGTERM) in (0, None)
    daemon.command[0] = program
    daemon.start()


def start_long_job(site: Site, clients: Clients) -> str:
    job, app = clients.submit("waits", 2 * AGENTS)

    def starts() -> int:
        return sum(start["job"] == job for start in site.history.events("start"))

    wait_for(lambda: starts() == 2 * AGENTS, "the long job's tasks")
    return app


@pytest.mark.parametrize("first", ["managers", "agents"])
def test_this_build_rolls_over_the_first_releases_running_jobs(
    first_site: Site, cleanup: ExitStack, first: str
) -> None:
    site = first_site
    clients = Clients(site.commands, site.history, seed=1, count=2)
    cleanup.callback(clients.abandon)
    start_long_job(site, clients)
    clients.wait_for_progress()

    managers = site.managers_with_leader_last()
    for manager in managers:
        manager.command += site.secret
    for daemon in managers + site.agents if first == "managers" else site.agents + managers:
        restart_as(HEDDLE, daemon)
        site.wait_until_whole()
        clients.wait_for_progress()

    assert site.judge(clients) == []
    assert len(list(site.state.glob("format-1-*.sqlite"))) == 1


def test_the_first_release_comes_back_with_the_copy_that_the_migration_saved(
    first_heddle: Path, first_site: Site, cleanup: ExitStack
) -> None:
    site = first_site
    clients = Clients(site.commands, site.history, seed=1, count=0)
    cleanup.callback(clients.abandon)
    start_long_job(site, clients)
    for manager in site.managers_with_leader_last():
        manager.command += site.secret
        restart_as(HEDDLE, manager)
        site.wait_until_whole()
    for manager in site.managers.values():
        assert manager.end(signal.SIGTERM) == 0

    restart_as(first_heddle, manager)
    assert manager.process.wait(PATIENCE_S) == 1
    manager.end()
    assert "has format 2" in manager.said()
    (copy,) = site.state.glob("format-1-*.sqlite")
    site.commands.heddle("store", "restore", copy, *site.secret)
    for manager in site.managers.values():
        restart_as(first_heddle, manager)
    site.wait_until_whole()
    assert site.judge(clients) == []


@pytest.mark.parametrize("first", ["managers", "agents"])
def test_the_next_release_rolls_over_running_jobs(
    next_heddle: Path, site: Site, cleanup: ExitStack, first: str
) -> None:
    clients = Clients(site.commands, site.history, seed=1, count=2)
    cleanup.callback(clients.abandon)
    long_job = start_long_job(site, clients)
    clients.wait_for_progress()
    assert site.tags_of(long_job) == ""

    managers = site.managers_with_leader_last()
    earlier, later = (managers, site.agents) if first == "managers" else (site.agents, managers)
    for daemon in earlier + later:
        restart_as(next_heddle, daemon)
        site.wait_until_whole()
        clients.wait_for_progress()

    assert site.judge(clients) == []
    assert site.tags_of(long_job) == next_release.MIGRATED_TAG
    assert len(list(site.state.glob("format-2-*.sqlite"))) == 1
    # The field read as empty from an old peer, and was sent and read between new ones.
    assert "its greeting is []" in "".join(daemon.said() for daemon in earlier)
    assert "[from a new agent]" in "".join(manager.said() for manager in managers)
    assert all("[from a new manager]" in agent.said() for agent in site.agents)


def stored(site: Site, program: Path, name: str) -> list[object]:
    """The format and every record, and the bytes of a store that is a file."""
    copy = site.folder / name
    saving = Daemon(
        [program, "store", "save", "--conf", site.commands.conf, copy, *site.secret],
        copy.with_suffix(".log"),
    )
    saving.start()
    assert saving.process.wait(PATIENCE_S) == 0, saving.said()
    with closing(sqlite3.connect(copy)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        files = [file.read_bytes() for file in site.state.glob("heddle.sqlite")]
        return [version, *database.iterdump(), *files]


def test_a_migrated_store_is_refused_by_this_release_until_its_copy_is_restored(
    next_heddle: Path, site: Site, cleanup: ExitStack
) -> None:
    clients = Clients(site.commands, site.history, seed=1, count=0)
    cleanup.callback(clients.abandon)
    _, finished = clients.submit("succeeds", 2)
    site.commands.heddle("wait", finished)
    running = start_long_job(site, clients)

    for manager in site.managers_with_leader_last():
        restart_as(next_heddle, manager)
        site.wait_until_whole()
    assert [site.tags_of(app) for app in (finished, running)] == [next_release.MIGRATED_TAG] * 2
    for manager in site.managers.values():
        assert manager.end(signal.SIGTERM) == 0

    before = stored(site, next_heddle, "before.sqlite")
    assert before[0] == 3
    restart_as(HEDDLE, manager)
    assert manager.process.wait(PATIENCE_S) == 1
    manager.end()
    assert "has format 3" in manager.said() and "heddle store restore" in manager.said()
    assert stored(site, next_heddle, "after.sqlite") == before

    (copy,) = site.state.glob("format-2-*.sqlite")
    site.commands.heddle("store", "restore", copy, *site.secret)
    for manager in site.managers.values():
        restart_as(HEDDLE, manager)
    site.wait_until_whole()
    assert [site.tags_of(app) for app in (finished, running)] == ["", ""]
    assert site.judge(clients) == []
