"""Reclaim: one team has borrowed a whole cohort, and nine others claim their share at once."""

from functools import partial

from bench.cluster.api import Write
from bench.cluster.bed import Bed, Process
from bench.cluster.load import (
    JOBS,
    WORKLOADS,
    await_started,
    create_queues,
    make_job,
    quota_of,
    send_while,
    submit,
    submit_and_await_start,
)
from bench.cluster.meter import Meter
from bench.cluster.report import Figures

TEAMS = [f"team-{number}" for number in range(10)]


def run_reclaim(bed: Bed, controller: Process, count: int) -> Figures:
    api, share = bed.api, max(1, count // len(TEAMS))
    borrower, *others = TEAMS
    policy = {"cohortName": "bench", "preemption": {"reclaimWithinCohort": "Any"}}
    create_queues(api, dict.fromkeys(TEAMS, quota_of("cpu", share) | policy))
    borrowed = [make_job(number, borrower) for number in range(share * len(TEAMS))]
    submit_and_await_start(api, borrowed)
    claims = [
        make_job(len(borrowed) + number, others[number % len(others)])
        for number in range(share * len(others))
    ]

    meter = Meter(bed, controller)
    theirs = {job["metadata"]["name"] for job in claims}
    watching = partial(await_started, api, api.version(JOBS), len(claims), theirs.__contains__)
    send_while(watching, partial(submit, api), claims)
    seconds = meter.seconds()
    cost = meter.until_quiet({Write("POST", "jobs", 201): len(claims)})
    evictions = sum(
        each["count"]
        for workload in api.items(WORKLOADS)
        for each in workload["status"].get("schedulingStats", {}).get("evictions", [])
    )
    return {
        "until all of theirs start (s)": seconds,
        "until writes stop (s)": cost.seconds_until_quiet,
        "evictions beyond those needed": evictions - len(claims),
        "status writes per claiming Job": cost.count("workloads/status") / len(claims),
        "writes per claiming Job": cost.count("") / len(claims),
        "controller CPU (s)": cost.cpu_seconds,
    }
