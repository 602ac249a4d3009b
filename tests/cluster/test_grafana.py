"""The chart's Grafana dashboards, against the sandbox's Prometheus."""

import json
import re
import urllib.parse

from harness.audit import ACCOUNTED, NOWHERE, command, gpu_job, gpu_queues
from harness.helm import load_all, template
from harness.manifests import GPU
from harness.monitoring import DIRECT, prometheus_url
from harness.waiting import eventually

VARIABLES = {"$cluster_queue": ".*", "$resource": GPU, "$__rate_interval": "5m"}


def dashboards():
    objects = load_all(template({"grafanaDashboards": {"enabled": True}}).stdout)
    labelled = [
        each for each in objects if "grafana_dashboard" in each["metadata"].get("labels", {})
    ]
    return [json.loads(text) for each in labelled for text in each["data"].values()]


def queries(dashboard):
    """Each with the labels that its answer must have."""
    declared = {"$__rate_interval"}
    for variable in dashboard["templating"]["list"]:
        declared.add("$" + variable["name"])
        if found := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            yield found[1], (found[2],)
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            assert set(re.findall(r"\$\w+", target["expr"])) <= declared
            query = re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], target["expr"])
            yield query, tuple(re.findall(r"{{(\w+)}}", target["legendFormat"]))


def is_answered(cluster, query, labels):
    url = f"{prometheus_url(cluster)}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
    series = json.load(DIRECT.open(url))["data"]["result"]
    return any(each["metric"].keys() >= set(labels) for each in series)


@ACCOUNTED
def test_every_query_has_an_answer(cluster):
    found = dashboards()
    assert sorted(each["uid"] for each in found) == [
        "muster-health",
        "muster-queues",
        "muster-waste",
    ]
    terms = {
        "muster.dev/local-budgets": f"{cluster.namespace}/queue=100",
        "muster.dev/reclaim-stray-after": "1s",
    }
    cluster.apply(gpu_queues(4, annotations=terms), gpu_job("train"), gpu_job("ends"))
    cluster.apply(gpu_job("lost", 1, NOWHERE), gpu_job("waits", 4))
    cluster.await_running("train", "ends")
    command(cluster, "stop", "ends")

    open_queries = {query for each in found for query in queries(each)}
    assert len(open_queries) > 30

    def unanswered():
        open_queries.difference_update(
            [each for each in open_queries if is_answered(cluster, *each)]
        )
        return open_queries

    eventually(unanswered, set())
