"""Each probe sets something going on a cluster, and returns a check for its outcome."""

import json
import sys
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hadoop_rpc import MASTER, TRACKER, Connection, address_in, field
from local_cluster import PATIENCE_S, Cluster, until_exists, wait_for
from separate_daemons import metrics_at

Check = Callable[[], object]
Probe = Callable[[Cluster], Check]

SMALL = {1: 1024, 2: 1}


def rest(cluster: Cluster, path: str, body: object = None) -> Any:
    url = f"{cluster.description()['web']}/ws/v1/cluster{path}?user.name=ana"
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=PATIENCE_S) as response:
        return json.loads(response.read() or "{}")


def submit_master(
    cluster: Cluster, command: str, files: Mapping[str, str] = {}, seen_by="APPLICATION", **more
) -> str:
    resources = [
        {"key": link, "value": {"resource": url, "type": "FILE", "visibility": seen_by}}
        for link, url in files.items()
    ]
    for each in resources:
        if (url := each["value"]["resource"]).startswith("file:"):
            each["value"]["timestamp"] = Path(url[5:]).stat().st_mtime_ns // 1_000_000
    app = rest(cluster, "/apps/new-application", {})["application-id"]
    spec = {"commands": {"command": command}, "local-resources": {"entry": resources}}
    body = {"application-id": app, "application-type": "PROBE", "am-container-spec": spec}
    body |= {key.replace("_", "-"): value for key, value in more.items()}
    rest(cluster, "/apps", body | {"resource": {"memory": 1024, "vCores": 1}})
    return app


def settled(answer: object) -> Check:
    return lambda: answer


def text_of(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def write_program(path: Path, script: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def has_many_threads(cluster: Cluster) -> Check:
    threads = Path(f"/proc/{cluster.description()['manager']['pid']}/task")
    return lambda: len(list(threads.iterdir())) >= 64


def logs_debug_lines(cluster: Cluster) -> Check:
    cluster.heddle("run", "--", "true")
    return lambda: any(
        "Ended with exit status" in text_of(log) for log in cluster.dir.glob("agent-*/*.log")
    )


def refuses_two_tags(cluster: Cluster) -> Check:
    try:
        submit_master(cluster, "true", application_tags={"tag": ["red", "green"]})
    except urllib.error.HTTPError:
        return settled(True)
    return settled(False)


def gives_one_attempt(cluster: Cluster) -> Check:
    app = submit_master(cluster, "false")
    cluster.heddle("wait", app, status=1)
    return settled(len(rest(cluster, f"/apps/{app}/appattempts")["appAttempts"]["appAttempt"]) == 1)


def fails_a_silent_master(cluster: Cluster) -> Check:
    app = submit_master(cluster, "sleep 100", max_app_attempts=1)
    return lambda: cluster.status(app)["state"] == "FAILED"


def starts_a_master(cluster: Cluster) -> Check:
    app = submit_master(cluster, "sleep 100")
    return lambda: cluster.running(app)


def client_of(cluster: Cluster) -> Connection:
    return Connection(address_in(cluster.conf, "yarn.resourcemanager.address")).as_user()


def takes_back_an_unlaunched_container(cluster: Cluster) -> Check:
    with client_of(cluster) as client:
        app = field(client.call("getNewApplication"), 1)
        client.call("submitApplication", {1: {1: app, 5: {}, 7: 1, 9: SMALL}})
        token = wait_for(lambda: field(client.call("getApplicationReport", {1: app}), 1, 19), "it")
    address = address_in(cluster.conf, "yarn.resourcemanager.scheduler.address")
    with Connection(address, MASTER).with_token(token) as master:
        master.call("registerApplicationMaster")
        master.call("allocate", {1: {1: {1: 1}, 2: "*", 3: SMALL, 4: 1}, 4: 0})
    name = cluster.newest_app()["id"]
    return lambda: any(each["state"] == "COMPLETE" for each in cluster.status(name)["containers"])


def replaces_key(number: int) -> Probe:
    """`number` is the key's field in the answer to a NodeManager's registration."""

    def probe(cluster: Cluster) -> Check:
        address = address_in(cluster.conf, "yarn.resourcemanager.resource-tracker.address")

        def key() -> int:
            with Connection(address, TRACKER).as_user("yarn") as node:
                request = {1: {1: "127.0.0.1", 2: 1}, 3: 1, 4: SMALL, 5: "3.4.2"}
                return field(node.call("registerNodeManager", request), number, 1)

        first = key()
        return lambda: key() != first

    return probe


def forgets_an_ended_job(cluster: Cluster) -> Check:
    for _ in range(2):
        cluster.heddle("run", "--", "true")
    return lambda: len(cluster.json("apps")["apps"]) < 2


def node_has(name: str, value: object) -> Probe:
    return lambda cluster: lambda: cluster.nodes()[0][name] == value


def gives_masters(line: str) -> Probe:
    def probe(cluster: Cluster) -> Check:
        listing = cluster.dir / "environment"
        cluster.heddle("wait", submit_master(cluster, f"env >{listing}"), status=1)
        return settled(f"\n{line}" in "\n" + listing.read_text())

    return probe


def refuses_a_folder_of_3_mib(cluster: Cluster) -> Check:
    folder, ran = cluster.dir / "resource", cluster.dir / "ran"
    folder.mkdir()
    for name in "abc":
        (folder / name).write_bytes(bytes(1 << 20))
    app = submit_master(cluster, f"touch {ran}", {"link": f"file:{folder}"})
    cluster.heddle("wait", app, status=1)
    return settled(not ran.exists())


def drops_a_cached_file(cluster: Cluster) -> Check:
    source = cluster.dir.parent / "program"
    app = submit_master(cluster, "true", {"link": f"file:{source}"}, "PRIVATE", max_app_attempts=1)
    cluster.heddle("wait", app, status=1)
    return lambda: not any(cluster.dir.glob("agent-*/work/**/program"))


def note_downloads(cluster: Cluster) -> Path:
    """Puts a program that never ends where the agent looks for Hadoop's command."""
    calls = cluster.dir / "calls"
    write_program(cluster.dir.parent / "program", f"echo >>{calls}; exec cat")
    return calls


def downloads_five_at_once(cluster: Cluster) -> Check:
    note_downloads(cluster)
    submit_master(cluster, "true", {name: f"hdfs://nn.invalid/{name}" for name in "abcde"})
    address = cluster.nodes()[0]["http_address"]
    return lambda: metrics_at(address)["heddle_agent_downloads_in_progress"] == 5


def downloads_a_plain_path(cluster: Cluster) -> Check:
    calls = note_downloads(cluster)
    resource = {1: "link", 2: {1: {4: "/absent"}, 2: 1, 3: 1, 4: 2, 5: 3}}
    with client_of(cluster) as client:
        app = field(client.call("getNewApplication"), 1)
        client.call("submitApplication", {1: {1: app, 5: {1: resource, 5: "true"}, 9: SMALL}})
    return calls.exists


def removes_logs(cluster: Cluster) -> Check:
    cluster.heddle("run", "--", "echo", "kept")
    app = cluster.newest_app()["id"]
    return lambda: "kept" not in cluster.heddle("logs", app, status=None).stdout


def lets_a_task_clean_up(cluster: Cluster) -> Check:
    ready, clean = cluster.dir / "ready", cluster.dir / "clean"
    script = f"trap 'sleep 1; touch {clean}; exit' TERM; touch {ready}; sleep 100 & wait"
    app = cluster.submit("--", "sh", "-c", script)
    wait_for(ready.exists, "the task")
    cluster.heddle("kill", app)
    return settled(clean.exists())


def forgets_a_peak(cluster: Cluster) -> Check:
    gate = cluster.dir / "gate"
    code = (
        "import os, sys; held = b'x' * (200 << 20);"
        f"os.spawnvp(os.P_WAIT, 'sh', {until_exists(gate)}); os.execvp('sleep', ['sleep', '100'])"
    )
    cluster.submit("--", sys.executable, "-c", code)

    def measured_mb() -> int:
        return cluster.nodes()[0]["measured"].get("memory-mb", 0)

    wait_for(lambda: measured_mb() >= 200, "the peak")
    gate.touch()
    return lambda: measured_mb() < 100


def health_script_runs_again(cluster: Cluster) -> Check:
    return lambda: len(text_of(cluster.dir.parent / "runs")) > 2
