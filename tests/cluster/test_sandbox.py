"""Sandboxes start side by side, and leave no process behind however they end."""

import contextlib
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness.cluster import Cluster, is_true
from harness.manifests import GPU, job
from harness.sandbox import MUSTER, Sandbox, muster, run
from harness.waiting import consistently, eventually


def processes_of(folder):
    """Command lines that mention a folder, as those of all of a sandbox's processes do."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found.append(file.read_bytes())
    return [line for line in found if bytes(folder) in line]


@pytest.fixture
def sandbox(tmp_path):
    bare = Sandbox(tmp_path / "it's mine", api_only=True, replicas=0)
    yield bare
    bare.down()


def assets_with(folder, **scripts):
    """An environment in which shell scripts stand in for programs."""
    for name, script in scripts.items():
        file = folder / name.replace("_", "-")
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
    return {**os.environ, "KUBEBUILDER_ASSETS": str(folder)}


def test_a_second_sandbox_runs_beside_the_first_and_down_ends_only_that_one(cluster, sandbox):
    sandbox.up()
    assert stat.S_IMODE(sandbox.dir.stat().st_mode) == 0o700
    script = 'eval "$("$0" sandbox env --dir "$1")" && kubectl get namespaces -o name'
    namespaces = run("sh", "-c", script, MUSTER, sandbox.dir).stdout.split()
    assert "namespace/default" in namespaces
    assert f"namespace/{cluster.namespace}" not in namespaces
    assert "other options" in sandbox.command("up", code=1).stderr

    assert len(processes_of(sandbox.dir)) == 3
    sandbox.signal("kube-apiserver", signal.SIGSTOP)
    sandbox.down()
    assert processes_of(sandbox.dir) == []
    assert not sandbox.dir.exists()
    assert "no sandbox is up" in sandbox.command("status", code=1).stderr
    assert cluster.get("namespace", cluster.namespace)


def test_a_failed_start_names_the_cause_and_leaves_no_process(sandbox, tmp_path):
    env = assets_with(tmp_path, kube_apiserver="echo the disk is on fire; exit 3")
    failure = sandbox.command("up", *sandbox.flags, env=env, code=1).stderr
    assert "kube-apiserver exited with code 3" in failure
    assert "the disk is on fire" in failure
    assert processes_of(sandbox.dir) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_start_leaves_no_process(sandbox, tmp_path, ending):
    env = assets_with(tmp_path, kube_apiserver="while sleep 1; do :; done")
    command = [MUSTER, "sandbox", "up", "--dir", sandbox.dir, *sandbox.flags]
    with subprocess.Popen(command, env=env) as starting:
        eventually(lambda: sandbox.components()["kube-apiserver"]["running"])
        assert processes_of(sandbox.dir)
        starting.send_signal(ending)
    assert starting.returncode != 0
    eventually(lambda: processes_of(sandbox.dir), [], timeout=0 if ending == signal.SIGINT else 60)


def test_components_die_with_their_supervisor_and_the_folder_can_be_used_again(sandbox):
    sandbox.up()
    os.kill(sandbox.status()["supervisorPid"], signal.SIGKILL)
    eventually(lambda: processes_of(sandbox.dir), [])
    sandbox.up()
    assert Cluster(sandbox).kubectl("get", "--raw", "/readyz") == "ok"


def test_a_folder_with_other_files_is_left_alone(sandbox):
    (sandbox.dir / "logs").mkdir(parents=True)
    assert "holds other files" in sandbox.command("up", code=1).stderr
    sandbox.down()
    assert [each.name for each in sandbox.dir.iterdir()] == ["logs"]


def test_without_the_programs_it_says_what_to_install(tmp_path):
    failure = muster("sandbox", "up", env={"HOME": str(tmp_path)}, code=1).stderr
    assert "micromamba" in failure and "KUBEBUILDER_ASSETS" in failure


def test_simulated_pods_do_as_their_commands_and_annotations_say(cluster):
    assert [node["status"]["allocatable"][GPU] for node in cluster.list("nodes")] == ["8"] * 4
    cluster.apply(
        job("succeeds", queue=None, sleep=1),
        job("fails", queue=None, sleep=0, simulate={"exit-code": "7"}, backoffLimit=0),
        job("unready", queue=None, simulate={"ready": "false", "termination-time": "1h"}),
    )
    cluster.await_complete("succeeds")
    eventually(lambda: is_true(cluster.get("job", "fails"), "Failed"))
    [ended] = cluster.pods("fails")[0]["status"]["containerStatuses"]
    assert ended["state"]["terminated"]["exitCode"] == 7

    cluster.await_running("unready")
    assert not is_true(cluster.pods("unready")[0], "Ready")
    cluster.delete("job", "unready")
    name = eventually(lambda: cluster.pods("unready")[0]["metadata"])["name"]
    consistently(lambda: len(cluster.pods("unready")), 1)
    cluster.kubectl("annotate", "pod", name, "sandbox.muster.dev/termination-time-")
    eventually(lambda: cluster.pods("unready"), [])
