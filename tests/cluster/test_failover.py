"""Crashes, freezes and outages lose no Job, start none twice and never pass the quota."""

import json
import signal
import ssl
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import is_true
from harness.direct import Replica, account, replicas
from harness.manifests import flavor, job, local_queue, manifest, pod_spec, priority_class, queues
from harness.pause import pause, paused
from harness.switching import command, doctor
from harness.waiting import consistently, eventually
from tests.soak.api import Api
from tests.soak.tokens import Tokens

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kueue-system/leases"
QUICK_ELECTION = {"leaseDuration": "10s", "renewDeadline": "8s", "retryPeriod": "1s"}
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


def serving_certificates(cluster):
    ports = [cluster.sandbox.components()[name]["port"] for name in replicas(cluster)]
    return {ssl.get_server_certificate(("127.0.0.1", port)) for port in ports}


@two_replicas
def test_no_job_is_refused_while_the_replicas_the_keys_and_the_token_are_replaced(cluster):
    """The Jobs have no label, so that the webhook needs its caches to answer."""
    sandbox, api = cluster.sandbox, Api(cluster.sandbox)
    path = f"/apis/batch/v1/namespaces/{cluster.namespace}/jobs?dryRun=All"
    over = threading.Event()

    def submit():
        code, reply = api.once("POST", path, job("probe", queue=None))
        return "held" if code == 201 and json.loads(reply)["spec"]["suspend"] else reply

    def keep_submitting():
        outcomes = Counter()
        while not over.wait(0.05):
            outcomes[submit()] += 1
        return outcomes

    def is_revoked(token):
        nobody = ["--kubeconfig=/dev/null", f"--server=https://127.0.0.1:{api.port}"]
        trust = f"--certificate-authority={sandbox.dir}/state/ca.crt"
        asked = cluster.run("get", "--raw=/api", *nobody, trust, f"--token={token}", code=None)
        return "logged in" in asked.stderr

    def pids():
        return [sandbox.components()[name]["pid"] for name in replicas(cluster)]

    cluster.apply(flavor(), queues(), local_queue("default", "queue"))
    eventually(lambda: {submit() for _ in range(20)}, {"held"})
    tokens = Tokens(sandbox, api, api.port)
    former_token, former = tokens.rotate(), serving_certificates(cluster)
    assert not is_revoked(former_token)
    with ThreadPoolExecutor() as pool:
        users = [pool.submit(keep_submitting) for _ in range(3)]
        try:
            first = leader(cluster)
            for name in sorted(replicas(cluster), key=lambda each: each != first):
                sandbox.stop(name)
                sandbox.start(name)
            upgraded = pids()
            tokens.rotate()
            cluster.delete("secret", "kueue-webhook-server-cert", "-nkueue-system")
            # It takes three rounds, ten seconds apart, and a write of each large CRD.
            eventually(lambda: serving_certificates(cluster) & former, set(), timeout=240)
        finally:
            over.set()
    assert [set(each.result()) for each in users] == [{"held"}] * 3
    eventually(lambda: is_revoked(former_token))
    cluster.apply(job("afterwards"))
    cluster.await_running("afterwards")
    assert pids() == upgraded
    for name in replicas(cluster):
        assert Replica(cluster, name).get("/readyz") == (200, "ok")


@two_replicas
def test_a_pause_outlasts_its_leader_and_halts_admission_and_eviction(cluster):
    preemption = {"withinClusterQueue": "LowerPriority"}
    cluster.apply(flavor(), queues(cpu=3, preemption=preemption), priority_class("high", 9))
    cluster.apply(job("victim", 2), job("ends"))
    cluster.await_running("victim", "ends")
    reader = account(cluster, "scraper", "kueue-metrics-reader")
    with paused(cluster):
        shown = json.loads(pause(cluster, "-ojson").stdout)
        assert shown == {
            "paused": True,
            "by": "admin",
            "reason": "a drill",
            "since": shown["since"],
        }
        assert f"since {shown['since']} by admin: a drill" in pause(cluster, "on").stdout
        assert "by admin: a drill" in doctor(cluster)["Pause"]
        assert "pause off" in command(cluster, "reclaim", "-A", "--yes", code=1).stderr
        former = leader(cluster)
        cluster.sandbox.stop(former)
        await_other_leader(cluster, former)
        cluster.finish("ends")
        eventually(cluster.usage, {("default", "cpu"): "2"})
        cluster.apply(job("urgent", 3, priority="high"), job("fits"))
        for name in ("urgent", "fits"):
            assert cluster.await_waiting(name).endswith("whole cluster: a drill")
        consistently(cluster.started, {"victim"})
        assert "\nmuster_paused 1\n" in Replica(cluster, leader(cluster)).get("/metrics", reader)[1]
    eventually(cluster.started, {"urgent"})
    eventually(lambda: "paused" not in cluster.await_waiting("fits"))
    assert "--reason" in pause(cluster, "off", "--reason=x", code=2).stderr
