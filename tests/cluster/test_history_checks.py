"""The checks pass a sound history, and fail on each way of spoiling it."""

from collections.abc import Callable
from pathlib import Path

import pytest
from history_checks import ABORTED, LEFTOVERS, Event, violations
from job_history import History

RETRIED, RETRY = "container_e01_9_0001_01_000001", "container_e01_9_0001_01_000002"
STRANDED, RERUN = "container_e02_9_0002_01_000001", "container_e02_9_0002_01_000002"
EXTRA = "container_e02_9_0002_01_000003"


def run(job: str, container: str, node: str, start: float, end: float, status: int) -> list[Event]:
    facts = {"job": job, "index": 0, "container": container, "node": node}
    return [
        {"time": start, "kind": "start", **facts},
        {"time": end, "kind": "end", "status": status, **facts},
    ]


def job(name: str, at: float, conduct: str, containers: dict[str, int]) -> list[Event]:
    facts = {"job": name, "app": f"app-{name}"}
    terms = {"conduct": conduct, "tasks": 1, "retries": int(conduct == "fails_once")}
    return [
        {"time": at, "kind": "submit", "job": name, **terms},
        {"time": at + 1, "kind": "acknowledged", **facts},
        {"time": 90, "kind": "told", "job": name, "state": "FINISHED"},
        {"time": 99, "kind": "outcome", "state": "FINISHED", "containers": containers, **facts},
    ]


def sound_history() -> list[Event]:
    """Job a fails once. After a failover, job b's node is lost while its task runs on."""
    return [
        {"time": 0, "kind": "epoch", "manager": "rm1", "epoch": 1},
        *job("a", 1, "fails_once", {RETRIED: 3, RETRY: 0}),
        *run("a", RETRIED, "n1", 3, 4, 3),
        *run("a", RETRY, "n1", 5, 20, 0),
        {"time": 10, "kind": "epoch", "manager": "rm2", "epoch": 2},
        *job("b", 11, "succeeds", {STRANDED: ABORTED, RERUN: 0}),
        *run("b", STRANDED, "n2", 13, 40, 0),
        {"time": 30, "kind": "lost", "node": "n2"},
        *run("b", RERUN, "n1", 31, 50, 0),
        *({"time": 98, "kind": kind, "found": []} for kind in LEFTOVERS),
    ]


def one(history: list[Event], kind: str, **facts: object) -> Event:
    return next(each for each in history if each["kind"] == kind and facts.items() <= each.items())


def without(kind: str, **facts: object) -> Callable[[list[Event]], None]:
    return lambda history: history.remove(one(history, kind, **facts))


def changed(kind: str, facts: Event, **changes: object) -> Callable[[list[Event]], None]:
    return lambda history: one(history, kind, **facts).update(changes)


def with_more(*events: Event) -> Callable[[list[Event]], None]:
    return lambda history: history.extend(events)


SPOILERS = {
    "which is gone": without("outcome", job="a"),
    "became 2 applications": with_more(job("b", 11, "succeeds", {})[-1]),
    "ended as KILLED": changed("outcome", {"job": "a"}, state="KILLED"),
    "given up before": without("start", container=RETRY),
    "was FAILED, which changed": changed("told", {"job": "a"}, state="FAILED"),
    "started 2 times": with_more(*run("a", RETRY, "n2", 6, 7, 0)),
    "knows of no end": with_more(*run("b", EXTRA, "n1", 60, 61, 0)),
    "never declared lost": changed("lost", {}, node="n3"),
    "exited with 3, reported as 4": changed("outcome", {}, containers={RETRIED: 4, RETRY: 0}),
    f"after {STRANDED}, for no reason": changed("lost", {}, time=32),
    f"after {RETRIED}, for no reason": changed("end", {"container": RETRIED}, time=6),
    f"after {RERUN}, for no reason": with_more(*run("b", EXTRA, "n1", 60, 61, 0)),
    "past its retries": changed("submit", {"job": "a"}, retries=0),
    "epoch 1 had 2 leaders": changed("epoch", {"epoch": 2}, epoch=1),
    "had been deposed": changed("epoch", {"epoch": 2}, time=0.5),
    "n1 ran 2 tasks": changed("end", {"container": RETRY}, time=35),
    "x still ran with no owner": changed("unowned", {}, found=["x"]),
    "x never ended": changed("unfinished", {}, found=["x"]),
    "x found no room": changed("unserved", {}, found=["x"]),
    "x still held": changed("held", {}, found=["x"]),
    "no look at what never ended": without("unfinished"),
    "rm1 crashed": with_more({"time": 5, "kind": "crash", "daemon": "rm1", "how": "SIGSEGV"}),
}


def test_a_sound_history_passes() -> None:
    assert violations(sound_history(), slots_per_node=1) == []


@pytest.mark.parametrize("complaint", SPOILERS)
def test_a_spoilt_history_fails(complaint: str) -> None:
    history = sound_history()
    SPOILERS[complaint](history)
    assert complaint in "\n".join(violations(history, slots_per_node=1))


def test_a_managers_log_gives_its_epochs_and_lost_nodes(tmp_path: Path) -> None:
    history = History(tmp_path)
    history.record_declarations(
        "rm1",
        "1970-01-01 00:00:01.500 info epoch 4 begins with 0 applications and 1 nodes\n"
        "1970-01-01 00:01:00.000 info node:n:80: n:80 left the cluster: it was silent for 10 s\n",
    )
    assert history.events() == [
        {"time": 1.5, "kind": "epoch", "manager": "rm1", "epoch": 4},
        {"time": 60, "kind": "lost", "manager": "rm1", "node": "n:80"},
    ]


@pytest.mark.parametrize(
    "error",
    [
        "scheduler: the audit found 2 of the ledger's totals wrong; a restart of the manager",
        "queue:root.a: crashed, and restarts: map::at",
    ],
)
def test_a_failed_audit_or_an_actors_crash_in_the_log_is_a_crash(tmp_path: Path, error) -> None:
    history = History(tmp_path)
    history.record_declarations("rm1", f"1970-01-01 00:00:01.500 error {error}\n")
    assert [error in crash["how"] for crash in history.events("crash")] == [True]
