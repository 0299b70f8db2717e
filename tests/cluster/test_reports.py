"""The commands that show, wait for and end applications."""

import json
import os
import re
import signal
from pathlib import Path

from conftest import StartCluster
from hadoop_files import capacity_scheduler
from local_cluster import PATIENCE_S, Cluster, until_exists, wait_for


def test_every_report_agrees_about_a_running_job(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    queues = capacity_scheduler({"etl": 25, "adhoc": 75}, {"root.etl.maximum-capacity": 50})
    cluster = start_cluster(files={"capacity-scheduler.xml": queues})
    job = ["--queue", "etl", "-n", 3, "--resources", "memory=2g", "--name", "nightly"]
    app = cluster.submit(
        *job, "--", *until_exists(tmp_path / "go"), env={"HADOOP_USER_NAME": "ana"}
    )
    containers = cluster.wait_until_running(app, 2)

    facts = {"id": app, "user": "ana", "queue": "root.etl", "state": "RUNNING"}
    facts["final_status"] = "UNDEFINED"
    status = cluster.status(app)
    assert facts.items() <= status.items()
    assert status["headroom"]["memory-mb"] == 0
    assert status["view"]["nodes"] == 2
    assert [each["index"] for each in containers] == [0, 1]
    assert re.fullmatch(r"container_e\d+_\d+_\d{4}_01_\d{6}", containers[0]["id"])
    assert (containers[0]["execution_type"], containers[0]["exit_status"]) == ("GUARANTEED", None)
    wait_for(lambda: facts.items() <= cluster.newest_app().items(), "apps")
    assert "queue_maximum" in [each["code"] for each in cluster.json("why", app)["reasons"]]

    wait_for(lambda: cluster.queues()["root.etl"]["used"]["memory-mb"] == 4096, "queues")
    etl = cluster.queues()["root.etl"]
    assert [etl[field]["memory-mb"] for field in ("min", "max", "pending")] == [2048, 4096, 2048]
    assert list(cluster.queues()) == ["root", "root.adhoc", "root.etl"]
    wait_for(lambda: sum(n["guaranteed"]["memory-mb"] for n in cluster.nodes()) == 4096, "nodes")
    wait_for(lambda: any(n["measured"]["memory-mb"] > 0 for n in cluster.nodes()), "measured use")
    for node in cluster.nodes():
        assert (node["state"], node["capacity"]) == ("RUNNING", {"memory-mb": 4096, "vcores": 4})
        assert node["opportunistic"] == {"memory-mb": 0, "vcores": 0}

    assert re.search(rf"{app} +ana +root.etl +RUNNING .* nightly", cluster.heddle("apps").stdout)
    assert re.search(
        r"root.etl +RUNNING +1 +2g \dc +4g \dc +4g 2c", cluster.heddle("queues").stdout
    )
    assert re.search(r"RUNNING +4g 4c +\dg \dc in \d", cluster.heddle("nodes").stdout)
    assert "1 waiting, 2 running" in cluster.heddle("status", app).stdout
    assert "root.etl" in cluster.heddle("why", app).stdout

    (tmp_path / "go").touch()
    ended = cluster.json("wait", app)
    assert (ended["state"], ended["final_status"]) == ("FINISHED", "SUCCEEDED")
    assert [each["exit_status"] for each in ended["containers"]] == [0, 0, 0]


def test_wait_exits_as_run_would_have(cluster: Cluster) -> None:
    assert cluster.heddle("wait", cluster.submit("--", "echo", "unseen")).stdout == ""
    assert "exit status 1" in cluster.heddle("wait", cluster.submit("--", "false"), status=1).stderr


def test_kill_returns_once_the_containers_have_stopped(cluster: Cluster) -> None:
    app = cluster.submit("-n", 10, "--", "sleep", 300)
    cluster.wait_until_running(app, 8)
    assert cluster.heddle("kill", app).stdout == f"Killed {app}.\n"
    assert {each["state"] for each in cluster.status(app)["containers"]} == {"COMPLETE"}
    assert cluster.json("kill", app)["final_status"] == "KILLED"
    cluster.heddle("wait", app, status=1)


def test_logs_outlive_the_job_and_come_in_order_of_task(cluster: Cluster) -> None:
    app = cluster.submit("-n", 3, "--", "sh", "-c", "echo $HEDDLE_TASK_INDEX; echo oops >&2")
    cluster.heddle("wait", app)
    done = cluster.heddle("logs", app)
    assert (done.stdout, done.stderr) == ("0\n1\n2\n", "oops\n" * 3)
    assert cluster.heddle("logs", app, "--task", 1).stdout == "1\n"
    assert cluster.heddle("logs", app, "--task", 2, "--follow").stdout == "2\n"
    assert [each["stdout"] for each in cluster.json("logs", app)["logs"]] == ["0\n", "1\n", "2\n"]
    assert "0 to 2" in cluster.heddle("logs", app, "--task", 3, status=1).stderr


def test_following_logs_shows_lines_as_they_come(cluster: Cluster, tmp_path: Path) -> None:
    command = until_exists(tmp_path / "go", then="echo second")
    app = cluster.submit("--", "sh", "-c", 'echo first; exec "$@"', "sh", *command)
    follow = cluster.start("logs", "--follow", app)
    assert follow.stdout
    assert follow.stdout.readline() == "first\n"
    (tmp_path / "go").touch()
    assert follow.stdout.read() == "second\n"
    assert follow.wait(PATIENCE_S) == 0


def test_a_capped_log_keeps_its_tail_and_says_what_was_dropped(start_cluster: StartCluster) -> None:
    cluster = start_cluster(settings={"heddle.agent.log.max-bytes": 1 << 20})
    lines = 5000  # Of 1,000 bytes.
    app = cluster.submit("--", "seq", "-f", "%0999.0f", lines)
    cluster.heddle("wait", app)
    done = cluster.heddle("logs", app, status=1)
    kept = [int(line) for line in done.stdout.splitlines()]
    assert kept == list(range(lines - len(kept) + 1, lines + 1))
    assert f" {(lines - len(kept)) * 1000} bytes of its standard output were dropped" in done.stderr


def test_logs_do_not_hang_on_a_frozen_node(cluster: Cluster) -> None:
    app = cluster.submit(
        "-n", 2, "--resources", "memory=4g", "--", "sh", "-c", "echo hi; sleep 300"
    )
    wait_for(lambda: cluster.heddle("logs", app).stdout == "hi\nhi\n", "both tasks' output")
    frozen = cluster.description()["agents"][0]
    os.kill(frozen["pid"], signal.SIGSTOP)
    try:
        done = cluster.heddle("logs", app, status=1)
    finally:
        os.kill(frozen["pid"], signal.SIGCONT)
    assert done.stdout == "hi\n"
    assert frozen["node"] in done.stderr


def test_users_text_stays_text(cluster: Cluster) -> None:
    app = cluster.submit("--name", "a\x1b[2J\n\udcff日本", "--", "true")
    cluster.heddle("wait", app)
    for words in (["apps"], ["status", app]):
        assert "a\\x1b[2J\\n\ufffd日本" in cluster.heddle(*words).stdout
    document = cluster.heddle("status", app, "--json").stdout.encode("ascii")
    assert json.loads(document)["name"] == "a\x1b[2J\n\ufffd日本"


def test_acls_decide_who_submits_kills_and_reads(start_cluster: StartCluster) -> None:
    acls = {"root.acl_submit_applications": " ", "root.acl_administer_queue": " "}
    acls["root.etl.acl_submit_applications"] = "ana"
    cluster = start_cluster(
        files={"capacity-scheduler.xml": capacity_scheduler({"etl": 100}, acls)},
        settings={
            "yarn.acl.enable": "true",
            "yarn.admin.acl": "admin",
            "hadoop.proxyuser.portal.hosts": "127.0.0.1",
            "hadoop.proxyuser.portal.users": "ana",
        },
    )
    bob = {"HADOOP_USER_NAME": "bob"}
    job = ["--queue", "etl", "--", "sleep", 300]
    assert "acl_submit_applications" in cluster.heddle("run", *job, env=bob, status=1).stderr
    as_ana = {"HADOOP_PROXY_USER": "ana"}
    assert "proxyuser" in cluster.heddle("run", *job, env=bob | as_ana, status=1).stderr

    app = cluster.submit(*job, env={"HADOOP_USER_NAME": "portal"} | as_ana)
    cluster.wait_until_running(app)
    assert cluster.status(app)["user"] == "ana"
    for words in (["kill", app], ["logs", app], ["logs", "--follow", app], ["reload"]):
        assert "bob" in cluster.heddle(*words, env=bob, status=1).stderr
    cluster.heddle("kill", app, env={"HADOOP_USER_NAME": "admin"})
