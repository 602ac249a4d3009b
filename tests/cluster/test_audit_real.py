"""The audit and reclaim under Kueue itself. docs/development.md says what MUSTER_PEER must hold."""

import json

from harness.audit import NOWHERE, audit, by_name, command, gpu_job, gpu_pod, gpu_queues, states
from harness.kinds import example, gpus_held
from harness.kueue import PEER, RealKueue, needs_peer
from harness.manifests import GPU, QUEUE_LABEL
from harness.sandbox import muster
from harness.waiting import eventually


def member_of_a_pair(name, **spec):
    pod = gpu_pod(name)
    pod["spec"] |= spec
    pod["metadata"]["labels"] = {QUEUE_LABEL: "queue", "kueue.x-k8s.io/pod-group-name": "pair"}
    pod["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
    return pod


@needs_peer("kueue", "manifests.yaml")
def test_strays_are_found_and_freed_with_nothing_of_muster_installed(bare):
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text())
    expected = {
        "train": "Running",
        "set": "Running",
        "a": "Partial",
        "lost": "Stray",
        "next": "Waiting",
    }

    with kueue.running():
        bare.apply(gpu_queues(12), gpu_job("train", 2, pods=2), gpu_job("lost", 4, NOWHERE))
        serving = example("statefulset", called="set")
        serving["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {GPU: 1}}
        bare.apply(serving, member_of_a_pair("a"), member_of_a_pair("b", **NOWHERE))
        eventually(lambda: gpus_held(bare), 12)
        bare.apply(gpu_job("next", 4), gpu_pod("debug"))
        eventually(lambda: states(audit(bare, "--grace=1s")), expected)
        eventually(lambda: audit(bare)["totals"][GPU]["running"], 8)
        report = audit(bare, "-A")
        assert (report["warnings"], report["queues"][0]["held"]) == ([], {GPU: 12})
        assert [each["name"] for each in report["unqueuedPods"]] == ["debug"]
        assert by_name(report)["next"]["requested"] == {GPU: 4}

        dump = bare.kubectl("get", "workloads.v1beta1.kueue.x-k8s.io,pods", "-ojson")
        saved = muster("audit", "-f-", "--grace=1s", "-ojson", input=dump)
        assert states(json.loads(saved.stdout)) == expected

        done = command(bare, "reclaim", "--yes", "--grace=1s")
        assert f"This frees {GPU}=4" in done.stdout
        eventually(bare.started, {"train", "next"})
        expected |= {"lost": "Inactive", "next": "Running"}
        eventually(lambda: states(audit(bare, "--grace=1s")), expected)

    assert states(audit(bare, "--strict")) == expected
