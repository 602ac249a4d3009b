"""Kueue's side of a switch: the real program, or objects of the same shape that a test plays."""

import base64
import json
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from bench.cluster.peer import NAMESPACE, SERVICE, free_port, pointed_at_loopback
from harness.cluster import Cluster
from harness.containers import background, kubeconfig_of
from harness.helm import helm, load_all
from harness.manifests import QUEUE_LABEL, manifest
from harness.sandbox import configuration, muster
from harness.waiting import eventually

MANAGER = "kueue-controller-manager"
CONFIG_FILE = "controller_manager_config.yaml"
RBAC = "rbac.authorization.k8s.io"
PEER = Path(os.environ.get("MUSTER_PEER", "/nonexistent"))


def needs_peer(*files):
    reason = f"MUSTER_PEER must name a folder with {', '.join(files)}"
    return pytest.mark.skipif(not all((PEER / each).exists() for each in files), reason=reason)


def force(cluster, items, *flags):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    # Objects that name no namespace go to the default one.
    cluster.kubectl("apply", "--server-side", "--namespace=", *flags, "-f-", input=text)


class Peer:
    def __init__(self, cluster):
        self.cluster = cluster
        self.system = Cluster(cluster.sandbox, NAMESPACE)
        self.port = free_port()

    def scale(self, replicas):
        self.system.kubectl("scale", f"deployment/{MANAGER}", f"--replicas={replicas}")

    def await_kinds(self):
        # kubectl fails on a definition that has no conditions yet.
        eventually(
            lambda: self.cluster.kubectl("wait", "crds", "--all", "--for=condition=Established")
        )


class RealKueue(Peer):
    """It runs outside the cluster, so its Services lead to loopback."""

    def install(self, text, *flags):
        items = [pointed_at_loopback(each, self.port) for each in load_all(text)]
        for item in items:
            if item["kind"] == "APIService":
                item["spec"]["service"] |= {"name": SERVICE, "port": self.port}
        force(self.cluster, items, *flags)
        self.await_kinds()

    @contextmanager
    def running(self):
        folder = self.cluster.sandbox.dir / f"kueue-{free_port()}"
        config = yaml.safe_load(self.system.get("cm", "kueue-manager-config")["data"][CONFIG_FILE])
        config["leaderElection"]["resourceNamespace"] = NAMESPACE
        config |= {
            "webhook": {"host": "127.0.0.1", "port": self.port, "certDir": str(folder)},
            "health": {"healthProbeBindAddress": f"127.0.0.1:{free_port()}"},
            "metrics": {"bindAddress": "0"},
            "featureGates": {"VisibilityOnDemand": False},
        }
        file = folder.with_suffix(".json")
        file.write_text(json.dumps(config))
        access = kubeconfig_of(self.system, MANAGER)
        command = [PEER / "kueue", f"--config={file}", f"--kubeconfig={access}"]
        with background(command, self.cluster.sandbox.dir / "logs/kueue.log"):
            data = eventually(
                lambda: self.system.get("secret", "kueue-webhook-server-cert")["data"]
            )
            staged = folder.with_suffix(".staged")
            staged.mkdir()
            for name, content in data.items():
                (staged / name).write_bytes(base64.b64decode(content))
            staged.rename(folder)
            probe = ("create", "job", "probe", "--image=busybox", "--dry-run=server")
            eventually(lambda: self.cluster.kubectl(*probe))
            yield


class StandIn(Peer):
    """A Helm release with Kueue's names and marks. As v1beta1, it is a Kueue that knew no other."""

    CONFIG = configuration(
        waitForPodsReady={"timeout": "42m"}, health={"healthProbeBindAddress": ":1"}
    )

    def __init__(self, cluster, version):
        super().__init__(cluster)
        self.version = version
        self.api = f"kueue.x-k8s.io/{version}"

    def calling(self, path):
        return {
            "service": {"namespace": NAMESPACE, "name": SERVICE, "port": self.port, "path": path}
        }

    def definitions(self):
        printed = load_all(muster("install", "--dry-run").stdout)
        crds = [each for each in printed if each["metadata"]["name"].endswith("s.kueue.x-k8s.io")]
        for crd in crds:
            marks = {"controller-gen.kubebuilder.io/version": "v0"}
            crd["metadata"] = {"name": crd["metadata"]["name"], "annotations": marks}
            spec = crd["spec"]
            if self.version == "v1beta1":
                spec["versions"] = [spec["versions"][0] | {"storage": True}]
                del spec["conversion"]
            elif "webhook" in spec["conversion"]:
                spec["conversion"]["webhook"]["clientConfig"] = self.calling("/convert")
        return crds

    def webhooks(self, kind, verb):
        rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"]}
        ours = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [NAMESPACE]}
        webhook = {
            "name": "job.kb.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "namespaceSelector": {"matchExpressions": [ours]},
            "rules": [rule | {"operations": ["CREATE", "UPDATE"]}],
            "clientConfig": self.calling(f"/{verb}-kueue-x-k8s-io-{self.version}-resourceflavor"),
        }
        name = f"kueue-{kind.lower()}-webhook-configuration"
        api = "admissionregistration.k8s.io/v1"
        return manifest(api, f"{kind}WebhookConfiguration", name, webhooks=[webhook])

    def objects(self):
        pods = {"control-plane": "controller-manager"}
        main = {
            "name": "manager",
            "image": "kueue",
            "args": ["--feature-gates=PartialAdmission=false"],
        }
        volume = {"name": "config", "configMap": {"name": "kueue-manager-config"}}
        pod = {"metadata": {"labels": pods}, "spec": {"containers": [main], "volumes": [volume]}}
        deployment = {"selector": {"matchLabels": pods}, "template": pod}
        group = "visibility.kueue.x-k8s.io"
        visibility = self.calling("") | {"group": group, "version": "v1beta1"}
        del visibility["service"]["path"]
        visibility |= {
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 1,
            "versionPriority": 1,
        }
        service = {"type": "ExternalName", "externalName": "localhost", "selector": pods}
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": MANAGER, "namespace": NAMESPACE}],
        }
        gathers = {"clusterRoleSelectors": [{"matchLabels": {"batch-admin": "true"}}]}
        items = [
            *self.definitions(),
            self.webhooks("Mutating", "mutate"),
            self.webhooks("Validating", "validate"),
            manifest("apps/v1", "Deployment", MANAGER, spec=deployment),
            manifest(
                "apiregistration.k8s.io/v1", "APIService", f"v1beta1.{group}", spec=visibility
            ),
            manifest(
                "v1",
                "ConfigMap",
                "kueue-manager-config",
                data={CONFIG_FILE: json.dumps(self.CONFIG)},
            ),
            manifest("v1", "Secret", "kueue-webhook-server-cert"),
            manifest("v1", "Service", SERVICE, spec=service),
            manifest("v1", "ServiceAccount", MANAGER),
            manifest(
                f"{RBAC}/v1", "ClusterRole", "kueue-batch-admin-role", aggregationRule=gathers
            ),
            manifest(f"{RBAC}/v1", "ClusterRoleBinding", "kueue-manager-rolebinding", **binding),
        ]
        for item in items:
            item["metadata"]["labels"] = {"app.kubernetes.io/name": "kueue", **pods}
        return items

    def install(self):
        chart = self.cluster.sandbox.dir / "kueue-chart"
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text("{apiVersion: v2, name: kueue, version: 0.0.0}")
        (chart / "templates/all.yaml").write_text("\n---\n".join(map(json.dumps, self.objects())))
        helm(self.system, "install", "kueue", chart, "--create-namespace")
        self.await_kinds()

    def stop(self):
        """Its webhooks have let the test's Jobs through. Now they are as dead as Kueue's."""
        self.scale(0)
        patch = json.dumps({"webhooks": [{"name": "job.kb.io", "failurePolicy": "Fail"}]})
        for kind in ("mutating", "validating"):
            name = f"{kind}webhookconfiguration/kueue-{kind}-webhook-configuration"
            self.cluster.kubectl("patch", name, "-p", patch)

    def create(self, *items):
        for item in items:
            item["metadata"]["finalizers"] = ["kueue.x-k8s.io/resource-in-use"] * (
                item["kind"] != "LocalQueue"
            )
        force(self.cluster, [item | {"apiVersion": self.api} for item in items])

    def submit(self, job, priority=0):
        name = job["metadata"]["name"]
        job["spec"]["suspend"] = True
        self.cluster.apply(job)
        stored = self.cluster.get("job", name)
        uid, template = stored["metadata"]["uid"], stored["spec"]["template"]
        for label in ("job-name", "controller-uid", "batch.kubernetes.io/controller-uid"):
            del template["metadata"]["labels"][label]
        spec = {
            "queueName": job["metadata"]["labels"][QUEUE_LABEL],
            "priority": priority,
            "podSets": [{"name": "main", "count": 1, "template": template}],
        }
        marks = {"kueue.x-k8s.io/job-uid": uid}
        workload = manifest(self.api, "Workload", f"job-{name}-00000", marks, spec=spec)
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}
        workload["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        self.create(workload)

    def write_status(self, job, manager="kueue-admission", **status):
        workload = manifest(
            self.api, "Workload", self.cluster.workload(job)["metadata"]["name"], status=status
        )
        force(
            self.cluster,
            [workload],
            "--subresource=status",
            f"--field-manager={manager}",
            "--force-conflicts",
        )

    def admit(self, job, **more):
        """`more` gives the reasons of further conditions."""
        since = self.cluster.get("job", job)["metadata"]["creationTimestamp"]
        conditions = [
            {
                "type": kind,
                "status": "True",
                "reason": reason,
                "message": "",
                "lastTransitionTime": since,
            }
            for kind, reason in (
                {"QuotaReserved": "QuotaReserved", "Admitted": "Admitted"} | more
            ).items()
        ]
        given = {
            "name": "main",
            "count": 1,
            "flavors": {"cpu": "default"},
            "resourceUsage": {"cpu": "1"},
        }
        admission = {"clusterQueue": "queue", "podSetAssignments": [given]}
        self.write_status(job, conditions=conditions, admission=admission)
        self.cluster.patch("job", job, {"spec": {"suspend": "Evicted" in more}})
