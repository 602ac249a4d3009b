"""`./dev demo` tells its story with real output, and leaves a sandbox that can be stopped."""

import json
import os
import re

import pytest

from harness.sandbox import MUSTER, ROOT, Sandbox, run


@pytest.fixture
def play(tmp_path):
    sandbox = Sandbox(tmp_path / "demo")
    env = {**os.environ, "MUSTER_BIN": str(MUSTER), "MUSTER_SANDBOX": str(sandbox.dir)}

    def shown(*story):
        """Each command that the story shows, with what follows it."""
        output = run(ROOT / "dev", "demo", *story, env=env, input="").stdout
        assert all(each["running"] for each in sandbox.components().values())
        assert output.rstrip().endswith(f"dashboard --kubeconfig {sandbox.kubeconfig}")
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", output, re.MULTILINE)

    yield shown
    sandbox.down()


def test_the_queueing_story(play):
    steps = play()

    def outputs(command):
        return [re.sub(" +", " ", text) for shown, text in steps if shown.startswith(command)]

    assert outputs("kubectl get crds")[0].count(".kueue.x-k8s.io") == 11
    assert outputs("kubectl get resourceflavors")[0].startswith("NAME AGE\non-demand")
    assert outputs("kubectl get clusterqueues")[0].startswith(
        "NAME COHORT PENDING WORKLOADS\nsample-jobs general 0"
    )
    assert outputs("kubectl get localqueues -A")[0].startswith(
        "NAMESPACE NAME CLUSTERQUEUE PENDING WORKLOADS ADMITTED WORKLOADS\n"
        "batch-jobs sample-queue sample-jobs 0 2"
    )
    no_flavor, both, third_waits, _, tune_waits, at_the_end = outputs("kubectl get workloads")
    assert no_flavor.startswith("Inadmissible: ") and "on-demand" in no_flavor
    assert both.startswith("NAME QUEUE RESERVED IN ADMITTED FINISHED AGE")
    assert both.count("sample-queue sample-jobs True") == 2
    assert re.search(r"job-third-\w+ sample-queue .*cpu", third_waits)
    assert re.search(r"job-tune-\w+ gpu-queue .*nvidia.com/gpu", tune_waits)
    assert at_the_end.count("True True") == 5
    assert outputs("kubectl get jobs")[-1].count("Complete") == 5

    busy, idle, gpus = outputs("kubectl get clusterqueue ")
    assert busy.startswith("cpu: 3\nmemory: 1524Mi\n")
    assert idle.startswith("cpu: 0\nmemory: 0\n")
    assert gpus.startswith("nvidia.com/gpu: 0\n")
    assert "sandbox env" in gpus and "sandbox down" in gpus
    assert "muster dashboard --kubeconfig" in gpus.splitlines()[-1]


def test_the_sharing_story(play):
    steps = [(shown, re.sub(" +", " ", text)) for shown, text in play("sharing")]
    borrowed, reclaimed, returned = (text for shown, text in steps if "custom-columns" in shown)
    assert "speech 0 0 0\nvision 16 8 0\n" in borrowed
    assert "speech 4 0 0\nvision 8 0 1\n" in reclaimed
    assert "speech 0 0 0\nvision 16 8 0\n" in returned
    during, after = (text for shown, text in steps if shown == "kubectl get jobs -A")
    assert (during.count("Suspended"), during.count("Running")) == (1, 2)
    assert (after.count("Complete"), after.count("Running")) == (1, 2)
    assert sum(text.count("InCohortReclamation: ") for _, text in steps) == 1


def test_the_gang_story(play):
    steps = [(shown, re.sub(" +", " ", text)) for shown, text in play("gang")]

    def outputs(command):
        return [text for shown, text in steps if shown.startswith(f"kubectl get {command}")]

    none, ten = outputs("pods")
    assert ("train-" in none, ten.count(" Running gpu-")) == (False, 10)
    waiting, ready = outputs("workloads")
    assert waiting.startswith("Pending: 8 of 10 nodes ready")
    assert ready.startswith("Ready: ")
    assert "Complete 10/10" in outputs("jobs")[0]
    assert ["gpu 8 8 8" in text for text in outputs("machinesets")] == [True, True]


def test_the_benchmark_reports_three_writes_per_job():
    env = {**os.environ, "MUSTER_BIN": str(MUSTER)}
    figures = json.loads(run(ROOT / "dev", "bench", "--jobs=40", "-ojson", env=env).stdout)
    assert figures["muster"]["Workload and Job writes per Job"] == 3
    assert figures["muster"]["Conflicts (% of all writes)"] < 1


def test_a_backlog_is_explained_and_left_alone_and_a_reclaim_evicts_no_more_than_it_must():
    env = {**os.environ, "MUSTER_BIN": str(MUSTER)}
    small = ("--scenario=backlog", "--scenario=reclaim", "--jobs=150", "-ojson")
    figures = json.loads(run(ROOT / "dev", "bench", *small, env=env).stdout)["muster"]
    assert figures["Backlog: Workloads that say why they wait"] == 150
    assert figures["Backlog: writes while idle"] == 0
    assert figures["Backlog: writes after one Job ends"] < 15
    assert figures["Reclaim: evictions beyond those needed"] == 0


def test_the_pod_benchmark_reports_one_write_per_pod():
    env = {**os.environ, "MUSTER_BIN": str(MUSTER)}
    small = ("--group=100", "--pods=100", "-ojson")
    figures = json.loads(run(ROOT / "dev", "bench", "pods", *small, env=env).stdout)
    assert figures["muster"]["Writes to pods, per pod of the group"] == 1


def test_the_audit_story(play):
    steps = {shown: re.sub(" +", " ", text) for shown, text in play("audit")}
    audit = steps["muster audit -A"]
    assert "2 stray, 0 evicted and holding, 1 idle, 1 waiting" in audit
    assert "research debug - Running" in audit and "reported XID 79" in audit
    assert "nvidia.com/gpu 24 16 16 7 5 8\n" in audit
    assert "This would free nvidia.com/gpu=10" in steps["muster reclaim -A"]
    assert steps["muster reclaim -A --yes"].count(": Done\n") == 2
    jobs = steps["kubectl get jobs -n research"]
    assert "finetune Running" in jobs and "misplaced Suspended" in jobs
