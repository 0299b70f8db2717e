"""Two managers on a real ZooKeeper."""

import os
import random
import re
import signal
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from kazoo.exceptions import NoAuthError
from local_cluster import PATIENCE_S, http_get, until_exists, wait_for

from .ha_site import HaSite, frozen, znodes
from .relay import Relay

SHORT_SESSIONS = {"hadoop.zk.timeout-ms": 4000}


class _Stay(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


def answer_at(url: str) -> tuple[int, str | None]:
    """The status, and where it redirects to."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), _Stay)
    try:
        with opener.open(url, timeout=PATIENCE_S) as response:
            return response.status, None
    except urllib.error.HTTPError as error:
        return error.code, error.headers["Location"]


def marks_its_starts(folder: Path) -> list[str]:
    """A task that adds its index to `starts`, and then waits for `finish`."""
    *shell, script, gate = until_exists(folder / "finish")
    return [*shell, f"echo $HEDDLE_TASK_INDEX >>{folder}/starts; {script}", gate]


def starts_in(folder: Path) -> list[str]:
    return sorted((folder / "starts").read_text().split())


def test_clients_agents_and_browsers_follow_the_leader(start_ha_site, tmp_path: Path) -> None:
    site: HaSite = start_ha_site()
    site.start_both()
    site.start_heddle_agent()
    follower = site.start("run", "-n", 2, "--", *marks_its_starts(tmp_path))
    app = wait_for(lambda: site.json("apps")["apps"], "the job")[0]["id"]
    containers = site.running(app, 2)

    standby = site.web_of("rm2")
    listing = "/ws/v1/cluster/apps?states=RUNNING"
    assert answer_at(standby + listing) == (307, site.web_of("rm1") + listing)
    assert app in http_get(standby + listing)
    assert [answer_at(standby + path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
    assert "\nheddle_manager_leader 0\n" in http_get(standby + "/metrics")

    site.managers["rm1"].terminate()
    assert site.running(app, 2) == containers
    assert "\nheddle_manager_leader 1\n" in http_get(standby + "/metrics")
    site.start_manager("rm1").wait_for_output("rm2 leads")
    assert answer_at(site.web_of("rm1") + "/") == (307, standby + "/")

    assert site.heddle("run", "--", "echo", "served").stdout == "served\n"
    (tmp_path / "finish").touch()
    assert follower.wait(PATIENCE_S) == 0
    assert starts_in(tmp_path) == ["0", "1"]


def test_a_frozen_leader_is_replaced_and_changes_nothing_when_it_wakes(
    start_ha_site, tmp_path: Path
) -> None:
    site: HaSite = start_ha_site(SHORT_SESSIONS)
    site.start_both()
    site.start_heddle_agent()
    first = site.submit("--", *marks_its_starts(tmp_path))
    site.running(first, 1)
    with frozen(site.managers["rm1"].pid):
        doomed = site.start("kill", first, "--set", "yarn.resourcemanager.ha.rm-ids=rm1")
        second = site.submit("--", *marks_its_starts(tmp_path))
        site.running(second, 1)
    site.wait_until_stands_by("rm1", "rm2 leads")
    assert doomed.poll() != 0, "the deposed manager acknowledged a kill that was waiting for it"
    (tmp_path / "finish").touch()
    for app in (first, second):
        site.heddle("wait", app)
    assert len(site.json("apps")["apps"]) == 2
    assert starts_in(tmp_path) == ["0", "0"]


def test_a_commit_whose_answer_is_lost_counts_once(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site()
    with Relay(zookeeper.address) as relay, znodes(zookeeper) as client:
        site.start_manager("rm1", f"hadoop.zk.address={relay.address}")
        site.wait_until_leads("rm1")
        site.start_manager("rm2").wait_for_output("rm1 leads")
        relay.lose_the_answer_to(b"a-word-in-the-job")
        apps = [site.submit("--", "echo", word) for word in ("a-word-in-the-job", "the-next")]
        assert relay.answers_lost == 1
        assert client.exists(f"{site.root}/fence").version == 1, "it was elected again"
        site.managers["rm1"].terminate()
    assert [each["id"] for each in site.json("apps")["apps"]] == apps


def test_a_leader_that_is_cut_off_from_zookeeper_steps_down(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site(SHORT_SESSIONS)
    with Relay(zookeeper.address) as relay:
        site.start_manager("rm1", f"hadoop.zk.address={relay.address}")
        site.wait_until_leads("rm1")
        site.start_manager("rm2").wait_for_output("rm1 leads")
        relay.silent = True
        app = site.submit("--", "true")
        site.wait_until_stands_by("rm1", "ZooKeeper")
    assert [each["id"] for each in site.json("apps")["apps"]] == [app]


def test_a_leader_whose_fence_was_raised_commits_nothing(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm1")
    site.wait_until_leads("rm1")
    with znodes(zookeeper) as client:
        client.set(f"{site.root}/fence", b"")
        site.submit("--", "true")
        # It still held the lock, so only the fence can have stopped the first try.
        assert "another manager has taken over" in site.managers["rm1"].stderr()
        assert "epoch 2 begins" in site.managers["rm1"].stderr()


def test_a_restarted_leader_does_not_wait_for_its_old_session(start_ha_site) -> None:
    site: HaSite = start_ha_site({"hadoop.zk.timeout-ms": 120_000})
    site.start_manager("rm1")
    site.wait_until_leads("rm1")
    site.crash("rm1")
    site.start_manager("rm1")
    wait_for(lambda: site.info("rm1").get("haState") == "ACTIVE", "rm1 to lead", seconds=60)


def test_containers_outlast_zookeeper_and_work_resumes_with_it(
    start_ha_site, zookeeper, tmp_path: Path
) -> None:
    site: HaSite = start_ha_site(SHORT_SESSIONS)
    site.start_both()
    site.start_heddle_agent()
    app = site.submit("--", *marks_its_starts(tmp_path))
    site.running(app, 1)
    zookeeper.kill()
    try:
        site.wait_until_stands_by("rm1", "ZooKeeper")
        assert answer_at(site.web_of("rm1") + "/")[0] == 503
        (tmp_path / "finish").touch()
    finally:
        zookeeper.start()
    site.heddle("wait", app)
    assert starts_in(tmp_path) == ["0"]


def test_what_is_larger_than_a_znode_survives_snapshots_and_a_failover(
    start_ha_site, zookeeper, tmp_path: Path
) -> None:
    site: HaSite = start_ha_site()
    site.start_both()
    cargo = tmp_path / "cargo"
    cargo.write_bytes(random.Random(1).randbytes(3 << 20))
    apps = [site.submit("--ship", cargo, "--", "cmp", "cargo", cargo) for _ in range(3)]
    site.managers["rm1"].terminate()
    site.wait_until_leads("rm2")
    site.start_heddle_agent()
    for app in apps:
        site.heddle("wait", app)

    with znodes(zookeeper) as client:

        def log_has_shrunk() -> bool:
            site.heddle("run", "--ship", cargo, "--", "true")
            pieces = [f"{site.root}/log/{each}" for each in client.get_children(f"{site.root}/log")]
            return sum(getattr(client.exists(each), "dataLength", 0) for each in pieces) < 7 << 20

        wait_for(log_has_shrunk, "a snapshot without the jobs that have ended")


def test_only_the_holder_of_the_secret_reads_the_znodes(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site({"hadoop.zk.auth": "", "hadoop.zk.acl": "world:anyone:rwcda"})
    assert "hadoop.zk.auth is unset" in str(site.json("check", status=1)["errors"])
    site.configure({"hadoop.zk.auth": f"@{site.dir}/secret"})
    assert f"cannot read {site.dir}/secret" in str(site.json("check")["warnings"])
    (site.dir / "secret").write_text("\n")
    assert "hadoop.zk.auth holds nothing" in str(site.json("check", status=1)["errors"])

    (site.dir / "secret").write_text("digest:heddle:s3cret\n")
    site.start_manager("rm1")
    site.wait_until_leads("rm1")
    with znodes(zookeeper) as owner, znodes(zookeeper, secret=None) as stranger:
        pieces = [f"log/{each}" for each in owner.get_children(f"{site.root}/log")]
        assert pieces
        for name in ["leader", "fence", "head", "log", *pieces]:
            with pytest.raises(NoAuthError):
                stranger.get(f"{site.root}/{name}")
        with pytest.raises(NoAuthError):
            stranger.delete(f"{site.root}/leader")

    site.configure({"hadoop.zk.auth": "digest:heddle:wrong"})
    refused = site.launch_manager("rm2").finish()
    assert refused.returncode == 1
    assert "check hadoop.zk.auth" in refused.stderr


def test_the_secret_is_changed_by_giving_both_for_one_leadership(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site({"heddle.ha.zk-root": "/changing"})
    apps = []
    for secrets in (["heddle:old"], ["heddle:old", "heddle:new"], ["heddle:new"]):
        site.configure({"hadoop.zk.auth": ",".join(f"digest:{each}" for each in secrets)})
        site.start_manager("rm1")
        apps.append(site.submit("--", "true"))
        assert wait_for(lambda: [each["id"] for each in site.json("apps")["apps"]] == apps, "all")
        site.managers["rm1"].terminate()
    root = f"/changing/{site.name}"
    with znodes(zookeeper, "heddle:new") as owner, znodes(zookeeper, "heddle:old") as former:
        for name in ["head", *(f"log/{each}" for each in owner.get_children(f"{root}/log"))]:
            with pytest.raises(NoAuthError):
                former.get(f"{root}/{name}")


@pytest.mark.parametrize("lock", ["ActiveStandbyElectorLock", "_c_1f-latch-0000000003"])
def test_it_does_not_lead_while_yarn_holds_its_lock(start_ha_site, zookeeper, lock: str) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm1")
    site.wait_until_leads("rm1")
    election = f"/yarn-leader-election/{site.name}"
    with znodes(zookeeper, secret=None) as yarn:
        yarn.create(f"{election}/ActiveBreadCrumb", makepath=True)
        yarn.create(f"{election}/{lock}", ephemeral=True)
        site.wait_until_stands_by("rm1", "a YARN ResourceManager")
    site.wait_until_leads("rm1")


@pytest.mark.slow
def test_it_waits_for_a_real_resource_manager_and_leaves_its_znodes_alone(
    start_ha_site, zookeeper
) -> None:
    store = "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore"
    site: HaSite = start_ha_site(
        {
            "yarn.resourcemanager.ha.id": "rm2",
            "yarn.resourcemanager.recovery.enabled": "true",
            "yarn.resourcemanager.store.class": store,
            "hadoop.zk.timeout-ms": 20_000,
        }
    )
    yarn = site.start_resource_manager()
    site.start_manager("rm1")
    site.wait_until_stands_by("rm1", "a YARN ResourceManager")

    def versions(path: str) -> dict[str, tuple[int, int]]:
        stat = client.exists(path)
        found = {} if stat.ephemeralOwner else {path: (stat.mzxid, stat.aversion)}
        for child in client.get_children(path):
            found |= versions(f"{path}/{child}")
        return found

    with znodes(zookeeper) as client:
        os.kill(yarn.pid, signal.SIGKILL)
        before = versions("/rmstore") | versions("/yarn-leader-election")
        site.wait_until_leads("rm1")
        site.submit("--", "true")
        assert versions("/rmstore") | versions("/yarn-leader-election") == before


def test_yarns_clients_find_the_leader(start_ha_site, start_clients) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm2")
    site.wait_until_leads("rm2")
    site.start_manager("rm1")
    app = site.submit("--", "true")
    clients = start_clients(site.conf)
    assert app in clients.yarn("application", "-list").stdout
    assert clients.yarn("rmadmin", "-getAllServiceState").stdout.split()[1::2] == [
        "standby",
        "active",
    ]
    clients.yarn("rmadmin", "-refreshQueues")


@pytest.mark.parametrize("damage", ["missing piece", "changed byte", "missing head"])
def test_a_damaged_log_is_refused_and_a_saved_copy_brings_service_back(
    start_ha_site, zookeeper, tmp_path: Path, damage: str
) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm1")
    site.start_heddle_agent()
    app = site.submit("--", *marks_its_starts(tmp_path))
    site.running(app, 1)
    copy = tmp_path / "copy.sqlite"
    site.heddle("store", "save", copy)
    assert "stop every manager" in site.heddle("store", "restore", copy, status=1).stderr
    site.managers["rm1"].terminate()

    with znodes(zookeeper) as client:
        piece = f"{site.root}/log/{max(client.get_children(f'{site.root}/log'), key=int)}"
        if damage == "changed byte":
            client.set(piece, client.get(piece)[0][:-1] + b"\xff")
        else:
            client.delete(piece if damage == "missing piece" else f"{site.root}/head")
        fence = client.exists(f"{site.root}/fence")
        refused: subprocess.CompletedProcess[str] = site.launch_manager("rm1").finish()
        assert refused.returncode == 1
        assert "is damaged" in refused.stderr and "heddle store restore" in refused.stderr
        assert client.exists(f"{site.root}/fence") == fence

    site.heddle("store", "restore", copy)
    site.start_manager("rm1")
    (tmp_path / "finish").touch()
    site.heddle("wait", app)
    assert starts_in(tmp_path) == ["0"]


def test_turning_ha_on_and_off_carries_running_jobs_over(start_ha_site, tmp_path: Path) -> None:
    site: HaSite = start_ha_site()
    agent_settings = dict(site.settings)
    site.turn_ha_off()
    site.start_manager("rm1")
    site.start_heddle_agent(agent_settings)
    app = site.submit("--", *marks_its_starts(tmp_path))
    site.running(app, 1)
    site.managers["rm1"].terminate()

    site.configure({"yarn.resourcemanager.ha.enabled": "true"})
    site.start_both()
    site.managers["rm1"].terminate()
    under_ha = site.submit("--", *marks_its_starts(tmp_path))
    site.running(under_ha, 1)
    site.managers["rm2"].terminate()
    site.heddle("store", "save", tmp_path / "copy")

    site.turn_ha_off()
    assert "has moved to ZooKeeper" in site.launch_manager("rm1").finish().stderr
    site.heddle("store", "restore", tmp_path / "copy")
    site.start_manager("rm1")
    alone_again = site.submit("--", *marks_its_starts(tmp_path))
    site.running(alone_again, 1)
    site.managers["rm1"].terminate()

    # ZooKeeper still has the store as it was when HA was turned off.
    site.configure({"yarn.resourcemanager.ha.enabled": "true"})
    refusal = site.launch_manager("rm1").finish().stderr
    newer = Path(re.search(r"'heddle store restore (\S+)'", refusal)[1])
    site.heddle("store", "restore", newer)
    newer.unlink()
    site.start_both()
    (tmp_path / "finish").touch()
    for each in (app, under_ha, alone_again):
        site.heddle("wait", each)
    assert starts_in(tmp_path) == ["0", "0", "0"]


def test_a_rehearsed_restore_does_not_keep_a_manager_from_leading(start_ha_site, tmp_path) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm1")
    site.submit("--", "true")
    site.heddle("store", "save", tmp_path / "copy")
    site.heddle(
        "store", "restore", tmp_path / "copy", "--set=yarn.resourcemanager.ha.enabled=false"
    )
    for _ in range(2):
        site.managers["rm1"].terminate()
        site.start_manager("rm1").wait_for_output("is not used, as HA is on")
        site.wait_until_leads("rm1")


def test_a_reset_store_starts_empty(start_ha_site) -> None:
    site: HaSite = start_ha_site()
    site.start_manager("rm1")
    site.submit("--", "true")
    site.managers["rm1"].terminate()
    assert Path(site.json("store", "reset")["replaced"]).exists()
    site.start_manager("rm1")
    assert site.json("apps")["apps"] == []


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"yarn.resourcemanager.ha.rm-ids": ""}, "rm-ids is unset, and HA needs it"),
        ({"yarn.resourcemanager.ha.rm-ids": "rm1, rm9"}, "hostname.rm9 is unset"),
        ({"yarn.resourcemanager.ha.id": "rm9"}, "rm-ids does not list"),
        ({"yarn.resourcemanager.cluster-id": ""}, "cluster-id is unset"),
        ({"hadoop.zk.address": ""}, "hadoop.zk.address is unset"),
        ({"hadoop.zk.auth": ""}, "hadoop.zk.auth is unset, and HA needs a secret"),
        ({"hadoop.zk.auth": "digest:heddle:"}, "is not digest:NAME:PASSWORD"),
        ({"hadoop.zk.auth": "ip:127.0.0.1"}, "is not digest:NAME:PASSWORD"),
        ({"hadoop.zk.auth": "digest:heddle:${env.UNSET_SECRET}"}, "a variable that is not set"),
        ({"heddle.ha.zk-root": "/rmstore/heddle"}, "overlaps YARN's /rmstore"),
        ({"yarn.resourcemanager.ha.id": ""}, "several of the managers"),
    ],
)
def test_a_manager_names_what_is_wrong_with_its_settings(start_ha_site, change, says: str) -> None:
    site = start_ha_site({"yarn.resourcemanager.ha.id": "rm1", **change})
    assert says in site.heddle("manager", status=1).stderr
