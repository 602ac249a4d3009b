"""Backfill on a real API server, and `muster simulate` on its Workloads and on files."""

import json
import os
import tarfile
from datetime import datetime, timedelta

from harness.cluster import condition
from harness.manifests import cluster_queue, flavor, job, queues
from harness.sandbox import MUSTER, ROOT, muster, run
from harness.waiting import eventually

BACKFILL = {"muster.dev/backfill": "true"}
EXAMPLE = ROOT / "examples/backfill"


def limited(name, cpu, seconds):
    return job(name, cpu, labels={"kueue.x-k8s.io/max-exec-time-seconds": str(seconds)})


def simulate(*flags):
    return json.loads(muster("simulate", *flags, "--starts", "-ojson").stdout)["runs"]


def test_only_a_job_that_ends_in_time_passes_the_reservation(cluster, tmp_path):
    refusal = cluster.refusal(cluster_queue(annotations={"muster.dev/backfill": "on"}))
    assert 'must be "true" or "false"' in refusal
    cluster.apply(flavor(), queues(cpu=4, annotations=BACKFILL), limited("old", 2, 3600))
    cluster.await_running("old")
    for each in (limited("big", 4, 600), limited("long", 2, 7200), limited("short", 1, 1800)):
        cluster.apply(each)
        cluster.workload(each["metadata"]["name"])
    cluster.await_running("short")
    admitted = condition(cluster.workload("old"), "Admitted")["lastTransitionTime"]
    due = datetime.fromisoformat(admitted) + timedelta(hours=1)
    reserved = f"{due:%Y-%m-%dT%H:%M:%SZ}"
    assert f"a start reserved for {reserved}" in cluster.await_waiting("big")
    assert "is reserved for an earlier Workload" in cluster.await_waiting("long")
    assert "max-exec-time-seconds" in cluster.refusal(limited("short", 1, 7200))

    larger = tmp_path / "larger.json"
    larger.write_text(json.dumps(cluster_queue(cpu=9, annotations=BACKFILL)))
    access = f"--kubeconfig={cluster.sandbox.kubeconfig}"
    now, changed = simulate(access, "--snapshot", "--compare", larger)
    assert [(each["name"].split("-")[1], each["start"]) for each in now["starts"]] == [
        ("big", reserved),
        ("long", f"{due + timedelta(minutes=10):%Y-%m-%dT%H:%M:%SZ}"),
    ]
    assert [each["waitSeconds"] for each in changed["starts"]] == [0, 0]

    cluster.finish("short")
    cluster.finish("old")
    eventually(cluster.started, {"big"})
    [replayed] = simulate(access, "--replay")
    assert replayed["total"]["jobs"] == 4 and replayed["total"]["neverStarted"] == 0


def test_the_example_starts_its_large_job_sooner_with_backfill(tmp_path):
    files = ["-f", EXAMPLE / "queues.yaml", "--compare", EXAMPLE / "backfill.yaml"]
    report = tmp_path / "report.html"
    runs = simulate(*files, "--trace", EXAMPLE / "jobs.csv", "--html", report)
    starts = [{each["name"]: each["start"][11:16] for each in run["starts"]} for run in runs]
    assert [each["pretrain"] for each in starts] == ["17:30", "11:00"]
    assert [each["eval-2"] for each in starts] == ["10:00", "10:00"]
    assert report.read_text().count("<svg") == 4

    broken = "submit;duration;gpus\n0;60;1\n0;soon;1\n"
    refused = muster("simulate", *files, "--trace=-", input=broken, code=2)
    assert "stdin: row 3, duration" in refused.stderr and not refused.stdout


def test_the_benchmark_compares_the_three_ways_to_queue(tmp_path):
    # A quota of 16 GPUs. The second job needs them all, and the third outlasts the first.
    rows = ["a,0,3600,8", "b,60,3600,16", "c,1800,7200,8", "d,10500,600,1"]
    (tmp_path / "tiny.csv").write_text(
        "\n".join(["job_id,submission_time,duration,num_gpu", *rows])
    )
    with tarfile.open(tmp_path / "traces.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "tiny.csv", "tiny.csv")
    env = os.environ | {"MUSTER_BIN": str(MUSTER)}
    flags = ["--jobs=200", "--seeds=1", "--speed-jobs=200", f"--itp={archive.name}", "-ojson"]
    tables = json.loads(run(ROOT / "dev", "bench", "backfill", *flags, env=env).stdout)
    tiny = tables["ITP tiny, 4 jobs on 16 GPUs"]
    waits = {way: round(each["Large jobs, worst wait (h)"] * 60) for way, each in tiny.items()}
    assert waits == {"StrictFIFO": 59, "BestEffortFIFO": 149, "Backfill": 59}
    overloaded = tables["Generated, load 1.1"]
    assert overloaded["Backfill"]["Utilisation (%)"] > overloaded["StrictFIFO"]["Utilisation (%)"]
