"""The submitter's token reaches the job's containers, and shows nowhere else."""

import base64
import os
import tempfile
from pathlib import Path

from callers import name_of, port, web
from hadoop_rpc import field
from local_cluster import Cluster, until_exists, wait_for

PASSWORD_BYTES = 20


def spellings_of(token: str) -> list[bytes]:
    """Hadoop's text is the base64 of an identifier and a password, each after its length."""
    whole = base64.urlsafe_b64decode(token + "==")
    start = whole[0] + 2
    assert whole[start - 1] == PASSWORD_BYTES
    password = whole[start : start + PASSWORD_BYTES]
    in_text = token[(start + 3) * 4 // 3 :][:16]
    return [password, password.hex().encode(), base64.b64encode(password)[:20], in_text.encode()]


def all_said_of(cluster: Cluster, app: str) -> dict[str, bytes]:
    said = {}
    for words in (
        *((command, app) for command in ("status", "why", "logs")),
        *((command,) for command in ("apps", "nodes", "events")),
    ):
        for form in ((), ("--json",)):
            done = cluster.heddle(*words, *form, status=None)
            assert done.returncode != 2, done.stderr
            said[" ".join(words + form)] = (done.stdout + done.stderr).encode()
    for path in (
        *(f"/api/v1/applications/{app}{rest}" for rest in ("", "/containers", "/why")),
        *(f"/ws/v1/cluster/apps/{app}{rest}" for rest in ("", "/appattempts")),
        *("/api/v1/events", "/api/v1/applications", "/ws/v1/cluster/apps", "/metrics"),
    ):
        said[path] = web(cluster, path).text.encode()
    with port(cluster).as_user() as client:
        said["getApplications"] = client.call("getApplications")
    return said


def all_left_of(cluster: Cluster, app: str) -> dict[str, bytes]:
    cluster.heddle("wait", app, status=1)
    with tempfile.TemporaryDirectory() as folder:
        wait_for(lambda: cluster.heddle("trace", folder, status=None).returncode == 0, "a trace")
        trace = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
    return trace | all_said_of(cluster, app) | readable_files(cluster.dir)


def readable_files(folder: Path) -> dict[str, bytes]:
    """Logs, and whatever another account may read."""
    found = {}
    for path in folder.rglob("*"):
        inside = [path, *path.parents][: len(path.relative_to(folder).parts)]
        try:
            is_open = all(each.stat().st_mode & (0o1 if each.is_dir() else 0o4) for each in inside)
            is_log = any("log" in each.name for each in inside)
            if path.is_file() and (is_open or is_log):
                found[str(path)] = path.read_bytes()
        except FileNotFoundError:
            continue
    return found


def command_lines_above(pid: int) -> dict[str, bytes]:
    lines = {}
    while pid not in (0, 1, os.getpid()):
        lines[f"process {pid}"] = Path(f"/proc/{pid}/cmdline").read_bytes()
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return lines


def places_of(secrets: list[bytes], texts: dict[str, bytes]) -> list[str]:
    return [place for place, text in texts.items() if any(each in text for each in secrets)]


def test_a_tasks_token_shows_nowhere(start_cluster, tmp_path_factory) -> None:
    cluster = start_cluster(nodes=1, settings={"heddle.log.level": "debug"})
    own = tmp_path_factory.mktemp("task")
    kept, go = own / "token", own / "go"
    keep = f'echo $$ "$HADOOP_TOKEN" > {kept}.new; mv {kept}.new {kept}; exec "$@"'
    app = cluster.submit("--", "sh", "-c", keep, "-", *until_exists(go, "exit 3"))
    wait_for(kept.exists, "the task's token")
    pid, token = kept.read_text().split()
    secrets = spellings_of(token)
    assert places_of(secrets, readable_files(own)) == [str(kept)]
    running = all_said_of(cluster, app) | readable_files(cluster.dir)
    assert places_of(secrets, running | command_lines_above(int(pid))) == []

    cluster.crash_manager()
    go.touch()
    assert places_of(secrets, all_left_of(cluster, app)) == []


def test_a_failed_masters_token_shows_nowhere(start_cluster, tmp_path_factory) -> None:
    cluster = start_cluster(nodes=1, settings={"heddle.log.level": "debug"})
    kept, go = (tmp_path_factory.mktemp("master") / name for name in ("tokens", "go"))
    line = f"cp $HADOOP_TOKEN_FILE_LOCATION {kept}.new; mv {kept}.new {kept}; "
    line += f"until [ -e {go} ]; do sleep 0.05; done; exit 3"
    with port(cluster).as_user() as client:
        app = field(client.call("getNewApplication"), 1)
        client.call("submitApplication", {1: {1: app, 5: {5: line}, 8: 1, 9: {1: 1024, 2: 1}}})
    wait_for(kept.exists, "the master's token")
    credentials = kept.read_bytes()
    password = credentials[: credentials.index(b"RM_DELEGATION_TOKEN") - 1][-PASSWORD_BYTES:]
    secrets = [password, password.hex().encode(), base64.b64encode(password)[:20]]
    assert (
        places_of(secrets, all_said_of(cluster, name_of(app)) | readable_files(cluster.dir)) == []
    )

    go.touch()
    assert places_of(secrets, all_left_of(cluster, name_of(app))) == []
