"""Kueue itself as a worker. docs/development.md says what MUSTER_PEER must hold."""

import pytest

from harness.cluster import Cluster, condition, is_true, state
from harness.fleet import (
    DISPATCHING,
    await_worker,
    dispatch_check,
    kubeconfig_of,
    names,
    phases,
    store_kubeconfig,
    worker_cluster,
)
from harness.kinds import set_active, workload_of
from harness.kueue import PEER, RealKueue, needs_peer
from harness.manifests import KUEUE, flavor, job, manifest, priority_class, queues
from harness.sandbox import Sandbox
from harness.waiting import eventually
from test_switch_real import PREEMPTS, gated_kinds

FRAMEWORKS = ["batch/job", "pod", "deployment", "statefulset"]
KINDS = "jobs,deployments,statefulsets,pods"


@pytest.fixture
def manager(tmp_path, bare):
    config = {"integrations": {"frameworks": FRAMEWORKS}}
    with Sandbox(tmp_path / "manager", config, nodes=0) as sandbox:
        yield Cluster(sandbox)


@needs_peer("kueue", "manifests.yaml")
def test_a_worker_may_run_kueue(manager, bare):
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text())
    with kueue.running():
        common = [flavor(), priority_class("high", 100)]
        bare.apply(common, queues(cpu=1, preemption=PREEMPTS), queues("pods", cpu=9))
        store_kubeconfig(manager, "east", kubeconfig_of(bare))
        listed = manifest(KUEUE, "MultiKueueConfig", "workers", spec={"clusters": ["east"]})
        manager.apply(common, worker_cluster("east"), listed, dispatch_check())
        manager.apply(queues(cpu=9, **DISPATCHING), queues("pods", cpu=9, **DISPATCHING))
        await_worker(manager, "east")
        eventually(lambda: state(manager.get("clusterqueue", "pods"), "Active"), ("True", "Ready"))

        manager.apply(job("low"))
        eventually(lambda: manager.get("job", "low")["status"]["ready"], 1)
        manager.apply(job("urgent", priority="high"))
        bare.await_running("urgent")
        evicted = eventually(lambda: condition(manager.workload("low"), "LastEviction"))
        assert "Evicted on east" in evicted["message"]
        bare.end_pods("urgent")
        manager.await_complete("urgent")
        bare.await_running("low")
        set_active(manager, manager.workload("low"), False)
        eventually(lambda: names(bare, f"workloads,{KINDS}"), set())
        eventually(lambda: manager.usage(field="flavorsReservation"), {})

        manager.apply(gated_kinds())
        eventually(lambda: list(phases(bare).values()), ["Running"] * 6)
        bare.kubectl("annotate", "pods", "lone", "a", "b", "sandbox.muster.dev/run-time=0s")
        for name in ("lone", "a"):
            eventually(lambda name=name: is_true(workload_of(manager, name), "Finished"))
        manager.kubectl("delete", KINDS, "--all", "--wait=false")
        eventually(lambda: names(bare, f"workloads,{KINDS}"), set())
        eventually(lambda: names(manager, "workloads"), set())
