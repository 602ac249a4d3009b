"""GPUs by queue, and the limits on them. Each queue has one flavor, and cohorts have one level."""

from collections import Counter


def needed(workload):
    """From the pod templates, and not from the amounts that muster wrote."""
    total = 0
    for name, (count, gpus) in workload["asks"].items():
        pods = count - workload["spare"].get(name, 0)
        total += gpus * min(pods, workload["given"].get(name, [pods])[0])
    return total


def is_over(workload):
    return "Finished" in workload["is"] or workload["deleting"]


def usage(world, now, among=None):
    """What has ended is charged for as long as a pod of it lives."""
    used = Counter()
    for name, workload in world.objects["workload"].items():
        if not workload["given"] or (among is not None and name not in among):
            continue
        if not is_over(workload) or world.live_pods(name, now):
            used[workload["queue"]] += needed(workload)
    return used


def excess(name, used, queues):
    """Says which limit the queue's usage passes, if any."""
    queue = queues[name]
    room = queue["borrowing"] if queue["cohort"] else 0
    if room is not None and used[name] > queue["nominal"] + room:
        return f"{name} holds {used[name]} GPUs, and may hold {queue['nominal'] + room}"
    if not queue["cohort"] or used[name] <= kept(queue):
        return None
    members = {key: each for key, each in queues.items() if each["cohort"] == queue["cohort"]}
    pool = sum(each["nominal"] - kept(each) for each in members.values())
    drawn = sum(max(0, used[key] - kept(each)) for key, each in members.items())
    return f"{queue['cohort']} shares out {drawn} GPUs, and has {pool}" if drawn > pool else None


def kept(queue):
    return 0 if queue["lending"] is None else queue["nominal"] - queue["lending"]


class Limits:
    """Remembers former quotas, since an admission may be decided before an edit and land after."""

    # From the leader's acknowledgement of an edit. The proxy holds a write back for less.
    LAG_SECONDS = 20

    def __init__(self):
        self.versions = {}

    def take(self, name, queue, now):
        versions = self.versions.setdefault(name, [])
        if not versions or versions[-1]["generation"] != queue["generation"]:
            versions.append(queue | {"until": float("inf")})
        for each in versions:
            if each["generation"] < queue["observed"]:
                each["until"] = min(each["until"], now + self.LAG_SECONDS)

    def since(self, moment):
        """For each queue, the largest quota that may have counted from then on."""
        return {
            name: max(
                (it for it in versions if it["until"] >= moment), key=lambda it: it["nominal"]
            )
            for name, versions in self.versions.items()
        }
