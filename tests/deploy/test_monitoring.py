"""deploy/monitoring, in a real Prometheus that scrapes a cluster in which preemption happens."""

import json
import math
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from local_cluster import PATIENCE_S, Cluster, http_get, until_exists, wait_for
from prometheus_server import Prometheus, running_prometheus

from .debian_guest import run

ROOT = Path(__file__).parents[2]
MONITORING = ROOT / "deploy/monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
QUEUES = "yarn.scheduler.capacity.root."
PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption."
SETTINGS = {
    QUEUES + "queues": "etl,adhoc",
    QUEUES + "etl.capacity": 50,
    QUEUES + "etl.queues": "nightly",
    QUEUES + "etl.nightly.capacity": 100,
    QUEUES + "etl.nightly.user-limit-factor": 2,
    QUEUES + "adhoc.capacity": 50,
    "yarn.resourcemanager.scheduler.class": "CapacityScheduler",
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    PREEMPTION + "max_wait_before_kill": 500,
    PREEMPTION + "monitoring_interval": 500,
    PREEMPTION + "total_preemption_per_round": 1,
    PREEMPTION + "natural_termination_factor": 1,
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("up"), 2, "memory=2g,vcores=2", SETTINGS) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def prometheus(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Prometheus]:
    """With the shipped files, but for the manager's address and the pace."""
    folder = tmp_path_factory.mktemp("prometheus")
    manager = cluster.description()["web"].removeprefix("http://")
    scrape = (MONITORING / "prometheus.yml").read_text().replace("127.0.0.1:8088", manager)
    (folder / "prometheus.yml").write_text(re.sub(r"_interval: \d+s", "_interval: 2s", scrape))
    shutil.copy(MONITORING / "alerts.yml", folder)
    with running_prometheus(folder) as server:
        task = ["--", *until_exists(folder / "never")]
        cluster.wait_until_running(cluster.submit("--queue", "nightly", "-n", 4, *task), 4)
        wait_for(lambda: server.value("sum(up)") == 3, "the manager and both agents")
        wait_for(lambda: server.value("heddle_preempted_containers_total") == 0, "the queues")
        cluster.wait_until_running(cluster.submit("--queue", "adhoc", "-n", 2, *task), 2)
        wait_for(lambda: server.value("sum(heddle_preempted_containers_total)") == 2, "victims")
        yield server


def rules(prometheus: Prometheus) -> list[dict[str, str]]:
    return [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]


def wait_for_data(prometheus: Prometheus, query: str) -> None:
    def has_numbers() -> bool:
        return any(math.isfinite(float(each["value"][1])) for each in prometheus.series(query))

    wait_for(has_numbers, query)


def test_every_alert_passes_a_unit_test_and_has_a_remedy() -> None:
    run("promtool", "check", "config", MONITORING / "prometheus.yml")
    run("promtool", "test", "rules", MONITORING / "alerts_test.yml")
    alerts = set(re.findall(r"- alert: (\w+)", (MONITORING / "alerts.yml").read_text()))
    firing = re.findall(r"- alertname: (\w+)", (MONITORING / "alerts_test.yml").read_text())
    remedies = re.findall(r"\| `(Heddle\w+)` \|", (ROOT / "docs/guides/monitoring.md").read_text())
    assert alerts == set(firing) == set(remedies)


def test_both_daemons_are_discovered_and_their_metrics_are_clean(
    cluster: Cluster, prometheus: Prometheus
) -> None:
    targets = prometheus.api("targets")["activeTargets"]
    nodes = [agent["node"] for agent in cluster.description()["agents"]]
    assert sorted(each["labels"].get("node", "") for each in targets) == ["", *sorted(nodes)]
    for target in targets:
        text = http_get(target["scrapeUrl"])
        check = ["promtool", "check", "metrics"]
        subprocess.run(check, input=text, text=True, timeout=PATIENCE_S, check=True)


def test_every_query_of_the_dashboard_returns_data(prometheus: Prometheus) -> None:
    variables = {each["name"]: each for each in DASHBOARD["templating"]["list"]}
    values = {"cluster": "heddle", "queue": variables["queue"]["allValue"]}
    values |= {"__rate_interval": "30m", "__range": "3h"}

    def filled(query: str) -> str:
        return re.sub(r"\$(\w+)", lambda name: values[name[1]], query)

    queries = [each["expr"] for panel in DASHBOARD["panels"] for each in panel.get("targets", [])]
    assert len(queries) > 30
    for query in queries:
        wait_for_data(prometheus, filled(query).removesuffix(" or vector(0)"))
    for name, expected in (("cluster", "heddle"), ("queue", "root.etl.nightly")):
        selector, label = re.findall(r"label_values\((.*), (\w+)\)", variables[name]["query"])[0]
        assert expected in [each["metric"][label] for each in prometheus.series(filled(selector))]


def test_every_series_that_an_alert_reads_exists(prometheus: Prometheus) -> None:
    for rule in rules(prometheus):
        selectors = re.findall(r"\b(?:heddle_\w+|up\b)(?:{.*?})?", rule["query"])
        assert selectors, rule
        for selector in selectors:
            wait_for_data(prometheus, f"{selector} and on (cluster) up{{cluster='heddle'}}")
    wait_for(lambda: {rule["health"] for rule in rules(prometheus)} == {"ok"}, "each rule to run")
    assert [rule["name"] for rule in rules(prometheus) if rule["state"] == "firing"] == []


def test_the_documented_queries_run_and_a_parent_counts_its_leaves_first_victims(
    prometheus: Prometheus,
) -> None:
    page = (ROOT / "docs/reference/metrics.md").read_text()
    for query in re.findall(r"\? \| `(.*)` \|", page):
        prometheus.series(query)
    (of_a_parent,) = re.findall(r"`(sum\(increase\(heddle_preempted.*)`", page)
    # increase() extrapolates by up to a scrape at each end.
    wait_for(lambda: 2 <= (prometheus.value(of_a_parent) or 0) <= 3, "etl's two victims")
