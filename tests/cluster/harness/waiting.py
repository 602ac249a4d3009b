"""Polling. Deadlines are generous, since only a failing test waits them out."""

import time

PATIENCE = 60
ANYTHING_TRUE = object()


def eventually(probe, expected=ANYTHING_TRUE, *, timeout=PATIENCE):
    """Calls `probe` until it gives `expected`, or something true, and returns that."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.05
    while True:
        try:
            found = probe()
            if found if expected is ANYTHING_TRUE else found == expected:
                return found
        except (LookupError, AssertionError) as error:
            found = error
        if time.monotonic() > deadline:
            wanted = "" if expected is ANYTHING_TRUE else f", not {expected!r}"
            raise AssertionError(f"after {timeout} s it is still {found!r}{wanted}")
        time.sleep(pause)
        pause = min(pause * 1.5, 1)


def consistently(probe, expected=True, *, seconds=2):
    """Checks that something does not happen. Wait first for a sign that muster has looked."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        found = probe()
        assert found == expected, f"it became {found!r}, not {expected!r}"
        time.sleep(0.3)
