"""One test's view of a sandbox, through the real kubectl."""

import itertools
import json

from harness.machines import GROUPS, MACHINES
from harness.manifests import manifest
from harness.sandbox import run
from harness.waiting import eventually

NAMESPACED = "jobs,workloads,localqueues,limitranges"
SHARED = "clusterqueues,cohorts,resourceflavors,workloadpriorityclasses,admissionchecks"
OTHER_SHARED_KINDS = ("Node", "PriorityClass", "RuntimeClass", "ClusterRole", "ClusterRoleBinding")
OTHER_SHARED_KINDS += ("ProvisioningRequestConfig", "ClusterAutoscaler")
OTHER_SHARED_KINDS += ("DeviceClass", "ResourceSlice")
SCALED = f"{GROUPS},{MACHINES},provisioningrequests,daemonsets,deployments,poddisruptionbudgets"
serial = itertools.count(1)


def condition(item, kind):
    """The condition of that type, or an empty dict."""
    conditions = item.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def state(item, kind):
    """A condition's status and reason, such as ("False", "Pending")."""
    found = condition(item, kind)
    return found.get("status"), found.get("reason")


def is_true(item, kind):
    return condition(item, kind).get("status") == "True"


def flatten(manifests):
    return [each for item in manifests for each in (item if isinstance(item, list) else [item])]


class Cluster:
    """Commands go to `namespace`, which is the test's own."""

    def __init__(self, sandbox, namespace="default"):
        self.sandbox = sandbox
        self.namespace = namespace
        self.program = sandbox.status()["kubectl"]
        self.leftovers = []

    def command(self, *arguments):
        """The whole kubectl command line. A later -n overrides the test's namespace."""
        cache = self.sandbox.dir / "state/kubectl-cache"
        flags = [f"--kubeconfig={self.sandbox.kubeconfig}", f"--cache-dir={cache}"]
        # `delete -A` refuses every object if a namespace is given as well.
        scope = [] if "-A" in arguments else [f"--namespace={self.namespace}"]
        return [self.program, *flags, *scope, *arguments]

    def run(self, *arguments, **options):
        return run(*self.command(*arguments), **options)

    def kubectl(self, *arguments, **options):
        return self.run(*arguments, **options).stdout

    def new_namespace(self, labels=None):
        """A view of the same cluster in a new namespace."""
        other = Cluster(self.sandbox, f"test-{next(serial)}")
        other.leftovers = self.leftovers
        self.apply(manifest("v1", "Namespace", other.namespace, labels))
        return other

    def _send(self, manifests, code):
        items = flatten(manifests)
        self.leftovers += [
            f"{item['kind']}/{item['metadata']['name']}"
            for item in items
            if item["kind"] in OTHER_SHARED_KINDS
        ]
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        return self.run("apply", "-f", "-", input=text, code=code)

    def apply(self, *manifests):
        """Takes manifests and lists of them, in order."""
        self._send(manifests, 0)

    def refusal(self, *manifests):
        """What kubectl prints when it fails to apply them, as it must."""
        return self._send(manifests, 1).stderr

    def get(self, kind, name):
        return json.loads(self.kubectl("get", kind, name, "-o", "json"))

    def list(self, kind, *flags):
        return json.loads(self.kubectl("get", kind, *flags, "-o", "json"))["items"]

    def patch(self, kind, name, patch, *flags):
        self.kubectl("patch", kind, name, "--type=merge", "-p", json.dumps(patch), *flags)

    def delete(self, kind, name, *flags):
        self.kubectl("delete", kind, name, "--wait=false", *flags)

    def events(self, kind, name):
        """The reasons of an object's events."""
        selector = f"--field-selector=involvedObject.kind={kind},involvedObject.name={name}"
        return {event["reason"] for event in self.list("events", selector)}

    def workload(self, job):
        """The Workload of a Job, waiting for it if need be."""

        def find():
            return [
                each
                for each in self.list("workloads")
                if each["metadata"]["name"].rsplit("-", 1)[0] == f"job-{job}"
            ]

        return eventually(find)[0]

    def patch_workload(self, job, patch, *flags):
        self.patch("workload", self.workload(job)["metadata"]["name"], patch, *flags)

    def assignment(self, job):
        """What a Job's one pod set was given: its flavors, resourceUsage and count."""
        return eventually(lambda: self.workload(job)["status"]["admission"])["podSetAssignments"][0]

    def pods(self, job):
        return self.list("pods", f"--selector=batch.kubernetes.io/job-name={job}")

    def started(self):
        """The names of the Jobs that are neither suspended nor finished."""
        return {
            each["metadata"]["name"]
            for each in self.list("jobs")
            if not (each["spec"]["suspend"] or is_true(each, "Complete") or is_true(each, "Failed"))
        }

    def usage(self, queue="queue", field="flavorsUsage"):
        """A ClusterQueue's usage that is not 0, as {(flavor, resource): quantity}."""
        return {
            (flavor["name"], resource["name"]): resource["total"]
            for flavor in self.get("clusterqueue", queue)["status"][field]
            for resource in flavor["resources"]
            if resource["total"] != "0"
        }

    def await_running(self, *jobs):
        """Waits until each Job has a running pod."""
        for job in jobs:
            eventually(lambda job=job: "Running" in [p["status"]["phase"] for p in self.pods(job)])

    def await_waiting(self, job, reason="Pending"):
        """Waits until muster has turned a Job down and holds it, and returns the message."""
        eventually(lambda: state(self.workload(job), "QuotaReserved"), ("False", reason))
        assert job not in self.started()
        return condition(self.workload(job), "QuotaReserved")["message"]

    def await_complete(self, *jobs):
        for job in jobs:
            eventually(lambda job=job: is_true(self.get("job", job), "Complete"))

    def end_pods(self, job):
        selector = f"--selector=batch.kubernetes.io/job-name={job}"
        self.kubectl("annotate", "pods", selector, "--overwrite", "sandbox.muster.dev/run-time=0s")

    def finish(self, job):
        """Lets a running Job's pods succeed now, and waits until it is Complete."""
        self.await_running(job)
        eventually(lambda: self.end_pods(job) or is_true(self.get("job", job), "Complete"))

    def clean(self):
        """Deletes what a test made, but for its namespaces, which are slow to delete."""
        self.kubectl("delete", NAMESPACED, "--all", "-A", "--wait=false")
        if self.sandbox.autoscales:
            bounds = ",machineautoscalers" if self.sandbox.buys_machines else ""
            self.kubectl("delete", SCALED + bounds, "--all", "-A", "--wait=false")
            eventually(lambda: self.kubectl("get", SCALED, "-A", "-oname"), "")
        self.kubectl("delete", "pods", "--all", "-A", "--force", "--wait=false")
        self.kubectl("delete", SHARED, "--all", "--wait=false")
        if self.leftovers:
            self.kubectl("delete", *set(self.leftovers), "--ignore-not-found")
        eventually(lambda: self.kubectl("get", f"{NAMESPACED},{SHARED},pods", "-A", "-oname"), "")
