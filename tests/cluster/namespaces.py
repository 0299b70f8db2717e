"""Machines on a network of their own: a namespace each, joined by a bridge in an outer one."""

import os
import subprocess
from pathlib import Path

from local_cluster import wait_for

SUBNET = "10.77.0"
# What a machine has in `unheard` it drops, so a partition may be one-way.
FILTER = """
table ip partitions {
  set unheard { type ipv4_addr; }
  chain input { type filter hook input priority 0; ip saddr @unheard drop; }
}
"""


def isolated(*command: object) -> list[str]:
    """Runs a command with no network, as root of namespaces whose processes all end with it."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    # The shell stays, as the first process, to reap orphans. In the caller's session, a paused
    # process would get SIGHUP when the shell that started the tests ends.
    return [*unshare, "setsid", "bash", "-c", '"$@"; exit $?', "init", *map(str, command)]


def run(*command: str, script: str) -> None:
    subprocess.run(command, input=script, text=True, check=True)


class Machine:
    def __init__(self, address: str, entry: list[str]) -> None:
        self.address = address
        self.entry = entry  # Goes before a command that is to run there.
        run(*entry, "nft", "--file", "-", script=FILTER)

    def stop_hearing(self, addresses: set[str]) -> None:
        """Hears all others again."""
        script = "flush set ip partitions unheard\n"
        script += "".join(f"add element ip partitions unheard {{ {each} }}\n" for each in addresses)
        run(*self.entry, "nft", "--file", "-", script=script)


class Network:
    """Only for a process that isolated() has started, which becomes the machine `outer`."""

    def __init__(self) -> None:
        links = subprocess.check_output(["ip", "-oneline", "link", "show", "up"], text=True)
        assert not links, "this is not a new network namespace, and must not be changed"
        script = "link set lo up\nlink add name switch type bridge\nlink set switch up\n"
        run("ip", "-batch", "-", script=f"{script}address add {SUBNET}.1/24 dev switch\n")
        self.outer = Machine(f"{SUBNET}.1", [])
        self._holders: list[subprocess.Popen[bytes]] = []

    def add_machine(self) -> Machine:
        holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        self._holders.append(holder)
        namespace = Path(f"/proc/{holder.pid}/ns/net")
        wait_for(lambda: namespace.readlink() != Path("/proc/self/ns/net").readlink(), "unshare")
        number = 10 + len(self._holders)
        script = f"link add name port{number} type veth peer name eth0 netns {holder.pid}\n"
        run("ip", "-batch", "-", script=f"{script}link set port{number} master switch up\n")
        entry = ["nsenter", f"--net={namespace}"]
        script = f"link set lo up\nlink set eth0 up\naddress add {SUBNET}.{number}/24 dev eth0\n"
        run(*entry, "ip", "-batch", "-", script=script)
        return Machine(f"{SUBNET}.{number}", entry)
