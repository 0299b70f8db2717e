"""`heddle run`, as people meet it: through pipes, and on a terminal."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import termios
from pathlib import Path

import pytest
from local_cluster import PATIENCE_S, Cluster, is_alive, until_exists, wait_for


def test_each_task_gets_its_index_and_streams_stay_apart(cluster: Cluster) -> None:
    script = 'echo "out $HEDDLE_TASK_INDEX"; echo "err $HEDDLE_TASK_INDEX" >&2'
    done = cluster.heddle("run", "-n", 3, "--", "sh", "-c", script)
    assert sorted(done.stdout.splitlines()) == ["out 0", "out 1", "out 2"]
    assert sorted(done.stderr.splitlines()) == ["err 0", "err 1", "err 2"]


def test_arguments_reach_the_program_as_typed(cluster: Cluster) -> None:
    words = ["a  b", "$HOME", "*", "", "[x,y]", "--", "--help", "'\"", "é\udcff", "; true"]
    done = cluster.heddle("run", "--", "printf", "%s|", *words)
    assert done.stdout == "".join(f"{word}|" for word in words)


def test_a_task_has_the_callers_folder_and_environment_which_no_report_shows(
    cluster: Cluster, tmp_path: Path
) -> None:
    script = 'pwd -P; echo "${#TOKEN}"'
    done = cluster.heddle("run", "--", "sh", "-c", script, env={"TOKEN": "hunter2"}, cwd=tmp_path)
    assert done.stdout == f"{tmp_path.resolve()}\n7\n"
    status = cluster.status(cluster.newest_app()["id"])
    assert status["containers"][0]["resources"] == {"memory-mb": 1024, "vcores": 1}
    assert "hunter2" not in json.dumps(status) + cluster.scrape() + cluster.daemon_logs()


def test_lines_stay_whole_however_they_are_written(cluster: Cluster) -> None:
    script = "i=$HEDDLE_TASK_INDEX; for n in 1 2 3; do printf $i; sleep 0.1; echo $i; done"
    done = cluster.heddle("run", "-n", 4, "--", "sh", "-c", script + "; printf end$i")
    expected = [f"{i}{i}" for i in range(4)] * 3 + [f"end{i}" for i in range(4)]
    assert sorted(done.stdout.split("\n")) == sorted([*expected, ""])


def test_output_larger_than_one_answer_arrives_complete(cluster: Cluster) -> None:
    done = cluster.heddle("run", "--", "seq", 400_000)
    assert done.stdout == "".join(f"{n}\n" for n in range(1, 400_001))


def test_a_failed_task_fails_the_job_and_is_named(cluster: Cluster) -> None:
    script = 'echo last words; exit "$((HEDDLE_TASK_INDEX * 7))"'
    done = cluster.heddle("run", "-n", 2, "--", "sh", "-c", script, status=1)
    assert "last words\n" in done.stdout
    assert re.search(r"task 1 on \S+ failed with exit status 7", done.stderr)
    assert "FAILED" in done.stderr


def test_a_retry_runs_a_failed_task_again(cluster: Cluster, tmp_path: Path) -> None:
    script = 'echo x >> tries; [ "$(wc -l < tries)" = 3 ]'
    cluster.heddle("run", "--retries", 2, "--", "sh", "-c", script, cwd=tmp_path)
    containers = cluster.status(cluster.newest_app()["id"])["containers"]
    assert [each["exit_status"] for each in containers] == [1, 1, 0]


def test_shipped_files_are_private_copies(cluster: Cluster, tmp_path: Path) -> None:
    (tmp_path / "data").mkdir()
    (tmp_path / "data/input").write_text("original\n")
    (tmp_path / "big").write_bytes(os.urandom(15 << 20))
    program = tmp_path / "job.sh"
    program.write_text("#!/bin/sh\ncat data/input; echo changed > data/input; wc -c < big\n")
    program.chmod(0o755)
    ship = ["--ship", "data", "--ship", program, "--ship", "big"]
    done = cluster.heddle("run", "-n", 3, *ship, "--", "./job.sh", cwd=tmp_path)
    assert sorted(done.stdout.split()) == [str(15 << 20)] * 3 + ["original"] * 3
    assert (tmp_path / "data/input").read_text() == "original\n"


def test_detach_prints_the_id_alone(cluster: Cluster) -> None:
    done = cluster.heddle("run", "--detach", "--", "true")
    assert re.fullmatch(r"application_\d+_\d{4}\n", done.stdout)
    assert done.stderr == ""
    as_json = json.loads(cluster.heddle("run", "--detach", "--json", "--", "true").stdout)
    cluster.heddle("wait", as_json["id"])


def test_placement_options_choose_the_host(cluster: Cluster) -> None:
    first, second = cluster.hosts()
    for options in (["--exclude", first], ["--prefer", second, "--strict-locality"]):
        app = cluster.submit("-n", 6, *options, "--", "true")
        nodes = {each["node"] for each in cluster.json("wait", app)["containers"]}
        assert {node.rpartition(":")[0] for node in nodes} == {second}


def test_a_job_past_its_lifetime_is_killed(cluster: Cluster) -> None:
    done = cluster.heddle("run", "--lifetime", 0.5, "--", "sleep", 300, status=1)
    assert "KILLED" in done.stderr
    assert "lifetime" in done.stderr


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_kills_the_job(cluster: Cluster, sent: signal.Signals) -> None:
    run = cluster.start("run", "--", "sh", "-c", "echo $$; exec sleep 300")
    assert run.stdout
    task = int(run.stdout.readline())
    run.send_signal(sent)
    assert run.wait(PATIENCE_S) == 1
    assert not is_alive(task)
    assert cluster.status(cluster.newest_app()["id"])["state"] == "KILLED"


def test_a_signal_kills_the_job_while_nobody_reads_the_output(cluster: Cluster) -> None:
    run = cluster.start("run", "--", "sh", "-c", "seq 200000; exec sleep 300")
    assert run.stdout
    run.stdout.readline()
    run.terminate()
    wait_for(lambda: cluster.newest_app()["state"] == "KILLED", "the kill")
    run.terminate()
    assert run.wait(PATIENCE_S) == -signal.SIGTERM


def test_a_closed_pipe_ends_the_command_and_the_job(cluster: Cluster) -> None:
    script = "for n in $(seq 3000); do echo y; sleep 0.1; done"
    run = cluster.start("run", "--", "sh", "-c", script)
    assert run.stdout
    assert run.stdout.readline() == "y\n"
    run.stdout.close()
    assert run.wait(PATIENCE_S) == 1
    assert cluster.status(cluster.newest_app()["id"])["state"] == "KILLED"


def test_a_terminal_shows_progress_and_the_reason_to_wait_and_takes_ctrl_c(
    cluster: Cluster, tmp_path: Path
) -> None:
    keyboard, terminal = pty.openpty()
    command = ["sh", "-c", 'echo hello; exec "$@"', "sh", *until_exists(tmp_path / "never")]
    run = cluster.start(
        *["run", "-n", 3, "--resources", "memory=4g", "--", *command],
        **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
        env=cluster.environment({"TERM": "xterm"}),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    screen = bytearray()

    def shows(text: str) -> bool:
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return text.encode() in screen

    try:
        wait_for(lambda: shows("0/3 done, 2 running, 1 waiting"), "progress")
        wait_for(lambda: shows("[1] hello\r\n"), "a task's line")
        wait_for(lambda: shows("heddle: waiting: "), "the reason")
        os.write(keyboard, b"\x03")
        wait_for(lambda: shows("ended as KILLED"), "the kill")
        assert run.wait(PATIENCE_S) == 1
    finally:
        print(screen.decode())
        os.close(keyboard)
        os.close(terminal)
