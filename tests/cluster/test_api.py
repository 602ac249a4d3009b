"""The kinds, as kubectl and the real API server see them."""

import copy
import json

import pytest

from harness.manifests import (
    KUEUE,
    cluster_queue,
    flavor,
    group,
    local_queue,
    manifest,
    priority_class,
    workload,
)
from harness.waiting import eventually

OLD = "kueue.x-k8s.io/v1beta1"
CONTAINER = "spec.podSets[0].template.spec.containers[0]"

pytestmark = pytest.mark.sandbox(api_only=True)


def in_version(kind, version):
    return f"{kind}.{version}.kueue.x-k8s.io"


def as_old(item):
    return item | {"apiVersion": OLD}


def server_refusal(cluster, *items):
    """Leaves out kubectl's own checks, which a program does not have."""
    text = "\n".join(json.dumps(item) for item in items)
    return cluster.run("apply", "--validate=false", "-f", "-", input=text, code=1).stderr


def with_container(**fields):
    item = workload("a")
    item["spec"]["podSets"][0]["template"]["spec"]["containers"][0].update(fields)
    return item


def test_a_queue_written_in_one_version_reads_in_the_other_with_defaults(cluster):
    written = cluster_queue(cpu=0.5, cohort="lab", admissionChecks=["budget"])
    written["spec"]["flavorFungibility"] = {"whenCanBorrow": "Borrow"}
    cluster.apply(as_old(written), as_old(local_queue()), flavor())

    stored = cluster.get(in_version("clusterqueues", "v1beta2"), "queue")
    assert stored["metadata"]["finalizers"] == ["kueue.x-k8s.io/resource-in-use"]
    assert stored["spec"] == {
        "cohortName": "lab",
        "namespaceSelector": {},
        "resourceGroups": [group(default={"cpu": "500m"})],
        "admissionChecksStrategy": {"admissionChecks": [{"name": "budget"}]},
        "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
        "preemption": {
            "borrowWithinCohort": {"policy": "Never"},
            "reclaimWithinCohort": "Never",
            "withinClusterQueue": "Never",
        },
        "queueingStrategy": "BestEffortFIFO",
        "stopPolicy": "None",
    }
    assert cluster.get(in_version("clusterqueues", "v1beta1"), "queue")["spec"]["cohort"] == "lab"


def test_an_admitted_workload_can_be_written_back_through_v1beta1_but_not_changed(cluster):
    reference = {"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "urgent"}
    item = workload("a", priority=1, priorityClassRef=reference)
    cluster.apply(flavor(), cluster_queue(), local_queue(), item)
    admission = eventually(lambda: cluster.get("workload", "a")["status"]["admission"])
    old = in_version("workloads", "v1beta1")
    eventually(
        lambda: cluster.get(in_version("localqueues", "v1beta1"), "queue")["status"]["flavorUsage"]
    )

    assert cluster.get(old, "a")["spec"]["priorityClassSource"] == "scheduling.k8s.io/priorityclass"
    cluster.kubectl("label", old, "a", "seen=yes")
    after = cluster.get("workload", "a")
    assert (after["spec"]["priorityClassRef"], after["status"]["admission"]) == (
        reference,
        admission,
    )

    for patch, flags, path in [
        ('{"spec": {"queueName": "other"}}', [], "spec.queueName"),
        ('{"spec": {"priorityClassName": "other"}}', [], "spec.priorityClassName"),
        ('{"status": {"admission": null}}', ["--subresource=status"], "status.admission"),
    ]:
        refused = cluster.run("patch", old, "a", "--type=merge", "-p", patch, *flags, code=1).stderr
        assert "Forbidden" in refused and f"{path}: " in refused


def test_short_names_columns_and_the_field_selector(cluster):
    cluster.apply(flavor(), cluster_queue(cpu=1), local_queue(), workload("a"), workload("b", 2))
    eventually(lambda: "Pending" in cluster.kubectl("get", "kwl", "b", "-owide"))

    def heading(*arguments):
        return " ".join(cluster.kubectl("get", *arguments).split("\n")[0].split())

    assert heading("cq") == "NAME COHORT PENDING WORKLOADS"
    assert heading("cq", "-owide") == "NAME COHORT STRATEGY PENDING WORKLOADS ADMITTED WORKLOADS"
    assert heading("lq") == "NAME CLUSTERQUEUE PENDING WORKLOADS ADMITTED WORKLOADS"
    assert heading("kwl") == "NAME QUEUE RESERVED IN ADMITTED FINISHED AGE"
    assert heading("kwl", "-owide").endswith("AGE REASON MESSAGE")
    assert heading("rf") == "NAME AGE"
    selector = "--field-selector=status.admission.clusterQueue=queue"
    eventually(lambda: [each["metadata"]["name"] for each in cluster.list("kwl", selector)], ["a"])


def test_kubectl_explains_both_versions(cluster):
    for field, version in [("cq.spec.cohortName", KUEUE), ("cq.spec.cohort", OLD)]:
        text = eventually(
            lambda f=field, v=version: cluster.kubectl("explain", f, "--api-version", v)
        )
        assert "borrow" in text


def test_a_template_that_go_clients_could_not_decode_is_refused(cluster):
    claim = {"volumeClaimTemplate": {"spec": {"resources": {"requests": {"storage": "1e1.5"}}}}}
    with_volume = workload("a")
    with_volume["spec"]["podSets"][0]["template"]["spec"]["volumes"] = [{"ephemeral": claim}]
    with_time = workload("a")
    with_time["spec"]["podSets"][0]["template"]["metadata"] = {
        "creationTimestamp": "2030-01-01t00:00:00z"
    }
    for item, path in [
        (with_time, "template.metadata.creationTimestamp"),
        (with_container(resources={"limits": {"memory": "1GB"}}), f"{CONTAINER}.resources.limits"),
        (with_container(command="sleep"), f"{CONTAINER}.command"),
        (with_container(env=[{"name": "A", "value": 1}]), f"{CONTAINER}.env[0].value"),
        (with_container(ports=[{"containerPort": 2**31}]), f"{CONTAINER}.ports[0].containerPort"),
        (with_container(livenessProbe={"tcpSocket": {"port": 2**31}}), "tcpSocket.port"),
        (with_container(livenessProbe={"tcpSocket": {"port": True}}), "tcpSocket.port"),
        (with_volume, "resources.requests.storage"),
    ]:
        assert path in server_refusal(cluster, item)


def test_a_jobs_template_is_stored_whole_in_its_workload(cluster):
    main = {
        "name": "main",
        "image": "busybox",
        "env": [
            {"name": "A", "value": "1"},
            {"name": "B", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        ],
        "ports": [{"name": "web", "containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": "web"}},
        "resources": {"limits": {"cpu": "1500m", "memory": "1Gi"}},
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    scratch = {"volumeClaimTemplate": {"metadata": {"labels": {"a": "b"}}, "spec": claim}}
    pod = {
        "restartPolicy": "Never",
        "containers": [main],
        "volumes": [{"name": "v", "ephemeral": scratch}],
    }
    template = {"metadata": {"annotations": {"a": "b"}, "finalizers": ["a.io/b"]}, "spec": pod}
    labels = {"kueue.x-k8s.io/queue-name": "none"}
    cluster.apply(manifest("batch/v1", "Job", "a", labels, spec={"template": template}))

    stored = cluster.workload("a")["spec"]["podSets"][0]["template"]
    assert stored["spec"] == cluster.get("job", "a")["spec"]["template"]["spec"]
    assert stored["metadata"].items() >= template["metadata"].items()


def test_the_webhook_guards_every_kind_in_both_versions(cluster):
    def new(kind, **spec):
        return manifest(KUEUE, kind, "a", spec=spec)

    cluster.apply(new("LocalQueue", clusterQueue="a"), new("AdmissionCheck", controllerName="a"))
    cases = [
        (new("AdmissionCheck", controllerName="b"), "spec.controllerName"),
        (new("ClusterQueue", fairSharing={"weight": -1}), "spec.fairSharing.weight"),
        (new("Cohort", fairSharing={"weight": -1}), "spec.fairSharing.weight"),
        (new("LocalQueue", clusterQueue="b"), "spec.clusterQueue"),
        (new("MultiKueueCluster"), "spec.clusterSource"),
        (new("MultiKueueConfig", clusters=["a", "a"]), "spec.clusters[1]"),
        (new("ResourceFlavor", topologyName="t"), "spec.nodeLabels"),
        (new("Topology", levels=[{"nodeLabel": "a"}] * 2), "spec.levels[1].nodeLabel"),
        (manifest(KUEUE, "WorkloadPriorityClass", "a", value=2**31), "value"),
        (workload("a", cpu=-1), f"{CONTAINER}.resources.requests[cpu]"),
    ]
    for convert in (copy.copy, as_old):
        message = server_refusal(cluster, *(convert(item) for item, _ in cases))
        assert [path for _, path in cases if f"denied the request: {path}: " not in message] == []


def test_a_field_without_effect_is_accepted_with_a_warning(cluster):
    item = workload("gated", preemptionGates=[{"name": "gate"}])
    result = cluster.run("create", "--dry-run=server", "-f", "-", input=json.dumps(item))
    assert "Warning: spec.preemptionGates is unsupported" in result.stderr


def test_while_muster_is_down_simple_kinds_can_be_written_and_finalizers_lifted(cluster):
    cluster.apply(flavor(), cluster_queue(), local_queue())
    cluster.sandbox.stop("muster")
    cluster.apply(local_queue("other"), local_queue(stopPolicy="Hold"), priority_class("low", 1))
    assert "failed calling webhook" in cluster.refusal(local_queue(cluster_queue="other"))
    assert "failed calling webhook" in cluster.refusal(cluster_queue(cpu=8))
    cluster.delete("clusterqueue", "queue")
    cluster.patch("clusterqueue", "queue", {"metadata": {"finalizers": None}})
    assert cluster.list("clusterqueues") == []
