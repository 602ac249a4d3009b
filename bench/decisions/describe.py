"""Queues and Workloads in one line each."""

from bench.cluster.api import Json


def describe_node(spec: Json) -> str:
    def flat(value: Json) -> str:
        return " ".join(
            flat(each) if isinstance(each, dict) else str(each) for each in value.values()
        )

    def quota(entry: Json) -> str:
        limits = [
            f" {verb}s {entry[key]}"
            for verb in ("borrow", "lend")
            if (key := f"{verb}ingLimit") in entry
        ]
        return f"{entry['nominalQuota']}{''.join(limits)}"

    parts = [f"in {spec.get('cohortName') or spec.get('parentName') or 'no cohort'}"]
    parts += [
        f"{flavor['name']} {'/'.join(map(quota, flavor['resources']))}"
        for group in spec.get("resourceGroups", [])
        for flavor in group["flavors"]
    ]
    parts += [
        f"{key} {flat(spec[key])}"
        for key in ("fairSharing", "preemption", "flavorFungibility")
        if key in spec
    ]
    return "; ".join(parts + ["StrictFIFO"] * (spec.get("queueingStrategy") == "StrictFIFO"))


def describe_workload(spec: Json) -> str:
    def pods(pod_set: Json) -> str:
        pod = pod_set["template"]["spec"]
        amounts = "/".join(map(str, pod["containers"][0]["resources"]["requests"].values()))
        least = f"{pod_set['minCount']} to " if "minCount" in pod_set else ""
        only = f" only in {pod['nodeSelector']['kind']}" if "nodeSelector" in pod else ""
        return f"{least}{pod_set['count']} x {amounts}{only}"

    sets = " + ".join(map(pods, spec["podSets"]))
    return f"{spec['queueName']}, priority {spec['priority']}, {sets}"
