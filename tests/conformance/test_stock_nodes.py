"""Stock NodeManagers under Heddle's manager, beside an agent."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from local_cluster import wait_for

from .clients import Clients
from .ha_site import HaSite
from .loopback_site import Node, Site
from .process import JAVA_PATIENCE_S, Process
from .stock_jobs import (
    aggregated_logs,
    count_words,
    listed_nodes,
    submit_shell_master,
    wait_for_state,
)

pytestmark = pytest.mark.slow

SPARK_JOB = """
import pathlib, sys, time
from pyspark import SparkContext

folder = pathlib.Path(sys.argv[1])

def after_the_restart(number):
    (folder / "waiting").touch()
    deadline = time.time() + 900
    while not (folder / "restarted").exists() and time.time() < deadline:
        time.sleep(0.2)
    return number % 3, number

numbers = SparkContext().parallelize(range(100), 4)
print("sums", sorted(numbers.map(after_the_restart).reduceByKey(lambda a, b: a + b).collect()))
"""


@dataclass
class Mixed:
    site: Site
    manager: Process
    stock: list[Node]
    agent: Node
    clients: Clients

    def containers(self, application: str) -> list[dict]:
        return self.site.json("status", application)["containers"]


@pytest.fixture(scope="module")
def mixed(start_site, start_clients) -> Mixed:
    # Keys roll many times during these tests.
    rolls = "yarn.resourcemanager.{}-tokens.master-key-rolling-interval-secs"
    site = start_site(settings={rolls.format(tokens): 90 for tokens in ("container", "nm")})
    manager = site.start_heddle_manager()
    # Neither has room for a whole job.
    size = {"yarn.nodemanager.resource.memory-mb": 2048}
    stock = [site.start_node_manager(size, wait=False) for _ in range(2)]
    agent = site.start_heddle_agent()
    for node in stock:
        node.wait_until_registered()
        wait_for_state(site, node.id, "RUNNING")
    return Mixed(site, manager, stock, agent, start_clients(site.conf))


def test_both_kinds_are_listed_and_tasks_run_on_agents_only(mixed):
    nodes = listed_nodes(mixed.site)
    assert nodes[mixed.agent.id]["kind"] == "agent"
    for node in mixed.stock:
        assert (nodes[node.id]["kind"], nodes[node.id]["version"]) == ("stock", "3.4.2")
        assert nodes[node.id]["capacity"] == {"memory-mb": 2048, "vcores": 4}
    application = mixed.site.heddle("run", "--detach", "-n", 8, "--", "true").stdout.strip()
    mixed.site.heddle("wait", application)
    assert {each["node"] for each in mixed.containers(application)} == {mixed.agent.id}


def test_a_word_count_shuffles_between_stock_nodes_and_leaves_only_its_logs(mixed, tmp_path):
    application = count_words(mixed.clients, tmp_path, maps=2, reducers=2)
    nodes = [node.id for node in mixed.stock]
    logs = aggregated_logs(mixed.site, mixed.clients, application, nodes)
    assert "MRAppMaster" in logs and "about to shuffle output of map" in logs
    assert {each["node"] for each in mixed.containers(application)} == set(nodes)
    wait_for(
        lambda: (
            "Log Aggregation Status : SUCCEEDED"
            in mixed.clients.yarn("application", "-status", application).stdout
        ),
        "the nodes' reports",
        JAVA_PATIENCE_S,
    )
    for node in mixed.stock:
        wait_for(lambda n=node: not list(n.dir.glob(f"work/**/{application}")), "the clean-up")
        assert listed_nodes(mixed.site)[node.id]["guaranteed_containers"] == 0


def test_yarn_logs_reads_a_masters_log_while_it_runs_and_afterwards(mixed, tmp_path):
    started = tmp_path / "started"
    application = submit_shell_master(
        mixed.site.web, f"echo $((6 * 7))nd; touch {started}; sleep 900"
    )
    wait_for(started.exists, "the master", JAVA_PATIENCE_S)
    logs = ("logs", "-applicationId", application, "-am", 1, "-log_files", "stdout")
    assert "42nd" in mixed.clients.yarn(*logs).stdout
    mixed.site.heddle("kill", application)
    nodes = [each["node"] for each in mixed.containers(application)]
    aggregated_logs(mixed.site, mixed.clients, application, nodes)
    assert "42nd" in mixed.clients.yarn(*logs).stdout


def test_spark_keeps_its_containers_through_a_restart_of_the_manager(mixed, tmp_path):
    def held() -> int:
        return sum(listed_nodes(mixed.site)[n.id]["guaranteed_containers"] for n in mixed.stock)

    (tmp_path / "job.py").write_text(SPARK_JOB)
    spark = mixed.clients.start_spark(
        "--conf", "spark.yarn.tags=heddle-stock-nodes", tmp_path / "job.py", tmp_path
    )
    spark.wait_until((tmp_path / "waiting").exists, "the first task")
    application = mixed.site.json("apps")["apps"]
    application = next(each["id"] for each in application if each["state"] == "RUNNING")
    before = {each["id"] for each in mixed.containers(application)}
    assert len(before) == held() == 3

    mixed.manager.stop()
    mixed.manager = mixed.site.start_heddle_manager()
    for node in mixed.stock:
        wait_for_state(mixed.site, node.id, "RUNNING")
    assert held() == 3
    (tmp_path / "restarted").touch()
    assert spark.finish().returncode == 0
    assert "sums [(0, 1683), (1, 1617), (2, 1650)]" in spark.stdout()
    mixed.site.heddle("wait", application)
    assert {each["id"] for each in mixed.containers(application)} == before
    wait_for(lambda: held() == 0, "the containers' release")


def test_a_stock_node_follows_the_leader_and_keeps_its_container(start_ha_site, tmp_path):
    site: HaSite = start_ha_site({"hadoop.zk.timeout-ms": 10_000})
    site.start_both()
    node = site.start_node_manager()
    pids = tmp_path / "pids"
    application = submit_shell_master(site.web_of("rm1"), f"echo $$ >>{pids}; sleep 600")
    containers = site.running(application, 1)
    pid = wait_for(lambda: pids.exists() and pids.read_text().strip(), "the master's process")

    site.crash("rm1")
    site.wait_until_leads("rm2")
    assert wait_for_state(site, node.id, "RUNNING")["guaranteed_containers"] == 1
    assert site.running(application, 1) == containers
    assert pids.read_text().split() == [pid] and Path(f"/proc/{pid}").exists()
    site.heddle("kill", application)
    wait_for(lambda: not Path(f"/proc/{pid}").exists(), "the new leader to stop it")


def test_a_launch_that_the_node_refuses_fails_with_its_reason(mixed):
    application = submit_shell_master(mixed.site.web, "true", services=("absent_shuffle",))
    mixed.site.heddle("wait", application, status=1)
    diagnostics = mixed.site.json("status", application)["diagnostics"]
    assert "refused its launch" in diagnostics and "absent_shuffle does not exist" in diagnostics


def test_a_stock_node_drains_comes_back_and_shuts_down(mixed):
    node = mixed.stock[1]
    mixed.site.heddle("drain", node.host)
    wait_for_state(mixed.site, node.id, "DECOMMISSIONED")
    mixed.site.heddle("drain", node.host, "--cancel")
    wait_for_state(mixed.site, node.id, "RUNNING")
    node.process.terminate()
    wait_for_state(mixed.site, node.id, "SHUTDOWN")


def test_heddle_logs_reads_a_stock_nodes_logs_there_and_then_from_the_aggregate(mixed):
    gate = mixed.site.dir / "logs-gate"
    script = f"seq 300000; until [ -e {gate} ]; do sleep 0.2; done"
    application = submit_shell_master(mixed.site.web, script)
    expected = "".join(f"{number}\n" for number in range(1, 300001))

    def output() -> str:
        return mixed.site.heddle(
            "logs", application, "--task", 0, "--file", "stdout", status=None
        ).stdout

    wait_for(lambda: output() == expected, "the node's log", JAVA_PATIENCE_S)
    [container] = mixed.containers(application)
    mixed.site.heddle("kill", application)
    aggregated_logs(mixed.site, mixed.clients, application, [container["node"]])
    wait_for(lambda: not list(mixed.site.dir.glob(f"node-*/logs/{application}")), "the cleaning")
    assert output() == expected
