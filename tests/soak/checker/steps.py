"""What must hold after every revision."""

from bisect import bisect_left
from collections import Counter

from tests.soak.checker import quota
from tests.soak.checker.usage import Meter
from tests.soak.checker.world import World, is_live, sort_of
from tests.soak.stored import ADMISSION_GATE

# How far the times of two observers of one event may differ, in seconds.
SKEW = 2
# Longer than it takes a leader to hear that a stray's pod has begun to run.
SURELY_BUSY_SECONDS = 12


def began(before, after, condition):
    return condition in after["is"] and condition not in (before or {"is": {}})["is"]


class Steps:
    """`violate` is called with a promise and how it was broken. `seen` counts what happened."""

    def __init__(self, history, violate):
        self.violate = violate
        self.world = World()
        self.limits = quota.Limits()
        self.meter = Meter()
        self.seen = Counter()
        self.now = 0
        self.sent = None
        self.sent_at = {}
        for entry in history:
            if "made" in entry:
                earlier = self.sent_at.get(entry["made"], entry["arrived"])
                self.sent_at[entry["made"]] = min(earlier, entry["arrived"])
        self.handovers = [
            it["t"] for it in history if "replicas" in it or it.get("kind") == "lease"
        ]
        self.reserved_at = {}
        self.late = set()
        self.started = set()
        self.provisioned = set()
        self.running_since = {}
        self.paused_since = None

    def take(self, entry):
        self.now = entry["t"]
        if entry.get("paused"):
            self.paused_since = self.now
        if entry.get("guarded") is not None:
            self.seen["deletes checked"] += 1
            if not entry["guarded"]:
                self.violate("deletes are guarded", f"{entry['write']} names no UID")
        if "kind" not in entry:
            return self.world.take(entry)
        kind, name, after = entry["kind"], entry["name"], entry["object"]
        before = self.world.objects[kind].get(name)
        self.sent = self.sent_at.get(entry["rev"])
        self.world.take(entry)
        if rule := getattr(self, f"on_{kind}", None):
            rule(name, before, after)

    def decided(self, what):
        if self.paused_since and self.sent and self.sent > self.paused_since + SKEW:
            self.violate("a pause holds", f"{what} during a pause")

    def on_namespace(self, _, before, after):
        if before and after and before["paused"] and not after["paused"]:
            self.paused_since = None

    def on_queue(self, name, _, after):
        if after:
            self.limits.take(name, after, self.now)

    def on_lease(self, name, before, after):
        if "kueue" in name and before and after and after["holder"]:
            self.seen["changes of leader"] += 1

    def on_deployment(self, _, before, after):
        if before and after and before["replicas"] != after["replicas"]:
            way = "up" if after["replicas"] > before["replicas"] else "down"
            self.seen[f"HPA scaled {way}"] += 1

    def on_request(self, _, __, after):
        if after and "Provisioned" in after["is"]:
            self.provisioned.add(after["owner"])

    def on_workload(self, name, before, after):
        self.meter.take(before, after, self.now)
        held = before and before["given"]
        if held and not (after and after["given"]):
            self.released(name)
            self.started.discard(name)
            self.late.discard(name)
        elif held and before["finalizer"] and not after["finalizer"]:
            self.released(name)
        if not after:
            return
        if "is spent" in after["why"] and not (before and "is spent" in before["why"]):
            self.seen["held by a budget"] += 1
        if after["given"] and not held:
            self.reserved(name, after)
        if began(before, after, "Admitted"):
            self.admitted(name, after)
        if before and after["evictions"] > before["evictions"]:
            self.evicted(name, after)

    def released(self, name):
        if pods := self.world.live_pods(name, self.now):
            self.violate("pods hold quota", f"{name} gave up its quota while {pods[0]} lives")

    def reserved(self, name, workload):
        self.seen["admissions"] += 1
        self.decided(f"{name} got quota")
        self.reserved_at[name] = self.now
        self.note_backfill(name, workload)
        for part, (count, charged) in workload["given"].items():
            if charged != count * workload["asks"][part][1]:
                self.violate("within limits", f"{name} is charged {charged} GPUs for {part}")
        # A Lease does not fence. Such an admission may overcommit, but then must not start.
        first = bisect_left(
            self.handovers, (self.sent or self.now - quota.Limits.LAG_SECONDS) - SKEW
        )
        if first < len(self.handovers) and self.handovers[first] <= self.now + SKEW:
            self.late.add(name)
        used = quota.usage(self.world, self.now)
        limits = self.limits.since(self.now)
        if not (over := quota.excess(workload["queue"], used, limits)):
            return
        timely = self.world.objects["workload"].keys() - self.late
        used = quota.usage(self.world, self.now, timely)
        if name in self.late or not quota.excess(workload["queue"], used, limits):
            self.seen["late admissions over a limit"] += 1
        else:
            self.violate("within limits", f"with {name}, {over}")

    def note_backfill(self, name, workload):
        """Jobs are numbered as they come, and a strict queue lets no other pass."""
        queue = workload["queue"]
        if not self.world.objects["queue"][queue]["strict"]:
            return
        numbers = {
            key: int(self.world.job_of(key).partition("-")[2])
            for key, each in self.world.objects["workload"].items()
            if key == name or (each["queue"] == queue and each["why"] and not each["evictions"])
        }
        self.seen["backfilled"] += numbers[name] > min(numbers.values())

    def admitted(self, name, workload):
        self.decided(f"{name} was admitted")
        if set(workload["checks"]) - {"Ready"}:
            self.violate("starts only what is admitted", f"{name} has checks {workload['checks']}")
        if workload["checks"]:
            self.seen["gangs provisioned"] += 1
            if name not in self.provisioned:
                self.violate("starts only what is admitted", f"{name} has no provisioned request")
            self.provisioned.discard(name)

    def evicted(self, name, workload):
        self.decided(f"{name} was evicted")
        reason = workload["is"].get("Preempted") or workload["is"].get("Evicted", "unknown")
        self.seen[f"evictions: {reason}"] += 1
        since = [
            self.running_since.get(pod, self.now) for pod in self.world.live_pods(name, self.now)
        ]
        busy = sort_of(self.world.job_of(name)) not in ("idle", "stray")
        if "Reclaimed" in reason and busy and since and min(since) < self.now - SURELY_BUSY_SECONDS:
            self.violate("reclaims only waste", f"{name} was reclaimed while it was busy")

    def on_job(self, name, before, after):
        if not after or after["suspended"] or (before and not before["suspended"]):
            return
        names = self.world.workloads_of(name)
        holders = [each for each in names if self.world.objects["workload"][each]["given"]]
        if len(holders) > 1:
            self.violate("within limits", f"{name} holds quota twice")
        self.start(name, holders[0] if holders else None)

    def start(self, what, name):
        self.seen["starts checked"] += 1
        workload = self.world.objects["workload"].get(name)
        if not (workload and workload["given"] and "Admitted" in workload["is"]):
            return self.violate("starts only what is admitted", f"{what} has no admission")
        if name in self.started:
            return
        self.started.add(name)
        used = quota.usage(self.world, self.now, self.started)
        if over := quota.excess(workload["queue"], used, self.limits.since(self.reserved_at[name])):
            self.violate("starts within limits", f"as {what} starts, {over}")

    def on_pod(self, name, before, after):
        if not after:
            self.running_since.pop(name, None)
            return
        if after["phase"] == "Running":
            self.running_since.setdefault(name, self.now)
        of_a_job = after["owner"] in self.world.submitted
        was_held = ADMISSION_GATE in before["gates"] if before else not of_a_job
        if was_held and ADMISSION_GATE not in after["gates"]:
            self.start(f"pod {name}", after["workload"])
        if after["oneRack"] and after["node"] and not (before and before["node"]):
            self.check_rack(name, after)

    def check_rack(self, name, pod):
        self.seen["pods placed in a rack"] += 1
        pods, nodes = self.world.objects["pod"], self.world.objects["node"]
        peers = [pods[each] for each in self.world.live_pods(pod["workload"], self.now)]
        racks = {
            nodes[each["node"]]["rack"] for each in peers if each["node"] and not each["deleting"]
        }
        if len(racks) > 1:
            self.violate("gangs keep their rack", f"with {name}, its gang is in {sorted(racks)}")

    def on_group(self, name, before, after):
        if before and after and before["replicas"] != after["replicas"]:
            self.decided(f"{name} was scaled")
            if after["replicas"] > after["most"]:
                self.violate("machines within bounds", f"{name} has {after['replicas']} replicas")

    def on_machine(self, name, before, after):
        self.seen["machines made"] = self.world.machines_made.total()
        self.seen["machines failed"] = self.world.machines_failed.total()
        if before and after and after["deleting"] and not before["deleting"]:
            self.check_removal(name, after)

    def check_removal(self, name, machine):
        if machine["removal"] not in ("muster.dev/returned", "muster.dev/unneeded"):
            return
        self.seen["machines given back"] += 1
        for pod_name, pod in self.world.objects["pod"].items():
            if pod["node"] == name and is_live(pod, self.now) and not pod["deleting"]:
                self.violate("no machine goes under a pod", f"{name} went under {pod_name}")
