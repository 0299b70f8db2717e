"""Builds what a next release might be: a field more in two messages, and a store of format 3.

The product has no trace of it. Edited copies of a few files are compiled in front of the checkout,
and linked with the objects of the build under test.
"""

import json
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local_cluster import HEDDLE

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(HEDDLE).parent
# Always the same folder, so that ccache knows the objects again.
FOLDER = BUILD / "next-release"

MIGRATED_TAG = "format-3"
MIGRATION = f"""
void tag_every_application(std::vector<StoredEntry>& entries) {{
  for (StoredEntry& entry : entries) {{
    if (!entry.key.starts_with(store_keys::kApplications)) continue;
    capnp::MallocMessageBuilder builder;
    builder.setRoot(entry.record<wire::ApplicationRecord>().as<wire::ApplicationRecord>());
    auto record = builder.getRoot<wire::ApplicationRecord>();
    record.getSummary().initTags(1).set(0, "{MIGRATED_TAG}");
    const Message rewritten = Message::copy_of(record.asReader());
    entry.value.assign(rewritten.bytes().begin(), rewritten.bytes().end());
  }}
}}
"""
INCLUDES = (
    '#include "actors/manager/store/store_keys.h"\n#include "messages/store/records.capnp.h"\n'
)
SAY = 'context_.log(LogLevel::info, kj::str("its greeting is [", {}.getGreeting(), "]").cStr());'

# For each file, patterns and the text that goes after them.
INSERTIONS = {
    "actors/agent/reporter.cpp": {
        r"void Reporter::register_with\(.*?\{": SAY.format("welcome"),
        r"\(wire::Register::Builder out\) \{": 'out.setGreeting("from a new agent");',
    },
    "actors/manager/node/agent_session.cpp": {
        r"void AgentSession::take_registration\(.*?\{": SAY.format("registration"),
        r"\(wire::Welcome::Builder welcome\) \{": 'welcome.setGreeting("from a new manager");',
    },
    "actors/manager/store/store_migrations.cpp": {
        r'store_migrations.h"\n': INCLUDES,
        r"namespace heddle \{": MIGRATION,
        r"kMigrations = \{[^}]*": ", tag_every_application",
    },
}


def with_insertions(name: str) -> str:
    text = (CHECKOUT / name).read_text()
    for pattern, more in INSERTIONS[name].items():
        place = re.search(pattern, text, re.DOTALL)
        assert place, f"{name} has changed: nothing matches {pattern}"
        text = text[: place.end()] + more + text[place.end() :]
    return text


def with_greeting(schema: str, struct: str) -> str:
    body = re.search(rf"^struct {struct} {{.*?^(?=}})", schema, re.DOTALL | re.MULTILINE)
    ordinal = 1 + max(map(int, re.findall(r" @(\d+) ", body[0])))
    return f"{schema[: body.end()]}  greeting @{ordinal} :Text;\n{schema[body.end() :]}"


def generate_schemas() -> None:
    shutil.copytree(CHECKOUT / "messages", FOLDER / "messages")
    schemas = list(FOLDER.glob("messages/*/*.capnp"))
    agent = FOLDER / "messages/link/agent.capnp"
    agent.write_text(with_greeting(with_greeting(agent.read_text(), "Welcome"), "Register"))
    command = ["capnp", "compile", f"--src-prefix={FOLDER}", f"-oc++:{FOLDER}", *schemas]
    subprocess.run(command, check=True)


def run_with_output(words: list[str], output: Path) -> None:
    words[words.index("-o") + 1] = str(output)
    subprocess.run(words, cwd=BUILD, check=True)


def compile_edited(name: str) -> Path:
    """Compiles its whole group of sources, so that the linker has no use for the original."""
    original = str(CHECKOUT / name)
    edited = FOLDER / Path(name).name
    edited.write_text(with_insertions(name))
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = entry["file"]
        group = Path(source).read_text() if "/Unity/" in source else f'#include "{source}"'
        if original in group:
            break
    else:
        raise AssertionError(f"{BUILD} is not a build of {CHECKOUT}")
    edited.with_suffix(".cxx").write_text(group.replace(original, str(edited)))
    compiler, *options = shlex.split(entry["command"])
    options[options.index(source)] = str(edited.with_suffix(".cxx"))
    run_with_output(["ccache", compiler, f"-I{FOLDER}", *options, "-O0"], edited.with_suffix(".o"))
    return edited.with_suffix(".o")


def build() -> Path:
    """The path of its `heddle`."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    generate_schemas()
    with ThreadPoolExecutor(2) as threads:
        objects = dict(zip(INSERTIONS, threads.map(compile_edited, INSERTIONS), strict=True))
    for program, folder in [("heddle", "actors/manager/"), ("heddle-agent", "actors/agent/")]:
        commands = subprocess.check_output(["ninja", "-t", "commands", "-s", program], cwd=BUILD)
        linker, *options = shlex.split(commands.decode().split("&&")[1])
        edited = [str(path) for name, path in objects.items() if name.startswith(folder)]
        run_with_output([linker, *edited, *options], FOLDER / program)
    shutil.copy(BUILD / "heddle-supervisor", FOLDER)
    return FOLDER / "heddle"
