"""The faults of a storm, which a seed decides."""

import random
from dataclasses import dataclass

AGENTS = ("agent1", "agent2", "agent3")
ZOOKEEPERS = ("zookeeper1", "zookeeper2", "zookeeper3")
MANAGERS = ("rm1", "rm2")
CLIENTS = "clients"
# Whichever manager has that part when the fault begins.
LEADER, STANDBY = "leader", "standby"

SESSION_TIMEOUT_S = 2
NODE_EXPIRY_S = 10


@dataclass(frozen=True)
class Fault:
    kind: str  # kill, pause or partition
    target: str
    begins_s: float  # Within its round.
    lasts_s: float
    # Of a partition: whom the target no longer hears, and who no longer hears it.
    unheard: tuple[str, ...] = ()
    deaf: tuple[str, ...] = ()


def draw_fault(draw: random.Random, target: str) -> Fault:
    kind = draw.choice(["kill", "pause", "partition"])
    lasts_s = draw.uniform(0.1, 2.2 * SESSION_TIMEOUT_S)
    if target in AGENTS and draw.random() < 0.08:
        lasts_s = NODE_EXPIRY_S + 3
    peers: tuple[str, ...] = ()
    if kind == "partition":
        groups = [(LEADER,), MANAGERS] if target in AGENTS else [MANAGERS, ZOOKEEPERS]
        if target in (LEADER, STANDBY):
            groups = [ZOOKEEPERS, ZOOKEEPERS, AGENTS, (CLIENTS,), (*ZOOKEEPERS, *AGENTS, CLIENTS)]
        peers = draw.choice(groups)
    unheard, deaf = draw.choice([(peers, peers), (peers, ()), ((), peers)])
    return Fault(kind, target, draw.uniform(0, 1.5), lasts_s, unheard, deaf)


def draw_rounds(seed: int, count: int) -> list[list[Fault]]:
    """The faults of a round overlap, on different targets, and all end before the next round."""
    draw = random.Random(seed)
    targets = [*[LEADER] * 7, STANDBY, *AGENTS * 2, *ZOOKEEPERS * 2]
    rounds: list[list[Fault]] = []
    while sum(map(len, rounds)) < count:
        chosen = sorted(set(draw.choices(targets, k=draw.randint(2, 6))))
        rounds.append([draw_fault(draw, target) for target in chosen])
    return rounds
