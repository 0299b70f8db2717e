"""Kills, reloads and drains say who asked, by whichever way they came."""

import json
import urllib.request
from collections.abc import Iterator

import pytest
from hadoop_rpc import CONTEXT_CALL, PLAIN, Connection, address_in, frame, header
from local_cluster import PATIENCE_S, Cluster, wait_for

ADMIN = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"
AS_OPS = {"HADOOP_USER_NAME": "ops"}
THROUGH_OOZIE = {"HADOOP_USER_NAME": "oozie", "HADOOP_PROXY_USER": "ops"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    settings = {
        "yarn.admin.acl": "ops",
        "hadoop.proxyuser.oozie.users": "ops",
        "hadoop.proxyuser.oozie.hosts": "*",
    }
    with Cluster(tmp_path_factory.mktemp("who"), settings=settings) as cluster:
        yield cluster


def expect_record(cluster: Cluster, kind: str, message: str) -> None:
    def is_an_event() -> bool:
        events = cluster.json("events")["events"]
        return (kind, message) in [(each["kind"], each["message"]) for each in events]

    wait_for(is_an_event, message)
    assert message in cluster.daemon_logs()


def kill_by_rpc(cluster: Cluster, app: str) -> None:
    _, timestamp, sequence = app.split("_")
    address = address_in(cluster.conf, "yarn.resourcemanager.address")
    with Connection(address, source="127.0.0.9") as client:
        client.send(PLAIN, frame(header(CONTEXT_CALL), {2: {1: "ops", 2: "oozie"}}))
        client.call("forceKillApplication", {1: {1: int(sequence), 2: int(timestamp)}, 2: "Late."})


def kill_by_rest(cluster: Cluster, app: str) -> None:
    request = urllib.request.Request(
        f"{cluster.description()['web']}/ws/v1/cluster/apps/{app}/state?user.name=ops",
        json.dumps({"state": "KILLED"}).encode(),
        {"Content-Type": "application/json"},
        method="PUT",
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        request, timeout=PATIENCE_S
    ).close()


def test_a_kill_names_its_asker_even_after_a_restart(shared: Cluster) -> None:
    apps = [shared.submit("--", "sleep", 300) for _ in range(4)]
    shared.heddle("kill", apps[0], env=AS_OPS)
    shared.heddle("kill", apps[1], env=THROUGH_OOZIE)
    kill_by_rpc(shared, apps[2])
    kill_by_rest(shared, apps[3])
    shared.heddle("kill", apps[0], env=THROUGH_OOZIE)  # Too late to count.

    expect_record(shared, "kill", f"ops killed {apps[0]} (from 127.0.0.1).")
    expect_record(shared, "kill", f"ops (through oozie) killed {apps[1]} (from 127.0.0.1).")
    expect_record(shared, "kill", f"ops (through oozie) killed {apps[2]} (from 127.0.0.9). Late.")
    expect_record(shared, "kill", f"ops killed {apps[3]} (from 127.0.0.1).")
    assert [each["kind"] for each in shared.json("events")["events"]].count("kill") == 4
    assert shared.daemon_logs().lower().count("killed") == 4
    shared.crash_manager()
    assert [shared.status(app)["diagnostics"] for app in apps] == [
        "Killed by ops.",
        "Killed by ops (through oozie).",
        "Killed by ops (through oozie). Late.",
        "Killed by ops.",
    ]


def test_a_reload_names_its_asker(shared: Cluster) -> None:
    shared.heddle("reload", env=THROUGH_OOZIE)
    asker = "ops (through oozie) (from 127.0.0.1)"
    expect_record(shared, "reload", f"reloaded the configuration, asked by {asker}")
    address = address_in(shared.conf, "yarn.resourcemanager.admin.address")
    with Connection(address, ADMIN, source="127.0.0.9") as rmadmin:
        rmadmin.as_user("ops").call("refreshQueues")
    expect_record(shared, "reload", "reloaded the queues, asked by ops (from 127.0.0.9)")


def test_a_drain_names_its_asker_even_after_a_restart(shared: Cluster) -> None:
    app = shared.submit("--", "sleep", 300)
    node = shared.wait_until_running(app)[0]["node"]
    host = node.rpartition(":")[0]

    def report() -> str:
        return next((each["health_report"] for each in shared.nodes() if each["node"] == node), "")

    shared.heddle("drain", host, env=AS_OPS)
    expect_record(shared, "drain", f"ops began to drain {host} (from 127.0.0.1)")
    shared.crash_manager()
    wait_for(lambda: report() == "Draining, as ops asked.", "the stored asker")

    shared.heddle("drain", host, "--timeout", 0, env=THROUGH_OOZIE)
    credit = "as ops (through oozie) asked"
    wait_for(lambda: report() == f"Drained, {credit}.", "the end of the drain")
    expect_record(shared, "node_drained", f"{node} left the cluster: it has drained, {credit}")
    assert credit in shared.status(app)["containers"][0]["diagnostics"]
    shared.heddle("drain", host, "--cancel", env=AS_OPS)
    expect_record(shared, "drain", f"ops cancelled the drain of {host} (from 127.0.0.1)")
