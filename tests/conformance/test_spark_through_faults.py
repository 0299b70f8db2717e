"""A running Spark job, while Heddle's processes die under it."""

import os
import signal
from pathlib import Path

import pytest

from .ha_site import HaSite
from .test_spark_on_agents import JARS_IN_PLACE, PYTHON_JOB, SUMS


@pytest.mark.slow
def test_it_keeps_its_executors_through_restarts_and_a_failover(
    start_ha_site, start_clients, tmp_path: Path
) -> None:
    site: HaSite = start_ha_site({"hadoop.zk.timeout-ms": 10_000})
    site.start_manager("rm1")
    agent = site.start_heddle_agent()
    answer = tmp_path / "answer"
    spark = start_clients(site.conf).start_spark(
        *["--deploy-mode", "cluster", PYTHON_JOB, answer, tmp_path],
        defaults=JARS_IN_PLACE | {"spark.yarn.scheduler.heartbeat.interval-ms": 500},
    )
    spark.wait_until(lambda: len(list(tmp_path.glob("task-*"))) == 2, "two executors at work")
    app = site.json("apps")["apps"][0]["id"]
    containers = site.running(app, 3)

    def master_has_resynchronized(times: int) -> bool:
        return site.heddle("logs", app, status=None).stderr.count("hence resyncing") >= times

    site.crash("rm1")
    site.start_manager("rm1")
    spark.wait_until(lambda: master_has_resynchronized(1), "the master to find the new process")
    assert site.running(app, 3) == containers

    os.kill(agent.process.pid, signal.SIGKILL)
    agent.process.finish()
    agent.start()
    agent.process.wait_for_output("holding 3 containers")

    site.start_manager("rm2").wait_for_output("rm1 leads")
    site.crash("rm1")
    site.wait_until_leads("rm2")
    spark.wait_until(lambda: master_has_resynchronized(2), "the master to find the new leader")
    assert site.running(app, 3) == containers

    (tmp_path / "finish-tasks").touch()
    (tmp_path / "exit").touch()
    assert spark.finish().returncode == 0
    assert answer.read_text() == SUMS
    assert len(list(tmp_path.glob("driver-*"))) == 1
    assert {each.name.removeprefix("task-") for each in tmp_path.glob("task-*")} < set(containers)
