"""A fresh etcd and kube-apiserver for each run, with muster or with nothing on them."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench.cluster.api import Api, BenchError, Json

T = TypeVar("T")

# Every controller runs with the client's rate limit lifted and without leader election.
CONFIGURATION: Json = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "clientConnection": {"qps": -1},
    "leaderElection": {"leaderElect": False},
    "integrations": {"frameworks": ["batch/job"]},
    # No pod is ever made, so a run longer than the default time-out would evict its own Jobs.
    "waitForPodsReady": {"timeout": "24h"},
}


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def output_of(*command: str | Path, feed: str = "") -> str:
    result = subprocess.run(command, input=feed, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BenchError(f"{Path(command[0]).name} failed: {result.stderr.strip()[:2000]}")
    return result.stdout


def retry(what: str, attempt: Callable[[], T | None]) -> T:
    """Tries for two minutes to get something."""
    deadline = time.monotonic() + 120
    cause = ""
    while time.monotonic() < deadline:
        try:
            if result := attempt():
                return result
        except BenchError as error:
            cause = f": {error}"
        time.sleep(0.5)
    raise BenchError(f"gave up waiting for {what}{cause}")


@dataclass(frozen=True)
class Process:
    pid: int

    def cpu_seconds(self) -> float:
        # What clock_getcpuclockid gives on Linux. /proc counts only hundredths of a second.
        return time.clock_gettime(~self.pid << 3 | 2)

    def peak_mib(self) -> float:
        [kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kib) / 1024


class Bed:
    def __init__(self, status: Json, scratch: Path, configuration: Json) -> None:
        self.scratch = scratch
        self.configuration = configuration
        self.processes = {each["name"]: Process(each["pid"]) for each in status["components"]}
        self.ports = {each["name"]: each.get("port") for each in status["components"]}
        self.kubeconfig_file = str(status["kubeconfig"])
        self._kubectl = [status["kubectl"], "--kubeconfig", status["kubeconfig"]]
        self._kubectl += ["--cache-dir", scratch / "kubectl"]
        self.kubeconfig = json.loads(self.kubectl("config", "view", "--raw", "-o", "json"))
        self.api = Api(self.kubeconfig, scratch)

    def kubectl(self, *arguments: str | Path, feed: str = "") -> str:
        return output_of(*self._kubectl, *arguments, feed=feed)

    def server_cpu_seconds(self) -> float:
        return sum(self.processes[name].cpu_seconds() for name in ("etcd", "kube-apiserver"))


@contextmanager
def fresh_bed(
    muster: Path,
    *,
    with_muster: bool,
    flags: tuple[str, ...] = ("--api-only",),
    configuration: Json = CONFIGURATION,
    settings: Json | None = None,
    replicas: int = 1,
) -> Iterator[Bed]:
    with tempfile.TemporaryDirectory(prefix="muster-bench-") as name:
        scratch = Path(name)
        config = scratch / "config.json"
        config.write_text(
            "\n---\n".join(json.dumps(each) for each in (configuration, settings) if each)
        )

        def sandbox(*arguments: str) -> str:
            return output_of(muster, "sandbox", *arguments, "--dir", scratch / "sandbox")

        try:
            sandbox("up", *flags, f"--replicas={replicas * with_muster}", f"--config={config}")
            yield Bed(json.loads(sandbox("status", "-o", "json")), scratch, configuration)
        finally:
            sandbox("down")
