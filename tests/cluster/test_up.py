import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import StartCluster
from hadoop_files import capacity_scheduler, properties, write_folder
from local_cluster import PATIENCE_S, Cluster, Commands, is_alive, until_exists, wait_for

Up = Callable[..., tuple[subprocess.Popen[str], Commands]]


@pytest.fixture
def up(tmp_path: Path) -> Iterator[Up]:
    """Starts `heddle up` with only the given words; the commands use its configuration."""
    outside = Commands(write_folder(tmp_path / "empty", {}))
    started: list[subprocess.Popen[str]] = []

    def start(folder: Path, *words: object) -> tuple[subprocess.Popen[str], Commands]:
        process = outside.start("up", "--dir", folder, *words)
        started.append(process)
        ready = folder / "cluster.json"
        wait_for(lambda: ready.exists() or process.poll() is not None, "the cluster")
        assert process.poll() is None, process.communicate()[1]
        return process, Commands(folder / "conf")

    yield start
    for process in started:
        process.terminate()
        process.wait(PATIENCE_S)
    outside.stop()


def description(folder: Path) -> Any:
    return json.loads((folder / "cluster.json").read_text())


def daemon_pids(described: Any) -> list[int]:
    return [each["pid"] for each in [described["manager"], *described["agents"]]]


def pid_in(path: Path) -> int:
    return int(wait_for(lambda: path.exists() and path.read_text(), f"a pid in {path}"))


def test_by_default_three_agents_divide_the_machine_and_each_fits_a_task(
    up: Up, tmp_path: Path
) -> None:
    folder = tmp_path / "it's a cluster"
    process, commands = up(folder)
    described = description(folder)
    hosts = [agent["node"].rpartition(":")[0] for agent in described["agents"]]
    assert hosts == ["127.0.0.2", "127.0.0.3", "127.0.0.4"]
    assert described["conf"] == str(folder / "conf")
    for node in commands.json("nodes")["nodes"]:
        assert node["state"] == "RUNNING"
        assert node["capacity"]["memory-mb"] >= 1024 and node["capacity"]["vcores"] >= 1
    commands.heddle("run", "-n", 3, "--", "true")

    process.terminate()
    output = process.communicate(timeout=PATIENCE_S)[0]
    assert described["web"] in output
    script = output.splitlines()[-1] + '; printf %s "$HADOOP_CONF_DIR"'
    assert subprocess.check_output(["sh", "-c", script], text=True) == described["conf"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_everything_even_with_an_agent_frozen(
    cluster: Cluster, tmp_path: Path, stop: int
) -> None:
    script = 'trap "" TERM; setsid sleep 300 & echo $! > "$0/$HEDDLE_TASK_INDEX"; wait'
    cluster.submit("-n", 2, "--resources", "vcores=4", "--", "sh", "-c", script, tmp_path)
    pids = daemon_pids(cluster.description())
    children = [pid_in(tmp_path / "0"), pid_in(tmp_path / "1")]
    os.kill(pids[1], signal.SIGSTOP)
    cluster.up.send_signal(stop)
    assert cluster.up.wait(PATIENCE_S) == 0
    assert not any(map(is_alive, pids + children))
    assert not (cluster.dir / "cluster.json").exists()


def test_daemons_die_with_up_and_the_next_one_adopts_their_containers(
    up: Up, tmp_path: Path
) -> None:
    folder, gate = tmp_path / "cluster", tmp_path / "gate"
    first, commands = up(folder, "--nodes", 1)
    before = description(folder)
    script = f'echo $$ >> "{tmp_path}/starts"; exec "$@"'
    words = ["--", "sh", "-c", script, "sh", *until_exists(gate)]
    app = commands.heddle("run", "--detach", *words).stdout.strip()
    pid = pid_in(tmp_path / "starts")
    first.kill()
    wait_for(lambda: not any(map(is_alive, daemon_pids(before))), "the daemons to die")
    (folder / "cluster.json").unlink()

    up(folder)
    after = description(folder)
    assert [each["node"] for each in after["agents"]] == [before["agents"][0]["node"]]
    assert after["web"] == before["web"]
    gate.touch()
    commands.heddle("wait", app)
    assert (tmp_path / "starts").read_text() == f"{pid}\n"


def test_a_resumed_folder_keeps_its_jobs_its_sizes_and_edits(up: Up, tmp_path: Path) -> None:
    folder, gate = tmp_path / "cluster", tmp_path / "gate"
    first, commands = up(folder, "--nodes", 1, "--node-resources", "memory=3g,vcores=5")
    app = commands.heddle("run", "--detach", "--", *until_exists(gate)).stdout.strip()
    wait_for(lambda: commands.json("status", app)["state"] == "RUNNING", "the job")
    write_folder(
        folder / "conf", {"capacity-scheduler.xml": capacity_scheduler({"default": 50, "new": 50})}
    )
    first.terminate()
    first.wait(PATIENCE_S)

    gate.touch()
    up(folder)
    commands.heddle("wait", app)
    [node] = commands.json("nodes")["nodes"]
    assert node["capacity"] == {"memory-mb": 3072, "vcores": 5}
    assert "root.new" in [queue["path"] for queue in commands.json("queues")["queues"]]


def test_a_daemon_that_dies_is_restarted_at_the_same_address(cluster: Cluster) -> None:
    def without_pids(described: Any) -> Any:
        return described["web"], [agent["node"] for agent in described["agents"]]

    before = cluster.description()
    for pid in daemon_pids(before):
        os.kill(pid, signal.SIGKILL)
    wait_for(
        lambda: not set(daemon_pids(cluster.description())) & set(daemon_pids(before)), "restarts"
    )
    assert without_pids(cluster.description()) == without_pids(before)
    cluster.heddle("run", "-n", 2, "--", "true")


def test_a_production_configuration_is_left_alone_and_nothing_is_kept_outside(
    up: Up, tmp_path: Path
) -> None:
    outside = tmp_path / "production-data"
    allocations = '<allocations><queue name="etl"/></allocations>'
    write_folder(tmp_path / "elsewhere", {"pools.xml": allocations, "hosts": "worker.invalid\n"})
    (tmp_path / "more.xml").write_text(properties({"yarn.scheduler.maximum-allocation-mb": 1500}))
    site = {
        "yarn.resourcemanager.ha.enabled": "true",
        "yarn.resourcemanager.hostname.rm1": "rm1.invalid",
        "yarn.resourcemanager.address": "rm1.invalid:8032",
        "yarn.resourcemanager.nodes.include-path": tmp_path / "elsewhere/hosts",
        "yarn.scheduler.fair.allocation.file": tmp_path / "elsewhere/pools.xml",
        "yarn.nodemanager.local-dirs": outside,
        "yarn.nodemanager.log-dirs": "${yarn.log.dir}/userlogs",
        "yarn.nodemanager.recovery.dir": outside,
        "heddle.manager.state-dir": outside,
        "heddle.trusted-networks": "192.0.2.0/24",
    }
    files = {
        "yarn-site.xml": properties(site),
        "core-site.xml": """<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
            <xi:include href="../more.xml"/>
            <property><name>yarn.resourcemanager.webapp.address</name>
              <value>rm1.invalid:8088</value><final>true</final></property></configuration>""",
    }
    source = write_folder(tmp_path / "production", files)

    _, commands = up(tmp_path / "cluster", "--conf", source, "--nodes", 1)
    commands.heddle("run", "--queue", "etl", "--", "true")
    commands.heddle("run", "--queue", "etl", "--resources", "memory=2g", "--", "true", status=1)
    assert not outside.exists()
    assert {path.name: path.read_text() for path in source.iterdir()} == files
    copied = "".join(path.read_text() for path in commands.conf.iterdir())
    assert "invalid" not in copied and "elsewhere" not in copied


def test_a_set_value_can_be_edited_in_the_copy_and_reloaded(start_cluster: StartCluster) -> None:
    cluster = start_cluster(settings={"yarn.scheduler.maximum-allocation-mb": 1111})
    ask = ["run", "--resources", "memory=2g", "--", "true"]
    cluster.heddle(*ask, status=1)
    site = cluster.conf / "yarn-site.xml"
    site.write_text(site.read_text().replace(">1111<", ">4096<"))
    cluster.heddle("reload")
    cluster.heddle(*ask)


def test_a_second_up_on_the_same_folder_is_refused(cluster: Cluster) -> None:
    before = cluster.description()
    refusal = cluster.heddle("up", "--dir", cluster.dir, status=1)
    assert "another heddle up is using" in refusal.stderr
    assert cluster.description() == before
    cluster.heddle("run", "--", "true")


def test_a_folder_with_a_conf_of_its_own_is_refused(offline: Commands, tmp_path: Path) -> None:
    conf = write_folder(tmp_path / "hadoop/conf", {"yarn-site.xml": "<configuration/>"})
    refusal = offline.heddle("up", "--dir", conf.parent, "--conf", conf, status=1)
    assert "was not made by heddle up" in refusal.stderr
    assert [path.name for path in conf.parent.rglob("*")] == ["conf", "yarn-site.xml"]


@pytest.mark.parametrize(
    ("files", "words", "status", "cause"),
    [
        ({"yarn-site.xml": "<configuration>\n<oops"}, [], 1, "yarn-site.xml:2"),
        ({"capacity-scheduler.xml": capacity_scheduler({"a": 60, "b": 60})}, [], 1, "120"),
        ({}, ["--set", "heddle.agent.log.max-bytes=1"], 1, "heddle.agent.log.max-bytes"),
        ({}, ["--node-resources", "memory-mb=lots"], 2, "--node-resources"),
        ({}, ["--node-resources", "vcores=0"], 1, "cpu-vcores"),
        ({}, ["--nodes", "0"], 2, "--nodes"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(
    tmp_path: Path, files: dict[str, str], words: list[str], status: int, cause: str
) -> None:
    commands = Commands(write_folder(tmp_path / "conf", files))
    refusal = commands.heddle("up", "--dir", tmp_path / "cluster", *words, status=status)
    assert cause in refusal.stderr
    assert not (tmp_path / "cluster").exists()


def test_a_daemon_that_cannot_start_ends_up_with_its_message(tmp_path: Path) -> None:
    commands = Commands(write_folder(tmp_path / "conf", {}))
    write_folder(tmp_path / "cluster/agent-2", {"work": "a file where a folder must go"})
    failure = commands.heddle("up", "--dir", tmp_path / "cluster", status=1)
    assert "the agent 127.0.0.3" in failure.stderr and "cannot use the folder" in failure.stderr
    assert "again" not in failure.stderr


def test_a_manager_that_can_no_longer_start_is_not_restarted_for_ever(cluster: Cluster) -> None:
    pids = daemon_pids(cluster.description())
    write_folder(cluster.conf, {"capacity-scheduler.xml": "<broken"})
    os.kill(pids[0], signal.SIGKILL)
    assert cluster.up.wait(PATIENCE_S) == 1
    assert "capacity-scheduler.xml:1" in cluster.log.read_text()
    assert not any(map(is_alive, pids))


def test_a_daemons_log_is_capped_and_goes_on(cluster: Cluster) -> None:
    log = cluster.dir / "manager/manager.log"
    with log.open("a") as file:
        file.write("x" * (16 << 20) + "\n")
    wait_for(lambda: log.stat().st_size < 1 << 20, "the cap")
    assert log.with_suffix(".log.1").stat().st_size > 16 << 20
    cluster.heddle("drain", cluster.hosts()[0])
    wait_for(lambda: "began to drain" in log.read_text(), "a new line")
    assert "\0" not in log.read_text()


def test_up_comes_up_with_an_unhealthy_node_and_says_why(start_cluster: StartCluster) -> None:
    key = "yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb"
    cluster = start_cluster(nodes=1, settings={key: 1 << 40})
    wait_for(lambda: "takes no work" in cluster.log.read_text(), "the warning")
    assert f"has less than {1 << 40} MiB free" in cluster.log.read_text()
