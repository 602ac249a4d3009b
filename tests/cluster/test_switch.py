"""Switching from objects of Kueue's shape. test_switch_real.py does so from Kueue itself."""

import json
import time

import yaml

from bench.cluster.peer import free_port
from harness.cluster import is_true
from harness.containers import serving_deployment
from harness.helm import CHART, helm
from harness.kueue import MANAGER, StandIn, force
from harness.manifests import cluster_queue, flavor, job, local_queue, manifest, queues
from harness.sandbox import configuration
from harness.switching import (
    command,
    doctor,
    reached_at,
    running_pods,
    serving_advertised,
    shadowing,
    waiting_order,
)
from harness.waiting import eventually


def submit_three(kueue):
    kueue.submit(job("runs"))
    kueue.submit(job("first"))
    # Creation times have whole seconds.
    time.sleep(1)
    kueue.submit(job("second"))
    kueue.admit("runs")
    kueue.cluster.await_running("runs")


def assert_taken_over(kueue, pods, order):
    cluster, system = kueue.cluster, kueue.system
    eventually(lambda: waiting_order(cluster), order)
    adopted = next(yaml.safe_load_all(system.get("configmap", "muster")["data"]["config.yaml"]))
    assert adopted["waitForPodsReady"] == {"timeout": "42m"}
    assert adopted["featureGates"] == {"PartialAdmission": False}
    hooks = cluster.kubectl(
        "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-oname"
    )
    assert [name.split("/")[1] for name in hooks.split()] == ["muster"]
    account = f"--as=system:serviceaccount:kueue-system:{MANAGER}"
    assert cluster.kubectl("auth", "can-i", "get", "secrets", account, code=None) == "no\n"
    marks = cluster.get("crd", "workloads.kueue.x-k8s.io")["metadata"]["annotations"]
    assert marks["helm.sh/resource-policy"] == "keep"
    assert "aggregationRule" not in cluster.get("clusterrole", "kueue-batch-admin-role")

    def installed():
        kinds = "crds,apiservices,clusterroles,deployments,services,secrets,serviceaccounts"
        return {each["metadata"]["uid"] for each in system.list(kinds, "-lmuster.dev/installed")}

    before = installed()
    helm(system, "uninstall", "kueue")
    assert installed() == before
    assert system.list("configmaps", "-lapp.kubernetes.io/name=kueue") == []
    assert running_pods(cluster) == pods


def test_install_takes_over_objects_stored_as_v1beta1_and_hands_them_back(bare):
    kueue, port = StandIn(bare, "v1beta1"), free_port()
    kueue.install()
    kueue.create(flavor(), *queues(cpu=1, cohort="all"))
    submit_three(kueue)
    pods = running_pods(bare)

    def install(*flags, code=0):
        return command(bare, "install", f"--advertise=localhost:{port}", *flags, code=code).stderr

    # A tenant's ConfigMap is not taken for muster's, whatever its marks.
    marks = ({"muster.dev/installed": "true"}, {"muster.dev/adopted-from": "a/b"})
    bare.apply(
        manifest(
            "v1", "ConfigMap", "muster", *marks, data={"config.yaml": json.dumps(configuration())}
        )
    )
    assert f"scale deployment {MANAGER} --replicas=0" in install(code=1)
    kueue.stop()
    kueue.system.kubectl("label", "deployment", MANAGER, "argocd.argoproj.io/instance=kueue")
    assert "Stop Argo CD from managing Kueue" in install(code=1)
    owner = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "name": "default",
        "uid": bare.get("ns", "default")["metadata"]["uid"],
    }
    kueue.system.patch("deployment", MANAGER, {"metadata": {"ownerReferences": [owner]}})
    assert "put back by the operator of the Namespace default" in install(code=1)
    assert bare.list("crds", "-lmuster.dev/installed") == []
    assert "health.healthProbeBindAddress is unsupported" in install("--manager-stopped")

    with serving_advertised(bare, port):
        assert_taken_over(kueue, pods, ["first", "second"])
        assert (
            bare.get("clusterqueues.v1beta2.kueue.x-k8s.io", "queue")["spec"]["cohortName"] == "all"
        )
        # muster can take back an admission that was applied as v1beta1.
        bare.patch_workload("runs", {"spec": {"active": False}})
        eventually(bare.started, {"first"})
        assert "admission" not in bare.workload("runs")["status"]

        newer = StandIn(bare, "v1beta2")
        force(bare, newer.definitions(), "--force-conflicts")
        assert "applied over muster's" in doctor(bare, code=1)["CRDs"]
        assert "adopted from" in install()
        eventually(lambda: doctor(bare)["CRDs"].startswith("OK"))

        bare.apply(cluster_queue("other"), local_queue("other"), job("wide", queue="other", pods=2))
        [pod, _] = eventually(lambda: len(found := bare.pods("wide")) == 2 and found)
        bare.kubectl("annotate", "pod", pod["metadata"]["name"], "sandbox.muster.dev/run-time=0s")
        counts = eventually(lambda: bare.workload("wide")["status"]["reclaimablePods"])
        command(bare, "uninstall", "--handover")

    force(bare, newer.definitions())
    assert bare.started() == {"first", "wide"}
    # As Kueue applies a status: without the counts, which its webhook forbids it to lose.
    newer.write_status("wide", conditions=bare.workload("wide")["status"]["conditions"])
    status = bare.workload("wide")["status"]
    assert (status["reclaimablePods"], status.get("admission")) == (counts, None)


def test_after_a_look_and_a_shadow_helm_takes_over(bare, tmp_path):
    kueue, port = StandIn(bare, "v1beta2"), free_port()
    kueue.install()
    automated = {"clusters": ["east"], "quotaManagement": "Automated"}
    far = manifest("", "MultiKueueConfig", "far", spec=automated)
    kueue.create(flavor(), far, *queues(cpu=1, preemption={"withinClusterQueue": "LowerPriority"}))
    bare.apply(job("outside", queue=None))
    bare.await_running("outside")

    with shadowing(bare, "--patience=1h") as shadow:
        submit_three(kueue)
        kueue.admit("second")
        job_name, theirs, ours = shadow.next_difference()
        assert (job_name, theirs) == ("second", "admitted it to queue (main: 1 on default)")
        assert ours.startswith("would keep it waiting: ") and "cpu" in ours
        kueue.admit("second", Evicted="Preempted")
        assert shadow.next_difference() == ("second", "preempted it", "would let it run")
        assert "agreed on 1 admissions and 0 victims; 2 differences" in shadow.finish()
    kueue.write_status("second", accumulatedPastExecutionTimeSeconds=1)
    with shadowing(bare, "--patience=1s") as shadow:
        kueue.submit(job("urgent"), priority=9)
        wish = "would preempt it for default/job-urgent-00000"
        assert shadow.next_difference() == ("runs", "lets it run", wish)

    assert "would stop Job default/runs: Preempted" in doctor(bare, code=1)["Running jobs"]
    bare.patch_workload("urgent", {"spec": {"priority": -1}})
    links = doctor(bare)
    assert links["Running jobs"].startswith("OK")
    assert (
        "health.healthProbeBindAddress is unsupported" in links["Support"]
        and "MultiKueueConfig far" in links["Support"]
    )
    stricter = tmp_path / "all.yaml"
    stricter.write_text(json.dumps(configuration(manageJobsWithoutQueueName=True)))
    stops = doctor(bare, f"--config={stricter}", code=1)["Running jobs"]
    assert "Job default/outside" in stops and "runs" not in stops
    eventually(lambda: bare.pods("second"), [])
    pods = running_pods(bare)

    values = reached_at(port) | {"deploymentName": MANAGER}
    install = ("upgrade", "--install", "muster", CHART, "--take-ownership")
    assert "takeOver.enabled" in helm(kueue.system, *install, values=values, code=1)
    values["takeOver"] = {"enabled": True}
    assert "Kueue is live" in helm(kueue.system, *install, values=values, code=1)
    kueue.stop()
    helm(kueue.system, *install, values=values)
    with serving_deployment(kueue.system, MANAGER, port):
        assert_taken_over(kueue, pods, ["first", "second", "urgent"])
        # The adopted configuration outlives Kueue's ConfigMap.
        helm(kueue.system, "upgrade", "muster", CHART, values=values | {"takeOver": {}})
        assert "42m" in kueue.system.get("configmap", "muster")["data"]["config.yaml"]
        bare.finish("runs")
        eventually(bare.started, {"outside", "first"})
        assert is_true(bare.workload("runs"), "Finished")
