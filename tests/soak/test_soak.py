"""A real manager's live memory and store stop growing, and so does the agents' live memory."""

import os
import select
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from hadoop_files import capacity_scheduler, properties, write_folder
from hadoop_rpc import MASTER, Connection, decode, field
from kazoo.client import KazooClient
from local_cluster import HEDDLE, PATIENCE_S, wait_for
from separate_daemons import (
    ADDRESS_KEYS,
    WEB_KEY,
    Daemon,
    ha_site,
    lone_manager_site,
    lone_zookeeper,
    metrics_at,
)

JOBS = int(os.environ.get("HEDDLE_SOAK_JOBS", 100_000))
CONTAINERS_PER_JOB = 10
JOBS_PER_MASTER = 100
ROUNDS = 100
MIB = 1 << 20
# At full size, this is a leak of 4 bytes a container or 40 an application.
MOST_GROWTH_BYTES = 2 * MIB
ZNODE_BYTES = 300  # About what ZooKeeper spends on one, beside its data.
# jemalloc counts what its threads' caches hold as allocated, and that depends on timing.
EXACT_HEAP = ["env", "MALLOC_CONF=tcache:false"]
STEADY_BYTES = 16 << 10
LOAD = Path(HEDDLE).with_name("tests") / "soak_load"

Site = dict[str, object]


class Manager(NamedTuple):
    site: Site
    daemon: Daemon
    store_bytes: Callable[[], int]


def start_daemon(folder: Path, site: Site, cleanup: ExitStack) -> Daemon:
    # A lifetime's timer is due long after its application has ended.
    lifetime = {"root.odd.default-application-lifetime": 86_400}
    queues = capacity_scheduler({"even": 50, "odd": 50}, lifetime)
    files = {"yarn-site.xml": properties(site), "capacity-scheduler.xml": queues}
    conf = write_folder(folder / "conf", files)
    daemon = Daemon([*EXACT_HEAP, HEDDLE, "manager", "--conf", conf], folder / "manager.log")
    cleanup.callback(daemon.end)
    daemon.start()
    wait_for(lambda: "epoch 1 begins" in daemon.said(), "the manager")
    return daemon


def on_sqlite(folder: Path, cleanup: ExitStack) -> Manager:
    def store_bytes() -> int:
        return sum(file.stat().st_size for file in (folder / "state").iterdir())

    site = lone_manager_site(folder, "127.0.2.1")
    return Manager(site, start_daemon(folder, site, cleanup), store_bytes)


def on_zookeeper(folder: Path, cleanup: ExitStack) -> Manager:
    server = lone_zookeeper(folder, cleanup)
    site = lone_manager_site(folder, "127.0.2.1")
    site |= ha_site(server, {"rm1": [str(site[key]) for key in ADDRESS_KEYS]})
    site |= {"yarn.resourcemanager.ha.id": "rm1", "hadoop.zk.timeout-ms": 60_000}
    client = KazooClient(server, auth_data=[tuple(str(site["hadoop.zk.auth"]).split(":", 1))])
    client.start(PATIENCE_S)
    cleanup.callback(client.stop)

    def store_bytes(parent: str = "/heddle") -> int:
        paths = [f"{parent}/{name}" for name in client.get_children(parent)]
        total = 0
        for path, look in [(path, client.exists_async(path)) for path in paths]:
            if znode := look.get(timeout=PATIENCE_S):
                total += ZNODE_BYTES + znode.dataLength
                total += store_bytes(path) if znode.numChildren else 0
        return total

    return Manager(site, start_daemon(folder, site, cleanup), store_bytes)


def is_quiet(metrics: dict[str, float]) -> bool:
    """No application is live, no container is held, and no message waits but the scrape."""
    work = ("heddle_queue_applications", "heddle_node_containers", "heddle_mailbox_depth")
    return metrics.get("heddle_views_up") == 1 and not any(
        value
        for series, value in metrics.items()
        if series.startswith(work) and 'kind="metrics"' not in series
    )


def quiet_heap_bytes(site: Site) -> int:
    """The manager's live memory, once it is quiet and has stopped freeing."""
    readings = [0.0]

    def is_steady() -> bool:
        metrics = metrics_at(site[WEB_KEY])
        if not is_quiet(metrics):
            return False
        readings.append(metrics["heddle_manager_heap_bytes"])
        return abs(readings[-1] - readings[-2]) <= STEADY_BYTES

    wait_for(is_steady, "the manager to be quiet")
    return int(readings[-1])


def run_jobs(load: subprocess.Popen[bytes], count: int) -> tuple[int, int]:
    """How many containers have run so far, and the live memory of the agents' process."""
    load.stdin.write(f"{count}\n".encode())
    assert select.select([load.stdout], [], [], 10 * PATIENCE_S)[0], "a round takes too long"
    containers, heap_bytes = map(int, load.stdout.readline().split())
    return containers, heap_bytes


def run_master(site: Site, user: str) -> None:
    """An unmanaged master's life over Hadoop's RPC: it is granted containers, and returns them."""
    size = {1: 1024, 2: 1}
    with Connection(str(site["yarn.resourcemanager.address"])).as_user(user) as client:
        application = field(client.call("getNewApplication"), 1)
        client.call("submitApplication", {1: {1: application, 3: "odd", 7: 1, 9: size}})
        about = {1: application}
        token = wait_for(lambda: field(client.call("getApplicationReport", about), 1, 19), "token")
    address = str(site["yarn.resourcemanager.scheduler.address"])
    with Connection(address, MASTER).with_token(token) as master:
        master.call("registerApplicationMaster")
        reply = master.call("allocate", {1: {1: {1: 1}, 2: "*", 3: size, 4: 10}, 4: 0})
        granted = [field(container, 1) for container in decode(reply)[3]]
        assert granted
        master.call("allocate", {2: granted[::2], 4: field(reply, 2)})
        master.call("finishApplicationMaster", {3: 1})


def soak(manager: Manager, cleanup: ExitStack) -> dict[str, list[int]]:
    """What is measured after each round."""
    site, daemon, store_bytes = manager
    addresses = [site["heddle.manager.client-address"], site["heddle.manager.agent-address"]]
    load = cleanup.enter_context(
        subprocess.Popen(
            [*EXACT_HEAP, LOAD, *addresses],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
    )
    cleanup.callback(load.kill)
    wait_for(lambda: daemon.said().count("joined with") == 8, "the agents")
    samples: dict[str, list[int]] = {"manager": [], "store": [], "agents": []}
    for turn in range(ROUNDS):
        run_jobs(load, JOBS // ROUNDS)
        for number in range(max(1, JOBS // ROUNDS // JOBS_PER_MASTER)):
            run_master(site, f"owner{turn}x{number}")
        samples["manager"].append(quiet_heap_bytes(site))
        samples["store"].append(store_bytes())
        containers, agents_bytes = run_jobs(load, 0)
        samples["agents"].append(agents_bytes)
        figures = ", ".join(f"{name} {sizes[-1] / MIB:.2f} MiB" for name, sizes in samples.items())
        print(f"{(turn + 1) * (JOBS // ROUNDS)} jobs, {containers} containers: {figures}")
    assert containers >= CONTAINERS_PER_JOB * JOBS
    return samples


def growth(sizes: list[int]) -> int:
    """From the second quarter's peak to the last one's. The first fills the bounded histories.

    Peaks, because a log that is compacted now and then has any size up to its bound.
    """
    quarter = len(sizes) // 4
    return max(sizes[-quarter:]) - max(sizes[quarter : 2 * quarter])


def test_a_slow_leak_counts_as_growth_and_a_sawtooth_does_not() -> None:
    leak = [turn * MIB // 20 for turn in range(ROUNDS)]
    sawtooth = [min(turn, 9) * MIB + turn % 19 * MIB for turn in range(ROUNDS)]
    assert growth(leak) > MOST_GROWTH_BYTES
    assert growth(sawtooth) == 0
    assert growth([a + b for a, b in zip(leak, sawtooth, strict=True)]) > MOST_GROWTH_BYTES


@pytest.mark.slow
@pytest.mark.parametrize("start_manager", [on_sqlite, on_zookeeper])
def test_memory_and_the_store_stop_growing(
    tmp_path: Path, start_manager: Callable[[Path, ExitStack], Manager]
) -> None:
    with ExitStack() as cleanup:
        samples = soak(start_manager(tmp_path, cleanup), cleanup)
    grown = {name: growth(sizes) for name, sizes in samples.items()}
    print(f"growth in bytes: {grown}")
    assert max(grown.values()) <= MOST_GROWTH_BYTES, grown
