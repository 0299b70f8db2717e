"""Clients that submit jobs, and the history in which they and the tasks record what they saw.

history_checks.py judges it.
"""

import itertools
import json
import random
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from local_cluster import PATIENCE_S, Commands, wait_for

TASK = Path(__file__).with_name("marked_task.sh")
MOST_JOBS = 5000


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / "history.jsonl"
        self._file.touch()

    def record(self, kind: str, **facts: object) -> None:
        with self._file.open("ab", buffering=0) as file:
            file.write(json.dumps({"time": time.time(), "kind": kind, **facts}).encode() + b"\n")

    def events(self, kind: str | None = None) -> list[dict[str, Any]]:
        whole_lines = self._file.read_text().split("\n")[:-1]
        return [each for each in map(json.loads, whole_lines) if kind in (None, each["kind"])]

    def record_declarations(self, manager: str, log: str) -> None:
        """What only a manager can say: that it leads, gives a node up, or has gone wrong."""
        for line in log.splitlines():
            if epoch := re.search(r"epoch (\d+) begins", line):
                self.record("epoch", time=time_of(line), manager=manager, epoch=int(epoch[1]))
            elif node := re.search(r"(\S+) left the cluster: it was silent", line):
                self.record("lost", time=time_of(line), manager=manager, node=node[1])
            elif "the audit found" in line or "crashed, and restarts" in line:
                self.record("crash", time=time_of(line), daemon=manager, how=line)

    def live_containers(self) -> set[str]:
        def is_running(start: dict[str, Any]) -> bool:
            try:
                words = Path(f"/proc/{start['pid']}/cmdline").read_text().split("\0")
            except OSError:
                return False
            return words[1:4] == [str(TASK), str(self.folder), start["job"]]

        return {start["container"] for start in self.events("start") if is_running(start)}


def time_of(log_line: str) -> float:
    return datetime.fromisoformat(f"{log_line[:23]}+00:00").timestamp()


class Clients:
    """Threads that each submit one job after another, until finish()."""

    def __init__(self, commands: Commands, history: History, seed: int, count: int) -> None:
        self._commands = commands
        self._history = history
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(max(count, 1))
        self._clients = [
            self._threads.submit(self._keep_submitting, random.Random(f"{seed} {n}"), n % 2 == 0)
            for n in range(count)
        ]

    def submit(self, conduct: str, tasks: int, seconds: float = 0) -> tuple[str, str | None]:
        """The job's name, and its application if that was acknowledged."""
        job = f"job{next(self._numbers)}"
        retries = int(conduct.startswith("fails"))
        self._history.record("submit", job=job, conduct=conduct, tasks=tasks, retries=retries)
        words = ["run", "--detach", "--name", job, "-n", tasks, "--retries", retries, "--"]
        words += ["bash", TASK, self._history.folder, job, conduct, f"{seconds:.2f}"]
        done = self._commands.heddle(*words, status=None)
        if done.returncode != 0:
            self._history.record("unanswered", job=job, why=done.stderr)
            return job, None
        self._history.record("acknowledged", job=job, app=done.stdout.strip())
        return job, done.stdout.strip()

    def wait_for_progress(self) -> None:
        """Until a job that is submitted from now on has run a task to its end."""
        earlier = {submit["job"] for submit in self._history.events("submit")}

        def has_progressed() -> bool:
            time.sleep(0.2)
            return any(end["job"] not in earlier for end in self._history.events("end"))

        wait_for(has_progressed, "a new job to run")

    def abandon(self) -> None:
        """Ends the clients, and lets every task end."""
        self._stopping.set()
        self._threads.shutdown()
        self._release(submit["job"] for submit in self._history.events("submit"))

    def finish(self, slots: int) -> None:
        """With the cluster whole: lets the jobs end, and records how it stands then."""
        self._stopping.set()
        for client in self._clients:
            client.result()
        conduct = {submit["job"]: submit["conduct"] for submit in self._history.events("submit")}
        killed = {kill["job"] for kill in self._history.events("killed")}
        for app in self._commands.json("apps")["apps"]:
            if conduct[app["name"]] == "is_killed" and app["name"] not in killed:
                self._kill(app["name"], app["id"])
        self._record_lasting("unowned", self._unowned_containers)
        self._release(job for job in conduct if conduct[job] == "waits")
        self._record_lasting("unfinished", self._unfinished_apps)
        self._fill_cluster(slots)
        self._record_lasting("unfinished", self._unfinished_apps)
        self._record_lasting("unowned", self._unowned_containers)
        self._record_lasting("held", self._holders)
        for app in self._commands.json("apps")["apps"]:
            report = self._commands.json("status", app["id"])
            containers = {each["id"]: each["exit_status"] for each in report["containers"]}
            self._history.record(
                "outcome", job=app["name"], app=app["id"], state=app["state"], containers=containers
            )

    def _keep_submitting(self, draw: random.Random, follows: bool) -> None:
        conducts = ["succeeds"] * 6 + ["fails_once", "fails", "is_killed"]
        for _ in range(MOST_JOBS):
            conduct = draw.choice(conducts)
            job, app = self.submit(conduct, draw.randint(1, 3), draw.uniform(0, 2))
            if app and conduct == "is_killed":
                self._stopping.wait(draw.uniform(0, 2))
                self._kill(job, app)
            elif app and follows:
                self._follow(job, app)
            if self._stopping.wait(draw.uniform(0, 0.5 if follows else 3)):
                return

    def _follow(self, job: str, app: str) -> None:
        with self._commands.start("wait", "--json", app) as waiting:
            while waiting.poll() is None and not self._stopping.wait(0.1):
                pass
            if waiting.poll() is None:
                waiting.kill()
            elif report := waiting.stdout.read():
                self._history.record("told", job=job, state=json.loads(report)["state"])

    def _kill(self, job: str, app: str) -> None:
        if self._commands.heddle("kill", app, status=None).returncode == 0:
            self._history.record("killed", job=job)

    def _release(self, jobs: Iterable[str]) -> None:
        for job in jobs:
            (self._history.folder / f"release-{job}").touch()

    def _fill_cluster(self, slots: int) -> None:
        """Its tasks all run at once only if no room has leaked."""
        job, _ = self.submit("waits", slots)

        def waiting_tasks() -> set[int]:
            starts = self._history.events("start")
            return set(range(slots)) - {start["index"] for start in starts if start["job"] == job}

        self._record_lasting("unserved", waiting_tasks)
        self._release([job])

    def _record_lasting(self, kind: str, find: Callable[[], set[Any]]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while (found := find()) and time.monotonic() < deadline:
            time.sleep(0.5)
        self._history.record(kind, found=sorted(found))

    def _unfinished_apps(self) -> set[str]:
        apps = self._commands.json("apps")["apps"]
        return {app["id"] for app in apps if app["final_status"] == "UNDEFINED"}

    def _unowned_containers(self) -> set[str]:
        live = self._history.live_containers()
        apps = {each["app"] for each in self._history.events("start") if each["container"] in live}
        for app in apps & self._unfinished_apps():
            containers = self._commands.json("status", app)["containers"]
            live -= {each["id"] for each in containers if each["state"] == "RUNNING"}
        return live

    def _holders(self) -> set[str]:
        nodes = self._commands.json("nodes")["nodes"]
        queues = self._commands.json("queues")["queues"]
        return {node["node"] for node in nodes if any(node["guaranteed"].values())} | {
            queue["path"]
            for queue in queues
            if any(queue["used"].values()) or any(queue["pending"].values())
        }
