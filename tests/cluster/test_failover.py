"""Crashes, freezes and outages lose no Job, start none twice and never pass the quota."""

import json
import signal
from collections import Counter

import pytest

from harness.cluster import is_true
from harness.manifests import flavor, job, manifest, pod_spec, queues
from harness.waiting import eventually

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kueue-system/leases"
QUICK_ELECTION = {"leaseDuration": "6s", "renewDeadline": "4s", "retryPeriod": "1s"}
two_replicas = pytest.mark.sandbox(replicas=2, config={"leaderElection": QUICK_ELECTION})


def lease(cluster):
    return json.loads(cluster.kubectl("get", "--raw", f"{LEASES}/c1f6bfd2.kueue.x-k8s.io"))


def holder(item):
    return item["spec"].get("holderIdentity", "")


def leader(cluster):
    """The replica whose port is in the Lease's holder."""
    identity = eventually(lambda: holder(lease(cluster)))
    components = cluster.sandbox.components().items()
    [name] = [name for name, each in components if f"_{each['port']}_" in identity]
    return name


def await_other_leader(cluster, former):
    eventually(lambda: leader(cluster) != former)


class Stream:
    """Submits short Jobs to a tight quota, and checks how they ran."""

    QUOTA = 3

    def __init__(self, cluster):
        self.cluster = cluster
        self.names = []
        cluster.apply(flavor(), queues(cpu=self.QUOTA))

    def submit(self, count=8):
        names = [f"job-{len(self.names) + number}" for number in range(count)]
        self.names += names
        # The webhook fails closed, so a submitter retries while a replica's end is being noticed.
        eventually(lambda: self.cluster.apply([job(name, sleep=1) for name in names]), None)

    def check(self):
        cluster = self.cluster
        eventually(
            lambda: sum(is_true(each, "Complete") for each in cluster.list("jobs")),
            len(self.names),
            timeout=180,
        )
        eventually(cluster.usage, {})
        eventually(lambda: all(is_true(each, "Finished") for each in cluster.list("workloads")))
        assert len(cluster.list("workloads")) == len(self.names)

        pods = cluster.list("pods")
        ran = Counter(pod["metadata"]["labels"]["job-name"] for pod in pods)
        assert ran == Counter(self.names)
        # A start or a stop each raise the generation.
        assert {each["metadata"]["generation"] for each in cluster.list("jobs")} == {2}
        assert most_at_once(pods) <= self.QUOTA


def most_at_once(pods):
    spans = [pod["status"]["containerStatuses"][0]["state"]["terminated"] for pod in pods]
    return max(
        sum(each["startedAt"] <= span["startedAt"] < each["finishedAt"] for each in spans)
        for span in spans
    )


def test_after_kill_9_muster_goes_on_where_it_was(cluster):
    cluster.apply(flavor(), queues(cpu=2), job("stays"), job("ends"))
    cluster.await_running("stays", "ends")
    cluster.apply(job("waits"))
    cluster.await_waiting("waits")
    before = cluster.workload("stays")["status"]["admission"], cluster.pods("stays")

    cluster.sandbox.signal("muster", signal.SIGKILL)
    cluster.finish("ends")
    cluster.sandbox.start("muster")
    eventually(cluster.started, {"stays", "waits"})
    cluster.apply(job("late"))
    cluster.await_waiting("late")
    assert (cluster.workload("stays")["status"]["admission"], cluster.pods("stays")) == before
    assert len(cluster.list("workloads")) == 4
    eventually(cluster.usage, {("default", "cpu"): "2"})


def test_while_muster_is_down_only_queued_jobs_are_refused(cluster):
    cluster.apply(flavor(), queues())
    cluster.sandbox.stop("muster")
    cluster.apply(job("plain", queue=None, sleep=0), manifest("v1", "Pod", "pod", spec=pod_spec()))
    cluster.await_complete("plain")
    assert "webhook" in cluster.refusal(job("queued"))


@two_replicas
def test_a_stream_of_jobs_survives_a_crash_a_freeze_and_an_api_server_restart(cluster):
    sandbox = cluster.sandbox
    stream = Stream(cluster)

    stream.submit()
    crashed = leader(cluster)
    sandbox.signal(crashed, signal.SIGKILL)
    stream.submit()
    await_other_leader(cluster, crashed)
    sandbox.start(crashed)

    frozen = leader(cluster)
    pid = sandbox.components()[frozen]["pid"]
    sandbox.signal(frozen, signal.SIGSTOP)
    await_other_leader(cluster, frozen)
    stream.submit()
    sandbox.signal(frozen, signal.SIGCONT)
    eventually(lambda: sandbox.components()[frozen]["pid"] != pid)
    assert "lost the Lease" in sandbox.log(frozen)

    stream.submit()
    sandbox.signal("kube-apiserver", signal.SIGKILL)
    sandbox.start("kube-apiserver")
    stream.submit()
    stream.check()


@two_replicas
def test_a_leader_that_is_stopped_frees_the_lease_and_the_standby_takes_over(cluster):
    stream = Stream(cluster)
    stream.submit()
    former = leader(cluster)
    since = lease(cluster)["metadata"]["resourceVersion"]
    cluster.sandbox.stop(former)
    eventually(lambda: cluster.sandbox.components()[former]["ending"], "exited with code 0")
    replay = f"{LEASES}?watch=true&timeoutSeconds=1&resourceVersion={since}"
    events = cluster.kubectl("get", "--raw", replay).splitlines()
    assert "" in [holder(json.loads(line)["object"]) for line in events]
    stream.submit(4)
    stream.check()
    assert leader(cluster) != former
