import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from hadoop_files import properties, write_folder
from local_cluster import Cluster, Commands

StartCluster = Callable[..., Cluster]


@pytest.fixture
def start_cluster(tmp_path: Path) -> Iterator[StartCluster]:
    """Takes Cluster's options. Every cluster is stopped after the test."""
    started: list[Cluster] = []
    with ExitStack() as stack:

        def start(**options: Any) -> Cluster:
            cluster = Cluster(tmp_path / f"up-{len(started)}", **options)
            started.append(cluster)
            stack.callback(lambda: print(cluster.daemon_logs(last_characters=4000)))
            stack.callback(cluster.stop)
            cluster.wait_until_up()
            return cluster

        yield start


@pytest.fixture
def cluster(start_cluster: StartCluster) -> Cluster:
    """Two nodes of 4 GiB and 4 vcores, one queue, and faults enabled."""
    return start_cluster()


@pytest.fixture
def cleanup() -> Iterator[ExitStack]:
    """Whatever is put on it is undone after the test."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def dead_port() -> Iterator[int]:
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def offline(tmp_path: Path, dead_port: int) -> Iterator[Commands]:
    """Commands whose configuration names a manager that is not there."""
    site = {
        "heddle.manager.client-address": f"127.0.0.1:{dead_port}",
        "heddle.manager.agent-address": f"127.0.0.1:{dead_port}",
        "yarn.resourcemanager.webapp.address": f"127.0.0.1:{dead_port}",
        "yarn.resourcemanager.address": f"127.0.0.1:{dead_port}",
        "yarn.resourcemanager.scheduler.address": f"127.0.0.1:{dead_port}",
        "yarn.resourcemanager.resource-tracker.address": f"127.0.0.1:{dead_port}",
        "yarn.resourcemanager.admin.address": f"127.0.0.1:{dead_port}",
        "heddle.manager.state-dir": tmp_path / "state",
    }
    commands = Commands(write_folder(tmp_path / "offline", {"yarn-site.xml": properties(site)}))
    yield commands
    commands.stop()
