"""The visibility API lists who waits, in order, and only to those who may see it."""

import json

import pytest

from harness.direct import FORGED, Replica, account, replicas
from harness.manifests import flavor, job, local_queue, priority_class, queues
from harness.waiting import eventually

GROUP = "visibility.kueue.x-k8s.io"
QUICK_ELECTION = {"leaseDuration": "6s", "renewDeadline": "4s", "retryPeriod": "1s"}


def pending(queue="queue", namespace=None, version="v1beta2"):
    scope = f"namespaces/{namespace}/localqueues" if namespace else "clusterqueues"
    return f"/apis/{GROUP}/{version}/{scope}/{queue}/pendingworkloads"


def places(text):
    """Each item's Job, and its positions in the ClusterQueue and the LocalQueue."""
    return [
        (
            item["metadata"]["ownerReferences"][0]["name"],
            item["positionInClusterQueue"],
            item["positionInLocalQueue"],
        )
        for item in json.loads(text)["items"]
    ]


def await_available(cluster):
    names = [f"apiservice/{version}.{GROUP}" for version in ("v1beta1", "v1beta2")]
    cluster.kubectl("wait", "--for=condition=Available", "--timeout=60s", *names)


def fill(cluster):
    """One Job runs and three wait, in two LocalQueues."""
    await_available(cluster)
    cluster.apply(flavor(), queues(cpu=1), local_queue("other", "queue"))
    cluster.apply(priority_class("high", 100), priority_class("low", -1), job("runs"))
    cluster.await_running("runs")
    cluster.apply(job("last", priority="low"), job("middle", queue="other"))
    cluster.apply(job("first", priority="high"))
    return [("first", 0, 0), ("middle", 1, 0), ("last", 2, 1)]


def test_both_versions_list_waiting_workloads_in_order_and_by_page(cluster):
    def read(path):
        return cluster.kubectl("get", "--raw", path)

    order = fill(cluster)
    eventually(lambda: places(read(pending())), order)
    assert places(read(pending() + "?offset=1&limit=1")) == order[1:2]
    assert places(read(pending() + "?limit=9999999")) == order
    assert places(read(pending(namespace=cluster.namespace) + "?offset=1")) == order[2:]

    workload = cluster.workload("first")["metadata"]
    owner = {
        key: workload["ownerReferences"][0][key] for key in ("apiVersion", "kind", "name", "uid")
    }
    metadata = {key: workload[key] for key in ("name", "namespace", "creationTimestamp")}
    for version in ("v1beta1", "v1beta2"):
        assert json.loads(read(pending(version=version) + "?limit=1")) == {
            "apiVersion": f"{GROUP}/{version}",
            "kind": "PendingWorkloadsSummary",
            "metadata": {},
            "items": [
                {
                    "metadata": metadata | {"ownerReferences": [owner]},
                    "priority": 100,
                    "localQueueName": "queue",
                    "positionInClusterQueue": 0,
                    "positionInLocalQueue": 0,
                }
            ],
        }

    cluster.finish("runs")
    eventually(lambda: places(read(pending())), [("middle", 0, 0), ("last", 1, 0)])


def test_discovery_works_and_a_bad_request_says_what_is_wrong(cluster):
    await_available(cluster)
    eventually(lambda: f"{GROUP}/v1beta2" in cluster.kubectl("api-versions"))
    assert cluster.run("api-resources").stderr == ""
    for path, message in [
        (pending("gone"), "(NotFound): there is no ClusterQueue gone"),
        (pending("gone", "default"), "(NotFound): there is no LocalQueue default/gone"),
        (pending() + "?limit=-1", "(BadRequest): limit must be a whole number"),
        (f"/apis/{GROUP}/v1beta2/clusterqueues", "(NotFound)"),
    ]:
        assert message in cluster.run("get", "--raw", path, code=1).stderr


def test_a_caller_sees_only_what_a_role_allows_and_forged_headers_add_nothing(cluster):
    await_available(cluster)
    cluster.apply(flavor(), queues())
    own = pending(namespace=cluster.namespace)
    researcher = account(cluster, "researcher", "kueue-batch-user-role", "RoleBinding")
    as_researcher = f"--as=system:serviceaccount:{cluster.namespace}:researcher"
    eventually(lambda: places(cluster.kubectl("get", "--raw", own, as_researcher)), [])
    assert "(Forbidden)" in cluster.run("get", "--raw", pending(), as_researcher, code=1).stderr

    muster = Replica(cluster)
    assert muster.get(own, researcher)[0] == 200
    assert muster.get(pending(namespace="default"), researcher)[0] == 403
    assert muster.get(pending(), researcher | FORGED)[0] == 403
    assert muster.get(pending(), FORGED)[0] == 401
    assert Replica(cluster, certificate="serving").get(pending(), FORGED)[0] == 401

    proxy = Replica(cluster, certificate="front-proxy-client")
    assert proxy.get(pending(), FORGED)[0] == 200
    assert proxy.get(pending(), {"X-Remote-User": "stranger"})[0] == 403


@pytest.mark.sandbox(replicas=2, config={"leaderElection": QUICK_ELECTION})
def test_a_standby_gives_the_leaders_answer(cluster):
    order = fill(cluster)
    admin = account(cluster, "admin", "kueue-batch-admin-role")
    assert len(replicas(cluster)) == 2
    for name in replicas(cluster):
        muster = Replica(cluster, name)
        eventually(lambda muster=muster: places(muster.get(pending(), admin)[1]), order)
        assert places(muster.get(pending("other", cluster.namespace), admin)[1]) == order[1:2]
        assert muster.get(pending("gone", cluster.namespace), admin)[0] == 404
