"""A short soak, and proof that its checker can fail."""

import copy

import pytest

from tests.soak.checker.usage import Meter
from tests.soak.checker.verdict import judge
from tests.soak.faults import FAULTS, Fault
from tests.soak.recorder import read_history
from tests.soak.run import plan, soak


def broken(history):
    return {each.promise for each in judge(history).violations}


def test_every_feature_at_once_survives_a_short_storm(tmp_path, sandboxes):
    sandboxes.discard()
    soak(tmp_path, seed=1, job_count=40, fault_count=14)
    history = read_history(tmp_path / "history.jsonl.gz")
    verdict = judge(history)
    assert not verdict.violations, f"{verdict.report()}\nThe logs are in {tmp_path}"
    assert {"kill_leader", "kill_api_server", "kill_etcd", "compact"} <= verdict.faults.keys()
    assert verdict.steps.seen["starts checked"] >= 30

    for entry in history:
        if entry.get("kind") == "queue":
            entry["object"]["nominal"] = 1
    assert {"within limits", "starts within limits"} <= broken(history)


def test_a_seed_fixes_the_plan_and_its_second_half_spares_the_leader():
    rough, gentle = plan(7, 5000, 220)
    assert (rough, gentle) == plan(7, 5000, 220) != plan(8, 5000, 220)
    faults = [each for each in rough + gentle if isinstance(each, Fault)]
    assert len(faults) == 220 and set(faults) == set(FAULTS)
    assert not any(each.rough for each in gentle if isinstance(each, Fault))


def stored(kind, name, **fields):
    item = {"uid": name, "owner": "", "deleting": None} | fields
    return {"kind": kind, "name": name, "object": item}


def gone(kind, name):
    return {"kind": kind, "name": name, "object": None}


def queue(name="q", reserved=0, **fields):
    spec = {"nominal": 2, "borrowing": None, "lending": None, "cohort": "", "strict": False}
    status = {"placed": False, "generation": 1, "observed": 1, "reserved": reserved}
    return stored("queue", name, **spec | status | fields)


def workload(job, *states, gpus=2, **fields):
    spec = {"owner": job, "queue": "q", "active": True, "finalizer": True, "spare": {}, "dated": {}}
    status = {"given": {"main": [1, gpus]} if states else {}, "why": "" if states else "no quota"}
    status |= {"is": dict.fromkeys(states, ""), "checks": [], "evictions": int("Evicted" in states)}
    return stored("workload", f"job-{job}", asks={"main": [1, gpus]}, **spec | status | fields)


def batch_job(name, suspended=False, ended=""):
    return stored("job", name, suspended=suspended, ended=ended)


def pod(job, phase="Running", suffix="", **fields):
    place = {"node": "m", "oneRack": True, "gates": [], "job": "", "workload": f"job-{job}"}
    return stored("pod", f"{job}-pod{suffix}", owner=job, phase=phase, **place | fields)


def machine(**fields):
    return stored("machine", "m", **{"phase": "Running", "removal": ""} | fields)


def arrives(job, **fields):
    entry = {"submitted": job, "queue": "q", "parts": 1}
    return [entry, batch_job(job, True), workload(job, **fields)]


def starts(job, **fields):
    return [workload(job, "Admitted", **fields), batch_job(job), pod(job)]


def ends(job):
    finished = [workload(job, "Admitted", "Finished", finalizer=kept) for kept in (True, False)]
    tidied = [gone("pod", f"{job}-pod"), gone("job", job), gone("workload", f"job-{job}")]
    return [pod(job, "Succeeded"), batch_job(job, ended="Complete"), *finished, *tidied]


def rest(stage, reached=True):
    return {"rest": stage, "reached": reached}


# Two jobs take turns in a queue with room for one. A planted bug replaces or adds to a chapter.
STORY = {
    "set-up": [queue(), machine(), stored("node", "m", rack="r1", marks=[])],
    "arrival": [*arrives("a"), *arrives("b")],
    "a starts": [*starts("a"), queue(reserved=2)],
    "a runs": [],
    "full": [rest("full")],
    "restarted": [rest("restarted")],
    "a ends": ends("a"),
    "b runs": [*starts("b"), *ends("b"), queue()],
    "tidy": [gone("machine", "m")],
    "usage": [stored("record", "today", held={"q": 25_000})],
    "empty": [rest("empty")],
}
HANDOVER = {"replicas": {"muster": 2}}
WRITE = {"write": "PATCH /x", "code": 200}


def told(**chapters):
    """Entries come a minute apart. One with `sent` is a write of muster's that left just before."""
    history, revision = [], 1
    for number, (name, usual) in enumerate(STORY.items()):
        for index, entry in enumerate(copy.deepcopy(chapters.get(name.replace(" ", "_"), usual))):
            entry["t"] = 3000 * number + 60 * min(index, 49)
            if "kind" in entry:
                entry["rev"] = revision = revision + entry.pop("after", 1)
            if before := entry.pop("sent", None):
                history.append(WRITE | {"made": revision, "arrived": entry["t"] - before, "t": 0})
            history.append(entry)
    return history


def sent(entry, before=1):
    return entry | {"sent": before}


def leaking(kib_per_job, leads=True):
    return [
        each
        for number in range(2000)
        for each in (
            {"submitted": f"x-{number}", "queue": "q", "parts": 1},
            {"cancelled": f"x-{number}"},
            {"pid": 1, "leads": leads, "kib": 40_000 + number * kib_per_job},
        )
    ]


LATE_ADMISSION = [HANDOVER, sent(workload("b", "Admitted"), 90)]
RECLAIMED = workload("a", "Admitted", "Evicted")
RECLAIMED["object"]["is"]["Evicted"] = "Reclaimed"
PLANTED = [
    ("within limits", {"a_runs": [workload("b", "Admitted"), workload("b")]}),
    ("within limits", {"a_starts": starts("a", given={"main": [1, 1]})}),
    (
        "within limits",
        {"a_runs": [queue(cohort="c"), queue("r", cohort="c", lending=1), *starts("b")]},
    ),
    (
        "within limits",
        {"a_runs": [queue(cohort="c", borrowing=1), queue("r", cohort="c"), *starts("b")]},
    ),
    ("within limits", {"a_starts": [queue(nominal=1, generation=2, observed=2), *starts("a")]}),
    ("starts within limits", {"a_runs": [*LATE_ADMISSION, batch_job("b")]}),
    ("starts only what is admitted", {"a_runs": [batch_job("b"), batch_job("b", True)]}),
    ("starts only what is admitted", {"a_starts": starts("a", checks=["Pending"])}),
    ("starts only what is admitted", {"a_starts": starts("a", checks=["Ready"])}),
    ("starts only what is admitted", {"a_runs": [pod("bare")]}),
    ("pods hold quota", {"a_runs": [workload("a"), workload("a", "Admitted")]}),
    ("pods hold quota", {"a_runs": [workload("a", "Admitted", "Finished", finalizer=False)]}),
    ("deletes are guarded", {"a_runs": [WRITE | {"guarded": False}]}),
    ("a pause holds", {"a_starts": [{"paused": True}, sent(workload("a", "Admitted"))]}),
    ("a pause holds", {"a_runs": [{"paused": True}, sent(workload("a", "Admitted", "Evicted"))]}),
    ("reclaims only waste", {"a_runs": [RECLAIMED]}),
    (
        "gangs keep their rack",
        {"a_runs": [stored("node", "n", rack="r2", marks=[]), pod("a", suffix="2", node="n")]},
    ),
    (
        "machines within bounds",
        {"a_runs": [stored("group", "g", replicas=n, most=1) for n in (0, 2, 0)]},
    ),
    (
        "no machine goes under a pod",
        {"a_runs": [machine(deleting=1, removal="muster.dev/unneeded")]},
    ),
    ("nothing runs unadmitted", {"a_runs": [workload("a", "Admitted", "Evicted")]}),
    ("nothing runs unadmitted", {"a_runs": [pod("a", suffix="2", gates=["topology"])]}),
    ("nothing waits needlessly", {"a_starts": []}),
    ("nothing waits needlessly", {"a_runs": [workload("b", why="")]}),
    ("nothing waits needlessly", {"a_runs": [gone("workload", "job-b")]}),
    ("the ledger is true", {"a_runs": [queue(reserved=4)]}),
    ("the ledger is true", {"a_runs": [pod("a", "Failed"), workload("a", "Admitted", "Evicted")]}),
    (
        "the ledger is true",
        {"restarted": [workload("a", "Admitted", evictions=1), rest("restarted")]},
    ),
    ("comes to rest", {"full": [rest("full", reached=False)]}),
    ("comes to rest", {"empty": []}),
    ("no lost job", {"b_runs": [gone("job", "b"), gone("workload", "job-b"), queue()]}),
    ("no lost job", {"a_runs": [batch_job("b", True, "Failed")]}),
    ("no leaked machine", {"tidy": []}),
    ("nothing is left", {"a_runs": [stored("node", "m", rack="r1", marks=["muster.dev/shield"])]}),
    ("usage adds up", {"usage": []}),
    ("usage adds up", {"usage": [stored("record", "today", held={"q": 50_000})]}),
    ("flat memory", {"a_runs": leaking(3)}),
    ("flat memory", {"a_runs": [*leaking(0)[:3], *leaking(0, leads=False), *leaking(3)]}),
    ("no crash", {"a_runs": [{"ending": "muster was killed by signal 11"}]}),
    ("the history is whole", {"a_runs": [queue(reserved=2) | {"after": 2}]}),
    ("the history is whole", {"a_runs": [{"rewound": 3}]}),
]


@pytest.mark.parametrize(("promise", "chapters"), PLANTED, ids=[each for each, _ in PLANTED])
def test_the_checker_catches_a_planted_violation(promise, chapters):
    assert promise in broken(told(**chapters))


def test_the_checker_passes_what_the_promises_allow():
    assert broken(told()) == set()
    assert broken(told(a_runs=[*LATE_ADMISSION, workload("b")])) == set()
    assert broken(told(a_runs=leaking(0))) == set()


def test_a_workload_holds_its_gpus_until_its_last_pod_is_spare():
    running, spare = (
        workload("a", "Admitted", dated={"QuotaReserved": 100}, spare=pods)["object"]
        for pods in ({}, {"main": 1})
    )
    meter = Meter()
    meter.take(None, running, 101)
    meter.take(running, spare, 130)
    assert meter.held == {"q": 2 * 30}
