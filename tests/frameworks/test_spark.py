"""Spark with dynamic allocation and an external shuffle service."""

import os
import signal
from pathlib import Path

from conformance.clients import SMALL_SPARK, spark_home
from conformance.stock_jobs import listed_nodes, wait_for_state
from conformance.test_spark_on_agents import SUMS

from .hdfs_site import JOBS, HdfsSite, eventually
from .isolation import UIDS

DYNAMIC = {
    "spark.executor.instances": 0,
    "spark.shuffle.service.enabled": "true",
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "false",
    "spark.dynamicAllocation.maxExecutors": 1,
    "spark.dynamicAllocation.executorIdleTimeout": "2s",
    "spark.shuffle.readHostLocalDisk": "false",
    "spark.shuffle.io.maxRetries": 20,
}


def services_on(host: str) -> list[int]:
    def serves(process: Path) -> bool:
        return process.stat().st_uid == UIDS["heddle-bridge"] and (
            f"NM_HOST={host}\0" in (process / "environ").read_text()
        )

    return [int(each.name) for each in Path("/proc").glob("[0-9]*") if serves(each)]


def test_shuffle_data_outlasts_its_executor_its_service_and_a_drain(site: HdfsSite) -> None:
    steps = site.shared / "spark"
    steps.mkdir()
    steps.chmod(0o777)
    site.clients.hadoop_fs("-put", "-t", 16, spark_home() / "jars", "/spark")
    defaults = SMALL_SPARK | DYNAMIC | {"spark.yarn.jars": f"{site.hdfs.uri}/spark/*"}
    client = site.clients.start_spark(
        JOBS / "shuffle_then_wait.py", steps, user="ana", defaults=defaults
    )
    client.wait_until((steps / "shuffled").exists, "the shuffle")
    app = site.json("apps")["apps"][-1]["id"]
    [executor] = eventually(
        lambda: site.containers(app, state="COMPLETE"), "the executor's release"
    )
    [node] = [each for each in site.nodes if each.id == executor["node"]]

    [service] = services_on(node.host)
    os.kill(service, signal.SIGKILL)
    site.heddle("drain", node.host, "--timeout", "600")
    wait_for_state(site, node.id, "DECOMMISSIONING")
    (steps / "go").touch()
    done = client.finish()
    assert SUMS in done.stdout, done.stderr
    maps = [each.name.rpartition("-ana-")[0] for each in steps.glob("map-*")]
    assert maps == [f"map-{UIDS['ana']}"] * 4  # None ran again.
    assert site.containers(app)[-1]["node"] != node.id
    wait_for_state(site, node.id, "DECOMMISSIONED")
    assert "Started 1 remote fetches" in site.logs_afterwards(app)
    site.heddle("drain", "--cancel", node.host)
    eventually(lambda: listed_nodes(site)[node.id]["state"] == "RUNNING", "its return")
