"""Every file of a container's log folder, through the commands and the API."""

import os
from collections.abc import Iterator

import pytest
from conformance.web import Web
from hadoop_rpc import NODE, Connection, decode, field
from local_cluster import PATIENCE_S, Cluster, wait_for
from playwright.sync_api import expect
from test_hadoop_rpc import SMALL, master_port, unmanaged_token

from .busy_cluster import API, OWNER, api
from .viewer import viewing

MONITOR = "yarn.nodemanager.container-log-monitor."
ODD_NAME = "a b&c=<i>é.log"
WRITES_FILES = f"""cd $LOG_DIRS; mkdir gc
echo out > stdout; echo err > stderr; echo rotated > stdout.1; echo odd > '{ODD_NAME}'
printf exception > jobmanager.log; echo failure > jobmanager.err; echo pause > gc/young.log
printf 'HEAP\\0\\377' > heap.hprof; ln -s /etc/passwd link; ln -s /etc folder"""


def master(cluster: Cluster, script: str, **environment: str) -> str:
    path = cluster.dir.parent / f"script-{len(list(cluster.dir.parent.iterdir()))}"
    path.write_text(script)
    entries = [{"key": key, "value": value} for key, value in environment.items()]
    spec = {"commands": {"command": f"/bin/sh {path}"}, "environment": {"entry": entries}}
    return Web(cluster.description()["web"]).submit("-", {"am-container-spec": spec}, user=OWNER)


def outcome(cluster: Cluster, app: str) -> dict:
    return cluster.json("wait", app, status=1)["containers"][0]


@pytest.fixture(scope="module")
def plain(tmp_path_factory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("logs"), nodes=1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def ended(plain) -> tuple[str, str]:
    app = master(plain, WRITES_FILES)
    return app, outcome(plain, app)["id"]


@pytest.mark.parametrize("options", [[], ["--follow"]])
def test_logs_prints_each_text_file_under_its_name(plain, ended, options):
    app, container = ended
    done = plain.heddle("logs", app, *options)
    files = {ODD_NAME: "odd", "gc/young.log": "pause", "jobmanager.log": "exception"}
    files["stdout.1"] = "rotated"
    assert done.stdout == "out\n" + "".join(
        f"==> {container}/{name} <==\n{text}\n" for name, text in files.items()
    )
    assert done.stderr.startswith("err\n") and "heap.hprof" in done.stderr
    assert done.stderr.endswith(f"==> {container}/jobmanager.err <==\nfailure\n")


def test_logs_lists_files_and_gives_any_one_as_it_is(plain, ended):
    app, _ = ended
    sizes = {each["name"]: each["bytes"] for each in plain.json("logs", app, "--list")["files"]}
    assert sizes["heap.hprof"] == 6 and sizes["gc/young.log"] == 6 and "link" not in sizes
    assert os.fsencode(plain.heddle("logs", app, "--file", "heap.hprof").stdout) == b"HEAP\0\xff"
    assert plain.heddle("logs", app, "--file", "stderr").stdout == "err\n"
    assert "--list" in plain.heddle("logs", app, "--file", "absent", status=1).stderr
    [log] = plain.json("logs", app)["logs"]
    assert (log["stdout"], log["files"]["jobmanager.log"]) == ("out\n", "exception")


def test_the_api_lists_and_reads_files_and_nothing_outside_the_folder(plain, ended):
    app, container = ended
    web = Web(plain.description()["web"])
    path = f"/applications/{app}/containers/{container}/log"
    listed = api(web, f"{path}s?user.name={OWNER}&after=prelaunch.out")["files"]
    assert [each["name"] for each in listed] == ["stderr", "stdout", "stdout.1"]
    read = f"{API}{path}?user.name={OWNER}&file="
    assert web.get(read + "gc/young.log").body == b"pause\n"
    assert web.get(read + "jobmanager.log&offset=-4").body == b"tion"
    for name in (
        "link",
        "folder/passwd",
        "/etc/passwd",
        f"../{container}/stdout",
        "stdout%00",
        "gc",
    ):
        assert web.get(read + name).status == 404, name


@pytest.mark.slow
def test_the_pages_offer_each_file(plain, ended, browser):
    app, container = ended
    with viewing(browser, plain.description()["web"]) as viewer:
        page = viewer.open(f"/applications/{app}?log={container}&user.name={OWNER}")
        expect(page.get_by_label("Log text")).to_have_text("out")
        page.get_by_role("combobox", name="Stream").select_option(label=ODD_NAME)
        expect(page.get_by_label("Log text")).to_have_text("odd")


def test_a_folder_of_more_files_than_one_answer_lists_is_given_whole(plain):
    app = master(plain, "cd $LOG_DIRS; for n in $(seq 1200); do : > $n.log; done; echo z > z.log")
    outcome(plain, app)
    assert len(plain.json("logs", app, "--list")["files"]) == 1203
    assert plain.heddle("logs", app).stdout.endswith("/z.log <==\nz\n")


def test_following_shows_files_that_appear_later(plain, tmp_path):
    gate = f"for n in $(seq 900); do [ -e {tmp_path}/go ] && break; sleep 0.1; done"
    app = master(plain, f"echo first; {gate}; cd $LOG_DIRS; echo own > stdout; echo late > a.log")
    follow = plain.start("logs", "--follow", app)
    assert follow.stdout.readline() == "first\n"
    (tmp_path / "go").touch()
    lines = follow.stdout.read().splitlines()
    assert [each for each in lines if not each.startswith("==>")] == ["own", "late"]
    assert follow.wait(PATIENCE_S) == 0


def test_a_container_that_the_manager_has_forgotten_is_found_on_its_agent(tmp_path):
    with Cluster(tmp_path, nodes=1) as cluster:
        node = cluster.description()["agents"][0]["node"]
        with master_port(cluster).with_token(unmanaged_token(cluster, OWNER)) as connection:
            connection.call("registerApplicationMaster")
            reply = connection.call("allocate", {1: {1: {1: 1}, 2: "*", 3: SMALL, 4: 1}, 4: 0})
            start = {1: {5: "echo kept > <LOG_DIR>/stdout"}, 2: field(reply, 3, 6)}
            with Connection(node, NODE).with_token(field(reply, 9, 2)) as agent:
                agent.call("startContainers", {1: start})
            app = cluster.newest_app()["id"]
            wait_for(lambda: cluster.heddle("logs", app).stdout == "kept\n", "the output")
            [container] = [each["id"] for each in cluster.status(app)["containers"]]

            def hears_of_its_end() -> bool:
                nonlocal reply
                reply = connection.call("allocate", {4: field(reply, 2)})
                return 4 in decode(reply)

            wait_for(hears_of_its_end, "its end")
            hears_of_its_end()  # Which acknowledges it.
        cluster.heddle("run", "--", "true")  # Behind the order to forget, on the same link.
        cluster.crash_manager()
        wait_for(lambda: cluster.nodes()[0]["state"] == "RUNNING", "the agent")
        assert cluster.status(app)["containers"] == []
        assert cluster.heddle("logs", app).stdout == "kept\n"
        [log] = cluster.json("logs", app, "--container", container)["logs"]
        assert (log["container"], log["index"], log["stdout"]) == (container, None, "kept\n")
        assert "no container" in cluster.heddle("logs", app, "--container", "x", status=1).stderr
        path = f"{API}/applications/{app}/containers/{container}/log?user.name={OWNER}&node={node}"
        assert Web(cluster.description()["web"]).get(path).body == b"kept\n"


@pytest.mark.parametrize("limit", ["dir-size-limit-bytes", "total-size-limit-bytes"])
def test_the_log_monitor_kills_a_container_past_a_limit_and_leaves_its_files(tmp_path, limit):
    settings = {MONITOR + "enable": "true", MONITOR + "interval-ms": 50, MONITOR + limit: 10_000}
    with Cluster(tmp_path, nodes=1, settings=settings) as cluster:
        modest = master(cluster, "head -c 9000 /dev/zero > $LOG_DIRS/dump; sleep 300")
        wait_for(lambda: list(cluster.dir.rglob("dump")), "the first dump")
        app = master(cluster, "cd $LOG_DIRS; mkdir a; head -c 10001 /dev/zero > a/dump; sleep 300")
        killed = outcome(cluster, app)
        assert killed["exit_status"] == -109 and MONITOR + limit in killed["diagnostics"]
        assert len(cluster.heddle("logs", app, "--file", "a/dump").stdout) == 10_001
        assert cluster.running(modest)


def test_the_nodes_keys_shape_a_launch_and_its_diagnostics(tmp_path):
    node = "yarn.nodemanager."
    settings = {
        node + "admin-env": "A=one,B=listed,A=two",
        node + "admin-env.B": "keyed",
        node + "force.path": "/forced",
        node + "container.stderr.pattern": "*.log",
        node + "container.stderr.tail.bytes": 3,
        node + "container-diagnostics-maximum-size": 300,
        node + "container-executor.class": "LinuxContainerExecutor",
        node + "runtime.linux.type": "docker",
    }
    own = {"YARN_CONTAINER_RUNTIME_TYPE": "default", "A": "own", "PATH": "/bin"}
    with Cluster(tmp_path, nodes=1, settings=settings) as cluster:
        app = master(cluster, "echo $A $B $PATH; printf 12345 > $LOG_DIRS/a.log; exit 1", **own)
        assert outcome(cluster, app)["diagnostics"].endswith("The end of a.log:\n345")
        assert cluster.heddle("logs", app).stdout.startswith("own:one:two keyed /forced:/bin\n")
        app = master(cluster, f"echo 1 > $LOG_DIRS/{'n' * 200}.log; exit 137", **own)
        assert len(outcome(cluster, app)["diagnostics"]) == 300
        assert "DOCKER_IMAGE" in outcome(cluster, master(cluster, "true"))["diagnostics"]
