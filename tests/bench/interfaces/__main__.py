"""This part alone, with a choice of seed. It builds nothing.

PYTHONPATH=tests:tests/cluster python3 -m bench.interfaces
"""

import argparse
import tempfile
from pathlib import Path

from local_cluster import HEDDLE

from . import measure, table

parser = argparse.ArgumentParser("bench.interfaces")
parser.add_argument("--runs", type=int, choices=range(1, 10), default=1, metavar="N")
parser.add_argument("--seed", type=int, default=1, help="the first run's")
options = parser.parse_args()
with tempfile.TemporaryDirectory(prefix="heddle-bench-") as work:
    print(table(measure(Path(HEDDLE).parent, Path(work), options.runs, options.seed)))
