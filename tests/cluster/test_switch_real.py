"""Switching from and back to Kueue itself. docs/development.md says what MUSTER_PEER must hold."""

import json
import time

from bench.cluster.peer import free_port
from harness.cluster import is_true, state
from harness.containers import serving_deployment
from harness.helm import CHART, helm, load_all
from harness.kueue import MANAGER, PEER, RealKueue, force, needs_peer
from harness.machines import provisioning_check, provisioning_config
from harness.manifests import (
    QUEUE_LABEL,
    flavor,
    job,
    manifest,
    pod_spec,
    priority_class,
    queues,
)
from harness.sandbox import configuration, muster, run
from harness.switching import (
    command,
    doctor,
    on_one_node,
    placing_queues,
    reached_at,
    running_pods,
    serving_advertised,
    shadowing,
    waiting_order,
)
from harness.waiting import consistently, eventually

PREEMPTS = {"withinClusterQueue": "LowerPriority"}


def submit_in_order(cluster, *names):
    for name in names:
        cluster.apply(job(name))
        cluster.workload(name)
        # Kueue orders the Workloads of one second by their UIDs.
        time.sleep(1.1)


def gated_kinds():
    """Six pods in the queue "pods": a lone one, a group, a Deployment's and a StatefulSet's."""
    queued = {QUEUE_LABEL: "pods"}
    grouped = queued | {"kueue.x-k8s.io/pod-group-name": "pair"}
    size = {"kueue.x-k8s.io/pod-group-total-count": "2"}

    def parent(kind, replicas):
        labels = {"app": kind}
        template = {"metadata": {"labels": labels}, "spec": pod_spec(restartPolicy="Always")}
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        return manifest("apps/v1", kind, kind.lower(), queued, spec=spec)

    return [
        manifest("v1", "Pod", "lone", queued, spec=pod_spec()),
        *(manifest("v1", "Pod", name, grouped, size, spec=pod_spec()) for name in ("a", "b")),
        parent("Deployment", 1),
        parent("StatefulSet", 2),
    ]


def reserved(cluster, queue):
    return cluster.get("clusterqueue", queue)["status"]["reservingWorkloads"]


@needs_peer("kueue", "manifests.yaml")
def test_look_shadow_take_over_and_go_back(bare, tmp_path):
    kueue, port = RealKueue(bare), free_port()
    manifests = (PEER / "manifests.yaml").read_text()
    kueue.install(manifests)

    def install(code=0):
        return command(bare, "install", f"--advertise=localhost:{port}", code=code).stderr

    with kueue.running():
        bare.apply(
            flavor(), queues(cpu=2, preemption=PREEMPTS), queues("pods", cpu=9), queues("wide")
        )
        bare.apply(priority_class("high", 100))
        with shadowing(bare) as shadow:
            submit_in_order(bare, "old", "young", "first", "second")
            bare.apply(job("urgent", priority="high"), gated_kinds())
            eventually(bare.started, {"old", "urgent"})
            eventually(lambda: len(running_pods(bare)), 8)
            time.sleep(1)
            assert "agreed on 7 admissions and 1 victims; 0 differences" in shadow.finish()

        # A configuration under which muster must differ: it charges each cpu three times.
        tripled = {"transformations": [{"input": "cpu", "outputs": {"cpu": "2"}}]}
        other = tmp_path / "other.yaml"
        other.write_text(json.dumps(configuration(resources=tripled)))
        with shadowing(bare, f"--config={other}") as shadow:
            bare.apply(job("big", cpu=2, queue="wide"))
            name, _, ours = shadow.next_difference()
            assert name == "big" and ours.startswith("would keep it waiting")
        bare.finish("big")

        links = doctor(bare)
        assert links["Running jobs"].startswith("OK")
        assert "the configuration: health.healthProbeBindAddress" in links["Support"]
        assert "has replicas" in install(code=1)
        kueue.scale(0)
        assert "renews the Lease" in install(code=1)
        pods = running_pods(bare)

    install()
    with serving_advertised(bare, port):
        eventually(lambda: waiting_order(bare), ["young", "first", "second"])
        consistently(lambda: running_pods(bare), pods, seconds=4)
        assert reserved(bare, "pods") == 4
        assert doctor(bare)["CRDs"].startswith("OK")
        theirs = [each for each in load_all(manifests) if each["kind"].startswith("CustomResource")]
        force(bare, theirs, "--force-conflicts")
        assert "applied over muster's" in doctor(bare, code=1)["CRDs"]
        install()
        eventually(lambda: doctor(bare)["CRDs"].startswith("OK"))
        # muster finishes and evicts what Kueue admitted.
        bare.finish("urgent")
        eventually(bare.started, {"old", "young"})
        bare.patch_workload("old", {"spec": {"active": False}})
        eventually(bare.started, {"young", "first"})
        bare.apply(job("half", queue="wide", pods=2))
        bare.apply(manifest("v1", "Pod", "later", {QUEUE_LABEL: "pods"}, spec=pod_spec()))
        [pod, _] = eventually(lambda: len(found := bare.pods("half")) == 2 and found)
        bare.kubectl("annotate", "pod", pod["metadata"]["name"], "sandbox.muster.dev/run-time=0s")
        eventually(lambda: bare.workload("half")["status"]["reclaimablePods"])
        eventually(lambda: len(running_pods(bare)), 10)
        pods = running_pods(bare)
        command(bare, "uninstall", "--handover")

    kueue.install(manifests)
    with kueue.running():
        consistently(lambda: running_pods(bare), pods, seconds=8)
        bare.finish("young")
        eventually(bare.started, {"first", "second", "half"})
        assert is_true(bare.workload("young"), "Finished")
        bare.apply(job("whole", cpu=2, priority="high"))
        bare.patch_workload("half", {"spec": {"active": False}})
        eventually(bare.started, {"whole"})
        assert state(bare.workload("first"), "Evicted") == ("True", "Preempted")
        eventually(lambda: bare.workload("half")["status"].get("admission"), None)
        bare.kubectl("annotate", "pod", "later", "sandbox.muster.dev/run-time=0s")
        eventually(lambda: reserved(bare, "pods"), 4)


def replace_a_pod(cluster, name):
    """The new one is gated, and must be let onto the same node."""

    def nodes():
        running = [each for each in cluster.pods(name) if each["status"]["phase"] == "Running"]
        return {each["metadata"]["name"]: each["spec"]["nodeName"] for each in running}

    before = nodes()
    cluster.kubectl("delete", "pod", min(before))
    eventually(lambda: len(nodes().keys() - before.keys()), 1)
    assert list(nodes().values()) == list(before.values())


def request_of(cluster, name):
    def find():
        names = cluster.kubectl("get", "provisioningrequests", "-oname").split()
        return [each for each in names if f"/job-{name}-" in each]

    return eventually(find)[0]


def provision(cluster, request):
    done = {"type": "Provisioned", "status": "True", "reason": "Done", "message": ""}
    status = {"conditions": [done | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]}
    cluster.patch(*request.split("/"), {"status": status}, "--subresource=status")


@needs_peer("kueue", "manifests.yaml")
def test_placements_and_open_requests_for_nodes_pass_both_ways(bare):
    kueue, port = RealKueue(bare), free_port()
    manifests = (PEER / "manifests.yaml").read_text()
    ours = load_all(muster("install", "--dry-run").stdout)
    force(bare, [each for each in ours if "provisioningrequests." in each["metadata"]["name"]])
    kueue.install(manifests)
    checked = {"admissionChecks": [{"name": "nodes"}]}

    with kueue.running():
        bare.apply(
            placing_queues(2),
            flavor(),
            provisioning_config(provisioning_class="other.example.com"),
            provisioning_check(),
            queues(admissionChecksStrategy=checked),
        )
        with shadowing(bare) as shadow:
            bare.apply(on_one_node("theirs", pods=2), job("asked"), job("served"))
            provision(bare, request_of(bare, "served"))
            eventually(lambda: len(running_pods(bare)), 3)
            bare.apply(on_one_node("ours", pods=2))
            request = request_of(bare, "asked")
            time.sleep(1)
            assert "agreed on 3 admissions and 0 victims; 0 differences" in shadow.finish()
        links = doctor(bare)
        assert links["Running jobs"].startswith("OK") and "Job" not in links["Support"]
        kueue.scale(0)
    pods = running_pods(bare)

    command(bare, "install", f"--advertise=localhost:{port}")
    with serving_advertised(bare, port):
        provision(bare, request)
        bare.await_running("asked")
        assert running_pods(bare) > pods
        replace_a_pod(bare, "theirs")
        bare.finish("theirs")
        bare.apply(job("later"))
        request = request_of(bare, "later")
        eventually(lambda: len(running_pods(bare)), 4)
        pods = running_pods(bare)
        command(bare, "uninstall", "--handover")

    kueue.install(manifests)
    with kueue.running():
        provision(bare, request)
        bare.await_running("later")
        assert running_pods(bare) > pods
        replace_a_pod(bare, "ours")
        bare.patch_workload("ours", {"spec": {"active": False}})
        eventually(lambda: bare.workload("ours")["status"].get("admission"), None)
        assert "schedulingGates" not in bare.get("job", "ours")["spec"]["template"]["spec"]


@needs_peer("kueue", "chart")
def test_helm_takes_over_from_kueues_chart_with_objects_stored_as_v1beta1(bare):
    kueue, port = RealKueue(bare), free_port()
    system = kueue.system
    stopped = {"controllerManager": {"replicas": 0}}
    helm(system, "install", "kueue", PEER / "chart", "--create-namespace", values=stopped)
    kueue.install(helm(system, "get", "manifest", "kueue"), "--force-conflicts")
    older = [
        {"op": "replace", "path": f"/spec/versions/{index}/storage", "value": index == 0}
        for index in (0, 1)
    ]
    with kueue.running():
        for kind in ("workloads", "clusterqueues", "localqueues"):
            bare.kubectl(
                "patch", f"crd/{kind}.kueue.x-k8s.io", "--type=json", "-p", json.dumps(older)
            )
        bare.apply(flavor(), queues(cpu=1, cohortName="all"))
        submit_in_order(bare, "runs", "first", "second")
        bare.await_running("runs")
    pods = running_pods(bare)

    values = reached_at(port) | {"deploymentName": MANAGER, "takeOver": {"enabled": True}}
    helm(system, "install", "muster", CHART, "--take-ownership", values=values)
    with serving_deployment(system, MANAGER, port):
        eventually(lambda: waiting_order(bare), ["first", "second"])
        helm(system, "uninstall", "kueue")
        assert system.get("deployment", MANAGER)
        assert bare.get("clusterqueue", "queue")["spec"]["cohortName"] == "all"
        assert running_pods(bare) == pods
        bare.finish("runs")
        bare.await_running("first")
        handover = ("--reuse-values", "--set=uninstall.waitingJobs=Handover,takeOver.enabled=false")
        helm(system, "upgrade", "muster", CHART, *handover)
        pods = running_pods(bare)
        helm(system, "uninstall", "muster")

    helm(system, "install", "kueue", PEER / "chart", "--take-ownership", values=stopped)
    kueue.install(helm(system, "get", "manifest", "kueue"), "--force-conflicts")
    with kueue.running():
        assert running_pods(bare) == pods
        bare.finish("first")
        bare.await_running("second")


@needs_peer("kueuectl")
def test_kueuectl_works_against_muster(cluster):
    def kueuectl(*arguments):
        access = (f"--kubeconfig={cluster.sandbox.kubeconfig}", f"--namespace={cluster.namespace}")
        cache = f"--cache-dir={cluster.sandbox.dir}/state/kubectl-cache"
        return run(PEER / "kueuectl", *arguments, *access, cache).stdout

    def listed(*arguments):
        return [line.split() for line in kueuectl("list", *arguments).splitlines()[1:]]

    kueuectl("create", "resourceflavor", "default")
    kueuectl("create", "clusterqueue", "queue", "--nominal-quota=default:cpu=1")
    kueuectl("create", "localqueue", "queue", "--clusterqueue=queue")
    submit_in_order(cluster, "runs", "first", "second")
    cluster.await_running("runs")
    name = cluster.workload("runs")["metadata"]["name"]

    assert [row[0] for row in listed("resourceflavor")] == ["default"]
    eventually(lambda: listed("localqueue")[0][:4], ["queue", "queue", "2", "1"])
    assert listed("clusterqueue", "--active=true")[0][:3] == ["queue", "2", "1"]
    places = {row[2]: row[5:7] for row in listed("workload", "--status=pending")}
    assert places == {"first": ["PENDING", "0"], "second": ["PENDING", "1"]}
    assert listed("pods", "--for=job/runs")[0][0].startswith("runs-")
    assert "Admitted" in kueuectl("describe", "workload", name)

    kueuectl("stop", "workload", name)
    eventually(cluster.started, {"first"})
    kueuectl("resume", "workload", name)
    for kind in ("localqueue", "clusterqueue"):
        kueuectl("stop", kind, "queue")
        eventually(cluster.started, set())
        kueuectl("resume", kind, "queue")
        eventually(lambda: len(cluster.started()), 1)
    kueuectl("delete", "workload", name, "--yes")
    eventually(lambda: len(cluster.list("jobs")), 2)
