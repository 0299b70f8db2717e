"""Checks the rules on includes and folder size that CONTRIBUTING.md states."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

MOST_MODULES = 20
MAY_INCLUDE = {
    "tools": {"tools", "actors", "policies", "messages"},
    "actors": {"actors", "policies", "messages"},
    "policies": {"policies"},
    "messages": {"messages"},
}
# Libraries by the start of their headers' paths, with where they may be included.
CONFINED = {
    "caf/": ("actors/runtime/caf/",),
    "capnp/": ("actors/", "messages/", "tools/"),
    "kj/": ("actors/", "messages/", "tools/"),
    "google/": ("actors/", "messages/", "tools/"),
    "prometheus/": ("actors/",),
}


def module_of(path: str) -> PurePosixPath:
    """A header and its source are one module."""
    return PurePosixPath(path.partition(".")[0])


def wrong_includes(source: str, text: str) -> Iterator[str]:
    for header in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        if header.split("/")[0] not in MAY_INCLUDE[source.split("/")[0]]:
            yield f"{source} includes {header}, against the direction of includes"
    for header in re.findall(r"^#include <(.+)>", text, re.MULTILINE):
        for library, folders in CONFINED.items():
            if header.startswith(library) and not source.startswith(folders):
                yield f"{source} includes <{header}>, which belongs in {' or '.join(folders)}"


def cycles(sources: dict[str, str]) -> Iterator[str]:
    """In each folder, its modules and subfolders must have an order."""
    graphs: dict[PurePosixPath, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for source, text in sources.items():
        for header in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
            folder = PurePosixPath()
            for ours, theirs in zip(entries_to(source), entries_to(header), strict=False):
                if ours != theirs:
                    graphs[folder][ours][theirs] = f"{source} includes {header}"
                    break
                folder /= ours
    for folder, graph in sorted(graphs.items()):
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            ring = error.args[1][::-1]
            steps = (graph[ours][theirs] for ours, theirs in zip(ring, ring[1:], strict=False))
            yield f"{folder}/ has a cycle:\n  " + "\n  ".join(steps)


def entries_to(path: str) -> list[str]:
    *folders, module = module_of(path).parts
    return [*(f"{folder}/" for folder in folders), module]


def crowded_folders(sources: dict[str, str]) -> Iterator[str]:
    modules: dict[PurePosixPath, set[PurePosixPath]] = defaultdict(set)
    for source in sources:
        modules[module_of(source).parent].add(module_of(source))
    for folder, own in sorted(modules.items()):
        if len(own) > MOST_MODULES:
            yield f"{folder}/ has {len(own)} modules, and the most is {MOST_MODULES}"


def faults(sources: dict[str, str]) -> list[str]:
    wrong = [fault for source, text in sources.items() for fault in wrong_includes(source, text)]
    return [*wrong, *cycles(sources), *crowded_folders(sources)]


if __name__ == "__main__":
    listed = subprocess.check_output(["git", "ls-files", *MAY_INCLUDE], text=True).splitlines()
    found = faults(
        {each: Path(each).read_text() for each in listed if each.endswith((".h", ".cpp"))}
    )
    sys.exit("\n".join(found) or None)
