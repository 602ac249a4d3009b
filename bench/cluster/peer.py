"""Runs Kueue outside the cluster, from a folder that holds `kueue` and `manifests.yaml`."""

import argparse
import base64
import json
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.cluster.api import BenchError, Json
from bench.cluster.bed import Bed, Process, retry

FILES = ("kueue", "manifests.yaml")
NAMESPACE = "kueue-system"
SERVICE = "kueue-webhook-service"

# The numbers of workers in the configuration that Kueue's release installs.
WORKERS = {
    "Job.batch": 5,
    "Workload.kueue.x-k8s.io": 10,
    "LocalQueue.kueue.x-k8s.io": 5,
    "ClusterQueue.kueue.x-k8s.io": 5,
}


def checked_folder(text: str) -> Path:
    """Reads the argument of --peer."""
    for name in FILES:
        if not Path(text, name).is_file():
            raise argparse.ArgumentTypeError(f"{text} has no file {name}; see docs/development.md")
    return Path(text)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def read_manifests(bed: Bed, file: Path) -> Iterator[Json]:
    text = bed.kubectl("create", "--dry-run=client", "--validate=false", "-o", "json", "-f", file)
    while text := text.lstrip():
        item, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield item


def pointed_at_loopback(item: Json, port: int) -> Json:
    if item["kind"] == "Service" and item["metadata"]["name"] == SERVICE:
        item["spec"] = {"type": "ExternalName", "externalName": "localhost"}
    conversion = item.get("spec", {}).get("conversion", {})
    for webhook in [*item.get("webhooks", []), conversion.get("webhook")]:
        if webhook:
            webhook["clientConfig"]["service"]["port"] = port
    return item


def install(bed: Bed, file: Path, port: int) -> None:
    items = [
        pointed_at_loopback(item, port)
        for item in read_manifests(bed, file)
        if item["kind"] not in ("Deployment", "APIService")
    ]
    manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    bed.kubectl("apply", "--server-side", "-f", "-", feed=manifests)


def write_settings(bed: Bed, port: int, certificates: Path) -> list[str]:
    """Returns the flags that name the files."""
    token = bed.kubectl("create", "token", "kueue-controller-manager", "-n", NAMESPACE)
    user = {"name": bed.kubeconfig["users"][0]["name"], "user": {"token": token.strip()}}
    files = {
        "kubeconfig": bed.kubeconfig | {"users": [user]},
        "config": bed.configuration
        | {
            "clientConnection": {"qps": -1, "burst": 1},
            "controller": {"groupKindConcurrency": WORKERS},
            "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(certificates)},
            "health": {"healthProbeBindAddress": f"127.0.0.1:{free_port()}"},
            "metrics": {"bindAddress": "0"},
            "featureGates": {"VisibilityOnDemand": False},
        },
    }
    for flag, content in files.items():
        (bed.scratch / f"kueue.{flag}").write_text(json.dumps(content))
    return [f"--{flag}={bed.scratch}/kueue.{flag}" for flag in files]


def mount_certificates(bed: Bed, folder: Path) -> None:
    """Does the kubelet's part: Kueue fills a Secret, then waits for its files."""
    path = f"/api/v1/namespaces/{NAMESPACE}/secrets/kueue-webhook-server-cert"
    data: Json = retry("Kueue's certificates", lambda: bed.api.get(path).get("data"))
    staged = bed.scratch / "staged"
    staged.mkdir()
    for name, content in data.items():
        (staged / name).write_bytes(base64.b64decode(content))
    staged.rename(folder)


@contextmanager
def running(bed: Bed, folder: Path) -> Iterator[Process]:
    port = free_port()
    certificates = bed.scratch / "certificates"
    log = bed.scratch / "kueue.log"
    install(bed, folder / "manifests.yaml", port)
    command = [str(folder.absolute() / "kueue"), *write_settings(bed, port, certificates)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as kueue:
        try:
            mount_certificates(bed, certificates)
            yield Process(kueue.pid)
        except BenchError as error:
            raise BenchError(f"{error}\nKueue's log ends:\n{log.read_text()[-2000:]}") from error
        finally:
            kueue.kill()
