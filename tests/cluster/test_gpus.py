"""GPUs that an agent detects, with a script in the place of the driver's program."""

from pathlib import Path

from conftest import StartCluster
from local_cluster import Cluster, until_exists, wait_for
from separate_daemons import metrics_at

PLUGIN = "yarn.nodemanager.resource-plugins"
SHOW = ["--", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES"]
BROKEN = "<ecc_errors><volatile><dram_uncorrectable>1</dram_uncorrectable></volatile></ecc_errors>"


def set_report(folder: Path, gpus: dict[int, str]) -> None:
    text = "".join(
        f'<gpu id="{minor}"><uuid>GPU-{minor}</uuid><minor_number>{minor}</minor_number>{more}'
        "<fb_memory_usage><total>8 MiB</total><used>2 MiB</used></fb_memory_usage>"
        "<utilization><gpu_util>50 %</gpu_util></utilization></gpu>\n"
        for minor, more in gpus.items()
    )
    (folder / "next").write_text(text)
    (folder / "next").rename(folder / "report")


def wait_for_gpus(cluster: Cluster, count: int) -> dict:
    def node() -> dict | None:
        [listed] = cluster.nodes()
        return listed if listed["capacity"].get("yarn.io/gpu", 0) == count else None

    return wait_for(node, f"{count} GPUs")


def test_gpus_are_detected_named_watched_and_left_out_when_they_fail(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    program = tmp_path / "nvidia-smi"
    program.write_text(f'#!/bin/sh\n[ "$*" = "-x -q" ] && cat {tmp_path}/report\n')
    program.chmod(0o755)
    set_report(tmp_path, {0: "", 2: "", 5: "", 7: ""})
    settings = {
        PLUGIN: "yarn.io/gpu",
        PLUGIN + ".gpu.path-to-discovery-executables": tmp_path,
        PLUGIN + ".gpu.allowed-gpu-devices": "1:2, 2:5,3:7",
        "heddle.agent.gpu.interval-ms": 50,
        "yarn.resource-types": "yarn.io/gpu",
    }
    cluster = start_cluster(nodes=1, settings=settings)
    address = wait_for_gpus(cluster, 3)["http_address"]
    assert cluster.heddle("run", *SHOW).stdout == "\n"
    assert cluster.heddle("run", "--resources", "yarn.io/gpu=2", *SHOW).stdout == "GPU-2,GPU-5\n"
    holder = cluster.submit("--resources", "yarn.io/gpu=1", "--", *until_exists(tmp_path / "gate"))
    cluster.wait_until_running(holder)

    set_report(tmp_path, {0: "", 2: "", 5: BROKEN, 7: ""})
    assert "GPU 5 gets no work" in wait_for_gpus(cluster, 2)["notices"][0]
    assert "could not be corrected" in cluster.heddle("nodes").stdout
    assert cluster.heddle("run", "--resources", "yarn.io/gpu=1", *SHOW).stdout == "GPU-7\n"
    series = metrics_at(address)
    expected = {"healthy": 0, "utilization_ratio": 0.5, "memory_used_bytes": 2 << 20}
    for name, value in expected.items():
        assert series[f'heddle_agent_gpu_{name}{{gpu="5",uuid="GPU-5"}}'] == value

    set_report(tmp_path, {})
    assert "offers no GPUs" in wait_for_gpus(cluster, 0)["notices"][0]
    set_report(tmp_path, {2: "", 5: "", 7: ""})
    wait_for(lambda: wait_for_gpus(cluster, 3)["notices"] == [], "the notice to go")
    (tmp_path / "gate").touch()
    assert len(cluster.json("wait", holder)["containers"]) == 1
