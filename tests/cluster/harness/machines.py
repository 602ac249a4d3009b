"""Builders for node groups, autoscaler objects and the check that asks for nodes.

Groups need a sandbox with `machines=True`. They live in the test's own namespace.
"""

import pytest
import yaml

from harness.manifests import GPU, KUEUE, container, flavor, group, job, manifest, queues
from harness.sandbox import ROOT
from harness.waiting import eventually

OPENSHIFT = "machine.openshift.io"
CLUSTER_API = "cluster.x-k8s.io"
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io"
MACHINES = f"machines.{OPENSHIFT},machines.{CLUSTER_API}"
GROUPS = f"machinesets.{OPENSHIFT},machinedeployments.{CLUSTER_API},machinesets.{CLUSTER_API}"
GANG = "gang.muster.dev"
CHECK_CAPACITY = "check-capacity.autoscaling.x-k8s.io"
# Every group's nodes have this label, with the group's name.
POOL = "node.cluster.x-k8s.io/pool"


def scaling(mode):
    """The marker of a sandbox that autoscales in this mode. Scale-down is off by default."""
    # A drain that fails in one test must not pause the next.
    policy = {"scaleDown": {"enabled": False, "delayAfterFailure": "0s"}}
    times = {"refusalTime": "2s", "drainTime": "4s", "policy": policy}
    settings = {"autoscaler": {"mode": mode, **times}}
    return pytest.mark.sandbox(machines=True, nodes=0, settings=settings)


def example(name):
    """The documents of a file in examples/, for the test's own namespace."""
    documents = list(yaml.safe_load_all((ROOT / "examples" / name).read_text()))
    for each in documents:
        each.get("metadata", {}).pop("namespace", None)
    return documents


def _group(
    api_version,
    kind,
    name,
    *,
    replicas=0,
    size=(0, 10),
    cpu=8,
    memory="32Gi",
    gpus=1,
    labels=None,
    taints=(),
    annotations=None,
    simulate=None,
):
    """`size` is (min, max), or None to leave the bounds to a MachineAutoscaler.

    `simulate` holds the sandbox's annotations without their prefix, such as {"stock": 1}.
    """
    api = api_version.split("/")[0]
    marks = {f"{CAPACITY}/cpu": cpu, f"{CAPACITY}/memory": memory}
    if gpus:
        marks |= {f"{CAPACITY}/gpu-count": gpus, f"{CAPACITY}/gpu-type": GPU}
    if size:
        bound = f"{api}/cluster-api-autoscaler-node-group"
        marks |= {f"{bound}-min-size": size[0], f"{bound}-max-size": size[1]}
    marks |= {f"sandbox.muster.dev/{key}": value for key, value in (simulate or {}).items()}
    template = {"metadata": {"labels": {POOL: name}}, "spec": {"taints": list(taints)}}
    if api == OPENSHIFT:
        template["spec"]["metadata"] = {"labels": {POOL: name, **(labels or {})}}
    elif labels:
        marks[f"{CAPACITY}/labels"] = ",".join(f"{key}={value}" for key, value in labels.items())
    marks = {key: str(value) for key, value in (marks | (annotations or {})).items() if value != ""}
    spec = {"replicas": replicas, "selector": {"matchLabels": {POOL: name}}, "template": template}
    return manifest(api_version, kind, name, annotations=marks, spec=spec)


def machine_set(name="gpu", **options):
    return _group(f"{OPENSHIFT}/v1beta1", "MachineSet", name, **options)


def machine_deployment(name="gpu", **options):
    return _group(f"{CLUSTER_API}/v1beta2", "MachineDeployment", name, **options)


def cluster_api_machine_set(name="gpu", **options):
    return _group(f"{CLUSTER_API}/v1beta2", "MachineSet", name, **options)


def kind_of(node_group):
    """For kubectl, to which a bare `machineset` is ambiguous."""
    return f"{node_group['kind'].lower()}s.{node_group['apiVersion'].split('/')[0]}"


def current(cluster, node_group):
    return cluster.get(kind_of(node_group), node_group["metadata"]["name"])


def replicas(cluster, node_group):
    return current(cluster, node_group)["spec"]["replicas"]


def machines_made(cluster, node_group):
    """How many Machines the group has ever had."""
    return current(cluster, node_group)["status"]["machinesMade"]


def simulate(cluster, node_group, **settings):
    """Changes the sandbox's annotations, as in simulate(cluster, gpu, boot_time="0s")."""
    marks = [f"sandbox.muster.dev/{key.replace('_', '-')}={to}" for key, to in settings.items()]
    name = node_group["metadata"]["name"]
    cluster.kubectl("annotate", kind_of(node_group), name, "--overwrite", *marks)


def machines(cluster):
    """The phase of each Machine, by name."""
    return {
        each["metadata"]["name"]: each.get("status", {}).get("phase")
        for each in cluster.list(MACHINES)
    }


def nodes(cluster, pool="gpu"):
    return {each["metadata"]["name"]: each for each in cluster.list("nodes", f"-l{POOL}={pool}")}


def await_usable(cluster, count, pool="gpu"):
    """Waits until the group has this many nodes, and their kubelets have come up."""

    def usable():
        return sum(
            all("not-ready" not in taint["key"] for taint in each["spec"].get("taints", []))
            for each in nodes(cluster, pool).values()
        )

    eventually(usable, count)


def cluster_autoscaler(**spec):
    return manifest("autoscaling.openshift.io/v1", "ClusterAutoscaler", "default", spec=spec)


def machine_autoscaler(target="gpu", size=(0, 10), name=None):
    reference = {"apiVersion": f"{OPENSHIFT}/v1beta1", "kind": "MachineSet", "name": target}
    spec = {"minReplicas": size[0], "maxReplicas": size[1], "scaleTargetRef": reference}
    api_version = "autoscaling.openshift.io/v1beta1"
    return manifest(api_version, "MachineAutoscaler", name or target, spec=spec)


def provisioning_config(name="nodes", provisioning_class=GANG, **spec):
    spec = {"provisioningClassName": provisioning_class, **spec}
    return manifest(KUEUE, "ProvisioningRequestConfig", name, spec=spec)


def provisioning_check(name="nodes", annotations=None):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": name}
    spec = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters}
    return manifest(KUEUE, "AdmissionCheck", name, annotations=annotations, spec=spec)


def gang_queues(gpus=100, **config):
    """The default flavor and queues, behind the check. `config` goes to provisioning_config."""
    strategy = {"admissionChecks": [{"name": "nodes"}]}
    groups = [group(default={GPU: gpus})]
    return [
        flavor(),
        provisioning_config(**config),
        provisioning_check(),
        *queues(groups=groups, admissionChecksStrategy=strategy),
    ]


def gang(name, pods, *, gpus=1, sleep="infinity", pod=None, **options):
    """A Job whose pods ask for GPUs alone."""
    containers = [container(sleep=sleep, limits={GPU: gpus})]
    return job(name, pods=pods, pod={"containers": containers, **(pod or {})}, **options)


def check_of(workload):
    """The state of a Workload's first admission check."""
    return workload["status"]["admissionChecks"][0]


def in_zones(*zones):
    test = {"key": "zone", "operator": "In", "values": list(zones)}
    return {"nodeSelectorTerms": [{"matchExpressions": [test]}]}


def bind_claim(cluster):
    """Makes the claim "data", on a volume that zones a and b reach."""
    storage = {"storage": "1Gi"}
    common = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    reach = {"required": in_zones("a", "b")}
    volume = {"capacity": storage, "hostPath": {"path": "/data"}, "nodeAffinity": reach}
    claim = {"resources": {"requests": storage}, "volumeName": cluster.namespace}
    cluster.apply(manifest("v1", "PersistentVolume", cluster.namespace, spec=common | volume))
    eventually(lambda: cluster.get("pv", cluster.namespace)["status"]["phase"], "Available")
    cluster.apply(manifest("v1", "PersistentVolumeClaim", "data", spec=common | claim))
    eventually(lambda: cluster.get("pvc", "data")["status"]["phase"], "Bound")
