"""`heddle plan`: what it previews happens, and it changes nothing itself."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest
from conftest import StartCluster
from hadoop_files import capacity_scheduler, properties, write_folder
from local_cluster import Cluster, Commands, wait_for

MONITOR = "yarn.resourcemanager.monitor.capacity.preemption."
CAPACITY = {
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    MONITOR + "max_wait_before_kill": 500,
    MONITOR + "monitoring_interval": 300,
    MONITOR + "total_preemption_per_round": 1,
    MONITOR + "natural_termination_factor": 1,
}
FAIR = {"yarn.scheduler.fair.preemption": "true", "yarn.scheduler.fair.waitTimeBeforeKill": 500}
SLEEP = ["--", "sleep", 300]


def capacity(**percents: int) -> dict[str, str]:
    return {"capacity-scheduler.xml": capacity_scheduler(percents)}


def fair(timeout_s: int = 1, **weights: int) -> dict[str, str]:
    queues = "".join(f'<queue name="{q}"><weight>{w}</weight></queue>' for q, w in weights.items())
    terms = (
        f"<defaultFairSharePreemptionTimeout>{timeout_s}</defaultFairSharePreemptionTimeout>"
        "<defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>"
    )
    return {"fair-scheduler.xml": f"<allocations>{terms}{queues}</allocations>\n"}


def draft(cluster: Cluster, files: Mapping[str, str]) -> Path:
    """A copy of the manager's folder, with these files changed."""
    folder = cluster.dir.parent / "draft"
    shutil.rmtree(folder, ignore_errors=True)
    return write_folder(shutil.copytree(cluster.conf, folder), files)


def with_site(cluster: Cluster, more: Mapping[str, object]) -> dict[str, str]:
    rows = properties(more).partition("<configuration>")[2]
    site = (cluster.conf / "yarn-site.xml").read_text()
    return {"yarn-site.xml": site.replace("</configuration>", rows)}


def change(plan: Any, queue: str, field: str) -> tuple[Any, Any]:
    (found,) = (c for c in plan["changes"] if (c["queue"], c["field"]) == (queue, field))
    return found["from"], found["to"]


def wait_until_pending(cluster: Cluster, queue: str, memory_mb: int) -> None:
    wait_for(lambda: cluster.queues()[queue]["pending"]["memory-mb"] == memory_mb, "the asks")


def hog_and_late(cluster: Cluster) -> tuple[str, str]:
    """One application fills the cluster, and another waits for five containers."""
    hog = cluster.submit("--queue", "hog", "-n", 8, *SLEEP)
    cluster.wait_until_running(hog, 8)
    late = cluster.submit("--queue", "late", "-n", 5, *SLEEP)
    wait_until_pending(cluster, "root.late", 5120)
    return hog, late


def ended(cluster: Cluster, app: str) -> set[str]:
    return {c["id"] for c in cluster.status(app)["containers"] if c["state"] == "COMPLETE"}


def assert_at_rest(cluster: Cluster) -> None:
    plan = cluster.json("plan", cluster.conf)
    assert (plan["changes"], plan["node_changes"]) == ([], [])
    for outcome in (plan, plan["anyway"], plan["averted"]):
        assert (outcome["starts"], outcome["preemptions"]) == ([], [])


@pytest.mark.parametrize(
    ("settings", "before", "after", "field", "reason"),
    [
        (CAPACITY, capacity(hog=99, late=1), capacity(hog=60, late=40), "min", "queue_guarantee"),
        (FAIR, fair(hog=99, late=1), fair(hog=5, late=3), "fair_share", "fair_share"),
    ],
    ids=["capacity", "fair"],
)
def test_a_reload_does_exactly_what_plan_previewed(
    start_cluster: StartCluster,
    settings: dict[str, object],
    before: dict[str, str],
    after: dict[str, str],
    field: str,
    reason: str,
) -> None:
    cluster = start_cluster(files=before, settings=settings)
    hog, late = hog_and_late(cluster)
    assert_at_rest(cluster)

    plan = cluster.json("plan", draft(cluster, after))
    # Three eighths of 8 GiB, and two fifths, each hold three whole containers.
    assert change(plan, "root.late", field)[1]["memory-mb"] // 1024 == 3
    assert [(s["app"], s["containers"], s["holds_nothing"]) for s in plan["starts"]] == [
        (late, 3, True)
    ]
    victims = plan["preemptions"]
    assert [(v["app"], v["reason"], v["beneficiary"]) for v in victims] == [(hog, reason, late)] * 3
    assert plan["anyway"]["preemptions"] == plan["averted"]["preemptions"] == []
    text = cluster.heddle("plan", draft(cluster, after)).stdout
    assert all(victim["container"] in text for victim in victims)

    write_folder(cluster.conf, after)
    cluster.heddle("reload")
    cluster.wait_until_running(late, 3)
    wait_until_pending(cluster, "root.hog", 3072)
    assert_at_rest(cluster)
    assert ended(cluster, hog) == {victim["container"] for victim in victims}
    assert len(cluster.running(late)) == 3
    for each in plan["changes"]:
        if each["field"] in ("min", "max"):
            assert cluster.queues()[each["queue"]][each["field"]] == each["to"]


def test_plan_changes_nothing(start_cluster: StartCluster) -> None:
    cluster = start_cluster(files=capacity(hog=99, late=1), settings=CAPACITY)
    hog, late = hog_and_late(cluster)

    def state() -> Any:
        queues = [
            [queue[key] for key in ("path", "state", "min", "max", "used", "pending")]
            for queue in cluster.queues().values()
        ]
        containers = [
            [(c["id"], c["state"], c["diagnostics"]) for c in cluster.status(app)["containers"]]
            for app in (hog, late)
        ]
        files = {path.name: path.read_bytes() for path in cluster.conf.iterdir() if path.is_file()}
        return queues, containers, files, cluster.json("events"), cluster.description()

    before = state()
    folder = draft(cluster, capacity(late=50, new=50))
    plans = [cluster.json("plan", folder) for _ in range(3)]
    # These are paced, so together they outlast a round of preemption and its grace.
    assert all(len(plan["preemptions"]) >= 4 for plan in plans)
    assert change(plans[0], "root.hog", "state") == ("RUNNING", "DRAINING")
    assert change(plans[0], "root.new", "state") == (None, "RUNNING")
    assert state() == before
    cluster.heddle("run", "--queue", "new", "--", "true", status=1)

    # Nor has it used up containers' ids.
    cluster.heddle("kill", hog)
    assert min(int(c["id"][-6:]) for c in cluster.wait_until_running(late, 5)) == 9


def test_what_would_happen_anyway_is_told_apart(start_cluster: StartCluster) -> None:
    cluster = start_cluster(files=fair(1800, hog=3, late=1), settings=FAIR)
    hog_and_late(cluster)

    def counts(files: Mapping[str, str], *more: object) -> list[int]:
        plan = cluster.json("plan", draft(cluster, files), *more)
        return [len(each["preemptions"]) for each in (plan, plan["anyway"], plan["averted"])]

    assert counts({}) == [0, 2, 0]
    assert counts({}, "--within", 60) == [0, 0, 0]
    assert counts(fair(1800, hog=1, late=1)) == [2, 2, 0]
    assert counts(fair(1800, hog=7, late=1)) == [0, 1, 1]


def test_a_host_that_the_new_files_exclude_is_foreseen_to_go(start_cluster: StartCluster) -> None:
    cluster = start_cluster()
    app = cluster.submit("-n", 6, *SLEEP)
    host = cluster.hosts()[0]
    doomed = {c["id"] for c in cluster.wait_until_running(app, 6) if c["node"].startswith(host)}
    files = with_site(cluster, {"yarn.resourcemanager.nodes.exclude-path": "out"}) | {"out": host}
    plan = cluster.json("plan", draft(cluster, files))
    assert [(c["field"], c["to"]) for c in plan["node_changes"]] == [("member", False)]
    assert {(v["container"], v["reason"]) for v in plan["preemptions"]} == {
        (each, "node_excluded") for each in doomed
    }
    assert change(plan, "root", "max")[1]["memory-mb"] == 4096
    # The other node has room for four in all.
    assert sum(each["containers"] for each in plan["starts"]) == len(doomed) - 2

    write_folder(cluster.conf, files)
    cluster.heddle("reload")
    wait_for(lambda: ended(cluster, app) == doomed and len(cluster.running(app)) == 4, "the move")


def test_plan_refuses_what_reload_refuses_in_the_same_words(start_cluster: StartCluster) -> None:
    cluster = start_cluster(files=capacity(a=50, b=50), settings={"yarn.acl.enable": "true"})
    good = {path.name: path.read_text() for path in cluster.conf.glob("*.xml")}
    include = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="more.xml"/>'
    for files in [
        capacity(a=50, b=60),
        {"capacity-scheduler.xml": "<configuration>"},
        {"capacity-scheduler.xml": f"<configuration>{include}</configuration>", "more.xml": "<"},
        with_site(cluster, {"yarn.resourcemanager.nodes.include-path": "absent"}),
        with_site(cluster, {"heddle.manager.recovery-wait-ms": 0}),
    ]:
        previewed = cluster.heddle("plan", draft(cluster, files), status=1)
        write_folder(cluster.conf, files)
        assert (previewed.stdout, previewed.stderr) == (
            "",
            cluster.heddle("reload", status=1).stderr,
        )
        write_folder(cluster.conf, good)


def test_plan_and_trace_are_for_administrators_and_reveal_no_other_file(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    cluster = start_cluster(
        files=capacity(a=100),
        settings={"yarn.acl.enable": "true", "yarn.admin.acl": "ada"},
        env={"PRIVATE_WORD": "swordfish"},
    )
    ada, bob = ({"HADOOP_USER_NAME": name} for name in ("ada", "bob"))
    cluster.heddle("plan", cluster.conf, env=ada)
    for words in (["plan", cluster.conf], ["trace", tmp_path / "trace"]):
        assert "not an administrator" in cluster.heddle(*words, env=bob, status=1).stderr

    key = "yarn.scheduler.minimum-allocation-mb"
    private = write_folder(tmp_path / "private", {"own.xml": properties({key: "swordfish"})})
    include = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{private}/own.xml"/>'
    for files, cause in [
        (with_site(cluster, {key: "${env.PRIVATE_WORD}"}), key),
        ({"core-site.xml": f"<configuration>{include}</configuration>"}, "counts as absent"),
    ]:
        said = cluster.heddle("plan", draft(cluster, files), env=ada, status=1).stderr
        assert cause in said
        assert "swordfish" not in said


def test_the_scheduler_gives_snapshots_at_a_limited_rate(cluster: Cluster) -> None:
    began = time.monotonic()
    plans = [cluster.start("plan", cluster.conf) for _ in range(4)]
    for plan in plans:
        said = plan.communicate(timeout=120)[1]
        assert plan.returncode == 0 or "another plan" in said
    copies = cluster.daemon_logs().count("copied its state for a plan")
    assert 2 <= copies <= 1 + 2 * (time.monotonic() - began)


def test_plan_names_a_missing_folder_and_a_missing_manager(offline: Commands) -> None:
    assert "is not a folder" in offline.heddle("plan", offline.conf / "absent", status=1).stderr
    assert "cannot reach a manager" in offline.heddle("plan", offline.conf, status=1).stderr
