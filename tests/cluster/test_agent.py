import os
import signal
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from conftest import StartCluster
from hadoop_files import properties, write_folder
from local_cluster import PATIENCE_S, Cluster, Commands, is_alive, until_exists, wait_for

OVER_ALLOCATION = {
    "yarn.nodemanager.overallocation.general-utilization-threshold": 0.9,
    "heddle.agent.usage.youth-ms": 500,
}


def hold(megabytes: int) -> str:
    """A shell line that fills that much memory, and keeps it for five minutes."""
    code = f"import time; held = b'x' * ({megabytes} << 20); time.sleep(300)"
    return f'exec {sys.executable} -c "{code}"'


@cache
def port_for(folder: Path) -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.9", 0))
        return probe.getsockname()[1]


def agent_words(folder: Path, host: str = "127.0.0.9") -> list[str]:
    settings = {
        "yarn.nodemanager.address": f"{host}:{port_for(folder)}",
        "yarn.nodemanager.recovery.dir": folder,
        "yarn.nodemanager.resource.memory-mb": 8192,
        "heddle.agent.cgroup": "off",
        "heddle.agent.use-own-account": "true",
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    }
    return ["agent", *(f"--set={key}={value}" for key, value in settings.items())]


def introduction(agent: subprocess.Popen[str]) -> str:
    assert agent.stderr is not None
    return "".join(agent.stderr.readline() for _ in range(3))


def test_sigterm_leaves_containers_running_for_the_next_agent(
    cluster: Cluster, tmp_path: Path
) -> None:
    def has_joined() -> bool:
        return [node["state"] for node in cluster.nodes()] == ["RUNNING"] * 3

    agent = cluster.start(*agent_words(tmp_path / "node"))
    wait_for(has_joined, "a third node")
    gate = tmp_path / "gate"
    app = cluster.submit("--resources", "memory=6g", "--", *until_exists(gate, "echo late; exit 4"))
    cluster.wait_until_running(app)
    agent.terminate()
    assert agent.wait(PATIENCE_S) == 0

    gate.touch()
    cluster.start(*agent_words(tmp_path / "node"))
    cluster.heddle("wait", app, status=1)
    assert [each["exit_status"] for each in cluster.status(app)["containers"]] == [4]
    assert cluster.heddle("logs", app).stdout == "late\n"


def test_an_agent_says_how_it_runs_containers_and_keeps_a_second_one_out(
    offline: Commands, tmp_path: Path
) -> None:
    said = introduction(offline.start(*agent_words(tmp_path / "node")))
    assert f"127.0.0.9:{port_for(tmp_path / 'node')} offers 8 GiB" in said
    assert "own account" in said and "by polling" in said
    second = offline.heddle(*agent_words(tmp_path / "node", "127.0.0.10"), status=1)
    assert "another agent is using" in second.stderr


def test_an_agent_whose_port_is_taken_names_the_address_and_the_key(
    offline: Commands, tmp_path: Path
) -> None:
    with socket.create_server(("127.0.0.9", port_for(tmp_path))) as squatter:
        said = offline.heddle(*agent_words(tmp_path), status=1).stderr
        assert f"cannot listen on 127.0.0.9:{squatter.getsockname()[1]}" in said
    assert "yarn.nodemanager.address" in said


def test_an_agent_reads_its_resources_and_ignores_a_broken_queue_file(
    offline: Commands, tmp_path: Path
) -> None:
    files = {
        "resource-types.xml": properties(
            {"yarn.resource-types": "disk", "yarn.resource-types.disk.units": "Mi"}
        ),
        "node-resources.xml": properties({"yarn.nodemanager.resource-type.disk": "2Gi"}),
        "capacity-scheduler.xml": "<broken",
    }
    write_folder(offline.conf, files)
    assert "2048 disk" in introduction(offline.start(*agent_words(tmp_path / "node")))


@pytest.mark.parametrize(
    "setting",
    [
        "yarn.nodemanager.resource.memory-mb=lots",
        "yarn.nodemanager.resource.cpu-vcores=0",
        "yarn.nodemanager.address=a b",
        "yarn.nodemanager.log-dirs=${nowhere}/userlogs",
        "yarn.nodemanager.overallocation.preemption-threshold.memory=95",
        "heddle.agent.cgroup=yes",
        "heddle.agent.use-own-account=perhaps",
        "yarn.nodemanager.webapp.address=a b",
        "yarn.nodemanager.disk-health-checker.min-healthy-disks=25%",
        "yarn.nodemanager.health-checker.timeout-ms=-1",
        "heddle.agent.localizer.max-resource-mb=0",
        "yarn.nodemanager.localizer.cache.target-size-mb=10g",
        "yarn.nodemanager.admin-env.2x=1",
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_made(
    offline: Commands, tmp_path: Path, setting: str
) -> None:
    refusal = offline.heddle(*agent_words(tmp_path / "node"), "--set", setting, status=1)
    assert setting.partition("=")[0] in refusal.stderr
    assert not (tmp_path / "node").exists()


def test_gpus_are_handed_out_by_index_and_stay_held_through_a_restart(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    cluster = start_cluster(nodes=1, resources="memory-mb=4096,vcores=4,yarn.io/gpu=3")
    show = ["--", "sh", "-c", 'echo "[$CUDA_VISIBLE_DEVICES]"']
    holder = cluster.submit("--resources", "yarn.io/gpu=1", "--", *until_exists(tmp_path / "gate"))
    cluster.wait_until_running(holder)
    os.kill(cluster.description()["agents"][0]["pid"], signal.SIGKILL)
    assert cluster.heddle("run", "--resources", "yarn.io/gpu=2", *show).stdout == "[1,2]\n"
    assert cluster.heddle("run", *show, env={"CUDA_VISIBLE_DEVICES": "0"}).stdout == "[]\n"


def test_a_task_over_its_memory_is_killed_with_the_figures(cluster: Cluster) -> None:
    failure = cluster.heddle(
        "run", "--resources", "memory=64m", "--", "sh", "-c", hold(128), status=1
    )
    assert "over its limit of 64 MiB" in failure.stderr


@pytest.mark.parametrize("manager_is_frozen", [False, True])
def test_idle_containers_let_more_start_which_go_when_the_memory_is_really_used(
    start_cluster: StartCluster, tmp_path: Path, manager_is_frozen: bool
) -> None:
    cluster = start_cluster(nodes=1, resources="memory-mb=600,vcores=4", settings=OVER_ALLOCATION)
    gate, pid_file = tmp_path / "gate", tmp_path / "pid"
    idle = cluster.submit("--resources", "memory=600m", "--", *until_exists(gate, hold(450)))
    cluster.wait_until_running(idle)
    script = f'echo $$ >> "$0"; {hold(200)}'
    extra = cluster.submit("--resources", "memory=300m", "--", "sh", "-c", script, pid_file)
    assert cluster.wait_until_running(extra)[0]["execution_type"] == "OPPORTUNISTIC"
    pid = int(wait_for(lambda: pid_file.exists() and pid_file.read_text(), "the task's pid"))
    wait_for(lambda: cluster.nodes()[0]["measured"]["memory-mb"] >= 200, "measured use")

    manager = cluster.description()["manager"]["pid"]
    if manager_is_frozen:
        os.kill(manager, signal.SIGSTOP)
    gate.touch()
    wait_for(lambda: not is_alive(pid), "the eviction")
    os.kill(manager, signal.SIGCONT)
    wait_for(lambda: cluster.status(extra)["containers"][0]["exit_status"] == -108, "its report")
    assert [each["state"] for each in cluster.status(idle)["containers"]] == ["RUNNING"]
