"""A manager and its workers, each a real control plane."""

import base64

import yaml

from harness.cluster import Cluster, condition, state
from harness.kinds import workload_of
from harness.manifests import KUEUE, manifest
from harness.waiting import eventually

DISPATCHING = {"admissionChecksStrategy": {"admissionChecks": [{"name": "dispatch"}]}}


def dispatch_check(config="workers"):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": config}
    spec = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}
    return manifest(KUEUE, "AdmissionCheck", "dispatch", spec=spec)


def worker_cluster(name, location=None, location_type="Secret"):
    source = {"location": location or name, "locationType": location_type}
    spec = {"clusterSource": {"kubeConfig": source}}
    return manifest(KUEUE, "MultiKueueCluster", name, spec=spec)


def kubeconfig_of(worker, cluster=None, user=None):
    """The administrator's, with more fields of the cluster or with another user."""
    config = yaml.safe_load(worker.sandbox.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= cluster or {}
    config["users"][0]["user"] = user or config["users"][0]["user"]
    return yaml.safe_dump(config)


def store_kubeconfig(manager, name, text):
    data = {"kubeconfig": base64.b64encode(text.encode()).decode()}
    Cluster(manager.sandbox, "kueue-system").apply(manifest("v1", "Secret", name, data=data))


def await_worker(manager, name, status="True", reason="Active"):
    """Returns the condition's message."""
    eventually(lambda: state(manager.get("mkc", name), "Active"), (status, reason))
    return condition(manager.get("mkc", name), "Active")["message"]


def place_of(manager, owner):
    return workload_of(manager, owner).get("status", {}).get("clusterName")


def check_message(manager, owner):
    return workload_of(manager, owner)["status"]["admissionChecks"][0]["message"]


def names(cluster, kinds):
    return {each["metadata"]["name"] for each in cluster.list(kinds)}


def phases(cluster):
    return {each["metadata"]["name"]: each["status"]["phase"] for each in cluster.list("pods")}
