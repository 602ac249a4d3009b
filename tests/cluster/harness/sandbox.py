"""The program under test, and its sandbox."""

import json
import os
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[3]
MUSTER = Path(os.environ.get("MUSTER_BIN", ROOT / "build/release/muster")).absolute()


def run(*command, code=0, **options):
    """Runs a program, and checks its exit code unless `code` is None."""
    __tracebackhide__ = True
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, timeout=300, **options)
    assert code in (None, result.returncode), (
        f"{' '.join(words)} exited with {result.returncode}\n{result.stdout}{result.stderr}"
    )
    return result


def muster(*arguments, **options):
    return run(MUSTER, *arguments, **options)


def configuration(**fields):
    return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **fields}


class Sandbox:
    """`config` holds fields of Kueue's Configuration, and `settings` those of muster's Settings.

    Other options are flags of `sandbox up`.
    """

    def __init__(self, folder, config=None, settings=None, **options):
        self.dir = Path(folder)
        self.kubeconfig = self.dir / "kubeconfig"
        self.autoscales = "machines" in options and "autoscaler" in (settings or {})
        self.buys_machines = self.autoscales and settings["autoscaler"]["mode"] != "NodesOnly"
        self.flags = []
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            self.flags.append(flag if value is True else f"{flag}={value}")
        documents = [configuration(**config)] if config else []
        if settings:
            documents.append({"apiVersion": "muster.dev/v1alpha1", "kind": "Settings", **settings})
        if documents:
            file = self.dir.with_suffix(".yaml")
            file.write_text(yaml.safe_dump_all(documents))
            self.flags.append(f"--config={file}")

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        self.down()

    def command(self, *arguments, **options):
        return muster("sandbox", *arguments, "--dir", self.dir, **options)

    def up(self):
        """Also starts again whatever a test has stopped."""
        self.command("up", *self.flags)

    def down(self):
        self.command("down")

    def status(self):
        return json.loads(self.command("status", "-o", "json").stdout)

    def components(self):
        return {each["name"]: each for each in self.status()["components"]}

    def signal(self, component, number):
        os.kill(self.components()[component]["pid"], number)

    def start(self, component):
        self.command("start", component)

    def stop(self, component):
        self.command("stop", component)

    def log(self, component):
        return (self.dir / "logs" / f"{component}.log").read_text()

    def writes(self):
        """Every write of muster's but its Lease, as the API server's audit log has it."""
        whole_lines = self.log("audit").split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]
