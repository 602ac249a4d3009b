"""Measures the metrics APIs in front of the real Prometheus. docs/performance.md has the method."""

import argparse
import json
import os
import sys
from pathlib import Path

from bench.cluster.api import BenchError
from bench.hpa.measure import measure


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench hpa", description=__doc__)
    parser.add_argument("--hpas", type=int, default=200, help="each has 5 pods of 8 GPUs")
    parser.add_argument("--large", type=int, default=2000, help="pods of one more Deployment")
    parser.add_argument("--rounds", type=int, default=10, help="requests for each HPA")
    options = parser.parse_args()
    try:
        figures = measure(
            Path(os.environ["MUSTER_BIN"]), options.hpas, options.large, options.rounds
        )
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))
    return 0


if __name__ == "__main__":
    sys.exit(main())
