"""The resource tracker protocol on the wire. tests/conformance/ has real NodeManagers."""

import socket
from collections.abc import Iterator

import pytest
from hadoop_rpc import TRACKER, Connection, RemoteError, address_in, field
from local_cluster import Cluster, wait_for

from .stock_jobs import submit_shell_master

NORMAL, RESYNC, SHUT_DOWN = 0, 1, 2
SIZE = {1: 4096, 2: 4}


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    settings = {
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 1500,
        "yarn.resourcemanager.nodemanager.minimum.version": "EqualToRM",
        "yarn.resource-types": "disk",
        "yarn.resource-types.disk.units": "Mi",
    }
    with Cluster(tmp_path_factory.mktemp("tracker"), nodes=1, settings=settings) as cluster:
        yield cluster


class FakeNodeManager:
    """Nothing listens at its address. It says goodbye after its test."""

    def __init__(self, cluster: Cluster, connection: Connection, port: int) -> None:
        self._cluster, self._connection = cluster, connection
        self.id = {1: "127.0.0.1", 2: port}
        self.name = f"127.0.0.1:{port}"
        self.response_id = 0

    def register(self, changes: dict | None = None) -> bytes:
        request = {1: self.id, 3: 8042, 4: SIZE, 5: "3.4.2"} | (changes or {})
        return self._connection.call("registerNodeManager", request)

    def beat(self, status: dict | None = None) -> bytes:
        own = {1: self.id, 2: self.response_id, 4: {1: 1}} | (status or {})
        answer = self._connection.call("nodeHeartbeat", {1: own})
        self.response_id = field(answer, 1)
        return answer

    def beat_until(self, state: str, status: dict | None = None) -> dict:
        def listed() -> dict | None:
            self.beat(status)
            wanted = (self.name, state)
            return next(
                (n for n in self._cluster.nodes() if (n["node"], n["state"]) == wanted), None
            )

        return wait_for(listed, state)


@pytest.fixture
def node(shared: Cluster) -> Iterator[FakeNodeManager]:
    address = address_in(shared.conf, "yarn.resourcemanager.resource-tracker.address")
    with Connection(address, TRACKER).as_user("yarn") as connection, socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        fake = FakeNodeManager(shared, connection, held.getsockname()[1])
        yield fake
        connection.call("unRegisterNodeManager", {1: fake.id})


def test_a_node_registers_with_its_label_and_resource_types(node):
    assert field(node.beat(), 4) == RESYNC
    registered = node.register({4: SIZE | {3: {1: "disk", 2: 3, 3: "Gi"}}, 8: {1: {1: "ssd"}}})
    assert (field(registered, 3), field(registered, 6), field(registered, 7)) == (0, b"3.4.2", 1)
    assert field(registered, 1, 2) != field(registered, 2, 2) and field(registered, 1, 2)
    assert field(node.beat(), 7) == 1500
    listed = node.beat_until("RUNNING")
    assert listed["capacity"] == {"memory-mb": 4096, "vcores": 4, "disk": 3072}
    assert (listed["label"], listed["http_address"]) == ("ssd", "127.0.0.1:8042")


def test_a_repeated_heartbeat_gets_the_same_answer_and_an_older_one_a_resync(node):
    node.register()
    node.beat()
    second = node.beat()
    assert (field(second, 1), field(second, 4)) == (2, NORMAL)
    assert node.beat({2: 1}) == second
    assert field(node.beat({2: 0}), 4) == RESYNC


def test_a_health_report_and_use_are_shown_as_text(shared, node):
    node.register()
    status = {4: {1: 0, 2: b"disk \x1b[2J\xff failed\nagain"}, 6: {1: 300}}
    assert node.beat_until("UNHEALTHY", status)["measured"]["memory-mb"] == 300
    node.beat(status)
    last_line = shared.heddle("nodes").stdout.splitlines()[-1]
    assert last_line.startswith(node.name) and "failed" in last_line and last_line.isprintable()


def test_a_long_health_report_is_measured_in_characters(node):
    node.register()
    report = "語" * 10_000
    assert node.beat_until("UNHEALTHY", {4: {1: 0, 2: report}})["health_report"] == report


def test_an_old_version_is_told_to_shut_down(node):
    answer = node.register({5: "3.3.6"})
    assert field(answer, 3) == SHUT_DOWN and b"minimum.version" in field(answer, 5)
    assert field(answer, 1) is None, "it gets no key"


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({1: {1: "a/b", 2: 1}}, "yarn.nodemanager.hostname"),
        ({1: {1: "", 2: 1}}, "yarn.nodemanager.hostname"),
        ({1: {1: "127.0.0.1", 2: 70000}}, "yarn.nodemanager.address"),
        ({4: {1: -1, 2: 1}}, "memory-mb is -1"),
        ({4: {1: 1 << 62, 2: 1}}, "give an amount from 0"),
    ],
)
def test_a_senseless_registration_is_refused_for_good(node, changes, remedy):
    with pytest.raises(RemoteError) as refused:
        node.register(changes)
    assert refused.value.java_class == "YarnException" and remedy in refused.value.message


def test_a_master_that_cannot_be_launched_fails_with_the_cause(shared, node):
    node.register()
    node.beat_until("RUNNING")
    application = submit_shell_master(shared.description()["web"], "true")
    wait_for(lambda: node.beat() and shared.status(application)["state"] == "FAILED", "its end")
    diagnostics = shared.status(application)["diagnostics"]
    assert f"NodeManager {node.name}: Connection refused" in diagnostics
