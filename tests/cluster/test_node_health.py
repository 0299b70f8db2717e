"""A node whose disks, records or health scripts fail, and its way back to service."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import pytest
from local_cluster import http_get, is_alive, until_exists, wait_for
from root_agent import DISK_CHECK, RootAgent, needs_root, root_agent

pytestmark = needs_root

SCRIPTS = "yarn.nodemanager.health-checker."
OFTEN = {DISK_CHECK + "interval-ms": 100, SCRIPTS + "interval-ms": 100}


@pytest.fixture(scope="module")
def agent(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RootAgent]:
    with root_agent(tmp_path_factory.mktemp("health")) as node:
        yield node


def fill(agent: RootAgent, disk: Path, kib: int = 1 << 16) -> Path:
    """Or as much of that as fits."""
    ballast = agent.seen(disk / "ballast")
    with suppress(OSError):
        ballast.write_bytes(b"x" * (kib << 10))
    return ballast


def detach(agent: RootAgent, *command: str) -> str:
    return agent.heddle("ana", "run", "--detach", "--", *command).stdout.strip()


def wait_for_report(agent: RootAgent, words: str) -> None:
    wait_for(lambda: words in agent.report()["health_report"], words)
    assert agent.report()["state"] == "UNHEALTHY"


def test_a_full_disk_keeps_new_work_off_and_is_reported_everywhere(agent: RootAgent) -> None:
    cluster, disk = agent.cluster, agent.small_disk("full")
    marks = {
        DISK_CHECK + "max-disk-utilization-per-disk-percentage": "",
        DISK_CHECK + "disk-utilization-watermark-low-per-disk-percentage": 50,
    }
    agent.start(OFTEN | marks | {"yarn.nodemanager.local-dirs": disk})
    old = detach(agent, *until_exists(agent.shared / "full-gate"))
    cluster.wait_until_running(old)

    ballast = fill(agent, disk, 3900)
    wait_for_report(agent, f"{disk} is more than 50% full")
    report = agent.report()["health_report"]
    assert "1 of 1 folders in yarn.nodemanager.local-dirs" in report
    assert report in cluster.heddle("nodes").stdout
    rest = json.loads(http_get(f"{cluster.description()['web']}/ws/v1/cluster/nodes/{agent.name}"))
    assert (rest["node"]["state"], rest["node"]["healthReport"]) == ("UNHEALTHY", report)
    assert cluster.metric('heddle_nodes{state="unhealthy"}') == 1
    metrics = agent.metrics()
    assert metrics["heddle_agent_healthy"] == 0
    assert metrics['heddle_agent_folders{kind="local",state="bad"}'] == 1
    assert (agent.get("/readyz"), agent.get("/healthz")) == ((503, report + "\n"), (200, "ok\n"))

    new = detach(agent, "true")
    cluster.crash_manager()
    wait_for_report(agent, report)
    (agent.shared / "full-gate").touch()
    cluster.heddle("wait", old)
    assert cluster.status(new)["containers"] == []

    ballast.unlink()
    cluster.heddle("wait", new)
    assert agent.report()["health_report"] == "" and agent.get("/readyz") == (200, "ok\n")
    events = {each["kind"]: each["message"] for each in cluster.json("events")["events"]}
    assert events["node_unhealthy"] == f"{agent.name} is unhealthy: {report}"
    assert events["node_healthy"] == f"{agent.name} is healthy again"


def test_bad_folders_are_left_out_until_too_few_are_good(agent: RootAgent) -> None:
    first, second, logs = (agent.small_disk(name) for name in ("first", "second", "logs"))
    agent.inside("mount", "-o", "remount,ro", first)
    settings = {
        "yarn.nodemanager.local-dirs": f"{first},{second}",
        "yarn.nodemanager.log-dirs": logs,
        DISK_CHECK + "min-free-space-per-disk-mb": 2,
    }
    agent.start(OFTEN | settings)
    used = agent.run("ana", "echo $TMPDIR", "-n", 4).stdout.split()
    assert [Path(each).parents[1] for each in used] == [second] * 4

    agent.start(OFTEN | settings | {DISK_CHECK + "min-healthy-disks": 0.75}, state="UNHEALTHY")
    wait_for_report(agent, f"{first} cannot be written (Read-only file system)")
    agent.inside("mount", "-o", "remount,rw", first)
    agent.wait_until("RUNNING")
    used = agent.run("ana", "echo $TMPDIR", "-n", 4).stdout.split()
    assert {Path(each).parents[1] for each in used} == {first, second}

    fill(agent, logs, 3000)
    wait_for_report(agent, f"log-dirs is bad: {logs} has less than 2 MiB free")


def test_a_launch_that_meets_a_bad_disk_says_so_and_has_the_disks_checked(agent: RootAgent) -> None:
    disk = agent.small_disk("sudden")
    agent.start({"yarn.nodemanager.local-dirs": disk, DISK_CHECK + "interval-ms": 3_600_000})
    agent.inside("mount", "-o", "remount,ro", disk)
    assert "Read-only file system" in agent.run("ana", "true", status=1).stderr
    wait_for_report(agent, "Read-only file system")


def test_a_full_state_disk_refuses_work_and_loses_nothing(agent: RootAgent) -> None:
    cluster, disk = agent.cluster, agent.small_disk("state")
    settings = {
        "yarn.nodemanager.recovery.dir": disk,
        "yarn.nodemanager.local-dirs": agent.dir / "roomy",
        "yarn.nodemanager.log-dirs": agent.dir / "roomy-logs",
        DISK_CHECK + "enable": "false",
    }
    agent.start(settings)
    gates = [agent.shared / "state-gate", agent.shared / "state-gate-2"]
    early, late = (detach(agent, *until_exists(gate, "exit 5")) for gate in gates)
    cluster.wait_until_running(early)
    cluster.wait_until_running(late)

    ballast = fill(agent, disk)
    refused = agent.run("ana", "echo ran", status=1)
    assert refused.stdout == "" and "disk is full" in refused.stderr
    wait_for_report(agent, "records.db (database or disk is full)")
    gates[0].touch()
    assert agent.outcome(early)["exit_status"] == 5

    agent.start(settings, state="UNHEALTHY")
    ballast.unlink()
    agent.wait_until("RUNNING")
    gates[1].touch()
    assert agent.outcome(late)["exit_status"] == 5
    assert agent.run("ana", "echo ran").stdout == "ran\n"


def damage_pages(records: Path) -> None:
    with closing(sqlite3.connect(records)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with records.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 8192)


def execute_leaving_the_log(records: Path, statement: str) -> None:
    """As a process that then gets kill -9 would."""
    log = records.with_name("records.db-wal")
    with closing(sqlite3.connect(records, isolation_level=None)) as database:
        database.execute(statement)
        contents = {each: each.read_bytes() for each in (records, log)}
    for each, content in contents.items():
        each.write_bytes(content)


DAMAGE = {
    "pages": (damage_pages, "if it is damaged"),
    "emptied": (lambda records: records.write_bytes(b""), "it is empty"),
    "record": (
        lambda records: execute_leaving_the_log(records, "UPDATE containers SET record = x'ff'"),
        "if it is damaged",
    ),
    "newer": (
        lambda records: execute_leaving_the_log(records, "PRAGMA user_version = 99"),
        "has format 99",
    ),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_bad_records_are_left_untouched_and_the_way_back_works(agent: RootAgent, kind: str) -> None:
    settings = {"yarn.nodemanager.recovery.dir": agent.dir / kind}
    agent.start(settings)
    pids = agent.shared / f"pids-{kind}"
    app = detach(agent, "sh", "-c", f"test -e {pids} && exit; echo $$ > {pids}; exec sleep 300")
    pid = int(wait_for(lambda: pids.exists() and pids.read_text(), "the task"))
    agent.kill()

    state = agent.dir / kind / "heddle-agent"
    damage, words = DAMAGE[kind]
    damage(state / "records.db")
    before = {each: each.read_bytes() for each in state.glob("records.db*")}
    said = agent.refusal(settings)
    assert words in said and "move it away, with any records.db-wal" in said
    assert {each: each.read_bytes() for each in state.glob("records.db*")} == before
    assert is_alive(pid)

    for each in before:
        each.rename(agent.dir / each.name)
    agent.start(settings)
    wait_for(lambda: not is_alive(pid), "the old task's end")
    agent.cluster.heddle("wait", app)


def write_script(path: Path, lines: str) -> Path:
    draft = path.with_suffix(".draft")
    draft.write_text(f"#!/bin/sh\n{lines}\n")
    draft.chmod(0o755)
    return draft.replace(path)


@pytest.mark.slow
def test_a_health_script_is_judged_by_yarns_rules(agent: RootAgent) -> None:
    script, sleeper = agent.dir / "check", agent.dir / "sleeper"
    settings = {SCRIPTS + "script.path": write_script(script, ""), SCRIPTS + "script.opts": "a b,c"}
    agent.start(OFTEN | settings | {SCRIPTS + "script.timeout-ms": 3000})
    for harmless in ("echo ERROR but it failed; exit 1", "echo ' ERROR'; echo ERROR >&2"):
        write_script(script, r"""seq 100000; printf 'ERROR no %s in caf\351\033\n' "$1" """)
        wait_for_report(agent, f"{script} says: ERROR no a b in caf\ufffd")
        assert "\033" not in agent.cluster.heddle("nodes").stdout
        write_script(script, harmless)
        agent.wait_until("RUNNING")

    write_script(script, f"sleep 300 & echo $! >> {sleeper}; wait")
    wait_for_report(agent, "timed out after 3 s")
    wait_for(lambda: not is_alive(int(sleeper.read_text().split()[0])), "its child's end")
    script.unlink()
    wait_for_report(agent, "cannot be run (No such file or directory)")

    agent.start(OFTEN | settings)
    assert f"{script} is ignored" in agent.log.read_text()


@pytest.mark.slow
def test_with_run_before_startup_a_sick_node_never_gets_work(agent: RootAgent) -> None:
    agent.kill()
    wait_for(lambda: agent.report().get("state") != "RUNNING", "the node's absence")
    app = detach(agent, "true")
    settings = {
        SCRIPTS + "scripts": "quick,slow",
        SCRIPTS + "quick.path": write_script(agent.dir / "quick", "echo fine"),
        SCRIPTS + "slow.path": write_script(agent.dir / "slow", "sleep 2; echo ERROR: fan"),
        SCRIPTS + "run-before-startup": "true",
    }
    agent.start(settings, state="UNHEALTHY")
    wait_for_report(agent, "ERROR: fan")
    assert agent.cluster.status(app)["containers"] == []
