"""How a benchmark's program begins and ends."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.cluster.api import BenchError


@contextmanager
def program_under_test() -> Iterator[Path]:
    """A failure or a signal unwinds, so that sandboxes go down, and exits with one line."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield Path(os.environ["MUSTER_BIN"]).absolute()
    except (BenchError, OSError, KeyboardInterrupt) as error:
        raise SystemExit(f"bench: {str(error) or 'interrupted'}") from None
