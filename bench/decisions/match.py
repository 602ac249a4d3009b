"""Takes a scenario through both controllers one step at a time, as long as they agree."""

from collections import Counter
from collections.abc import Callable
from operator import methodcaller

from bench.cluster.api import Json
from bench.decisions.contender import Contender, Standing
from bench.decisions.describe import describe_node, describe_workload
from bench.decisions.scenario import Scenario

Standings = dict[str, Standing]
Move = Callable[[Contender], None]

# A controller may only be late, so a difference counts once it has been seen this often in a row.
LOOKS = 3

SAME = "same to the end"
TIE = "same until a tie"


class Match:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        # Empty while it goes on.
        self.outcome = ""
        # What both have done alike.
        self.agreed: Counter[str] = Counter()
        self._events = list(scenario.events)
        self._specs: dict[str, Json] = {}
        self._before: Standings = {}
        self._seen: dict[str, Standings] = {}
        self._reasons: list[str] = []
        self._step = ""
        self._looks = 0

    def next_moves(self, contenders: dict[str, Contender]) -> list[Move]:
        """Compares the controllers, which must be at rest, and returns what to do to both."""
        self._seen = {
            name: each.standings(self.scenario.prefix) for name, each in contenders.items()
        }
        ours, theirs = self._seen.values()
        if ours != theirs:
            self._looks += 1
            if self._looks == LOOKS:
                self.outcome = self._kind_of_difference()
                self._reasons = [
                    f"  {who} on {name}: {contenders[who].why_waiting(name)}"
                    for who, seen in self._seen.items()
                    for name, standing in seen.items()
                    if not standing.holds
                ]
            return []
        self._looks = 0
        admitted = self._tally(ours)
        self._before = ours
        # Reservations of one second and one priority are told apart by their random UIDs.
        if len({self._specs[name]["priority"] for name in admitted}) < len(admitted):
            self.outcome = TIE
            return []
        moves = self._stop_victims(ours) or self._play_event(ours)
        if not moves:
            self.outcome = SAME
        return moves

    def _tally(self, now: Standings) -> list[str]:
        """Returns those that the last step admitted."""
        changed = [name for name in now if now[name] != self._before.get(name, Standing())]
        admitted = [name for name in changed if now[name].holds and not now[name].preempted]
        self.agreed["steps"] += bool(self._step)
        self.agreed["admissions"] += len(admitted)
        self.agreed["partial admissions"] += sum(
            not now[name].holds.startswith(f"{self._specs[name]['podSets'][0]['count']} ")
            for name in admitted
        )
        self.agreed.update(f"victims {why}" for name in changed if (why := now[name].preempted))
        return admitted

    def _kind_of_difference(self) -> str:
        if any(each.preempted for each in self._before.values()):
            return "differ as victims leave"
        if self.scenario.backlog and not all(each.holds for each in self._before.values()):
            return "differ with others waiting"
        return "differ on a lone arrival"

    def _stop_victims(self, now: Standings) -> list[Move]:
        victims = [name for name, standing in now.items() if standing.preempted]
        if not victims:
            return []
        if self.scenario.backlog:
            self._step = f"{victims[0]} gives its quota back"
            return [methodcaller("release", victims[0])]
        self._step = f"{', '.join(victims)} end"
        return [methodcaller("finish", name) for name in victims]

    def _play_event(self, now: Standings) -> list[Move]:
        running = [name for name, standing in now.items() if standing.holds]
        while self._events and not running and isinstance(self._events[0], int):
            self._events.pop(0)
        if not self._events:
            return []
        leaving = [] if self.scenario.backlog else [name for name in now if name not in running]
        moves: list[Move] = [methodcaller("withdraw", name) for name in leaving]
        event = self._events.pop(0)
        if isinstance(event, int):
            name = running[event % len(running)]
            self._step = f"{name} finishes"
            return [*moves, methodcaller("finish", name)]
        self._specs[event["metadata"]["name"]] = event["spec"]
        self._step = f"{event['metadata']['name']} arrives"
        return [*moves, methodcaller("create", event)]

    def account(self) -> str:
        """All that is needed to work the last step out on paper."""
        lines = [f"Seed {self.scenario.seed}: they {self.outcome}, when {self._step}"]
        for item in self.scenario.objects:
            if item["kind"] != "LocalQueue":
                lines.append(f"  {item['metadata']['name']}: {describe_node(item['spec'])}")
        for name in sorted(set().union(*self._seen.values(), self._before)):
            before = self._before.get(name)
            after = {who: seen.get(name) for who, seen in self._seen.items()}
            line = f"  {name}: {describe_workload(self._specs[name])}; {before or 'is new'}"
            if set(after.values()) != {before}:
                line += "".join(f" | {who}: {each or 'finished'}" for who, each in after.items())
            lines.append(line)
        return "\n".join(lines + self._reasons).replace(self.scenario.prefix, "")
