"""The simulation's API server answers one script of operations as the real one does."""

import os

import yaml

from harness.cluster import Cluster
from harness.sandbox import MUSTER, Sandbox, muster, run
from harness.waiting import eventually

SIMULATION_TESTS = MUSTER.parent / "tests/simulation_tests"


def test_the_model_server_answers_as_the_real_one_does(tmp_path):
    assert SIMULATION_TESTS.exists(), f"build {SIMULATION_TESTS} with ./dev test simulation"
    with Sandbox(tmp_path / "sandbox", replicas=0) as sandbox:
        manifests = yaml.safe_load_all(muster("install", "--dry-run").stdout)
        definitions = [each for each in manifests if each["kind"] == "CustomResourceDefinition"]
        for definition in definitions:
            # No muster runs, and the script uses only the stored version.
            definition["spec"].pop("conversion", None)
        cluster = Cluster(sandbox)
        cluster.kubectl("create", "-f", "-", input=yaml.safe_dump_all(definitions))
        eventually(lambda: cluster.run("get", "workloads", code=None).returncode == 0)
        result = run(
            SIMULATION_TESTS,
            "--gtest_filter=ModelServer.AnswersAsTheRealServerDoes",
            env={**os.environ, "MUSTER_REAL_KUBECONFIG": str(sandbox.kubeconfig)},
        )
    assert "[  PASSED  ] 1 test" in result.stdout
