"""A cohort tree with random quota and policies, and the Workloads that come to it."""

import random

from bench.cluster.api import Json

FLAVORS = ("f0", "f1", "f2")
GPU = "example.com/gpu"
ARRIVALS = 16
FINISHES = 4


def manifest(kind: str, name: str, spec: Json) -> Json:
    version = "kueue.x-k8s.io/v1beta2"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def flavor_objects() -> list[Json]:
    return [manifest("ResourceFlavor", name, {"nodeLabels": {"kind": name}}) for name in FLAVORS]


class Scenario:
    """Follows from its seed alone. Its names begin with `prefix`, so many can share a cluster."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.prefix = f"s{seed}-"
        # Without a backlog, whatever does not get in, or is preempted, goes away. Each decision is
        # then about one Workload alone.
        self.backlog = seed % 2 == 1
        self._chance = chance = random.Random(seed)
        self._flavors = FLAVORS[: chance.choice((1, 1, 2, 3))]
        self._resources = chance.choice((["cpu"], ["cpu"], ["cpu", GPU]))

        root = f"{self.prefix}root"
        branches = [f"{self.prefix}c{number}" for number in range(chance.choice((0, 1, 2, 2)))]
        queues = [f"{self.prefix}q{number}" for number in range(chance.randint(2, 4))]
        self.objects = [self._cohort(root, None)]
        for index, name in enumerate(branches):
            self.objects.append(self._cohort(name, chance.choice([root, root, *branches[:index]])))
        for name in queues:
            self.objects.append(self._queue(name, chance.choice([root, *branches, *branches])))
        self.objects += [manifest("LocalQueue", name, {"clusterQueue": name}) for name in queues]

        priorities = chance.sample(range(100), ARRIVALS)
        if chance.random() < 0.25:
            priorities = [priority // 34 * 34 for priority in priorities]
        # Queues join one after another, so that the early ones borrow what the late ones own.
        self.events: list[Json | int] = [
            self._workload(number, chance.choice(queues[: 1 + number // 3]), priority)
            for number, priority in enumerate(priorities)
        ]
        # A number picks one of the Workloads that run by then, to finish.
        for _ in range(FINISHES):
            self.events.insert(chance.randint(8, len(self.events)), chance.randrange(1000))

    def _groups(self, most: int, *, limits: bool) -> list[Json]:
        def quota(resource: str) -> Json:
            nominal = self._chance.randint(0, most)
            entry: Json = {"name": resource, "nominalQuota": nominal}
            if limits and self._chance.random() < 0.2:
                entry["borrowingLimit"] = self._chance.randint(0, 6)
            if limits and self._chance.random() < 0.2:
                entry["lendingLimit"] = self._chance.randint(0, nominal)
            return entry

        flavors = [
            {"name": name, "resources": [quota(each) for each in self._resources]}
            for name in self._flavors
        ]
        return [{"coveredResources": self._resources, "flavors": flavors}]

    def _weight(self) -> Json:
        return {"weight": self._chance.choice(("1", "1", "1", "2", "3", "500m", "0"))}

    def _cohort(self, name: str, parent: str | None) -> Json:
        spec: Json = {"parentName": parent, "fairSharing": self._weight()} if parent else {}
        if self._chance.random() < 0.5:
            spec["resourceGroups"] = self._groups(6 // len(self._flavors), limits=bool(parent))
        return manifest("Cohort", name, spec)

    def _queue(self, name: str, cohort: str) -> Json:
        choose = self._chance.choice
        preemption: Json = {
            "withinClusterQueue": choose(
                ("Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority")
            ),
            "reclaimWithinCohort": choose(("Never", "LowerPriority", "Any", "Any", "Any")),
        }
        if preemption["reclaimWithinCohort"] != "Never" and self._chance.random() < 0.4:
            threshold = choose(({}, {"maxPriorityThreshold": 40}))
            preemption["borrowWithinCohort"] = {"policy": "LowerPriority", **threshold}
        fungibility = {
            policy: choose(("MayStopSearch", "TryNextFlavor"))
            for policy in ("whenCanBorrow", "whenCanPreempt")
        }
        if set(fungibility.values()) == {"TryNextFlavor"}:
            fungibility["preference"] = choose(
                ("BorrowingOverPreemption", "PreemptionOverBorrowing")
            )
        spec = {
            "cohortName": cohort,
            "namespaceSelector": {},
            "queueingStrategy": choose(("BestEffortFIFO",) * 3 + ("StrictFIFO",)),
            "resourceGroups": self._groups(9 - 2 * len(self._flavors), limits=True),
            "preemption": preemption,
            "flavorFungibility": fungibility,
            "fairSharing": self._weight(),
        }
        return manifest("ClusterQueue", name, spec)

    def _pod_set(self, name: str, *, may_shrink: bool) -> Json:
        chance = self._chance
        amounts = {each: chance.choice((1, 1, 2)) for each in self._resources}
        resources = {"requests": amounts, "limits": amounts}
        pod: Json = {"containers": [{"name": "main", "image": "trainer", "resources": resources}]}
        if len(self._flavors) > 1 and chance.random() < 0.15:
            pod["nodeSelector"] = {"kind": chance.choice(self._flavors)}
        pod_set = {"name": name, "count": chance.choice((1, 1, 2, 3)), "template": {"spec": pod}}
        if may_shrink and chance.random() < 0.15:
            pod_set |= {"count": chance.randint(3, 6), "minCount": chance.randint(1, 2)}
        return pod_set

    def _workload(self, number: int, queue: str, priority: int) -> Json:
        pod_sets = [self._pod_set("main", may_shrink=True)]
        if self._chance.random() < 0.1:
            pod_sets.append(self._pod_set("side", may_shrink=False))
        spec = {"queueName": queue, "priority": priority, "podSets": pod_sets}
        return manifest("Workload", f"{self.prefix}w{number:02}", spec)
