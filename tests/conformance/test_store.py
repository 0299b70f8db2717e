"""The manager's SQLite store: damage, a newer format, a full disk, and the ways back."""

import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest
from local_cluster import HEDDLE, until_exists, wait_for

from .loopback_site import Site


@pytest.fixture
def site(tmp_path: Path) -> Iterator[Site]:
    started = Site(tmp_path)
    yield started
    started.stop()
    print(started.daemon_logs())


def store_of(site: Site) -> Path:
    return site.dir / "heddle-state/heddle.sqlite"


def run_sql(store: Path, statement: str) -> None:
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute(statement)


def overwrite_pages(store: Path) -> None:
    with store.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xa5" * 4096)


FAULTS = {
    "a page is overwritten": (overwrite_pages, "is damaged"),
    "the file is cut short": (lambda store: os.truncate(store, 6000), "is damaged"),
    "the file is emptied": (lambda store: os.truncate(store, 0), "is damaged (it is empty)"),
    "a record is garbled": (
        lambda store: run_sql(store, "UPDATE entries SET value = x'ff01' WHERE key LIKE 'job/%'"),
        "is damaged (the record job/",
    ),
    "a later release wrote it": (
        lambda store: run_sql(store, "PRAGMA user_version=99"),
        "format 99",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_store_is_left_alone_and_a_saved_copy_brings_its_jobs_back(
    site: Site, tmp_path: Path, fault: str
) -> None:
    manager = site.start_heddle_manager()
    site.start_heddle_agent()
    app = site.heddle("run", "--detach", "--", *until_exists(tmp_path / "go")).stdout.strip()
    wait_for(lambda: site.json("status", app)["containers"], "a container")
    copy = tmp_path / "copy.sqlite"
    assert site.json("store", "save", copy)["format"] == 2
    assert copy.stat().st_mode & 0o077 == 0
    assert "another manager is using" in site.heddle("store", "restore", copy, status=1).stderr
    # The agent meets a later epoch than the copy's.
    manager.terminate()
    manager = site.start_heddle_manager()
    manager.wait_until(lambda: site.json("nodes")["nodes"][0]["guaranteed_containers"], "the node")
    manager.terminate()

    spoil, says = FAULTS[fault]
    spoil(store_of(site))
    spoiled = store_of(site).read_bytes()
    refusal = site.heddle("manager", status=1).stderr
    assert says in refusal and "heddle store restore" in refusal
    assert store_of(site).read_bytes() == spoiled

    assert Path(site.json("store", "restore", copy)["replaced"]).read_bytes() == spoiled
    site.start_heddle_manager()
    (tmp_path / "go").touch()
    assert len(site.json("wait", app)["containers"]) == 1


def test_a_reset_store_starts_empty_and_its_nodes_drop_their_work(site: Site) -> None:
    manager = site.start_heddle_manager()
    agent = site.start_heddle_agent()
    app = site.heddle("run", "--detach", "--", "sleep", 300).stdout.strip()
    wait_for(lambda: site.json("status", app)["containers"], "a container")
    manager.terminate()
    store_of(site).write_text("no database")
    assert "heddle store reset" in site.heddle("manager", status=1).stderr
    site.heddle("store", "reset")
    site.start_heddle_manager()
    agent.process.wait_for_output("The manager has a new store")
    assert site.heddle("run", "--resources", "memory=4g", "--", "echo", "ok").stdout == "ok\n"
    assert app not in site.heddle("apps").stdout


def test_saving_and_restoring_lose_nothing_to_a_wrong_file(site: Site, tmp_path: Path) -> None:
    site.start_heddle_manager().terminate()
    before = store_of(site).read_bytes()
    notes = tmp_path / "notes.txt"
    notes.write_text("mine" * 100)
    (tmp_path / "empty").touch()
    assert "File exists" in site.heddle("store", "save", notes, status=1).stderr
    for wrong in ("notes.txt", "empty", "absent"):
        assert wrong in site.heddle("store", "restore", tmp_path / wrong, status=1).stderr
    assert (notes.read_text(), store_of(site).read_bytes()) == ("mine" * 100, before)


def test_a_full_disk_refuses_new_work_and_loses_none(site: Site, tmp_path: Path) -> None:
    private = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("this account cannot make a mount namespace")
    state = store_of(site).parent
    state.mkdir()
    on_small_disk = 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$1" manager'
    manager = site._start("manager", [*private, "sh", "-c", on_small_disk, state, HEDDLE])
    manager.wait_for_output("listening for")
    disk = Path(f"/proc/{manager.pid}/root{state}")
    site.start_heddle_agent()
    app = site.heddle("run", "--detach", "--", *until_exists(tmp_path / "go")).stdout.strip()
    wait_for(lambda: site.json("status", app)["containers"], "a container")

    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(4 << 20))
    refusal = site.heddle("run", "--detach", "--", "touch", tmp_path / "refused", status=1).stderr
    assert "not accepted" in refusal and "disk is full" in refusal
    (tmp_path / "go").touch()

    (disk / "filler").unlink()
    assert len(site.json("wait", app)["containers"]) == 1
    site.heddle("run", "--", "true")
    assert not (tmp_path / "refused").exists()
    # In the order of their names, so that the log is no older than its index.
    for file in sorted(disk.glob("heddle.sqlite*")):
        shutil.copy(file, state)
    manager.stop()
    site.start_heddle_manager()
    assert [each["final_status"] for each in site.json("apps")["apps"]] == ["SUCCEEDED"] * 2
