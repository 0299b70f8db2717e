"""The CPU time of one call, in the daemons and in the command that makes it."""

import resource
import statistics
import time
from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from local_cluster import PATIENCE_S
from separate_daemons import Daemon

# A case is not repeated once it has cost this much.
ENOUGH_CPU_S = 0.3


@dataclass(frozen=True)
class Timing:
    cpu_ms: float
    answer_bytes: float
    input_grows: bool


def _cpu_seconds_of(pid: int) -> float:
    # The clock that clock_getcpuclockid(3) gives, which Python lacks.
    return time.clock_gettime(~pid << 3 | 2)


def _is_busy(pid: int) -> bool:
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        with suppress(OSError):
            if stat.read_text().rpartition(") ")[2][0] in "RD":
                return True
    return False


class Meter:
    def __init__(self, daemons: Sequence[Daemon], repeats: int) -> None:
        self._daemons, self._repeats = daemons, repeats
        self.timings: dict[str, Timing] = {}

    def time(
        self,
        case: str,
        call: Callable[..., Sized | None],
        prepare: Callable[[], object] | None = None,
        input_grows: bool = False,
    ) -> None:
        """Keeps the median of a few calls, which leaves out the daemons' periodic work.

        `call` returns its answer. It is given what `prepare` returns, whose time is not counted.
        With `input_grows`, the call has to go through something that is as large as the cluster.
        """
        assert case not in self.timings, case
        seconds, sizes = [], []
        while len(seconds) < self._repeats and sum(seconds) < ENOUGH_CPU_S:
            arguments = [prepare()] if prepare else []
            before = self._cpu_seconds_once_idle()
            sizes.append(len(call(*arguments) or ""))
            seconds.append(self._cpu_seconds_once_idle() - before)
        median = statistics.median
        self.timings[case] = Timing(1000 * median(seconds), median(sizes), input_grows)

    def _cpu_seconds_once_idle(self) -> float:
        """Waits, since a call may leave work behind its answer."""
        pids = [daemon.process.pid for daemon in self._daemons if daemon.process]
        deadline = time.monotonic() + PATIENCE_S
        while any(map(_is_busy, pids)):
            assert time.monotonic() < deadline, "a daemon never came to rest"
            time.sleep(0.002)
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return ended.ru_utime + ended.ru_stime + sum(map(_cpu_seconds_of, pids))
