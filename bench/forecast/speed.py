"""Asks about a long line of bare Workloads, and admits others meanwhile."""

import base64
import json
import random
import resource
import ssl
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPSConnection
from itertools import count
from pathlib import Path

from bench.audit.population import GPU, uid_of
from bench.cluster.api import BenchError, Json
from bench.cluster.bed import CONFIGURATION, Bed, fresh_bed, output_of, progress, retry
from bench.cluster.load import (
    KUEUE,
    KUEUE_VERSION,
    WORKLOADS,
    has_condition,
)
from bench.cluster.meter import await_quiet
from bench.cluster.report import Figures
from bench.cluster.storage import store_all
from bench.forecast.policies import create_queue_under

EXPLANATIONS = "/apis/insight.muster.dev/v1alpha1/namespaces/default/explanations"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kueue-system/leases/c1f6bfd2.kueue.x-k8s.io"
REPLICAS = ("muster", "muster-2")
QUOTA = 256
QUESTIONS = 11
ADMISSIONS = 100
serial = count()


def bare_workload(name: str, queue: str, gpus: int, seconds: int) -> Json:
    container = {"name": "main", "image": "trainer", "resources": {"limits": {GPU: str(gpus)}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    return {
        "apiVersion": KUEUE_VERSION,
        "kind": "Workload",
        "metadata": {"namespace": "default", "name": name},
        "spec": {
            "queueName": queue,
            "maximumExecutionTimeSeconds": seconds,
            "podSets": [{"name": "main", "count": 1, "template": template}],
        },
    }


def stored_workload(number: int) -> Json:
    chance = random.Random(number)
    gpus = 8 if number < QUOTA // 8 else chance.choice([1, 1, 2, 4, 8, 16])
    item = bare_workload(f"w-{number}", "long", gpus, chance.randint(3600, 36000))
    made = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_600_000_000 + number))
    item["metadata"] |= {"uid": uid_of(str(number)), "creationTimestamp": made, "generation": 1}
    return item


class Asker:
    def __init__(self, bed: Bed, muster: Path, last: str, leader: str) -> None:
        self._bed = bed
        self._muster = muster
        self._last = last
        self._leader = bed.processes[leader].pid
        secret = bed.api.get("/api/v1/namespaces/kueue-system/secrets/kueue-webhook-server-cert")
        authority = base64.b64decode(secret["data"]["ca.crt"]).decode()
        self._tls = ssl.create_default_context(cadata=authority)
        self._tls.load_cert_chain(bed.scratch / "client.pem")

    def outdate(self) -> None:
        """No forecast outlasts an edit of a namespace, so the next question pays for a new one."""
        edit = {"metadata": {"annotations": {"bench": str(next(serial))}}}
        self._bed.api.patch("/api/v1/namespaces/default", edit)

    def by_command(self) -> Json:
        flags = ("-ojson", f"--kubeconfig={self._bed.kubeconfig_file}")
        return dict(json.loads(output_of(self._muster, "explain", self._last, *flags)))

    def at_port(self, replica: str) -> Json:
        port = self._bed.ports[replica]
        with closing(HTTPSConnection("127.0.0.1", port, context=self._tls)) as connection:
            connection.request("GET", f"{EXPLANATIONS}/{self._last}")
            return dict(json.load(connection.getresponse()))

    def _cpu_milliseconds(self) -> tuple[float, float]:
        """Of all that an answer can pass through, and of the thread that admits."""
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        servers = sum(
            self._bed.processes[name].cpu_seconds() for name in (*REPLICAS, "kube-apiserver")
        )
        nanoseconds = int(
            Path(f"/proc/{self._leader}/task/{self._leader}/schedstat").read_text().split()[0]
        )
        return 1000 * (commands.ru_utime + commands.ru_stime + servers), nanoseconds / 1e6

    def figures(self, label: str, ask: Callable[[], Json], *, afresh: bool = True) -> Figures:
        times, cpu, pauses = [], [], []
        ask()
        for _ in range(QUESTIONS):
            if afresh:
                self.outdate()
                time.sleep(0.3)
            all_before, thread_before = self._cpu_milliseconds()
            began = time.perf_counter()
            answer = ask()
            times.append(1000 * (time.perf_counter() - began))
            all_after, thread_after = self._cpu_milliseconds()
            cpu.append(all_after - all_before)
            pauses.append(thread_after - thread_before)
            if not answer.get("estimatedStart"):
                raise BenchError(f"the answer has no estimate: {json.dumps(answer)[:500]}")
        return spread(label, times) | {
            f"{label}: mean CPU (ms)": statistics.mean(cpu),
            f"{label}: most CPU of the leader's state thread (ms)": max(pauses),
        }


def spread(label: str, milliseconds: list[float]) -> Figures:
    return {
        f"{label}: median (ms)": statistics.median(milliseconds),
        f"{label}: worst (ms)": max(milliseconds),
    }


def admission_milliseconds(bed: Bed) -> list[float]:
    """From each create until the watch shows its admission, in a queue with room."""
    changes = bed.api.watch(WORKLOADS, bed.api.version(WORKLOADS))
    times = []
    for _ in range(ADMISSIONS):
        name = f"free-{next(serial)}"
        began = time.perf_counter()
        bed.api.create(WORKLOADS, bare_workload(name, "free", 1, 36000))
        next(w for w in changes if w["metadata"]["name"] == name and has_condition(w, "Admitted"))
        times.append(1000 * (time.perf_counter() - began))
    return times


def admission_under_questions(bed: Bed, asker: Asker, leader: str) -> list[float]:
    done = threading.Event()

    def ask_without_pause() -> None:
        while not done.is_set():
            asker.outdate()
            asker.at_port(leader)

    thread = threading.Thread(target=ask_without_pause)
    thread.start()
    try:
        return admission_milliseconds(bed)
    finally:
        done.set()
        thread.join()


def await_idle(bed: Bed) -> None:
    """The API server goes on converting for its cache of v1beta1 after the writes have stopped."""
    while True:
        before = bed.server_cpu_seconds()
        time.sleep(3)
        if bed.server_cpu_seconds() - before < 0.3:
            return


def measure(muster: Path, policy: str, waiting: int) -> Figures:
    election = {"leaderElect": True, "leaseDuration": "120s", "renewDeadline": "100s"}
    configuration = CONFIGURATION | {"leaderElection": election}
    with fresh_bed(muster, with_muster=True, configuration=configuration, replicas=2) as bed:
        create_queue_under(bed.api, policy, "long", QUOTA)
        create_queue_under(bed.api, "BestEffortFIFO", "free", 2 * ADMISSIONS)
        total = waiting + QUOTA // 8
        progress(f"Storing {total} Workloads under {policy}")
        store_all(bed, "Workloads", map(stored_workload, range(total)))
        progress("Waiting until each has its reason")
        await_quiet(bed.api)
        await_idle(bed)
        status = bed.api.get(f"{KUEUE}/clusterqueues/long")["status"]
        if status["pendingWorkloads"] != waiting:
            raise BenchError(f"{status['pendingWorkloads']} Workloads wait, not {waiting}")

        # The costliest question is about the one that starts last.
        estimates = retry(
            "estimates", partial(bed.api.get, EXPLANATIONS.replace("explanations", "estimates"))
        )
        last = max(estimates["items"], key=lambda each: each["estimatedStart"] or "")
        holder = bed.api.get(LEASE)["spec"]["holderIdentity"]
        leader, standby = sorted(REPLICAS, key=lambda each: f"_{bed.ports[each]}_" not in holder)
        asker = Asker(bed, muster, last["metadata"]["name"], leader)
        progress("Asking")
        return (
            asker.figures("muster explain", asker.by_command)
            | asker.figures("muster explain, forecast shared", asker.by_command, afresh=False)
            | asker.figures("The leader's port", partial(asker.at_port, leader))
            | asker.figures("The standby's port", partial(asker.at_port, standby))
            | spread("An admission, with no questions", admission_milliseconds(bed))
            | spread(
                "An admission, under constant questions",
                admission_under_questions(bed, asker, leader),
            )
        )
