"""Real clusters and clients. Each `start_` fixture lasts for a test module, so that the module's
own fixtures can share what it starts; what a test itself starts is stopped when that test ends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from local_cluster import Cluster
from zookeeper import ZooKeeper

from . import hadoop_install
from .clients import Clients, YarnShell
from .ha_site import HaSite
from .loopback_site import Hdfs, Site, client_files, free_port


@dataclass
class Started:
    stop: Callable[[], None]
    logs: Callable[[], str]


_started: list[Started] = []


def _stop_all_but(kept: int) -> None:
    if len(_started) > kept:
        try:
            _started.pop().stop()
        finally:
            _stop_all_but(kept)


@pytest.fixture(scope="module", autouse=True)
def _stop_after_module() -> Iterator[None]:
    yield
    _stop_all_but(0)


@pytest.fixture(autouse=True)
def _stop_after_test() -> Iterator[None]:
    shared = len(_started)  # Fixtures of a wider scope are set up first.
    yield
    _stop_all_but(shared)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed and _started:
        report.sections.append(("Daemons and clients", "".join(each.logs() for each in _started)))
    return report


@pytest.fixture(scope="module")
def start_heddle(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Cluster]:
    """`heddle up`, with Cluster's options. Its agents give containers the tests' Java."""

    def start(files=None, file_system: str = "file:///", **options) -> Cluster:
        folder = tmp_path_factory.mktemp("up")
        files = client_files(folder, file_system) | (files or {})
        cluster = Cluster(folder, files=files, env=hadoop_install.environment(), **options)
        _started.append(Started(cluster.stop, lambda: cluster.daemon_logs(last_characters=8000)))
        cluster.wait_until_up()
        return cluster

    return start


@pytest.fixture(scope="module")
def start_site(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Site]:
    """Takes Site's options."""

    def start(**options) -> Site:
        site = Site(tmp_path_factory.mktemp("site"), **options)
        _started.append(Started(site.stop, site.daemon_logs))
        return site

    return start


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ZooKeeper]:
    server = ZooKeeper(tmp_path_factory.mktemp("zookeeper"), "127.0.0.1", free_port())
    try:
        server.wait_until_listening()
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="module")
def start_ha_site(
    tmp_path_factory: pytest.TempPathFactory, zookeeper: ZooKeeper
) -> Callable[..., HaSite]:
    """Each is a cluster of its own in the module's ZooKeeper."""

    def start(settings=None) -> HaSite:
        site = HaSite(tmp_path_factory.mktemp("ha"), zookeeper, settings)
        _started.append(Started(site.stop, site.daemon_logs))
        return site

    return start


@pytest.fixture(scope="module")
def start_hdfs(tmp_path_factory: pytest.TempPathFactory) -> Callable[[], Hdfs]:
    def start() -> Hdfs:
        hdfs = Hdfs(tmp_path_factory.mktemp("hdfs"))
        _started.append(Started(hdfs.process.stop, hdfs.process.log_tail))
        hdfs.process.wait_for_output("HDFS is ready")
        return hdfs

    return start


@pytest.fixture(scope="session")
def yarn_shell(tmp_path_factory: pytest.TempPathFactory) -> Iterator[YarnShell]:
    shell = YarnShell(tmp_path_factory.mktemp("shell") / "log")
    yield shell
    shell.stop()


@pytest.fixture(scope="module")
def start_clients(
    tmp_path_factory: pytest.TempPathFactory, yarn_shell: YarnShell
) -> Callable[[Path], Clients]:
    """Takes the `conf` of a Cluster or a Site."""

    def start(conf: Path) -> Clients:
        clients = Clients(conf, tmp_path_factory.mktemp("clients"), yarn_shell)
        _started.append(Started(clients.stop, clients.logs))
        return clients

    return start
