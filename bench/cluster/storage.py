"""Fills a bed's etcd directly, which takes far less CPU than creating each object would."""

import base64
import json
import socket
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection

from bench.cluster.api import BenchError, Json
from bench.cluster.bed import Bed, progress


def put_of(item: Json) -> Json:
    """The API server reads JSON under its keys, for built-in kinds too."""
    # The keys of built-in groups, such as batch, do not name the group.
    group = item["apiVersion"].rpartition("/")[0] if "." in item["apiVersion"] else ""
    place = (group, item["kind"].lower() + "s", *map(item["metadata"].get, ("namespace", "name")))
    fields = {"key": "/registry/" + "/".join(filter(None, place)), "value": json.dumps(item)}
    return {name: base64.b64encode(text.encode()).decode() for name, text in fields.items()}


def store_all(bed: Bed, what: str, objects: Iterator[Json]) -> None:
    """Each object is stored as it is, so it needs its UID, creation time and status."""
    with closing(HTTPConnection("etcd")) as etcd:
        etcd.sock = socket.socket(socket.AF_UNIX)
        etcd.sock.connect(str(bed.scratch / "sandbox/state/etcd-clients:0"))
        # One at a time, since objects of one transaction would share a resourceVersion.
        for stored, item in enumerate(objects, start=1):
            etcd.request("POST", "/v3/kv/put", json.dumps(put_of(item)).encode())
            response = etcd.getresponse()
            reply = response.read().decode()
            if response.status != 200:
                raise BenchError(f"etcd gave {response.status}: {reply[:500]}")
            if stored % 5000 == 0:
                progress(f"  {stored} {what} are stored")
