"""The benchmark's load, which checks every grant, against a real manager. Nothing here is timed."""

import json
from dataclasses import replace

import pytest
from local_cluster import http_get, wait_for

from .hadoop_load import Load
from .managers import HeddleManager, Tuning
from .trial import restart_seconds
from .workloads import LARGE, SATURATED

# Enough nodes and applications that their figures are paced.
WORKLOAD = replace(LARGE.scaled(250), containers=20)
PATIENCE_S = 300


@pytest.fixture
def manager(tmp_path):
    with HeddleManager(tmp_path, WORKLOAD, Tuning()) as started:
        yield started


def test_every_container_is_granted_once_and_the_nodes_figures_follow(manager):
    with Load(manager, WORKLOAD) as load:
        assert load.wave(PATIENCE_S)["containers"] == 250 * 20

        def nodes_are_empty():
            nodes = json.loads(http_get(manager.web + "/ws/v1/cluster/nodes"))["nodes"]["node"]
            return [(each["state"], each["numContainers"]) for each in nodes] == [
                ("RUNNING", 0)
            ] * 250

        wait_for(nodes_are_empty, "the nodes' last figures")
    restart_seconds(manager, WORKLOAD)
    assert manager.live_applications() == 250 + 1


@pytest.mark.slow
def test_a_full_cluster_is_preempted_until_each_starved_queue_has_its_guarantee(tmp_path):
    workload = SATURATED.scaled(250)
    with HeddleManager(tmp_path, workload, Tuning()) as manager, Load(manager, workload) as load:
        wave = load.wave(PATIENCE_S)
    assert wave["never_served"] == 0
    assert wave["preempted"] > wave["containers"] / 4
