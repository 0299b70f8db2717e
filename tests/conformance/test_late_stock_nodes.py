"""A failover under stock NodeManagers that sleep between their tries as Hadoop does by default."""

import time
from pathlib import Path

import pytest
from hadoop_files import write_folder
from local_cluster import wait_for

from .distributed_shell import shell_settings, start_shell
from .ha_site import HaSite, frozen

SHORTENED = [
    "yarn.client.failover-sleep-base-ms",
    "yarn.client.failover-sleep-max-ms",
    "yarn.client.failover-max-attempts",
    "yarn.resourcemanager.connect.retry-interval.ms",
    "hadoop.zk.timeout-ms",
]
FAIR = {
    "yarn.resourcemanager.scheduler.class": (
        "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"
    ),
    "yarn.scheduler.fair.preemption": "true",
    "yarn.scheduler.fair.preemption.cluster-utilization-threshold": 0.5,
    "yarn.scheduler.fair.waitTimeBeforeKill": 1000,
}
QUEUES = """<allocations>
  <defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>
  <queue name="a"/><queue name="b"/>
</allocations>"""
# Within what two of Hadoop's sleeps can add up to, and past the wait for agents.
LATE_S = 80


@pytest.mark.slow
def test_nothing_is_preempted_for_a_queue_whose_share_is_on_a_late_node(
    start_ha_site, start_clients, tmp_path: Path
) -> None:
    site: HaSite = start_ha_site(FAIR | shell_settings())
    for key in SHORTENED:
        del site.settings[key]
    site.configure({})
    write_folder(site.conf, {"fair-scheduler.xml": QUEUES})
    site.start_both()
    clients = start_clients(site.conf)
    script = tmp_path / "task.sh"
    script.write_text(f"for _ in $(seq 600); do [ -e {tmp_path}/finish ] && break; sleep 1; done\n")

    def fill(queue: str, asked: int, held: int) -> tuple[str, list[str]]:
        before = len(site.json("apps")["apps"])
        start_shell(clients, script, asked, "-queue", queue)
        app = wait_for(lambda: site.json("apps")["apps"][before:], "the submission")[0]["id"]
        return app, site.running(app, held)

    # Of 12 GiB, a holds 8. b holds 4, which is above half of its share, and asks for more.
    site.start_node_manager({"yarn.nodemanager.resource.memory-mb": 8192} | vcores(8))
    a, held_by_a = fill("a", 7, 8)
    late = site.start_node_manager()
    b, held_by_b = fill("b", 6, 4)

    with frozen(late.process.pid):
        site.crash("rm1")
        site.wait_until_leads("rm2")
        led_since = time.monotonic()
        wait_for(lambda: site.json("status", a)["state"] == "RUNNING", "the application")
        wait_for(lambda: pending(site, "root.b"), "b's master to ask again", 200)
        site.running(a, 8)
        wait_for(lambda: time.monotonic() > led_since + LATE_S, "the node's sleeps", 2 * LATE_S)

    wait_for(lambda: states(site) == ["RUNNING"] * 2, "the late node", 200)
    assert (site.running(a, 8), site.running(b, 4)) == (held_by_a, held_by_b)
    assert site.json("status", a)["preempted"]["other_containers"] == 0
    (tmp_path / "finish").touch()
    for app in (a, b):
        assert site.json("wait", app)["final_status"] == "SUCCEEDED"


def vcores(count: int) -> dict[str, object]:
    return {"yarn.nodemanager.resource.cpu-vcores": count}


def states(site: HaSite) -> list[str]:
    return [node["state"] for node in site.json("nodes")["nodes"]]


def pending(site: HaSite, path: str) -> int:
    queues = site.json("queues")["queues"]
    return next(queue["pending"]["memory-mb"] for queue in queues if queue["path"] == path)
