"""The manifests of examples/kinds, and CRDs for the kinds whose operator a test plays."""

import yaml

from harness.manifests import GPU, QUEUE_LABEL, flavor, group, manifest, queues
from harness.sandbox import ROOT
from harness.waiting import eventually

EXAMPLES = ROOT / "examples/kinds"


def documents(name):
    return list(yaml.safe_load_all((EXAMPLES / f"{name}.yaml").read_text()))


def fields_of(document):
    return {key: value for key, value in document.items() if key not in ("apiVersion", "kind")}


CONFIG, SETTINGS = map(fields_of, documents("config"))
EVERY_KIND = {"config": CONFIG, "settings": SETTINGS}


def example(name, called=None, priority=None):
    """The example's last document, in the queue "queue"."""
    item = documents(name)[-1]
    labels = item["metadata"]["labels"]
    labels[QUEUE_LABEL] = "queue"
    if priority:
        labels["kueue.x-k8s.io/priority-class"] = priority
    item["metadata"]["name"] = called or item["metadata"]["name"]
    return item


def gpu_queues(gpus, flavor_spec=None, **spec):
    quota = group(default={"cpu": 100, "memory": "1Ti", GPU: gpus})
    return [flavor(**(flavor_spec or {})), *queues(groups=[quota], **spec)]


def gpus_held(cluster):
    return int(cluster.usage(field="flavorsReservation").get(("default", GPU), 0))


def definition(item):
    """A CRD that keeps any field, and lets a plain patch write the status."""
    api_group, version = item["apiVersion"].split("/")
    plural = item["kind"].lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": api_group,
        "scope": "Namespaced",
        "names": {"kind": item["kind"], "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    kind = "CustomResourceDefinition"
    # The API server asks for this in the groups of k8s.io, which is where Spark's is.
    approval = {"api-approved.kubernetes.io": "unapproved, for a test"}
    return manifest(
        "apiextensions.k8s.io/v1", kind, f"{plural}.{api_group}", {}, approval, spec=spec
    )


def define(cluster, *items):
    def missing():
        listed = cluster.kubectl("api-resources", "-oname", code=None).split()
        return [each for each in map(definition, items) if each["metadata"]["name"] not in listed]

    if definitions := missing():
        cluster.apply(definitions)
        eventually(missing, [])


def owned_by(item, owner):
    keys = ("apiVersion", "kind")
    reference = {key: owner[key] for key in keys} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    item["metadata"]["ownerReferences"] = [reference]
    return item


def workloads_by_owner(cluster):
    return {
        owner["name"]: each
        for each in cluster.list("workloads")
        for owner in each["metadata"].get("ownerReferences", [])
    }


def workload_of(cluster, owner):
    return eventually(lambda: workloads_by_owner(cluster)[owner])


def set_active(cluster, workload, active):
    cluster.patch("workload", workload["metadata"]["name"], {"spec": {"active": active}})


def pod_sets(workload):
    return {each["name"]: each["count"] for each in workload["spec"]["podSets"]}


def gated(pod):
    return bool(pod["spec"].get("schedulingGates"))
