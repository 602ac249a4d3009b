"""What the users submit. Each sort of job is a function from a name and chance to manifests."""

from harness.kinds import example
from harness.manifests import GPU, QUEUE_LABEL, container, job, manifest
from tests.soak.stored import JOB_LABEL, RACK

TEAMS = ["vision", "speech", "robotics"]
PYTORCH_JOB = example("pytorchjob")


def pod_spec(gpus, sleep, **fields):
    containers = [container(sleep=sleep, limits={GPU: gpus})]
    spec = {"restartPolicy": "Never", "containers": containers, "terminationGracePeriodSeconds": 3}
    return spec | {"automountServiceAccountToken": False} | fields


def batch_job(name, queue, *, gpus=1, sleep=1, pod=None, marks=None, **options):
    item = job(
        name, queue=queue, pod=pod_spec(gpus, sleep, **(pod or {})), backoffLimit=1000, **options
    )
    item["spec"]["template"]["metadata"]["annotations"] |= marks or {}
    return [item]


def short(name, chance):
    """A pod that is slow to stop shows quota that is given back too soon."""
    return batch_job(
        name,
        chance.choices(TEAMS, [5, 2, 3])[0],
        gpus=chance.choice([1, 2, 2, 4]),
        sleep=chance.choice([0, 0, 1, 3]),
        priority="high" if chance.random() < 0.15 else None,
        simulate={"termination-time": chance.choice(["0s", "1s", "2s"])},
    )


def wide(name, chance):
    """In two waves, so that it gives up some quota before it ends."""
    return batch_job(name, chance.choice(TEAMS), pods=2, completions=3)


def limited(name, chance):
    """The queue is strict, so a small one gets past a large one only by its time limit."""
    gpus, sleep, limit = chance.choice([(1, 0.5, 600), (1, 0.5, 600), (2, 4, 3600), (6, 1, 3600)])
    labels = {"kueue.x-k8s.io/max-exec-time-seconds": str(limit)}
    return batch_job(name, "backfill", gpus=gpus, sleep=sleep, labels=labels)


def racked(name, chance, sleep=3):
    return batch_job(
        name,
        "training",
        gpus=chance.choice([4, 8]),
        sleep=sleep,
        pods=2,
        completionMode="Indexed",
        priority=chance.choice([None, None, "high"]),
        marks={"kueue.x-k8s.io/podset-required-topology": RACK},
    )


def gang(name, chance):
    return batch_job(name, "gang", gpus=chance.choice([1, 2]), sleep=2, pods=chance.choice([2, 3]))


def idle(name, _):
    return batch_job(name, "notebooks", sleep="infinity", simulate={"gpu-utilization": "0"})


def stray(name, _):
    return batch_job(name, "notebooks", pod={"nodeSelector": {"nowhere": "true"}})


def busy(name, _):
    """It outlasts the policy's periods, and must be left alone."""
    return batch_job(name, "notebooks", sleep=15)


def pod(name, chance):
    labels = {QUEUE_LABEL: chance.choice(TEAMS), JOB_LABEL: name}
    return [manifest("v1", "Pod", name, labels, spec=pod_spec(1, chance.choice([0, 0, 1])))]


def group(name, chance):
    labels = {QUEUE_LABEL: chance.choice(TEAMS), JOB_LABEL: name}
    labels["kueue.x-k8s.io/pod-group-name"] = name
    marks = {"kueue.x-k8s.io/pod-group-total-count": "3"}
    return [
        manifest("v1", "Pod", f"{name}-{index}", labels, marks, spec=pod_spec(gpus, 1))
        for index, gpus in enumerate([1, 1, 2])
    ]


def pytorch(name, chance):
    """It gets no pods: the soak plays its operator."""
    metadata = {"name": name, "labels": {QUEUE_LABEL: chance.choice(TEAMS)}}
    roles = {
        role: {"replicas": 1, "template": {"spec": pod_spec(1, 1)}} for role in ("Master", "Worker")
    }
    return [PYTORCH_JOB | {"metadata": metadata, "spec": {"pytorchReplicaSpecs": roles}}]


def endless(name, chance):
    """These fill the cluster while it comes to rest, until the soak deletes them."""
    if chance.random() < 0.2:
        return racked(name, chance, sleep="infinity")
    return batch_job(name, chance.choice(TEAMS), gpus=chance.choice([3, 4, 6]), sleep="infinity")


# Of each 1,000. A Job with its pod costs the API server twice what the first two do.
MIX = {pytorch: 380, pod: 250, short: 280, limited: 35, racked: 15, group: 12, wide: 6, gang: 10}
MIX |= {idle: 4, stray: 4, busy: 4}
