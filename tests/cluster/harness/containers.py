"""Runs what a pod of muster's would run, since the sandbox executes no container."""

import base64
import json
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.sandbox import MUSTER
from harness.waiting import eventually


def kubeconfig_of(cluster, account):
    """A file with the credentials of a ServiceAccount in the cluster's namespace."""
    config = json.loads(cluster.kubectl("config", "view", "--raw", "--flatten", "-ojson"))
    config["users"][0]["user"] = {"token": cluster.kubectl("create", "token", account).strip()}
    file = cluster.sandbox.dir / f"{account}.kubeconfig"
    file.write_text(json.dumps(config))
    return file


def files_of(cluster, volume):
    if "configMap" in volume:
        return cluster.get("configmap", volume["configMap"]["name"])["data"]
    data = cluster.get("secret", volume["secret"]["secretName"])["data"]
    return {name: base64.b64decode(content).decode() for name, content in data.items()}


def command_of(cluster, pod):
    """The first container's command, with its account, and with its volumes under a new folder."""
    container = pod["containers"][0]
    root = tempfile.mkdtemp(dir=cluster.sandbox.dir)
    mounts = {each["name"]: each["mountPath"] for each in container.get("volumeMounts", [])}

    def moved(text):
        for path in mounts.values():
            text = text.replace(f"{path}/", f"{root}{path}/")
        return text

    for volume in pod.get("volumes", []):
        # The kubeconfig stands for the projected token.
        if volume["name"] not in mounts or "projected" in volume:
            continue
        folder = Path(root + mounts[volume["name"]])
        folder.mkdir(parents=True)
        for name, text in files_of(cluster, volume).items():
            (folder / name).write_text(moved(text))
    access = f"--kubeconfig={kubeconfig_of(cluster, pod['serviceAccountName'])}"
    return [MUSTER, *map(moved, container["args"]), access]


@contextmanager
def background(command, log):
    """Runs a program, whose stderr goes to `log`, until the block ends."""
    with (
        log.open("a") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(timeout=20)
            finally:
                process.kill()


@contextmanager
def serving(cluster, command, port):
    """Runs `muster run`, and checks afterwards that it lacked no permission."""
    log = Path(tempfile.mkstemp(".log", "muster-", cluster.sandbox.dir / "logs")[1])
    with background([*command, f"--listen=127.0.0.1:{port}"], log) as process:
        eventually(lambda: "serving on" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    assert "forbidden" not in log.read_text().lower()


def serving_deployment(cluster, name, port):
    pod = cluster.get("deployment", name)["spec"]["template"]["spec"]
    return serving(cluster, command_of(cluster, pod), port)
