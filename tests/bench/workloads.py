"""The clusters and the demand that both managers are given."""

import itertools
import random
from dataclasses import dataclass, replace

GPU_LABEL = "gpu"
LEAVES_PER_PARENT = 25


def size(memory_gb: int, vcores: int, gpus: int = 0) -> dict[str, int]:
    return {"memory_mb": 1024 * memory_gb, "vcores": vcores, "gpus": gpus}


@dataclass(frozen=True)
class Workload:
    name: str
    nodes: int
    queues: int
    applications: int
    users: int
    containers: int  # For each application.
    at_once: int  # The most that an application holds and asks for together.
    mixed: bool = False  # Four sizes, and a tenth of the nodes and applications with GPUs.
    preemption: bool = False  # Every other leaf is starved, by containers that last.
    poll_seconds: float = 0.2

    def scaled(self, nodes: int) -> "Workload":
        parts = ("queues", "applications")
        return replace(
            self, nodes=nodes, **{each: getattr(self, each) * nodes // self.nodes for each in parts}
        )

    def tree(self) -> dict[str, list[str]]:
        """The leaves of each of root's children. All have equal shares."""
        leaves = iter(f"q{number}" for number in range(self.queues))
        parents = -(-self.queues // LEAVES_PER_PARENT)
        return {f"p{n}": list(itertools.islice(leaves, LEAVES_PER_PARENT)) for n in range(parents)}

    def guaranteed_vcores(self) -> int:
        """Of each leaf, on the nodes with no label."""
        nodes = (each for each in self.node_terms() if not each["label"])
        return sum(each["capacity"]["vcores"] for each in nodes) // self.queues

    def node_terms(self) -> list[dict]:
        """Names are loopback addresses, so that nobody asks a name server."""

        def node(number: int) -> dict:
            with_gpus = self.mixed and number % 10 == 0
            return {
                "host": f"127.1.{number // 250}.{number % 250 + 1}",
                "label": GPU_LABEL if with_gpus else "",
                "capacity": size(256, 128, 16 * with_gpus) if self.mixed else size(512, 512),
            }

        return [node(number) for number in range(self.nodes)]

    def application_terms(self) -> list[dict]:
        chance = random.Random(2162)
        leaves = [f"root.{parent}.{leaf}" for parent, each in self.tree().items() for leaf in each]
        sizes = [size(1, 1), size(2, 1), size(4, 2), size(8, 4)] if self.mixed else [size(1, 1)]

        def application(number: int) -> dict:
            with_gpus = self.mixed and chance.random() < 0.1
            return {
                "queue": leaves[number % len(leaves)],
                "user": f"user{chance.randrange(self.users)}",
                "label": GPU_LABEL if with_gpus else "",
                "container": size(4, 2, 1) if with_gpus else chance.choice(sizes),
                "at_once": self.at_once // 4 if with_gpus else self.at_once,
                "starved": self.preemption and number % len(leaves) % 2 == 1,
            }

        return [application(number) for number in range(self.applications)]


SMALL = Workload("small", 400, 10, 200, 10, containers=2000, at_once=2000)
# A node takes 64 containers of the mean size, or 16 with a GPU, so demand is the cluster's size.
LARGE = Workload("large", 10_000, 1000, 10_000, 200, containers=640, at_once=64, mixed=True)
SATURATED = replace(LARGE, name="saturated", at_once=640, preemption=True)
FLEET = replace(LARGE, name="fleet", poll_seconds=1)
# Nothing runs in these three.
IDLE_NODES = Workload("heartbeats", 10_000, 10, 1, 1, containers=0, at_once=0, poll_seconds=1)
IDLE_MASTERS = replace(IDLE_NODES, name="polls", nodes=1, applications=10_000, users=200)
MANY_NODES = replace(IDLE_NODES, name="many-nodes", nodes=50_000)
# It only fills the store.
STORED = Workload("restart", 50, 10, 10_000, 200, containers=1, at_once=1)
