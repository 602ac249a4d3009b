"""Bad input is refused with its cause, and one bad object stops no other."""

import json
import socket

import pytest

from harness.cluster import condition
from harness.manifests import (
    KUEUE,
    cluster_queue,
    container,
    flavor,
    group,
    job,
    manifest,
    queues,
    workload,
)
from harness.sandbox import MUSTER, configuration, muster, run
from harness.waiting import consistently, eventually


def complaint(*arguments, code):
    """What muster prints when it gives up, which must be short and must go to stderr."""
    result = muster(*arguments, code=code)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) <= 3, result.stderr
    return result.stderr


@pytest.fixture
def unreachable(tmp_path):
    """A kubeconfig, and its server's address: a port that this test holds and does not serve."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        content = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": f"https://{address}"}}],
            "users": [{"name": "a", "user": {"token": "s3cret"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(content))
        yield tmp_path / "kubeconfig", address


@pytest.mark.parametrize("command", ["run", "install", "uninstall"])
def test_an_unreachable_server_is_named(command, unreachable):
    kubeconfig, address = unreachable
    message = complaint(command, "--kubeconfig", kubeconfig, code=1)
    assert address in message and "s3cret" not in message
    assert "missing" in complaint(command, "--kubeconfig", kubeconfig, "--context=missing", code=2)


@pytest.mark.parametrize("content", [None, "", "clusters: [\n", "- a list\n"])
def test_a_bad_kubeconfig_is_named(tmp_path, content):
    file = tmp_path / "broken"
    if content is not None:
        file.write_text(content)
    assert str(file) in complaint("run", "--kubeconfig", file, code=2)


@pytest.mark.parametrize("command", ["run", "install", "sandbox up"])
def test_an_unknown_config_field_is_named_with_its_line(tmp_path, unreachable, command):
    file = tmp_path / "config.yaml"
    head = "".join(f"{key}: {value}\n" for key, value in configuration().items())
    file.write_text(f"{head}waitForPodsReady:\n  timeuot: 5m\n")
    target = ["--dir", tmp_path / "s"] if "sandbox" in command else ["--kubeconfig", unreachable[0]]
    message = complaint(*command.split(), *target, "--config", file, code=2)
    assert "waitForPodsReady.timeuot" in message
    assert "4" in message.split(str(file))[1]


def test_a_setting_without_effect_is_reported(tmp_path, unreachable):
    file = tmp_path / "config.yaml"
    file.write_text(json.dumps(configuration(pprofBindAddress=":6060")))
    flags = ("--kubeconfig", unreachable[0], "--config", file)
    assert "pprofBindAddress" in complaint("run", *flags, code=1)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("frobnicate", "frobnicate"),
        ("run --listen 9443", "--listen"),
        ("install --dry-run --advertise nowhere", "nowhere"),
        ("uninstall --release --handover", "--handover"),
        ("sandbox up --nodes many", "--nodes"),
        ("sandbox status --name ../other", "../other"),
    ],
)
def test_wrong_usage_exits_with_2(line, named):
    assert named in complaint(*line.split(), code=2)


def test_the_program_is_also_a_kubectl_plugin():
    assert "kubectl muster" in run(MUSTER.with_name("kubectl-muster"), "--help").stdout
    assert muster("version").stdout.startswith("muster 0.")


def test_an_invalid_object_is_refused_with_the_path_of_the_field(cluster):
    lends = [group(default={"cpu": {"nominalQuota": 1, "lendingLimit": 2}})]
    resource = "spec.resourceGroups[0].flavors[0].resources[0]"
    cases = [
        (cluster_queue(cpu="-1"), f"{resource}.nominalQuota"),
        (cluster_queue(groups=lends, cohortName="lab"), f"{resource}.lendingLimit"),
        (cluster_queue(queueingStrategy="LIFO"), "spec.queueingStrategy"),
        (flavor(nodeLabels={"not a key": "x"}), "spec.nodeLabels"),
        (workload("a", cpu="-1"), "spec.podSets[0].template.spec.containers[0].resources.requests"),
        (job("a", queue="Not_A_Queue"), "metadata.labels[kueue.x-k8s.io/queue-name]"),
    ]
    for item, path in cases:
        assert path in cluster.refusal(item)
    assert cluster.list("clusterqueues,resourceflavors,workloads,jobs") == []


def test_a_stored_object_that_cannot_be_used_says_so_and_the_others_go_on(cluster):
    beyond_its_limit = workload("beyond")
    template = beyond_its_limit["spec"]["podSets"][0]["template"]
    template["spec"]["containers"] = [container(requests={"cpu": 2}, limits={"cpu": 1})]
    cluster.apply(flavor(), queues(), beyond_its_limit, job("classless", priority="missing"))
    cluster.apply(job("good"))

    cluster.await_running("good")
    waiting = eventually(lambda: condition(cluster.get("workload", "beyond"), "QuotaReserved"))
    assert waiting["status"] == "False" and "limit" in waiting["message"]
    eventually(lambda: "missing" in cluster.kubectl("events", "--for=job/classless"))
    assert cluster.started() == {"good"}


def test_an_invalid_queue_that_got_past_the_webhook_is_inactive_and_the_others_go_on(cluster):
    kind, twice = "mutatingwebhookconfigurations", [group(default={"cpu": 1})] * 2
    [webhooks] = cluster.list(kind)
    name = webhooks["metadata"]["name"]
    cluster.sandbox.stop("muster")
    cluster.patch(kind, name, {"webhooks": []})
    eventually(lambda: cluster.apply(queues("broken", groups=twice)), None)
    cluster.patch(kind, name, {"webhooks": webhooks["webhooks"]})
    cluster.sandbox.start("muster")

    cluster.apply(flavor(), queues(), job("good"), job("stuck", queue="broken"))
    cluster.await_running("good")
    active = eventually(lambda: condition(cluster.get("clusterqueue", "broken"), "Active"))
    assert active["status"] == "False" and "resourceGroups" in active["message"]
    cluster.await_waiting("stuck", "Inadmissible")


@pytest.mark.sandbox(api_only=True)
def test_objects_with_nothing_in_them_stop_no_other(cluster):
    hollow = [
        manifest(KUEUE, kind, "hollow") for kind in ("ClusterQueue", "LocalQueue", "Workload")
    ]
    no_pods = manifest(KUEUE, "Workload", "no-pods", spec={"queueName": "queue"})
    cluster.apply(flavor(), queues(), hollow, no_pods, job("a"))
    eventually(cluster.started, {"a"})
    for name in ("hollow", "no-pods"):
        eventually(lambda name=name: condition(cluster.get("workload", name), "QuotaReserved"))
    assert len(cluster.list("workloads.v1beta1.kueue.x-k8s.io")) == 3


@pytest.mark.sandbox(api_only=True)
def test_no_workload_is_offered_to_a_namespace_that_is_being_deleted(cluster):
    cluster.apply(job("a"))
    name = cluster.workload("a")["metadata"]["name"]
    # With no namespace controller, it stays Terminating.
    cluster.delete("namespace", cluster.namespace)
    cluster.kubectl("delete", "workload", name)

    def creates():
        return [
            each["responseStatus"]["code"]
            for each in cluster.sandbox.writes()
            if each["verb"] == "create"
            and each["objectRef"]["resource"] == "workloads"
            and each["objectRef"].get("namespace") == cluster.namespace
        ]

    consistently(creates, [201])
