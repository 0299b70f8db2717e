"""Spark and the distributed shell on a cluster with over-allocation on."""

from pathlib import Path

import pytest
from local_cluster import Cluster, until_exists

from .distributed_shell import shell_settings, start_shell
from .test_spark_on_agents import PYTHON_JOB, SUMS, containers_with


@pytest.fixture(scope="module")
def one_agent(start_heddle) -> Cluster:
    over_allocation = {"yarn.nodemanager.overallocation.general-utilization-threshold": 0.9}
    return start_heddle(
        nodes=1, resources="memory-mb=4096,vcores=8", settings=shell_settings() | over_allocation
    )


def hold_idly(cluster: Cluster, gibibytes: int, until: Path) -> str:
    size = f"memory-mb={gibibytes * 1024}"
    app = cluster.submit("--guaranteed", "--resources", size, "--", *until_exists(until))
    cluster.wait_until_running(app)
    return app


def test_the_distributed_shell_keeps_to_guaranteed_room_and_its_logs_are_shown(
    one_agent: Cluster, start_clients, tmp_path: Path
) -> None:
    finish = tmp_path / "finish"
    idle = hold_idly(one_agent, 2, finish)
    script = tmp_path / "task.sh"
    script.write_text(
        f'echo "woven by $CONTAINER_ID"; touch {tmp_path}/started\n'
        f"for _ in $(seq 1500); do [ -e {finish} ] && break; sleep 0.2; done\n"
    )
    shell = start_shell(start_clients(one_agent.conf), script, 3)
    shell.wait_until((tmp_path / "started").exists, "the first container")
    app = one_agent.newest_app()["id"]

    # A task that comes later finds the idle room, so the shell's two other containers could have.
    probe = one_agent.submit("--", "true")
    (borrower,) = one_agent.json("wait", probe)["containers"]
    assert borrower["execution_type"] == "OPPORTUNISTIC"
    assert len(one_agent.status(app)["containers"]) == 2

    finish.touch()
    assert shell.finish().returncode == 0
    assert one_agent.json("wait", app)["final_status"] == "SUCCEEDED"
    assert not containers_with(one_agent, app, execution_type="OPPORTUNISTIC")
    logs = one_agent.heddle("logs", app)
    assert logs.stdout.count("woven by container_") == 3
    assert "log4j" in logs.stdout + logs.stderr  # The master's, in AppMaster.stderr.
    one_agent.heddle("wait", idle)


def test_spark_runs_its_executors_in_idle_room(
    one_agent: Cluster, start_clients, tmp_path: Path
) -> None:
    answer = tmp_path / "answer"
    idle = hold_idly(one_agent, 3, tmp_path / "finish")
    start_clients(one_agent.conf).spark_submit("--deploy-mode", "cluster", PYTHON_JOB, answer)
    assert answer.read_text() == SUMS
    app = one_agent.newest_app()["id"]
    assert containers_with(one_agent, app, execution_type="OPPORTUNISTIC")
    (tmp_path / "finish").touch()
    one_agent.heddle("wait", idle)
