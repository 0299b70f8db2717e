"""Output arrives whole, or the command that reads it fails and says what is missing."""

import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import StartCluster
from local_cluster import PATIENCE_S, Cluster, until_exists, wait_for
from root_agent import RootAgent, needs_root, root_agent

CAP = 1 << 20
SMALL_CAP = {"heddle.agent.log.max-bytes": CAP}
# 40 MB: more than the cap, and than what `run` holds for its reader.
LINES = 40_000
WRITE = f"seq -f %0999.0f {LINES}"
WRITTEN = "".join(f"{n:0999}\n" for n in range(1, LINES + 1))


def log_end(cluster: Cluster, app: str) -> int:
    files = cluster.json("logs", "--list", app)["files"]
    return max((each["bytes"] for each in files), default=0)


def start_held_back(
    cluster: Cluster, script: str = WRITE, **popen: object
) -> tuple[subprocess.Popen[str], str]:
    """Returns once the task waits for a reader that takes nothing."""
    run = cluster.start("run", "--", "sh", "-c", script, **popen)
    app = cluster.newest_app()["id"]
    cluster.wait_until_running(app)
    ends = [0]

    def stands_still() -> bool:
        ends.append(log_end(cluster, app))
        return ends[-1] > 8 * CAP and ends[-5:] == ends[-1:] * 5

    wait_for(stands_still, "the task to wait")
    assert ends[-1] < len(WRITTEN)
    return run, app


@pytest.mark.parametrize("stream", [0, 1])
def test_a_slow_reader_holds_the_task_back_and_gets_every_byte(
    start_cluster: StartCluster, stream: int
) -> None:
    cluster = start_cluster(nodes=1, settings=SMALL_CAP)
    run, _ = start_held_back(cluster, f"{WRITE} >&{stream + 1}")
    assert run.communicate(timeout=PATIENCE_S)[stream] == WRITTEN
    assert run.returncode == 0


def test_many_tasks_lose_nothing_through_one_reader(start_cluster: StartCluster) -> None:
    cluster = start_cluster(settings={"heddle.agent.log.max-bytes": 65536})
    done = cluster.heddle("run", "-n", 12, "--", "seq", "-f", "%0999.0f", 1000)
    assert sorted(map(int, done.stdout.split())) == sorted([*range(1, 1001)] * 12)


@pytest.mark.parametrize("daemon", ["agent", "manager"])
def test_a_restart_loses_nothing_that_waits_for_the_reader(
    start_cluster: StartCluster, daemon: str
) -> None:
    cluster = start_cluster(nodes=1, settings=SMALL_CAP)
    run, _ = start_held_back(cluster)
    description = cluster.description()
    victim = description["manager"] if daemon == "manager" else description["agents"][0]
    os.kill(victim["pid"], signal.SIGKILL)
    assert run.communicate(timeout=PATIENCE_S)[0] == WRITTEN
    assert run.returncode == 0


def suspend(run: subprocess.Popen[str]) -> None:
    """As a terminal does at Ctrl-Z."""
    os.killpg(run.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])


@pytest.mark.slow
@pytest.mark.parametrize("suspended", [False, True])
def test_a_reader_may_pause_for_longer_than_a_node_waits_for_a_silent_one(
    start_cluster: StartCluster, suspended: bool
) -> None:
    cluster = start_cluster(nodes=1, settings=SMALL_CAP)
    run, app = start_held_back(cluster, process_group=0)
    if suspended:
        suspend(run)
    # A second job, whose reader is killed, shows when that time has passed.
    other = cluster.start("run", "--", "sh", "-c", WRITE)
    wait_for(lambda: cluster.newest_app()["id"] != app, "the second job")
    second = cluster.newest_app()["id"]
    cluster.wait_until_running(second)
    other.kill()
    cluster.heddle("wait", second)
    assert "were dropped" in cluster.heddle("logs", second, status=1).stderr
    run.send_signal(signal.SIGCONT)
    assert run.communicate(timeout=PATIENCE_S)[0] == WRITTEN
    assert run.returncode == 0


@pytest.mark.slow
def test_a_task_runs_on_once_its_suspended_reader_is_killed(start_cluster: StartCluster) -> None:
    cluster = start_cluster(nodes=1, settings=SMALL_CAP)
    run, app = start_held_back(cluster, process_group=0)
    [child] = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    suspend(run)
    descriptors = Path(f"/proc/{child}/fd")
    wait_for(lambda: len(list(descriptors.iterdir())) > 3, "its child to call the manager")
    run.kill()
    cluster.heddle("wait", app)
    assert not descriptors.exists() or not list(descriptors.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("daemon", ["agent", "manager"])
def test_a_task_runs_on_without_a_daemon_and_run_fails_for_what_was_dropped(
    start_cluster: StartCluster, tmp_path: Path, daemon: str
) -> None:
    cluster = start_cluster(nodes=1, settings=SMALL_CAP)
    run, _ = start_held_back(cluster, f"{WRITE}; touch {tmp_path}/done")
    description = cluster.description()
    frozen = (description["manager"] if daemon == "manager" else description["agents"][0])["pid"]
    os.kill(frozen, signal.SIGSTOP)
    try:
        wait_for((tmp_path / "done").exists, "the task to run on")
    finally:
        os.kill(frozen, signal.SIGCONT)
    output, said = run.communicate(timeout=PATIENCE_S)
    assert run.returncode == 1
    assert f" {len(WRITTEN) - len(output)} bytes of its standard output were dropped" in said
    assert output.endswith(WRITTEN[-CAP // 2 :])


def test_a_task_that_is_held_back_can_be_killed(start_cluster: StartCluster) -> None:
    cluster = start_cluster(nodes=1, settings=SMALL_CAP)
    run, app = start_held_back(cluster)
    cluster.heddle("kill", app)
    assert cluster.status(app)["containers"][0]["exit_status"] == -106
    output, _ = run.communicate(timeout=PATIENCE_S)
    assert run.returncode == 1 and WRITTEN.startswith(output)


@pytest.mark.parametrize("command", ["run", "logs"])
def test_a_command_that_cannot_write_fails(cluster: Cluster, command: str) -> None:
    app = cluster.submit("--", "echo", "result")
    cluster.heddle("wait", app)
    words = ["run", "--", "echo", "result"] if command == "run" else ["logs", app]
    with Path("/dev/full").open("w") as full:
        process = cluster.start(*words, stdout=full)
    assert "No space left" in process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 1


def test_output_for_a_closed_stream_fails_run_and_goes_nowhere_else(cluster: Cluster) -> None:
    # Eight bytes, which an event counter in the stream's place would take.
    run = cluster.start("run", "--", "echo", "1234567", preexec_fn=lambda: os.close(1))
    assert "Bad file descriptor" in run.communicate(timeout=PATIENCE_S)[1]
    assert run.returncode == 1


def test_run_fails_if_a_log_is_removed_under_it(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    cluster = start_cluster(nodes=1)
    run = cluster.start("run", "--", *until_exists(tmp_path / "go", "echo result"))
    cluster.wait_until_running(cluster.newest_app()["id"])
    next(cluster.dir.rglob("stdout")).unlink()
    (tmp_path / "go").touch()
    assert "no longer has the log" in run.communicate(timeout=PATIENCE_S)[1]
    assert run.returncode == 1


def wait_for_a_later_jobs_logs_to_expire(cluster: Cluster) -> None:
    later = cluster.submit("--resources", "memory=3g", "--", "true")
    cluster.heddle("wait", later)
    wait_for(lambda: cluster.heddle("logs", later, status=None).returncode == 1, "an expiry")


def test_a_tasks_log_lasts_as_long_as_its_job(start_cluster: StartCluster, tmp_path: Path) -> None:
    cluster = start_cluster(settings={"yarn.nodemanager.log.retain-seconds": 0})
    script = 'echo $HEDDLE_TASK_INDEX; [ $HEDDLE_TASK_INDEX = 0 ] || exec "$@"'
    wait = until_exists(tmp_path / "go")
    app = cluster.submit("-n", 2, "--resources", "memory=3g", "--", "sh", "-c", script, "-", *wait)
    wait_for(lambda: cluster.status(app)["task_counts"]["succeeded"], "the first task")
    wait_for_a_later_jobs_logs_to_expire(cluster)
    assert cluster.heddle("logs", app, "--task", 0).stdout == "0\n"
    (tmp_path / "go").touch()
    wait_for(lambda: not list(cluster.dir.glob("agent-*/logs/*/application_*")), "the others'")
    assert "log.retain-seconds" in cluster.heddle("logs", app, status=1).stderr


def test_the_logs_of_an_ended_job_wait_for_a_slow_reader(start_cluster: StartCluster) -> None:
    cluster = start_cluster(nodes=1, settings={"yarn.nodemanager.log.retain-seconds": 0})
    run = cluster.start("run", "--", "sh", "-c", WRITE)
    cluster.heddle("wait", cluster.newest_app()["id"])
    wait_for_a_later_jobs_logs_to_expire(cluster)
    assert run.communicate(timeout=PATIENCE_S)[0] == WRITTEN
    assert run.returncode == 0


@pytest.fixture
def small_logs(tmp_path: Path) -> Iterator[tuple[RootAgent, Path]]:
    with root_agent(tmp_path) as agent:
        disk = agent.small_disk("logs", "1m")
        agent.start({"yarn.nodemanager.log-dirs": disk, "heddle.agent.use-own-account": "true"})
        yield agent, disk


@needs_root
def test_a_full_log_disk_keeps_earlier_output_fails_the_readers_and_closes_the_node(
    small_logs: tuple[RootAgent, Path],
) -> None:
    agent, _ = small_logs
    done = agent.run("root", WRITE, status=1)
    assert len(done.stdout) > CAP // 2 and WRITTEN.startswith(done.stdout)
    assert f" {len(WRITTEN) - len(done.stdout)} bytes of its standard output were lost" in (
        done.stderr
    )
    app = agent.cluster.newest_app()["id"]
    assert agent.heddle("root", "logs", app, status=1).stdout == done.stdout
    assert agent.outcome(app)["exit_status"] == 0
    for said in (done.stderr, agent.heddle("root", "wait", app, status=1).stderr):
        assert "No space left on device" in said
    agent.wait_until("UNHEALTHY")


@needs_root
def test_a_task_fails_if_its_log_cannot_even_show_the_loss(
    small_logs: tuple[RootAgent, Path],
) -> None:
    agent, disk = small_logs
    done = agent.run("root", f"rm -r {disk}/*/app*; {WRITE}", status=1)
    assert "exit status -101" in done.stderr and "of its output were lost" in done.stderr
