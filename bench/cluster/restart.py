"""Kills a controller and starts it again, as a kubelet would with no delay."""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.cluster.bed import Bed, Process


@contextmanager
def restarted(
    bed: Bed, old: Process, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[Process]:
    entry = Path(f"/proc/{old.pid}")
    command = (entry / "cmdline").read_text().removesuffix("\0").split("\0")
    folder = (entry / "cwd").readlink()
    with open(os.pidfd_open(old.pid), "rb") as end:
        os.kill(old.pid, signal.SIGKILL)
        select.select([end], [], [])
    meanwhile()
    with (
        (bed.scratch / "restarted.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as new,
    ):
        try:
            yield Process(new.pid)
        finally:
            new.kill()
