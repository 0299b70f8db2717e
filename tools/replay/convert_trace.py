#!/usr/bin/env python3
"""Converts a public trace to the CSV that `heddle simulate` reads, on standard output.

alibaba-nodes  openb_node_list_all_node.csv of Alibaba's 2023 GPU trace, for --node-file
alibaba-tasks  openb_pod_list_default.csv of the same trace
nextflow       a Nextflow trace in raw numbers, with every task submitted at once
"""

import argparse
import csv
import math
import sys
from collections.abc import Callable

Source = dict[str, str]
Row = dict[str, object]
MEBIBYTE = 1 << 20


def whole_cores(row: Source) -> int:
    return math.ceil(int(row["cpu_milli"]) / 1000)


def alibaba_node(row: Source) -> Row:
    return {
        "node": row["sn"],
        "memory-mb": int(row["memory_mib"]),
        "vcores": whole_cores(row),
        "yarn.io/gpu": int(row["gpu"]),
    }


def alibaba_task(row: Source) -> Row:
    """A task that was never placed runs for as long as it existed. A shared GPU counts as whole."""
    started = int(row["scheduled_time"] or row["creation_time"])
    return {
        "submit_s": int(row["creation_time"]),
        "app": row["name"],
        "user": row["qos"].lower(),
        "queue": "default",
        "count": 1,
        "duration_s": int(row["deletion_time"]) - started,
        "memory-mb": max(int(row["memory_mib"]), 1),
        "vcores": whole_cores(row),
        "yarn.io/gpu": int(row["num_gpu"]),
    }


def nextflow_task(row: Source) -> Row:
    """A task uses its peak memory from start to end, which is the worst case."""
    return {
        "submit_s": 0,
        "app": f"task-{row['task_id']}",
        "user": "nextflow",
        "queue": "default",
        "count": 1,
        "duration_s": int(row["realtime"]) / 1000,
        "memory-mb": math.ceil(int(row["memory"]) / MEBIBYTE),
        "vcores": int(row["cpus"]),
        "used_memory-mb": math.ceil(int(row["peak_rss"]) / MEBIBYTE),
        "used_vcores": round(float(row["%cpu"]) / 100, 3),
    }


CONVERTERS: dict[str, Callable[[Source], Row]] = {
    "alibaba-nodes": alibaba_node,
    "alibaba-tasks": alibaba_task,
    "nextflow": nextflow_task,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=CONVERTERS)
    parser.add_argument("file", type=argparse.FileType(encoding="utf-8-sig"))
    arguments = parser.parse_args()
    source = csv.DictReader(arguments.file)
    try:
        rows = [CONVERTERS[arguments.kind](row) for row in source]
    except KeyError as column:
        sys.exit(f"{arguments.file.name} has no column {column}")
    except (TypeError, ValueError) as error:
        sys.exit(f"{arguments.file.name}, line {source.line_num}: {error}")
    if not rows:
        sys.exit(f"{arguments.file.name} has no rows")
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
