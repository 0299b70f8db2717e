"""Hadoop's own `yarn rmadmin` against Heddle. All commands share one JVM."""

import getpass
import grp
import os
from pathlib import Path

import pytest
from hadoop_files import capacity_scheduler, properties, write_folder
from local_cluster import until_exists, wait_for

EXCLUDE_KEY = "yarn.resourcemanager.nodes.exclude-path"
FIRST, SECOND = "127.0.0.2", "127.0.0.3"


class Administered:
    """A manager and two agents, whose files a test may edit. Only `ops` administers them."""

    def __init__(self, start_site, start_clients, gate: Path) -> None:
        settings = {
            "yarn.admin.acl": "ops",
            EXCLUDE_KEY: "excluded",
            "heddle.faults.enabled": "true",
        }
        self.site = start_site(settings=settings, files={"excluded": ""})
        self.manager = self.site.start_heddle_manager()
        self.agents = [self.site.start_heddle_agent() for _ in (FIRST, SECOND)]
        self.clients = start_clients(self.site.conf)
        self.gate = gate
        for host in (FIRST, SECOND):
            self.wait_for_node(host, state="RUNNING")

    def rmadmin(self, *words: object, user: str = "ops") -> str:
        return self.clients.yarn("rmadmin", *words, user=user).stdout

    def refusal(self, *words: object, user: str = "ops") -> str:
        return self.clients.yarn("rmadmin", *words, user=user, status=255).stderr

    def write(self, name: str, text: str) -> None:
        write_folder(self.site.conf, {name: text})

    def restart_manager(self) -> None:
        self.manager.stop()
        self.manager = self.site.start_heddle_manager()

    def node(self, host: str) -> dict:
        nodes = self.site.json("nodes")["nodes"]
        return next((each for each in nodes if each["node"].startswith(host + ":")), {})

    def wait_for_node(self, host: str, **fields: object) -> None:
        wait_for(lambda: fields.items() <= self.node(host).items(), f"{host} to have {fields}")

    def queues(self) -> set[str]:
        return {queue["path"] for queue in self.site.json("queues")["queues"]}

    def submit(self, *words: object, **options) -> str:
        """Its tasks run until the gate exists."""
        command = ["run", "--detach", *words, "--", *until_exists(self.gate)]
        return self.site.heddle(*command, **options).stdout.strip()

    def running(self, app: str) -> list[dict]:
        containers = self.site.json("status", app)["containers"]
        return [each for each in containers if each["state"] == "RUNNING"]

    def wait_for_hosts(self, app: str, *hosts: str) -> list[str]:
        """Returns the ids of the containers, once they run on just these hosts."""

        def placed() -> list[str] | None:
            running = self.running(app)
            found = sorted(each["node"].rpartition(":")[0] for each in running)
            return [each["id"] for each in running] if found == sorted(hosts) else None

        return wait_for(placed, f"{app} to run on {hosts}")

    def run_on_first(self) -> str:
        app = self.submit("--prefer", FIRST)
        self.wait_for_hosts(app, FIRST)
        return app

    def wait_for_event(self, text: str) -> None:
        wait_for(
            lambda: any(text in each["message"] for each in self.site.json("events")["events"]),
            f"the event {text!r}",
        )


@pytest.fixture
def cluster(start_site, start_clients, tmp_path):
    yield Administered(start_site, start_clients, tmp_path / "gate")
    (tmp_path / "gate").touch()


def test_a_user_who_is_no_administrator_changes_and_learns_nothing(cluster):
    cluster.write("excluded", FIRST)
    for command in [
        "-refreshQueues",
        "-refreshNodes",
        "-refreshNodes -g 1 -server",
        "-refreshNodesResources",
        "-refreshAdminAcls",
        "-refreshSuperUserGroupsConfiguration",
        "-refreshUserToGroupsMappings",
        "-refreshClusterMaxPriority",
        "-getGroups ops",
        "-addToClusterNodeLabels gpu",
        "-removeFromClusterNodeLabels gpu",
        f"-replaceLabelsOnNode {FIRST}=",
        f"-updateNodeResource {cluster.agents[0].id} 1024 1",
    ]:
        assert "eve is not an administrator" in cluster.refusal(*command.split(), user="eve")
    assert [
        each for each in cluster.site.json("events")["events"] if "eve" in each["message"]
    ] == []
    assert cluster.node(FIRST)["state"] == "RUNNING"


def test_queues_and_host_lists_are_refreshed_apart(cluster):
    cluster.write("capacity-scheduler.xml", capacity_scheduler({"default": 50, "etl": 50}))
    cluster.write("excluded", FIRST)
    cluster.rmadmin("-refreshQueues")
    cluster.wait_for_event("reloaded the queues, asked by ops")
    cluster.wait_for_hosts(cluster.submit("--queue", "etl", "--prefer", FIRST), FIRST)

    cluster.write("capacity-scheduler.xml", capacity_scheduler({"default": 50, "adhoc": 50}))
    cluster.rmadmin("-refreshNodes")
    cluster.wait_for_node(FIRST, state="DECOMMISSIONED")
    assert cluster.queues() == {"root", "root.default", "root.etl"}


def test_a_fault_refuses_only_the_refresh_that_reads_its_file(cluster):
    cluster.write("capacity-scheduler.xml", capacity_scheduler({"default": 50, "etl": 70}))
    cluster.write("excluded", FIRST)
    assert "capacity-scheduler.xml:3" in cluster.refusal("-refreshQueues")
    cluster.rmadmin("-refreshNodes")
    cluster.wait_for_node(FIRST, state="DECOMMISSIONED")

    cluster.write("capacity-scheduler.xml", capacity_scheduler({"default": 50, "etl": 50}))
    (cluster.site.conf / "excluded").unlink()
    assert "does not exist" in cluster.refusal("-refreshNodes")
    assert "does not exist" in cluster.site.heddle("reload", status=1).stderr
    cluster.rmadmin("-refreshQueues")
    cluster.wait_for_hosts(cluster.submit("--queue", "etl", "-n", 2), SECOND, SECOND)

    cluster.manager.stop()
    assert EXCLUDE_KEY in cluster.site.heddle("manager", status=1).stderr


def test_a_graceful_refresh_outlasts_a_restart_and_a_reload_and_can_be_undone(cluster):
    app = cluster.run_on_first()
    containers = cluster.wait_for_hosts(app, FIRST)
    cluster.write("excluded", FIRST)
    cluster.rmadmin("-refreshNodes", "-g", "-server")
    cluster.wait_for_node(FIRST, state="DECOMMISSIONING")
    cluster.restart_manager()
    cluster.site.heddle("reload")
    cluster.wait_for_hosts(cluster.submit("-n", 2), SECOND, SECOND)
    cluster.wait_for_node(FIRST, state="DECOMMISSIONING", guaranteed_containers=1)
    assert "heddle reload" in cluster.site.heddle("drain", FIRST, "--cancel", status=1).stderr

    cluster.write("excluded", "")
    cluster.rmadmin("-refreshNodes", "-g", "-server")
    cluster.wait_for_node(FIRST, state="RUNNING")
    assert cluster.wait_for_hosts(app, FIRST) == containers


@pytest.mark.slow
def test_a_tracking_client_waits_until_the_last_container_has_ended(cluster):
    app = cluster.run_on_first()
    cluster.write("excluded", FIRST)
    main = "org.apache.hadoop.yarn.client.cli.RMAdminCLI"
    client = cluster.clients.start_java(main, "-refreshNodes", "-g", 600, "-client")
    client.wait_for_output(f"Nodes '{cluster.agents[0].id}' are still decommissioning")
    cluster.gate.touch()
    assert "Graceful decommissioning completed" in client.finish().stdout
    assert cluster.node(FIRST)["state"] == "DECOMMISSIONED"
    cluster.site.heddle("wait", app)
    assert len(cluster.site.json("status", app)["containers"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", "host's timeout", "plain refresh", "forceful"])
def test_a_graceful_refresh_is_cut_short(cluster, ending):
    app = cluster.run_on_first()
    timeout = "<timeout>1</timeout>" if ending == "host's timeout" else ""
    cluster.write("out.xml", f"<hosts><host><name>{FIRST}</name>{timeout}</host></hosts>")
    cluster.site.configure({EXCLUDE_KEY: "out.xml"})
    cluster.rmadmin("-refreshNodes", "-g", 3600, "-server")
    if ending == "timeout":
        cluster.rmadmin("-refreshNodes", "-g", 1, "-server")
    elif ending == "plain refresh":
        cluster.rmadmin("-refreshNodes")
    elif ending == "forceful":
        # A client sends this when its own timeout passes before the host's.
        cluster.write(
            "out.xml", f"<hosts><host><name>{FIRST}</name><timeout>-1</timeout></host></hosts>"
        )
        assert "issuing forceful" in cluster.rmadmin("-refreshNodes", "-g", 0, "-client")
        cluster.wait_for_event(f"ops stopped waiting for {cluster.agents[0].id}")
    cluster.wait_for_hosts(app, SECOND)
    cluster.wait_for_node(FIRST, state="DECOMMISSIONED")


def test_each_refresh_of_access_applies_its_own_keys_alone(cluster):
    cluster.site.configure(
        {
            "yarn.admin.acl": "ops,ana staff",
            "hadoop.user.group.static.mapping.overrides": "bo=staff,dev",
            "hadoop.proxyuser.oozie.users": "nobody",
            "yarn.resourcemanager.proxyuser.oozie.users": "cy",
            "hadoop.proxyuser.oozie.hosts": "*",
            "yarn.cluster.max-application-priority": 5,
        }
    )
    as_proxy = {"HADOOP_USER_NAME": "oozie", "HADOOP_PROXY_USER": "cy"}

    def status_of(*words: object, **options) -> dict:
        return cluster.site.json("status", cluster.submit(*words, **options))

    cluster.rmadmin("-refreshQueues")
    cluster.refusal("-getGroups", user="ana")
    cluster.rmadmin("-refreshAdminAcls")
    assert cluster.rmadmin("-getGroups", "bo", user="ana") == "bo :\n"
    own = cluster.rmadmin("-getGroups", getpass.getuser()).split()
    assert own[2] == grp.getgrgid(os.getgid()).gr_name

    cluster.refusal("-getGroups", user="bo")
    cluster.rmadmin("-refreshUserToGroupsMappings")
    assert cluster.rmadmin("-getGroups", user="bo") == "bo : staff dev\n"

    cluster.submit(env=as_proxy, status=1)
    cluster.rmadmin("-refreshSuperUserGroupsConfiguration")
    assert status_of(env=as_proxy)["user"] == "cy"

    assert status_of("--priority", 9)["priority"] == 0
    cluster.rmadmin("-refreshClusterMaxPriority")
    assert status_of("--priority", 9)["priority"] == 5


def test_the_scheduler_obeys_a_labels_exclusivity_also_after_a_restart(cluster):
    cluster.rmadmin("-addToClusterNodeLabels", "gpu,spare(exclusive=false)")
    cluster.rmadmin("-replaceLabelsOnNode", f"{FIRST}=gpu {cluster.agents[1].id}=spare")
    cluster.wait_for_event("ops added the labels")
    for _ in ("before", "after"):
        cluster.wait_for_node(FIRST, label="gpu", state="RUNNING")
        cluster.wait_for_node(SECOND, label="spare", state="RUNNING")
        app = cluster.submit("-n", 2, "--prefer", FIRST)
        cluster.wait_for_hosts(app, SECOND, SECOND)
        cluster.site.heddle("kill", app)
        cluster.restart_manager()

    assert "remove it first" in cluster.refusal("-addToClusterNodeLabels", "spare")
    cluster.rmadmin("-removeFromClusterNodeLabels", "gpu,spare")
    cluster.rmadmin("-addToClusterNodeLabels", "spare")
    cluster.rmadmin("-replaceLabelsOnNode", f"{SECOND}=spare")
    cluster.wait_for_node(FIRST, label="")
    cluster.wait_for_node(SECOND, label="spare")
    cluster.wait_for_hosts(cluster.submit("-n", 2, "--prefer", SECOND), FIRST, FIRST)


def test_a_refused_change_of_labels_changes_none(cluster):
    assert "is no label" in cluster.refusal("-addToClusterNodeLabels", "gpu,a/b")
    assert "no label" in cluster.refusal("-replaceLabelsOnNode", f"{FIRST}=gpu")
    cluster.rmadmin("-addToClusterNodeLabels", "gpu")
    both = f"{FIRST}=gpu 127.0.0.9=gpu"
    assert "127.0.0.9 is an unknown" in cluster.refusal(
        "-replaceLabelsOnNode", both, "-failOnUnknownNodes"
    )
    assert "ssd" in cluster.refusal("-removeFromClusterNodeLabels", "gpu,ssd")
    cluster.rmadmin("-replaceLabelsOnNode", "127.0.0.4=gpu")
    cluster.site.start_heddle_agent()
    cluster.wait_for_node("127.0.0.4", label="gpu")
    assert cluster.node(FIRST)["label"] == ""

    queues = capacity_scheduler({"default": 100}, {"root.default.accessible-node-labels": "gpu"})
    cluster.write("capacity-scheduler.xml", queues)
    cluster.rmadmin("-refreshQueues")
    assert "root.default uses" in cluster.refusal("-removeFromClusterNodeLabels", "gpu")


def test_a_nodes_size_outlasts_a_restart_until_the_file_replaces_it(cluster):
    first, second = (agent.id for agent in cluster.agents)
    app = cluster.submit("-n", 4)
    containers = cluster.wait_for_hosts(app, FIRST, FIRST, SECOND, SECOND)
    assert "unknown node" in cluster.refusal("-updateNodeResource", f"{FIRST}:1", 1024, 1)
    assert "stops no container" in cluster.refusal("-updateNodeResource", first, 1024, 1, 5)
    cluster.rmadmin("-updateNodeResource", first, 1024, 1)
    cluster.wait_for_node(FIRST, capacity={"memory-mb": 1024, "vcores": 1})
    cluster.restart_manager()
    cluster.wait_for_node(FIRST, state="RUNNING", capacity={"memory-mb": 1024, "vcores": 1})
    assert cluster.wait_for_hosts(app, FIRST, FIRST, SECOND, SECOND) == containers

    sizes = {"nodes": second, f"{second}.memory": 6144, f"{second}.vcores": 6}
    sizes = {f"yarn.resource.dynamic.{key}": value for key, value in sizes.items()}
    cluster.write("dynamic-resources.xml", properties(sizes))
    cluster.rmadmin("-refreshNodesResources")
    cluster.wait_for_node(FIRST, capacity={"memory-mb": 4096, "vcores": 4})
    cluster.wait_for_node(SECOND, capacity={"memory-mb": 6144, "vcores": 6})


@pytest.mark.slow
def test_a_change_is_not_in_force_until_it_is_committed(cluster):
    cluster.rmadmin("-addToClusterNodeLabels", "gpu")
    cluster.site.heddle("fault", "add", "stall", "store", "--for", 600)
    labelling = cluster.site.start("label", FIRST, "gpu")
    assert "no answer" in labelling.communicate(timeout=600)[1]
    assert cluster.node(FIRST)["label"] == ""
    cluster.site.heddle("fault", "clear")
    cluster.wait_for_node(FIRST, label="gpu")


def test_the_manager_is_active_and_stays_so(cluster, start_clients, tmp_path):
    # Hadoop's client makes these calls only if its own files turn HA on.
    address = cluster.site.settings["yarn.resourcemanager.admin.address"]
    site = {
        "ha.enabled": "true",
        "ha.automatic-failover.enabled": "false",
        "ha.rm-ids": "rm1",
        "admin.address.rm1": address,
    }
    site = {f"yarn.resourcemanager.{key}": value for key, value in site.items()}
    cluster.clients = start_clients(
        write_folder(tmp_path / "ha", {"yarn-site.xml": properties(site)})
    )
    assert cluster.rmadmin("-getServiceState", "rm1") == "active\n"
    cluster.rmadmin("-checkHealth", "rm1")
    assert "not an administrator" in cluster.refusal("-getServiceState", "rm1", user="eve")
    for transition in ("-transitionToStandby", "-transitionToActive"):
        assert "not by hand" in cluster.refusal(transition, "rm1")
    assert "no service ACLs" in cluster.refusal("-refreshServiceAcl")
