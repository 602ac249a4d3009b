"""GPU-seconds as the stored Workloads show them, against those that muster has recorded."""

from collections import Counter

from tests.soak.checker import quota

# The records count in whole seconds, and a start or end that crosses their write counts later.
TOLERANCE = 0.1
SLACK_GPU_SECONDS = 120


def holds(workload):
    return bool(workload and workload["given"] and "Finished" not in workload["is"])


def rate(workload):
    return quota.needed(workload) if holds(workload) else 0


def recorded(world):
    return sum((Counter(each["held"]) for each in world.objects["record"].values()), Counter())


class Meter:
    def __init__(self):
        self.held = Counter()

    def take(self, before, after, now):
        """What was held is the sum of the times of all ends, less that of all starts."""
        if not (fall := rate(before) - rate(after)):
            return
        # No condition dates the end of single pods, even of the last.
        dated = after["dated"] if after and holds(before) != holds(after) else {}
        when = dated.get("Finished", dated.get("QuotaReserved", int(now)))
        self.held[(before or after)["queue"]] += fall * when

    def miscounts(self, world):
        """Only once nothing is held."""
        records = recorded(world)
        for queue in sorted(self.held.keys() | records):
            held, booked = self.held[queue], records[queue]
            if abs(booked - held) > TOLERANCE * held + SLACK_GPU_SECONDS:
                yield f"{queue} held {held} GPU-seconds, and {booked} are recorded"
