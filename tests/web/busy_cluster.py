"""A cluster in which containers have been preempted, and others run in idle room."""

import getpass
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.web import Web
from hadoop_files import capacity_scheduler
from local_cluster import Cluster, wait_for
from test_preemption import PREEMPTION

API = "/api/v1"
OWNER = getpass.getuser()
HOSTILE_NAME = "<script>document.title='owned'</script><img src=x>"
NAP = ["sleep", "1500"]


def api(web: Web, path: str) -> Any:
    answer = web.get(API + path)
    assert answer.status == 200, answer.text
    return answer.json


@dataclass
class Busy:
    cluster: Cluster
    web: Web
    hog: str  # It took 7 GiB of 8, and lost 3 containers to `late`.
    late: str
    guest: str  # Opportunistic, and named HOSTILE_NAME.
    stuck: str  # It waits for a queue's maximum.
    mastered: str  # Of user ana, with a master that only sleeps.

    def api(self, path: str) -> Any:
        return api(self.web, path)

    def talker(self, feed: Path) -> str:
        """Starts a job that prints what is added to this file."""
        feed.touch()
        script = 'echo oops >&2; exec timeout 600 tail -c +1 -f "$0"'
        app = self.cluster.submit("--queue", "hog", "--", "sh", "-c", script, feed)
        self.cluster.wait_until_running(app)
        return app

    def container_of(self, app: str) -> str:
        return self.api(f"/applications/{app}/containers")["containers"][0]["id"]


def new_cluster(folder: Path) -> Cluster:
    queues = {
        "root.team.queues": "late,small",
        "root.team.late.capacity": 90,
        "root.team.late.user-limit-factor": 100,
        "root.team.small.capacity": 10,
        "root.team.small.maximum-capacity": 10,
        "root.acl_administer_queue": " ",
    }
    settings = PREEMPTION | {
        "yarn.acl.enable": "true",
        "yarn.admin.acl": "admin",
        "yarn.nodemanager.overallocation.general-utilization-threshold": 0.9,
        "heddle.agent.usage.youth-ms": 0,
        "heddle.trusted-networks": "127.0.0.0/24",
    }
    files = {"capacity-scheduler.xml": capacity_scheduler({"hog": 25, "team": 75}, queues)}
    return Cluster(folder, resources="memory-mb=4096,vcores=16", files=files, settings=settings)


def make_busy(cluster: Cluster) -> Busy:
    web = Web(cluster.description()["web"])

    def run(name: str, queue: str, *options: object) -> str:
        return cluster.submit("--name", name, "--queue", queue, *options, "--", *NAP)

    mastered = web.submit(" ".join(NAP), {"queue": "hog", "application-name": "mastered"})
    cluster.wait_until_running(mastered)
    hog = run("hog", "hog", "--guaranteed", "-n", 7)
    cluster.wait_until_running(hog, 7)
    late = run("late", "late", "--guaranteed", "-n", 3)
    cluster.wait_until_running(late, 3)
    guest = run(HOSTILE_NAME, "hog", "-n", 2)
    cluster.wait_until_running(guest, 2)
    stuck = run("stuck", "small", "--guaranteed", "--resources", "memory=2g")

    def settled() -> bool:
        totals = api(web, "/cluster")
        listed = api(web, "/applications?search=hog&sort=-preempted")["applications"][0]
        by_holding = api(web, "/applications?sort=-held&limit=2")["applications"]
        return (
            [each["id"] for each in by_holding] == [hog, late]
            and (totals["guaranteed"]["memory-mb"], totals["opportunistic"]["memory-mb"])
            == (8192, 2048)
            and totals["pending_containers"] == 4
            and listed["preempted"]["other_containers"] == 3
        )

    wait_for(settled, "the views to show it all")
    return Busy(cluster, web, hog, late, guest, stuck, mastered)
