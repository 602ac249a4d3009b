"""Each fault strikes, lasts a while, is undone, and returns whether it met anything."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

from harness.sandbox import muster
from tests.soak import scene
from tests.soak.api import OWN_NAMESPACE
from tests.soak.jobs import TEAMS, gang

QUEUES = "/apis/kueue.x-k8s.io/v1beta2/clusterqueues"


def linger(chance, least=1, most=5):
    time.sleep(chance.uniform(least, most))


def kill(bed, chance, component):
    struck = bed.signal(component, signal.SIGKILL)
    linger(chance, 0.2, 3)
    bed.revive(component)
    return struck


def freeze(bed, chance, component, most):
    if not (pid := bed.signal(component, signal.SIGSTOP)):
        return False
    try:
        linger(chance, 2, most)
    finally:
        os.kill(pid, signal.SIGCONT)
    return True


def stop(bed, chance, component, most=1):
    bed.sandbox.stop(component)
    linger(chance, 0, most)
    bed.revive(component)
    return True


def late_writes(bed, chance):
    """The leader dies with writes on their way, which land once the next one has begun."""
    leader, before = bed.leader(), bed.proxy.hits["late_writes"]
    dam = bed.proxy.dam = threading.Event()
    try:
        bed.wait_a_while(lambda: bed.proxy.hits["late_writes"] > before)
        time.sleep(1.5)
        bed.signal(leader, signal.SIGKILL)
        bed.proxy.dam = None
        bed.revive(leader)
        linger(chance, 0.5, 3)
    finally:
        bed.proxy.dam = None
        dam.set()
    return True


def bad_weather(mishap, likelihood):
    def strike(bed, chance):
        before = bed.proxy.hits[mishap]
        bed.proxy.weather[mishap] = likelihood
        linger(chance)
        struck = bed.wait_a_while(lambda: bed.proxy.hits[mishap] > before)
        del bed.proxy.weather[mishap]
        return struck

    return strike


def compact(bed, _):
    """Watches then have to resume, and paged lists to start again."""
    struck = bed.wait_a_while(bed.recorder.compact)
    bed.proxy.cut_watches()
    return struck


@contextmanager
def marked(bed, path, key, value):
    bed.api.annotate(path, key, value)
    yield
    bed.api.annotate(path, key, None)


def spoil_machines(bed, chance):
    """It brings a gang along, since machines are seldom being bought at any one moment."""
    how = chance.choice(["hang", "fail"])

    def spoilt():
        world = bed.history.world
        return (world.machines_failed if how == "fail" else world.machines_made)["gang"]

    with marked(bed, scene.MACHINE_SET, how, "all"):
        before = spoilt()
        bed.submit(gang, f"gang-bait-{chance.getrandbits(32)}", chance)
        struck = bed.wait_a_while(lambda: spoilt() > before)
        if how == "hang":
            linger(chance, 3, 1.5 * scene.BOOT_LIMIT_SECONDS)
    return struck


def fail_node(bed, chance):
    racked = chance.random() < 0.6
    node = chance.choice(scene.RACKED_NODES if racked else scene.PLAIN_NODES)
    with marked(bed, f"/api/v1/nodes/{node}", "failed" if racked else "dead", "true"):
        linger(chance, 3, 8)
    return True


def lose_machine(bed, chance):
    def running():
        return sorted(name for name, it in bed.look("machine").items() if it["phase"] == "Running")

    if not (names := bed.wait_a_while(running)):
        return False
    name = chance.choice(names)
    pool = name.partition("-")[0]
    api = "machine.openshift.io/v1beta1" if pool == "gang" else "cluster.x-k8s.io/v1beta2"
    bed.api.delete(f"/apis/{api}/namespaces/{pool}/machines/{name}")
    return True


def edit_quota(bed, chance):
    name = chance.choice(TEAMS)
    [queue] = bed.api.items(f"{QUEUES}?fieldSelector=metadata.name={name}")
    groups = queue["spec"]["resourceGroups"]
    quota = groups[0]["flavors"][0]["resources"][0]
    others = [each for each in range(8, 15) if each != int(quota["nominalQuota"])]
    quota["nominalQuota"] = chance.choice(others)
    spec = {"resourceGroups": groups, "fairSharing": {"weight": chance.choice([1, 2, 3])}}
    bed.api.patch(f"{QUEUES}/{name}", {"spec": spec})
    return True


def stop_queue(bed, chance):
    path = f"{QUEUES}/{chance.choice([*TEAMS, 'training', 'gang', 'backfill'])}"
    bed.api.patch(path, {"spec": {"stopPolicy": chance.choice(["Hold", "HoldAndDrain"])}})
    linger(chance)
    bed.api.patch(path, {"spec": {"stopPolicy": "None"}})
    return True


def spend_budget(bed, chance):
    path = f"{QUEUES}/{chance.choice(TEAMS)}"
    for hours, seconds in (("0.001", chance.uniform(2, 5)), (None, 0)):
        bed.api.patch(path, {"metadata": {"annotations": {"muster.dev/budget-gpu-hours": hours}}})
        time.sleep(seconds)
    return True


def pause(bed, chance):
    def turn(*words):
        return muster("pause", *words, f"--kubeconfig={bed.sandbox.kubeconfig}", code=None)

    begun = turn("on", "--reason=soak", "--timeout=20s")
    confirmed = begun.returncode == 0 and not begun.stderr
    if confirmed:
        bed.history.add(paused=True)
        linger(chance, 3, 7)
    bed.wait_for("the pause to end", lambda: turn("off", "--timeout=0s").returncode == 0)
    return confirmed


def lose_keys(bed, _):
    bed.api.delete(f"{OWN_NAMESPACE}/secrets/kueue-webhook-server-cert")
    return True


def rotate_token(bed, _):
    bed.tokens.rotate()
    return True


class Fault(NamedTuple):
    name: str
    # Two faults of one subject never overlap.
    subject: str
    weight: int
    strike: Callable
    # It can end the leader's process.
    rough: bool = False


def weather(name, likelihood, weight=14):
    return Fault(name, name, weight, bad_weather(name, likelihood))


# A short run has only the first few, once each.
FAULTS = [
    Fault("kill_leader", "muster", 8, lambda bed, it: kill(bed, it, bed.leader()), True),
    Fault("freeze_leader", "muster", 7, lambda bed, it: freeze(bed, it, bed.leader(), 14), True),
    Fault("kill_api_server", "store", 3, lambda bed, it: kill(bed, it, "kube-apiserver"), True),
    Fault("kill_etcd", "store", 3, lambda bed, it: kill(bed, it, "etcd"), True),
    Fault("compact", "store", 9, compact),
    Fault("stop_prometheus", "prometheus", 6, lambda bed, it: stop(bed, it, "prometheus", 12)),
    Fault("spoil_machines", "machines", 10, spoil_machines),
    Fault("edit_quota", "quota", 18, edit_quota),
    weather("drop_requests", 0.2),
    weather("drop_replies", 0.2),
    weather("delay_requests", 0.3),
    weather("delay_replies", 0.3),
    Fault("pause", "pause", 7, pause),
    Fault("fail_node", "nodes", 12, fail_node),
    Fault("late_writes", "muster", 8, late_writes, True),
    Fault("stop_leader", "muster", 4, lambda bed, it: stop(bed, it, bed.leader()), True),
    Fault("kill_standby", "muster", 5, lambda bed, it: kill(bed, it, bed.standby())),
    Fault("freeze_standby", "muster", 4, lambda bed, it: freeze(bed, it, bed.standby(), 5)),
    Fault("lose_machine", "machines", 9, lose_machine),
    Fault("stop_queue", "queues", 12, stop_queue),
    Fault("spend_budget", "queues", 6, spend_budget),
    weather("stall_watches", 0.05),
    weather("shed_load", 0.3, 10),
    Fault("cut_watches", "watches", 8, lambda bed, _: bed.proxy.cut_watches()),
    Fault("lose_keys", "keys", 3, lose_keys),
    Fault("rotate_token", "token", 4, rotate_token),
]
