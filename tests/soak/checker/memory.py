"""Whether resident memory grows with the number of jobs that a leader has seen."""

from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

# Below this many jobs, pools and bounded buffers are still filling.
FEWEST_JOBS = 1000
MOST_GROWTH = 0.05


class Term(NamedTuple):
    """One process as the leader, with its median memory in each quarter of its jobs."""

    jobs: int
    mib: list

    def grows(self):
        return self.jobs >= FEWEST_JOBS and self.mib[3] > self.mib[1] * (1 + MOST_GROWTH)


def longest_term(history):
    """None if no leader was sampled often enough."""
    samples = defaultdict(list)
    # A replica that has just restarted is still named in the Lease, and may then stand by.
    breaks = Counter()
    submitted = 0
    for entry in history:
        submitted += "submitted" in entry
        if entry.get("leads"):
            samples[entry["pid"], breaks[entry["pid"]]].append((submitted, entry["kib"] / 1024))
        elif "leads" in entry:
            breaks[entry["pid"]] += 1
    term = max(samples.values(), key=lambda each: each[-1][0] - each[0][0], default=[(0, 0)])
    first, jobs = term[0][0], term[-1][0] - term[0][0]
    quarters = [[] for _ in range(4)]
    for count, mib in term:
        quarters[min(3, 4 * (count - first) // max(jobs, 1))].append(mib)
    return Term(jobs, [median(each) for each in quarters]) if all(quarters) else None
