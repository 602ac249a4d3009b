"""A cluster with something for every view of the dashboard."""

from harness.audit import NOWHERE, QUICK, UNUSED, gpu_job, gpu_pod, gpu_workload
from harness.cluster import Cluster
from harness.manifests import GPU, KUEUE, cluster_queue, flavor, group, local_queue, manifest
from harness.sandbox import ROOT
from harness.waiting import eventually

OPTIONS = {
    "prometheus": True,
    "machines": True,
    "nodes": 24,
    "nodes_per_rack": 4,
    "racks_per_block": 3,
    "config": {
        "fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]},
        "metrics": {"enableClusterQueueResources": True},
    },
    "settings": {"audit": QUICK | {"grace": "5s"}, "autoscaler": {"mode": "Full"}},
}
# The cohort, the quota, and what it may borrow.
TEAMS = {
    "vision": ("research", 48, 16),
    "speech": ("research", 40, 0),
    "language": ("product", 64, 0),
    "robotics": ("product", 16, 0),
}
# The GPUs of each pod, the pods, and their load.
RUNNING = {
    "vision": {"detector": (8, 4, 96), "segmenter": (8, 2, 72), "depth": (4, 3, 41)},
    "speech": {"recognizer": (8, 2, 88), "voices": (2, 1, 35)},
    "language": {"pretrain": (8, 6, 99), "reward-model": (4, 2, 64), "evals": (2, 2, 22)},
    "robotics": {"grasping": (4, 2, 57)},
}


def placed(gpus):
    """Small pods get two racks, so that they split no node that a large one or the gang needs."""
    operator = "In" if gpus < 8 else "NotIn"
    racks = {"key": "sandbox.muster.dev/rack", "operator": operator, "values": ["r1", "r2"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [racks]}]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}


def limited(name, gpus, pods, load=85, minutes=90):
    limit = {"kueue.x-k8s.io/max-exec-time-seconds": str(60 * minutes)}
    simulate = {"gpu-utilization": str(load)}
    return gpu_job(name, gpus, placed(gpus), pods=pods, labels=limit, simulate=simulate)


def make_teams(cluster):
    cluster.apply(
        flavor("h100", nodeLabels={"nvidia.com/gpu.present": "true"}),
        [
            manifest(KUEUE, "Cohort", name, spec={"parentName": "company"})
            for name in ("research", "product")
        ],
        [manifest("v1", "Namespace", name) for name in TEAMS],
        [
            cluster_queue(
                name,
                groups=[
                    group(h100={GPU: {"nominalQuota": quota, "borrowingLimit": more}, "cpu": 99})
                ],
                cohortName=cohort,
                annotations={"muster.dev/budget-gpu-hours": str(500 * quota)},
            )
            for name, (cohort, quota, more) in TEAMS.items()
        ],
    )
    return {name: Cluster(cluster.sandbox, name) for name in TEAMS}


def start_a_gang(cluster):
    """Eight of its ten machines are up, and the last two never will be."""
    examples = ROOT / "examples/gang"
    cluster.kubectl("apply", "-f", examples / "queues.yaml")
    cluster.run("apply", "-f", examples / "machines.yaml", "-n", "openshift-machine-api")
    hang = "sandbox.muster.dev/hang=9,10"
    cluster.kubectl(
        "annotate", "machineset.machine.openshift.io/gpu", hang, "-nopenshift-machine-api"
    )
    cluster.run("apply", "-f", examples / "autoscaler.yaml", "-n", "openshift-machine-api")
    cluster.patch("clusterautoscaler", "default", {"spec": {"resourceLimits": None}})
    cluster.kubectl("apply", "-f", examples / "job.yaml")


def make_busy(cluster):
    teams = make_teams(cluster)
    start_a_gang(teams["robotics"])
    for name, team in teams.items():
        jobs = [limited(job, *shape) for job, shape in RUNNING[name].items()]
        team.apply(local_queue("queue", name), jobs)
    debug = gpu_pod("debug")
    debug["spec"] |= placed(1)
    teams["speech"].apply(gpu_job("notebook", 4, placed(4), simulate=UNUSED), debug)
    teams["robotics"].apply(gpu_job("misplaced", 8, NOWHERE))
    teams["language"].apply(gpu_workload("forgotten", 4))
    eventually(
        lambda: sum(each["status"]["admittedWorkloads"] for each in cluster.list("clusterqueues")),
        12,
    )
    teams["vision"].apply(limited("video-model", 8, 4), limited("sweep", 4, 2, minutes=20))
    teams["language"].apply(limited("long-context", 8, 2))
    teams["robotics"].apply(limited("locomotion", 8, 1))
    cluster.kubectl("annotate", "node", "node-24", "sandbox.muster.dev/xid=79")
    return teams
