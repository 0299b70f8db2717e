"""A node's own log names the faults in its keys."""

from conftest import StartCluster


def test_an_agent_warns_of_its_own_keys_and_of_no_others(start_cluster: StartCluster) -> None:
    own, managers = "yarn.nodemanager.log.retain-second", "yarn.scheduler.minimum-alocation-mb"
    cluster = start_cluster(nodes=1, settings={own: 60, managers: 512})
    log = (cluster.dir / "agent-1/agent.log").read_text()
    assert own in log and managers not in log
    assert managers in (cluster.dir / "manager/manager.log").read_text()
