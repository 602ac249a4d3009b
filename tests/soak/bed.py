"""A sandbox whose replicas reach the API server through the proxy, and whose store is recorded."""

import json
import os
import re
import threading
import time
from pathlib import Path

from harness.manifests import QUEUE_LABEL
from tests.soak.api import PATIENCE, Api, SoakError
from tests.soak.proxy import Proxy
from tests.soak.recorder import Recorder
from tests.soak.tokens import Tokens

REPLICAS = ["muster", "muster-2"]
LEASE = "c1f6bfd2.kueue.x-k8s.io"


class Bed:
    def __init__(self, sandbox, history, chance):
        self.sandbox, self.history = sandbox, history
        self.api = Api(sandbox)
        self.recorder = Recorder(sandbox, history)
        self.proxy = Proxy(sandbox.dir / "state", self.api.port, history, chance)
        self.ports = {name: each.get("port") for name, each in sandbox.components().items()}
        self.over = threading.Event()
        self.failures = []
        self.tokens = Tokens(sandbox, self.api, self.proxy.port)

    def open(self):
        self.spawn(self.recorder.follow, self.over)
        self.spawn(self.proxy.accept)
        self.tokens.rotate()
        self.restart_replicas()
        self.spawn(self.watch_replicas)

    def close(self):
        self.over.set()
        self.proxy.close()

    def spawn(self, work, *arguments):
        """A failure of the thread ends the run at its next wait."""

        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                self.failures.append(error)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def wait_a_while(self, probe, seconds=20):
        """What the probe last gave."""
        deadline = time.monotonic() + seconds
        while not (found := probe()) and time.monotonic() < deadline:
            if self.failures:
                raise self.failures[0]
            if self.over.wait(0.1):
                raise SoakError("the run is over")
        return found

    def wait_for(self, what, probe):
        if not (found := self.wait_a_while(probe, PATIENCE)):
            raise SoakError(f"gave up waiting for {what} after {PATIENCE} s")
        return found

    def submit(self, sort, name, chance):
        items = sort(name, chance)
        queue = items[0]["metadata"]["labels"][QUEUE_LABEL]
        self.history.add(submitted=name, queue=queue, parts=len(items))
        for item in items:
            self.api.create(item, queue)

    def look(self, kind):
        with self.history.lock:
            return dict(self.history.world.objects[kind])

    def pids(self):
        """Of the components that run."""
        runs = json.loads((self.sandbox.dir / "state/processes.json").read_text())
        return {name: each["pid"] for name, each in runs.items() if not each["ending"]}

    def signal(self, component, number):
        """Returns the pid, or None if the component was down."""
        try:
            os.kill(pid := self.wait_a_while(lambda: self.pids().get(component)), number)
        except (ProcessLookupError, TypeError):
            return None
        return pid

    def revive(self, component):
        """muster does not start while the API server is away, so this may take some tries."""

        def start():
            return self.sandbox.command("start", component, code=None).returncode == 0

        self.wait_for(f"{component} to start", start)

    def restart_replicas(self):
        for each in [self.spawn(self.sandbox.stop, name) for name in REPLICAS]:
            each.join()
        for each in [self.spawn(self.revive, name) for name in REPLICAS]:
            each.join()

    def leader(self):
        def holder():
            identity = self.look("lease").get(LEASE, {}).get("holder", "")
            return next((name for name in REPLICAS if f"_{self.ports[name]}_" in identity), None)

        return self.wait_for("a leader", holder)

    def standby(self):
        return REPLICAS[1 - REPLICAS.index(self.leader())]

    def watch_replicas(self):
        known, turn = {}, 0
        while not self.over.wait(0.5):
            pids = {name: pid for name, pid in self.pids().items() if name in REPLICAS}
            if pids != known:
                self.history.add(replicas=pids)
            known, turn = pids, turn + 1
            for name, pid in pids.items() if turn % 4 == 0 else []:
                self.note_memory(name, pid)

    def note_memory(self, name, pid):
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return
        if resident := re.search(r"VmRSS:\s*(\d+)", status):
            holder = self.look("lease").get(LEASE, {}).get("holder", "")
            self.history.add(pid=pid, kib=int(resident[1]), leads=f"_{self.ports[name]}_" in holder)

    def note_endings(self):
        for ending in re.findall(
            r" (muster(?:-2)? (?:exited|was) .*)", self.sandbox.log("supervisor")
        ):
            self.history.add(ending=ending)
