"""The sandbox's Prometheus, and the metrics APIs in front of it."""

import json
import shutil
import signal
import urllib.parse
import urllib.request
from contextlib import contextmanager

from harness.manifests import GPU, container, manifest
from harness.waiting import eventually

CUSTOM = "/apis/custom.metrics.k8s.io/v1beta2"
EXTERNAL = "/apis/external.metrics.k8s.io/v1beta1"
LOAD = "sandbox.muster.dev/gpu-utilization"
UTIL = "DCGM_FI_DEV_GPU_UTIL"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def prometheus_url(cluster):
    return f"http://127.0.0.1:{cluster.sandbox.components()['prometheus']['port']}"


def line(name, value, **labels):
    """One series in Prometheus's text format. `value` may end in a timestamp."""
    return name + "{" + ",".join(f'{key}="{text}"' for key, text in labels.items()) + f"}} {value}"


def publish(cluster, *lines):
    """Replaces the hand-written series, and waits until Prometheus has scraped them."""
    mark = abs(hash(lines))
    draft = cluster.sandbox.dir / "series.new"
    draft.write_text("\n".join([*lines, line("published", 1, mark=mark), ""]))
    draft.replace(cluster.sandbox.dir / "series.prom")
    query = urllib.parse.urlencode({"query": f'published{{mark="{mark}"}}'})
    url = f"{prometheus_url(cluster)}/api/v1/query?{query}"
    eventually(lambda: json.load(DIRECT.open(url))["data"]["result"])


@contextmanager
def alerting(cluster, rules_file):
    """Yields a function from lines of metrics to the alerts that they set off.

    It stops muster, which Prometheus scrapes too, so that those lines are all that it sees.
    """
    cluster.sandbox.stop("muster")
    rules = cluster.sandbox.dir / "alerts" / rules_file.name
    rules.parent.mkdir(exist_ok=True)
    shutil.copy(rules_file, rules)
    cluster.sandbox.signal("prometheus", signal.SIGHUP)

    def alerts_on(*lines):
        publish(cluster, *lines)
        found = json.load(DIRECT.open(f"{prometheus_url(cluster)}/api/v1/alerts"))["data"]
        return {each["labels"]["alertname"] for each in found["alerts"]}

    try:
        yield alerts_on
    finally:
        rules.unlink()
        (cluster.sandbox.dir / "series.prom").unlink(missing_ok=True)
        cluster.sandbox.signal("prometheus", signal.SIGHUP)


def raw(cluster, path, *flags):
    return json.loads(cluster.kubectl("get", "--raw", path, *flags))


def refusal(cluster, path, *flags):
    return cluster.run("get", "--raw", path, *flags, code=1).stderr


def route(cluster, path):
    """A custom metric's path. One that does not begin with a slash is in the test's namespace."""
    return CUSTOM + (path if path.startswith("/") else f"/namespaces/{cluster.namespace}/{path}")


def values(cluster, path):
    items = raw(cluster, route(cluster, path))["items"]
    return {each["describedObject"]["name"]: each["value"] for each in items}


def listed(cluster, api=CUSTOM):
    return {each["name"] for each in raw(cluster, api)["resources"]}


def gpu_pod(name, gpus=1, load=None, labels=None, resource=GPU, **spec):
    annotations = {} if load is None else {LOAD: str(load)}
    spec = {"containers": [container(limits={resource: gpus})], **spec}
    return manifest("v1", "Pod", name, labels, annotations, spec=spec)


def await_apis(cluster):
    for api in (CUSTOM, EXTERNAL):
        eventually(lambda api=api: listed(cluster, api))
