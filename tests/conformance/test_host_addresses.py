"""Nodes that call themselves localhost, and files and commands that say 127.0.0.1."""

import getpass
import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hadoop_rpc import Connection, call_frame, field
from local_cluster import HEDDLE, is_alive, until_exists, wait_for

from .loopback_site import Node, Site, _agent_settings, free_port
from .process import Process
from .test_tracker_protocol import NORMAL, SHUT_DOWN, SIZE, TRACKER

RM = "yarn.resourcemanager."
INCLUDE, EXCLUDE = RM + "nodes.include-path", RM + "nodes.exclude-path"
SCRIPT = "net.topology.script.file.name"


@pytest.fixture
def site(tmp_path: Path) -> Iterator[Site]:
    started = Site(tmp_path)
    yield started
    started.stop()
    print(started.daemon_logs())


def give_file(site: Site, key: str, text: str) -> None:
    """Under a name that is relative to the configuration folder."""
    (site.conf / key).write_text(text + "\n")
    (site.conf / key).chmod(0o755)
    site.configure({key: key})


def register_stock_node(site: Site, host: str = "localhost") -> bytes:
    address = str(site.settings[RM + "resource-tracker.address"])
    with Connection(address, TRACKER).as_user("yarn") as tracker:
        return tracker.call("registerNodeManager", {1: {1: host, 2: 1}, 3: 2, 4: SIZE, 5: "3.4.2"})


def start_agent(site: Site, host: str = "localhost") -> Node:
    name = f"{host}:{free_port()}"
    settings = {"yarn.nodemanager.hostname": host, "yarn.nodemanager.address": name}
    node = site._new_node("agent", _agent_settings, settings)
    node.command = [HEDDLE, "agent", "--conf", node.conf]
    node.start()
    wait_for_node(site, node=name, state="RUNNING")
    return node


def wait_for_node(site: Site, **facts: str) -> dict:
    def matching() -> list[dict]:
        return [each for each in site.json("nodes")["nodes"] if facts.items() <= each.items()]

    return wait_for(matching, f"a node with {facts}")[0]


def lookup_failures(site: Site) -> str:
    return str([e for e in site.json("events")["events"] if e["kind"] == "node_lookup_failed"])


@pytest.mark.parametrize(
    ("key", "listed", "action"),
    [
        (INCLUDE, "127.0.0.1", NORMAL),
        (INCLUDE, "127.0.0.1:1", NORMAL),
        (INCLUDE, "127.0.0.9", SHUT_DOWN),
        (EXCLUDE, "127.0.0.1", SHUT_DOWN),
        (EXCLUDE, "127.0.0.9", NORMAL),
    ],
)
def test_a_list_decides_a_stock_nodes_first_call(site: Site, key, listed, action) -> None:
    give_file(site, key, listed)
    site.start_heddle_manager()
    answer = register_stock_node(site)
    assert field(answer, 3) == action
    assert action == NORMAL or b"127.0.0.1" in field(answer, 5)


def test_an_agent_is_matched_through_a_restart_and_a_reload(site: Site, tmp_path: Path) -> None:
    give_file(site, INCLUDE, "127.0.0.1")
    give_file(site, "net.topology.table.file.name", "127.0.0.1 /first")
    manager = site.start_heddle_manager()
    agent = start_agent(site)
    wait_for_node(site, state="RUNNING", rack="/first")
    app = site.heddle("run", "--detach", "--", *until_exists(tmp_path / "go")).stdout.strip()
    wait_for(lambda: site.json("status", app)["containers"], "a container")

    manager.terminate()
    site.start_heddle_manager()
    wait_for_node(site, state="RUNNING", rack="/first")
    give_file(site, "net.topology.table.file.name", "127.0.0.1 /second")
    site.heddle("reload")
    wait_for_node(site, state="RUNNING", rack="/second")
    (tmp_path / "go").touch()
    assert len(site.json("wait", app)["containers"]) == 1

    give_file(site, EXCLUDE, "127.0.0.1")
    site.heddle("reload")
    assert "exclude-path" in agent.process.finish().stderr
    wait_for_node(site, state="DECOMMISSIONED")


def test_a_graceful_refresh_drains_a_node_that_is_listed_by_address(
    site: Site, tmp_path: Path
) -> None:
    manager = site.start_heddle_manager()
    start_agent(site)
    app = site.heddle("run", "--detach", "--", *until_exists(tmp_path / "go")).stdout.strip()
    wait_for(lambda: site.json("status", app)["containers"], "a container")
    give_file(site, EXCLUDE, "127.0.0.1")
    protocol = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"
    with Connection(str(site.settings[RM + "admin.address"]), protocol) as admin:
        admin.as_user(getpass.getuser()).call("refreshNodes", {1: 2})  # Gracefully.
    wait_for_node(site, state="DECOMMISSIONING")
    manager.terminate()
    site.start_heddle_manager()
    wait_for_node(site, state="DECOMMISSIONING")
    assert "change that list" in site.heddle("drain", "--cancel", "127.0.0.1", status=1).stderr
    (tmp_path / "go").touch()
    assert len(site.json("wait", app)["containers"]) == 1
    wait_for_node(site, state="DECOMMISSIONED")


def test_drains_and_labels_take_a_name_or_an_address(site: Site) -> None:
    give_file(site, INCLUDE, "127.0.0.1")  # So the node is looked up before it is listed.
    manager = site.start_heddle_manager()
    start_agent(site)
    for host, label in (("localhost", "ssd"), ("127.0.0.1", "gpu")):
        site.heddle("label", host, label)
        wait_for_node(site, label=label)
    site.heddle("drain", "127.0.0.1")
    wait_for_node(site, state="DECOMMISSIONED")
    manager.terminate()
    site.start_heddle_manager()
    wait_for_node(site, state="DECOMMISSIONED", label="gpu")
    site.heddle("drain", "--cancel", "LOCALHOST")
    wait_for_node(site, state="RUNNING", label="gpu")


def test_a_script_gives_racks_and_runs_again_at_a_reload(site: Site) -> None:
    give_file(site, SCRIPT, '#!/bin/sh\nfor each; do echo "/of-$each"; done')
    manager = site.start_heddle_manager()
    start_agent(site)
    register_stock_node(site, "127.0.0.7")
    wait_for_node(site, rack="/of-127.0.0.1")
    wait_for_node(site, rack="/of-127.0.0.7")
    give_file(site, SCRIPT, "#!/bin/sh\necho moved")
    site.heddle("reload")
    wait_for(lambda: {each["rack"] for each in site.json("nodes")["nodes"]} == {"/moved"}, "racks")

    manager.terminate()
    give_file(site, SCRIPT, "#!/bin/sh\nexit 3")
    site.start_heddle_manager()
    wait_for(lambda: "exited with status 3" in lookup_failures(site), "the event")
    wait_for_node(site, state="RUNNING", rack="/moved")


def test_a_script_that_hangs_is_killed_and_delays_no_other_call(site: Site, tmp_path: Path) -> None:
    pid = tmp_path / "pid"
    give_file(site, SCRIPT, f"#!/bin/sh\nsleep 300 &\necho $! >{pid}.new; mv {pid}.new {pid}; wait")
    site.configure({"heddle.topology.script-timeout-ms": 3000})
    site.start_heddle_manager()
    with ThreadPoolExecutor(1) as thread:
        registration = thread.submit(register_stock_node, site)
        wait_for(pid.exists, "the script")
        assert site.json("nodes")["nodes"] == []
        assert field(registration.result(), 3) == NORMAL
    wait_for_node(site, rack="/default-rack")
    wait_for(lambda: "killed after 3 s" in lookup_failures(site), "the event")
    wait_for(lambda: not is_alive(int(pid.read_text())), "the end of the script's child")


def start_manager_with_hosts(site: Site, hosts: str | None) -> Process:
    """It has no name server, and `site.dir`/hosts for /etc/hosts. With None, lookups never end."""
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("this account cannot make a mount namespace")
    (site.dir / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    if hosts is None:
        os.mkfifo(site.dir / "hosts")
    else:
        (site.dir / "hosts").write_text(hosts)
    binds = "".join(f"mount --bind $0/{f} /etc/{f} && " for f in ("hosts", "nsswitch.conf"))
    command = [*private, "sh", "-c", f'{binds} exec "$1" manager', site.dir, HEDDLE]
    manager = site._start("manager", command)
    manager.wait_for_output("listening for")
    return manager


def test_names_that_never_resolve_hold_up_only_their_own_nodes(site: Site) -> None:
    give_file(site, EXCLUDE, "127.0.0.9")
    manager = start_manager_with_hosts(site, None)
    address = str(site.settings[RM + "resource-tracker.address"])
    with Connection(address, TRACKER).as_user("yarn") as tracker:
        for n in range(1, 41):  # More than there are threads of any kind.
            request = {1: {1: f"slow{n}", 2: 1}, 3: 2, 4: SIZE, 5: "3.4.2"}
            tracker.send(call_frame(n, "registerNodeManager", request, TRACKER))
        agent = site.start_heddle_agent()
        assert site.heddle("run", "--", "echo", "served").stdout == "served\n"
        site.heddle("reload")
        assert [each["node"] for each in site.json("nodes")["nodes"]] == [agent.id]
        manager.terminate()
    assert manager.finish().returncode == 0


def test_a_proxys_host_name_is_resolved_at_the_start_and_at_a_reload(site: Site) -> None:
    site.configure({"hadoop.proxyuser.livy.users": "ana", "hadoop.proxyuser.livy.hosts": "edge"})
    start_manager_with_hosts(site, "127.0.0.1 edge\n")
    as_proxy = {"HADOOP_USER_NAME": "livy", "HADOOP_PROXY_USER": "ana"}
    site.heddle("run", "--detach", "--", "true", env=as_proxy)
    (site.dir / "hosts").write_text("127.0.0.8 edge\n")
    site.heddle("reload")
    refusal = site.heddle("run", "--detach", "--", "true", env=as_proxy, status=1).stderr
    assert "hadoop.proxyuser.livy.hosts" in refusal


def test_a_member_outlasts_the_loss_of_its_name(site: Site) -> None:
    give_file(site, INCLUDE, "127.0.0.7")
    manager = start_manager_with_hosts(site, "127.0.0.7 worker\n")
    assert field(register_stock_node(site, "worker"), 3) == NORMAL
    site.heddle("run", "--detach", "--", "true")  # So the node's record is committed too.
    manager.terminate()

    manager = start_manager_with_hosts(site, "")
    wait_for(lambda: "worker does not resolve" in lookup_failures(site), "the event")
    assert field(register_stock_node(site, "worker"), 3) == NORMAL
    assert field(register_stock_node(site, "stranger"), 3) == SHUT_DOWN
    manager.terminate()

    # It has moved, and the list with it. What was stored must not decide.
    give_file(site, INCLUDE, "127.0.0.8")
    manager = start_manager_with_hosts(site, "127.0.0.8 worker\n")
    assert field(register_stock_node(site, "worker"), 3) == NORMAL
    assert "left the cluster" not in manager.stderr()
