"""`muster explain` and its API, on two replicas that share the requests."""

import json
from datetime import datetime, timedelta
from functools import partial

import pytest
import yaml

from harness.audit import gpu_job
from harness.cluster import condition
from harness.direct import Replica, account, replicas, tenant_kubeconfig
from harness.kinds import example, gpu_queues
from harness.machines import provisioning_check, provisioning_config
from harness.manifests import (
    GPU,
    KUEUE,
    QUEUE_LABEL,
    cluster_queue,
    flavor,
    group,
    job,
    local_queue,
    manifest,
    priority_class,
    queues,
)
from harness.pause import paused
from harness.sandbox import muster
from harness.waiting import eventually

API = "/apis/insight.muster.dev/v1alpha1"
LIMIT = "kueue.x-k8s.io/max-exec-time-seconds"
FRAMEWORKS = ["batch/job", "pod", "deployment", "statefulset"]
pytestmark = pytest.mark.sandbox(replicas=2, config={"integrations": {"frameworks": FRAMEWORKS}})


@pytest.fixture(autouse=True)
def available(cluster):
    service = "apiservice/v1alpha1.insight.muster.dev"
    cluster.kubectl("wait", "--for=condition=Available", "--timeout=60s", service)


def explain(cluster, *words, kubeconfig=None, **options):
    access = [f"--kubeconfig={kubeconfig or cluster.sandbox.kubeconfig}", "-n", cluster.namespace]
    return muster("explain", *words, *access, **options)


def answer(cluster, *words, **options):
    return json.loads(explain(cluster, *words, "-ojson", **options).stdout)


def askers(cluster):
    """For each replica, what gets a path of the test's namespace at its own port."""
    admin = account(cluster, "admin", "kueue-batch-admin-role")

    def get(replica, path):
        return json.loads(replica.get(f"{API}/namespaces/{cluster.namespace}/{path}", admin)[1])

    return [partial(get, Replica(cluster, name)) for name in replicas(cluster)]


def once_it_is(ask, state, reason):
    """The explanation, once it has that state and reason."""

    def probe():
        found = ask()
        assert (found["state"], found["reason"]) == (state, reason), found
        return found

    return eventually(probe)


def standing(cluster, subject, state, reason):
    return once_it_is(partial(answer, cluster, subject), state, reason)


def follow_advice(cluster, subject, *opening):
    """Runs the command that it suggests last, once that begins with these words."""

    def command():
        advice = answer(cluster, subject)["changes"][-1]["message"]
        words = advice.split("`")[1].split()
        assert words[: len(opening) + 1] == ["muster", *opening]
        return words[1:]

    muster(*eventually(command), f"--kubeconfig={cluster.sandbox.kubeconfig}")


def preview(cluster, *manifests, **options):
    return answer(cluster, "-f-", input=yaml.safe_dump_all(manifests), **options)


def after(workload, seconds):
    admitted = datetime.fromisoformat(condition(workload, "Admitted")["lastTransitionTime"])
    return (admitted + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_either_replica_says_what_a_job_waits_for_and_when_it_starts(cluster):
    cluster.apply(flavor(), queues(cpu=4), priority_class("low", -1))
    cluster.apply(job("short", labels={LIMIT: "600"}), job("long", 2, activeDeadlineSeconds=900))
    cluster.await_running("short", "long")
    cluster.apply(job("big", pods=4), job("last", 2, priority="low"))
    cluster.await_waiting("last")
    ends = [after(cluster.workload("short"), 600), after(cluster.workload("long"), 900)]

    for get in askers(cluster):
        eventually(lambda get=get: get("explanations/job:big")["waiting"], 2)
        big = get("explanations/job:big")
        assert (big["state"], big["reason"], big["position"]) == ("Waiting", "Quota", 1)
        assert big["shortfalls"] == [
            {"flavor": "default", "resource": "cpu"}
            | {"requested": "4", "free": "1", "quota": "4", "reach": "4"}
        ]
        holders = [(each["owner"]["name"], each["estimatedEnd"]) for each in big["holders"]]
        assert holders == [("short", ends[0]), ("long", ends[1])]
        assert [each["message"] for each in big["changes"]] == [
            "Ask for 1 pod instead of 4",
            "Raise ClusterQueue queue's quota of cpu from 4 to 7 in flavor default",
        ]
        # `last` gets ahead of it, and nothing says how long that runs.
        assert (big["estimatedStart"], big["basis"]) == (None, "Unknown")
        assert {
            each["owner"]["name"]: (each["position"], each["estimatedStart"])
            for each in get("estimates")["items"]
        } == {"short": (None, None), "long": (None, None), "big": (1, None), "last": (2, ends[0])}

    cluster.delete("job", "last")
    eventually(lambda: answer(cluster, "job", "big")["estimatedStart"], ends[1])
    text = " ".join(explain(cluster, "jobs.batch/big").stdout.split())
    assert f"Job {cluster.namespace}/big has waited" in text and f"at {ends[1]}" in text
    cluster.apply(cluster_queue(cpu=7))
    standing(cluster, "job/big", "Running", "Admitted")
    pod = cluster.pods("big")[0]["metadata"]["name"]
    workload = cluster.workload("big")["metadata"]["name"]
    assert answer(cluster, f"pod/{pod}")["workload"] == workload
    for name, kind in [("big", "Job"), (pod, "Pod"), (workload, "Workload")]:
        found = answer(cluster, name)
        assert (found["subject"]["kind"], found["workload"]) == (kind, workload)


def test_history_outlives_the_workloads_that_it_came_from(cluster):
    cluster.apply(flavor(), queues(cpu=1), job("run-1"))
    cluster.finish("run-1")
    [pod] = cluster.pods("run-1")
    standing(cluster, f"pod/{pod['metadata']['name']}", "Finished", "Succeeded")
    cluster.delete("job", "run-1")
    eventually(lambda: cluster.list("workloads"), [])
    cluster.apply(job("blocker", labels={LIMIT: "600"}))
    cluster.await_running("blocker")
    cluster.apply(priority_class("low", -1), job("run-2"), job("run-3", priority="low"))
    eventually(lambda: answer(cluster, "job/run-3")["basis"], "History")
    assert answer(cluster, "job/run-2")["basis"] == "Limits"


def test_a_preview_names_its_victims_and_an_eviction_is_remembered(cluster):
    other = cluster.new_namespace()
    preempts = {"withinClusterQueue": "LowerPriority"}
    cluster.apply(flavor(), queues(cpu=2, preemption=preempts), priority_class("high", 100))
    other.apply(local_queue(), job("secret-project", 2))
    other.await_running("secret-project")
    user = tenant_kubeconfig(cluster, "user")
    victim = tenant_kubeconfig(other, "victim")

    urgent = job("urgent", 2, priority="high")
    eventually(lambda: preview(cluster, urgent)["preempts"][0]["owner"]["name"], "secret-project")
    seen = eventually(lambda: preview(cluster, urgent, kubeconfig=user))
    assert (seen["state"], seen["reason"], seen["basis"]) == ("NotSubmitted", "Preempting", "Now")
    assert [(each["hidden"], each["holds"]) for each in seen["preempts"]] == [(True, {"cpu": "2"})]
    patient = preview(cluster, job("patient"), kubeconfig=user)
    assert "priority-class=high, which preempts 1 Workload" in patient["changes"][0]["message"]
    for each in (seen, patient):
        assert other.namespace not in json.dumps(each) and "secret" not in json.dumps(each)
    refused = explain(other, "job/secret-project", kubeconfig=user, code=1)
    assert "forbidden" in refused.stderr
    assert cluster.list("jobs,workloads") == [] and other.started() == {"secret-project"}

    cluster.apply(urgent)
    cluster.await_running("urgent")
    evicted = condition(other.workload("secret-project"), "Evicted")["lastTransitionTime"]
    waiting = standing(other, "job/secret-project", "Waiting", "Quota")["eviction"]
    assert (waiting["time"], waiting["reason"]) == (evicted, "Preempted")
    assert waiting["for"]["owner"] == {"kind": "Job", "name": "urgent"}

    cluster.delete("job", "urgent")
    other.kubectl("delete", "events", "--all")
    assert standing(other, "job/secret-project", "Running", "Admitted")["eviction"] == waiting
    text = explain(other, "job/secret-project", kubeconfig=victim).stdout
    assert "for a job of another namespace" in text and "urgent" not in text


def test_each_obstacle_outside_quota_is_named(cluster):
    check = manifest(KUEUE, "AdmissionCheck", "scan", spec={"controllerName": "example.com/scan"})
    checked = queues("checked", admissionChecksStrategy={"admissionChecks": [{"name": "scan"}]})
    cluster.apply(flavor(), queues(cpu=200), queues("stopped", stopPolicy="Hold"), check, checked)
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    active["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    status = {"status": {"conditions": [active]}}
    cluster.patch("admissioncheck", "scan", status, "--subresource=status")
    cluster.apply(
        job("held", queue="stopped"),
        job("scanned", queue="checked"),
        job("lost", queue="typo"),
        job("huge", cpu=100),
        job("loose", queue=None),
        job("classless", priority="missing"),
    )
    changes = standing(cluster, "job/held", "Waiting", "Stopped")["changes"]
    assert [each["type"] for each in changes] == ["OtherQueue", "Restart"]
    assert "check scan" in standing(cluster, "job/scanned", "Provisioning", "Check")["message"]
    assert "checked, queue, stopped" in standing(cluster, "job/lost", "Waiting", "Queue")["message"]
    assert "Insufficient cpu" in standing(cluster, "job/huge", "Starting", "Machine")["message"]
    assert QUEUE_LABEL in standing(cluster, "job/loose", "NotQueued", "NoQueue")["message"]
    assert "missing" in standing(cluster, "job/classless", "NotQueued", "Invalid")["message"]

    with paused(cluster):
        cluster.apply(job("late"))
        assert standing(cluster, "job/late", "Waiting", "Paused")["estimatedStart"] is None
        follow_advice(cluster, "job/late", "pause", "off")
        standing(cluster, "job/late", "Running", "Admitted")

    cluster.patch("localqueue", "stopped", {"spec": {"stopPolicy": "Hold"}})
    cluster.patch_workload("held", {"spec": {"active": False}})
    standing(cluster, "job/held", "Inactive", "Deactivated")
    follow_advice(cluster, "job/held", "resume")
    for queue in ("queue/stopped", "clusterqueue/stopped"):
        follow_advice(cluster, "job/held", "resume", queue)
    standing(cluster, "job/held", "Running", "Admitted")


def test_each_replica_names_a_flavor_a_topology_a_budget_and_missing_nodes(cluster):
    host = "kubernetes.io/hostname"
    hosts = manifest(KUEUE, "Topology", "hosts", spec={"levels": [{"nodeLabel": host}]})
    gpus = [group(default={GPU: 100})]
    cluster.apply(
        flavor(nodeLabels={"gpu": "h100"}),
        queues(groups=gpus),
        hosts,
        flavor("racked", topologyName="hosts", nodeLabels={"kubernetes.io/os": "linux"}),
        queues("racked", groups=[group(racked={GPU: 100})]),
        queues("spent", groups=gpus, annotations={"muster.dev/budget-gpu-hours": "0"}),
        provisioning_config(),
        provisioning_check(),
        queues(
            "elastic", groups=gpus, admissionChecksStrategy={"admissionChecks": [{"name": "nodes"}]}
        ),
    )
    wide = gpu_job("wide", 8, queue="racked", pods=2)
    wishes = wide["spec"]["template"]["metadata"]["annotations"]
    wishes["kueue.x-k8s.io/podset-required-topology"] = host
    picky = gpu_job("picky", pod={"nodeSelector": {"gpu": "a100"}})
    cluster.apply(picky, wide, gpu_job("poor", queue="spent"), gpu_job("early", queue="elastic"))

    for ask in askers(cluster):
        for name, state, reason, words in [
            ("picky", "Waiting", "Flavor", "default doesn't match"),
            ("wide", "Waiting", "Topology", "No room in flavor racked"),
            ("poor", "Waiting", "Budget", "0 GPU-hours a month, is spent"),
            ("early", "Provisioning", "Machine", "nodes from admission check nodes"),
        ]:
            found = once_it_is(partial(ask, f"explanations/job:{name}"), state, reason)
            assert words in found["message"] and found["estimatedStart"] is None
        assert ask("explanations/job:wide")["changes"][0]["message"] == "Ask for 1 pod instead of 2"


def test_gated_kinds_are_explained_before_and_after_they_are_submitted(cluster):
    cluster.apply(gpu_queues(0))
    kinds = [example(name) for name in ("pod", "deployment", "statefulset")]
    eventually(lambda: preview(cluster, kinds[0])["reason"], "Quota")
    before = preview(cluster, *kinds)["items"]
    cluster.apply(kinds)
    try:
        for item, promised in zip(kinds, before, strict=True):
            subject = f"{item['kind']}/{item['metadata']['name']}"
            found = standing(cluster, subject, "Waiting", "Quota")
            assert (found["message"], found["requests"]) == (
                promised["message"],
                promised["requests"],
            )
    finally:
        cluster.kubectl("delete", "deployments,statefulsets", "--all")


def test_a_wrong_question_is_told_what_is_wrong(cluster):
    assert cluster.run("api-resources").stderr == ""
    for words, code, message in [
        (["job/none"], 1, f"there is no Job none in namespace {cluster.namespace}"),
        (["none"], 1, "there is no job, pod or Workload none"),
        (["cronjob/x"], 1, "use one of deployment, job, pod, statefulset, workload"),
        ([], 2, "name a job as KIND/NAME"),
        (["job/a", "job/b"], 2, "is not one KIND/NAME"),
        (["-f", "/no/such/file"], 2, "/no/such/file"),
    ]:
        assert message in explain(cluster, *words, code=code).stderr
    elsewhere = job("x") | {"metadata": {"name": "x", "namespace": "elsewhere"}}
    for text, message in [
        ("a: [", "line"),
        ("a: 1", "lacks an apiVersion or a kind"),
        (json.dumps(flavor()), "holds no job that muster queues"),
        (json.dumps(elsewhere), "is of namespace elsewhere"),
        (json.dumps(job("x") | {"metadata": {}}), "lacks its metadata.name"),
        (json.dumps(job("x", pods="2")), "spec.parallelism must be a whole number"),
        (yaml.safe_dump_all(job(f"j{number}") for number in range(21)), "at most 20 jobs"),
    ]:
        assert message in explain(cluster, "-f-", input=text, code=2).stderr
    refused = preview(cluster, job("x", labels={LIMIT: "soon"}))
    assert refused["reason"] == "Refused" and LIMIT in refused["message"]
