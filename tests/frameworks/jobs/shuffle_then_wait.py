"""Shuffles, leaves `shuffled` in the folder that it is given, waits for `go` there, and reads the
same shuffle again. Each run of a map task leaves a file too."""

import getpass
import os
import sys
import tempfile
import time
from operator import add
from pathlib import Path

from pyspark import SparkContext

steps = Path(sys.argv[1])


def by_remainder(numbers):
    tempfile.mkstemp(prefix=f"map-{os.getuid()}-{getpass.getuser()}-", dir=steps)
    return [(number % 3, number) for number in numbers]


with SparkContext() as spark:
    sums = spark.parallelize(range(1000), 4).mapPartitions(by_remainder).reduceByKey(add, 2)
    sums.count()
    (steps / "shuffled").touch()
    deadline = time.monotonic() + 900
    while not (steps / "go").exists() and time.monotonic() < deadline:
        time.sleep(0.2)
    print([total for _, total in sorted(sums.collect())])
