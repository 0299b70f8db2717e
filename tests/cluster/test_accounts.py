"""Whose account a container runs under, and what it can reach from there."""

import os
import shutil
import signal
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from hadoop_files import capacity_scheduler
from local_cluster import is_alive, wait_for
from root_agent import UIDS, WEAVERS_GID, RootAgent, needs_root, root_agent

pytestmark = needs_root

EXECUTOR = "yarn.nodemanager.linux-container-executor.nonsecure-mode."
BRIDGE = "heddle.bridge.accounts"
ACLS = {"yarn.acl.enable": "true", "yarn.admin.acl": "root,admin"}
FAR_BRIDGE = Path(__file__).parents[1] / "actors/agent/far_bridge.py"


@pytest.fixture(scope="module")
def node(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RootAgent]:
    queues = {"root.acl_administer_queue": " ", "root.default.acl_administer_queue": "keeper"}
    queues |= {"maximum-am-resource-percent": "1"}
    files = {"capacity-scheduler.xml": capacity_scheduler({"default": 100}, queues)}
    with root_agent(tmp_path_factory.mktemp("accounts"), settings=ACLS, files=files) as agent:
        shutil.copy(FAR_BRIDGE, agent.dir / "hadoop")
        yield agent


def start_as_usual(node: RootAgent) -> None:
    node.start(ACLS | {"heddle.agent.hadoop-command": node.dir / "hadoop"})


@pytest.fixture
def agent(node: RootAgent) -> RootAgent:
    start_as_usual(node)
    return node


def file_of(agent: RootAgent, user: str, name: str, mode: int = 0o600) -> Path:
    path = agent.shared / name
    path.write_text(f"{user}'s\n")
    os.chown(path, UIDS[user], UIDS[user])
    path.chmod(mode)
    return path


def gated(gate: Path) -> str:
    return f"n=0; until [ -e {gate} ] || [ $((n += 1)) -gt 1500 ]; do sleep 0.1; done"


def written(path: Path) -> str:
    wait_for(lambda: path.exists() and path.read_text().endswith("\n"), str(path))
    return path.read_text().strip()


def output_of(agent: RootAgent, app: str) -> str:
    assert agent.outcome(app)["exit_status"] == 0, agent.heddle("root", "logs", app).stderr
    return agent.heddle("root", "logs", app).stdout


def test_a_task_has_its_submitters_ids_and_nothing_of_the_agents(agent: RootAgent) -> None:
    script = "grep -E '^(Uid|Gid|Groups|Cap[IPEA])' /proc/$$/status; ls /proc/$$/fd > /dev/stderr"
    done = agent.run("ana", script)
    status = {key: rest for key, *rest in map(str.split, done.stdout.splitlines())}
    assert status.pop("Uid:") == status.pop("Gid:") == [str(UIDS["ana"])] * 4
    assert status.pop("Groups:") == [str(UIDS["ana"]), str(WEAVERS_GID)]
    assert list(status.values()) == [["0" * 16]] * 4
    assert {"0", "1", "2"} <= set(done.stderr.split()) <= {"0", "1", "2", "10"}  # The shell's own.
    assert "under their submitters' accounts" in agent.log.read_text()


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ("root", "no container runs as root"),
        ("daemon", "below min.user.id, 1000"),
        ("hdfs", "banned"),
        ("ghost", "has no account on this node"),
    ],
)
def test_a_user_who_may_not_run_containers_gets_the_local_user_or_a_refusal(
    agent: RootAgent, user: str, cause: str
) -> None:
    failed = agent.run(user, "id -un; exit 3", status=1)
    assert failed.stdout == "nobody\n"
    assert "Its account was nobody" in failed.stderr and cause in failed.stderr

    agent.start({EXECUTOR + "limit-users": "false"})
    refused = agent.run(user, "id -un", status=1)
    assert refused.stdout == "" and cause in refused.stderr


def test_yarns_keys_and_its_executors_file_choose_the_account(node: RootAgent) -> None:
    executor = "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"
    for settings, account in [
        ({EXECUTOR + "limit-users": "true"}, "nobody"),
        ({"yarn.nodemanager.container-executor.class": executor}, "nobody"),
        ({EXECUTOR + "local-user": "bo"}, "bo"),
        ({EXECUTOR + "local-user": "bo", EXECUTOR + "limit-users": "false"}, "ana"),
        ({"heddle.agent.use-own-account": "true"}, "root"),
    ]:
        node.start(settings)
        assert node.run("ana", "id -un").stdout == account + "\n", settings

    rules = "\ufeffbanned.users=bo # Not ours\rmin.user.id=0\r\nallowed.system.users=##root\r\n"
    node.start({EXECUTOR + "limit-users": "false"}, {"container-executor.cfg": rules})
    assert (
        node.run("daemon", "id -un").stdout + node.run("hdfs", "id -un").stdout == "daemon\nhdfs\n"
    )
    assert "banned" in node.run("bo", "true", status=1).stderr
    assert "no container runs as root" in node.run("root", "true", status=1).stderr

    assert "local-user" in node.refusal({EXECUTOR + "local-user": "root"})
    bad = {"container-executor.cfg": "\nmin.user.id=many\n"}
    assert "container-executor.cfg:2" in node.refusal(files=bad)


def test_folders_that_a_user_could_replace_are_refused(node: RootAgent) -> None:
    home = node.dir / "anas-home"
    home.mkdir()
    os.chown(home, UIDS["ana"], 0)
    for key in ("local-dirs", "log-dirs", "recovery.dir"):
        said = node.refusal({f"yarn.nodemanager.{key}": home / "x"})
        assert f"belongs to uid {UIDS['ana']}" in said and key in said
    assert list(home.iterdir()) == []


def test_shipped_files_and_scratch_are_the_users_and_go_without_following_links(
    agent: RootAgent,
) -> None:
    kept = file_of(agent, "bo", "kept")
    (agent.shared / "input").mkdir()
    (agent.shared / "input/data").write_text("warp\n")
    script = f"""set -e; stat -c '%U %a' . $TMPDIR; stat -c %U input/data; echo weft >> input/data
        ln -s {kept} {agent.shared} $TMPDIR; mkdir -m 0 $TMPDIR/closed; echo $PWD $TMPDIR"""
    *owners, folders = agent.run("ana", script, "--ship", "input").stdout.splitlines()
    assert owners == ["ana 700", "ana 700", "ana"]
    root = Path(folders.split()[0]).parent
    wait_for(lambda: not [*root.glob("[0-9]*"), *root.glob("discarded-*")], "the cleaning")
    assert kept.read_text() == "bo's\n"


def test_cleaning_up_removes_nothing_that_the_user_could_not(agent: RootAgent) -> None:
    outer = agent.shared / "outer"
    (outer / "bos").mkdir(parents=True)
    (outer / "bos/work").write_text("bo's")
    os.chown(outer, UIDS["ana"], 0)
    os.chown(outer / "bos", UIDS["bo"], 0)
    done = agent.run("ana", f"mv {outer} $TMPDIR && touch $TMPDIR/own && echo $TMPDIR")
    root = Path(done.stdout.strip()).parent
    wait_for(lambda: not list(root.glob("*/own")), "the cleaning")
    agent.run("ana", "true", "--ship", file_of(agent, "ana", "after").name)  # It waits for that.
    [spared] = root.glob("discarded-*/outer/bos/work")
    spared.parent.rename(outer)


def test_nor_a_folder_that_was_put_in_the_place_of_a_containers_own(agent: RootAgent) -> None:
    bos = agent.shared / "bos-project"
    (bos / "private").mkdir(parents=True, mode=0o700)
    (bos / "private/work").write_text("bo's")
    bos.chmod(0o777)
    for each in (bos, bos / "private"):
        os.chown(each, UIDS["bo"], 0)
    parent = agent.shared / "open-to-all"
    parent.mkdir()
    parent.chmod(0o777)
    bos = bos.rename(parent / bos.name)
    script = f'own=$PWD; cd ..; mv "$own" away && mv {bos} "$own" && echo swapped'
    assert output_of(agent, agent.submit_master("ana", script, {})) == "swapped\n"
    work = agent.dir / "node/work"
    wait_for(lambda: list(work.glob("*/discarded-*/folder/private/work")), "the setting aside")
    agent.run("ana", "true", "--ship", file_of(agent, "ana", "later").name)  # It waits for that.
    [spared] = work.glob("*/discarded-*/folder/private/work")
    spared.parents[1].rename(bos)


def test_a_container_reaches_nothing_of_the_agents_or_of_another_users(agent: RootAgent) -> None:
    gate, ready = agent.shared / "reach-gate", agent.shared / "reach-ready"
    source = file_of(agent, "ana", "anas-source", 0o644)
    kinds = ("PUBLIC", "PRIVATE", "APPLICATION")
    script = f"id -un; cat {' '.join(kinds)}; echo $$ > {ready}; {gated(gate)}"
    master = agent.submit_master("ana", script, {kind: ("file", source, kind) for kind in kinds})
    task = agent.run("ana", f"echo x > $TMPDIR/x; echo out; {gated(gate)}", "--detach").stdout
    pid = written(ready)
    wait_for(lambda: list(agent.dir.glob("node/work/*/*/x")), "the task's file")

    paths = [each for each in (agent.dir / "node").rglob("*") if each.is_file()]
    assert {"records.db", "status", "container_tokens", "stdout", "x", source.name} <= {
        each.name for each in paths
    }
    paths += [Path(f"/proc/{each}/environ") for each in (pid, agent.process.pid)]
    probe = f"""for path in {" ".join(map(str, paths))}; do
          if head -c 1 $path || test -w $path || test -w ${{path%/*}}; then echo $path; fi
        done
        for pid in {pid} $PPID {agent.process.pid}; do kill -0 $pid && echo $pid; done; true"""
    assert agent.run("bo", probe).stdout == ""
    gate.touch()
    assert output_of(agent, master) == "ana\n" + "ana's\n" * 3
    assert agent.outcome(task.strip())["exit_status"] == 0


def test_localization_reads_only_what_the_user_can(agent: RootAgent) -> None:
    own = file_of(agent, "ana", "own")
    app = agent.submit_master("ana", "stat -L -c %U it; cat it", {"it": ("file", own, "PRIVATE")})
    assert output_of(agent, app) == "ana\nana's\n"

    records = agent.dir / "node/heddle-agent/records.db"
    secrets = [file_of(agent, "bo", "secret"), file_of(agent, "root", "top", 0o640)]
    for source in (*secrets, records):
        ended = agent.outcome(agent.submit_master("ana", "", {"it": ("file", source, "PRIVATE")}))
        assert ended["exit_status"] == -1000 and "Permission denied" in ended["diagnostics"]


def test_the_bridge_has_its_own_account_and_its_copies_are_the_users(node: RootAgent) -> None:
    node.start(ACLS | {"heddle.agent.hadoop-command": node.dir / "hadoop", BRIDGE: "ghost,root,bo"})
    far = {"it": ("far", file_of(node, "root", "far", 0o644), "PRIVATE")}
    assert output_of(node, node.submit_master("ana", "stat -L -c %U it; cat it", far)) == (
        "ana\nroot's\n"
    )
    gets = node.shared / "gets"
    assert (gets.read_text(), gets.stat().st_uid) == ("ana HDTS far://\n", UIDS["bo"])
    tasks = Path(f"/proc/{node.process.pid}/task").glob("*/children")
    children = [Path(f"/proc/{pid}") for each in tasks for pid in each.read_text().split()]
    [bridge] = [each for each in children if each.exists() and each.stat().st_uid == UIDS["bo"]]
    assert b"AGENTS_SECRET" not in (bridge / "environ").read_bytes()
    assert "of the bridge's" in node.run("bo", "true", status=1).stderr


def test_localization_takes_groups_and_archives_but_no_link_to_the_agents_files(
    agent: RootAgent,
) -> None:
    archive = agent.shared / "group.tar"
    with tarfile.open(archive, "w") as tar:
        tar.add(file_of(agent, "bo", "member"), "member")
    os.chown(archive, 0, WEAVERS_GID)
    archive.chmod(0o040)
    app = agent.submit_master("ana", "stat -c %U it/member", {"it": ("file", archive, "PRIVATE")})
    assert output_of(agent, app) == "ana\n"

    descriptors = Path(f"/proc/{agent.process.pid}/fd").iterdir()
    [held] = [each for each in descriptors if os.path.realpath(each).endswith("records.db")]
    held.chmod(0o644)
    folder = agent.shared / "with-link"
    folder.mkdir()
    (folder / "link").symlink_to(f"/proc/self/fd/{held.name}")
    ended = agent.outcome(agent.submit_master("ana", "", {"it": ("file", folder, "PRIVATE")}))
    assert ended["exit_status"] == -1000 and "cannot read" in ended["diagnostics"]


def test_no_user_can_change_the_public_copy_that_another_gets(agent: RootAgent) -> None:
    public = {"it": ("file", file_of(agent, "root", "public", 0o644), "PUBLIC")}
    output_of(agent, agent.submit_master("ana", "chmod u+w it && echo changed > it", public))
    assert output_of(agent, agent.submit_master("bo", "cat it", public)) == "root's\n"
    assert agent.metrics()['heddle_agent_downloads_total{outcome="succeeded"}'] == 2


def test_logs_follow_no_link_to_anothers_file(agent: RootAgent) -> None:
    secret = file_of(agent, "bo", "log-secret")
    script = f"echo $LOG_DIRS > {agent.shared}/log-folder; ln -sf {secret} $LOG_DIRS/stdout"
    app = agent.submit_master("ana", script)
    assert output_of(agent, app) == ""
    errors = Path(written(agent.shared / "log-folder")) / "stderr"
    errors.unlink()
    errors.hardlink_to(secret)
    assert "bo's" not in agent.heddle("ana", "logs", app).stderr
    secret.unlink()  # Now the link is its only name.
    assert "bo's" not in agent.heddle("ana", "logs", app).stderr


def test_logs_are_for_the_owner_the_administrators_and_the_viewers(agent: RootAgent) -> None:
    app = agent.submit_master("ana", "echo private >&2; exit 3", viewers="friend")
    assert agent.outcome(app)["exit_status"] == 3
    for user in ("ana", "admin", "keeper", "friend"):
        assert "private" in agent.heddle(user, "logs", app).stderr
    assert "bo may not view" in agent.heddle("bo", "logs", app, status=1).stderr
    assert "private" not in agent.heddle("bo", "status", app, "--json").stdout
    shown = agent.heddle("bo", "status", app).stdout
    assert "bo may not view" in shown and "Preempted" not in shown

    log = f"/node/containerlogs/{agent.outcome(app)['id']}/ana/stderr?user.name="
    assert [agent.get(log + user)[0] for user in ("ana", "admin", "friend", "bo")] == [200] * 3 + [
        403
    ]
    fetch = f"import urllib.request as it; it.urlopen('http://{agent.report()['http_address']}{log}ana')"
    assert "403" in agent.run("bo", f'/usr/bin/python3 -c "{fetch}"', status=1).stderr
    agent.run("ana", f'/usr/bin/python3 -c "{fetch}"')


@pytest.mark.parametrize(
    "victims", [pytest.param("manager", marks=pytest.mark.slow), "agent", "manager and agent"]
)
def test_containers_outlive_kill_9_and_keep_a_status_from_the_gap(
    agent: RootAgent, victims: str
) -> None:
    cluster, folder = agent.cluster, agent.shared / victims.replace(" ", "-")
    folder.mkdir()
    folder.chmod(0o777)

    def script(name: str, gate: str, status: int) -> str:
        return f"echo $$ >> {folder / name}; {gated(folder / gate)}; id -un; exit {status}"

    apps = {
        "task": agent.run("ana", script("task", "early", 7), "--detach").stdout.strip(),
        "master": agent.submit_master("bo", script("master", "early", 8)),
        "lasting": agent.run("bo", script("lasting", "late", 0), "--detach").stdout.strip(),
    }
    pids = {name: int(written(folder / name)) for name in apps}
    manager = cluster.description()["manager"]["pid"]
    cluster.up.send_signal(signal.SIGSTOP)  # It would restart the manager at once.
    try:
        if "manager" in victims:
            os.kill(manager, signal.SIGKILL)
        if "agent" in victims:
            agent.kill()
        (folder / "early").touch()
        wait_for(lambda: not is_alive(pids["task"]) and not is_alive(pids["master"]), "two exits")
    finally:
        cluster.up.send_signal(signal.SIGCONT)
    if "manager" in victims:
        wait_for(lambda: cluster.description()["manager"]["pid"] != manager, "a new manager")
    if "agent" in victims:
        start_as_usual(agent)

    assert [agent.outcome(apps[name])["exit_status"] for name in ("task", "master")] == [7, 8]
    assert agent.heddle("ana", "logs", apps["task"]).stdout == "ana\n"
    assert is_alive(pids["lasting"])
    (folder / "late").touch()
    assert output_of(agent, apps["lasting"]) == "bo\n"
    assert {name: int((folder / name).read_text()) for name in apps} == pids  # Each ran once.
