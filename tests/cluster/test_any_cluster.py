"""Gangs start whole where muster buys no machines: beside stand-ins, or on fixed nodes."""

import json
import signal

import pytest

from harness import machines as m
from harness.audit import audit, by_name
from harness.cluster import Cluster, condition, is_true, state
from harness.kinds import gated
from harness.manifests import (
    GPU,
    KUEUE,
    container,
    flavor,
    group,
    local_queue,
    manifest,
    node,
    queues,
)
from harness.sandbox import muster
from harness.scraper import Scraper
from harness.waiting import consistently, eventually

ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
PLACEHOLDER = "placeholder.muster.dev"
WAIT = "muster.dev/wait-for-nodes"
TIMEOUT = "muster.dev/provisioning-timeout"
SKIP = "muster.dev/skip-failed-flavor"
L4 = {"cluster-api/accelerator": "nvidia-l4"}

[SETTINGS] = m.example("any-cluster/settings.yaml")
pytestmark = pytest.mark.sandbox(
    machines=True,
    nodes=0,
    settings={"autoscaler": SETTINGS["autoscaler"]},
    config={"integrations": {"frameworks": ["batch/job", "pod"]}},
)


def pool(stand_in, name="gpu", replicas=0, most=12, labels=None, **simulate):
    """A group that muster leaves alone, and that a stand-in scales."""
    marks = {"autoscaler": stand_in, "max-size": most, "boot-time": "0s", **simulate}
    return m.machine_set(name, replicas=replicas, size=None, labels=labels, simulate=marks)


def checked_queues(provisioning_class, options, groups=None, **config):
    strategy = {"admissionChecks": [{"name": "nodes"}]}
    return [
        flavor(),
        m.provisioning_config(provisioning_class=provisioning_class, **config),
        m.provisioning_check(annotations=options),
        *queues(groups=groups or [group(default={GPU: 100})], admissionChecksStrategy=strategy),
    ]


def placeholders(cluster):
    return cluster.list("pods", "-lmuster.dev/placeholder")


def phases(cluster, job):
    return [pod["status"]["phase"] for pod in cluster.pods(job)]


def await_said(cluster, job, text):
    eventually(lambda: text in m.check_of(cluster.workload(job))["message"])


def submit_ten_workers(cluster, method):
    """The story of examples/gang, under the check of another example."""
    [train] = m.example("gang/job.yaml")
    train["spec"]["template"]["spec"]["containers"][0]["command"] = ["sleep", "infinity"]
    cluster.apply(m.example("gang/queues.yaml"))
    cluster.apply(m.example(f"any-cluster/{method}.yaml"), train)


def expect_eight_of_ten(cluster, noun):
    await_said(cluster, "train", f"8 of 10 {noun}")
    consistently(lambda: cluster.pods("train"), [], seconds=1)
    assert cluster.started() == set()


def expect_all_ten(cluster):
    eventually(lambda: phases(cluster, "train"), ["Running"] * 10)
    assert len({pod["spec"]["nodeName"] for pod in cluster.pods("train")}) == 10
    eventually(lambda: placeholders(cluster), [])
    cluster.delete("job", "train")
    eventually(lambda: cluster.list("provreqs,podtemplates"), [])
    eventually(lambda: "booking.muster.dev" in cluster.kubectl("get", "nodes", "-ojson"), False)
    assert [
        each
        for each in cluster.sandbox.writes()
        if each["responseStatus"]["code"] == 403
        and each["objectRef"].get("namespace") in (None, cluster.namespace)
    ] == []


def eight_nodes_and_slow_gpus(cluster, stand_in):
    gpu = pool(stand_in, replicas=8, labels=L4)
    cluster.apply(gpu)
    m.await_usable(cluster, 8)
    m.simulate(cluster, gpu, boot_time="1h", gpu_delay="1h")
    return gpu


def test_ten_on_eight_wait_for_the_nodes_of_an_autoscaler_that_answers_early(cluster):
    gpu = eight_nodes_and_slow_gpus(cluster, "requests")
    submit_ten_workers(cluster, "wait-for-nodes")
    expect_eight_of_ten(cluster, "nodes ready")
    [theirs] = [r for r in cluster.list("provreqs") if r["spec"]["provisioningClassName"] == ATOMIC]
    assert is_true(theirs, "Provisioned") and len(m.nodes(cluster)) == 8

    m.simulate(cluster, gpu, boot_time="0s")
    m.await_usable(cluster, 10)
    cluster.sandbox.signal("muster", signal.SIGKILL)
    cluster.sandbox.start("muster")
    expect_eight_of_ten(cluster, "nodes ready")
    m.simulate(cluster, gpu, gpu_delay="0s")
    eventually(cluster.started, {"train"})
    marks = cluster.get("job", "train")["spec"]["template"]["metadata"]["annotations"]
    assert marks["autoscaling.x-k8s.io/consume-provisioning-request"] == theirs["metadata"]["name"]
    expect_all_ten(cluster)


def test_without_the_option_that_autoscaler_leaves_a_gang_half_started(cluster):
    eight_nodes_and_slow_gpus(cluster, "requests")
    cluster.apply(checked_queues(ATOMIC, {}), m.gang("train", 10))
    eventually(lambda: sorted(phases(cluster, "train")), ["Pending"] * 2 + ["Running"] * 8)


def test_ten_on_eight_take_over_from_placeholders(cluster):
    gpu = eight_nodes_and_slow_gpus(cluster, "pods")
    # It would queue any pod of the namespace.
    cluster.apply(local_queue("default", "training"))
    submit_ten_workers(cluster, "placeholders")
    eventually(lambda: m.replicas(cluster, gpu), 10)
    expect_eight_of_ten(cluster, "placeholder pods running")

    pods = placeholders(cluster)
    assert len(pods) == 10 and len(cluster.list("workloads")) == 1
    for pod in pods:
        assert -10 < pod["spec"]["priority"] < 0 and pod["spec"]["nodeSelector"] == L4
        marks = pod["metadata"]["annotations"]
        assert marks["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
        assert marks["karpenter.sh/do-not-disrupt"] == "true"
    assert cluster.usage("training", "flavorsReservation") == {("l4", GPU): "10"}
    report = audit(cluster)
    train = by_name(report)["train"]
    assert (train["state"], train["held"], train["running"]) == ("Provisioning", {GPU: 10}, {})
    assert report["unqueuedPods"] == []
    access = ("--kubeconfig", cluster.sandbox.kubeconfig, "-n", cluster.namespace)
    assert json.loads(muster("adopt", *access, "-ojson").stdout)["items"] == []
    value = Scraper(cluster).value
    assert value("muster_autoscaler_placeholders", state="running") == 8
    assert value("muster_autoscaler_requests", state="waiting", **{"class": PLACEHOLDER}) == 1

    m.simulate(cluster, gpu, boot_time="0s", gpu_delay="0s")
    expect_all_ten(cluster)
    done = {"kind": "ProvisioningRequest", "reason": "CapacityIsProvisioned"}
    assert value("muster_autoscaler_events_total", **done) >= 1


def test_a_placeholder_on_a_node_that_is_then_cordoned_starts_no_job(cluster):
    cluster.apply(node("a", gpus=1), checked_queues(PLACEHOLDER, {}), m.gang("train", 2))
    await_said(cluster, "train", "1 of 2 placeholder pods running")
    cluster.kubectl("cordon", "a")
    await_said(cluster, "train", "0 of 2 placeholder pods running")
    cluster.apply(node("b", gpus=1))
    await_said(cluster, "train", "1 of 2 placeholder pods running")
    assert cluster.pods("train") == []
    cluster.apply(node("c", gpus=1))
    eventually(lambda: phases(cluster, "train"), ["Running"] * 2)


def test_a_pod_group_keeps_its_gates_until_its_placeholders_run(cluster):
    groups = [group(default={"cpu": 2, GPU: 2})]
    cluster.apply(node("a", gpus=1), checked_queues(PLACEHOLDER, {}, groups))
    cluster.apply(local_queue("gpu-queue", "queue"), m.example("kinds/pod-group.yaml"))
    eventually(
        lambda: "1 of 2 placeholder" in m.check_of(cluster.get("workload", "pair"))["message"]
    )
    members = ("pods", "-lkueue.x-k8s.io/pod-group-name")
    assert [gated(pod) for pod in cluster.list(*members)] == [True, True]
    cluster.apply(node("b", gpus=2))
    eventually(lambda: [pod["status"]["phase"] for pod in cluster.list(*members)], ["Running"] * 2)
    eventually(lambda: placeholders(cluster), [])


def test_a_gang_is_placed_in_the_rack_that_its_own_placeholders_fill(cluster):
    racks = manifest(KUEUE, "Topology", "racks", spec={"levels": [{"nodeLabel": "rack"}]})
    train = m.gang("train", 2)
    wish = {"kueue.x-k8s.io/podset-required-topology": "rack"}
    train["spec"]["template"]["metadata"]["annotations"] = wish
    placed = flavor(topologyName="racks", nodeLabels=L4)
    cluster.apply(racks, placed, checked_queues(PLACEHOLDER, {})[1:], train)
    cluster.apply(node("a", L4 | {"rack": "r1"}, gpus=1))
    await_said(cluster, "train", "1 of 2 placeholder pods running")
    cluster.apply(node("b", L4 | {"rack": "r1"}, gpus=1))
    eventually(lambda: phases(cluster, "train"), ["Running"] * 2)
    assert cluster.assignment("train")["delayedTopologyRequest"] == "Ready"
    eventually(lambda: placeholders(cluster), [])


def test_ten_on_eight_wait_for_fixed_nodes_to_heal(cluster):
    def report_health(status):
        conditions = [{"type": "GPUHealthy", "status": status}]
        cluster.patch(
            "node", "fixed-1", {"status": {"conditions": conditions}}, "--subresource=status"
        )

    cluster.apply([node(f"fixed-{number}", L4, gpus=1) for number in range(10)])
    cluster.kubectl("cordon", "fixed-0")
    report_health("False")
    submit_ten_workers(cluster, "fixed-nodes")
    expect_eight_of_ten(cluster, "nodes ready")
    await_said(cluster, "train", "cordoned on 1 node, sick GPUs on 1 node")
    cluster.kubectl("uncordon", "fixed-0")
    await_said(cluster, "train", "9 of 10 nodes ready")
    assert cluster.pods("train") == []
    report_health("True")
    expect_all_ten(cluster)


def test_a_gang_that_fixed_nodes_could_never_hold_says_so(cluster):
    cluster.apply(node("fixed-0", gpus=4), node("fixed-1", gpus=4))
    cluster.apply(checked_queues(m.GANG, {}), m.gang("wide", 1, gpus=8))
    await_said(cluster, "wide", "the nodes could never hold it")


def test_two_gangs_with_half_the_machines_each_both_run(cluster):
    """Each node is let in when only one gang's placeholders can have it."""
    cluster.apply(checked_queues(PLACEHOLDER, {}))
    for name in ("one", "two"):
        cluster.apply(m.gang(name, 4, pod={"tolerations": [{"key": name, "operator": "Exists"}]}))
    eventually(lambda: len(placeholders(cluster)), 8)
    cluster.apply(
        [
            node(f"{name}-{number}", taints=[{"key": name, "effect": "NoSchedule"}], gpus=1)
            for name in ("one", "two")
            for number in range(3)
        ]
    )
    for name in ("one", "two"):
        await_said(cluster, name, "3 of 4 placeholder pods running")
    cluster.kubectl("taint", "nodes", *(f"one-{number}" for number in range(3)), "one-")
    cluster.kubectl("taint", "nodes", *(f"two-{number}" for number in range(3)), "two-")

    [first] = eventually(cluster.started)
    [second] = {"one", "two"} - {first}
    eventually(lambda: phases(cluster, first), ["Running"] * 4)
    await_said(cluster, second, "2 of 4 placeholder pods running")
    assert cluster.pods(second) == []
    cluster.finish(first)
    eventually(lambda: phases(cluster, second), ["Running"] * 4)
    eventually(lambda: placeholders(cluster), [])


def test_placeholders_keep_to_pod_security_anti_affinity_and_a_tight_resource_quota(cluster):
    def limit_gpus(count):
        hard = {f"requests.{GPU}": str(count)}
        cluster.apply(manifest("v1", "ResourceQuota", "gpus", spec={"hard": hard}))
        eventually(lambda: cluster.get("resourcequota", "gpus")["status"]["hard"], hard)

    security = {"allowPrivilegeEscalation": False, "runAsNonRoot": True}
    security |= {"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}
    apart = {"topologyKey": "host", "labelSelector": {"matchLabels": {"job-name": "train"}}}
    pod = {
        "containers": [container(limits={GPU: 1}, securityContext=security)],
        "affinity": {
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
        },
    }
    cluster.kubectl(
        "label", "namespace", cluster.namespace, "pod-security.kubernetes.io/enforce=restricted"
    )
    limit_gpus(1)
    cluster.apply(node("a", {"host": "a"}), checked_queues(PLACEHOLDER, {}))
    cluster.apply(m.gang("train", 2, pod=pod))
    await_said(cluster, "train", "exceeded quota")
    limit_gpus(2)
    eventually(lambda: len(placeholders(cluster)), 2)
    consistently(cluster.started, set(), seconds=1)
    cluster.apply(node("b", {"host": "b"}))
    eventually(lambda: phases(cluster, "train"), ["Running"] * 2)


@pytest.mark.parametrize(
    ("stand_in", "provisioning_class", "options"),
    [("pods", PLACEHOLDER, {}), ("requests", ATOMIC, {WAIT: "true"})],
    ids=["placeholders", "wait-for-nodes"],
)
def test_a_stock_out_ends_on_the_next_flavor(cluster, stand_in, provisioning_class, options):
    cluster.apply(pool(stand_in, "spot", stock=1), pool(stand_in, "demand", replicas=2))
    cluster.apply([flavor(name, nodeLabels={m.POOL: name}) for name in ("spot", "demand")])
    groups = [group(spot={GPU: 2}, demand={GPU: 2})]
    options = {TIMEOUT: "6s", SKIP: "1h", **options}
    cluster.apply(checked_queues(provisioning_class, options, groups), m.gang("train", 2))
    assert cluster.assignment("train")["flavors"] == {GPU: "spot"}

    eventually(lambda: phases(cluster, "train"), ["Running"] * 2)
    assert {pod["spec"]["nodeName"] for pod in cluster.pods("train")} == {"demand-1", "demand-2"}
    assert condition(cluster.workload("train"), "FlavorsSkipped")["message"].startswith(
        "spot until"
    )
    eventually(lambda: cluster.usage(field="flavorsReservation"), {("demand", GPU): "2"})
    eventually(lambda: placeholders(cluster), [])


def test_a_skipped_flavor_is_tried_again_and_the_last_failure_returns_the_quota(cluster):
    cluster.apply(pool("pods", "spot", stock=1), flavor("spot", nodeLabels={m.POOL: "spot"}))
    groups = [group(spot={GPU: 2}, default={GPU: 0})]
    options = {TIMEOUT: "3s", SKIP: "4s"}
    retry = {"backoffLimitCount": 1}
    cluster.apply(checked_queues(PLACEHOLDER, options, groups, retryStrategy=retry))
    cluster.apply(m.gang("train", 2))
    eventually(
        lambda: (
            "spot is skipped" in condition(cluster.workload("train"), "QuotaReserved")["message"]
        )
    )
    eventually(lambda: placeholders(cluster), [])
    ended = ("True", "DeactivatedDueToAdmissionCheck")
    eventually(lambda: state(cluster.workload("train"), "Evicted"), ended)
    eventually(lambda: cluster.usage(field="flavorsReservation"), {})
    eventually(lambda: cluster.list("pods,provreqs"), [])
    assert condition(cluster.workload("train"), "FlavorsSkipped") == {}


def test_a_bad_option_makes_the_check_inactive_and_starts_nothing(cluster):
    cluster.apply(checked_queues(ATOMIC, {WAIT: "true"}), m.gang("train", 1))
    eventually(lambda: cluster.list("provreqs"))
    cluster.apply(m.provisioning_check(annotations={WAIT: "yes"}))
    eventually(lambda: state(cluster.get("admissioncheck", "nodes"), "Active")[1], "BadOption")
    await_said(cluster, "train", f'{WAIT} must be "true" or "false", not "yes"')
    cluster.apply(pool("requests"))
    eventually(lambda: is_true(cluster.list("provreqs")[0], "Provisioned"))
    consistently(cluster.started, set(), seconds=1)
    cluster.apply(m.provisioning_check(annotations={WAIT: "true"}))
    cluster.await_running("train")


@pytest.fixture
def last_cluster(sandboxes):
    """For a test after which the sandbox is of no use."""
    yield Cluster(sandboxes.having(pytestmark.kwargs)).new_namespace()
    sandboxes.discard()


def test_an_uninstall_leaves_no_placeholder_to_keep_nodes(last_cluster):
    cluster = last_cluster
    cluster.apply(node("a", gpus=1), checked_queues(PLACEHOLDER, {}), m.gang("train", 2))
    await_said(cluster, "train", "1 of 2 placeholder pods running")
    muster("uninstall", "--handover", "--kubeconfig", cluster.sandbox.kubeconfig)
    assert placeholders(cluster) == []
    assert len(cluster.list("provreqs")) == 1
