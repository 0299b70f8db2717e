"""Taking room back, and lending idle room out, with real processes."""

import sys
from pathlib import Path
from typing import Any

import pytest
from conftest import StartCluster
from hadoop_files import capacity_scheduler
from local_cluster import Cluster, until_exists, wait_for

GRACE_MS = 2000
INTERVAL_MS = 1000
MONITOR = "yarn.resourcemanager.monitor.capacity.preemption."
PREEMPTION = {
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    MONITOR + "max_wait_before_kill": GRACE_MS,
    MONITOR + "monitoring_interval": INTERVAL_MS,
    MONITOR + "total_preemption_per_round": 1,
    MONITOR + "natural_termination_factor": 1,
}

# Holds argv[1] MiB from when argv[2] exists until argv[3] does.
HOLD_MEMORY = """
import os, sys, time
deadline = time.monotonic() + 300
def until(path):
    while not os.path.exists(path) and time.monotonic() < deadline:
        time.sleep(0.1)
until(sys.argv[2])
held = b"x" * (int(sys.argv[1]) << 20)
print("holding", flush=True)
until(sys.argv[3])
"""


def ended(cluster: Cluster, app: str) -> list[Any]:
    return [each for each in cluster.status(app)["containers"] if each["state"] == "COMPLETE"]


@pytest.mark.parametrize(("asked", "owed"), [(3, 3), (6, 4)])
def test_a_queue_gets_its_guarantee_in_time_and_only_what_it_needs_is_taken(
    start_cluster: StartCluster, tmp_path: Path, asked: int, owed: int
) -> None:
    files = {"capacity-scheduler.xml": capacity_scheduler({"hog": 50, "late": 50})}
    cluster = start_cluster(files=files, settings=PREEMPTION)
    hog = cluster.submit("--queue", "hog", "-n", 8, "--", *until_exists(tmp_path / "go"))
    cluster.wait_until_running(hog, 8)

    late = cluster.submit("--queue", "late", "-n", asked, "--", *until_exists(tmp_path / "go"))
    last_start_ms = max(each["started_ms"] for each in cluster.wait_until_running(late, owed))
    took_ms = last_start_ms - cluster.status(late)["submitted_ms"]
    print(f"the guarantee took {took_ms} ms")
    assert GRACE_MS <= took_ms <= GRACE_MS + INTERVAL_MS + 1000

    victims = ended(cluster, hog)
    assert [each["exit_status"] for each in victims] == [-102] * owed
    assert all("root.late" in each["diagnostics"] for each in victims)
    series = 'heddle_preempted_containers_total{queue="root.hog",reason="queue_guarantee"}'
    wait_for(lambda: cluster.metric(series) == owed, "the counter")
    assert [each["kind"] for each in cluster.json("events")["events"]] == ["preemption"] * owed

    cluster.crash_manager()
    assert wait_for(lambda: cluster.metric(series), "the stored counter") == owed
    (tmp_path / "go").touch()
    cluster.heddle("wait", late)
    preempted = cluster.json("wait", hog)["preempted"]  # It had no retries, and needed none.
    assert (preempted["other_containers"], preempted["master_containers"]) == (owed, 0)
    assert preempted["resources"]["memory-mb"] == owed * 1024
    assert preempted["resource_seconds"]["memory-mb"] >= owed * 1024 * GRACE_MS // 1000


def test_with_over_allocation_on_a_queue_still_gets_its_guarantee_and_victims_get_notice(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    files = {"capacity-scheduler.xml": capacity_scheduler({"hog": 50, "late": 50})}
    settings = PREEMPTION | {
        "yarn.nodemanager.overallocation.general-utilization-threshold": 0.9,
        "heddle.agent.usage.youth-ms": 0,
    }
    cluster = start_cluster(files=files, settings=settings)
    wait = until_exists(tmp_path / "go")
    hog = cluster.start("run", "--queue", "hog", "--guaranteed", "-n", 8, "--", *wait)
    wait_for(lambda: cluster.queues()["root.hog"]["containers"] == 8, "a full cluster")
    probe = cluster.submit("--queue", "hog", "--", *wait)
    assert cluster.wait_until_running(probe)[0]["execution_type"] == "OPPORTUNISTIC"

    cluster.submit("--queue", "late", "-n", 2, "--", *wait)
    wait_for(lambda: cluster.queues()["root.late"]["used"]["memory-mb"] == 2048, "the guarantee")
    (tmp_path / "go").touch()
    assert "To be preempted" in hog.communicate(timeout=120)[1]


def test_idle_containers_let_more_start_which_go_when_the_memory_is_really_used(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    cluster = start_cluster(
        nodes=1,
        resources="memory-mb=1024,vcores=16",
        settings={
            "yarn.nodemanager.overallocation.general-utilization-threshold": 0.8,
            "yarn.nodemanager.container-monitor.interval-ms": 200,
            "yarn.scheduler.minimum-allocation-mb": 128,
        },
    )
    hold = [sys.executable, "-c", HOLD_MEMORY]
    wake, finish = tmp_path / "wake", tmp_path / "finish"
    owners = cluster.submit("-n", 2, "--resources", "memory=512m", "--", *hold, 480, wake, finish)
    cluster.wait_until_running(owners, 2)
    insists = cluster.submit("--guaranteed", "--resources", "memory=128m", "--", "true")
    guests = cluster.submit("-n", 2, "--resources", "memory=256m", "--", *hold, 150, "/", finish)

    lent = cluster.wait_until_running(guests, 2)
    assert [each["execution_type"] for each in lent] == ["OPPORTUNISTIC"] * 2
    wait_for(lambda: cluster.nodes()[0]["measured"]["memory-mb"] >= 300, "the guests' use")
    (node,) = cluster.nodes()
    assert (node["guaranteed"]["memory-mb"], node["guaranteed_containers"]) == (1024, 2)
    assert (node["opportunistic"]["memory-mb"], node["opportunistic_containers"]) == (512, 2)
    labels = f'node="{node["node"]}",resource="memory",unit="byte"'
    assert cluster.metric(f"heddle_node_overallocated{{{labels}}}") == 512 << 20
    assert cluster.status(insists)["containers"] == []

    wake.touch()
    wait_for(lambda: cluster.heddle("logs", owners).stdout == "holding\n" * 2, "the owners' use")
    wait_for(lambda: not cluster.running(guests), "the guests to go")
    assert {each["exit_status"] for each in ended(cluster, guests)} == {-108}
    assert len(cluster.running(owners)) == 2

    finish.touch()
    assert [each["exit_status"] for each in cluster.json("wait", owners)["containers"]] == [0, 0]
    cluster.heddle("wait", guests)
    cluster.heddle("wait", insists)


def test_a_task_gets_its_notice_signal_in_time_to_save_its_work(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    files = {"capacity-scheduler.xml": capacity_scheduler({"hog": 50, "late": 50})}
    cluster = start_cluster(files=files, settings=PREEMPTION)
    script = f"""trap 'echo $CONTAINER_ID >> {tmp_path}/saved' USR1; sleep 300 & child=$!
        touch {tmp_path}/ready-$HEDDLE_TASK_INDEX; while kill -0 $child; do wait; done"""
    words = ["--queue", "hog", "-n", 8, "--notice-signal", "usr1", "--", "sh", "-c", script]
    hog = cluster.submit(*words)
    wait_for(lambda: len(list(tmp_path.glob("ready-*"))) == 8, "the handlers")
    cluster.heddle("run", "--queue", "late", "--", "true")
    [victim] = ended(cluster, hog)
    assert (victim["exit_status"], (tmp_path / "saved").read_text()) == (-102, victim["id"] + "\n")
    assert "USR1" in cluster.heddle("run", "--notice-signal", "KILL", "--", "true", status=2).stderr
