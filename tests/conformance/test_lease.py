"""A leader that cannot show that it still leads preempts nothing, though its agents obey it."""

from pathlib import Path

import pytest
from hadoop_files import capacity_scheduler, write_folder
from local_cluster import is_alive, until_exists, wait_for

from .ha_site import HaSite, frozen
from .relay import Relay

pytestmark = pytest.mark.slow

MONITOR = "yarn.resourcemanager.monitor.capacity.preemption."
# With the default timeout of 10 s, the lease ends after 5 s and the session after 9 to 10 s. So a
# kill falls due between the two.
SETTINGS = {
    "hadoop.zk.timeout-ms": 10_000,
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    MONITOR + "max_wait_before_kill": 7000,
    MONITOR + "monitoring_interval": 200,
    MONITOR + "total_preemption_per_round": 1,
    MONITOR + "natural_termination_factor": 1,
}


@pytest.fixture
def site(start_ha_site) -> HaSite:
    site = start_ha_site(SETTINGS)
    write_folder(site.conf, {"capacity-scheduler.xml": capacity_scheduler({"hog": 50, "late": 50})})
    return site


def make_a_kill_due(site: HaSite, folder: Path) -> tuple[list[int], str]:
    """The processes that fill an agent which knows only rm1, and the job that is owed room."""
    site.start_heddle_agent({"yarn.resourcemanager.ha.rm-ids": "rm1"})
    *shell, script, gate = until_exists(folder / "finish")
    pids = folder / "pids"
    site.submit("--queue", "hog", "-n", 4, "--", *shell, f"echo $$ >>{pids}; {script}", gate)
    wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 4, "a full node")
    return list(map(int, pids.read_text().split())), site.submit("--queue", "late", "--", "true")


def test_a_leader_that_is_cut_off_preempts_only_once_it_leads_again(
    site: HaSite, zookeeper, tmp_path: Path
) -> None:
    with Relay(zookeeper.address) as relay:
        site.start_manager("rm1", f"hadoop.zk.address={relay.address}")
        hogs, late = make_a_kill_due(site, tmp_path)
        relay.silent = True
        site.wait_until_stands_by("rm1", "ZooKeeper")
        assert all(map(is_alive, hogs))
        relay.silent = False
        site.heddle("wait", late)
        assert not all(map(is_alive, hogs))


def test_a_frozen_leader_preempts_nothing_when_it_wakes(site: HaSite, tmp_path: Path) -> None:
    site.start_both()
    hogs, _ = make_a_kill_due(site, tmp_path)
    with frozen(site.managers["rm1"].pid):
        site.wait_until_leads("rm2")
    site.wait_until_stands_by("rm1", "rm2 leads")
    assert all(map(is_alive, hogs))
    assert "preempt" not in site.managers["rm1"].stderr().lower()
