import os
import signal
from itertools import count
from pathlib import Path

from callers import master_of, port, submit_unmanaged
from conftest import StartCluster
from hadoop_rpc import field
from local_cluster import Cluster, Commands, until_exists, wait_for
from test_agent import agent_words


def wait_for_state(cluster: Cluster, host: str, *states: str) -> None:
    def has_state() -> bool:
        nodes = cluster.nodes()
        return any(
            each["node"].startswith(host + ":") and each["state"] in states for each in nodes
        )

    wait_for(has_state, f"{host} to be {states}")


def hosts_running(cluster: Cluster, app: str) -> list[str]:
    return [each["node"].rpartition(":")[0] for each in cluster.running(app)]


def test_a_drained_host_finishes_its_work_and_takes_no_more_until_cancelled(
    cluster: Cluster, tmp_path: Path
) -> None:
    drained, other = cluster.hosts()
    gate = tmp_path / "gate"
    old = cluster.submit("--prefer", drained, "--strict-locality", "--", *until_exists(gate))
    cluster.wait_until_running(old)

    assert cluster.json("drain", drained) == {"host": drained, "draining": True, "timeout_s": None}
    wait_for_state(cluster, drained, "DECOMMISSIONING")
    events = wait_for(
        lambda: [each for each in cluster.json("events")["events"] if each["kind"] == "drain"],
        "the event",
    )
    assert events[0]["message"].endswith(f" began to drain {drained} (from 127.0.0.1)")
    cluster.crash_manager()
    wait_for_state(cluster, drained, "DECOMMISSIONING")
    new = cluster.submit("-n", 5, "--", *until_exists(tmp_path / "second-gate"))
    cluster.wait_until_running(new, 4)

    gate.touch()
    cluster.heddle("wait", old)
    assert len(cluster.status(old)["containers"]) == 1
    assert hosts_running(cluster, new) == [other] * 4

    cluster.heddle("drain", drained, "--cancel")
    wait_for(lambda: drained in hosts_running(cluster, new), "work on the host")


def test_at_the_timeout_a_task_moves_without_using_a_retry(
    cluster: Cluster, tmp_path: Path
) -> None:
    app = cluster.submit("--", *until_exists(tmp_path / "gate"))
    cluster.wait_until_running(app)
    [drained] = hosts_running(cluster, app)
    [other] = set(cluster.hosts()) - {drained}
    cluster.heddle("drain", drained, "--timeout", 0.5)
    wait_for(lambda: hosts_running(cluster, app) == [other], "the task to move")
    (tmp_path / "gate").touch()
    cluster.heddle("wait", app)

    cluster.heddle("drain", drained, "--cancel")
    cluster.heddle("run", "--prefer", drained, "--strict-locality", "--", "true")


def test_a_drain_ends_when_the_host_is_empty_and_outlasts_its_agent(
    cluster: Cluster, tmp_path: Path
) -> None:
    drained, other = cluster.hosts()
    gate = tmp_path / "gate"
    app = cluster.submit("--prefer", drained, "--strict-locality", "--", *until_exists(gate))
    cluster.wait_until_running(app)
    cluster.heddle("drain", drained)
    wait_for_state(cluster, drained, "DECOMMISSIONING")
    os.kill(cluster.description()["agents"][0]["pid"], signal.SIGKILL)
    gate.touch()
    cluster.heddle("wait", app)
    assert len(cluster.status(app)["containers"]) == 1
    wait_for_state(cluster, drained, "DECOMMISSIONED")
    hosts = cluster.heddle("run", "-n", 4, "--", "sh", "-c", "echo ${HEDDLE_NODE%:*}").stdout
    assert hosts.split() == [other] * 4


def test_a_drain_and_a_label_hold_for_every_spelling_of_a_hosts_name(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    def start_agent(host: str) -> None:
        words = agent_words(tmp_path / host, host)
        cluster.start(*words, "--set=yarn.nodemanager.bind-host=127.0.0.9")

    def labels() -> set[str]:
        return {each["label"] for each in cluster.nodes() if each["node"].lower().startswith("w")}

    cluster = start_cluster(nodes=1)
    start_agent("Worker")
    wait_for_state(cluster, "Worker", "RUNNING")
    cluster.heddle("label", "Worker", "fast")
    cluster.heddle("drain", "Worker")
    start_agent("worker.")
    wait_for_state(cluster, "worker.", "DECOMMISSIONING", "DECOMMISSIONED")
    assert labels() == {"fast"}

    cluster.heddle("drain", "worker.", "--cancel")
    cluster.heddle("label", "worker.", "slow")
    cluster.heddle("label", "worker.", "--clear")
    cluster.crash_manager()
    for host in ("Worker", "worker."):
        wait_for_state(cluster, host, "RUNNING")
    assert labels() == {""}


def test_only_an_administrator_drains_and_only_a_known_host(start_cluster: StartCluster) -> None:
    cluster = start_cluster(nodes=1, settings={"yarn.admin.acl": "ops"})
    [host] = cluster.hosts()
    refused = cluster.heddle("drain", host, env={"HADOOP_USER_NAME": "eve"}, status=1)
    assert "eve is not an administrator" in refused.stderr
    for unknown in ("127.0.0.99", cluster.nodes()[0]["node"]):
        assert "without the port" in cluster.heddle("drain", unknown, status=1).stderr
    assert "is no host" in cluster.heddle("drain", "a/b", status=1).stderr
    cluster.heddle("run", "--", "true")


def test_a_bad_timeout_is_wrong_usage(offline: Commands) -> None:
    for words in (["--timeout", "soon"], ["--timeout=-1"], ["--timeout", "5", "--cancel"]):
        assert "--timeout" in offline.heddle("drain", "127.0.0.2", *words, status=2).stderr


def test_masters_are_told_how_long_a_drain_may_last(cluster: Cluster, tmp_path: Path) -> None:
    host = cluster.hosts()[0]
    job = cluster.submit(
        "--prefer", host, "--strict-locality", "--", *until_exists(tmp_path / "go")
    )
    cluster.wait_until_running(job)
    with (
        port(cluster).as_user() as client,
        master_of(cluster, client, submit_unmanaged(client)) as master,
    ):
        master.call("registerApplicationMaster")
        cluster.heddle("drain", host, "--timeout", 1000)
        polls = count()
        change = wait_for(lambda: field(master.call("allocate", {4: next(polls)}), 6), "the news")
    assert 900 < field(change, 13) <= 1000
