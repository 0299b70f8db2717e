"""YARN's REST API, through PyPI's yarn-api-client and plain HTTP."""

import base64
import json
import os
import pwd
import time
from datetime import UTC, datetime, timedelta

import pytest
from hadoop_files import capacity_scheduler
from local_cluster import PATIENCE_S, until_exists, wait_for
from yarn_api_client import ResourceManager
from yarn_api_client.auth import SimpleAuth

from .web import REST, Web, entries

QUEUES = {
    "root.acl_administer_queue": "ops",
    "maximum-am-resource-percent": 1,
    "root.etl.maximum-capacity": 75,
}
WAIT = "sleep 600"


@pytest.fixture(scope="module")
def cluster(start_heddle):
    settings = {
        "yarn.acl.enable": "true",
        "yarn.admin.acl": "ops",
        "yarn.cluster.max-application-priority": 5,
        "heddle.web.host-names": "rm.example",
        "heddle.trusted-networks": "127.0.0.0/24",
    }
    queues = capacity_scheduler({"default": 75, "etl": 25}, QUEUES)
    return start_heddle(files={"capacity-scheduler.xml": queues}, settings=settings)


@pytest.fixture
def web(cluster):
    web = Web(cluster.description()["web"])
    yield web
    for app in cluster.json("apps")["apps"]:
        if app["final_status"] == "UNDEFINED":
            web.kill(app["id"], user="ops")
    wait_for(lambda: web.rest("/metrics")["clusterMetrics"]["allocatedMB"] == 0, "an idle cluster")


@pytest.fixture
def client(web, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return ResourceManager([web.url], timeout=PATIENCE_S, auth=SimpleAuth("ana"))


def listed(web: Web, query: str) -> list[str]:
    return [app["id"] for app in web.rest(f"/apps?{query}")["apps"].get("app", [])]


def test_the_client_submits_a_master_that_runs_with_its_files_and_secrets(client, web, tmp_path):
    source = tmp_path / "an input"
    source.write_text("warp\n")
    token = base64.urlsafe_b64encode(b"\x02id\x08password\x04KIND\x00").decode().rstrip("=")
    new = client.cluster_new_application().data
    assert new["maximum-resource-capability"]["memory"] == 4096
    app = new["application-id"]
    resource = {
        "resource": source.as_uri(),
        "type": "FILE",
        "visibility": "APPLICATION",
        "size": "5",
        "timestamp": source.stat().st_mtime_ns // 1_000_000,
    }
    command = f"cat input $HADOOP_TOKEN_FILE_LOCATION >{tmp_path}/$WORD; exit 3"
    client.cluster_submit_application(
        {
            "application-id": app,
            "application-name": "weave",
            "max-app-attempts": 2,
            "resource": {"memory": 1024, "vCores": 1},
            "am-container-spec": {
                "commands": {"command": command},
                "local-resources": entries({"input": resource}),
                "environment": {"entry": {"key": "WORD", "value": "hush"}},
                "credentials": {
                    "tokens": entries({"t": token}),
                    "secrets": entries({"s": base64.b64encode(b"sesame").decode()}),
                },
            },
        }
    )
    web.wait_for_state(app, "FAILED")
    written = (tmp_path / "hush").read_bytes()
    assert written.startswith(b"warp\nHDTS")
    assert b"\x08password\x04KIND" in written and b"\x06sesame" in written

    report = client.cluster_application(app).data["app"]
    assert (report["user"], report["name"], report["queue"]) == ("ana", "weave", "root.default")
    assert report["elapsedTime"] == report["finishedTime"] - report["startedTime"]
    attempts = client.cluster_application_attempts(app).data["appAttempts"]["appAttempt"]
    assert [(each["id"], each["appAttemptState"]) for each in attempts] == [
        (1, "FAILED"),
        (2, "FAILED"),
    ]
    shown = json.dumps([report, attempts, client.cluster_applications().data])
    assert not any(secret in shown for secret in ("hush", "sesame", "password", token))


def test_the_client_reads_the_cluster_and_a_running_job(client, cluster):
    app = cluster.submit(
        "--queue", "etl", "-n", 3, "--", "sleep", 600, env={"HADOOP_USER_NAME": "ana"}
    )
    containers = cluster.wait_until_running(app, 3)
    assert client.cluster_information().data["clusterInfo"]["haState"] == "ACTIVE"

    def metrics():
        return client.cluster_metrics().data["clusterMetrics"]

    wait_for(lambda: metrics()["containersAllocated"] == 3, "the metrics")
    expected = {"totalMB": 8192, "allocatedMB": 3072, "availableMB": 5120, "activeNodes": 2}
    assert metrics().items() >= (expected | {"appsRunning": 1, "appsPending": 0}).items()

    def users():
        return client.cluster_scheduler_queue("etl")["users"].get("user", [])

    wait_for(lambda: [each["resourcesUsed"]["memory"] for each in users()] == [3072], "the user")
    etl = client.cluster_scheduler_queue("etl")
    expected = {"capacity": 25, "maxCapacity": 75, "usedCapacity": 150, "maxApplications": 2500}
    assert etl.items() >= expected.items()
    assert client.cluster_queue_partition(etl, "")["absoluteUsedCapacity"] == 37.5

    report = client.cluster_application(app).data["app"]
    expected = {"allocatedMB": 3072, "runningContainers": 3, "applicationType": "HEDDLE"}
    assert report.items() >= expected.items()
    assert (report["queueUsagePercentage"], report["clusterUsagePercentage"]) == (150, 37.5)

    attempt = app.replace("application", "appattempt") + "_000001"
    assert (
        client.cluster_application_attempt_info(app, attempt).data["appAttemptState"] == "RUNNING"
    )
    shown = client.cluster_application_attempt_containers(app, attempt).data["container"]
    assert [each["containerId"] for each in shown] == sorted(each["id"] for each in containers)
    one = client.cluster_application_attempt_container_info(app, attempt, containers[0]["id"]).data
    assert (one["nodeId"], one["allocatedMB"]) == (containers[0]["node"], "1024")

    def nodes():
        return client.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]

    wait_for(lambda: sum(node["usedMemoryMB"] for node in nodes()) == 3072, "the nodes")
    node = client.cluster_node(nodes()[0]["id"]).data["node"]
    assert node["usedMemoryMB"] + node["availMemoryMB"] == node["totalResource"]["memory"] == 4096
    assert client.cluster_nodes(states=["NEW"]).data == {"nodes": {}}


def test_the_client_moves_reprioritizes_and_kills(client, web):
    app = web.submit(WAIT)
    assert client.cluster_change_application_queue(app, "etl").data == {"queue": "root.etl"}
    assert client.cluster_get_application_queue(app).data == {"queue": "root.etl"}
    assert client.cluster_change_application_priority(app, 9).data == {"priority": 5}
    assert client.cluster_get_application_priority(app).data == {"priority": 5}
    assert client.cluster_application_timeouts(app).data["timeouts"]["timeout"] == [
        {"type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1}
    ]
    expiry = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%S.000+0000")
    client.cluster_update_application_timeout(app, "LIFETIME", expiry)
    timeout = client.cluster_application_timeout(app, "LIFETIME").data["timeout"]
    assert timeout["expiryTime"] == expiry and 3000 < timeout["remainingTimeInSeconds"] <= 3600
    assert client.cluster_application_kill(app).data == {"state": "KILLED"}
    assert client.cluster_application_state(app).data == {"state": "KILLED"}


def test_each_filter_narrows_the_list(web):
    since_ms = time.time_ns() // 1_000_000
    tags = {"application-tags": {"tag": ["Nightly", "big"]}}
    killed = web.submit(None, {"application-name": "a b", "application-type": "Spark", **tags})
    web.kill(killed)
    live = web.submit(None, {"queue": "etl"}, user="bo")
    mine = f"startedTimeBegin={since_ms}"
    wait_for(lambda: listed(web, mine + "&states=KILLED") == [killed], "the list")
    wait_for(lambda: listed(web, mine) == [killed, live], "the list")
    ended_ms = web.app(killed)["finishedTime"]
    for query, expected in {
        "state=accepted": [live],
        "states=KILLED,ACCEPTED": [killed, live],
        "states=NEW&states=KILLED": [killed],
        "finalStatus=KILLED": [killed],
        "user=bo": [live],
        "queue=etl": [live],
        "queue=root.default": [killed],
        "name=a+b": [killed],
        "applicationTypes=SPARK,tez": [killed],
        "applicationTags=nightly": [killed],
        "applicationTags=small": [],
        "limit=1": [killed],
        f"finishedTimeBegin={ended_ms}&finishedTimeEnd={ended_ms}": [killed],
        f"finishedTimeBegin={ended_ms + 1}": [],
    }.items():
        assert listed(web, f"{mine}&{query}") == expected, query
    assert not {killed, live} & set(listed(web, f"startedTimeEnd={since_ms - 1}"))
    assert "timeouts" in web.app(live)
    assert "timeouts" not in web.app(live + "?deSelects=timeouts")
    statistics = web.rest("/appstatistics?states=killed,running&applicationTypes=Spark")
    assert statistics["appStatInfo"]["statItem"] == [
        {"state": "RUNNING", "type": "spark", "count": 0},
        {"state": "KILLED", "type": "spark", "count": 1},
    ]


@pytest.mark.parametrize(
    ("path", "status", "exception", "words"),
    [
        ("/apps?limit=0", 400, "BadRequestException", "limit"),
        ("/apps?states=asleep", 400, "BadRequestException", "ACCEPTED, RUNNING"),
        ("/apps?finalStatus=x", 400, "IllegalArgumentException", "SUCCEEDED"),
        ("/apps?queue=nowhere", 400, "BadRequestException", "nowhere"),
        ("/apps?startedTimeBegin=2&startedTimeEnd=1", 400, "BadRequestException", "startedTimeEnd"),
        ("/apps/%ff%00%22", 400, "BadRequestException", '\ufffd\0"'),
        ("/apps/application_1_0001", 404, "NotFoundException", "application_1_0001"),
        ("/appstatistics?applicationTypes=a,b", 400, "BadRequestException", "one type"),
        ("/nodes?states=x", 400, "IllegalArgumentException", "DECOMMISSIONED"),
        ("/nodes/nowhere:1", 404, "NotFoundException", "nowhere:1"),
        ("/reservation/list", 404, "NotFoundException", "no such route"),
    ],
)
def test_a_bad_read_gets_a_remote_exception_that_says_why(web, path, status, exception, words):
    answer = web.get(REST + path)
    assert answer.refusal == (status, exception)
    assert words in answer.json["RemoteException"]["message"]


def test_a_bad_submission_says_why_and_starts_nothing(web):
    def spec(**more):
        return {"am-container-spec": {"commands": {"command": WAIT}, **more}}

    file = {"resource": "/no/scheme", "type": "FILE", "visibility": "PUBLIC"}
    for more, words in [
        ({"application-id": None}, "application-id"),
        ({"queue": "nowhere"}, "nowhere"),
        ({"priority": "high"}, "priority"),
        ({"resource": {"memory": 1 << 20, "vCores": 1}}, "maximum"),
        ({"reservation-id": "reservation_1_0001"}, "reservation"),
        ({"am-container-spec": {}}, "commands.command"),
        (spec(environment={"KEY": "hush"}), '"entry"'),
        (spec(credentials={"tokens": entries({"t": "hush"})}), "tokens.entry[0].value"),
        (spec(**{"local-resources": entries({"a": file})}), "a URL"),
    ]:
        body = web.submission(WAIT, more)
        answer = web.send("POST", REST + "/apps", body)
        assert answer.refusal == (400, "BadRequestException")
        assert words in answer.json["RemoteException"]["message"] and "hush" not in answer.text
    assert web.rest("/metrics")["clusterMetrics"]["appsRunning"] == 0


def test_a_body_past_a_limit_is_refused(web):
    path = f"{REST}/apps/{web.submit(None)}/queue?user.name=ana"
    for body, words in [("{", "not JSON"), ("[]", "object"), ("[" * 100_000, "32 levels")]:
        answer = web.send("PUT", path, body)
        assert answer.status == 400 and words in answer.text
    assert web.send("PUT", path, "", {"Content-Length": str(2**20 + 1)}).status == 413
    assert web.send("PUT", path, iter([b" " * (2**20 + 20_000)])).status == 413
    fits = '\ufeff{"queue": "etl"}'.encode().ljust(2**20)
    assert web.send("PUT", path, fits).json == {"queue": "root.etl"}
    assert web.send("DELETE", path).headers["Allow"] == "GET, HEAD, PUT"


@pytest.mark.slow
def test_a_body_that_stalls_is_given_up(web):
    assert web.send("POST", REST + "/apps", "{", {"Content-Length": "9"}).status == 408


def test_text_that_is_not_utf8_breaks_no_answer(web, cluster):
    name = b'caf\xc3\xa9 "\\ \xff \xed\xa0\x80'.decode(errors="surrogateescape")
    app = cluster.submit("--name", name, "--", "true")
    wait_for(lambda: app in listed(web, ""), "the list")
    assert web.app(app)["name"].encode().decode().startswith('café "\\ \ufffd \ufffd')


def test_the_user_is_user_name_or_else_the_local_account_and_the_acls_hold(web):
    body = web.submission(None)
    answer = web.send("POST", REST + "/apps", body)
    assert answer.headers["Location"] == f"{web.url}{REST}/apps/{body['application-id']}"
    assert web.app(body["application-id"])["user"] == pwd.getpwuid(os.geteuid()).pw_name

    app = web.submit(None, user="ana")
    assert web.kill(app, user="bo").refusal == (403, "ForbiddenException")
    assert web.kill(app, user="a%0Ab").status == 400
    for setting, value in [("queue", "etl"), ("priority", 2)]:
        assert (
            web.send("PUT", f"{REST}/apps/{app}/{setting}?user.name=bo", {setting: value}).status
            == 403
        )
    assert web.send("PUT", f"{REST}/apps/{app}/state", {"state": "FINISHED"}).status == 400
    assert web.app(app)["state"] == "ACCEPTED"
    path = f"{REST}/apps/{app}/state?user.name=ops"
    assert web.send("PUT", path, {"state": "KILLED", "diagnostics": "too big"}).status == 200
    assert "too big" in web.app(app)["diagnostics"]


def test_an_untrusted_address_reads_but_changes_nothing(web):
    app = web.submit(None)
    stranger = "127.0.1.1"
    assert web.send("GET", f"{REST}/apps/{app}", source=stranger).status == 200
    for answer in (
        web.kill(app, source=stranger),
        web.send("GET", f"/proxy/{app}/jobs/job/kill/?id=0", source=stranger),
        web.send("POST", REST + "/apps/new-application", source=stranger),
        web.send("POST", REST + "/apps", web.submission(None), source=stranger),
    ):
        assert answer.status == 403 and "heddle.trusted-networks" in answer.text
    assert web.app(app)["state"] == "ACCEPTED"


def test_no_request_that_a_foreign_page_can_make_changes_anything(web):
    app = web.submit(None)
    rebound = "rebound.example:" + web.address.rpartition(":")[2]
    for headers, status, words in [
        ({"Origin": "http://other.example"}, 403, "origin"),
        ({"Origin": "null"}, 403, "origin"),
        ({"Origin": "http://127.0.0.1:1"}, 403, "origin"),
        ({"Host": rebound, "Origin": f"http://{rebound}"}, 403, "heddle.web.host-names"),
        ({"Host": rebound}, 403, "heddle.web.host-names"),
        ({"Content-Type": ""}, 415, "application/json"),
        ({"Content-Type": "text/plain; application/json"}, 415, "application/json"),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415, "application/json"),
    ]:
        submitted = web.send("POST", REST + "/apps", web.submission(None), headers)
        for answer in (web.kill(app, headers=headers), submitted):
            assert answer.status == status and words in answer.text, headers
    asked = {"Origin": "http://other.example", "Access-Control-Request-Method": "PUT"}
    preflight = web.send("OPTIONS", f"{REST}/apps/{app}/state", headers=asked)
    assert preflight.status == 405 and "Access-Control-Allow-Origin" not in preflight.headers
    assert web.app(app)["state"] == "ACCEPTED"
    own = {"Host": "RM.example:80", "Origin": "http://RM.example:80"}
    assert web.kill(app, headers=own).json == {"state": "KILLED"}


def test_an_application_is_read_while_the_views_are_stalled(web, cluster):
    app = web.submit(None)
    cluster.heddle("fault", "add", "stall", "metrics", "--for", 300)
    try:
        report = web.app(app)
    finally:
        cluster.heddle("fault", "clear")
    assert report["state"] == "ACCEPTED" and "clusterUsagePercentage" not in report


def test_preemption_and_the_fair_schedulers_shape_show(start_heddle, tmp_path):
    allocations = """<allocations>
      <queue name="batch"/>
      <queue name="urgent"><minResources>2048 mb, 2 vcores</minResources>
        <minSharePreemptionTimeout>0</minSharePreemptionTimeout></queue>
    </allocations>"""
    settings = {
        "yarn.scheduler.fair.preemption": "true",
        "yarn.scheduler.fair.waitTimeBeforeKill": 100,
        "yarn.resourcemanager.max-completed-applications": 1,
        "yarn.webapp.enable-rest-app-submissions": "false",
    }
    cluster = start_heddle(files={"fair-scheduler.xml": allocations}, settings=settings, nodes=1)
    web = Web(cluster.description()["web"])
    victim = cluster.submit("--queue", "batch", "-n", 4, "--", *until_exists(tmp_path / "go"))
    cluster.wait_until_running(victim, 4)
    root = web.rest("/scheduler")["scheduler"]["schedulerInfo"]["rootQueue"]
    urgent = next(q for q in root["childQueues"]["queue"] if q["queueName"] == "root.urgent")
    assert (urgent["minResources"]["memory"], urgent["clusterResources"]["memory"]) == (2048, 4096)

    cluster.heddle("run", "--queue", "urgent", "--", "true")
    wait_for(lambda: web.app(victim)["numNonAMContainerPreempted"] == 1, "the preemption")
    expected = {"preemptedResourceMB": 1024, "preemptedResourceVCores": 1}
    assert web.app(victim).items() >= (expected | {"numAMContainerPreempted": 0}).items()

    (tmp_path / "go").touch()
    wait_for(lambda: listed(web, "") == [victim] == listed(web, "state=FINISHED"), "the history")
    metrics = web.rest("/metrics")["clusterMetrics"]
    assert (metrics["appsSubmitted"], metrics["appsCompleted"]) == (2, 2)
    refused = web.send("POST", REST + "/apps/new-application")
    assert refused.status == 403 and "enable-rest-app-submissions" in refused.text


def test_a_leaf_shows_the_weight_that_its_user_inherits(start_heddle):
    queues = capacity_scheduler({"default": 100}, {"root.user-settings.ana.weight": 0.5})
    cluster = start_heddle(files={"capacity-scheduler.xml": queues}, nodes=1)
    cluster.submit("--", "sleep", 600, env={"HADOOP_USER_NAME": "ana"})
    web = Web(cluster.description()["web"])

    def users():
        (leaf,) = web.rest("/scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"]
        return leaf["users"].get("user", [])

    wait_for(users, "the user")
    assert [(each["username"], each["userWeight"]) for each in users()] == [("ana", 0.5)]


def test_a_node_shows_its_over_allocation(start_heddle):
    settings = {
        "yarn.nodemanager.overallocation.general-utilization-threshold": 0.9,
        "heddle.agent.usage.youth-ms": 0,
    }
    cluster = start_heddle(settings=settings, nodes=1, resources="memory-mb=2048,vcores=2")
    web = Web(cluster.description()["web"])
    cluster.wait_until_running(cluster.submit("-n", 3, "--", "sleep", 600), 3)

    def node():
        return web.rest("/nodes")["nodes"]["node"][0]

    wait_for(lambda: node()["numContainers"] == 3, "the node's report")
    expected = {
        "usedMemoryMB": 2048,
        "availMemoryMB": 0,
        "numGuaranteedContainers": 2,
        "numOpportunisticContainers": 1,
        "numRunningOpportContainers": 1,
        "usedMemoryOpportGB": 1,
        "usedVirtualCoresOpport": 1,
    }
    assert node().items() >= expected.items()
    assert node()["guaranteedResourceUsed"]["memory"] == 2048
    assert node()["opportunisticResourceUsed"]["memory"] == 1024
