"""heddle.log.format=json."""

import json
from datetime import UTC, datetime, timedelta

from conftest import StartCluster
from local_cluster import Commands, wait_for

JSON = ["--set", "heddle.log.format=json"]


def test_both_daemons_log_json_in_which_users_text_stays_text(start_cluster: StartCluster) -> None:
    cluster = start_cluster(nodes=1, settings={"heddle.log.format": "json"})
    text = 'x"}\n{"level":"forged"}\x1b[2J\u202e\\'
    cluster.heddle("run", "--name", text, "--", text + "\udcff", status=1)
    cluster.heddle("reload", env={"HADOOP_USER_NAME": 'a"}\\'})
    wait_for(lambda: "forged" in cluster.daemon_logs(), "the job's text in a log")

    messages = []
    for log in (*cluster.dir.glob("manager/*.log"), *cluster.dir.glob("agent-*/*.log")):
        lines = log.read_text(encoding="ascii").split("\n")[:-1]
        assert lines and not any("\x1b" in line for line in lines)
        for record in map(json.loads, lines):
            assert list(record) == ["time", "level", "message"]
            assert record["level"] in ("info", "warning", "error")
            assert datetime.now(UTC) - datetime.fromisoformat(record["time"]) < timedelta(hours=1)
            messages.append(record["message"])
    assert any('{"level":"forged"}' in message for message in messages)


def test_the_reason_that_a_daemon_cannot_start_is_json_too(offline: Commands) -> None:
    for line in offline.heddle("manager", *JSON, status=1).stderr.splitlines():
        record = json.loads(line)
    assert record["level"] == "error" and "127.0.0.1" in record["message"]


def test_another_format_is_refused(offline: Commands) -> None:
    refusal = offline.heddle("check", "--set", "heddle.log.format=xml", status=1).stderr
    assert "heddle.log.format" in refusal and "json" in refusal
