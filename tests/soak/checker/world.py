"""The cluster as it stands after some entries of a history."""

from collections import Counter, defaultdict

STIRRING = {"workload", "job", "pod", "queue", "machine", "group", "request"}


def sort_of(job):
    return job.partition("-")[0]


class World:
    def __init__(self):
        self.objects = defaultdict(dict)
        self.submitted = {}
        self.open = set()
        self.fates = {}
        self.stirred = 0
        self.pods_under = defaultdict(set)
        # The Job controller can make a pod just after the stop. muster does not charge for it.
        self.afterthoughts = set()
        self.succeeded = defaultdict(set)
        # By the machine's set.
        self.machines_made = Counter()
        self.machines_failed = Counter()

    def take(self, entry):
        if "submitted" in entry:
            self.submitted[entry["submitted"]] = entry
            self.open.add(entry["submitted"])
        elif "cancelled" in entry:
            self.end(entry["cancelled"], "cancelled")
        elif "kind" in entry:
            self.change(entry["kind"], entry["name"], entry["object"])
            if entry["kind"] in STIRRING:
                self.stirred = entry["t"]

    def change(self, kind, name, after):
        before = self.objects[kind].pop(name, None)
        if after:
            self.objects[kind][name] = after
        if kind == "pod":
            self.follow_pod(name, before, after)
        elif kind == "machine" and after:
            self.machines_made[after["owner"]] += not before
            was_sound = not before or before["phase"] != "Failed"
            self.machines_failed[after["owner"]] += was_sound and after["phase"] == "Failed"
        elif kind == "job" and after and after["ended"]:
            self.end(name, after["ended"].lower())
        elif kind == "workload" and after and "Evicted" in after["is"]:
            job = self.job_of(name)
            if after["is"]["Evicted"] == "DeactivatedDueToReclaimed":
                self.end(job, "reclaimed")
            elif sort_of(job) in ("pod", "group"):
                # A bare pod cannot be stopped and started again.
                self.end(job, "evicted")

    def follow_pod(self, name, before, after):
        if before:
            self.pods_under[before["workload"]].discard(name)
        if not after:
            self.afterthoughts.discard(name)
            return
        self.pods_under[after["workload"]].add(name)
        if not before and after["owner"] in self.submitted:
            job = self.objects["job"].get(after["owner"])
            if not job or job["suspended"] or job["ended"] or job["deleting"]:
                self.afterthoughts.add(name)
        if after["phase"] == "Succeeded" and after["job"] in self.open:
            self.succeeded[after["job"]].add(name)
            if len(self.succeeded[after["job"]]) == self.submitted[after["job"]]["parts"]:
                self.end(after["job"], "complete")

    def end(self, job, fate):
        if job in self.open:
            self.open.remove(job)
            self.fates[job] = fate

    def job_of(self, workload):
        return (
            workload if workload in self.submitted else self.objects["workload"][workload]["owner"]
        )

    def workloads_of(self, job):
        return [name for name in self.objects["workload"] if self.job_of(name) == job]

    def live_pods(self, workload, now):
        """Those that were let through, have not ended, and are not past their grace period."""
        pods = self.objects["pod"]
        return [
            name
            for name in self.pods_under.get(workload, set()) - self.afterthoughts
            if is_live(pods[name], now) and not pods[name]["gates"]
        ]


def is_live(pod, now):
    expired = pod["deleting"] and pod["deleting"] <= now
    return pod["phase"] not in ("Succeeded", "Failed") and not expired
