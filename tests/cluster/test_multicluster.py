"""MultiKueue on three real control planes. Queues `one` and `two` lead to only that worker."""

import json
import signal
import socket
from types import SimpleNamespace

import pytest

from harness import machines as m
from harness.cluster import Cluster, condition, is_true, state
from harness.dashboard import serving_dashboard
from harness.fleet import (
    DISPATCHING,
    await_worker,
    check_message,
    dispatch_check,
    kubeconfig_of,
    names,
    phases,
    place_of,
    store_kubeconfig,
    worker_cluster,
)
from harness.kinds import (
    CONFIG,
    SETTINGS,
    definition,
    documents,
    example,
    gated,
    gpus_held,
    owned_by,
    pod_sets,
    set_active,
    workload_of,
    workloads_by_owner,
)
from harness.manifests import (
    GPU,
    QUEUE_LABEL,
    cluster_queue,
    flavor,
    group,
    job,
    local_queue,
    manifest,
    pod_spec,
    priority_class,
    queues,
)
from harness.sandbox import ROOT, Sandbox, muster
from harness.waiting import eventually
from test_kinds import RUNTIME, SUSPENDED

CONTROLLER = "kueue.x-k8s.io/multikueue"
CUSTOM = [name for name in SUSPENDED if name != "sparkapplication"]
DEFINED = [*map(example, SUSPENDED), example("leaderworkerset"), RUNTIME]
NATIVE = "jobs,deployments,statefulsets,pods"
TOPOLOGY, RACK_FLAVOR = m.example("topology/queues.yaml")[:2]


def quota(gpus, name="default"):
    return [group(**{name: {"cpu": 100, "memory": "1Ti", GPU: gpus}})]


def define_with_status(cluster):
    definitions = [definition(item) for item in DEFINED]
    for each in definitions:
        each["spec"]["versions"][0]["subresources"] = {"status": {}}
    cluster.apply(definitions)


@pytest.fixture(scope="module")
def planes(tmp_path_factory, sandboxes):
    sandboxes.discard()
    folder = tmp_path_factory.mktemp("fleet") / "manager"
    config = {"integrations": CONFIG["integrations"], "multiKueue": {"workerLostTimeout": "6s"}}
    settings = SETTINGS | {"autoscaler": {"mode": "Full"}}
    with Sandbox(folder, config, settings, workers=2, machines=True) as sandbox:
        manager = Cluster(sandbox)
        one, two = (Cluster(Sandbox(each)) for each in sandbox.status()["workers"])
        common = [flavor(), TOPOLOGY, RACK_FLAVOR, priority_class("high", 100)]
        for each in (manager, one, two):
            define_with_status(each)
        preempts = {"withinClusterQueue": "LowerPriority"}
        one.apply(common, queues(groups=quota(8), preemption=preempts), local_queue("one", "queue"))
        one.apply(queues("racks", groups=quota(32, "h100")), queues("kinds", groups=quota(99)))
        two.apply(common, queues(groups=quota(8)), local_queue("two", "queue"))
        manager.apply(
            common,
            dispatch_check(),
            cluster_queue(groups=quota(99), **DISPATCHING),
            [local_queue(name, "queue") for name in ("queue", "one", "two", "kinds", "gangs")],
            queues("racks", groups=quota(32, "h100"), **DISPATCHING),
        )
        eventually(lambda: state(manager.get("clusterqueue", "racks"), "Active"), ("True", "Ready"))
        yield SimpleNamespace(manager=manager, one=one, two=two)


@pytest.fixture
def fleet(planes):
    """After each test, nothing may be left on a worker, and no quota held."""
    yield planes
    planes.manager.kubectl("delete", NATIVE, "--all", "--wait=false")
    for each in (planes.manager, planes.one, planes.two):
        eventually(lambda each=each: names(each, f"workloads,{NATIVE}"), set())
    eventually(lambda: planes.manager.usage(field="flavorsReservation"), {})


def gpu_job(name, gpus=8, **options):
    return m.gang(name, 1, gpus=gpus, pod={"terminationGracePeriodSeconds": 1}, **options)


def await_ready(manager, name, pods=1):
    eventually(lambda: manager.get("job", name)["status"]["ready"], pods)


def ask(manager, *arguments):
    flags = ("--kubeconfig", manager.sandbox.kubeconfig, "-o", "json")
    return json.loads(muster(*arguments, *flags).stdout)


def test_jobs_run_where_there_is_room_and_their_status_comes_back(fleet):
    manager = fleet.manager
    manager.apply(gpu_job("first", queue="one", ttlSecondsAfterFinished=3600))
    await_ready(manager, "first")
    manager.apply(gpu_job("second"))
    await_ready(manager, "second")
    assert (place_of(manager, "first"), place_of(manager, "second")) == ("worker-1", "worker-2")
    assert manager.get("job", "first")["spec"]["managedBy"] == CONTROLLER
    assert manager.list("pods") == []
    sent = fleet.one.get("job", "first")
    assert not {"managedBy", "ttlSecondsAfterFinished"} & set(sent["spec"])
    assert sent["metadata"]["labels"]["kueue.x-k8s.io/multikueue-origin"] == "multikueue"
    eventually(lambda: len(fleet.one.list("workloads")), 1)

    manager.apply(gpu_job("third"))
    eventually(lambda: check_message(manager, "third").count(GPU) >= 2)
    waiting, running = (ask(manager, "explain", f"job/{each}") for each in ("third", "second"))
    assert "worker-1 (" in waiting["message"] and "worker-2 (" in waiting["message"]
    assert running["state"] == "Remote" and "worker-2" in running["message"]
    audit = ask(manager, "audit")
    places = {each["owner"]["name"]: each.get("cluster") for each in audit["workloads"]}
    assert places == {"first": "worker-1", "second": "worker-2", "third": None}
    assert [(each["name"], each["connected"], each["held"]) for each in audit["clusters"]] == [
        ("worker-1", True, {GPU: 8}),
        ("worker-2", True, {GPU: 8}),
    ]

    with serving_dashboard(manager) as dashboard:
        tables = dashboard.tables()
    assert [each["connected"] for each in tables["workers"].values()] == [True, True]
    assert "cluster worker-2" in json.dumps(tables["workloads"])

    fleet.one.end_pods("first")
    manager.await_complete("first")
    eventually(lambda: state(manager.workload("first"), "Finished"), ("True", "Succeeded"))
    eventually(lambda: names(fleet.one, "jobs"), {"third"})
    assert manager.get("job", "first")["status"]["succeeded"] == 1


def test_an_eviction_on_either_side_stops_the_job_and_queues_it_again(fleet):
    manager, one = fleet.manager, fleet.one
    manager.apply(gpu_job("low", queue="one"))
    await_ready(manager, "low")
    manager.apply(gpu_job("urgent", queue="one", priority="high"))
    await_ready(manager, "urgent")
    eventually(lambda: check_message(manager, "low").startswith("Offered to worker-1 ("))
    assert "Evicted on worker-1" in condition(manager.workload("low"), "LastEviction")["message"]
    assert manager.started() == names(one, "jobs") == {"urgent"}
    eventually(lambda: manager.get("job", "low")["status"].get("active"), None)

    set_active(manager, manager.workload("urgent"), False)
    await_ready(manager, "low")
    eventually(lambda: place_of(manager, "urgent"), None)
    assert names(one, "jobs") == {"low"}


def test_a_worker_places_by_topology_and_buys_machines_for_a_gang(fleet):
    manager, two = fleet.manager, fleet.two
    pool = m.machine_set(size=(0, 2), simulate={"boot-time": "0s"})
    checked = {"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]}}
    two.apply(pool, flavor("bought", nodeLabels={m.POOL: "gpu"}), m.provisioning_config())
    two.apply(m.provisioning_check(), queues("gangs", groups=quota(2, "bought"), **checked))
    racked = m.gang("racked", 2, gpus=8, queue="racks")
    wish = {"kueue.x-k8s.io/podset-required-topology": "sandbox.muster.dev/rack"}
    racked["spec"]["template"]["metadata"]["annotations"] |= wish
    manager.apply(racked, m.gang("gang", 2, queue="gangs"))

    await_ready(manager, "racked", 2)
    assert manager.assignment("racked")["delayedTopologyRequest"] == "Ready"
    assert "topologyAssignment" not in manager.assignment("racked")
    nodes = {pod["spec"]["nodeName"] for pod in fleet.one.pods("racked")}
    assert nodes in ({"node-1", "node-2"}, {"node-3", "node-4"})
    await_ready(manager, "gang", 2)
    assert {pod["spec"]["nodeName"] for pod in two.pods("gang")} == set(m.nodes(two))


def test_a_lost_workers_job_moves_and_its_old_copy_goes_when_it_returns(fleet):
    manager, one, two = fleet.manager, fleet.one, fleet.two
    two.patch("localqueue", "queue", {"spec": {"stopPolicy": "Hold"}})
    manager.apply(gpu_job("train"))
    await_ready(manager, "train")
    two.patch("localqueue", "queue", {"spec": {"stopPolicy": "None"}})
    [pod] = one.pods("train")
    manager.sandbox.signal("muster", signal.SIGKILL)
    manager.kubectl("delete", "leases", "--all", "-n", "kueue-system")
    manager.sandbox.start("muster")

    # Nothing listens on it, and the worker itself carries on.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}
        store_kubeconfig(manager, "worker-1", kubeconfig_of(one, cluster=server))
        try:
            await_worker(manager, "worker-1", "False", "ClientConnectionFailed")
            two.await_running("train")
            assert place_of(manager, "train") == "worker-2"
            assert "out of reach" in condition(manager.workload("train"), "LastEviction")["message"]
            active = state(manager.get("admissioncheck", "dispatch"), "Active")
            assert active == ("True", "SomeActiveClusters")
            assert [each["connected"] for each in ask(manager, "audit")["clusters"]] == [
                False,
                True,
            ]
            assert names(one, "pods") == {pod["metadata"]["name"]}
        finally:
            store_kubeconfig(manager, "worker-1", kubeconfig_of(one))
    eventually(lambda: names(one, "workloads,jobs,pods"), set())
    assert manager.usage(field="flavorsReservation") == {("default", GPU): "8"}
    two.end_pods("train")
    manager.await_complete("train")


def test_a_frozen_worker_holds_up_no_other(fleet):
    fleet.one.sandbox.signal("kube-apiserver", signal.SIGSTOP)
    try:
        fleet.manager.apply(gpu_job("beside"))
        eventually(lambda: fleet.two.started(), {"beside"})
    finally:
        fleet.one.sandbox.signal("kube-apiserver", signal.SIGCONT)
    await_worker(fleet.manager, "worker-1")


def test_kubeconfigs_are_vetted_and_reloaded(fleet, tmp_path):
    manager, one = fleet.manager, fleet.one
    ran = tmp_path / "ran"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "touch"}
    plugin["args"] = [str(ran)]
    file = tmp_path / "kubeconfig"
    manager.apply(worker_cluster("spare"), worker_cluster("filed", str(file), "Path"))
    assert "does not exist" in await_worker(manager, "spare", "False", "BadKubeConfig")
    assert str(file) in await_worker(manager, "filed", "False", "BadKubeConfig")
    for user in ({"exec": plugin}, {"tokenFile": str(file)}):
        store_kubeconfig(manager, "spare", kubeconfig_of(one, user=user))
        words = f"{next(iter(user))} would"
        eventually(
            lambda w=words: w in await_worker(manager, "spare", "False", "InsecureKubeConfig")
        )
    assert not ran.exists()
    manager.kubectl("delete", "mkc", "spare")
    file.write_text(kubeconfig_of(one, user={"token": "stale"}))
    assert "401" in await_worker(manager, "filed", "False", "ClientConnectionFailed")

    # The rights that the manual asks for are enough.
    one.kubectl(
        "apply", "-n", "kueue-system", "-f", ROOT / "examples/multicluster/worker-access.yaml"
    )
    token = one.kubectl("create", "token", "multikueue-manager", "-n", "kueue-system").strip()
    file.write_text(kubeconfig_of(one, user={"token": token}))
    await_worker(manager, "filed")
    manager.kubectl("delete", "mkc", "filed")
    manager.apply(worker_cluster("worker-1", str(file), "Path"))
    try:
        manager.apply(gpu_job("modest", queue="one", sleep=1))
        manager.await_complete("modest")
        eventually(lambda: names(one, "workloads,jobs"), set())
    finally:
        manager.apply(worker_cluster("worker-1"))


def in_queue(item, queue="kinds"):
    item["metadata"]["labels"][QUEUE_LABEL] = queue
    return item


def test_every_suspended_kind_is_sent_and_what_cannot_go_is_rejected(fleet):
    """No operator runs: the test writes on the worker what each would."""
    manager, one = fleet.manager, fleet.one
    sent = {name: in_queue(example(name, called=name)) for name in CUSTOM}
    sent["own-kind"]["spec"]["managedBy"] = CONTROLLER
    spark = in_queue(example("sparkapplication", called="spark"))
    kinds = ",".join(item["kind"] for item in (*sent.values(), spark))
    one.apply(RUNTIME)
    manager.apply(RUNTIME, spark, job("local", managedBy="example.com/other"), *sent.values())
    for owner, words in (("spark", "cannot run in another cluster"), ("local", "spec.managedBy")):
        evicted = eventually(lambda o=owner: condition(workload_of(manager, o), "Evicted"))
        assert words in evicted["message"]

    def started(cluster):
        return {
            each["metadata"]["name"]
            for each in cluster.list(kinds)
            if "kueue.x-k8s.io/cluster-queue-name" in json.dumps(each["spec"])
        }

    eventually(lambda: started(one) & started(manager), set(CUSTOM))
    assert CONTROLLER + '"' not in json.dumps([each["spec"] for each in one.list(kinds)])
    manager.patch("rayservice", "rayservice", {"spec": {"serveConfigV2": "edited"}})
    eventually(lambda: one.get("rayservice", "rayservice")["spec"]["serveConfigV2"], "edited")

    expected = {}
    for name, item in sent.items():
        _, _, ready, ended = SUSPENDED[name]
        one.patch(item["kind"], name, {"status": ended or ready}, "--subresource=status")
        expected[name] = "Finished" if ended else "PodsReady"

    def behind():
        workloads = workloads_by_owner(manager)
        return [name for name, kind in expected.items() if not is_true(workloads[name], kind)]

    eventually(behind, [])
    eventually(lambda: names(one, kinds), {"raycluster", "rayservice"})
    manager.kubectl("delete", kinds, "--all", "--wait=false")
    eventually(lambda: names(one, kinds), set())


def test_gated_kinds_run_on_the_worker_and_stay_gated_on_the_manager(fleet):
    manager, one = fleet.manager, fleet.one
    lone = manifest("v1", "Pod", "lone", {QUEUE_LABEL: "kinds"}, spec=pod_spec())
    parents = [in_queue(example(name, called=name)) for name in ("deployment", "statefulset")]
    for parent in parents:
        parent["spec"]["replicas"] = 1
    manager.apply(lone, *map(in_queue, documents("pod-group")), *parents)
    eventually(lambda: list(phases(one).values()), ["Running"] * 5)
    eventually(lambda: manager.get("deployment", "deployment")["status"]["readyReplicas"], 1)
    eventually(lambda: is_true(workload_of(manager, "statefulset"), "PodsReady"))
    assert all(map(gated, manager.list("pods")))
    assert names(one, "workloads") == names(manager, "workloads")

    first = one.get("pod", "lone")["metadata"]["uid"]
    set_active(manager, workload_of(manager, "lone"), False)
    eventually(lambda: ("lone" in phases(one), phases(manager)["lone"]), (False, "Pending"))
    set_active(manager, workload_of(manager, "lone"), True)
    eventually(lambda: phases(manager)["lone"], "Running")
    assert one.get("pod", "lone")["metadata"]["uid"] != first

    ending = ("lone", "pair-driver", "pair-worker")
    one.kubectl("annotate", "pods", *ending, "sandbox.muster.dev/run-time=0s")
    for name in ending:
        eventually(lambda name=name: is_true(workload_of(manager, name), "Finished"))
        assert phases(manager)[name] == "Succeeded"
    eventually(lambda: len(phases(one)), 2)


def test_a_statefulset_that_is_scaled_down_runs_no_more_than_the_manager_charges(fleet):
    manager, one = fleet.manager, fleet.one
    manager.apply(in_queue(example("statefulset")))
    eventually(lambda: list(phases(one).values()), ["Running"] * 2)
    manager.kubectl("scale", "statefulset", "statefulset", "--replicas=1")
    eventually(lambda: phases(one), {"statefulset-0": "Running"})
    eventually(lambda: gpus_held(manager), 1)


def run_a_group_again_without_its_driver(manager, worker):
    manager.apply(*map(in_queue, documents("pod-group")))
    eventually(lambda: list(phases(worker).values()), ["Running"] * 2)
    worker.kubectl("annotate", "pod", "pair-driver", "sandbox.muster.dev/run-time=0s")
    eventually(lambda: manager.get("workload", "pair")["status"]["reclaimablePods"])
    worker.kubectl("delete", "workload", "pair", "--wait=false")
    eventually(lambda: condition(manager.get("workload", "pair"), "LastEviction"))
    eventually(lambda: phases(worker), {"pair-worker": "Running"})
    eventually(lambda: is_true(worker.get("workload", "pair"), "PodsReady"))
    assert sum(pod_sets(worker.get("workload", "pair")).values()) == 1
    worker.kubectl("annotate", "pod", "pair-worker", "sandbox.muster.dev/run-time=0s")
    eventually(lambda: is_true(manager.get("workload", "pair"), "Finished"))


def test_a_group_that_runs_again_leaves_out_the_pods_that_have_succeeded(fleet):
    run_a_group_again_without_its_driver(fleet.manager, fleet.one)


def create_leader_groups(cluster):
    """As the operator would."""
    stored = eventually(lambda: cluster.get("leaderworkerset", "lws"))
    pods = []
    for index in range(2):
        for number, role in enumerate(("leaderTemplate", "workerTemplate")):
            template = stored["spec"]["leaderWorkerTemplate"][role]
            marks = {"name": "lws", "group-index": str(index), "worker-index": str(number)}
            labels = {f"leaderworkerset.sigs.k8s.io/{key}": value for key, value in marks.items()}
            annotations = template["metadata"]["annotations"]
            name = f"lws-{index}-{number}"
            pod = manifest("v1", "Pod", name, labels, annotations, spec=template["spec"])
            pods.append(owned_by(pod, stored))
    cluster.apply(pods)


def test_the_groups_of_a_leaderworkerset_share_one_worker(fleet):
    manager = fleet.manager
    manager.apply(example("leaderworkerset", called="lws"))
    create_leader_groups(manager)

    def places():
        return [each["status"]["clusterName"] for each in manager.list("workloads")]

    eventually(lambda: len(places()), 2)
    [place] = set(places())
    worker = {"worker-1": fleet.one, "worker-2": fleet.two}[place]
    create_leader_groups(worker)
    eventually(lambda: list(phases(worker).values()), ["Running"] * 4)
    assert names(worker, "workloads") == names(manager, "workloads")
    manager.delete("leaderworkerset", "lws")
    eventually(lambda: names(worker, "leaderworkersets"), set())
