"""Compiles every header and source by itself, to find the includes that the unity build hides.

Nearly all of that time would go to parsing libraries' headers. So a few sets of them are
precompiled, and a file is given a set only if it includes every header in that set itself.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

COMPILER = ["clang++-19", "-std=c++20", "-w", "-fpch-instantiate-templates"]
KJ_FOR_CLANG = Path(__file__).with_name("kj_for_clang.h")
MOST_PRECOMPILED_SETS = 40

Libraries = frozenset[str]


@cache
def includes_of(path: str) -> list[str]:
    return re.findall(r'^#include ["<](.+)[">]', Path(path).read_text(), re.MULTILINE)


@cache
def libraries_of(path: str) -> Libraries:
    """The headers from outside the checkout, or generated, that the file comes to include."""
    return Libraries().union(
        *(libraries_of(each) if Path(each).is_file() else {each} for each in includes_of(path))
    )


def choose_sets(files: list[str]) -> dict[str, Libraries]:
    """Again and again, the set that saves the most is given to the files that it is best for."""
    chosen = dict.fromkeys(files, Libraries())
    candidates = sorted({libraries_of(file) for file in files}, key=sorted)
    users = {each: [file for file in files if each <= libraries_of(file)] for each in candidates}

    def weight(libraries: Libraries) -> int:
        return sum(4 if "/" in each.removeprefix("sys/") else 1 for each in libraries)

    def saving(libraries: Libraries) -> int:
        own = weight(libraries)
        return sum(max(0, own - weight(chosen[file])) for file in users[libraries]) - 2 * own

    for _ in range(MOST_PRECOMPILED_SETS):
        best = max(candidates, key=saving)
        if saving(best) <= 0:
            break
        chosen |= {file: best for file in users[best] if weight(best) > weight(chosen[file])}
    return chosen


def compile_errors(libraries: Libraries, *arguments: str | Path) -> str:
    uses_kj = any(re.search(r"^kj/|capnp", each) for each in libraries)
    command = [*COMPILER, *([f"-include{KJ_FOR_CLANG}"] if uses_kj else []), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return f"{arguments[-1]}:\n{result.stderr}" if result.returncode else ""


def faults(files: list[str], flags: list[str]) -> list[str]:
    chosen = choose_sets(files)
    with TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        paths = {each: Path(folder, f"{n}.pch") for n, each in enumerate(set(chosen.values()))}

        def precompile(libraries: Libraries) -> str:
            header = paths[libraries].with_suffix(".h")
            header.write_text("".join(f"#include <{each}>\n" for each in sorted(libraries)))
            return compile_errors(libraries, *flags, "-xc++-header", "-o", paths[libraries], header)

        def check(file: str) -> str:
            options = ["-include-pch", str(paths[chosen[file]]), "-fsyntax-only", "-ferror-limit=3"]
            return compile_errors(libraries_of(file), *flags, *options, "-xc++", file)

        found = list(filter(None, pool.map(precompile, paths)))
        return found or list(filter(None, pool.map(check, chosen)))


def flags_of_build() -> list[str]:
    """Every target's include folders and definitions together."""
    entries = json.loads(Path("build/compile_commands.json").read_text())
    commands = " ".join(entry["command"] for entry in entries).replace("-isystem ", "-isystem")
    return sorted(set(re.findall(r"(?<= )-(?:[DI]|isystem)\S+", commands.replace('\\"', '"'))))


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["*.h", "*.cpp", ":!.ci"]
    listed = subprocess.check_output(["git", "ls-files", *wanted], text=True).splitlines()
    sys.exit("\n".join(faults(listed, flags_of_build())) or None)
