"""The `cluster` fixture: a new namespace in a sandbox that tests of equal options share.

Choose options with the marker, as in `pytest.mark.sandbox(replicas=2, config={...})`. A test may
use plain names and stop components: the fixture deletes its objects and starts them again.
"""

import pytest

from harness.cluster import Cluster
from harness.sandbox import Sandbox

LOG_LINES = 60


def options_of(item):
    marker = item.get_closest_marker("sandbox")
    return marker.kwargs if marker else {}


def pytest_configure(config):
    config.addinivalue_line("markers", "sandbox(**options): the options of the test's sandbox")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: ("cluster" in item.fixturenames, repr(options_of(item))))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    cluster = item.funcargs.get("cluster")
    if report.failed and report.when == "call" and cluster:
        for log in sorted(cluster.sandbox.dir.glob("logs/muster*.log")):
            report.sections.append((log.name, "\n".join(log.read_text().split("\n")[-LOG_LINES:])))
        kinds = "clusterqueues,workloads,jobs,pods"
        seen = cluster.run("get", kinds, "-A", "-owide", "--request-timeout=10s", code=None)
        report.sections.append(("the cluster", seen.stdout + seen.stderr))


class Sandboxes:
    """Keeps one sandbox up at a time."""

    def __init__(self, folders):
        self.folders = folders
        self.options = None
        self.current = None

    def having(self, options):
        if options != self.options:
            self.discard()
            self.current = Sandbox(self.folders.mktemp("sandbox"), audit_log=True, **options)
            self.current.up()
            self.options = options
        return self.current

    def discard(self):
        if self.current:
            self.current.down()
        self.options = self.current = None


@pytest.fixture(scope="session")
def sandboxes(tmp_path_factory):
    pool = Sandboxes(tmp_path_factory)
    yield pool
    pool.discard()


@pytest.fixture
def cluster(request, sandboxes):
    sandbox = sandboxes.having(options_of(request.node))
    view = Cluster(sandbox).new_namespace()
    yield view
    try:
        sandbox.up()
        view.clean()
    except AssertionError:
        sandboxes.discard()
        raise


@pytest.fixture
def bare(tmp_path, sandboxes):
    """The default namespace of a new cluster that has no muster."""
    sandboxes.discard()
    with Sandbox(tmp_path / "sandbox", replicas=0) as sandbox:
        yield Cluster(sandbox)
