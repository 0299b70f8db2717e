"""An application's status of log aggregation follows what stock NodeManagers report."""

from collections.abc import Iterator

import pytest
from callers import name_of, port, report_of, submit_unmanaged, web
from hadoop_rpc import TRACKER, field
from local_cluster import Cluster, wait_for

NAMES = "DISABLED NOT_START RUNNING SUCCEEDED FAILED TIME_OUT RUNNING_WITH_FAILURE".split()
ENABLED = {"yarn.log-aggregation-enable": "true"}
NODES = (1, 2)  # Their ports, at which nothing listens.


class Application:
    """It has had a container on each of two nodes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        with port(cluster).as_user() as client:
            self._id = submit_unmanaged(client)
        for node in NODES:
            self.register(node, {6: {1: {2: {1: self._id, 2: 1}, 3: node}, 2: 3}})

    def _call(self, method: str, request: dict) -> None:
        with port(self._cluster, "resource-tracker.address", TRACKER).as_user() as tracker:
            tracker.call(method, request)

    def _report(self, status: str) -> dict:
        return {1: self._id, 2: NAMES.index(status) + 1}

    def register(self, node: int, more: dict) -> None:
        request = {1: {1: "127.0.0.1", 2: node}, 3: 3, 4: {1: 1024, 2: 1}, 5: "3.4.2"}
        self._call("registerNodeManager", request | more)

    def register_with(self, node: int, status: str) -> str:
        self.register(node, {10: self._report(status)})
        return self.status()

    def beat_with(self, node: int, status: str) -> str:
        self._call("nodeHeartbeat", {1: {1: {1: "127.0.0.1", 2: node}}, 5: self._report(status)})
        return self.status()

    def end(self) -> None:
        self._cluster.heddle("kill", name_of(self._id))

    def status(self) -> str:
        with port(self._cluster).as_user() as client:
            return NAMES[field(report_of(client, self._id), 21) - 1]

    def rest_status(self) -> str:
        answer = web(self._cluster, f"/ws/v1/cluster/apps/{name_of(self._id)}")
        return answer.json["app"]["logAggregationStatus"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("aggregation"), nodes=1, settings=ENABLED) as cluster:
        yield cluster


def test_it_succeeds_once_every_node_has(shared: Cluster) -> None:
    app = Application(shared)
    assert app.status() == "NOT_START"
    assert app.beat_with(1, "RUNNING") == "RUNNING"
    app.end()
    assert app.beat_with(1, "SUCCEEDED") == "RUNNING"
    assert app.register_with(2, "SUCCEEDED") == app.rest_status() == "SUCCEEDED"


def test_a_failure_shows_until_its_node_is_done(shared: Cluster) -> None:
    app = Application(shared)
    assert app.beat_with(1, "RUNNING_WITH_FAILURE") == "RUNNING_WITH_FAILURE"
    assert app.beat_with(1, "RUNNING") == app.rest_status() == "RUNNING_WITH_FAILURE"
    app.end()
    assert app.beat_with(1, "FAILED") == "RUNNING"
    assert app.beat_with(2, "SUCCEEDED") == app.rest_status() == "FAILED"


def test_a_silent_node_makes_it_time_out(start_cluster) -> None:
    settings = ENABLED | {"yarn.log-aggregation-status.time-out.ms": 1}
    app = Application(start_cluster(nodes=1, settings=settings))
    assert app.beat_with(1, "SUCCEEDED") == "RUNNING"
    app.end()
    wait_for(lambda: app.status() == "TIME_OUT", "the status to time out")
    assert app.beat_with(2, "SUCCEEDED") == "SUCCEEDED"
