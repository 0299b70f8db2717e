"""Real jobs on agents and on NodeManagers, each on a machine of its own; see frameworks/."""

import json
import subprocess
import sys


def measure(runs: int) -> dict:
    trials: dict[str, list[dict]] = {"yarn": [], "heddle": []}
    for _ in range(runs):
        for kind, figures in trials.items():
            command = [sys.executable, "-m", "frameworks.isolation", "-m", "frameworks.timings"]
            figures.append(json.loads(subprocess.check_output([*command, kind])))
            print(f"{kind}: {figures[-1]}", file=sys.stderr, flush=True)
    return trials
