"""Builders of manifests. The defaults fit together: flavor "default", queues "queue"."""

GPU = "nvidia.com/gpu"
KUEUE = "kueue.x-k8s.io/v1beta2"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def manifest(api_version, kind, name, labels=None, annotations=None, **fields):
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def flavor(name="default", **spec):
    return manifest(KUEUE, "ResourceFlavor", name, spec=spec)


def group(**flavors):
    """group(spot={"cpu": 4}, reserved={"cpu": {"nominalQuota": 2, "lendingLimit": 1}})"""

    def quota(resource, amount):
        return {"name": resource} | (
            amount if isinstance(amount, dict) else {"nominalQuota": amount}
        )

    return {
        "coveredResources": list(next(iter(flavors.values()))),
        "flavors": [
            {"name": name, "resources": [quota(*each) for each in quotas.items()]}
            for name, quotas in flavors.items()
        ],
    }


def cluster_queue(name="queue", cpu=4, groups=None, annotations=None, **spec):
    groups = groups or [group(default={"cpu": cpu})]
    spec = {"namespaceSelector": {}, "resourceGroups": groups, **spec}
    return manifest(KUEUE, "ClusterQueue", name, annotations=annotations, spec=spec)


def local_queue(name="queue", cluster_queue=None, **spec):
    return manifest(KUEUE, "LocalQueue", name, spec={"clusterQueue": cluster_queue or name, **spec})


def queues(name="queue", **options):
    """A ClusterQueue, and a LocalQueue of the same name that points to it."""
    return [cluster_queue(name, **options), local_queue(name)]


def priority_class(name, value):
    return manifest(KUEUE, "WorkloadPriorityClass", name, value=value)


def container(name="main", sleep="infinity", requests=None, limits=None, **fields):
    return {
        "name": name,
        "image": "busybox",
        "command": ["sleep", str(sleep)],
        "resources": {"requests": requests or {}, "limits": limits or {}},
        **fields,
    }


def pod_spec(cpu=1, sleep="infinity", **fields):
    main = container(sleep=sleep, requests={"cpu": cpu})
    return {"restartPolicy": "Never", "containers": [main], **fields}


def job(
    name,
    cpu=1,
    *,
    queue="queue",
    pods=1,
    sleep="infinity",
    priority=None,
    labels=None,
    annotations=None,
    simulate=None,
    pod=None,
    **spec,
):
    """Runs until Cluster.finish() unless it has a `sleep`.

    `pod` holds fields of the pod's spec, and `simulate` the sandbox's annotations without their
    prefix, such as {"ready": "false"}.
    """
    labels = {QUEUE_LABEL: queue, "kueue.x-k8s.io/priority-class": priority, **(labels or {})}
    script = {f"sandbox.muster.dev/{key}": value for key, value in (simulate or {}).items()}
    template = {"metadata": {"annotations": script}, "spec": pod_spec(cpu, sleep, **(pod or {}))}
    spec = {"parallelism": pods, "completions": pods, "template": template, **spec}
    labels = {key: value for key, value in labels.items() if value is not None}
    return manifest("batch/v1", "Job", name, labels, annotations, spec=spec)


def workload(name, cpu=1, *, queue="queue", pods=1, **spec):
    """A bare Workload, with no job."""
    pod_sets = [{"name": "main", "count": pods, "template": {"spec": pod_spec(cpu)}}]
    return manifest(KUEUE, "Workload", name, spec={"queueName": queue, "podSets": pod_sets, **spec})


def node(name, labels=None, taints=(), gpus=8):
    capacity = {"cpu": "64", "memory": "512Gi", "pods": "110", GPU: str(gpus)}
    status = {"capacity": capacity, "allocatable": capacity}
    return manifest("v1", "Node", name, labels, spec={"taints": list(taints)}, status=status)
