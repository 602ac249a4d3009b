"""`muster pause` as an administrator runs it."""

from contextlib import contextmanager

from harness.sandbox import muster


def pause(cluster, *arguments, **options):
    return muster("pause", *arguments, "--kubeconfig", cluster.sandbox.kubeconfig, **options)


@contextmanager
def paused(cluster):
    assert pause(cluster, "on", "--reason=a drill", "--timeout=60s").stderr == ""
    try:
        yield
    finally:
        assert pause(cluster, "off", "--timeout=0s").stdout == "muster is not paused\n"
