"""Installing and uninstalling, with real Jobs in the cluster."""

import base64
import json
import re
import resource
import socket
import ssl
import subprocess

import pytest
import yaml

from harness.cluster import Cluster
from harness.kinds import EVERY_KIND, define, example, gated, gpu_queues
from harness.manifests import flavor, job, local_queue, manifest, queues
from harness.sandbox import MUSTER, ROOT, Sandbox, configuration, muster
from harness.switching import HOST, on_one_node, placing_queues
from harness.waiting import eventually

SECRET = ("secret", "kueue-webhook-server-cert")
WEBHOOKS = ("mutatingwebhookconfiguration", "muster")
ACCOUNT = "system:serviceaccount:kueue-system:kueue-controller-manager"


def test_a_dry_run_prints_the_manifests_without_a_cluster():
    def kinds(*flags):
        text = muster("install", "--dry-run", "--kubeconfig=/nonexistent", *flags).stdout
        return [each["kind"] for each in yaml.safe_load_all(text)]

    assert kinds().count("CustomResourceDefinition") == 12
    assert "Deployment" in kinds()
    assert "Deployment" not in kinds("--advertise=localhost:9443")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_the_config_map_holds_the_file_as_plain_text(tmp_path, encoding):
    text = "# Für alle\r\n" + yaml.safe_dump(configuration(namespace="ops"))
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    printed = muster("install", "--dry-run", "--config", tmp_path / "config.yaml").stdout
    [stored] = [each for each in yaml.safe_load_all(printed) if each["kind"] == "ConfigMap"]
    assert stored["data"]["config.yaml"] == text


def test_the_built_in_roles_show_why_a_job_waits(cluster):
    def may(user, action):
        return cluster.kubectl("auth", "can-i", *action.split(), f"--as={user}", code=None)

    for role in ("view", "edit", "admin"):
        cluster.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")
        eventually(lambda role=role: may(role, "list workloads"), "yes\n")
        assert may(role, "list localqueues") == "yes\n"
        assert may(role, "patch workloads") == "no\n"


def test_muster_runs_as_an_account_with_few_rights(cluster):
    cluster.apply(flavor(), queues(), job("a"))
    cluster.await_running("a")
    writes = cluster.sandbox.writes()
    assert {each["user"]["username"] for each in writes} == {ACCOUNT}
    assert [each["requestURI"] for each in writes if each["responseStatus"]["code"] == 403] == []
    for action in ("get secrets", "create pods", "create jobs", "create clusterrolebindings"):
        answer = cluster.kubectl("auth", "can-i", *action.split(), f"--as={ACCOUNT}", code=None)
        assert answer == "no\n", action


@pytest.mark.sandbox(api_only=True)
def test_the_named_roles_tell_users_from_administrators(cluster):
    rights = {
        "create jobs": {"user", "admin"},
        "list workloads": {"user", "admin"},
        "patch workloads": {"admin"},
        "create localqueues": {"admin"},
        "delete clusterqueues": {"admin"},
        "get /metrics": {"scraper"},
    }
    roles = {"user": "batch-user-role", "admin": "batch-admin-role", "scraper": "metrics-reader"}
    for user, role in roles.items():
        flags = (f"--clusterrole=kueue-{role}", f"--user={user}")
        cluster.kubectl("create", "clusterrolebinding", user, *flags)
        cluster.leftovers.append(f"clusterrolebinding/{user}")

    def allowed(action):
        ask = ("auth", "can-i", *action.split())
        return {
            user for user in roles if cluster.run(*ask, f"--as={user}", code=None).returncode == 0
        }

    for action, users in rights.items():
        eventually(lambda action=action: allowed(action), users)


def port_of(cluster):
    return cluster.sandbox.components()["muster"]["port"]


def install(cluster, *flags):
    flags = flags or [f"--advertise=localhost:{port_of(cluster)}"]
    return muster("install", "--kubeconfig", cluster.sandbox.kubeconfig, *flags).stderr


def uninstall(cluster, *flags, code=0):
    return muster("uninstall", "--kubeconfig", cluster.sandbox.kubeconfig, *flags, code=code).stderr


@pytest.mark.sandbox(api_only=True)
def test_installing_again_undoes_nothing_that_a_running_muster_has_set(cluster):
    def installed():
        secret = Cluster(cluster.sandbox, "kueue-system").get(*SECRET)
        return cluster.get(*WEBHOOKS)["webhooks"], secret["data"]

    cluster.apply(local_queue("default"))
    eventually(lambda: cluster.namespace in str(installed()[0]))
    cluster.sandbox.stop("muster")
    before = installed()
    assert ACCOUNT in str(before[0])
    install(cluster)
    assert installed() == before


@pytest.mark.sandbox(api_only=True)
def test_a_deleted_secret_is_replaced_and_served_without_a_restart(cluster):
    system = Cluster(cluster.sandbox, "kueue-system")
    old = system.get(*SECRET)["data"]["ca.crt"]
    system.delete(*SECRET)
    new = eventually(lambda: system.get(*SECRET)["data"]["ca.crt"])
    assert new != old

    def handshake():
        trust = ssl.create_default_context(cadata=base64.b64decode(new).decode())
        with socket.create_connection(("127.0.0.1", port_of(cluster))) as plain:
            try:
                trust.wrap_socket(
                    plain, server_hostname="kueue-webhook-service.kueue-system.svc"
                ).close()
            except ssl.SSLError:
                return False
        return True

    eventually(handshake)
    eventually(lambda: cluster.apply(flavor(), queues()), None)
    eventually(lambda: cluster.get("clusterqueues.v1beta1.kueue.x-k8s.io", "queue"))


@pytest.fixture
def own_cluster(tmp_path, sandboxes):
    """One Job runs and one waits."""
    sandboxes.discard()
    with Sandbox(tmp_path / "sandbox", api_only=True) as sandbox:
        cluster = Cluster(sandbox)
        cluster.apply(flavor(), queues(cpu=1), job("runs"))
        eventually(cluster.started, {"runs"})
        cluster.apply(job("waits"))
        cluster.await_waiting("waits")
        yield cluster


def test_someone_elses_crd_is_neither_replaced_nor_purged(tmp_path):
    names = {
        "requests": "provisioningrequests.autoscaling.x-k8s.io",
        "limits": "clusterautoscalers.autoscaling.openshift.io",
        "bounds": "machineautoscalers.autoscaling.openshift.io",
    }
    with Sandbox(tmp_path / "sandbox", api_only=True, replicas=0) as sandbox:
        cluster = Cluster(sandbox)
        access = ("--kubeconfig", sandbox.kubeconfig)
        install = ("install", *access, "--advertise=localhost:9443")
        scaling = ("--config", ROOT / "examples/gang/settings.yaml")

        def short_names():
            found = {each["metadata"]["name"]: each["spec"] for each in cluster.list("crds")}
            return {
                key: found[crd]["names"]["shortNames"] for key, crd in names.items() if crd in found
            }

        def may_scale():
            question = ("auth", "can-i", "patch", "nodes", f"--as={ACCOUNT}")
            return cluster.kubectl(*question, code=None) == "yes\n"

        printed = yaml.safe_load_all(muster(*install, *scaling, "--dry-run").stdout)
        [theirs] = [each for each in printed if each["metadata"]["name"] == names["limits"]]
        theirs["metadata"].pop("labels")
        theirs["spec"]["names"]["shortNames"] = ["theirs"]
        cluster.apply(theirs)
        muster(*install)
        assert (set(short_names()), may_scale()) == ({"requests", "limits"}, False)
        cluster.patch("crd", names["requests"], {"spec": {"names": {"shortNames": ["taken"]}}})

        muster(*install, *scaling)
        kept = {"requests": ["taken"], "limits": ["theirs"]}
        assert short_names() == kept | {"bounds": ["ma"]}
        eventually(may_scale)
        muster("uninstall", *access, "--purge")
        eventually(short_names, kept)


def test_uninstall_strands_no_job_and_no_object(own_cluster):
    cluster = own_cluster
    cluster.apply(job("stopped"))
    cluster.patch_workload("stopped", {"spec": {"active": False}})
    assert "1 job waits" in uninstall(cluster, code=1)
    assert "--release" in uninstall(cluster, "--purge", code=1)

    cluster.apply(manifest("v1", "ConfigMap", "copy", {"muster.dev/installed": "true"}))
    assert "default/copy" in uninstall(cluster, "--release", code=1)
    cluster.delete("configmap", "copy")

    ready = {"capacity": {"cpu": 1, "pods": 1}, "conditions": [{"type": "Ready", "status": "True"}]}
    cluster.apply(
        manifest("v1", "Node", "a", {HOST: "a", "kubernetes.io/os": "linux"}, status=ready)
    )
    cluster.patch("node", "a", {"spec": {"taints": None}})
    cluster.apply(placing_queues(1), on_one_node("placed"))
    eventually(cluster.started, {"runs", "placed"})
    [warning] = re.findall("Warning: .*", uninstall(cluster, "--release"))
    assert "Job default/placed was placed by topology" in warning
    assert cluster.started() == {"runs", "waits", "placed"}
    kinds = "clusterroles,clusterrolebindings,roles,rolebindings,sa,cm,secrets,services"
    assert cluster.list(f"{kinds},{WEBHOOKS[0]}", "-A", "-lapp.kubernetes.io/name=muster") == []
    assert cluster.get("clusterqueues.v1beta1.kueue.x-k8s.io", "queue")
    cluster.apply(job("later"))
    cluster.kubectl("delete", "workloads,clusterqueues,resourceflavors", "--all", "--timeout=30s")

    uninstall(cluster, "--purge")
    assert cluster.list("crds") == []
    access = ("--kubeconfig", cluster.sandbox.kubeconfig)
    assert "muster install" in muster("run", *access, "--listen=127.0.0.1:0", code=1).stderr


def test_a_handover_leaves_the_queues_as_they_are_for_the_next_controller(own_cluster):
    cluster = own_cluster
    port = port_of(cluster)
    uninstall(cluster, "--handover")
    assert cluster.started() == {"runs"}
    assert cluster.get("clusterqueue", "queue")["metadata"]["finalizers"]
    assert {crd["spec"]["conversion"]["strategy"] for crd in cluster.list("crds")} == {"None"}

    system = Cluster(cluster.sandbox, "kueue-system")
    system.kubectl(
        "label", "namespace", "kueue-system", "pod-security.kubernetes.io/enforce=restricted"
    )
    settings = cluster.sandbox.dir / "settings.yaml"
    settings.write_text("{apiVersion: muster.dev/v1alpha1, kind: Settings}")
    install(cluster, "--image=example.com/muster:1", f"--config={settings}")
    assert "the defaults replace" in install(cluster, "--manager-stopped")
    assert "the defaults replace" not in install(cluster, "--manager-stopped")
    template = system.get("deployment", "muster")["spec"]["template"]
    assert template["spec"]["containers"][0]["image"] == "example.com/muster:1"
    assert template["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"] > 0
    assert "runAsUser" not in template["spec"]["securityContext"]
    quota = system.get("resourcequota", "muster")["spec"]
    [scope] = quota["scopeSelector"]["matchExpressions"]
    assert scope["values"] == [template["spec"]["priorityClassName"]]
    system.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": template["spec"]}
    )

    install(cluster, f"--advertise=localhost:{port}")
    assert system.list("deployments,resourcequotas") == []
    assert system.get("service", "kueue-webhook-service")["spec"]["type"] == "ExternalName"


def test_a_person_who_runs_muster_does_not_bypass_the_queue(own_cluster):
    cluster, port = own_cluster, port_of(own_cluster)
    cluster.sandbox.stop("muster")
    flags = (f"--kubeconfig={cluster.sandbox.kubeconfig}", f"--listen=127.0.0.1:{port}")
    with subprocess.Popen(["prlimit", "--nofile=1024:4096", MUSTER, "run", *flags]) as process:
        try:
            eventually(lambda: "fieldManager" in str(cluster.get(*WEBHOOKS)["webhooks"]))
            assert resource.prlimit(process.pid, resource.RLIMIT_NOFILE) == (4096, 4096)
            text = json.dumps(job("mine"))
            made = cluster.kubectl("create", "-f-", "-ojsonpath={.spec.suspend}", input=text)
            assert made == "true"
            cluster.patch("clusterqueue", "queue", {"spec": queues(cpu=3)[0]["spec"]})
            eventually(cluster.started, {"runs", "waits", "mine"})

            # Its rights outlast the uninstall, so only losing the Lease can stop it.
            cluster.apply(job("last"))
            uninstall(cluster, "--release")
            assert process.wait(timeout=60) == 1
            assert "last" in cluster.started()
        finally:
            process.kill()


def test_releasing_lifts_every_gate_and_finalizer_and_starts_every_kind(tmp_path, sandboxes):
    sandboxes.discard()
    with Sandbox(tmp_path / "sandbox", api_only=True, **EVERY_KIND) as sandbox:
        cluster = Cluster(sandbox)
        define(cluster, example("jobset"))
        cluster.apply(gpu_queues(1), example("pod", called="runs"))
        eventually(lambda: gated(cluster.get("pod", "runs")), False)
        cluster.apply(example("pod"), example("pod-group"), example("jobset"))
        assert "3 jobs wait" in uninstall(cluster, code=1)

        uninstall(cluster, "--release")
        left = [(gated(pod), pod["metadata"].get("finalizers")) for pod in cluster.list("pods")]
        assert left == [(False, None)] * 3
        assert cluster.get("jobset", "jobset")["spec"]["suspend"] is False
