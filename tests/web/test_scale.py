"""The pages with 10,000 nodes and 10,000 applications in a real manager."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest
from conformance.web import Web
from hadoop_files import capacity_scheduler
from hadoop_rpc import TRACKER, Connection, address_in
from local_cluster import Cluster, wait_for
from playwright.sync_api import expect

from .busy_cluster import API, api
from .viewer import viewing

pytestmark = pytest.mark.slow

MANY = 10_000
CLIENTS = 8
# Far above what is measured, so that only a change of kind fails on a loaded machine.
SLOWEST_ANSWER_S = 2
SLOWEST_PAGE_S = 10


def register_nodes(cluster: Cluster, numbers: range) -> None:
    """As NodeManagers that report once. No master is launched, so nothing calls them."""
    address = address_in(cluster.conf, "yarn.resourcemanager.resource-tracker.address")
    with Connection(address, TRACKER).as_user("yarn") as tracker:
        for number in numbers:
            node = {1: f"127.1.{100 + number // 100}.{100 + number % 100}", 2: 8041}
            tracker.call(
                "registerNodeManager", {1: node, 3: 8042, 4: {1: 65536, 2: 16}, 5: "3.4.2"}
            )
            used_mb = random.Random(number).randrange(65536)
            tracker.call("nodeHeartbeat", {1: {1: node, 2: 0, 4: {1: 1}, 6: {1: used_mb}}})


def submit_applications(web: Web, numbers: range) -> None:
    for number in numbers:
        web.submit(None, {"application-name": f"job-{number:05}"}, user=f"user{number % 40}")


@pytest.fixture(scope="module")
def web(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Web]:
    with Cluster(
        tmp_path_factory.mktemp("large"),
        nodes=1,
        settings={
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 600_000,
            "yarn.nm.liveness-monitor.expiry-interval-ms": 3_600_000,
            "yarn.am.liveness-monitor.expiry-interval-ms": 3_600_000,
        },
        files={"capacity-scheduler.xml": capacity_scheduler({"default": 100})},
    ) as cluster:
        web = Web(cluster.description()["web"])
        shares = [range(first, MANY, CLIENTS) for first in range(CLIENTS)]
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda numbers: register_nodes(cluster, numbers), shares))
            list(pool.map(lambda numbers: submit_applications(web, numbers), shares))
        wait_for(lambda: api(web, "/applications?limit=0")["total"] == MANY, "the applications")
        wait_for(lambda: api(web, "/nodes?limit=0")["total"] == MANY + 1, "the nodes")
        yield web


def seconds_of(step: Callable[[], object]) -> float:
    began = time.monotonic()
    step()
    return time.monotonic() - began


@pytest.mark.parametrize(
    "path",
    [
        "/cluster",
        "/queues",
        "/applications?sort=-id&limit=50",
        "/applications?search=job+7&sort=name&offset=5000&limit=50",
        "/nodes?sort=-measured&limit=50",
        "/heatmap?figure=measured",
    ],
)
def test_an_answer_is_quick(web, path):
    took_s = statistics.median(seconds_of(lambda: web.get(API + path)) for _ in range(9))
    answer = web.get(API + path)
    print(f"{path}: {1000 * took_s:.0f} ms, {len(answer.body) // 1000} kB")
    assert answer.status == 200 and took_s < SLOWEST_ANSWER_S


def test_discovery_leaves_node_managers_out(web):
    assert len(api(web, "/discovery")) == 1


def test_a_page_is_quick_and_small(browser, web):
    with viewing(browser, web.url) as viewer:
        page = viewer.open("/events")

        def open_nodes() -> None:
            viewer.open("/nodes?figure=measured")
            expect(page.get_by_text("1–50 of 10,001")).to_be_visible()
            page.get_by_role("application").press("End")
            expect(page.get_by_role("status")).to_contain_text("127.1.199.199:8041")

        def open_applications() -> None:
            viewer.open("/applications")
            expect(page.get_by_text("1–50 of 10,000")).to_be_visible()

        def search() -> None:
            page.get_by_role("searchbox").fill("job-04242")
            expect(viewer.rows("Applications")).to_have_count(1)

        for step in (open_nodes, open_applications, search):
            took_s = seconds_of(step)
            print(f"{step.__name__}: {1000 * took_s:.0f} ms")
            assert took_s < SLOWEST_PAGE_S and page.locator("*").count() < 2000
