"""The real Helm, with the Jobs of its hooks executed."""

import json
import os
import subprocess
import tempfile
import time

import yaml

from harness.containers import command_of
from harness.sandbox import ROOT, run

CHART = ROOT / "charts/muster"
HELM = os.environ.get("HELM", "helm")


def load_all(text):
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


def template(values, *flags, code=0):
    flags = flags or ["--namespace=kueue-system", "--no-hooks"]
    return run(
        HELM, "template", "muster", CHART, "-f-", *flags, input=json.dumps(values), code=code
    )


def execute_hooks(cluster, seen):
    """Returns what they printed."""
    printed = ""
    for pod in cluster.list("pods", "-lbatch.kubernetes.io/job-name"):
        if pod["metadata"]["uid"] in seen or pod["status"]["phase"] != "Running":
            continue
        seen.add(pod["metadata"]["uid"])
        result = run(*command_of(cluster, pod["spec"]), code=None)
        printed += result.stderr
        ending = (
            f"sandbox.muster.dev/exit-code={result.returncode}",
            "sandbox.muster.dev/run-time=0s",
        )
        cluster.kubectl("annotate", "pod", pod["metadata"]["name"], *ending)
    return printed


def helm(cluster, *arguments, values=None, code=0):
    """Runs in the cluster's namespace. Returns all that Helm and its hooks printed."""
    folder = cluster.sandbox.dir
    command = [HELM, *map(str, arguments), f"--namespace={cluster.namespace}"]
    if values:
        (folder / "values.json").write_text(json.dumps(values))
        command.append(f"--values={folder}/values.json")
    settings = {"KUBECONFIG": str(cluster.sandbox.kubeconfig), "KUBECACHEDIR": f"{folder}/cache"}
    printed, seen = "", set()
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | settings
        ) as process,
    ):
        try:
            while process.poll() is None:
                time.sleep(0.5)
                printed += execute_hooks(cluster, seen)
        finally:
            process.kill()
        output.seek(0)
        printed += output.read()
    assert process.returncode == code, printed
    return printed
