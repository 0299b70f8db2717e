"""Stores that the first release wrote open whole, and damage to a migrated one is noticed."""

import base64
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from kazoo.client import KazooClient
from kazoo.exceptions import NoAuthError
from kazoo.security import OPEN_ACL_UNSAFE
from local_cluster import PATIENCE_S, wait_for

from .ha_site import HaSite, znodes
from .loopback_site import Site

FORMAT_1 = Path(__file__).with_name("format_1")


def contents(copy: Path) -> tuple[int, dict[str, bytes]]:
    with closing(sqlite3.connect(f"file:{copy}?immutable=1", uri=True)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        return version, dict(database.execute("SELECT key, value FROM entries"))


def put_released_znodes(client: KazooClient, root: str) -> None:
    """Open to all, as that release left them when it had no secret."""
    for name, text in json.loads((FORMAT_1 / "znodes.json").read_text()).items():
        client.create(f"{root}/{name}", base64.b64decode(text), makepath=True)


def expect_the_recorded_work(site: Site) -> None:
    wait_for(lambda: len(site.json("apps")["apps"]) == 3, "the history")
    apps = {each["name"]: each["id"] for each in site.json("apps")["apps"]}
    for name, statuses in {"succeeded": [0, 0], "failed": [3]}.items():
        report = site.json("status", apps[name])
        assert report["final_status"] == name.upper()
        assert [each["exit_status"] for each in report["containers"]] == statuses
    site.heddle("drain", "--cancel", "127.0.0.2")  # Refused unless that drain is known.
    site.start_heddle_agent()
    site.heddle("wait", apps["waiting"])
    assert site.heddle("logs", apps["waiting"]).stdout == "kept\n"


def test_the_first_releases_sqlite_store_is_migrated_and_a_copy_is_kept(start_site) -> None:
    site: Site = start_site()
    state = site.dir / "heddle-state"
    state.mkdir()
    shutil.copyfile(FORMAT_1 / "heddle.sqlite", state / "heddle.sqlite")
    site.start_heddle_manager().terminate()
    (copy,) = state.glob("format-1-*.sqlite")
    assert contents(copy) == contents(FORMAT_1 / "heddle.sqlite")
    assert contents(state / "heddle.sqlite")[0] == 2
    site.start_heddle_manager()
    expect_the_recorded_work(site)


def test_the_first_releases_znodes_are_migrated_and_closed(start_ha_site, zookeeper) -> None:
    settings = {"heddle.ha.zk-root": "/released", "hadoop.zk.acl": "world:anyone:rwcda"}
    site: HaSite = start_ha_site(settings)
    root = f"/released/{site.name}"
    with znodes(zookeeper) as owner, znodes(zookeeper, secret=None) as stranger:
        put_released_znodes(stranger, root)
        site.start_both()
        pieces = [f"log/{each}" for each in owner.get_children(f"{root}/log")]
        below = [f"{root}/{each}" for each in [*owner.get_children(root), *pieces]]
        assert pieces and f"{root}/leader" in below
        for path in ["/released", root, *below]:
            assert [each.id.scheme for each in owner.get_acls(path)[0]] == ["digest"], path
            with pytest.raises(NoAuthError):
                stranger.get(path)
    site.managers["rm1"].terminate()
    assert site.json("store", "save", site.dir / "copy")["format"] == 2
    expect_the_recorded_work(site)


def test_a_parent_that_holds_others_znodes_stays_open(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site({"heddle.ha.zk-root": "/services"})
    with znodes(zookeeper, secret=None) as stranger:
        stranger.create("/services/another", makepath=True)
        site.start_manager("rm1")
        site.wait_until_leads("rm1")
        assert stranger.get_acls("/services")[0] == OPEN_ACL_UNSAFE
        with pytest.raises(NoAuthError):
            stranger.get(f"/services/{site.name}")


def test_the_first_releases_copy_is_restored_into_zookeeper(start_ha_site) -> None:
    site: HaSite = start_ha_site()
    shutil.copyfile(FORMAT_1 / "heddle.sqlite", site.dir / "copy")
    site.heddle("store", "restore", site.dir / "copy")
    site.start_manager("rm1")
    expect_the_recorded_work(site)


def test_any_change_to_the_head_or_to_the_order_of_the_log_is_noticed(
    start_ha_site, zookeeper
) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm1")
    site.submit("--", "true")
    site.managers["rm1"].terminate()
    with znodes(zookeeper) as client:
        *_, before, last = sorted(client.get_children(f"{site.root}/log"), key=int)
        names = ["head", f"log/{before}", f"log/{last}"]
        good = {name: client.get(f"{site.root}/{name}")[0] for name in names}
        head, earlier, later = good.values()
        changes = [
            *(
                {"head": head[:at] + bytes([head[at] ^ 3]) + head[at + 1 :]}
                for at in range(len(head))
            ),
            {"head": head[:-8]},
            {names[1]: later, names[2]: earlier},
            {names[2]: earlier},
            {names[2]: b""},
        ]
        for change in [*changes, {}]:
            for name, data in (good | change).items():
                client.set(f"{site.root}/{name}", data)
            saving = site.heddle("store", "save", site.dir / "copy", status=1 if change else 0)
            assert not change or "is damaged" in saving.stderr


def test_a_manager_that_meets_damage_as_it_runs_exits_and_says_what_to_do(start_site) -> None:
    site: Site = start_site()
    manager = site.start_heddle_manager()
    app = site.heddle("run", "--detach", "--", "true").stdout.strip()
    store = site.dir / "heddle-state/heddle.sqlite"
    with closing(sqlite3.connect(store, timeout=PATIENCE_S, isolation_level=None)) as database:
        database.execute("UPDATE entries SET value = x'01' || value WHERE key LIKE 'job/%'")
    site.start("kill", app)
    ended = manager.finish()
    assert ended.returncode == 1
    assert f"the record job/{app}/ does not match its checksum" in ended.stderr
    assert "heddle store restore" in ended.stderr
