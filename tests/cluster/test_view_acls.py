"""What an application's view ACL hides is hidden by every way of asking."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import pytest
from callers import master_of, name_of, port, report_of, submit_unmanaged, web
from hadoop_files import capacity_scheduler
from hadoop_rpc import RemoteError, decode, field
from local_cluster import Cluster, wait_for

SECRET = "hush"  # In the diagnostics, the master's host and its tracking URL.
VIEWERS = ["ana", "listed", "member", "steward", "boss"]
SETTINGS = {
    "yarn.acl.enable": "true",
    "yarn.admin.acl": "boss",
    "hadoop.user.group.static.mapping.overrides": "member=team",
    "heddle.trusted-networks": "127.0.0.0/24",
    "hadoop.http.staticuser.user": "guest",
}
ADMINISTRATORS = {"root.acl_administer_queue": " ", "root.default.acl_administer_queue": "steward"}
QUEUES = {"capacity-scheduler.xml": capacity_scheduler({"default": 100}, ADMINISTRATORS)}
ACL = {5: {6: {1: 1, 2: "listed team"}}}


@dataclass
class Scene:
    cluster: Cluster
    killed: bytes
    live: bytes


def set_scene(cluster: Cluster) -> Scene:
    with port(cluster).as_user("ana") as owner:
        scene = Scene(cluster, submit_unmanaged(owner, ACL), submit_unmanaged(owner, ACL))
        for app in (scene.killed, scene.live):
            with master_of(cluster, owner, app) as master:
                master.call("registerApplicationMaster", {1: SECRET, 2: 1, 3: f"{SECRET}:1"})
        owner.call("forceKillApplication", {1: scene.killed, 2: SECRET})
        wait_for(lambda: owner.call("getApplications").count(SECRET.encode()) == 7, "the lists")
    wait_for(lambda: SECRET in cluster.heddle("events").stdout, "the event")
    return scene


@pytest.fixture(scope="module")
def scene(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Scene]:
    with Cluster(
        tmp_path_factory.mktemp("views"), nodes=1, settings=SETTINGS, files=QUEUES
    ) as cluster:
        yield set_scene(cluster)


def answers_to(user: str, scene: Scene) -> dict[str, str]:
    """Each holds the secret if the user is a viewer."""
    cluster, app = scene.cluster, name_of(scene.killed)
    attempt = f"{app.replace('application', 'appattempt')}_000001"
    answers = {}
    with port(cluster).as_user(user) as client:
        for method, request in {
            "getApplicationReport": {1: scene.killed},
            "getApplications": {},
            "getApplicationAttempts": {1: scene.killed},
            "getApplicationAttemptReport": {1: {1: scene.killed, 2: 1}},
            "getQueueInfo": {1: "default", 2: 1},
        }.items():
            try:
                answers[method] = str(client.call(method, request))
            except RemoteError as error:
                answers[method] = str(error)
    for path in (
        "/ws/v1/cluster/apps?",
        f"/ws/v1/cluster/apps/{app}?",
        f"/ws/v1/cluster/apps/{app}/appattempts/{attempt}?",
        f"/api/v1/applications/{app}?",
        "/api/v1/events?",
        f"/api/v1/events?search={SECRET}&limit=1&",
    ):
        answers[path] = web(cluster, f"{path}user.name={user}").text
    for words in (("status", app), ("status", app, "--json"), ("events",), ("wait", app)):
        done = cluster.heddle(*words, env={"HADOOP_USER_NAME": user}, status=None)
        answers[" ".join(words)] = done.stdout + done.stderr
    return answers


@pytest.mark.parametrize("user", VIEWERS)
def test_a_viewer_sees_all(scene: Scene, user: str) -> None:
    assert [way for way, text in answers_to(user, scene).items() if SECRET not in text] == []


def test_another_user_sees_none_of_it(scene: Scene) -> None:
    assert [way for way, text in answers_to("eve", scene).items() if SECRET in text] == []
    assert web(scene.cluster, f"/api/v1/events?search={SECRET}&user.name=eve").json["total"] == 0


def test_a_name_from_outside_the_trusted_networks_opens_nothing(scene: Scene) -> None:
    answer = web(
        scene.cluster,
        f"/api/v1/applications/{name_of(scene.killed)}?user.name=ana",
        source="127.0.1.1",
    )
    assert answer.json["diagnostics"].startswith("user guest may not view")


def test_another_user_gets_yarns_stand_ins_and_is_told_why(scene: Scene) -> None:
    cluster, app = scene.cluster, name_of(scene.live)
    with port(cluster).as_user("eve") as client:
        report = report_of(client, scene.live)
        assert [field(report, number) for number in (2, 5, 9, 10, 15)] == [b"ana", *[b"N/A"] * 4]
        assert field(report, 16, 2) == field(report, 14, 1) == (1 << 64) - 1
        assert len(decode(client.call("getApplications"))[1]) == 2
        assert client.call("getApplications", {11: 1}) == b""  # Only the viewable.
        attempt = {1: scene.live, 2: 1}
        for method, request in [
            ("getContainers", attempt),
            ("getContainerReport", {2: attempt, 3: 1}),
        ]:
            with pytest.raises(RemoteError, match="YarnException.*eve may not view"):
                client.call(method, {1: request})
    for path in (
        f"/api/v1/applications/{app}/why",
        f"/api/v1/applications/{app}/containers",
        f"/ws/v1/cluster/apps/{app}/appattempts",
    ):
        assert [web(cluster, f"{path}?user.name={user}").status for user in ("eve", "listed")] == [
            403,
            200,
        ]
    page = web(cluster, "/api/v1/applications?user.name=eve&sort=id&offset=1&limit=5").json
    assert (page["total"], [each["id"] for each in page["applications"]]) == (2, [app])
    for command in ("why", "logs"):
        assert (
            "eve may not"
            in cluster.heddle(command, app, env={"HADOOP_USER_NAME": "eve"}, status=1).stderr
        )


def test_another_user_cannot_count_a_jobs_running_tasks(start_cluster) -> None:
    cluster = start_cluster(nodes=1, settings=SETTINGS, files=QUEUES)
    app = cluster.submit("-n", 2, "--", "sleep", 900)
    cluster.wait_until_running(app, 2)
    seen = cluster.heddle("status", app, "--json", env={"HADOOP_USER_NAME": "eve"}).stdout
    assert not json.loads(seen).get("task_counts", {}).get("running")
    assert cluster.status(app)["task_counts"]["running"] == 2


def test_the_order_of_a_list_tells_another_user_nothing_hidden(start_cluster) -> None:
    cluster = start_cluster(nodes=1, settings=SETTINGS, files=QUEUES)
    larger, smaller = (cluster.submit("-n", tasks, "--", "sleep", 900) for tasks in (2, 1))
    cluster.wait_until_running(larger, 2)
    cluster.wait_until_running(smaller, 1)

    def listed(user: str, query: str) -> list[str]:
        page = web(cluster, f"/api/v1/applications?user.name={user}&{query}").json
        return [each["id"] for each in page["applications"]]

    wait_for(lambda: listed("boss", "sort=held") == [smaller, larger], "the lists")
    assert listed("eve", "sort=held") == listed("eve", "sort=id") == [larger, smaller]
    assert listed("eve", "sort=-held&limit=1") == listed("eve", "sort=-id&limit=1") == [smaller]


def test_nothing_is_hidden_while_acls_are_off(start_cluster) -> None:
    scene = set_scene(
        start_cluster(nodes=1, settings=SETTINGS | {"yarn.acl.enable": "false"}, files=QUEUES)
    )
    assert [way for way, text in answers_to("eve", scene).items() if SECRET not in text] == []


@pytest.mark.parametrize(
    "key", ["yarn.webapp.filter-entity-list-by-user", "yarn.resourcemanager.display.per-user-apps"]
)
def test_lists_can_be_of_the_viewable_alone_and_the_acl_outlasts_a_restart(
    start_cluster, key: str
) -> None:
    cluster = start_cluster(nodes=1, settings=SETTINGS | {key: "true"}, files=QUEUES)
    set_scene(cluster)
    cluster.crash_manager()

    def total(user: str) -> int | None:
        return web(cluster, f"/api/v1/applications?user.name={user}").json.get("total")

    wait_for(lambda: total("ana") == 2, "the lists")
    assert (total("listed"), total("eve")) == (2, 0)
    assert (
        "application_"
        not in cluster.heddle("apps", "--json", env={"HADOOP_USER_NAME": "eve"}).stdout
    )
