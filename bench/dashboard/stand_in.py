"""Stands in for an API server: it pages made-up lists, and changes Workloads in a watch."""

import itertools
import json
import time
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from bench.audit import population
from bench.cluster.api import Json

PAGE = 500
GPUS_PER_NODE = 8
DISCOVERY: dict[str, Json] = {
    "/api": {"versions": ["v1"]},
    "/apis": {"groups": [{"versions": [{"groupVersion": "kueue.x-k8s.io/v1beta2"}]}]},
    "/apis/batch/v1": {"resources": [{"name": "jobs", "kind": "Job", "namespaced": True}]},
}


def nodes(count: int) -> Iterator[Json]:
    gpus = {population.GPU: str(GPUS_PER_NODE)}
    status = {"capacity": gpus, "allocatable": gpus, "conditions": population.conditions("Ready")}
    for index in range(count):
        labels = {"example.com/block": f"b{index // 128}", "example.com/rack": f"r{index // 16}"}
        metadata = {"name": f"node-{index}", "uid": f"node-{index}", "labels": labels}
        yield {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def waiting(workload: Json, message: str) -> Json:
    [pending] = population.conditions("QuotaReserved", status="False", reason="Pending")
    return workload | {"status": {"conditions": [pending | {"message": message}]}}


def pages(objects: Iterator[Json]) -> list[bytes]:
    texts = [json.dumps(stamped(each, 1)) for each in objects]
    starts = range(0, len(texts), PAGE)
    return [
        (
            f'{{"metadata":{{"resourceVersion":"1","continue":'
            f'"{"" if start == starts[-1] else start // PAGE + 1}"}},'
            f'"items":[{",".join(texts[start : start + PAGE])}]}}'
        ).encode()
        for start in starts
    ]


def stamped(item: Json, version: int) -> Json:
    return item | {"metadata": item["metadata"] | {"resourceVersion": str(version)}}


class StandIn(ThreadingHTTPServer):
    """Most nodes are full with the pods of one Workload each. The other Workloads wait."""

    def __init__(self, workloads: int, node_count: int, changes_per_second: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        reason = "insufficient unused quota for nvidia.com/gpu in flavor a100, 8 more needed"
        made = [
            each if index < node_count else waiting(each, reason)
            for index, each in enumerate(population.workloads(workloads))
        ]
        self.changing = made[node_count:]
        self.changes_per_second = changes_per_second
        self.versions = itertools.count(2)
        self.lists: Counter[str] = Counter()
        self.pages = {
            "workloads": pages(iter(made)),
            "jobs": pages(population.jobs(workloads)),
            "pods": pages(population.pods(node_count)),
            "nodes": pages(nodes(node_count)),
        }


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def log_message(self, *_: object) -> None:
        pass

    def answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(404)

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = {
            name: int(value[0]) for name, value in parse_qs(url.query).items() if value[0].isdigit()
        }
        kind = url.path.rsplit("/", 1)[1]
        if url.path in DISCOVERY:
            self.answer(200, json.dumps(DISCOVERY[url.path]).encode())
        elif kind not in self.server.pages:
            self.answer(404)
        elif "watch=true" in url.query:
            self.answer(200)
            self.watch(kind, query["timeoutSeconds"])
        else:
            self.server.lists[kind] += "continue" not in query
            self.answer(200, self.server.pages[kind][query.get("continue", 0)])

    def watch(self, kind: str, seconds: int) -> None:
        for _ in range(seconds):
            time.sleep(1)
            for _ in range(self.server.changes_per_second if kind == "workloads" else 0):
                version = next(self.server.versions)
                workload = self.server.changing[version % len(self.server.changing)]
                changed = stamped(waiting(workload, f"change {version}"), version)
                try:
                    self.wfile.write(
                        json.dumps({"type": "MODIFIED", "object": changed}).encode() + b"\n"
                    )
                except ConnectionError:
                    return
