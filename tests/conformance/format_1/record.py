"""Records what a release stores, in SQLite and in ZooKeeper. The files here are commit 968e248's.

From tests/: HEDDLE=ITS_HEDDLE PYTHONPATH=cluster python -m conformance.format_1.record
"""

import base64
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from local_cluster import HEDDLE, wait_for
from zookeeper import ZooKeeper

from ..ha_site import HaSite, znodes
from ..loopback_site import Site, free_port
from ..process import Process

HERE = Path(__file__).parent


def work_on(site: Site, start_manager: Callable[[], Process]) -> None:
    def submit(name: str, *words: object) -> str:
        """From a bare environment, as a job keeps its submitter's."""
        command = [HEDDLE, "run", "--conf", site.conf, "--detach", "--name", name, *words]
        env = {"PATH": "/usr/bin:/bin", "WORD": "kept"}
        return subprocess.check_output(map(str, command), cwd="/", env=env, text=True).strip()

    manager = start_manager()
    node = site.start_heddle_agent()
    site.heddle("wait", submit("succeeded", "-n", 2, "--", "true"))
    site.heddle("wait", submit("failed", "--", "sh", "-c", "exit 3"), status=1)
    site.heddle("drain", node.host)
    wait_for(lambda: site.json("nodes")["nodes"][0]["state"] == "DECOMMISSIONED", "the drain")
    submit("waiting", "--", "sh", "-c", "echo $WORD")
    manager.terminate()
    site.stop()


def main(folder: Path) -> None:
    alone = Site(folder / "alone")
    work_on(alone, alone.start_heddle_manager)
    shutil.copyfile(alone.dir / "heddle-state/heddle.sqlite", HERE / "heddle.sqlite")

    server = ZooKeeper(folder / "zookeeper", "127.0.0.1", free_port())
    try:
        server.wait_until_listening()
        site = HaSite(folder / "ha", server, {"hadoop.zk.auth": ""})
        work_on(site, lambda: site.start_manager("rm1"))
        with znodes(server, secret=None) as client:
            pieces = sorted(client.get_children(f"{site.root}/log"), key=int)
            names = ["fence", "head", "log", *(f"log/{each}" for each in pieces)]
            data = {name: client.get(f"{site.root}/{name}")[0] or b"" for name in names}
    finally:
        server.kill()
    text = {name: base64.b64encode(each).decode() for name, each in data.items()}
    (HERE / "znodes.json").write_text(json.dumps(text, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
