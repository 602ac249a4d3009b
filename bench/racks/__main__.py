"""Measures how fast a deep queue of gangs drains onto racks, with fair sharing and a topology."""

import argparse
import json
import os
import signal
import sys
import time
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import CONFIGURATION, Bed, fresh_bed, progress, retry
from bench.cluster.load import JOBS, KUEUE, SUBMITTERS, await_started, submit
from bench.cluster.meter import await_quiet
from bench.cluster.report import Figures, table

GPU = "nvidia.com/gpu"
LEVELS = ["block", "rack", "kubernetes.io/hostname"]
NODES_PER_RACK = 20
RACKS_PER_BLOCK = 13
QUEUES = 20
GANG_SIZES = (1, 1, 2, 4)


def make_node(number: int) -> Json:
    name, rack = f"node-{number:04}", number // NODES_PER_RACK
    labels = dict(zip(LEVELS, (f"b{rack // RACKS_PER_BLOCK}", f"r{rack}", name), strict=True))
    room = {GPU: "8", "pods": "110"}
    ready = [{"type": "Ready", "status": "True"}]
    return {
        "metadata": {"name": name, "labels": labels | {"pool": "gpu"}},
        "status": {"capacity": room, "allocatable": room, "conditions": ready},
    }


def make_gang(number: int) -> Json:
    container = {"name": "main", "image": f"trainer:{number}", "resources": {"limits": {GPU: "8"}}}
    template = {
        "metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": "rack"}},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }
    metadata = {"name": f"gang-{number}", "labels": {"kueue.x-k8s.io/queue-name": "team-0"}}
    size = GANG_SIZES[number % len(GANG_SIZES)]
    return {"metadata": metadata, "spec": {"parallelism": size, "template": template}}


def create_queues(api: Api, nodes: int) -> None:
    """The first is on hold, and borrows from the others."""

    def create(path: str, kind: str, name: str, spec: Json) -> None:
        item = {"apiVersion": KUEUE.removeprefix("/apis/"), "kind": kind, "spec": spec}
        item["metadata"] = {"name": name}
        retry(f"the {kind} to be accepted", partial(api.create, f"{KUEUE}/{path}", item))

    create("topologies", "Topology", "dc", {"levels": [{"nodeLabel": each} for each in LEVELS]})
    # No kubelet is there to take the taint off a new Node.
    flavor = {"nodeLabels": {"pool": "gpu"}, "tolerations": [{"operator": "Exists"}]}
    create("resourceflavors", "ResourceFlavor", "gpu", flavor | {"topologyName": "dc"})
    quota = {"name": "gpu", "resources": [{"name": GPU, "nominalQuota": 8 * nodes // QUEUES}]}
    for number in range(QUEUES):
        queue = {
            "cohortName": "all",
            "namespaceSelector": {},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": [GPU], "flavors": [quota]}],
            "stopPolicy": "None" if number else "Hold",
        }
        create("clusterqueues", "ClusterQueue", f"team-{number}", queue)
    create("namespaces/default/localqueues", "LocalQueue", "team-0", {"clusterQueue": "team-0"})


def measure(bed: Bed, nodes: int, gangs: int) -> Figures:
    api = bed.api
    progress(f"Creating {nodes} nodes and {gangs} Jobs")
    create_queues(api, nodes)
    with ThreadPool(SUBMITTERS) as pool:
        pool.map(lambda number: api.create("/api/v1/nodes", make_node(number)), range(nodes))
        pool.map(lambda number: submit(api, make_gang(number)), range(gangs))
    await_quiet(api)

    version = api.get(JOBS)["metadata"]["resourceVersion"]
    muster = bed.processes["muster"]
    cpu_before, began = muster.cpu_seconds(), time.monotonic()
    api.patch(f"{KUEUE}/clusterqueues/team-0", {"spec": {"stopPolicy": "None"}})
    await_started(api, version, gangs)
    seconds = time.monotonic() - began
    for workload in api.get(f"{KUEUE}/workloads")["items"]:
        if "topologyAssignment" not in workload["status"]["admission"]["podSetAssignments"][0]:
            raise BenchError("a Job started without a placement, so there is nothing to measure")
    return {
        "Until all have started (s)": seconds,
        "Admissions a minute": gangs / seconds * 60,
        "CPU (s)": muster.cpu_seconds() - cpu_before,
        "Peak memory (MiB)": muster.peak_mib(),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench racks", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1300, help="of 8 GPUs (default: 1300)")
    parser.add_argument("--gangs", type=int, default=536, help="waiting Jobs (default: 536)")
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if not 0 < arguments.gangs <= (arguments.nodes - NODES_PER_RACK) * 0.45:
        parser.error("--gangs must be at least 1, and few enough for all to fit the nodes")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
    configuration = CONFIGURATION | {"fairSharing": {"preemptionStrategies": strategies}}
    try:
        muster = Path(os.environ["MUSTER_BIN"])
        with fresh_bed(muster, with_muster=True, configuration=configuration) as bed:
            columns = {"muster": measure(bed, arguments.nodes, arguments.gangs)}
    except (BenchError, OSError, KeyboardInterrupt) as error:
        progress(f"bench: {str(error) or 'interrupted'}")
        return 1
    print(json.dumps(columns, indent=2) if arguments.output == "json" else table(columns))
    return 0


if __name__ == "__main__":
    sys.exit(main())
