"""An agent with the real bridge: its services, its uploads of logs, and its web address."""

import getpass
import os
import signal
from pathlib import Path

import pytest
from local_cluster import is_alive, until_exists, wait_for
from separate_daemons import metrics_at

from .hadoop_install import SOURCES, compile_java, write_script
from .loopback_site import Node, Site
from .process import JAVA_PATIENCE_S, descendants
from .stock_jobs import listed_nodes, wait_for_state
from .web import REST, Web, entries

NODE = "yarn.nodemanager."
ROLL = NODE + "log-aggregation.roll-monitoring-interval-seconds"
UPLOADS = {"yarn.log-aggregation-enable": "true"}
OWNER = getpass.getuser()


def eventually(condition, what: str):
    return wait_for(condition, what, JAVA_PATIENCE_S)


def submit(site: Site, script: str, spec: dict | None = None, more: dict | None = None) -> str:
    path = site.dir / f"script-{len(list(site.dir.glob('script-*')))}"
    path.write_text(script)
    command = {"commands": {"command": f"sh {path} ><LOG_DIR>/stdout"}}
    body = {"am-container-spec": command | (spec or {}), "max-app-attempts": 1, **(more or {})}
    return Web(site.web).submit("-", body, OWNER)


def gate_of(site: Site) -> str:
    return until_exists(site.dir / "gate")[2].replace('"$0"', str(site.dir / "gate"))


def upload_status(site: Site, app: str) -> str:
    return Web(site.web).send("GET", f"{REST}/apps/{app}").json["app"]["logAggregationStatus"]


def local_logs(node: Node, app: str) -> list[Path]:
    return list(node.dir.glob(f"logs/*/{app}"))


def bridges_of(node: Node) -> dict[int, str]:
    lines = {}
    for pid in descendants(node.process.pid):
        if is_alive(pid) and "heddle-bridge.jar" in (
            line := Path(f"/proc/{pid}/cmdline").read_text()
        ):
            lines[pid] = line
    return lines


def test_a_service_hears_of_applications_and_survives_both_kinds_of_restart(start_site) -> None:
    site = start_site()
    site.start_heddle_manager()
    notes = site.dir / "notes"
    site.start_heddle_agent()
    node = site.start_heddle_agent(
        {
            NODE + "aux-services": "noting,absent",
            NODE + "aux-services.noting.class": "NotingService",
            NODE + "aux-services.noting.classpath": compile_java(SOURCES / "NotingService.java"),
            "heddle.agent.services.java-opts": "-Dmark=weft",
            "notes": notes,
        }
    )
    eventually(lambda: listed_nodes(site)[node.id]["offers"] == ["noting"], "the offer")
    assert "absent.class is not set" in listed_nodes(site)[node.id]["notices"][0]
    [_, first, mark] = notes.read_text().split()
    assert mark == "weft"

    def run_with_data() -> None:
        app = submit(
            site, "echo $NM_AUX_SERVICE_noting", {"service-data": entries({"noting": "aGk"})}
        )
        [container] = site.json("wait", app, status=1)["containers"]
        assert (container["node"], site.heddle("logs", app).stdout) == (node.id, "d2FycA==\n")
        eventually(lambda: notes.read_text().endswith(f"ended {app}\n"), "the end")
        assert f"began {app} {OWNER} hi\n" in notes.read_text()

    node.kill_alone()
    node.start()
    run_with_data()
    assert notes.read_text().count("started") == 1

    os.kill(int(first), signal.SIGKILL)
    eventually(lambda: notes.read_text().count("started") == 2, "a new JVM")
    run_with_data()
    app = submit(site, "true", {"service-data": entries({"absent": "aGk"})})
    assert "No agent offers that" in site.json("wait", app, status=1)["diagnostics"]


def test_logs_wait_for_their_place_and_are_read_from_it_once_they_have_left(
    start_site, start_clients
) -> None:
    site = start_site(settings={"yarn.log.server.url": "http://127.0.0.1:9/history/"})
    site.start_heddle_manager()
    place = site.dir / "aggregated-logs"
    place.write_text("a file is in the way")
    node = site.start_heddle_agent(
        UPLOADS | {"heddle.bridge.java-opts": "-Dmark=weft", "heddle.bridge.idle-ms": 5000}
    )
    assert not bridges_of(node)
    app = submit(
        site,
        f"""cd $LOG_DIRS; echo '<b>é' $NM_HTTP_PORT; mkdir deep; echo below > 'deep/a b'
        trap 'echo dumped' QUIT; touch {site.dir}/ready; {gate_of(site)}""",
    )
    eventually((site.dir / "ready").exists, "the container")
    container = site.json("status", app)["containers"][0]["id"]
    address = listed_nodes(site)[node.id]["http_address"]
    web, clients = Web(f"http://{address}"), start_clients(site.conf)
    output = f"<b>é {address.partition(':')[2]}\n"
    page = f"/node/containerlogs/{container}/{OWNER}"

    assert "deep%2Fa%20b" in web.send("GET", page).text
    assert (
        f"<pre>{output.replace('<b>', '&lt;b&gt;')}</pre>" in web.send("GET", page + "/stdout").text
    )
    assert web.send("GET", page + "/..%2F..%2Fx").status == 404
    [listed] = web.send("GET", "/ws/v1/node/containers").json["containers"]["container"]
    assert (listed["id"], listed["user"], "stdout" in listed["containerLogFiles"]) == (
        container,
        OWNER,
        True,
    )
    assert web.send("GET", f"/ws/v1/node/apps/{app}").json["app"]["containerids"] == [container]
    assert web.send("GET", "/ws/v1/node/info").json["nodeInfo"]["id"] == node.id
    clients.yarn("container", "-signal", container, "OUTPUT_THREAD_DUMP")
    output += "dumped\n"
    eventually(lambda: site.heddle("logs", app, "--file", "stdout").stdout == output, "the signal")
    assert output in clients.yarn("logs", "-applicationId", app).stdout

    (site.dir / "gate").touch()
    eventually(lambda: upload_status(site, app) == "RUNNING_WITH_FAILURE", "the failure")
    eventually(lambda: "cannot be uploaded" in site.heddle("nodes").stdout, "the notice")
    assert any("-Dmark=weft" in line for line in bridges_of(node).values())
    node.kill_alone()
    assert local_logs(node, app)
    place.unlink()
    node.start()
    eventually(lambda: upload_status(site, app) == "SUCCEEDED", "the upload")
    eventually(lambda: not local_logs(node, app) and not bridges_of(node), "the cleaning")

    assert output in clients.yarn("logs", "-applicationId", app).stdout
    assert site.heddle("logs", app, "--file", "stdout").stdout == output
    assert site.heddle("logs", app, "--file", "deep/a b").stdout == "below\n"
    assert web.send("GET", page + "/stdout?start=0").headers["Location"] == (
        f"http://127.0.0.1:9/history/{node.id}/{container}/{container}/{OWNER}/stdout?start=0"
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", ["TFile", "IFile"])
def test_rolled_logs_are_uploaded_once_while_their_application_runs(
    start_site, start_clients, form: str
) -> None:
    indexed = "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile."
    site = start_site(
        settings={
            "yarn.log-aggregation.file-formats": form,
            "yarn.log-aggregation.file-controller.IFile.class": indexed
            + "LogAggregationIndexedFileController",
        }
    )
    site.start_heddle_manager()
    node = site.start_heddle_agent(UPLOADS | {ROLL: 1, ROLL + ".min": 1})
    app = submit(
        site,
        f"""cd $LOG_DIRS; echo first-closed > old.rolled; exec 3> open.rolled; echo first-open >&3
        echo usual; echo unwanted > skip.me; {gate_of(site)}; echo second-open >&3""",
        more={
            "log-aggregation-context": {
                "rolled-log-include-pattern": "rolled",
                "log-exclude-pattern": "skip",
            }
        },
    )
    eventually(lambda: upload_status(site, app) == "RUNNING", "a first upload")
    [folder] = local_logs(node, app)
    eventually(lambda: not list(folder.glob("*/old.rolled")), "the closed log to go")
    assert list(folder.glob("*/open.rolled")) and list(folder.glob("*/stdout"))
    (site.dir / "gate").touch()
    eventually(lambda: upload_status(site, app) == "SUCCEEDED", "the last upload")
    text = start_clients(site.conf).yarn("logs", "-applicationId", app).stdout
    counts = [text.count(each) for each in ("first-closed", "first-open", "second-open", "usual")]
    assert counts == [1] * 4 and "unwanted" not in text
    eventually(lambda: not local_logs(node, app), "the cleaning")
    assert site.heddle("logs", app, "--file", "open.rolled").stdout == "first-open\nsecond-open\n"


def test_logs_that_cannot_be_uploaded_stay_within_a_bound_and_the_node_says_why(start_site) -> None:
    site = start_site()
    site.start_heddle_manager()
    bound = {"heddle.agent.log.max-pending-mb": 1, "heddle.agent.hadoop-command": "false"}
    node = site.start_heddle_agent(UPLOADS | bound | {NODE + "log.retain-seconds": 0})
    older = submit(site, "seq 100000")
    eventually(lambda: upload_status(site, older) == "RUNNING_WITH_FAILURE", "the failure")
    assert "The bridge to Hadoop cannot start" in site.heddle("nodes").stdout
    newer = submit(site, "seq 100000")
    eventually(lambda: upload_status(site, older) == "FAILED", "the bound")
    eventually(lambda: not local_logs(node, older), "the removal")
    assert site.heddle("logs", newer).stdout.endswith("\n100000\n")
    series = metrics_at(listed_nodes(site)[node.id]["http_address"])
    assert series['heddle_agent_log_uploads_total{outcome="abandoned"}'] == 1


def test_status_and_why_show_a_download_and_its_timeout_ends_it(start_site) -> None:
    site = start_site()
    site.start_heddle_manager()
    bridge = Path(__file__).parents[1] / "actors/agent/far_bridge.py"
    site.start_heddle_agent(
        {"heddle.agent.hadoop-command": bridge, "heddle.bridge.timeout-ms": 4000}
    )
    source = site.dir / "slow.jar"
    source.write_bytes(bytes(1 << 20))
    resource = {"resource": f"far://store{source}", "type": "FILE", "visibility": "APPLICATION"}
    resource |= {"size": 3 << 20, "timestamp": source.stat().st_mtime_ns // 10**6}
    app = submit(site, "true", {"local-resources": entries({"it": resource})})
    progress = "0 of its 1 resources (1 of 3 MiB), and waits for slow.jar"
    eventually(lambda: progress in site.heddle("status", app).stdout, "the progress")
    assert progress in site.heddle("why", app).stdout
    assert "Cannot localize far://store" in site.json("wait", app, status=1)["diagnostics"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["drain", "exclusion"])
def test_a_node_that_leaves_uploads_its_logs_first(start_site, tmp_path: Path, way: str) -> None:
    (excluded := tmp_path / "excluded").touch()
    site = start_site(settings={"yarn.resourcemanager.nodes.exclude-path": excluded})
    site.start_heddle_manager()
    node = site.start_heddle_agent(UPLOADS)
    app = submit(site, f"echo kept; touch {site.dir}/ready; {gate_of(site)}")
    eventually((site.dir / "ready").exists, "the container")
    if way == "drain":
        site.heddle("drain", node.host)
        (site.dir / "gate").touch()
        wait_for_state(site, node.id, "DECOMMISSIONED")
        node.kill_alone()
    else:
        excluded.write_text(node.host)
        site.heddle("reload")
        node.process.finish()
        site.heddle("kill", app)
    assert site.heddle("logs", app).stdout == "kept\n"


def test_containers_have_the_variables_of_hadoops_scripts(start_site, tmp_path: Path) -> None:
    site = start_site()
    site.start_heddle_manager()
    write_script(
        tmp_path / "libexec/yarn-config.sh", "echo noise; HADOOP_HDFS_HOME=/hdfs; UNLISTED=1"
    )
    node = site.start_heddle_agent()
    node.kill_alone()
    node.command = ["env", f"HADOOP_HOME={tmp_path}", *node.command]
    node.start()
    app = submit(site, "echo $HADOOP_HDFS_HOME [$UNLISTED]")
    site.heddle("wait", app, status=1)
    assert site.heddle("logs", app).stdout == "/hdfs []\n"
