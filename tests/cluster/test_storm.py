"""Real processes, in network namespaces, through random kills, pauses and partitions."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import storm
from history_checks import violations
from job_history import History
from namespaces import isolated

SEED = int(os.environ.get("HEDDLE_SEED", 1))
FAULTS = int(os.environ.get("HEDDLE_STORM_FAULTS", 200))


@pytest.mark.slow
def test_the_history_of_a_storm_keeps_every_promise(tmp_path: Path) -> None:
    command = isolated(sys.executable, storm.__file__, tmp_path, SEED, FAULTS)
    subprocess.run(command, check=True, timeout=900 + 10 * FAULTS)

    history = History(tmp_path)
    faults = [event["fault"] for event in history.events("fault")]
    seen = Counter(event["kind"] for event in history.events())
    print(f"seed {SEED}: {dict(seen)}")
    print(dict(Counter(f"{each['kind']} {each['target'].rstrip('123')}" for each in faults)))
    assert violations(history.events(), storm.SLOTS_PER_NODE) == []
    # A storm that missed the cluster, or one that kept it from all work, would prove nothing.
    assert len(faults) >= FAULTS
    assert seen["epoch"] > FAULTS / 20
    assert seen["acknowledged"] > FAULTS / 2
