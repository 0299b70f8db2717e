"""`yarn application`, `applicationattempt`, `container`, `node`, `queue` and `cluster`."""

import re
from dataclasses import dataclass

import pytest
from hadoop_files import capacity_scheduler
from hadoop_rpc import Connection, address_in, field
from local_cluster import Cluster, wait_for

from .clients import Clients


@dataclass
class Site:
    cluster: Cluster
    clients: Clients

    def yarn(self, *words: object, user: str = "ana", status: int = 0) -> str:
        done = self.clients.yarn(*words, user=user, status=status)
        return done.stdout + done.stderr

    def facts(self, *words: object) -> dict[str, str]:
        """The "Name : value" lines of a -status."""
        return dict(re.findall(r"^\s*(.+?) : (.*?)\s*$", self.yarn(*words), re.MULTILINE))

    def row(self, start: str, *words: object) -> list[str]:
        """Lists may be a moment behind."""

        def find() -> list[str] | None:
            rows = (
                [cell.strip() for cell in re.split(r"[\t|]", line) if cell.strip()]
                for line in self.yarn(*words).splitlines()
            )
            return next((row for row in rows if row and row[0] == start), None)

        return wait_for(find, f"a row for {start}")


@pytest.fixture(scope="module")
def site(start_heddle, start_clients) -> Site:
    queues = {
        "maximum-am-resource-percent": 1,
        "root.acl_administer_queue": " ",
        "root.etl.acl_administer_queue": "cy",
        "root.etl.maximum-capacity": 80,
    }
    cluster = start_heddle(
        files={"capacity-scheduler.xml": capacity_scheduler({"default": 75, "etl": 25}, queues)},
        settings={
            "yarn.resourcemanager.connect.max-wait.ms": 10_000,
            "yarn.resourcemanager.connect.retry-interval.ms": 1000,
            "yarn.acl.enable": "true",
            "yarn.admin.acl": "boss",
            "yarn.cluster.max-application-priority": 10,
        },
    )
    return Site(cluster, start_clients(cluster.conf))


@pytest.fixture
def app(site: Site):
    """Ana's, with a master that runs and never registers."""
    address = address_in(site.cluster.conf, "yarn.resourcemanager.address")
    with Connection(address).as_user("ana") as client:
        given = field(client.call("getNewApplication"), 1)
        master = {5: {5: "sleep 900"}, 9: {1: 1024, 2: 1}}
        client.call("submitApplication", {1: {1: given, 2: "weave", 10: "LOOM", 12: "a", **master}})
    name = f"application_{field(given, 2)}_{field(given, 1):04}"
    site.cluster.wait_until_running(name)
    yield name
    site.cluster.heddle("kill", name)


def attempt_of(app: str, number: int = 1) -> str:
    return f"{app.replace('application', 'appattempt')}_{number:06}"


def test_applications_are_listed_and_described(site: Site, app: str):
    row = [app, "weave", "LOOM", "ana", "root.default", "ACCEPTED", "UNDEFINED", "0%", "N/A"]
    assert site.row(app, "application", "-list") == row
    assert site.row(app, "application", "-list", "-appTypes", "loom", "-appTags", "a") == row
    for others in [("-appTypes", "SPARK"), ("-appTags", "b"), ("-appStates", "FINISHED")]:
        assert app not in site.yarn("application", "-list", *others)
    facts = site.facts("application", "-status", app)
    assert (facts["State"], facts["User"], facts["RPC Port"]) == ("ACCEPTED", "ana", "-1")
    absent = site.yarn("application", "-status", "application_1_0001", status=255)
    assert "doesn't exist" in absent


def test_an_application_is_moved_and_given_a_priority_and_a_lifetime(site: Site, app: str):
    site.yarn("application", "-appId", app, "-changeQueue", "etl")
    site.yarn("application", "-appId", app, "-updatePriority", 7)
    assert "Successfully" in site.yarn("application", "-appId", app, "-updateLifetime", 3600)
    facts = site.facts("application", "-status", app)
    assert (facts["Queue"], facts["Application Priority"]) == ("root.etl", "7")
    assert re.search(r"RemainingTime : 3[3-6]\d\dseconds", facts["TimeoutType"])


def test_only_those_whom_the_acls_allow_may_kill(site: Site, app: str):
    for stranger in ["bob", "cy"]:
        done = site.clients.yarn("application", "-kill", app, user=stranger, status=None)
        assert done.returncode != 0 and f"user {stranger} may not kill" in done.stderr
    assert site.cluster.status(app)["state"] == "ACCEPTED"
    site.yarn("application", "-appId", app, "-changeQueue", "etl")
    site.yarn("application", "-kill", app, user="cy")
    assert site.cluster.status(app)["state"] == "KILLED"
    assert "already finished" in site.yarn("application", "-kill", app)


def test_attempts_and_containers_are_listed_described_and_failed(site: Site, app: str):
    (master,) = site.cluster.running(app)
    attempt = attempt_of(app)
    assert site.row(attempt, "applicationattempt", "-list", app)[1:3] == ["LAUNCHED", master["id"]]
    assert site.facts("applicationattempt", "-status", attempt)["AMContainer"] == master["id"]
    assert master["node"] in site.row(master["id"], "container", "-list", attempt)
    facts = site.facts("container", "-status", master["id"])
    assert (facts["State"], facts["Execution-Type"]) == ("RUNNING", "GUARANTEED")

    site.yarn("applicationattempt", "-fail", attempt)
    site.row(attempt_of(app, 2), "applicationattempt", "-list", app)
    assert site.facts("applicationattempt", "-status", attempt)["State"] == "FAILED"


def test_a_job_of_heddle_run_looks_like_any_other(site: Site):
    app = site.cluster.submit("-n", 2, "--", "sleep", 900, env={"HADOOP_USER_NAME": "ana"})
    tasks = site.cluster.wait_until_running(app, 2)
    assert site.row(app, "application", "-list")[2] == "HEDDLE"
    assert site.row(attempt_of(app), "applicationattempt", "-list", app)[1] == "RUNNING"
    listed = site.yarn("container", "-list", attempt_of(app))
    assert all(task["id"] in listed for task in tasks)
    site.yarn("application", "-kill", app, user="boss")
    assert site.cluster.status(app)["state"] == "KILLED"


def test_nodes_and_their_labels_are_listed_and_described(site: Site, app: str):
    (master,) = site.cluster.running(app)
    assert "Total Nodes:2" in site.yarn("node", "-list", "-all", "-showDetails")
    assert "Total Nodes:0" in site.yarn("node", "-list", "-states", "LOST")
    wait_for(lambda: site.facts("node", "-status", master["node"])["Containers"] == "1", "its use")
    facts = site.facts("node", "-status", master["node"])
    assert (facts["Node-State"], facts["Rack"]) == ("RUNNING", "/default-rack")
    assert (facts["Memory-Used"], facts["Memory-Capacity"]) == ("1024MB", "4096MB")

    host = master["node"].rpartition(":")[0]
    site.cluster.heddle("label", host, "gpu")
    assert "<gpu:exclusivity=true>" in site.yarn("cluster", "--list-node-labels")
    wait_for(lambda: site.facts("node", "-status", master["node"])["Node-Labels"] == "gpu", "it")
    site.cluster.heddle("label", host, "--clear")


def test_queues_are_listed_and_described(site: Site):
    facts = site.facts("queue", "-status", "etl")
    shown = [facts[name] for name in ("Queue Path", "State", "Capacity", "Maximum Capacity")]
    assert shown == ["root.etl", "RUNNING", "25.00%", "80.00%"]
    assert site.row("default", "queue", "-list", "all")[1:4] == [
        "root.default",
        "RUNNING",
        "75.00%",
    ]
    assert "Cannot get queue" in site.yarn("queue", "-status", "nowhere", status=255)


def test_the_fair_schedulers_queues_have_its_fields(start_heddle, start_clients):
    allocations = """<allocations><queue name="default"/><queue name="etl"><weight>3</weight>
        <minResources>1024 mb, 1 vcores</minResources>
        </queue></allocations>"""
    cluster = start_heddle(files={"fair-scheduler.xml": allocations})
    site = Site(cluster, start_clients(cluster.conf))
    wait_for(lambda: "6144" in site.facts("queue", "-status", "etl")["SteadyFairShare"], "a share")
    facts = site.facts("queue", "-status", "root.etl")
    assert (facts["Queue Name"], facts["Weight"]) == ("root.etl", "3.00")
    assert facts["MaxResource"] == "<memory : 8192, vCores:8>"


def test_logs_finds_the_masters_container_through_the_rest_api(site: Site, app: str):
    # An agent lacks a NodeManager's routes for logs, so the client gets as far as their names.
    said = site.yarn("logs", "-applicationId", app, "-am", 1, status=0)
    assert "Unable to get AM container" not in said
    assert site.cluster.running(app)[0]["id"] in said


@pytest.mark.slow
def test_top_shows_the_uptime_and_the_containers(site: Site, app: str):
    top = site.clients.start_java(
        "org.apache.hadoop.yarn.client.cli.TopCLI", "-cols", 200, "-rows", 20
    )
    top.wait_for_output(app)
    assert " up 0d, 0:" in top.log_tail() and "1 allocated, 0 pending, 0 reserved" in top.log_tail()


def test_a_client_with_ha_stops_at_an_absent_method(site: Site):
    address = address_in(site.cluster.conf, "yarn.resourcemanager.address")
    keys = {"ha.enabled": "true", "ha.rm-ids": "a,b", "address.a": address, "address.b": address}
    patient = {"connect.max-wait.ms": 900_000, "connect.retry-interval.ms": 30_000}
    options = [f"-Dyarn.resourcemanager.{key}={value}" for key, value in (keys | patient).items()]
    said = site.yarn("cluster", *options, "--list-node-attributes", status=1)
    assert "YarnException: Heddle has no method getClusterNodeAttributes" in said
