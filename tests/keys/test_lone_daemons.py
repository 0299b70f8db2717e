"""Keys that `heddle up` sets for itself, and so cannot demonstrate."""

import socket
from pathlib import Path

import pytest
from hadoop_files import write_folder
from local_cluster import Commands, wait_for
from root_agent import DISK_CHECK, needs_root, root_agent
from separate_daemons import agent_options, free_addresses
from test_node_health import OFTEN, fill, wait_for_report


def test_an_agents_keys_give_its_name_size_and_place(tmp_path: Path) -> None:
    manager, bound = free_addresses("127.0.6.1", 2)
    host, _, port = bound.partition(":")
    settings = {
        "heddle.manager.agent-address": manager,
        "yarn.nodemanager.address": f"0.0.0.0:{port}",
        "yarn.nodemanager.webapp.address": "127.0.6.2:0",
        "yarn.nodemanager.hostname": "127.0.6.2",
        "yarn.nodemanager.bind-host": host,
        "yarn.nodemanager.resource.cpu-vcores": 37,
    }
    commands = Commands(write_folder(tmp_path / "conf", {}))
    try:
        words = agent_options(tmp_path / "node", bound, 1)
        agent = commands.start("agent", *words, *(f"--set={k}={v}" for k, v in settings.items()))
        said = next(line for line in agent.stderr if "offers" in line)
        assert f"127.0.6.2:{port} offers 1 GiB, 37 vcores" in said
        socket.create_connection((host, int(port))).close()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.6.2", int(port)))
    finally:
        commands.stop()


@needs_root
def test_a_full_disk_is_good_again_only_at_the_high_mark(tmp_path: Path) -> None:
    with root_agent(tmp_path) as agent:
        disk = agent.small_disk("marks")
        marks = {
            DISK_CHECK + "min-free-space-per-disk-mb": 1,
            DISK_CHECK + "min-free-space-per-disk-watermark-high-mb": 3,
        }
        agent.start(OFTEN | marks | {"yarn.nodemanager.local-dirs": disk})
        ballast = fill(agent, disk, 3500)
        wait_for_report(agent, "has less than 3 MiB free")
        ballast.unlink()
        wait_for(lambda: agent.report()["state"] == "RUNNING", "the disk to be good")
