"""Kueue itself as a worker. docs/development.md says what MUSTER_PEER must hold."""

import copy
import json

import pytest

from harness.cluster import Cluster, condition, is_true, state
from harness.fleet import (
    DISPATCHING,
    await_worker,
    dispatch_check,
    kubeconfig_of,
    names,
    phases,
    store_kubeconfig,
    worker_cluster,
)
from harness.kinds import CONFIG, define, example, owned_by, set_active, workload_of
from harness.kueue import PEER, RealKueue, needs_peer
from harness.manifests import KUEUE, flavor, job, manifest, priority_class, queues
from harness.sandbox import Sandbox
from harness.waiting import consistently, eventually
from test_kinds import RUNTIME
from test_multicluster import (
    CUSTOM,
    create_leader_groups,
    define_with_status,
    in_queue,
    quota,
    run_a_group_again_without_its_driver,
)
from test_switch_real import PREEMPTS, gated_kinds

KINDS = "jobs,deployments,statefulsets,pods"


@pytest.fixture
def manager(tmp_path, bare):
    config = {"integrations": CONFIG["integrations"]}
    with Sandbox(tmp_path / "manager", config, nodes=0) as sandbox:
        yield Cluster(sandbox)


def connect(manager, worker):
    store_kubeconfig(manager, "east", kubeconfig_of(worker))
    listed = manifest(KUEUE, "MultiKueueConfig", "workers", spec={"clusters": ["east"]})
    manager.apply(worker_cluster("east"), listed, dispatch_check())
    await_worker(manager, "east")


@needs_peer("kueue", "manifests.yaml")
def test_a_worker_may_run_kueue(manager, bare):
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text())
    with kueue.running():
        common = [flavor(), priority_class("high", 100)]
        bare.apply(common, queues(cpu=1, preemption=PREEMPTS), queues("pods", cpu=9))
        connect(manager, bare)
        manager.apply(common, queues(cpu=9, **DISPATCHING), queues("pods", cpu=9, **DISPATCHING))
        eventually(lambda: state(manager.get("clusterqueue", "pods"), "Active"), ("True", "Ready"))

        manager.apply(job("low"))
        eventually(lambda: manager.get("job", "low")["status"]["ready"], 1)
        manager.apply(job("urgent", priority="high"))
        bare.await_running("urgent")
        evicted = eventually(lambda: condition(manager.workload("low"), "LastEviction"))
        assert "Evicted on east" in evicted["message"]
        bare.end_pods("urgent")
        manager.await_complete("urgent")
        bare.await_running("low")
        set_active(manager, manager.workload("low"), False)
        eventually(lambda: names(bare, f"workloads,{KINDS}"), set())
        eventually(lambda: manager.usage(field="flavorsReservation"), {})

        manager.apply(gated_kinds())
        eventually(lambda: list(phases(bare).values()), ["Running"] * 6)
        bare.kubectl("annotate", "pods", "lone", "a", "b", "sandbox.muster.dev/run-time=0s")
        for name in ("lone", "a"):
            eventually(lambda name=name: is_true(workload_of(manager, name), "Finished"))
        manager.kubectl("delete", KINDS, "--all", "--wait=false")
        eventually(lambda: names(bare, f"workloads,{KINDS}"), set())
        eventually(lambda: names(manager, "workloads"), set())


@needs_peer("kueue", "manifests.yaml")
def test_kueue_starts_each_suspended_kind_that_it_is_sent(manager, bare):
    """No operator runs. Kueue starts a job only if it would have made the same Workload."""
    # Kueue refuses a prebuilt Workload for a JAXJob.
    kinds = set(CUSTOM) - {"own-kind", "jaxjob"}
    sent = {name: in_queue(example(name, called=name)) for name in sorted(kinds)}
    # The real CRDs default these.
    sent["jobset"]["spec"]["replicatedJobs"][0]["replicas"] = 1
    sent["rayjob"]["spec"]["submissionMode"] = "K8sJobMode"
    sent["trainjob"]["spec"]["runtimeRef"]["apiGroup"] = "trainer.kubeflow.org"
    variables = [{"name": name, "value": value} for name, value in ("A1", "B2", "A3")]
    sent["trainjob"]["spec"]["trainer"]["env"] = variables
    wrapped = sent["appwrapper"]["spec"]["components"][1]["template"]["spec"]["template"]
    head = sent["raycluster"]["spec"]["headGroupSpec"]["template"]
    for template in (wrapped, head):
        template["spec"]["containers"][0]["env"] = variables
    for each in (manager, bare):
        define_with_status(each)
    define(bare, manifest(RUNTIME["apiVersion"], "ClusterTrainingRuntime", "unused"))
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text().replace('# - "kubeflow', '- "kubeflow'))
    with kueue.running():
        bare.apply(RUNTIME, flavor(), queues("kinds", groups=quota(99)))
        connect(manager, bare)
        manager.apply(RUNTIME, flavor(), queues("kinds", groups=quota(99), **DISPATCHING))
        eventually(lambda: is_true(manager.get("clusterqueue", "kinds"), "Active"))
        manager.apply(*sent.values())

        def unstarted():
            found = bare.list(",".join(item["kind"] for item in sent.values()))
            started = [each for each in found if "cluster-queue-name" in json.dumps(each["spec"])]
            return kinds - {each["metadata"]["name"] for each in started}

        eventually(unstarted, set())
        consistently(unstarted, set(), seconds=3)


@needs_peer("kueue", "manifests.yaml")
def test_kueue_runs_what_is_left_of_a_pod_group(manager, bare):
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text())
    with kueue.running():
        bare.apply(flavor(), queues("kinds", groups=quota(2)))
        connect(manager, bare)
        manager.apply(flavor(), queues("kinds", groups=quota(2), **DISPATCHING))
        eventually(lambda: is_true(manager.get("clusterqueue", "kinds"), "Active"))
        run_a_group_again_without_its_driver(manager, bare)


def create_stateful_sets(cluster):
    """As a LeaderWorkerSet's operator would, but with one for each pod, which it need not label."""
    stored = eventually(lambda: cluster.get("leaderworkerset", "lws"))
    prefix = "leaderworkerset.sigs.k8s.io/"
    for index in range(2):
        for number, role in enumerate(("leaderTemplate", "workerTemplate")):
            template = copy.deepcopy(stored["spec"]["leaderWorkerTemplate"][role])
            marks = {"name": "lws", "group-index": str(index), "worker-index": str(number)}
            labels = {prefix + key: value for key, value in marks.items()}
            template["metadata"].setdefault("labels", {}).update(labels)
            if number > 0:
                template["metadata"]["annotations"][prefix + "leader-name"] = f"lws-{index}-0-0"
            spec = {"selector": {"matchLabels": labels}, "template": template}
            its_set = manifest("apps/v1", "StatefulSet", f"lws-{index}-{number}", labels, spec=spec)
            cluster.apply(owned_by(its_set, stored))


@needs_peer("kueue", "manifests.yaml")
def test_kueue_runs_each_group_of_a_leaderworkerset_under_the_managers_workload(manager, bare):
    for each in (manager, bare):
        define(each, example("leaderworkerset"))
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text())
    with kueue.running():
        bare.apply(flavor(), queues(groups=quota(2)))
        connect(manager, bare)
        manager.apply(flavor(), queues(groups=quota(2), **DISPATCHING))
        eventually(lambda: is_true(manager.get("clusterqueue", "queue"), "Active"))
        manager.apply(example("leaderworkerset", called="lws"))
        create_leader_groups(manager)
        create_stateful_sets(bare)
        eventually(lambda: list(phases(bare).values()), ["Running"] * 4)
        sent = {each["metadata"]["name"] for each in manager.list("workloads")}
        groups = [
            each["metadata"]["annotations"]["kueue.x-k8s.io/workload"] for each in bare.list("pods")
        ]
        assert sorted(groups) == sorted([*sent] * 2)
        assert names(bare, "workloads") == names(manager, "workloads")
        manager.delete("leaderworkerset", "lws")
        eventually(lambda: names(bare, "leaderworkersets,workloads"), set())
