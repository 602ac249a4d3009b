"""Installing and uninstalling, with real Jobs in the cluster."""

import pytest
import yaml

from harness.cluster import Cluster
from harness.manifests import flavor, job, queues
from harness.sandbox import Sandbox, muster
from harness.waiting import eventually

ACCOUNT = "system:serviceaccount:kueue-system:kueue-controller-manager"


def test_a_dry_run_prints_the_manifests_without_a_cluster():
    def kinds(*flags):
        text = muster("install", "--dry-run", "--kubeconfig=/nonexistent", *flags).stdout
        return [each["kind"] for each in yaml.safe_load_all(text)]

    assert kinds().count("CustomResourceDefinition") == 11
    assert "Deployment" in kinds()
    assert "Deployment" not in kinds("--advertise=localhost:9443")


def test_muster_runs_as_an_account_with_few_rights(cluster):
    cluster.apply(flavor(), queues(), job("a"))
    cluster.await_running("a")
    writes = cluster.sandbox.writes()
    assert {each["user"]["username"] for each in writes} == {ACCOUNT}
    assert [each["requestURI"] for each in writes if each["responseStatus"]["code"] == 403] == []
    for action in ("get secrets", "create pods", "create jobs", "create clusterrolebindings"):
        answer = cluster.kubectl("auth", "can-i", *action.split(), f"--as={ACCOUNT}", code=None)
        assert answer == "no\n", action


@pytest.fixture
def own_cluster(tmp_path):
    with Sandbox(tmp_path / "sandbox", api_only=True) as sandbox:
        yield Cluster(sandbox)


def test_install_can_be_repeated_and_uninstall_strands_no_job(own_cluster):
    cluster, sandbox = own_cluster, own_cluster.sandbox
    access = ("--kubeconfig", sandbox.kubeconfig)
    cluster.apply(flavor(), queues(cpu=1), job("runs"))
    eventually(cluster.started, {"runs"})
    muster("install", *access, f"--advertise=localhost:{sandbox.components()['muster']['port']}")
    cluster.apply(job("waits"))
    cluster.await_waiting("waits")

    assert "--release" in muster("uninstall", *access, code=1).stderr
    sandbox.stop("muster")
    muster("uninstall", *access, "--release")
    assert cluster.started() == {"runs", "waits"}
    assert cluster.get("clusterqueues.v1beta2.kueue.x-k8s.io", "queue")
    eventually(lambda: cluster.apply(job("later")), None)

    muster("uninstall", *access, "--purge")
    eventually(lambda: cluster.list("crds"), [])
    assert "muster install" in muster("run", *access, "--listen=127.0.0.1:0", code=1).stderr
