"""What a stretch of a scenario costs, up to the moment when the cluster is quiet."""

import time
from collections import Counter
from dataclasses import dataclass

from bench.cluster.api import Api, Write
from bench.cluster.bed import Bed, Process

QUIET_SECONDS = 3


def await_quiet(api: Api) -> tuple[Counter[Write], float]:
    """The final counts of writes, and when they were first seen."""
    writes, changed = api.writes(), time.monotonic()
    while time.monotonic() - changed < QUIET_SECONDS:
        time.sleep(1)
        if (latest := api.writes()) != writes:
            writes, changed = latest, time.monotonic()
    return writes, changed


@dataclass(frozen=True)
class Cost:
    seconds_until_quiet: float
    cpu_seconds: float
    peak_mib: float
    server_cpu_seconds: float
    writes: Counter[Write]

    def count(self, *prefixes: str, code: int | None = None) -> int:
        """Writes to the resources that begin so."""
        return sum(
            number
            for write, number in self.writes.items()
            if write.resource.startswith(prefixes) and code in (None, write.code)
        )


class Meter:
    """Begins once the cluster is quiet."""

    def __init__(self, bed: Bed, controller: Process) -> None:
        self._bed = bed
        self._controller = controller
        self._writes, _ = await_quiet(bed.api)
        self._cpu = controller.cpu_seconds()
        self._server_cpu = bed.server_cpu_seconds()
        self._began = time.monotonic()

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def until_quiet(self, own_writes: dict[Write, int]) -> Cost:
        writes, quiet = await_quiet(self._bed.api)
        return Cost(
            seconds_until_quiet=quiet - self._began,
            cpu_seconds=self._controller.cpu_seconds() - self._cpu,
            peak_mib=self._controller.peak_mib(),
            server_cpu_seconds=self._bed.server_cpu_seconds() - self._server_cpu,
            writes=writes - self._writes - Counter(own_writes),
        )
