"""The promises of docs/reference/reliability.md, checked on a history from job_history.py."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

ABORTED = -100
END_OF = {
    "succeeds": "FINISHED",
    "fails_once": "FINISHED",
    "waits": "FINISHED",
    "fails": "FAILED",
    "is_killed": "KILLED",
}
LEFTOVERS = {
    "unowned": "still ran with no owner",
    "unfinished": "never ended",
    "unserved": "found no room on an idle cluster",
    "held": "still held or wanted resources",
}

Event = dict[str, Any]


@dataclass
class Run:
    job: str
    index: int
    container: str
    node: str
    started: float
    ended: float | None  # As the task itself wrote it down.
    status: int | None
    reported: int | None  # The exit status that the manager gave at last.

    @property
    def grant(self) -> tuple[int, int]:
        """The epoch, and the number within it."""
        parts = self.container.split("_")
        return int(parts[1].removeprefix("e")), int(parts[-1])


class Judge:
    def __init__(self, events: list[Event], slots_per_node: int) -> None:
        self._slots_per_node = slots_per_node
        self._events: dict[str, list[Event]] = defaultdict(list)
        for event in sorted(events, key=lambda event: event["time"]):
            self._events[event["kind"]].append(event)
        self._jobs = {submit["job"]: submit for submit in self._events["submit"]}
        self._outcomes = {outcome["job"]: outcome for outcome in self._events["outcome"]}
        ends = {end["container"]: end for end in self._events["end"]}
        self._runs = [
            Run(
                *(start[key] for key in ("job", "index", "container", "node", "time")),
                *(ends.get(start["container"], {}).get(key) for key in ("time", "status")),
                self._outcomes.get(start["job"], {}).get("containers", {}).get(start["container"]),
            )
            for start in self._events["start"]
        ]
        self._tasks: dict[tuple[str, int], list[Run]] = defaultdict(list)
        for run in sorted(self._runs, key=lambda run: run.grant):
            self._tasks[run.job, run.index].append(run)

    def no_acknowledged_job_is_lost(self) -> Iterator[str]:
        for ack in self._events["acknowledged"]:
            if self._outcomes.get(ack["job"], {}).get("app") != ack["app"]:
                yield f"{ack['job']} was acknowledged as {ack['app']}, which is gone"
        for job, count in Counter(outcome["job"] for outcome in self._events["outcome"]).items():
            if count > 1:
                yield f"{job} became {count} applications"

    def jobs_end_as_their_tasks_did(self) -> Iterator[str]:
        for job, outcome in self._outcomes.items():
            conduct = self._jobs[job]["conduct"]
            if outcome["state"] != END_OF[conduct]:
                yield f"{job} ({conduct}) ended as {outcome['state']}"
            if conduct == "is_killed":
                continue
            status, times = (3, 1 + self._jobs[job]["retries"]) if conduct == "fails" else (0, 1)
            for index in range(self._jobs[job]["tasks"]):
                runs = self._tasks.get((job, index), [])
                if sum(run.status == status for run in runs) < times:
                    yield f"task {index} of {job} was given up before it had run its course"
        for told in self._events["told"]:
            if told["state"] != self._outcomes.get(told["job"], {}).get("state"):
                yield f"a client was told that {told['job']} was {told['state']}, which changed"

    def no_container_starts_twice(self) -> Iterator[str]:
        for container, count in Counter(run.container for run in self._runs).items():
            if count > 1:
                yield f"{container} started {count} times"

    def every_run_is_accounted_for(self) -> Iterator[str]:
        for run in self._runs:
            if run.reported is None:
                yield f"{run.container} ran, and the manager knows of no end to it"
            elif self._jobs[run.job]["conduct"] == "is_killed":
                continue
            elif run.reported == ABORTED and not self._was_lost(run, before=float("inf")):
                yield f"{run.container} was written off, and its node was never declared lost"
            elif run.reported not in (ABORTED, run.status):
                yield f"{run.container} exited with {run.status}, reported as {run.reported}"

    def a_task_runs_again_only_for_a_reason(self) -> Iterator[str]:
        for (job, index), runs in self._tasks.items():
            failures = 0
            for run, again in zip(runs, runs[1:], strict=False):
                if run.reported == ABORTED and self._was_lost(run, before=again.started):
                    continue
                failures += 1
                if not run.status or run.ended > again.started:
                    yield f"task {index} of {job} ran again after {run.container}, for no reason"
                elif failures > self._jobs[job]["retries"]:
                    yield f"task {index} of {job} ran again past its retries"

    def a_deposed_manager_changes_nothing(self) -> Iterator[str]:
        epochs = self._events["epoch"]
        for epoch, count in Counter(each["epoch"] for each in epochs).items():
            if count > 1:
                yield f"epoch {epoch} had {count} leaders"
        for run in self._runs:
            submitted = self._jobs[run.job]["time"]
            if any(each["time"] < submitted and each["epoch"] > run.grant[0] for each in epochs):
                yield f"{run.container} was granted by a manager that had been deposed"

    def no_node_is_overfilled(self) -> Iterator[str]:
        # A lost node's room is free in the ledger before its tasks can be stopped.
        counted = [run for run in self._runs if run.ended and run.reported != ABORTED]
        changes = [(run.started, 1, run.node) for run in counted]
        changes += [(run.ended, -1, run.node) for run in counted]
        running: Counter[str] = Counter()
        for when, change, node in sorted(changes):
            running[node] += change
            if running[node] > self._slots_per_node:
                yield f"{node} ran {running[node]} tasks at {when}"

    def nothing_is_left_over(self) -> Iterator[str]:
        for kind, complaint in LEFTOVERS.items():
            if not self._events[kind]:
                yield f"the history has no look at what {complaint}"
            for look in self._events[kind]:
                yield from (f"{found} {complaint}" for found in look["found"])

    def no_daemon_crashes(self) -> Iterator[str]:
        for crash in self._events["crash"]:
            yield f"{crash['daemon']} crashed: {crash['how']}"

    def _was_lost(self, run: Run, before: float) -> bool:
        submitted = self._jobs[run.job]["time"]
        return any(
            loss["node"] == run.node and submitted < loss["time"] < before
            for loss in self._events["lost"]
        )


def violations(events: list[Event], slots_per_node: int) -> list[str]:
    judge = Judge(events, slots_per_node)
    return [
        *judge.no_acknowledged_job_is_lost(),
        *judge.jobs_end_as_their_tasks_did(),
        *judge.no_container_starts_twice(),
        *judge.every_run_is_accounted_for(),
        *judge.a_task_runs_again_only_for_a_reason(),
        *judge.a_deposed_manager_changes_nothing(),
        *judge.no_node_is_overfilled(),
        *judge.nothing_is_left_over(),
        *judge.no_daemon_crashes(),
    ]
