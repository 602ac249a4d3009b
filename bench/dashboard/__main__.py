"""Measures the dashboard's server, and its page in Chromium, with a large made-up cluster."""

import argparse
import json
import os
import subprocess
import tempfile
import threading
from pathlib import Path

from bench.dashboard.stand_in import StandIn

ROOT = Path(__file__).resolve().parents[2]


def kubeconfig_for(port: int) -> str:
    cluster = {"name": "large", "cluster": {"server": f"http://127.0.0.1:{port}"}}
    context = {"name": "large", "context": {"cluster": "large"}}
    return json.dumps({"clusters": [cluster], "contexts": [context], "current-context": "large"})


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench dashboard", description=__doc__)
    parser.add_argument("--workloads", type=int, default=20_000)
    parser.add_argument("--nodes", type=int, default=2_000)
    parser.add_argument("--changes", type=int, default=20, help="of Workloads, each second")
    options = parser.parse_args()
    if not 0 < options.nodes < options.workloads:
        parser.error("give at least one node, and more Workloads than nodes")

    cluster = StandIn(options.workloads, options.nodes, options.changes)
    threading.Thread(target=cluster.serve_forever, daemon=True).start()
    with tempfile.NamedTemporaryFile("w") as kubeconfig:
        kubeconfig.write(kubeconfig_for(cluster.server_port))
        kubeconfig.flush()
        command = [os.environ["MUSTER_BIN"], "dashboard", f"--kubeconfig={kubeconfig.name}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            given = {"DASHBOARD": server.stdout.readline().strip(), "SERVER_PID": str(server.pid)}
            try:
                subprocess.run(
                    ["node", ROOT / "web/e2e/measure.js"], env=os.environ | given, check=True
                )
            finally:
                server.terminate()
    print(f"Lists of Workloads from the API server: {cluster.lists['workloads']}")


if __name__ == "__main__":
    main()
