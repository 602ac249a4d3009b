"""Writes down every revision of etcd.

A watch through the API server cannot resume across that server's restart, and cannot tell what it
has missed. etcd numbers its revisions one by one, so the checker sees any gap.
"""

import base64
import contextlib
import gzip
import http.client
import json
import os
import socket
import threading
import time

from tests.soak import stored
from tests.soak.checker.world import World

EVERY_KEY = base64.b64encode(b"\0").decode()


class History:
    """A file of JSON lines, and the world as it stands after them. Hold `lock` to read that."""

    def __init__(self, path):
        self.file = gzip.open(path, "wt", compresslevel=1)  # noqa: SIM115
        self.lock = threading.RLock()
        self.world = World()

    def add(self, **entry):
        with self.lock:
            if not self.file.closed:
                entry["t"] = round(time.time(), 3)
                self.file.write(json.dumps(entry, separators=(",", ":")) + "\n")
                self.world.take(entry)

    def close(self):
        with self.lock:
            self.file.close()


def read_history(path):
    """That of a run that goes on, or was killed, is read as far as it has been written."""
    entries = []
    with gzip.open(path, "rt") as file, contextlib.suppress(EOFError):
        for line in file:
            entries.append(json.loads(line))
    return entries


class Etcd(http.client.HTTPConnection):
    """The JSON gateway of the sandbox's etcd, on the socket in its state folder."""

    def __init__(self, folder, timeout):
        super().__init__("localhost", timeout=timeout)
        self.folder = folder

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        # The folder's own path can be too long for a socket's.
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            self.sock.connect(f"/proc/self/fd/{folder}/etcd-clients:0")
        finally:
            os.close(folder)

    def post(self, path, body):
        self.request("POST", path, json.dumps(body))
        return self.getresponse()


class Recorder:
    def __init__(self, sandbox, history):
        self.folder = sandbox.dir / "state"
        self.history = history
        self.revision = 1

    def compact(self):
        """Drops all that has been recorded from etcd's history. Returns whether that worked."""
        etcd = Etcd(self.folder, 30)
        try:
            return etcd.post("/v3/kv/compaction", {"revision": self.revision}).status == 200
        except (OSError, http.client.HTTPException):
            return False
        finally:
            etcd.close()

    def follow(self, over):
        while not over.is_set():
            etcd = Etcd(self.folder, 30)
            watch = {"key": EVERY_KEY, "range_end": EVERY_KEY, "fragment": True}
            watch["start_revision"] = self.revision + 1
            try:
                for line in etcd.post("/v3/watch", {"create_request": watch}):
                    if not line.endswith(b"\n") or not self.take(json.loads(line).get("result")):
                        break
            except (OSError, http.client.HTTPException):
                pass
            finally:
                etcd.close()
            over.wait(0.2)

    def take(self, answer):
        """Returns whether the watch goes on."""
        if not answer:
            return False
        if "compact_revision" in answer:
            # The checker finds the gap.
            self.revision = int(answer["compact_revision"]) - 1
            return False
        if answer.get("created") and int(answer["header"]["revision"]) < self.revision:
            self.revision = int(answer["header"]["revision"])
            self.history.add(rewound=self.revision)
            return False
        for event in answer.get("events", []):
            self.note(event)
        return not answer.get("canceled")

    def note(self, event):
        pair = event["kv"]
        key = base64.b64decode(pair["key"]).decode()
        entry = {"rev": int(pair["mod_revision"])}
        if resource := stored.resource_of(key):
            item = None
            if event.get("type") != "DELETE":
                whole = stored.parse(resource, base64.b64decode(pair["value"]))
                item = stored.summarize(resource, whole)
            kind, name = stored.KINDS[resource][0], key.rpartition("/")[2]
            if item != self.history.world.objects[kind].get(name):
                entry |= {"kind": kind, "name": name, "object": item}
        self.history.add(**entry)
        self.revision = entry["rev"]
