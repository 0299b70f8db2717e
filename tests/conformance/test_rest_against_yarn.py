"""Every REST route's status, field names and types, beside those of YARN's ResourceManager."""

import re
from typing import Any

import pytest
from hadoop_files import capacity_scheduler
from local_cluster import wait_for

from .process import JAVA_PATIENCE_S
from .web import REST, PageMasters, Web, fields

pytestmark = pytest.mark.slow

SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
NESTED = {"root.etl.queues": "a", "root.etl.a.capacity": 100, "maximum-am-resource-percent": 1}
FILES = {
    "capacity-scheduler.xml": capacity_scheduler({"default": 50, "etl": 50}, NESTED),
    "fair-scheduler.xml": """<allocations><queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
        <queue name="default"/><queue name="etl"><queue name="a"/></queue></allocations>""",
}

# Patterns for "SCHEDULER METHOD PATH FIELD:TYPE", each of which must match something.
# docs/reference/rest-api.md has the same list.
REFUSED_CHANGES = r"PUT /apps/APP/(queue \(unknown\)|timeout \(malformed\)) "
ONLY_YARN = [
    r"\.clusterInfo\.\w+BuiltOn:",
    r"\.clusterMetrics\.(containersReserved|containerAssignedPerSecond|rmEventQueueSize):",
    r"/scheduler .*\.(reservedContainers:|health\.|userAmLimit\.|userAMResourceLimit\.)",
    r"/scheduler .*\.user\[\]\.(AMResourceUsed|isActive|resources|userResourceLimit)\b",
    r"\.resourceUtilization\.(node\w+|aggregatedContainersVirtualMemoryMB):",
    r"\.app(\[\])?\.(reservedMB|reservedVCores|resourceInfo|amNodeLabelExpression)\b",
    r"\.appAttempt\[\]\.(blacklistedNodes|nodesBlacklistedBySystem|exportPorts):",
    # Heddle's is empty until something has been used.
    r"/apps/UNMANAGED \.app\.resourceSecondsMap\.",
    REFUSED_CHANGES + r"(status:503|exception:(UndeclaredThrowable|DateTimeParse))",
    r"^fair PUT /apps/APP/priority (status:503|exception:)",
]
ONLY_HEDDLE = [
    r"\.node(\[\])?\.((guaranteed|opportunistic)ResourceUsed|num\w+Containers)\b",
    r"^fair GET /metrics \.clusterMetrics\.total\w+ResourcesAcrossPartition\.",
    # The root has the fields of any other parent.
    r"^capacity GET /scheduler \.scheduler\.schedulerInfo\.(?!queues\.)",
    REFUSED_CHANGES + r"(status:400|exception:BadRequest)",
    r"^fair PUT /apps/APP/priority (status:200|\.priority:int)",
]


def survey(web: Web, masters: PageMasters, node: str) -> set[str]:
    seen: set[str] = set()
    names = {"NODE": node}

    def look(route: str, body: Any = None) -> None:
        method, path = route.split()[:2]
        path = re.sub(r"\b[A-Z]{3,}\b", lambda word: names.get(word[0], word[0]), path)
        path += ("&" if "?" in path else "?") + "user.name=ana"
        answer = web.send(method, REST + path, body)
        seen.add(f"{route} status:{answer.status}")
        if answer.status >= 400:
            seen.add(f"{route} exception:{answer.refusal[1]}")
        elif answer.body:
            seen.update(f"{route} {each}" for each in fields(answer.json))

    def node_has(memory_mb: int) -> bool:
        nodes = web.get(REST + "/nodes?states=RUNNING").json.get("nodes", {}).get("node", [])
        return [each["usedMemoryMB"] for each in nodes] == [memory_mb]

    wait_for(lambda: node_has(0), "the node", JAVA_PATIENCE_S)
    look("GET /apps (none)")
    look("POST /apps/new-application")
    more = {"queue": "root.default", "application-tags": {"tag": ["a"]}}
    body = web.submission("sleep 600", more)
    look("POST /apps", body)
    app = names["APP"] = body["application-id"]
    wait_for(lambda: web.app(app)["launchTime"] and node_has(1024), "the master", JAVA_PATIENCE_S)
    wait_for(lambda: web.app(app)["memorySeconds"] > 0, "some use")
    (attempt,) = web.rest(f"/apps/{app}/appattempts")["appAttempts"]["appAttempt"]
    names |= {"ATTEMPT": attempt["appAttemptId"], "CONTAINER": attempt["containerId"]}
    names["UNMANAGED"] = masters.start("http://master:1/")

    attempt = "/apps/APP/appattempts/ATTEMPT"
    for path in [
        *("/", "/info", "/metrics", "/scheduler", "/appstatistics"),
        *("/nodes", "/nodes/NODE", "/nodes?states=lost", "/apps/UNMANAGED", "/apps/APP"),
        *(f"/apps/APP/{part}" for part in ("state", "queue", "priority", "appattempts")),
        *("/apps/APP/timeouts", "/apps/APP/timeouts/LIFETIME"),
        *(attempt, f"{attempt}/containers", f"{attempt}/containers/CONTAINER"),
        *("/nodes/x", "/nodes/x:1", "/nodes?states=x", "/apps/x", "/apps/application_1_1"),
        *(f"/apps?{name}=x" for name in ("limit", "queue", "states", "finalStatus", "deSelects")),
        *("/apps/APP/appattempts/x", "/apps/APP/timeouts/x", f"{attempt}/containers/x"),
    ]:
        look(f"GET {path}")
    look("PUT /apps/APP/queue", {"queue": "root.etl.a"})
    look("PUT /apps/APP/queue (unknown)", {"queue": "root.default.nowhere"})
    look("PUT /apps/APP/priority", {"priority": 3})
    expiry = {"type": "LIFETIME", "expiryTime": "2099-01-01T00:00:00.000+0000"}
    look("PUT /apps/APP/timeout", {"timeout": expiry})
    look("PUT /apps/APP/timeout (malformed)", {"timeout": expiry | {"expiryTime": "soon"}})
    look("PUT /apps/APP/state (not killed)", {"state": "FINISHED"})
    look("POST /apps (too large)", web.submission("true", {"resource": {"memory": 1 << 20}}))
    masters.finish(names["UNMANAGED"], "http://history:1/")
    web.kill(app)
    web.wait_for_state(app, "KILLED")
    look("PUT /apps/APP/state", {"state": "KILLED"})
    wait_for(lambda: node_has(0) and web.rest("/apps?states=KILLED")["apps"], "the end")
    look("GET /apps")
    look(f"GET {attempt}/containers (none)")
    return seen


def test_every_route_has_yarns_fields_but_for_the_listed_differences(start_site, tmp_path):
    settings = {"yarn.cluster.max-application-priority": 5, "yarn.log-aggregation-enable": "false"}
    site = start_site(settings=settings, files=FILES)
    node = site.start_node_manager({"yarn.nodemanager.aux-services": ""}, wait=False)
    web = Web(site.web)
    yarn: set[str] = set()
    heddle: set[str] = set()
    for scheduler in ("capacity.CapacityScheduler", "fair.FairScheduler"):
        dialect = scheduler.partition(".")[0]
        site.configure(
            {
                "yarn.resourcemanager.scheduler.class": SCHEDULERS + scheduler,
                "heddle.manager.state-dir": tmp_path / dialect,
            }
        )
        for seen, start in [
            (yarn, site.start_resource_manager),
            (heddle, site.start_heddle_manager),
        ]:
            manager = start()
            with PageMasters(web, site.conf) as masters:
                seen |= {f"{dialect} {each}" for each in survey(web, masters, node.id)}
            manager.stop()

    print(f"both {len(yarn & heddle)}, YARN {len(yarn - heddle)}, Heddle {len(heddle - yarn)}")
    for only, patterns in [(yarn - heddle, ONLY_YARN), (heddle - yarn, ONLY_HEDDLE)]:
        assert sorted(each for each in only if not any(re.search(p, each) for p in patterns)) == []
        assert [p for p in patterns if not any(re.search(p, each) for each in only)] == []
