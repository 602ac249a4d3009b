"""Runs each scenario for each contender, on a control plane of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench.cluster import peer
from bench.cluster.backlog import run_backlog
from bench.cluster.bed import Bed, Process, fresh_bed, progress
from bench.cluster.burst import run_burst
from bench.cluster.churn import run_churn
from bench.cluster.limit import measure_limit
from bench.cluster.own_metrics import own_figures
from bench.cluster.reclaim import run_reclaim
from bench.cluster.report import Figures, table


class Scenario(NamedTuple):
    run: Callable[[Bed, Process, int], Figures]
    jobs: int
    prefix: str


SCENARIOS = {
    "burst": Scenario(run_burst, 2000, ""),
    "backlog": Scenario(run_backlog, 10_000, "Backlog: "),
    "churn": Scenario(run_churn, 3000, "Churn: "),
    "reclaim": Scenario(run_reclaim, 1000, "Reclaim: "),
}
NAMES = ["burst", "limit", "backlog", "churn", "reclaim"]


def measure_one(
    muster: Path, name: str, jobs: int | None, peer_folder: Path | None
) -> dict[str, Figures]:
    scenario = SCENARIOS["burst" if name == "limit" else name]
    jobs = jobs or scenario.jobs
    if name == "limit":
        progress(f"The limit: {jobs} Jobs by a plain client")
        return {"Limit": measure_limit(muster, jobs)}
    progress(f"The {name}: {jobs} Jobs for muster")
    with fresh_bed(muster, with_muster=True) as bed:
        columns = {"muster": scenario.run(bed, bed.processes["muster"], jobs)}
        if name == "burst":
            columns["muster"] |= own_figures(bed)
    if peer_folder:
        progress(f"The {name}: {jobs} Jobs for Kueue")
        with fresh_bed(muster, with_muster=False) as bed, peer.running(bed, peer_folder) as kueue:
            columns["Kueue"] = scenario.run(bed, kueue, jobs)
    return {
        contender: {scenario.prefix + label: value for label, value in figures.items()}
        for contender, figures in columns.items()
    }


def measure(
    muster: Path, names: list[str], jobs: int | None, peer_folder: Path | None
) -> dict[str, Figures]:
    columns: dict[str, Figures] = {}
    for name in names:
        measured = measure_one(muster, name, jobs, peer_folder)
        # A whole run is long, and a failure must not cost what it has measured.
        if len(names) > 1:
            progress(table(measured))
        for contender, figures in measured.items():
            columns.setdefault(contender, {}).update(figures)
    return columns
