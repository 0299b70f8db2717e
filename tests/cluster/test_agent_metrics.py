"""An agent's web address."""

import json
import os
import signal
import socket
import subprocess
import urllib.error
from pathlib import Path

import pytest
from conftest import StartCluster
from local_cluster import PATIENCE_S, Cluster, Commands, http_get, until_exists, wait_for
from test_agent import agent_words, hold

ENDED = 'heddle_agent_containers_ended_total{{outcome="{}"}}'


def series_at(address: str) -> dict[str, float]:
    lines = (line.rpartition(" ") for line in http_get(f"http://{address}/metrics").splitlines())
    return {name: float(value) for name, _, value in lines if not name.startswith("#")}


def refusal_of(url: str) -> tuple[int, str]:
    with pytest.raises(urllib.error.HTTPError) as refusal:
        http_get(url)
    return refusal.value.code, refusal.value.read().decode()


def test_an_agents_metrics_follow_its_containers_in_a_fixed_set_of_series(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    cluster = start_cluster(nodes=1, resources="memory-mb=4096,vcores=4,yarn.io/gpu=2")
    [node] = cluster.nodes()
    address = node["http_address"]
    idle = series_at(address)
    cluster.heddle("run", "-n", 3, "--", "true")
    cluster.heddle("run", "--", "false", status=1)
    cluster.heddle("run", "--", "no-such-program", status=1)
    cluster.heddle("run", "--resources", "memory=64m", "--", "sh", "-c", hold(128), status=1)
    app = cluster.submit("--resources", "yarn.io/gpu=1", "--", *until_exists(tmp_path / "gate"))
    cluster.wait_until_running(app)
    measured = 'heddle_agent_measured{resource="memory",unit="byte"}'
    busy = wait_for(lambda: (now := series_at(address))[measured] > 0 and now, "a sample")

    assert busy.keys() == idle.keys()
    held = 'heddle_agent_allocated{execution_type="guaranteed",resource='
    expected = {
        f'heddle_agent_build_info{{version="{node["version"]}"}}': 1,
        "heddle_agent_up": 1,
        "heddle_agent_registered": 1,
        "heddle_agent_healthy": 1,
        'heddle_agent_containers{execution_type="guaranteed",state="running"}': 1,
        'heddle_agent_capacity{resource="memory",unit="byte"}': 4 << 30,
        held + '"memory",unit="byte"}': 1 << 30,
        held + '"yarn.io/gpu",unit="integer"}': 1,
        "heddle_agent_containers_started_total": 6,
        ENDED.format("succeeded"): 3,
        ENDED.format("failed"): 1,
        ENDED.format("launch_failed"): 1,
        ENDED.format("over_memory"): 1,
        ENDED.format("stopped"): 0,
    }
    assert {name: busy[name] for name in expected} == expected
    cluster.heddle("kill", app)
    assert series_at(address)[ENDED.format("stopped")] == 1

    scrape = http_get(f"http://{address}/metrics")
    subprocess.run(["promtool", "check", "metrics"], input=scrape, text=True, check=True)
    manual = (Path(__file__).parents[2] / "docs/reference/metrics.md").read_text()
    assert [name for name in busy if f"`{name.partition('{')[0]}`" not in manual] == []


def test_each_agent_of_up_has_a_lasting_address_that_the_manager_lists(cluster: Cluster) -> None:
    addresses = {each["node"]: each["http_address"] for each in cluster.nodes()}
    rest = json.loads(http_get(cluster.description()["web"] + "/ws/v1/cluster/nodes"))
    version = cluster.heddle("--version").stdout.split()[1]
    assert {
        each["id"]: (each["nodeHTTPAddress"], each["version"]) for each in rest["nodes"]["node"]
    } == {node: (address, version) for node, address in addresses.items()}

    agent = cluster.description()["agents"][0]
    os.kill(agent["pid"], signal.SIGKILL)
    wait_for(lambda: cluster.description()["agents"][0]["pid"] != agent["pid"], "a new agent")
    wait_for(lambda: {each["state"] for each in cluster.nodes()} == {"RUNNING"}, "its return")
    for address in addresses.values():
        assert http_get(f"http://{address}/readyz") == "ok\n"
    code, text = refusal_of(f"http://{address}/node/containerlogs/a/b")
    assert code == 400 and "container's id" in text


def test_an_agent_without_a_manager_is_alive_and_not_ready(
    offline: Commands, tmp_path: Path
) -> None:
    def address_of(agent: subprocess.Popen[str]) -> str:
        assert agent.stderr
        return next(line for line in agent.stderr if "/metrics" in line).split("/")[-2]

    first = address_of(offline.start(*agent_words(tmp_path / "first")))
    second = address_of(offline.start(*agent_words(tmp_path / "second")))
    assert first == "127.0.0.9:8042" != second and second.startswith("127.0.0.9:")
    assert http_get(f"http://{first}/healthz") == "ok\n"
    assert refusal_of(f"http://{first}/readyz") == (
        503,
        "The agent is not registered with a manager.\n",
    )
    assert series_at(first)["heddle_agent_registered"] == 0

    host, port = first.split(":")
    with socket.create_connection((host, int(port)), PATIENCE_S) as connection:
        connection.sendall(b"POST /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 405"

    taken = f"--set=yarn.nodemanager.webapp.address={first}"
    said = offline.heddle(*agent_words(tmp_path / "third"), taken, status=1).stderr
    assert first in said and "yarn.nodemanager.webapp.address" in said
