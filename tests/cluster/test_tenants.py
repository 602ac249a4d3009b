"""What a tenant can do with the shipped role, and with Kubernetes' own `edit` beside it."""

import json

import pytest

from harness.direct import RBAC, Replica, account
from harness.kinds import owned_by
from harness.manifests import flavor, job, manifest, pod_spec, queues
from harness.waiting import consistently, eventually

pytestmark = pytest.mark.sandbox(
    config={
        "manageJobsWithoutQueueName": True,
        "integrations": {"frameworks": ["batch/job", "pod"]},
    }
)

ROLE = "kueue-batch-user-role"
SLOW_TO_STOP = {
    "simulate": {"termination-time": "1h"},
    "pod": {"terminationGracePeriodSeconds": 3600},
}


def bind(cluster, role):
    subjects = [{"kind": "User", "apiGroup": RBAC, "name": "ada"}]
    reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    cluster.apply(manifest(f"{RBAC}/v1", "RoleBinding", role, subjects=subjects, roleRef=reference))


def as_ada(cluster, *arguments, code=0, **options):
    """What kubectl prints on stderr."""
    return cluster.run("--as=ada", *arguments, code=code, **options).stderr


def edit(cluster, kind, name, patch, *flags, code=0):
    return as_ada(
        cluster, "patch", kind, name, "--type=merge", "-p", json.dumps(patch), *flags, code=code
    )


def pod_names(cluster):
    return [each["metadata"]["name"] for each in cluster.list("pods")]


@pytest.fixture
def running(cluster):
    """Ada's Job, on all of the quota. Its pod ignores a request to stop."""
    bind(cluster, ROLE)
    cluster.apply(flavor(), queues(cpu=1), job("own", completions=9, **SLOW_TO_STOP))
    cluster.await_running("own")
    return cluster.get("job", "own")


def await_stopping(cluster):
    eventually(lambda: "deletionTimestamp" in cluster.pods("own")[0]["metadata"])


def test_enlarging_a_running_job_makes_no_pod_until_it_is_admitted_again(cluster, running):
    before = pod_names(cluster)
    assert "needs another admission" in edit(cluster, "job", "own", {"spec": {"parallelism": 3}})
    await_stopping(cluster)
    assert pod_names(cluster) == before
    cluster.end_pods("own")
    eventually(lambda: cluster.workload("own")["spec"]["podSets"][0]["count"], 3)
    cluster.await_waiting("own")
    eventually(lambda: pod_names(cluster), [])


def test_a_job_suspended_by_hand_starts_again_only_once_its_pods_are_gone(cluster, running):
    before = pod_names(cluster)
    edit(cluster, "job", "own", {"spec": {"suspend": True}})
    await_stopping(cluster)
    assert "stays suspended" in edit(cluster, "job", "own", {"spec": {"suspend": False}})
    consistently(lambda: pod_names(cluster), before)
    cluster.end_pods("own")
    eventually(cluster.started, {"own"})


def test_nothing_passes_for_a_part_of_an_admitted_job(cluster, running):
    bind(cluster, "edit")
    eventually(lambda: cluster.run("--as=ada", "get", "pods"))
    refusal = "only the controller of Job own may"
    for item in (job("part", queue=None), manifest("v1", "Pod", "part", spec=pod_spec())):
        text = json.dumps(owned_by(item, running))
        assert refusal in as_ada(cluster, "create", "-f-", input=text, code=1)
    cluster.apply(job("waiting"))
    claim = {
        "metadata": owned_by({"metadata": {}}, running)["metadata"],
        "spec": {"suspend": False},
    }
    assert refusal in edit(cluster, "job", "waiting", claim, code=1)

    [pod] = pod_names(cluster)
    for change in (
        {"labels": {"batch.kubernetes.io/controller-uid": None}},
        {"annotations": {"kueue.x-k8s.io/workload": None}},
        {"ownerReferences": None},
    ):
        assert refusal in edit(cluster, "pod", pod, {"metadata": change}, code=1)
    edit(cluster, "pod", pod, {"metadata": {"labels": {"debug": "true"}}})
    assert cluster.started() == {"own"} and pod_names(cluster) == [pod]


def test_the_role_writes_nothing_but_jobs_and_reads_no_other_namespace(cluster, running):
    workload = cluster.workload("own")["metadata"]["name"]
    [pod] = pod_names(cluster)
    for kind, name, *flags in (
        ("workload", workload),
        ("workload", workload, "--subresource=status"),
        ("job", "own", "--subresource=status"),
        ("localqueue", "queue"),
        ("pod", pod),
    ):
        assert "Forbidden" in edit(cluster, kind, name, {"status": {}}, *flags, code=1)
    assert "Forbidden" in as_ada(cluster, "delete", "workload", workload, code=1)

    token = account(cluster, "tenant", ROLE, "RoleBinding")
    replica, visibility = Replica(cluster), "/apis/visibility.kueue.x-k8s.io/v1beta2"

    def status(path, headers=token):
        return replica.get(path, headers)[0]

    own = f"{visibility}/namespaces/{cluster.namespace}"
    eventually(lambda: status(f"{own}/localqueues/queue/pendingworkloads"), 200)
    for path in (
        "/metrics",
        f"{visibility}/clusterqueues/queue/pendingworkloads",
        f"{visibility}/namespaces/default/localqueues/queue/pendingworkloads",
    ):
        assert (status(path), status(path, {})) == (403, 401)
    assert status(f"{own}%2F..%2Fdefault/localqueues/queue/pendingworkloads") == 404

    wrong = token["Authorization"] + "x"
    assert status("/metrics", {"Authorization": wrong}) == 401
    log = cluster.sandbox.log("muster")
    # Each token of a ServiceAccount, muster's own too, begins with the same letters.
    assert "serving on" in log and "eyJ" in wrong
    assert "eyJ" not in log and "PRIVATE KEY" not in log


def test_a_job_started_in_the_moment_of_its_admission_is_moved_to_its_flavor(cluster):
    on_linux = {"kubernetes.io/os": "linux"}
    cluster.apply(flavor(nodeLabels=on_linux), queues(cpu=1), job("own", **SLOW_TO_STOP))
    cluster.await_running("own")
    # While the old pod keeps muster from starting it again, it is started without its flavor.
    cluster.patch("job", "own", {"spec": {"suspend": True}})
    await_stopping(cluster)
    eventually(lambda: cluster.get("job", "own")["status"].get("active", 0), 0)
    cluster.patch("job", "own", {"status": {"startTime": None}}, "--subresource=status")
    unmarked = {"annotations": {"kueue.x-k8s.io/workload": None}}
    template = {"metadata": unmarked, "spec": {"nodeSelector": None}}
    past_the_webhook = "--as=system:serviceaccount:kueue-system:kueue-controller-manager"
    start = {"spec": {"suspend": False, "template": template}}
    cluster.patch("job", "own", start, past_the_webhook)
    eventually(cluster.started, set())

    def selectors():
        cluster.kubectl("delete", "pods", "--all", "--force", "--wait=false")
        return (
            cluster.started()
            and cluster.get("job", "own")["spec"]["template"]["spec"]["nodeSelector"]
        )

    eventually(selectors, on_linux)
