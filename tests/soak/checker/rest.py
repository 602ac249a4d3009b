"""What must hold once faults have stopped and the cluster is quiet."""

from collections import Counter, defaultdict

from tests.soak.checker import quota
from tests.soak.checker.world import is_live


def may_run(workload):
    stopped = "Evicted" in workload["is"] or quota.is_over(workload)
    return bool(workload["given"]) and "Admitted" in workload["is"] and not stopped


def unadmitted(world, now):
    workloads = world.objects["workload"]
    allowed = {world.job_of(name) for name, each in workloads.items() if may_run(each)}
    for name, job in world.objects["job"].items():
        if not job["ended"] and job["suspended"] == (name in allowed):
            yield f"{name} is {'admitted and held' if job['suspended'] else 'running unadmitted'}"
    gates = defaultdict(set)
    for name, pod in world.objects["pod"].items():
        if not is_live(pod, now):
            continue
        gates[pod["job"] or pod["workload"] or name].add(bool(pod["gates"]))
        workload = workloads.get(pod["workload"])
        if not pod["gates"] and not (workload and may_run(workload)):
            yield f"pod {name} runs unadmitted"
    yield from (f"{name} is partly ungated" for name, seen in gates.items() if len(seen) > 1)


def needless_waits(world, now):
    queues, workloads = world.objects["queue"], world.objects["workload"]
    used = quota.usage(world, now)
    fitting = defaultdict(dict)
    for name, each in workloads.items():
        if each["given"] or not each["active"] or quota.is_over(each):
            continue
        if not each["why"]:
            yield f"{name} does not say why it waits"
        if world.job_of(name) not in world.fates:
            wanted = used + Counter({each["queue"]: quota.needed(each)})
            fitting[each["queue"]][name] = not quota.excess(each["queue"], wanted, queues)
    for queue, waiting in fitting.items():
        # A strict queue may keep one behind another, and a gang may lack a free rack.
        excused = queues[queue]["strict"] and not all(waiting.values())
        if not excused and not (queues[queue]["placed"] and used[queue]):
            yield from (f"{name} waits, though it fits" for name, fits in waiting.items() if fits)
    queued = {world.job_of(name) for name in workloads}
    yield from (f"{name} has no Workload" for name in sorted(world.open - queued))


def false_charges(world, now):
    for name, each in world.objects["workload"].items():
        holds = each["finalizer"] if quota.is_over(each) else "Evicted" in each["is"]
        if each["given"] and holds and not world.live_pods(name, now):
            yield f"{name} has stopped and has no pod, and still holds quota"
    used = quota.usage(world, now)
    for name, queue in world.objects["queue"].items():
        if queue["reserved"] != used[name]:
            yield f"{name} reports {queue['reserved']} GPUs, and its Workloads hold {used[name]}"


RULES = {
    "nothing runs unadmitted": unadmitted,
    "nothing waits needlessly": needless_waits,
    "the ledger is true": false_charges,
}


def findings(world, now):
    """Each with the promise that it breaks."""
    return [(promise, text) for promise, rule in RULES.items() for text in rule(world, now)]


def leftovers(world):
    """What should be gone once every job has ended."""
    found = [
        ("no leaked machine" if kind == "machine" else "nothing is left", f"{kind} {name} is left")
        for kind in ("machine", "workload", "job", "pod", "request", "template")
        for name in world.objects[kind]
    ]
    for name, group in world.objects["group"].items():
        if group["replicas"]:
            found.append(("no leaked machine", f"{name} still has {group['replicas']} replicas"))
    for name, node in world.objects["node"].items():
        if node["marks"]:
            found.append(("nothing is left", f"{name} still has {', '.join(node['marks'])}"))
    return found
