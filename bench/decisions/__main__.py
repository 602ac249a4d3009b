"""Plays the same generated scenarios to muster and to Kueue, and compares what they decide."""

import argparse
import itertools
import time
from collections import Counter
from functools import partial
from multiprocessing.pool import ThreadPool
from operator import methodcaller
from pathlib import Path

from bench.cluster import peer
from bench.cluster.bed import CONFIGURATION, fresh_bed, progress
from bench.cluster.command import program_under_test
from bench.decisions.contender import Contender
from bench.decisions.match import SAME, TIE, Match, Move
from bench.decisions.scenario import Scenario, flavor_objects

STRATEGIES = {
    "off": [],
    "final": ["LessThanOrEqualToFinalShare"],
    "initial": ["LessThanInitialShare"],
    "both": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"],
}
# Kueue looks at set-aside Workloads again up to a second after a change. This also gives each
# step its own second, which is as finely as Kubernetes stores times.
QUIET_SECONDS = 1.6
# A scenario that is still going by then preempts in a loop.
MOST_STEPS = 60


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench decisions", description=__doc__)
    parser.add_argument(
        "--peer",
        type=peer.checked_folder,
        required=True,
        metavar="DIR",
        help=f"a folder that holds {' and '.join(peer.FILES)}",
    )
    parser.add_argument("--scenarios", type=int, default=50, help="how many (default: 50)")
    parser.add_argument("--seed", type=int, default=0, help="of the first one (default: 0)")
    parser.add_argument(
        "--fair-sharing", choices=STRATEGIES, default="off", help="its strategies (default: off)"
    )
    arguments = parser.parse_args()
    if not 1 <= arguments.scenarios <= 500 or arguments.seed < 0:
        parser.error("give --scenarios from 1 to 500, and a --seed of 0 or more")
    return arguments


def make_moves(moves: list[Move], contender: Contender) -> None:
    for move in [*moves, Contender.await_probe]:
        move(contender)
    while (quiet := time.monotonic() - contender.changed_at) < QUIET_SECONDS:
        time.sleep(QUIET_SECONDS - quiet)


def play(matches: list[Match], contenders: dict[str, Contender]) -> None:
    objects = itertools.chain(flavor_objects(), *(match.scenario.objects for match in matches))
    moves: list[Move] = [methodcaller("create", item) for item in objects]
    moves.append(Contender.await_active_queues)
    for step in range(MOST_STEPS):
        going = [match for match in matches if not match.outcome]
        if not going:
            return
        progress(f"  step {step}: {len(going)} scenarios go on")
        # New threads have new connections. The server closes one that has lain idle.
        with ThreadPool(len(contenders)) as pool:
            pool.map(partial(make_moves, moves), contenders.values())
        moves = [move for match in going for move in match.next_moves(contenders)]


def compare(muster: Path, arguments: argparse.Namespace) -> list[Match]:
    configuration = dict(CONFIGURATION)
    if strategies := STRATEGIES[arguments.fair_sharing]:
        configuration["fairSharing"] = {"preemptionStrategies": strategies}
    matches = [Match(Scenario(arguments.seed + number)) for number in range(arguments.scenarios)]
    progress("Starting two API servers")
    with (
        fresh_bed(muster, with_muster=True, configuration=configuration) as ours,
        fresh_bed(muster, with_muster=False, configuration=configuration) as theirs,
        peer.running(theirs, arguments.peer),
    ):
        play(matches, {"muster": Contender(ours.api), "Kueue": Contender(theirs.api)})
    return matches


def report(matches: list[Match]) -> None:
    for match in matches:
        if match.outcome not in ("", SAME, TIE):
            print(match.account(), end="\n\n")
    outcomes = Counter(match.outcome or f"unfinished after {MOST_STEPS} steps" for match in matches)
    agreed: Counter[str] = sum((match.agreed for match in matches), Counter())
    for title, counts in (("Scenarios", outcomes), ("Alike in both", agreed)):
        print(title, *(f"{count:7} {name}" for name, count in sorted(counts.items())), sep="\n")


def main() -> None:
    arguments = parse_arguments()
    with program_under_test() as muster:
        report(compare(muster, arguments))


if __name__ == "__main__":
    main()
