"""The name that an agent takes when no key gives it one."""

import re
import subprocess
from pathlib import Path

import pytest
from local_cluster import HEDDLE, PATIENCE_S
from namespaces import isolated

# On a network of its own, with the host name and the hosts file that the test gives it.
SCRIPT = """
ip link set lo up; hostname "$1"; mount --bind "$2/hosts" /etc/hosts
"$0" agent --conf "$2" --set yarn.nodemanager.recovery.dir="$2/node" \
  --set heddle.agent.cgroup=off --set heddle.agent.use-own-account=true $3 2> "$2/agent.log" &
"$0" manager --conf "$2" --set heddle.manager.state-dir="$2/manager" 2> /dev/null &
until grep -qs Registered "$2/agent.log"; do sleep 0.05; done
"""


def name_taken(folder: Path, hosts: str, *options: str) -> str:
    (folder / "hosts").write_text(hosts + "\n127.0.0.1 localhost\n")
    (folder / "agent.log").unlink(missing_ok=True)
    script = ["sh", "-ec", SCRIPT, HEDDLE, "loom", folder, " ".join(options)]
    command = isolated("unshare", "--uts", "--mount", *script)
    subprocess.run(command, check=True, timeout=PATIENCE_S)
    return re.findall(r"The node (\S+) offers", (folder / "agent.log").read_text())[0]


@pytest.mark.parametrize(
    ("hosts", "name"),
    [
        ("127.0.1.1 loom.mill.test loom", "loom.mill.test"),
        ("127.0.1.1 loom.mill.test\n127.0.1.1 loom", "loom.mill.test"),
        ("127.0.0.1 localhost loom", "loom"),
        ("", "loom"),
    ],
)
def test_a_new_agent_takes_its_canonical_name(tmp_path: Path, hosts: str, name: str) -> None:
    assert name_taken(tmp_path, hosts) == f"{name}:8041"


def test_an_agent_keeps_the_name_of_its_records_until_a_key_gives_another(tmp_path: Path) -> None:
    canonical = "127.0.1.1 loom.mill.test loom"
    assert name_taken(tmp_path, "") == "loom:8041"
    assert name_taken(tmp_path, canonical) == "loom:8041"
    key = "--set=yarn.nodemanager.hostname=loom.mill.test"
    assert name_taken(tmp_path, canonical, key) == "loom.mill.test:8041"
