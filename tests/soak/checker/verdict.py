"""Holds a whole history against every promise."""

from collections import Counter
from typing import NamedTuple

from tests.soak.checker import memory, rest, usage
from tests.soak.checker.steps import Steps
from tests.soak.checker.world import sort_of

MOST_SHOWN = 30
# A long run that lacks any of these has not tested what it claims to.
LONG_RUN_JOBS = 4000
LONG_RUN_SHOWS = [
    "evictions: InClusterQueue",
    "evictions: InCohortReclamation",
    "evictions: InCohortFairSharing",
    "evictions: DeactivatedDueToReclaimed",
    "backfilled",
    "held by a budget",
    "gangs provisioned",
    "machines failed",
    "machines given back",
    "pods placed in a rack",
    "HPA scaled up",
    "HPA scaled down",
    "changes of leader",
    "deletes checked",
]


class Violation(NamedTuple):
    promise: str
    text: str
    revision: int


class Verdict:
    def __init__(self, history):
        self.violations = []
        self.revision = 1
        self.faults = Counter()
        self.mishaps = {}
        self.steps = Steps(history, self.violate)
        self.world = self.steps.world
        self.rests = {}
        self.term = memory.longest_term(history)
        self.peak_mib = max((each.get("kib", 0) for each in history), default=0) / 1024
        self.seconds = history[-1]["t"] - history[0]["t"]

    def violate(self, promise, text):
        self.violations.append(Violation(promise, text, self.revision))

    def take(self, entry):
        if "rev" in entry:
            if entry["rev"] - self.revision not in (0, 1):
                self.violate("the history is whole", f"the next revision is {entry['rev']}")
            self.revision = entry["rev"]
        elif "rewound" in entry:
            self.violate("the history is whole", f"etcd went back to revision {entry['rewound']}")
        elif "fault" in entry:
            self.faults[entry["fault"]] += 1
        elif "mishaps" in entry:
            self.mishaps = entry["mishaps"]
        elif "ending" in entry and not entry["ending"].endswith(
            ("code 0", "code 1", "signal 9", "signal 15")
        ):
            self.violate("no crash", entry["ending"])
        elif "rest" in entry:
            self.at_rest(entry)
        self.steps.take(entry)

    def at_rest(self, entry):
        stage = entry["rest"]
        found = rest.findings(self.world, entry["t"])
        if stage == "empty":
            found += rest.leftovers(self.world)
        if not entry["reached"]:
            found.append(("comes to rest", f"the cluster did not come to rest, {stage}"))
        for promise, text in found:
            self.violate(promise, text)
        # The HPA moves the service whenever it likes.
        workloads = self.world.objects["workload"].items()
        self.rests[stage] = {name: each for name, each in workloads if each["queue"] != "serving"}
        if stage == "restarted":
            self.compare_with_fresh_start(self.rests["full"], self.rests[stage])

    def compare_with_fresh_start(self, before, after):
        # Only the former leader knew whom each Workload had preempted.
        if any("twice" in each["why"] for each in before.values()):
            return
        self.steps.seen["Workloads compared after a fresh start"] += len(before.keys() & after)
        for name in sorted(before.keys() & after):
            if any(before[name][part] != after[name][part] for part in ("given", "evictions")):
                self.violate("the ledger is true", f"a fresh start admitted or evicted {name}")

    def conclude(self):
        if "empty" not in self.rests:
            self.violate("comes to rest", "the run ended early")
        for name in sorted(self.world.open):
            self.violate("no lost job", f"{name} never ended")
        for name, fate in self.world.fates.items():
            # Any job of that queue is a stray if its node fails to start it.
            wasteful = self.world.submitted[name]["queue"] == "notebooks"
            if fate == "failed" or (fate == "reclaimed" and not wasteful):
                self.violate("no lost job", f"{name} {fate}")
            if fate == "complete" and sort_of(name) in ("idle", "stray", "endless"):
                self.violate("the history is whole", f"{name} cannot have completed")
        if "empty" in self.rests:
            for text in self.steps.meter.miscounts(self.world):
                self.violate("usage adds up", text)
        if self.term and self.term.grows():
            self.violate("flat memory", self.describe_memory())
        if len(self.world.submitted) >= LONG_RUN_JOBS:
            if not self.term or self.term.jobs < memory.FEWEST_JOBS:
                self.violate("flat memory", "no leader lasted long enough to tell")
            for each in LONG_RUN_SHOWS:
                if not self.steps.seen[each]:
                    self.violate("every feature ran", f"the run had no {each}")

    def describe_memory(self):
        if not self.term:
            return "too few samples"
        quarters = ", ".join(f"{each:.1f}" for each in self.term.mib)
        return f"{quarters} MiB in the quarters of one leader's {self.term.jobs} jobs"

    def describe_usage(self):
        recorded = f"{usage.recorded(self.world).total():,} recorded"
        # The meter has a sum only once everything has ended.
        if "empty" not in self.rests:
            return recorded
        return f"{self.steps.meter.held.total():,.0f} held, {recorded}"

    def report(self):
        def listing(counts):
            return [f"  {count:7,}  {name}" for name, count in sorted(counts.items())]

        lines = [
            f"{len(self.world.submitted):,} jobs",
            *listing(Counter(self.world.fates.values())),
            f"{self.faults.total():,} faults",
            *listing(self.faults),
            "Messages that the proxy spoilt",
            *listing(self.mishaps),
            f"{self.revision:,} revisions in {self.seconds:.0f} s",
            *listing(self.steps.seen),
            f"GPU-seconds: {self.describe_usage()}",
            f"Memory: {self.describe_memory()}; at most {self.peak_mib:.1f} MiB in any replica",
            f"{len(self.violations)} violations",
        ]
        for each in self.violations[:MOST_SHOWN]:
            lines.append(f"  revision {each.revision}, {each.promise}: {each.text}")
        return "\n".join(lines)


def judge(history):
    verdict = Verdict(history)
    for entry in history:
        verdict.take(entry)
    verdict.conclude()
    return verdict
