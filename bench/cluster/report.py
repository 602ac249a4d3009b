"""Turns results into figures, and figures into a table."""

from bench.cluster.burst import Result

Figures = dict[str, float]


def figures_of(result: Result) -> Figures:
    def count(*prefixes: str, code: int | None = None) -> int:
        return sum(
            number
            for write, number in result.writes.items()
            if write.resource.startswith(prefixes) and code in (None, write.code)
        )

    jobs = result.jobs
    return {
        "Until the last Job is unsuspended (s)": result.seconds_until_started,
        "Until writes stop (s)": result.seconds_until_quiet,
        "Controller CPU (s)": result.cpu_seconds,
        "Controller CPU per Job (ms)": 1000 * result.cpu_seconds / jobs,
        "Controller peak memory (MiB)": result.peak_mib,
        "API server and etcd CPU per Job (ms)": 1000 * result.server_cpu_seconds / jobs,
        "Workload and Job writes per Job": count("workloads", "jobs") / jobs,
        "Queue status writes per Job": count("clusterqueues", "localqueues") / jobs,
        "Events per Job": count("events") / jobs,
        "Conflicts (% of all writes)": 100 * count("", code=409) / count(""),
    }


def table(columns: dict[str, Figures]) -> str:
    """Markdown, with a column for each controller."""
    rows = [["", *columns]]
    for label in max(columns.values(), key=len):
        cells = (f"{each[label]:.2f}" if label in each else "" for each in columns.values())
        rows.append([label, *cells])
    width = max(len(row[0]) for row in rows)
    rows.insert(1, ["-" * width, *("-------:" for _ in columns)])
    return "\n".join(
        f"| {label:<{width}} | {' | '.join(f'{cell:>8}' for cell in cells)} |"
        for label, *cells in rows
    )
