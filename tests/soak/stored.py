"""What the checker needs of each stored object."""

import json
from collections import Counter
from datetime import datetime

from tests.soak import protobuf

GPU = "nvidia.com/gpu"
ADMISSION_GATE = "kueue.x-k8s.io/admission"
RACK = "sandbox.muster.dev/rack"
# On each object that the soak submits: the name of the job that it is, or is a part of.
JOB_LABEL = "soak.muster.dev/job"


def conditions(item):
    """The reason of each condition that is True."""
    listed = item.get("status", {}).get("conditions") or []
    return {each["type"]: each.get("reason", "") for each in listed if each["status"] == "True"}


def labels(item):
    return item["metadata"].get("labels", {})


def annotations(item):
    return item["metadata"].get("annotations", {})


def gpus_of(template):
    containers = template["spec"]["containers"]
    return sum(int(each.get("resources", {}).get("limits", {}).get(GPU, 0)) for each in containers)


def epoch(text):
    return int(datetime.fromisoformat(text).timestamp())


def workload(item):
    spec, status = item["spec"], item.get("status", {})
    admission = status.get("admission", {})
    reasons = [each for each in status.get("conditions", []) if each["type"] == "QuotaReserved"]
    evictions = status.get("schedulingStats", {}).get("evictions", [])
    return {
        "queue": admission.get("clusterQueue", spec["queueName"]),
        "active": spec.get("active", True),
        "finalizer": bool(item["metadata"].get("finalizers")),
        "asks": {
            each["name"]: [each.get("count", 1), gpus_of(each["template"])]
            for each in spec["podSets"]
        },
        "given": {
            each["name"]: [each["count"], int(each["resourceUsage"][GPU])]
            for each in admission.get("podSetAssignments", [])
        },
        "spare": {each["name"]: each["count"] for each in status.get("reclaimablePods", [])},
        "is": conditions(item),
        "dated": {
            each["type"]: epoch(each["lastTransitionTime"])
            for each in status.get("conditions", [])
            if each["type"] in ("QuotaReserved", "Finished")
        },
        "checks": [each["state"] for each in status.get("admissionChecks", [])],
        "why": reasons[0]["message"] if reasons and not admission else "",
        "evictions": sum(each["count"] for each in evictions),
    }


def job(item):
    spec = item["spec"]
    ended = conditions(item).keys() & {"Complete", "Succeeded", "Failed"}
    return {
        "suspended": bool(spec.get("runPolicy", spec).get("suspend")),
        "ended": "Failed" if "Failed" in ended else "Complete" if ended else "",
    }


def pod(item):
    return {
        "job": labels(item).get(JOB_LABEL, ""),
        "workload": annotations(item).get("kueue.x-k8s.io/workload", ""),
        "gates": [each["name"] for each in item["spec"].get("schedulingGates", [])],
        "node": item["spec"].get("nodeName", ""),
        "oneRack": annotations(item).get("kueue.x-k8s.io/podset-required-topology") == RACK,
        "phase": item["status"].get("phase", ""),
    }


def queue(item):
    spec, status = item["spec"], item.get("status", {})
    [quota] = spec["resourceGroups"][0]["flavors"][0]["resources"]
    flavors = status.get("flavorsReservation", [])
    seen = [each.get("observedGeneration", 0) for each in status.get("conditions", [])]
    limits = {"nominal": "nominalQuota", "borrowing": "borrowingLimit", "lending": "lendingLimit"}
    return {
        **{name: int(quota[field]) if field in quota else None for name, field in limits.items()},
        "cohort": spec.get("cohortName", ""),
        "strict": spec.get("queueingStrategy") == "StrictFIFO",
        "placed": spec["resourceGroups"][0]["flavors"][0]["name"] == "racks",
        "generation": item["metadata"]["generation"],
        "observed": max(seen, default=0),
        "reserved": sum(int(each["total"]) for one in flavors for each in one["resources"]),
    }


def node(item):
    taints = [each["key"] for each in item["spec"].get("taints", [])]
    marks = [*labels(item), *annotations(item), *taints]
    return {
        "rack": labels(item).get(RACK, ""),
        "marks": sorted(
            each
            for each in marks
            if each.startswith(("booking.muster.dev/", "muster.dev/", "ToBeDeleted"))
        ),
    }


def annotation_ending(item, suffix):
    return next((value for key, value in annotations(item).items() if key.endswith(suffix)), "")


def machine(item):
    return {
        "phase": item.get("status", {}).get("phase", ""),
        "removal": annotation_ending(item, "/delete-machine"),
    }


def group(item):
    return {"replicas": item["spec"]["replicas"], "most": int(annotation_ending(item, "-max-size"))}


def usage_record(item):
    """GPU-seconds by ClusterQueue, which is nothing for any other ConfigMap."""
    held = Counter()
    if "muster.dev/usage-record" in labels(item):
        for row in map(json.loads, item["data"]["rows"].splitlines()):
            held[row[2]] += row[7]
    return {"held": dict(held)}


# By the start of the object's key in etcd.
KINDS = {
    "kueue.x-k8s.io/workloads": ("workload", workload),
    "kueue.x-k8s.io/clusterqueues": ("queue", queue),
    "jobs": ("job", job),
    "kubeflow.org/pytorchjobs": ("job", job),
    "pods": ("pod", pod),
    "minions": ("node", node),
    "machine.openshift.io/machines": ("machine", machine),
    "cluster.x-k8s.io/machines": ("machine", machine),
    "machine.openshift.io/machinesets": ("group", group),
    "cluster.x-k8s.io/machinedeployments": ("group", group),
    "autoscaling.x-k8s.io/provisioningrequests": ("request", lambda it: {"is": conditions(it)}),
    "configmaps": ("record", usage_record),
    "podtemplates": ("template", lambda _: {}),
    "deployments": ("deployment", lambda it: {"replicas": it["spec"].get("replicas", 0)}),
    "leases": ("lease", lambda it: {"holder": it["spec"].get("holderIdentity", "")}),
    "namespaces": ("namespace", lambda it: {"paused": "muster.dev/paused" in annotations(it)}),
}


def summarize(resource, item):
    """`item` is the object, as etcd holds it or as the API server shows it."""
    metadata = item["metadata"]
    deleting = metadata.get("deletionTimestamp")
    if isinstance(deleting, str):
        deleting = {"seconds": epoch(deleting)}
    return {
        "uid": metadata["uid"],
        "owner": next((each["name"] for each in metadata.get("ownerReferences", [])), ""),
        "deleting": deleting and deleting["seconds"],
        **KINDS[resource][1](item),
    }


def resource_of(key):
    """None for what the checker has no use for."""
    parts = key.split("/")[2:]
    resource = "/".join(parts[:2] if parts and "." in parts[0] else parts[:1])
    return resource if resource in KINDS else None


def parse(resource, value):
    return protobuf.decode(resource, value) if resource in protobuf.SHAPES else json.loads(value)
