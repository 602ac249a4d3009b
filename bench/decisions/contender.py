"""One controller on its own API server, and what it has decided so far."""

import threading
import time
from functools import partial
from http.client import HTTPException
from typing import NamedTuple

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import retry
from bench.cluster.load import KUEUE, create_queue
from bench.decisions.scenario import manifest

WORKLOADS = f"{KUEUE}/namespaces/default/workloads"
LOCAL_QUEUES = f"{KUEUE}/namespaces/default/localqueues"
PATHS = {
    "ResourceFlavor": f"{KUEUE}/resourceflavors",
    "Cohort": f"{KUEUE}/cohorts",
    "ClusterQueue": f"{KUEUE}/clusterqueues",
    "LocalQueue": LOCAL_QUEUES,
    "Workload": WORKLOADS,
}


class Standing(NamedTuple):
    """A Workload that has not finished."""

    # The pods and flavor of each pod set, such as "2 in f0". Empty while it waits.
    holds: str = ""
    # The reason of the Preempted condition, until its quota is given back.
    preempted: str = ""

    def __str__(self) -> str:
        if self.preempted:
            return f"preempted ({self.preempted}) from {self.holds}"
        return f"holds {self.holds}" if self.holds else "waits"


def true_conditions(workload: Json) -> dict[str, str]:
    conditions = workload.get("status", {}).get("conditions", [])
    return {each["type"]: each["reason"] for each in conditions if each["status"] == "True"}


def standing_of(workload: Json) -> Standing | None:
    conditions = true_conditions(workload)
    if "Finished" in conditions:
        return None
    if "QuotaReserved" not in conditions:
        return Standing()
    holds = ", ".join(
        f"{each['count']} in {each['flavors']['cpu']}"
        for each in workload["status"]["admission"]["podSetAssignments"]
    )
    return Standing(holds, conditions.get("Preempted", ""))


class Contender:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._workloads: dict[str, Json] = {}
        self._failure: Exception | None = None
        self._probes = 0
        self.changed_at = time.monotonic()
        create_queue(api, "cpu", 1, [])
        version = api.get(WORKLOADS)["metadata"]["resourceVersion"]
        threading.Thread(target=self._follow, args=(version,), daemon=True).start()

    def _follow(self, version: str) -> None:
        try:
            for workload in self._api.watch(WORKLOADS, version):
                name = workload["metadata"]["name"]
                if standing_of(workload) != standing_of(self._workloads.get(name, {})):
                    self.changed_at = time.monotonic()
                self._workloads[name] = workload
        except (BenchError, OSError, HTTPException, ValueError) as error:
            self._failure = error

    def standings(self, prefix: str) -> dict[str, Standing]:
        if self._failure:
            raise BenchError(f"the watch of Workloads ended: {self._failure}")
        return {
            name: standing
            for name, workload in sorted(self._workloads.copy().items())
            if name.startswith(prefix) and (standing := standing_of(workload)) is not None
        }

    def why_waiting(self, name: str) -> str:
        conditions = self._workloads[name].get("status", {}).get("conditions", [])
        return "".join(each["message"] for each in conditions if each["type"] == "QuotaReserved")

    def create(self, item: Json) -> None:
        self._api.create(PATHS[item["kind"]], item)

    def await_active_queues(self) -> None:
        retry(
            "the queues to become active",
            lambda: all(
                "Active" in true_conditions(queue) for queue in self._api.get(LOCAL_QUEUES)["items"]
            ),
        )

    def await_probe(self) -> None:
        """Returns once the controller has got as far as a Workload that is created now."""
        self._probes += 1
        name = f"probe-{self._probes}-"
        container = {"name": "main", "image": "probe", "resources": {"requests": {"cpu": "1m"}}}
        pod_set = {"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}}
        self.create(manifest("Workload", f"{name}w", {"queueName": "bench", "podSets": [pod_set]}))
        retry("a probe to be admitted", partial(self._holds_any, name))

    def _holds_any(self, prefix: str) -> bool:
        return any(each.holds for each in self.standings(prefix).values())

    def finish(self, name: str) -> None:
        self._write_status(name, {}, Finished=("True", "Succeeded"))

    def withdraw(self, name: str) -> None:
        # Finished first, since the watch shows a deletion only as the last version.
        self.finish(name)
        self._api.delete(f"{WORKLOADS}/{name}")

    def release(self, name: str) -> None:
        """Does the part of a job's controller once a victim's pods are gone."""
        self._write_status(
            name,
            {"admission": None},
            QuotaReserved=("False", "Pending"),
            Admitted=("False", "NoReservation"),
            Requeued=("True", "Preempted"),
        )

    def _write_status(self, name: str, fields: Json, **changes: tuple[str, str]) -> None:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        common = {"message": "", "lastTransitionTime": now}
        stored = self._workloads[name].get("status", {}).get("conditions", [])
        conditions = [each for each in stored if each["type"] not in changes]
        conditions += [
            {"type": kind, "status": status, "reason": reason} | common
            for kind, (status, reason) in changes.items()
        ]
        self._api.patch(
            f"{WORKLOADS}/{name}/status", {"status": fields | {"conditions": conditions}}
        )
