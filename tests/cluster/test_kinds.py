"""The kinds that a CRD defines. No operator runs: each test writes what the operator would."""

import json

import pytest

from harness.cluster import condition, is_true, state
from harness.kinds import (
    EVERY_KIND,
    define,
    definition,
    documents,
    example,
    gated,
    gpu_queues,
    gpus_held,
    owned_by,
    pod_sets,
    set_active,
    workload_of,
    workloads_by_owner,
)
from harness.manifests import (
    GPU,
    QUEUE_LABEL,
    container,
    flavor,
    group,
    job,
    local_queue,
    manifest,
    pod_spec,
    queues,
    workload,
)
from harness.waiting import consistently, eventually

ALPHA = "DRAExtendedResource=true,DRAPartitionableDevices=true"
pytestmark = pytest.mark.sandbox(api_only=True, feature_gates=ALPHA, **EVERY_KIND)


def conditions(*kinds):
    return {"conditions": [{"type": kind, "status": "True"} for kind in kinds]}


def replicated(**states):
    return [{"name": name, **counts} for name, counts in states.items()]


KUBEFLOW = (conditions("Running"), conditions("Succeeded"))
# Each example's pod sets and GPUs, and its status when it is ready and when it has succeeded.
SUSPENDED = {
    "jobset": (
        {"driver": 1, "workers": 4},
        4,
        {"replicatedJobsStatus": replicated(driver={"ready": 1}, workers={"ready": 2})},
        conditions("Completed"),
    ),
    "pytorchjob": ({"master": 1, "worker": 2}, 3, *KUBEFLOW),
    "tfjob": ({"ps": 1, "worker": 2}, 2, *KUBEFLOW),
    "xgboostjob": ({"master": 1, "worker": 2}, 2, *KUBEFLOW),
    "paddlejob": ({"worker": 2}, 2, *KUBEFLOW),
    "jaxjob": ({"worker": 2}, 2, *KUBEFLOW),
    "mpijob": ({"launcher": 1, "worker": 2}, 2, *KUBEFLOW),
    "trainjob": (
        {"node": 2},
        4,
        {"jobsStatus": replicated(node={"ready": 1})},
        conditions("Complete"),
    ),
    "raycluster": ({"head": 1, "gpus": 2}, 2, {"state": "ready"}, None),
    "rayservice": ({"head": 1, "gpus": 2}, 2, conditions("Ready"), None),
    "rayjob": (
        {"head": 1, "gpus": 2, "submitter": 1},
        2,
        {"rayClusterStatus": {"state": "ready"}},
        {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"},
    ),
    "appwrapper": ({"appwrapper-0": 2}, 2, conditions("PodsReady"), {"phase": "Succeeded"}),
    "sparkapplication": (
        {"driver": 1, "executor": 2},
        2,
        {
            "applicationState": {"state": "RUNNING"},
            "executorState": {"a": "RUNNING", "b": "COMPLETED"},
        },
        {"applicationState": {"state": "COMPLETED"}},
    ),
    "own-kind": ({"workers": 2}, 2, conditions("Ready"), conditions("Done")),
}
DRA = "resource.k8s.io/v1"
RUNTIME = documents("trainjob")[0]
PIPELINE = manifest("example.com/v1", "Pipeline", "pipeline")
DEFINED = [*map(example, SUSPENDED), example("leaderworkerset"), RUNTIME, PIPELINE]
ALL = ",".join(item["kind"] for item in DEFINED)
ON_GPU_NODES = {
    "nodeLabels": {"pool": "gpu"},
    "tolerations": [{"key": "gpu", "operator": "Exists"}],
}


@pytest.fixture(autouse=True)
def defined(cluster):
    """The CRDs appear while muster runs. No garbage collector runs, so this does its work."""
    define(cluster, *DEFINED)
    yield
    cluster.kubectl("delete", ALL, "--all", "--wait=false")


def is_suspended(item):
    text = json.dumps(item["spec"])
    return '"suspend": true' in text or '"paused": true' in text


def pod_of(workload_name, name="pod"):
    marks = ({"kueue.x-k8s.io/podset": "workers"}, {"kueue.x-k8s.io/workload": workload_name})
    return manifest("v1", "Pod", name, *marks, spec=pod_spec())


def test_each_kind_is_held_started_evicted_restored_restarted_and_finished(cluster):
    items = {name: example(name, called=name) for name in SUSPENDED}
    for item in items.values():
        item["spec"]["unmodelled"] = {"kept": [1, None, {"as": "it is"}]}

    def of_jobs(probe):
        return {
            each["metadata"]["name"]: probe(each)
            for each in cluster.list(ALL)
            if each["metadata"]["name"] in items
        }

    def of_workloads(probe):
        return {name: probe(each) for name, each in workloads_by_owner(cluster).items()}

    def all_are(value):
        return dict.fromkeys(items, value)

    def write_statuses(column):
        for name, row in SUSPENDED.items():
            if row[column]:
                cluster.patch(items[name]["kind"], name, {"status": row[column]})

    cluster.apply(gpu_queues(100, ON_GPU_NODES, stopPolicy="Hold"), RUNTIME, *items.values())
    eventually(lambda: of_workloads(pod_sets), {name: row[0] for name, row in SUSPENDED.items()})
    assert of_jobs(is_suspended) == all_are(True)
    held = of_jobs(lambda each: each["spec"])

    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "None"}})
    eventually(lambda: of_jobs(is_suspended), all_are(False))
    eventually(lambda: gpus_held(cluster), sum(row[1] for row in SUSPENDED.values()))
    started = of_jobs(lambda each: each["spec"])
    for name, spec in started.items():
        text = json.dumps(spec)
        marks = ('"pool": "gpu"', '"key": "gpu"', '"kueue.x-k8s.io/workload"')
        assert [text.count(mark) for mark in marks] == [len(SUSPENDED[name][0])] * 3, name
        assert spec["unmodelled"] == items[name]["spec"]["unmodelled"]
    assert of_workloads(lambda each: is_true(each, "PodsReady")) == all_are(False)
    write_statuses(2)
    eventually(lambda: of_workloads(lambda each: is_true(each, "PodsReady")), all_are(True))

    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually(lambda: of_jobs(lambda each: each["spec"]), held)
    eventually(lambda: gpus_held(cluster), 0)

    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "None"}})
    eventually(lambda: of_jobs(lambda each: each["spec"]), started)
    before = of_workloads(lambda each: each["metadata"]["uid"])
    cluster.sandbox.command("restart", "muster")

    write_statuses(3)
    ends = {
        name: ("True", "Succeeded") if row[3] else (None, None) for name, row in SUSPENDED.items()
    }
    eventually(lambda: of_workloads(lambda each: state(each, "Finished")), ends)
    eventually(lambda: gpus_held(cluster), 4)
    assert of_workloads(lambda each: each["metadata"]["uid"]) == before
    assert of_jobs(lambda each: each["spec"]) == started


def test_a_malformed_job_is_refused_with_its_path_or_gets_an_event(cluster):
    def edited(name, edit):
        item = example(name)
        edit(item["spec"])
        return item

    def worker(spec):
        return spec["pytorchReplicaSpecs"]["Worker"]

    faults = {
        "spec.pytorchReplicaSpecs.Worker.replicas": edited(
            "pytorchjob", lambda spec: worker(spec).update(replicas="many")
        ),
        "spec.replicatedJobs[1].template.spec.template": edited(
            "jobset", lambda spec: spec["replicatedJobs"][1].update(template=7)
        ),
        "spec.shutdownAfterJobFinishes": edited(
            "rayjob", lambda spec: spec.pop("shutdownAfterJobFinishes")
        ),
        "spec.executor.memory": edited(
            "sparkapplication", lambda spec: spec["executor"].update(memory="lots")
        ),
        "spec.template": edited("own-kind", lambda spec: spec.pop("template")),
    }
    for path, item in faults.items():
        assert f"{path}: " in cluster.refusal(item)

    cluster.apply(gpu_queues(8), example("trainjob"), example("jaxjob"))
    eventually(lambda: "NotQueued" in cluster.events("TrainJob", "trainjob"))
    eventually(lambda: is_suspended(cluster.get("jaxjob", "jaxjob")), False)
    cluster.apply(RUNTIME)
    eventually(lambda: is_suspended(cluster.get("trainjob", "trainjob")), False)


def test_only_the_topmost_queued_owner_gets_a_workload(cluster):
    unqueued = example("jobset", called="unqueued")
    del unqueued["metadata"]["labels"]
    cluster.apply(gpu_queues(8), example("appwrapper"), unqueued, PIPELINE)
    cluster.apply(local_queue("default", "queue"))
    pipeline = cluster.get("pipeline", "pipeline")
    cluster.apply(owned_by(workload("by-its-controller"), pipeline))

    def create(item):
        """An owner's controller tries again while muster has not seen the owner."""
        command = ("create", "-f", "-", "-ojson")
        return json.loads(eventually(lambda: cluster.kubectl(*command, input=json.dumps(item))))

    eventually(lambda: is_true(workload_of(cluster, "pipeline"), "Admitted"))
    wrapper = cluster.get("appwrapper", "appwrapper")
    middle = create(owned_by(unqueued | {"metadata": {"name": "middle"}}, wrapper))
    children = [
        create(owned_by(job("grandchild"), middle)),
        create(owned_by(job("labelled-step"), pipeline)),
        create(owned_by(job("step", queue=None), pipeline)),
    ]
    assert [is_suspended(each) for each in (middle, *children)] == [False] * 4
    assert QUEUE_LABEL not in middle["metadata"].get("labels", {})
    assert is_suspended(create(owned_by(job("on-its-own"), cluster.get("jobset", "unqueued"))))
    eventually(lambda: set(workloads_by_owner(cluster)), {"appwrapper", "pipeline", "on-its-own"})


def test_a_kind_that_is_removed_is_dropped_and_can_come_back(cluster):
    cluster.apply(gpu_queues(2), example("jaxjob"))
    eventually(lambda: gpus_held(cluster), 2)
    cluster.apply(example("paddlejob"))
    cluster.kubectl("delete", "crd", definition(example("jaxjob"))["metadata"]["name"])
    eventually(lambda: is_suspended(cluster.get("paddlejob", "paddlejob")), False)

    define(cluster, example("jaxjob"))
    eventually(lambda: cluster.apply(example("jaxjob", called="again")), None)
    eventually(lambda: state(workload_of(cluster, "again"), "QuotaReserved"), ("False", "Pending"))


def test_an_evicted_jobset_holds_quota_for_its_pods_whatever_its_status_says(cluster):
    cluster.apply(gpu_queues(4), example("jobset"))
    eventually(lambda: is_suspended(cluster.get("jobset", "jobset")), False)
    holder = workload_of(cluster, "jobset")
    cluster.apply(pod_of(holder["metadata"]["name"]), example("jaxjob"))
    set_active(cluster, holder, False)
    eventually(lambda: is_suspended(cluster.get("jobset", "jobset")))
    consistently(lambda: gpus_held(cluster), 4, seconds=1)

    lie = {"replicatedJobsStatus": replicated(workers={"active": 2})}
    cluster.patch("jobset", "jobset", {"status": lie})
    cluster.delete("pod", "pod")
    eventually(lambda: is_suspended(cluster.get("jaxjob", "jaxjob")), False)


def test_a_jobset_that_restarts_finished_replicas_is_charged_again_or_evicted(cluster):
    def succeeded(count):
        status = {"replicatedJobsStatus": replicated(workers={"succeeded": count})}
        cluster.patch("jobset", "jobset", {"status": status})

    cluster.apply(gpu_queues(4), example("jobset"))
    eventually(lambda: gpus_held(cluster), 4)
    succeeded(1)
    eventually(lambda: gpus_held(cluster), 2)
    succeeded(0)
    eventually(lambda: gpus_held(cluster), 4)
    assert not is_true(workload_of(cluster, "jobset"), "Evicted")

    succeeded(1)
    cluster.apply(example("jaxjob"))
    eventually(lambda: is_suspended(cluster.get("jaxjob", "jaxjob")), False)
    succeeded(0)
    eventually(lambda: is_suspended(cluster.get("jobset", "jobset")))
    assert "restarted pods" in condition(workload_of(cluster, "jobset"), "Evicted")["message"]
    eventually(lambda: gpus_held(cluster), 2)
    assert not is_suspended(cluster.get("jaxjob", "jaxjob"))


def test_each_group_of_a_leaderworkerset_is_admitted_on_its_own(cluster):
    cluster.apply(gpu_queues(1, ON_GPU_NODES), example("leaderworkerset", called="lws"))
    stored = cluster.get("leaderworkerset", "lws")
    its_set = manifest("apps/v1", "StatefulSet", "lws")
    its_set["metadata"]["uid"] = "lws"

    def create_group(index):
        for number, role in enumerate(("leaderTemplate", "workerTemplate")):
            template = stored["spec"]["leaderWorkerTemplate"][role]
            marks = {"name": "lws", "group-index": str(index), "worker-index": str(number)}
            labels = {f"leaderworkerset.sigs.k8s.io/{key}": value for key, value in marks.items()}
            annotations = template["metadata"]["annotations"]
            name = f"lws-{index}-{number}"
            made = manifest("v1", "Pod", name, labels, annotations, spec=template["spec"])
            cluster.apply(owned_by(made, its_set))

    def gates():
        return {pod["metadata"]["name"]: gated(pod) for pod in cluster.list("pods")}

    create_group(0)
    eventually(gates, {"lws-0-0": False, "lws-0-1": False})
    [first] = cluster.list("workloads")
    assert pod_sets(first) == {"leader": 1, "worker": 1}
    assert cluster.get("pod", "lws-0-1")["spec"]["nodeSelector"] == {"pool": "gpu"}
    create_group(1)
    eventually(lambda: len(cluster.list("workloads")), 2)
    assert gates() == {"lws-0-0": False, "lws-0-1": False, "lws-1-0": True, "lws-1-1": True}

    set_active(cluster, first, False)
    eventually(gates, {"lws-1-0": False, "lws-1-1": False})
    create_group(0)
    set_active(cluster, first, True)
    cluster.patch("leaderworkerset", "lws", {"spec": {"replicas": 1}})
    cluster.kubectl("delete", "pod", "lws-1-0", "lws-1-1")
    eventually(gates, {"lws-0-0": False, "lws-0-1": False})
    eventually(lambda: len(cluster.list("workloads")), 1)

    stored["spec"]["leaderWorkerTemplate"]["size"] = 3
    del stored["metadata"]["resourceVersion"]
    assert "spec.leaderWorkerTemplate.size: " in cluster.refusal(stored)


class KubeRay:
    """Makes the RayClusters of an elastic RayJob or RayService, and their pods."""

    def __init__(self, cluster, kind, spec_field):
        self.cluster, self.kind, self.spec_field = cluster, kind, spec_field
        item = example(kind)
        item["metadata"]["annotations"] = {"kueue.x-k8s.io/elastic-job": "true"}
        item["spec"][spec_field]["enableInTreeAutoscaling"] = True
        cluster.apply(item)
        eventually(lambda: is_suspended(cluster.get(kind, kind)), False)

    def make_cluster(self, name, status):
        owner = self.cluster.get(self.kind, self.kind)
        marks = [owner["metadata"][key] for key in ("labels", "annotations")]
        made = manifest(
            "ray.io/v1", "RayCluster", name, *marks, spec=owner["spec"][self.spec_field]
        )
        self.cluster.patch(self.kind, self.kind, {"status": status})
        self.cluster.apply(owned_by(made, owner))
        self.scale(name, 2)

    def scale(self, name, workers):
        """As Ray's autoscaler does, it leaves the owner's spec alone."""
        stored = self.cluster.get("raycluster", name)
        [gpus] = groups = stored["spec"]["workerGroupSpecs"]
        gpus["replicas"] = workers
        self.cluster.patch("raycluster", name, {"spec": {"workerGroupSpecs": groups}})
        wanted = {f"{name}-{number}": gpus for number in range(workers)}
        wanted[f"{name}-head"] = stored["spec"]["headGroupSpec"]
        present = {pod for pod in self.gates() if pod.startswith(name)}
        for pod in present - set(wanted):
            self.cluster.kubectl("delete", "pod", pod)
        for pod in sorted(set(wanted) - present):
            template = wanted[pod]["template"]
            marks = [template["metadata"][key] for key in ("labels", "annotations")]
            self.cluster.apply(
                owned_by(manifest("v1", "Pod", pod, *marks, spec=template["spec"]), stored)
            )

    def gates(self):
        return {pod["metadata"]["name"]: gated(pod) for pod in self.cluster.list("pods")}

    def await_counts(self, held, ungated, waiting=0):
        def counts():
            gates = list(self.gates().values())
            return gpus_held(self.cluster), gates.count(False), gates.count(True)

        eventually(counts, (held, ungated, waiting))


def test_an_elastic_rayjob_follows_the_cluster_that_ray_scales(cluster):
    cluster.apply(gpu_queues(4))
    ray = KubeRay(cluster, "rayjob", "rayClusterSpec")
    ray.make_cluster("ray", {"rayClusterName": "ray"})
    ray.await_counts(held=2, ungated=3)
    ray.scale("ray", 3)
    ray.await_counts(held=3, ungated=4)
    ray.scale("ray", 5)
    eventually(lambda: 5 in [pod_sets(each)["gpus"] for each in cluster.list("workloads")])
    ray.await_counts(held=3, ungated=4, waiting=2)
    ray.scale("ray", 4)
    ray.await_counts(held=4, ungated=5)
    ray.scale("ray", 1)
    ray.await_counts(held=1, ungated=2)
    assert "Stopped" not in cluster.events("RayJob", "rayjob")

    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually(lambda: is_suspended(cluster.get("rayjob", "rayjob")))
    cluster.kubectl("delete", "rayclusters,pods", "--all")
    cluster.patch("rayjob", "rayjob", {"status": None})
    ray.await_counts(held=0, ungated=0)
    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "None"}})
    ray.await_counts(held=2, ungated=0)


def test_an_elastic_rayservice_is_charged_for_both_clusters_of_an_upgrade(cluster):
    cluster.apply(gpu_queues(5))
    ray = KubeRay(cluster, "rayservice", "rayClusterConfig")
    ray.make_cluster("old", {"activeServiceStatus": {"rayClusterName": "old"}})
    ray.scale("old", 3)
    ray.await_counts(held=3, ungated=4)
    ray.make_cluster("new", {"pendingServiceStatus": {"rayClusterName": "new"}})
    ray.await_counts(held=5, ungated=7)

    switched = {"activeServiceStatus": {"rayClusterName": "new"}, "pendingServiceStatus": None}
    cluster.patch("rayservice", "rayservice", {"status": switched})
    consistently(lambda: gpus_held(cluster), 5, seconds=1)
    cluster.kubectl("delete", "pods", "old-head", "old-0", "old-1", "old-2")
    ray.await_counts(held=2, ungated=3)


def test_an_extended_resource_of_a_device_class_is_charged_once_under_its_mapped_name(cluster):
    def asking(name, resource, count):
        return job(name, pod={"containers": [container(limits={resource: count})]})

    backed = {"extendedResourceName": "example.com/gpu"}
    cluster.apply(gpu_queues(3), manifest(DRA, "DeviceClass", "gpu.nvidia.com", spec=backed))
    cluster.apply(asking("named", "example.com/gpu", 2))
    cluster.apply(asking("implicit", "deviceclass.resource.kubernetes.io/gpu.nvidia.com", 1))
    eventually(cluster.started, {"named", "implicit"})
    assert cluster.assignment("named")["resourceUsage"] == {GPU: "2"}
    assert cluster.assignment("implicit")["resourceUsage"] == {GPU: "1"}
    cluster.apply(asking("third", "example.com/gpu", 1))
    assert GPU in cluster.await_waiting("third")


def test_a_partition_is_charged_the_counter_that_it_consumes(cluster):
    def claiming(name, count, *expressions):
        selectors = [{"cel": {"expression": each}} for each in expressions]
        exactly = {"deviceClassName": "mig.nvidia.com", "count": count, "selectors": selectors}
        spec = {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}}}
        claims = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": name}]}
        return [manifest(DRA, "ResourceClaimTemplate", name, spec=spec), job(name, pod=claims)]

    def memory(amount):
        return {"memory": {"value": amount}}

    devices = [
        {
            "name": profile.replace(".", "-"),
            "attributes": {"profile": {"string": profile}},
            "consumesCounters": [{"counterSet": "card", "counters": memory(amount)}],
        }
        for profile, amount in (("1g.10gb", "10Gi"), ("7g.80gb", "80Gi"))
    ]
    card = {
        "driver": "gpu.nvidia.com",
        "nodeName": "node",
        "pool": {"name": "node", "generation": 1, "resourceSliceCount": 1},
        "sharedCounters": [{"name": "card", "counters": memory("80Gi")}],
        "devices": devices,
    }
    cluster.apply(flavor(), queues(groups=[group(default={"cpu": 9, "gpu.memory": "80Gi"})]))
    cluster.apply(claiming("small", 2, "device.attributes['gpu.nvidia.com'].profile == '1g.10gb'"))
    eventually(lambda: "no ResourceSlice" in cluster.await_waiting("small", "Inadmissible"))
    cluster.apply(manifest(DRA, "ResourceSlice", "card", spec=card))
    eventually(cluster.started, {"small"})
    assert cluster.assignment("small")["resourceUsage"]["gpu.memory"] == str(20 << 30)

    cluster.apply(claiming("any", 1))
    assert "gpu.memory" in cluster.await_waiting("any")
    cluster.delete("job", "small")
    assert cluster.assignment("any")["resourceUsage"]["gpu.memory"] == str(80 << 30)


def test_resource_claims_are_charged_to_the_mapped_resource(cluster):
    template = documents("resource-claim")[0]
    cluster.apply(gpu_queues(3), example("resource-claim"))
    assert "two-gpus does not exist" in cluster.await_waiting("claims", "Inadmissible")
    cluster.apply(template)
    eventually(cluster.started, {"claims"})
    assert cluster.assignment("claims")["resourceUsage"] == {GPU: "2"}

    cluster.apply(example("resource-claim", called="second"))
    assert GPU in cluster.await_waiting("second")

    template["metadata"]["name"] = "other"
    template["spec"]["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"] = "fpga"
    claims = {"resourceClaims": [{"name": "a", "resourceClaimTemplateName": "other"}]}
    cluster.apply(template, job("unmapped", pod=claims))
    eventually(lambda: "DeviceClass fpga" in cluster.await_waiting("unmapped", "Inadmissible"))
