"""The .deb in a clean Debian 12 under QEMU: its units, from installing to a reboot and a purge."""

import json
import re
import shutil
from pathlib import Path

import pytest

from .debian_guest import boot, make_disk, root_ready_for

pytestmark = pytest.mark.slow

UNIT = """[Unit]
After=multi-user.target
[Service]
ExecStart=/bin/bash /guest_scenario.sh
StandardOutput=tty
"""


@pytest.fixture(scope="module")
def guest(package: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """The scenario's findings, by name."""
    folder = tmp_path_factory.mktemp("debian")
    findings: dict[str, str] = {}
    try:
        root = root_ready_for(package, folder / "root")
        shutil.copy(Path(__file__).with_name("guest_scenario.sh"), root)
        units = root / "etc/systemd/system"
        (units / "scenario.service").write_text(UNIT)
        (units / "multi-user.target.wants/scenario.service").symlink_to("../scenario.service")
        disk = make_disk(root, folder / "disk")
        for _ in range(2):
            console = boot(disk)
            print(console)
            findings |= dict(re.findall(r"@([a-z-]+) (.*)", console))
            assert findings.pop("finished", None), console
    finally:
        shutil.rmtree(folder)
    return findings


def test_nothing_starts_until_the_operator_asks(guest: dict[str, str]) -> None:
    assert guest["started-unasked"].split() == ["inactive", "inactive"]


def test_the_manager_has_an_account_of_its_own_and_no_privilege(guest: dict[str, str]) -> None:
    assert guest["manager"].split() == [f"CapEff:{0:016}", "NoNewPrivs:1", "Seccomp:2", "heddle"]
    assert "reload" in guest["events"]


def test_the_pages_are_served_and_the_agent_is_ready(guest: dict[str, str]) -> None:
    assert guest["page"].startswith("HTTP/1.1 200") and "text/html" in guest["page"]
    assert guest["agent-ready"].startswith("HTTP/1.1 200")


def test_two_users_jobs_run_under_their_own_accounts_in_cgroups(guest: dict[str, str]) -> None:
    assert guest["owners"].split() == ["ana", "ben"]
    assert guest["ana-log"] == "ana"
    assert "/heddle-containers.service/containers/container_" in guest["cgroup"]


@pytest.mark.parametrize(
    ("event", "replaced"), [("restart", [False, True]), ("reinstall", [True, True])]
)
def test_containers_run_on(guest: dict[str, str], event: str, replaced: list[bool]) -> None:
    ana, ben = guest["tasks"].split()
    assert guest[event].split() == ["ran", ana, ben]
    manager, agent, next_manager, next_agent = guest[f"{event}-daemons"].split()
    assert [manager != next_manager, agent != next_agent] == replaced


def test_reinstalling_keeps_the_operators_edit(guest: dict[str, str]) -> None:
    assert guest["edit-kept"] == "1"


def test_after_a_reboot_the_units_start_and_the_lost_task_runs_again(guest: dict[str, str]) -> None:
    containers = json.loads(guest["after-reboot"])["containers"]
    assert [each["exit_status"] for each in containers] == [-100, None]


def test_purging_stops_everything_and_leaves_only_the_data(guest: dict[str, str]) -> None:
    assert guest["left-running"] == ""
    left = guest["after-purge"].split()
    assert "/var/lib/heddle/manager/heddle.sqlite" in left
    assert [path for path in left if not path.startswith("/var/lib/heddle")] == []
