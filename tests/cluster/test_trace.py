"""`heddle trace`: a live cluster's recent work, replayed by `heddle simulate`."""

import csv
import itertools
from pathlib import Path
from typing import Any

import pytest
from conftest import StartCluster
from hadoop_files import capacity_scheduler
from local_cluster import Cluster, until_exists, wait_for
from test_plan import CAPACITY

FORMULA = '=HYPERLINK("x"),1'


def export(cluster: Cluster, parent: Path, containers: int, running: int) -> Any:
    """The recorder is up to a second behind."""
    folders = (parent / f"export-{containers}-{running}-{n}" for n in itertools.count())

    def caught_up() -> Any:
        folder = next(folders)
        if cluster.heddle("trace", folder, status=None).returncode != 0:
            return None
        said = cluster.json("trace", folder / "again")
        return (
            said
            if (said["containers"], said["running_containers"]) == (containers, running)
            else None
        )

    return wait_for(caught_up, "the trace")


def rows_of(file: str) -> list[dict[str, str]]:
    with Path(file).open(newline="") as text:
        return list(csv.DictReader(text))


def test_an_exported_trace_replays_as_the_cluster_ran_it(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    files = {"capacity-scheduler.xml": capacity_scheduler({"etl": 50, "adhoc": 50})}
    cluster = start_cluster(files=files)
    assert "no container" in cluster.heddle("trace", tmp_path / "none", status=1).stderr
    # Two waves of four, and then three more that fit at once.
    secret = {"HADOOP_USER_NAME": "ana", "SECRET": "hunter2"}
    waves = ["--queue", "etl", "-n", 8, "--resources", "memory=2g", "--name", FORMULA]
    first = cluster.submit(*waves, "--", "sh", "-c", "sleep 2 # hunter2", env=secret)
    reports = [cluster.json("wait", first)]
    second = cluster.submit(
        "--queue", "adhoc", "-n", 3, "--", "true", env={"HADOOP_USER_NAME": "@bo"}
    )
    reports.append(cluster.json("wait", second))

    said = export(cluster, tmp_path, containers=11, running=0)
    assert (said["apps"], said["nodes"]) == (2, 2)
    rows = rows_of(said["trace"])
    assert [(r["app"], r["user"], r["queue"], r["memory-mb"]) for r in rows] == [
        *[(first, "ana", "root.etl", "2048")] * 8,
        *[(second, "'@bo", "root.adhoc", "1024")] * 3,
    ]
    assert rows[0]["name"] == "'" + FORMULA
    assert all(float(row["submit_s"]) == 0 and float(row["duration_s"]) >= 2 for row in rows[:8])
    assert not any(word in Path(said["trace"]).read_text() for word in ("hunter2", "sleep"))
    assert {row["node"] for row in rows_of(said["node_file"])} == {
        n["node"] for n in cluster.nodes()
    }
    assert "exists" in cluster.heddle("trace", Path(said["trace"]).parent, status=1).stderr

    replay = cluster.json("simulate", "--trace", said["trace"], "--node-file", said["node_file"])
    ran = [container for report in reports for container in report["containers"]]
    lasted_s = (max(c["finished_ms"] for c in ran) - reports[0]["submitted_ms"]) / 1000
    assert replay["containers_finished"] == 11
    assert replay["makespan_s"] == pytest.approx(lasted_s, abs=1)
    queues = {queue["path"]: queue for queue in replay["queues"]}
    assert queues["root.adhoc"]["wait_s"]["p99"] < 0.1
    assert 2 <= queues["root.etl"]["wait_s"]["p99"] < lasted_s


def test_a_preempted_task_is_in_the_trace_once_and_running_ones_outlive_a_restart(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    files = {"capacity-scheduler.xml": capacity_scheduler({"hog": 50, "late": 50})}
    cluster = start_cluster(files=files, settings=CAPACITY)
    hog = cluster.submit("--queue", "hog", "-n", 8, "--", *until_exists(tmp_path / "go"))
    cluster.wait_until_running(hog, 8)
    cluster.heddle("run", "--queue", "late", "-n", 2, "--", "sleep", 1)
    cluster.wait_until_running(hog, 8)
    assert cluster.status(hog)["preempted"]["other_containers"] == 2

    rows = rows_of(export(cluster, tmp_path, containers=10, running=8)["trace"])
    assert [float(row["submit_s"]) for row in rows if row["app"] == hog] == [0] * 8

    cluster.heddle("fault", "add", "crash", "metrics")
    export(cluster, tmp_path / "rebuilt", containers=8, running=8)

    cluster.crash_manager()
    rows = rows_of(export(cluster, tmp_path, containers=8, running=8)["trace"])
    assert {(row["app"], row["queue"]) for row in rows} == {(hog, "root.hog")}
