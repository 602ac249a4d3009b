"""Measures `muster audit` on JSON dumps, beside jq, and on a real API server."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.audit import population
from bench.cluster.api import BenchError
from bench.cluster.bed import Bed, fresh_bed, output_of, progress
from bench.cluster.command import program_under_test
from bench.cluster.peer import read_manifests
from bench.cluster.report import Figures, table
from bench.cluster.storage import store_all

ASKS_FOR_GPUS = """select(any(.spec.podSets[].template.spec.containers[].resources.limits // {};
    keys[] | startswith("nvidia.com/")))"""
LIST_WITH_JQ = f"jq -r '.items[] | {ASKS_FOR_GPUS} | .metadata.name' workloads.json"
STRAYS_WITH_JQ = f"""jq '[.items[] | select(.status.phase == "Running")
    | {{key: .metadata.ownerReferences[0].uid, value: true}}] | from_entries' pods.json |
  jq -r --slurpfile live /dev/stdin '.items[] | {ASKS_FOR_GPUS}
    | [.status.conditions[] | select(.status == "True").type] as $is
    | select(($is | index("Admitted")) and ($is | index("Finished") | not))
    | select($live[0][.metadata.ownerReferences[0].uid] | not) | .metadata.name' workloads.json"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    workloads: frozenset[str]
    progress_lines: int


def best_run(folder: Path, *command: str | Path, of: int = 3) -> Run:
    runs = []
    for _ in range(of):
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            began = time.monotonic()
            child = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            seconds = time.monotonic() - began
        told = (folder / "err").read_text()
        if child.returncode != 0:
            raise BenchError(f"{command[0]} failed: {told[:2000]}")
        with (folder / "out").open() as lines:
            names = frozenset(name for line in lines for name in re.findall(r"job-train-\d+", line))
        runs.append(Run(seconds, usage.ru_maxrss / 1024, names, told.count("Read ")))
    return min(runs, key=lambda run: run.seconds)


def measure_dumps(muster: Path, count: int) -> dict[str, Figures]:
    if not shutil.which("jq"):
        raise BenchError("jq is not installed")
    columns = {}
    with tempfile.TemporaryDirectory(prefix="muster-bench-") as name:
        folder = Path(name)
        progress("Writing the dumps")
        population.dump(population.workloads(count), folder / "workloads.json")
        population.dump(population.pods(count), folder / "pods.json")
        for title, view, files, pipeline in (
            ("strays", "--strays", ["workloads.json", "pods.json"], STRAYS_WITH_JQ),
            ("list", "--workloads", ["workloads.json"], LIST_WITH_JQ),
        ):
            progress(f"Timing muster audit {view}, and jq")
            ours = best_run(folder, muster, "audit", view, "-f", *files)
            theirs = best_run(folder, "sh", "-c", pipeline)
            if ours.workloads != theirs.workloads:
                raise BenchError(f"muster and jq list different Workloads for {view}")
            columns[title] = {
                "Dumps (MiB)": sum((folder / file).stat().st_size for file in files) / 2**20,
                "Workloads listed": len(ours.workloads),
                "muster (s)": ours.seconds,
                "jq (s)": theirs.seconds,
                "Times as fast": theirs.seconds / ours.seconds,
                "muster's peak memory (MiB)": ours.peak_mib,
                "jq's peak memory (MiB)": theirs.peak_mib,
            }
    return columns


def define_kinds(bed: Bed, muster: Path) -> None:
    """With no controller, and so with no conversion."""
    file = bed.scratch / "manifests.yaml"
    file.write_text(output_of(muster, "install", "--dry-run"))
    kinds = [
        item for item in read_manifests(bed, file) if item["kind"] == "CustomResourceDefinition"
    ]
    for kind in kinds:
        kind["spec"].pop("conversion", None)
    bed.kubectl(
        "create", "-f", "-", feed=json.dumps({"apiVersion": "v1", "kind": "List", "items": kinds})
    )
    bed.kubectl("wait", "crds", "--all", "--for=condition=Established", "--timeout=2m")


def lists_served(bed: Bed) -> float:
    text = bed.kubectl("get", "--raw", "/metrics")
    return sum(
        map(
            float,
            re.findall(r'^apiserver_request_total\{.*verb="LIST".*\} (\S+)$', text, re.MULTILINE),
        )
    )


def measure_live(muster: Path, count: int) -> dict[str, Figures]:
    with fresh_bed(muster, with_muster=False) as bed:
        define_kinds(bed, muster)
        store_all(bed, "Workloads", population.workloads(count))
        store_all(bed, "Jobs", population.jobs(count))
        store_all(bed, "pods", population.pods(count))
        kubeconfig = bed.scratch / "kubeconfig.json"
        kubeconfig.write_text(json.dumps(bed.kubeconfig))
        progress("Timing muster audit -A -o json")
        before = lists_served(bed)
        flags = ("-A", "-ojson", f"--kubeconfig={kubeconfig}")
        run = best_run(bed.scratch, muster, "audit", *flags, of=1)
        if len(run.workloads) != count:
            raise BenchError(f"the audit lists {len(run.workloads)} of {count} Workloads")
        with (bed.scratch / "out").open() as lines:
            running = sum('"state":"Running"' in line and '"Present"' in line for line in lines)
        if running != sum(population.state_of(index) == "Running" for index in range(count)):
            raise BenchError(f"the audit finds {running} running Jobs, which is wrong")
        return {
            "live": {
                "Time (s)": run.seconds,
                "Peak memory (MiB)": run.peak_mib,
                "List requests": lists_served(bed) - before,
                "Lines of progress": run.progress_lines,
            }
        }


def main() -> None:
    parts = {"dumps": measure_dumps, "live": measure_live}
    parser = argparse.ArgumentParser(prog="./dev bench audit", description=__doc__)
    parser.add_argument(
        "--workloads", type=int, default=20000, help="with 2.5 pods to each (default: 20000)"
    )
    parser.add_argument("--only", choices=list(parts), help="one of the two halves")
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if arguments.workloads < 40:
        parser.error("--workloads must be at least 40")
    with program_under_test() as muster:
        for name in [arguments.only] if arguments.only else parts:
            columns = parts[name](muster, arguments.workloads)
            print(
                json.dumps(columns) if arguments.output == "json" else table(columns) + "\n",
                flush=True,
            )


if __name__ == "__main__":
    main()
