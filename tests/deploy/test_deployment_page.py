"""docs/guides/deployment.md's own commands, on three Debian roots in namespaces of their own.

Only systemctl and scp are stand-ins.
"""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from local_cluster import wait_for

from .debian_guest import run

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/guides/deployment.md"
ADDRESSES = {"manager": "10.0.0.1", "node1": "10.0.0.11", "node2": "10.0.0.12"}
PLACES = {
    "# On every machine": ["manager", "node1", "node2"],
    "# On the manager": ["manager"],
    "# On each node": ["node1", "node2"],
}
SCP = '#!/bin/bash\nexec cp "${@:1:$#-1}" "/machines/${3/:/}"\n'
BOOT = """set -e; hostname "$1"; ip link set lo up
mount --bind /dev "$0/dev"; mount -t proc proc "$0/proc"; mount --bind "$0/.." "$0/machines"
echo up; exec chroot "$0" bash -c 'sleep 1800 & wait'"""


class Machine:
    def __init__(self, name: str, root: Path, stack: ExitStack) -> None:
        self.root = root
        # As Debian's installer writes it: a machine's own name is a loopback address.
        hosts = {**ADDRESSES, name: "127.0.1.1", "localhost": "127.0.0.1"}
        (root / "etc/hosts").write_text("".join(f"{ip} {host}\n" for host, ip in hosts.items()))
        (root / "machines").mkdir()
        tools = root / "usr/local/bin"
        shutil.copy(Path(__file__).with_name("systemctl_stand_in.sh"), tools / "systemctl")
        (tools / "scp").write_text(SCP)
        run("chmod", "+x", tools / "scp", tools / "systemctl")
        unshare = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child"]
        outer = subprocess.Popen([*unshare, "sh", "-c", BOOT, root, name], stdout=subprocess.PIPE)
        stack.enter_context(outer)
        stack.callback(outer.kill)
        assert outer.stdout.readline() == b"up\n"
        self.pid = run("pgrep", "--parent", outer.pid).strip()

    def network(self, *command: object) -> str:
        """Runs a program of the host's, on this machine's network."""
        return run("nsenter", "--target", self.pid, "--net", *command)

    def shell(self, script: str) -> str:
        enter = ["nsenter", "--target", self.pid, "--net", "--uts", "--mount", "--pid"]
        login = ["chroot", self.root, "env", "-i", "--chdir=/root", "HOME=/root", "bash", "--login"]
        return run(*enter, *login, "-e", "-c", script)

    def logs(self) -> str:
        return "".join(log.read_text() for log in self.root.glob("var/log/heddle-*.log"))


def connect(machines: dict[str, Machine]) -> None:
    manager = machines["manager"]
    manager.network("ip", "link", "add", "eth0", "type", "bridge")
    for name, machine in machines.items():
        if machine is not manager:
            peer = ["type", "veth", "peer", "name", "eth0", "netns", machine.pid]
            manager.network("ip", "link", "add", name, "up", "master", "eth0", *peer)
        machine.network("ip", "address", "add", f"{ADDRESSES[name]}/24", "dev", "eth0")
        machine.network("ip", "link", "set", "eth0", "up")


def test_the_page_gives_a_manager_and_two_agents_over_tls(debian_root: Path) -> None:
    with ExitStack() as stack:
        machines = {}
        for name in ADDRESSES:
            run("cp", "--archive", debian_root, debian_root.with_name(name))
            machines[name] = Machine(name, debian_root.with_name(name), stack)
            stack.callback(lambda each=machines[name]: print(each.logs()))
        connect(machines)
        manager, node1, _ = machines.values()

        printed = ""
        for block in re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL):
            for name in PLACES[block.splitlines()[0]]:
                printed += machines[name].shell(block)
        print(printed)
        assert "warning" not in manager.shell("heddle check 2>&1")
        assert re.search(r"^hello from node[12]$", printed, re.MULTILINE)

        def states() -> dict[str, str]:
            nodes = json.loads(node1.shell("heddle nodes --json"))["nodes"]
            return {node["node"]: node["state"] for node in nodes}

        wait_for(lambda: states() == {"node1:8041": "RUNNING", "node2:8041": "RUNNING"}, "nodes")
        for host, other in (("node1", "node2"), ("node2", "node1")):
            assert manager.shell(f"cd /; heddle run --exclude {other} -- hostname") == f"{host}\n"

        tls = node1.root / "etc/heddle/tls"
        handshake = node1.network(
            *("openssl", "s_client", "-connect", "10.0.0.1:8036", "-verify_return_error"),
            *("-verify_hostname", "manager", "-CAfile", tls / "authority.crt"),
            *("-cert", tls / "node.crt", "-key", tls / "node.key"),
        )
        assert "Verification: OK" in handshake
        curl = ["curl", "--silent", "--fail", "--noproxy", "*"]
        discovery = node1.network(*curl, "-H", "Host: manager", "10.0.0.1:8088/api/v1/discovery")
        assert sorted(each["targets"] for each in json.loads(discovery)) == [
            ["node1:8042"],
            ["node2:8042"],
        ]
        assert "heddle_agent_registered 1" in manager.network(*curl, "10.0.0.12:8042/metrics")
