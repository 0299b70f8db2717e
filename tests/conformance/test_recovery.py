"""The first moments of a new leader, while half of the nodes have yet to return."""

import time
from pathlib import Path

import pytest
from hadoop_files import capacity_scheduler, write_folder
from local_cluster import until_exists, wait_for

from .ha_site import HaSite, frozen

MONITOR = "yarn.resourcemanager.monitor.capacity.preemption."
EAGER_PREEMPTION = {
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    MONITOR + "max_wait_before_kill": 100,
    MONITOR + "monitoring_interval": 100,
    MONITOR + "total_preemption_per_round": 1,
    MONITOR + "natural_termination_factor": 1,
    "heddle.manager.recovery-wait-ms": 600_000,
}


def seconds_until_work_resumes(start_ha_site, folder: Path, event: str) -> float:
    site: HaSite = start_ha_site(EAGER_PREEMPTION)
    queues = capacity_scheduler({"over": 25, "full": 50, "idle": 25})
    write_folder(site.conf, {"capacity-scheduler.xml": queues})
    if event == "restart on SQLite":
        site.turn_ha_off()
    site.start_manager("rm1")
    prompt, late = site.start_heddle_agent(), site.start_heddle_agent()
    if event == "election":
        site.start_manager("rm2").wait_for_output("rm1 leads")

    # "over" has 3 GiB against its guarantee of 2. "full" has its 4, all on the late node, and wants
    # 2 more: to a manager that cannot see that node, it looks starved.
    waiting = ["--guaranteed", "--", *until_exists(folder / "finish")]
    over = site.submit("--queue", "over", "-n", 3, "--exclude", late.host, *waiting)
    full = site.submit("--queue", "full", "-n", 4, "--exclude", prompt.host, *waiting)
    containers = [site.running(over, 3), site.running(full, 4)]
    more = site.submit("--queue", "full", "--resources", "memory-mb=2048", *waiting)

    with frozen(late.process.pid):
        if event == "election":
            began = time.time()
            site.managers["rm1"].terminate()
        else:
            site.crash("rm1")
            began = time.time()
            site.start_manager("rm1")
        # It lasts for many rounds of preemption.
        site.heddle(
            "run", "--queue", "idle", "--", "sh", "-c", 'touch "$0"; sleep 1', folder / "ran"
        )
        assert site.running(over, 3) == containers[0]

    wait_for(
        lambda: all(each["guaranteed"]["memory-mb"] for each in site.json("nodes")["nodes"]),
        "the late node",
    )
    assert [site.running(over, 3), site.running(full, 4)] == containers
    (folder / "finish").touch()
    for app in (over, full, more):
        assert site.json("wait", app)["final_status"] == "SUCCEEDED"
    assert site.json("status", over)["preempted"]["other_containers"] == 0
    return (folder / "ran").stat().st_mtime - began


@pytest.mark.parametrize("event", ["restart on SQLite", "election"])
def test_work_resumes_without_the_late_nodes_and_nothing_is_preempted(
    start_ha_site, tmp_path: Path, event: str
) -> None:
    assert seconds_until_work_resumes(start_ha_site, tmp_path, event) > 0


@pytest.mark.slow
@pytest.mark.parametrize("event", ["restart on SQLite", "restart on ZooKeeper", "election"])
def test_it_resumes_within_two_seconds(start_ha_site, tmp_path: Path, event: str) -> None:
    seconds = seconds_until_work_resumes(start_ha_site, tmp_path, event)
    print(f"{event}: a new task ran after {seconds:.2f} s")
    assert seconds < 2
