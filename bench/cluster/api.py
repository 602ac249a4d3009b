"""A plain client of the API server, light enough to leave the cores to what is measured."""

import base64
import copy
import json
import re
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterator
from http.client import HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

REQUEST_COUNTER = re.compile(r"^apiserver_request_total\{(.*)\} (\S+)$", re.MULTILINE)
WRITE_VERBS = {"POST", "PUT", "PATCH", "APPLY", "DELETE"}


class BenchError(Exception):
    """The run cannot give a figure that means anything."""


class Write(NamedTuple):
    verb: str
    resource: str
    code: int


class Api:
    """Has one connection for each thread that uses it."""

    def __init__(self, kubeconfig: Json, scratch: Path) -> None:
        cluster = kubeconfig["clusters"][0]["cluster"]
        user = kubeconfig["users"][0]["user"]
        identity = scratch / "client.pem"
        identity.write_bytes(
            base64.b64decode(user["client-certificate-data"])
            + base64.b64decode(user["client-key-data"])
        )
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._tls = ssl.create_default_context(cadata=authority)
        self._tls.load_cert_chain(identity)
        self._address = cluster["server"].removeprefix("https://")
        self._local = threading.local()
        self._headers: dict[str, str] = {}

    def acting_as(self, user: str) -> "Api":
        other = copy.copy(self)
        other._headers = {"Impersonate-User": user}
        return other

    def _connect(self) -> HTTPSConnection:
        return HTTPSConnection(self._address, context=self._tls, timeout=1200)

    def _call(self, method: str, path: str, body: Json | None = None, media: str = "json") -> bytes:
        # The server closes a connection that has been idle for 90 s.
        if time.monotonic() >= getattr(self._local, "fresh_until", 0):
            self._local.connection = self._connect()
        self._local.fresh_until = time.monotonic() + 60
        data = None if body is None else json.dumps(body).encode()
        headers = self._headers | {"Content-Type": f"application/{media}"}
        self._local.connection.request(method, path, data, headers)
        response: HTTPResponse = self._local.connection.getresponse()
        reply = response.read()
        if response.status >= 300:
            raise BenchError(f"{method} {path} gave {response.status}: {reply.decode()[:500]}")
        return reply

    def get(self, path: str) -> Json:
        return dict(json.loads(self._call("GET", path)))

    def version(self, path: str) -> str:
        """Of a collection, to watch from."""
        return str(self.get(f"{path}?limit=1")["metadata"]["resourceVersion"])

    def items(self, path: str) -> Iterator[Json]:
        page = self.get(f"{path}?limit=500")
        yield from page["items"]
        while token := page["metadata"].get("continue"):
            page = self.get(f"{path}?limit=500&continue={token}")
            yield from page["items"]

    def create(self, path: str, item: Json) -> Json:
        return dict(json.loads(self._call("POST", path, item)))

    def patch(self, path: str, change: Json) -> Json:
        return dict(json.loads(self._call("PATCH", path, change, "merge-patch+json")))

    def apply(self, path: str, manager: str, item: Json) -> None:
        self._call("PATCH", f"{path}?fieldManager={manager}&force=true", item, "apply-patch+yaml")

    def delete(self, path: str) -> None:
        self._call("DELETE", path)

    def replace(self, path: str, item: Json) -> None:
        self._call("PUT", path, item)

    def watch(self, path: str, version: str) -> Iterator[Json]:
        """Every version of every object after `version`, resuming when the server hangs up."""
        while True:
            connection = self._connect()
            connection.request("GET", f"{path}?watch=true&resourceVersion={version}")
            for line in connection.getresponse():
                event = json.loads(line)
                if event.get("type") in (None, "ERROR"):
                    raise BenchError(f"the watch of {path} failed: {line.decode()[:500]}")
                version = event["object"]["metadata"]["resourceVersion"]
                yield event["object"]

    def writes(self) -> Counter[Write]:
        """The server's own counts of writes to Jobs, pods, events and Kueue's kinds."""
        counts: Counter[Write] = Counter()
        for text, count in REQUEST_COUNTER.findall(self._call("GET", "/metrics").decode()):
            labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
            counted = labels["group"] == "kueue.x-k8s.io" or labels["resource"] in (
                "jobs",
                "pods",
                "events",
            )
            if counted and labels["verb"] in WRITE_VERBS:
                resource = f"{labels['resource']}/{labels['subresource']}".rstrip("/")
                counts[Write(labels["verb"], resource, int(labels["code"]))] += int(float(count))
        return counts
