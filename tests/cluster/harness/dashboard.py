"""`muster dashboard` as a user starts it, and the browser's tests of web/e2e."""

import http.client
import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from harness.containers import background
from harness.sandbox import MUSTER, ROOT, run
from harness.waiting import eventually


class Dashboard:
    def __init__(self, url):
        self.url = url
        self.key = urlsplit(url).fragment.removeprefix("key=")

    def request(self, path, body=None, token=None, headers=None):
        """The status and answer for a request like the page's. A header of None is left out."""
        own = {"X-Muster-Dashboard": "1", "Authorization": f"Bearer {token or self.key}"}
        sent = {name: value for name, value in (own | (headers or {})).items() if value}
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(self.url).port, timeout=60)
        try:
            text = None if body is None else json.dumps(body)
            connection.request("POST" if text else "GET", path, text, sent)
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    def tables(self, scope="", token=None):
        """Once every kind has been read or refused."""

        def read():
            tables = self.request(f"/api/changes?scope={scope}", token=token)[1]["tables"]
            sources = tables["status"][""]["sources"].values()
            return all(each["standing"] != "loading" for each in sources) and tables

        return eventually(read)


@contextmanager
def serving_dashboard(cluster, command=None):
    command = command or [MUSTER, "dashboard", f"--kubeconfig={cluster.sandbox.kubeconfig}"]
    log = Path(tempfile.mkstemp(".log", "dashboard-", cluster.sandbox.dir / "logs")[1])
    with background(command, log) as process:
        url = process.stdout.readline().strip()
        assert url.startswith("http"), log.read_text()
        yield Dashboard(url)
    assert process.returncode == 0, log.read_text()


def browse(name, cluster, dashboard, **variables):
    """Runs web/e2e/NAME.js, which fails unless all its tests pass."""
    kubectl = json.dumps([str(word) for word in cluster.command()])
    given = {"DASHBOARD": dashboard.url, "KUBECTL": kubectl, **variables}
    run("node", ROOT / f"web/e2e/{name}.js", env=os.environ | given)
