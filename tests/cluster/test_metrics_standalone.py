"""The metrics APIs alone: installing them, and a Prometheus behind a strict gateway."""

import json
import signal
import threading
import urllib.error
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from harness.cluster import Cluster, state
from harness.manifests import manifest, node
from harness.monitoring import (
    DIRECT,
    UTIL,
    await_apis,
    gpu_pod,
    line,
    listed,
    prometheus_url,
    publish,
    refusal,
    route,
    values,
)
from harness.sandbox import ROOT, Sandbox, muster
from harness.waiting import eventually

RULES = str(ROOT / "tests/cluster/data/rules.yaml")
API = {"enabled": True, "standalone": True, "rulesFile": RULES}
SETTINGS = {"metricsApi": API, "gpuHealth": {"interval": "1s", "xidExpiry": "10s"}}


@pytest.fixture(scope="module")
def alone(tmp_path_factory, sandboxes):
    """It has no CRDs, which the `cluster` fixture needs for cleaning up. Tests use it in turn."""
    sandboxes.discard()
    folder = tmp_path_factory.mktemp("alone")
    with Sandbox(folder, prometheus=True, api_only=True, settings=SETTINGS) as sandbox:
        yield Cluster(sandbox)


class Gateway(ThreadingHTTPServer):
    """Like a proxy before Thanos, it wants a token and a path prefix, and refuses long URLs."""

    def __init__(self, upstream):
        self.token = "first"
        self.queries = []
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if self.headers["Authorization"] != f"Bearer {gateway.token}":
                    return self.send_error(401)
                if len(self.path) > 8192:
                    return self.send_error(414)
                gateway.queries.append(urllib.parse.unquote(self.path))
                try:
                    reply = DIRECT.open(upstream + self.path.removeprefix("/tenant"))
                except urllib.error.HTTPError as error:
                    reply = error
                self.send_response(reply.status)
                self.end_headers()
                return self.wfile.write(reply.read())

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


def settings_file(folder, **fields):
    file = folder / "settings.yaml"
    file.write_text(
        yaml.safe_dump({"apiVersion": "muster.dev/v1alpha1", "kind": "Settings", **fields})
    )
    return file


def test_an_xid_expires_though_its_gauge_stays(alone):
    alone.apply(node("gpus"))
    alone.kubectl("annotate", "node", "gpus", "sandbox.muster.dev/xid=79")
    for expected in (("False", "XidError"), ("True", "NoFaults")):
        eventually(lambda: state(alone.get("node", "gpus"), "GPUHealthy"), expected)


def test_a_large_deployment_through_a_gateway_whose_token_changes(alone, tmp_path):
    gateway = Gateway(prometheus_url(alone))
    token = tmp_path / "token"
    token.write_text("first\n")
    access = {"url": f"http://127.0.0.1:{gateway.server_port}/tenant", "tokenFile": str(token)}
    access |= {"matchLabels": {"cluster": "here"}, "timeout": "5s"}
    file = settings_file(tmp_path, prometheus=access, metricsApi=API, gpuHealth={"enabled": False})
    (alone.sandbox.dir / "config.yaml").write_text(file.read_text())
    alone.sandbox.command("restart", "muster")
    await_apis(alone)

    expected = {f"{n:03}-{'x' * 56}": str(n % 100) for n in range(200)}
    pods = {"apiVersion": "v1", "kind": "List", "items": [gpu_pod(name) for name in expected]}
    alone.kubectl("create", "-f-", "--validate=false", input=json.dumps(pods))
    publish(
        alone,
        *(
            line(
                metric, value + extra, UUID=pod + where, namespace="default", pod=pod, cluster=where
            )
            for metric in (UTIL, "depth")
            for pod, value in expected.items()
            for where, extra in (("here", ""), ("there", "1"))
        ),
    )
    for metric in (UTIL, "depth"):
        eventually(lambda metric=metric: values(alone, f"pods/*/{metric}"), expected)
    assert all('cluster="here"' in query for query in gateway.queries)

    gateway.token = "second"
    assert "401" in refusal(alone, route(alone, f"pods/*/{UTIL}"))
    token.write_text("second\n")
    assert values(alone, f"pods/*/{UTIL}") == expected

    alone.sandbox.signal("prometheus", signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(refusal, alone, route(alone, f"pods/*/{UTIL}"))
        assert "pods/depth" in listed(alone)
        assert "unable to fetch metrics" in slow.result()
    alone.sandbox.signal("prometheus", signal.SIGCONT)
    gateway.shutdown()


def test_another_servers_api_is_taken_only_on_request_and_uninstall_leaves_none(alone, tmp_path):
    access = f"--kubeconfig={alone.sandbox.kubeconfig}"
    address = f"--advertise=localhost:{alone.sandbox.components()['muster']['port']}"

    def services():
        found = alone.list("apiservices")
        return {
            each["metadata"]["name"]: each["spec"]["service"]["namespace"]
            for each in found
            if each["spec"].get("service")
        }

    def install(*flags, code=0, **api):
        config = settings_file(tmp_path, metricsApi=API | api)
        return muster("install", access, "--config", config, address, *flags, code=code)

    assert list(services().values()) == ["muster-system"] * 4
    assert alone.kubectl("get", "crds,mutatingwebhookconfigurations", "-oname") == ""
    alone.sandbox.stop("muster")
    muster("uninstall", access)
    assert services() == {}

    external = "v1beta1.external.metrics.k8s.io"
    spec = {"group": "external.metrics.k8s.io", "version": "v1beta1", "insecureSkipTLSVerify": True}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    spec |= {"service": {"namespace": "keda", "name": "keda"}}
    alone.apply(manifest("apiregistration.k8s.io/v1", "APIService", external, spec=spec))
    assert "keda/keda" in install(code=1).stderr
    assert services() == {external: "keda"}
    install(groups=["custom.metrics.k8s.io"])
    assert sorted(services().values()) == ["keda", "muster-system", "muster-system"]
    install("--replace-api-services")
    assert services()[external] == "muster-system"


def test_a_bad_rules_file_is_refused_with_its_rule_and_line(tmp_path):
    (tmp_path / "mine.yaml").write_text("rules:\n- seriesQuery: a\n  metricsQuery: <<.Serie>>\n")
    config = settings_file(tmp_path, metricsApi={"enabled": True, "rulesFile": "mine.yaml"})
    for command in (["run", f"--kubeconfig={tmp_path}/none"], ["install", "--dry-run"]):
        stderr = muster(*command, "--config", config, code=2).stderr
        assert "mine.yaml, line 3: rules[0].metricsQuery" in stderr

    (tmp_path / "mine.yaml").write_text("rules: []\n")
    printed = yaml.safe_load_all(muster("install", "--dry-run", "--config", config).stdout)
    [data] = [each["data"] for each in printed if each["kind"] == "ConfigMap"]
    assert data[yaml.safe_load(data["config.yaml"])["metricsApi"]["rulesFile"]] == "rules: []\n"
