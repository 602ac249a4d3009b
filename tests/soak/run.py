"""One run: a rough half, a rest with the cluster full, a gentle half, and a rest with it empty."""

import random
import sys
import threading
import time
from collections import defaultdict

from harness.machines import POOL
from harness.sandbox import Sandbox
from tests.soak import jobs, scene, stored
from tests.soak.api import PATIENCE, collection_of
from tests.soak.bed import Bed
from tests.soak.checker import rest
from tests.soak.faults import FAULTS, Fault
from tests.soak.recorder import History

MOST_OPEN_JOBS = 80
MOST_FAULTS_AT_ONCE = 4
ENDLESS_JOBS = 16
QUIET_SECONDS = 2
LOAD_SECONDS = 30
PYTORCH_JOBS = "/apis/kubeflow.org/v1/namespaces/{queue}/pytorchjobs/{name}"


def deal(weights, count):
    """Each once, in order, and then in proportion."""
    cards = list(weights)[:count]
    held = dict.fromkeys(cards, 1)
    while len(cards) < count:
        cards.append(min(held, key=lambda each: held[each] / weights[each]))
        held[cards[-1]] += 1
    return cards


def interleave(chance, sorts, faults):
    """Faults come in bursts, so that they overlap."""
    chance.shuffle(faults)
    bursts = []
    while faults:
        size = chance.choice([1, 2, 3])
        bursts.append(faults[:size])
        faults = faults[size:]
    steps = [[sort] for sort in sorts]
    for index, burst in enumerate(bursts):
        steps[(index + 1) * len(sorts) // (len(bursts) + 1)] += burst
    return [each for step in steps for each in step]


def plan(seed, job_count, fault_count, without=()):
    """The steps of both halves. The second spares the leader, so that a leak has time to show."""
    chance = random.Random(seed)
    sorts = deal(jobs.MIX, job_count)
    chance.shuffle(sorts)
    faults = deal({each: each.weight for each in FAULTS if each.name not in without}, fault_count)
    chance.shuffle(faults)
    faults.sort(key=lambda each: not each.rough)
    rough = max(fault_count // 2, sum(each.rough for each in faults))
    first = interleave(chance, sorts[: job_count // 2], faults[:rough])
    # They arrive among the last faults.
    for _ in range(ENDLESS_JOBS):
        first.insert(len(first) - chance.randrange(min(len(first), 20)), jobs.endless)
    return first, interleave(chance, sorts[job_count // 2 :], faults[rough:])


class Soak:
    def __init__(self, bed, seed):
        self.bed, self.api, self.history = bed, bed.api, bed.history
        self.world = bed.history.world
        self.seed = seed
        self.steps = self.struck = 0
        self.subjects = defaultdict(threading.Lock)
        self.slots = threading.Semaphore(MOST_FAULTS_AT_ONCE)
        self.strikes = []
        self.began = self.reported = time.monotonic()
        self.varies_load = True

    def say(self, text):
        self.reported = time.monotonic()
        counts = f"{len(self.world.fates)} jobs ended, {self.struck} faults"
        print(f"{self.reported - self.began:5.0f} s  {counts}: {text}", file=sys.stderr, flush=True)

    def run(self, rough, gentle):
        self.build()
        self.play("faults of every kind", rough)
        self.come_to_rest("full", self.only_endless_jobs_run)
        self.bed.restart_replicas()
        self.bed.wait_for("the new leader", self.leader_has_read_everything)
        self.come_to_rest("restarted", self.only_endless_jobs_run)
        self.cancel_endless_jobs()
        self.bed.proxy.spares_lease = True
        self.play("faults that spare the leader", gentle)
        for namespace, item in reversed(scene.services()):
            self.api.delete(f"{collection_of(item, namespace)}/{item['metadata']['name']}")
        self.come_to_rest("empty", lambda: not self.world.open and not rest.leftovers(self.world))

    def build(self):
        for pool, nodes in (("racks", scene.RACKED_NODES), ("plain", scene.PLAIN_NODES)):
            for node in nodes:
                self.api.patch(f"/api/v1/nodes/{node}", {"metadata": {"labels": {POOL: pool}}})
        for namespace, item in scene.foundations() + scene.services():
            self.api.create(item, namespace)
        self.bed.spawn(self.tend)

    def play(self, title, steps):
        self.say(title)
        self.varies_load = True
        for step in steps:
            self.steps += 1
            chance = random.Random(f"{self.seed} {self.steps}")
            (self.unleash if isinstance(step, Fault) else self.submit)(step, chance)
            if time.monotonic() > self.reported + 30:
                self.say(title)
        self.bed.wait_for(
            "the faults to end", lambda: not any(it.is_alive() for it in self.strikes)
        )
        self.varies_load = False

    def submit(self, sort, chance):
        self.bed.wait_for("any job to end", lambda: len(self.world.open) < MOST_OPEN_JOBS)
        self.bed.submit(sort, f"{sort.__name__}-{self.steps}", chance)

    def unleash(self, fault, chance):
        def strike():
            try:
                with self.subjects[fault.subject]:
                    began = time.time()
                    if fault.strike(self.bed, chance):
                        self.history.add(fault=fault.name, began=round(began, 3))
                        self.struck += 1
            finally:
                self.slots.release()

        self.bed.wait_for("a fault to end", lambda: self.slots.acquire(blocking=False))
        self.strikes.append(self.bed.spawn(strike))

    def tend(self):
        """Plays the PyTorch operator, the users who tidy up, and the load of the service."""
        load = None
        tidied = set()
        while not self.bed.over.wait(0.5):
            with self.history.lock:
                ended = {
                    name: self.world.submitted[name] for name in self.world.fates.keys() - tidied
                }
                running = self.running_pytorch_jobs()
            for name, queue in running:
                done = {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
                self.api.patch(PYTORCH_JOBS.format(queue=queue, name=name), done)
            for name, entry in ended.items():
                self.tidy(name, entry["queue"])
            tidied |= ended.keys()
            wanted = "5" if (time.monotonic() - self.began) // LOAD_SECONDS % 2 else "90"
            if self.varies_load and wanted != load:
                self.api.annotate("/api/v1/namespaces/serving", "gpu-utilization", load := wanted)

    def running_pytorch_jobs(self):
        return [
            (name, self.world.submitted[name]["queue"])
            for name, job in self.world.objects["job"].items()
            if name.startswith("pytorch") and not job["suspended"] and not job["ended"]
        ]

    def tidy(self, name, queue):
        if name.startswith("pytorch"):
            self.api.delete(PYTORCH_JOBS.format(queue=queue, name=name))
        elif name.startswith("pod"):
            self.api.delete(f"/api/v1/namespaces/{queue}/pods/{name}")
        elif name.startswith("group"):
            self.api.delete(
                f"/api/v1/namespaces/{queue}/pods?labelSelector={stored.JOB_LABEL}={name}"
            )
            # That of an evicted group would wait ten minutes for replacements.
            self.api.delete(f"/apis/kueue.x-k8s.io/v1beta2/namespaces/{queue}/workloads/{name}")
        elif self.world.fates[name] != "reclaimed":
            self.api.delete(f"/apis/batch/v1/namespaces/{queue}/jobs/{name}")

    def only_endless_jobs_run(self):
        holders = {self.world.job_of(name) for name, it in self.look("workload") if it["given"]}
        return all(name.startswith("endless") for name in holders & self.world.submitted.keys())

    def look(self, kind):
        return self.world.objects[kind].items()

    def leader_has_read_everything(self):
        """Each leader logs this once."""
        last_life = self.bed.sandbox.log(self.bed.leader()).rpartition("serving on")[2]
        return "leading, with" in last_life

    def cancel_endless_jobs(self):
        with self.history.lock:
            names = [name for name in self.world.open if name.startswith("endless")]
        for name in names:
            self.history.add(cancelled=name)

    def come_to_rest(self, stage, ready):
        """Marks the first moment of rest, or else gives up, and the checker says what is amiss."""
        self.say(f"coming to rest, {stage}")
        began = time.time()

        def settled():
            with self.history.lock:
                now = time.time()
                quiet = now > max(began, self.world.stirred) + QUIET_SECONDS
                if quiet and ready() and not rest.findings(self.world, now):
                    self.history.add(rest=stage, reached=True)
                    return True
            return False

        if not self.bed.wait_a_while(settled, PATIENCE):
            self.history.add(rest=stage, reached=False)


def soak(folder, seed, job_count, fault_count, without=()):
    """Leaves history.jsonl.gz and the components' logs in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    history = History(folder / "history.jsonl.gz")
    history.add(seed=seed, jobs=job_count, faults=fault_count, without=list(without))
    with Sandbox(folder / "sandbox", **scene.SANDBOX) as sandbox:
        bed = Bed(sandbox, history, random.Random(seed))
        try:
            bed.open()
            Soak(bed, seed).run(*plan(seed, job_count, fault_count, without))
        finally:
            bed.note_endings()
            history.add(mishaps=bed.proxy.hits)
            bed.close()
            history.close()
            for log in sandbox.dir.glob("logs/*.log"):
                (folder / log.name).write_bytes(log.read_bytes())
