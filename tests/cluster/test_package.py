"""The packages, each unpacked away from the checkout."""

import hashlib
import json
import os
import shutil
import sys
import tarfile

import pytest

from harness.cluster import Cluster
from harness.containers import background, kubeconfig_of
from harness.helm import HELM
from harness.sandbox import MUSTER, ROOT, Sandbox, muster, run
from harness.switching import system_of
from harness.waiting import eventually


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / "scripts/package.py", folder)
    return lambda pattern: next(folder.glob(pattern))


def test_the_tarball_has_the_plugin_and_brings_its_libraries(dist, tmp_path):
    shutil.unpack_archive(dist("*.tar.gz"), tmp_path)
    [plugin] = tmp_path.glob("*/bin/kubectl-muster")
    assert "kubectl muster" in run(plugin, "--help").stdout
    outside = [
        line for line in run("ldd", plugin.resolve()).stdout.splitlines() if "=> /lib" in line
    ]
    assert {line.split(".")[0].strip() for line in outside} <= {"libc", "libm", "libresolv"}


@pytest.mark.skipif(
    not (MUSTER.parent / "cmake_install.cmake").exists(), reason="MUSTER_BIN is in no build folder"
)
def test_cmake_installs_the_files_of_the_deb(dist, tmp_path):
    def files(prefix):
        return {each.relative_to(prefix) for each in prefix.rglob("*")}

    run("cmake", "--install", MUSTER.parent, "--prefix", tmp_path / "local")
    run("dpkg-deb", "--extract", dist("*.deb"), tmp_path)
    assert files(tmp_path / "local") == files(tmp_path / "usr")
    assert "kubectl muster" in run(tmp_path / "local/bin/kubectl-muster", "--help").stdout


def test_the_chart_archive_renders(dist):
    assert "kind: Deployment" in run(HELM, "template", dist("*.tgz")).stdout


def unpack_image(archive, root):
    """Returns its configuration."""
    with tarfile.open(archive) as image:

        def blob(descriptor):
            content = image.extractfile("blobs/" + descriptor["digest"].replace(":", "/"))
            assert "sha256:" + hashlib.sha256(content.read()).hexdigest() == descriptor["digest"]
            assert content.tell() == descriptor["size"]
            content.seek(0)
            return content

        manifest = json.load(blob(json.load(image.extractfile("index.json"))["manifests"][0]))
        for layer in manifest["layers"]:
            with tarfile.open(fileobj=blob(layer)) as files:
                files.extractall(root)
        return json.load(blob(manifest["config"]))["config"]


def test_each_package_has_the_licences_of_the_dashboards_libraries(dist, tmp_path):
    shutil.unpack_archive(dist("*.tar.gz"), tmp_path / "tarball")
    run("dpkg-deb", "--extract", dist("*.deb"), tmp_path / "deb")
    unpack_image(dist("*image*.tar"), tmp_path / "image")
    texts = [each.read_text() for each in tmp_path.glob("*/*/share/doc/muster/dashboard-*")]
    assert len(texts) == 3
    for library in json.loads((ROOT / "web/package.json").read_text())["dependencies"]:
        assert all(f"## {library} " in text for text in texts), library


def test_the_debs_sandbox_runs_an_example_under_the_muster_of_the_image(dist, tmp_path, sandboxes):
    sandboxes.discard()
    run("dpkg-deb", "--extract", dist("*.deb"), tmp_path)
    assert "libcurl4" in run("dpkg-deb", "--field", dist("*.deb"), "Depends").stdout
    examples = tmp_path / "usr/share/muster/examples/queueing"
    root = tmp_path / "root"
    config = unpack_image(dist("*image*.tar"), root)
    assert int(config["User"].split(":")[0]) > 0
    # Root takes a UID that the image has never heard of, as on OpenShift.
    enter = (
        ["chroot", "--userspec=1000680000:0"]
        if os.getuid() == 0
        else ["unshare", "-r", "/usr/sbin/chroot"]
    )
    in_image = [*enter, root, *config["Entrypoint"]]
    assert run(*in_image, "version").stdout == muster("version").stdout

    sandbox = Sandbox(tmp_path / "sandbox")
    run(tmp_path / "usr/bin/muster", "sandbox", "up", "--dir", sandbox.dir, cwd="/")
    try:
        cluster = Cluster(sandbox, "batch-jobs")
        port = sandbox.components()["muster"]["port"]
        for name in ("flavor", "queues", "job-small"):
            cluster.kubectl("create", "-f", examples / f"{name}.yaml")
        eventually(lambda: len(cluster.started()), 1)

        sandbox.stop("muster")
        shutil.copy(kubeconfig_of(system_of(cluster), "kueue-controller-manager"), root / "access")
        (root / "access").chmod(0o644)
        flags = ("--kubeconfig=/access", f"--listen=127.0.0.1:{port}")
        with background([*in_image, "run", *flags], sandbox.dir / "logs/image.log"):
            eventually(lambda: cluster.kubectl("create", "-f", examples / "job-large.yaml"))
            eventually(lambda: len(cluster.list("workloads")), 2)
    finally:
        sandbox.down()
