"""muster's own autoscaler, with the real kube-scheduler placing the pods on simulated machines."""

import datetime
import json
import signal
import time

from harness import machines as m
from harness.cluster import Cluster, condition, is_true
from harness.manifests import GPU, container, local_queue, manifest
from harness.pause import paused
from harness.sandbox import Sandbox
from harness.waiting import consistently, eventually

ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
SHIELD = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
FAST = {"boot-time": "0s"}
QUICK_SCALE_DOWN = {"enabled": True, "unneededTime": "1s", "delayAfterAdd": "0s"}

pytestmark = m.scaling("Full")


def gpu_pod(**fields):
    return {"containers": [container(limits={GPU: 1})], **fields}


def cpu_pod(cpu, **fields):
    return {"containers": [container(requests={"cpu": cpu})], **fields}


def request(name, *pod_sets, provisioning_class=m.GANG):
    """A ProvisioningRequest and, after it, its templates. A pod set is (count, pod spec)."""
    names = [f"{name}-{index}" for index in range(len(pod_sets))]
    wanted = [
        {"podTemplateRef": {"name": template}, "count": count}
        for template, (count, _) in zip(names, pod_sets, strict=True)
    ]
    spec = {"provisioningClassName": provisioning_class, "podSets": wanted}
    return [manifest("autoscaling.x-k8s.io/v1", "ProvisioningRequest", name, spec=spec)] + [
        manifest("v1", "PodTemplate", template, template={"spec": pod})
        for template, (_, pod) in zip(names, pod_sets, strict=True)
    ]


def pods_of(kind, name, pod, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template, **spec}
    return manifest("apps/v1", kind, name, spec=spec)


def said(cluster, name, kind="Provisioned"):
    """A condition of a request, as in "False: 1 of 2 nodes ready"."""
    found = condition(cluster.get("provreq", name), kind)
    return f"{found['status']}: {found['message']}"


def await_true(cluster, name, kind="Provisioned"):
    eventually(lambda: is_true(cluster.get("provreq", name), kind))


def consume(cluster, name, *pod_sets):
    """Makes the request's pods, steered as the admission check would."""
    details = cluster.get("provreq", name)["status"]["provisioningClassDetails"]
    marks = {"autoscaling.x-k8s.io/consume-provisioning-request": name}
    pods = []
    for index, (count, pod) in enumerate(pod_sets):
        label, value = details[f"muster.dev/node-selector-{index}"].split("=")
        spec = {**pod, "nodeSelector": {**pod.get("nodeSelector", {}), label: value}}
        pods += [
            manifest("v1", "Pod", f"{name}-{index}-{each}", annotations=marks, spec=spec)
            for each in range(count)
        ]
    cluster.apply(pods)


def placed(cluster, *selector):
    """The node of each pod that has one."""
    return {
        pod["metadata"]["name"]: pod["spec"]["nodeName"]
        for pod in cluster.list("pods", *selector)
        if "nodeName" in pod["spec"] and "deletionTimestamp" not in pod["metadata"]
    }


def occupy(cluster, node):
    cluster.apply(manifest("v1", "Pod", "thief", spec=gpu_pod(nodeName=node)))


def shielded(cluster):
    return {
        name
        for name, node in m.nodes(cluster).items()
        if node["metadata"].get("annotations", {}).get(SHIELD) == "true"
    }


def test_a_gang_has_no_pod_until_its_gpus_are_allocatable_and_survives_a_kill(cluster):
    gpu = m.machine_set(replicas=1, simulate=FAST)
    cluster.apply(gpu, m.gang_queues())
    m.await_usable(cluster, 1)
    m.simulate(cluster, gpu, gpu_delay="1h")
    cluster.apply(m.gang("train", 3))
    m.await_usable(cluster, 3)
    eventually(lambda: "1 of 3 nodes ready" in m.check_of(cluster.workload("train"))["message"])
    assert (shielded(cluster), cluster.pods("train")) == (set(m.nodes(cluster)), [])

    cluster.sandbox.signal("muster", signal.SIGKILL)
    m.simulate(cluster, gpu, gpu_delay="0s")
    cluster.sandbox.up()
    eventually(lambda: len(set(placed(cluster).values())), 3)
    eventually(lambda: shielded(cluster), set())
    assert m.machines_made(cluster, gpu) == 3


def test_a_plan_uses_free_room_spans_both_apis_and_counts_daemons_taints_and_ports(cluster):
    taint = {"key": "gpu", "value": "only", "effect": "NoSchedule"}
    gpu = m.machine_set(replicas=1, gpus=4, taints=[taint], simulate=FAST)
    cpu = m.machine_deployment("cpu", gpus=0, simulate=FAST)
    daemon = pods_of("DaemonSet", "agent", cpu_pod(3, nodeSelector={m.POOL: "cpu"}))
    cluster.apply(gpu, cpu, daemon)
    m.await_usable(cluster, 1)

    tolerant = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
    port = container(limits={GPU: 1}, ports=[{"containerPort": 80, "hostPort": 80}])
    pod_sets = [(2, cpu_pod(4)), (2, {"containers": [port], **tolerant})]
    cluster.apply(request("ray", *pod_sets))
    await_true(cluster, "ray")
    consume(cluster, "ray", *pod_sets)
    await_true(cluster, "ray", "BookingExpired")
    assert (m.machines_made(cluster, cpu), m.machines_made(cluster, gpu)) == (2, 2)


def test_a_spread_gang_with_a_volume_buys_the_fewest_machines_in_the_zones_it_reaches(cluster):
    shapes = {"a-small": 1, "a-large": 2, "b-large": 2, "c-huge": 8}
    groups = [
        m.machine_set(name, gpus=gpus, labels={"zone": name[0]}, simulate=FAST)
        for name, gpus in shapes.items()
    ]
    cluster.apply(groups)
    m.bind_claim(cluster)
    rule = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    rule["labelSelector"] = {"matchLabels": {"batch.kubernetes.io/job-name": "train"}}
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    pod = {"topologySpreadConstraints": [{**rule, "minDomains": 2}], "volumes": [volume]}
    cluster.apply(m.gang_queues(), m.gang("train", 4, pod=pod))
    eventually(lambda: sorted(placed(cluster).values()), ["a-large-1"] * 2 + ["b-large-1"] * 2)
    assert sorted(m.machines(cluster)) == ["a-large-1", "b-large-1"]


def test_a_gang_past_a_limit_buys_nothing_names_it_and_gives_its_quota_back(cluster):
    gpu = m.machine_set(size=None, simulate=FAST)
    limits = m.cluster_autoscaler(resourceLimits={"cores": {"min": 0, "max": 20}})
    cluster.apply(gpu, m.machine_autoscaler(), limits, m.gang_queues(), m.gang("train", 3))
    eventually(lambda: m.check_of(cluster.workload("train"))["retryCount"], 1)
    eventually(lambda: cluster.usage(field="flavorsReservation"), {})
    assert "limit of 20 cores" in json.dumps(cluster.list("events"))
    assert m.machines_made(cluster, gpu) == 0


def test_failed_and_late_machines_are_replaced_from_a_group_that_has_stock(cluster):
    patience = {f"{m.OPENSHIFT}/autoscaling-options-maxnodeprovisiontime": "4s"}
    spot = m.machine_set("spot", annotations=patience, simulate={**FAST, "stock": 2, "hang": 2})
    reserved = m.machine_set("reserved", simulate=FAST)
    priorities = manifest(
        "v1",
        "ConfigMap",
        "cluster-autoscaler-priority-expander",
        data={"priorities": "9: [spot]\n1: [reserved]"},
    )
    cluster.kubectl("apply", "-nkube-system", "-f-", input=json.dumps(priorities))
    cluster.apply(spot, reserved, m.cluster_autoscaler(expanders=["Priority"]))
    cluster.apply(request("train", (3, gpu_pod())))
    await_true(cluster, "train")
    eventually(lambda: sorted(m.machines(cluster)), ["reserved-1", "reserved-2", "spot-1"])
    assert "MachineFailed" in cluster.events("MachineSet", "spot")


def test_what_was_bought_for_a_gang_that_cannot_be_completed_is_returned(cluster):
    gpu = m.machine_deployment(simulate={**FAST, "stock": 2})
    cluster.apply(gpu, request("train", (3, gpu_pod())))
    await_true(cluster, "train", "Failed")
    assert "backed off" in said(cluster, "train", "Failed")
    eventually(lambda: (m.replicas(cluster, gpu), m.machines(cluster)), (0, {}))


def test_gangs_never_count_the_same_room_and_a_booking_shrinks_as_its_pods_bind(cluster):
    gpu = m.machine_set(size=(0, 2), gpus=2, simulate=FAST)
    cluster.apply(gpu, request("first", (3, gpu_pod())), request("second", (3, gpu_pod())))
    await_true(cluster, "first")
    await_true(cluster, "second", "Failed")
    assert "maximum of 2 nodes" in said(cluster, "second", "Failed")
    consume(cluster, "first", (3, gpu_pod()))
    eventually(lambda: len(placed(cluster)), 3)
    cluster.apply(request("fits", (1, gpu_pod()), provisioning_class=m.CHECK_CAPACITY))
    await_true(cluster, "fits")
    assert m.machines_made(cluster, gpu) == 2


def test_room_that_is_taken_after_provisioned_is_bought_again(cluster):
    gpu = m.machine_set(simulate=FAST)
    cluster.apply(gpu, request("train", (2, gpu_pod()), provisioning_class=ATOMIC))
    await_true(cluster, "train")
    occupy(cluster, "gpu-1")
    consume(cluster, "train", (2, gpu_pod()))
    await_true(cluster, "train", "BookingExpired")
    assert sorted(placed(cluster).values()) == ["gpu-1", "gpu-2", "gpu-3"]


def test_a_half_started_gang_that_cannot_get_its_room_back_fails(cluster):
    cluster.apply(m.machine_set(size=(0, 2), simulate=FAST), request("train", (2, gpu_pod())))
    await_true(cluster, "train")
    # So that muster sees the theft and the waiting pod together.
    cluster.sandbox.signal("muster", signal.SIGSTOP)
    occupy(cluster, "gpu-1")
    consume(cluster, "train", (2, gpu_pod()))
    cluster.sandbox.signal("muster", signal.SIGCONT)
    await_true(cluster, "train", "Failed")


def test_a_replacement_pod_gets_a_node_when_its_own_has_gone(cluster):
    cluster.apply(m.machine_set(simulate=FAST), m.gang_queues(), m.gang("train", 2))
    eventually(lambda: len(placed(cluster)), 2)
    eventually(lambda: shielded(cluster), set())
    cluster.delete(f"machines.{m.OPENSHIFT}", "gpu-1")
    eventually(lambda: sorted(placed(cluster).values()), ["gpu-2", "gpu-3"])


def test_a_request_waits_for_its_template_and_a_broken_group_stops_no_other(cluster):
    blank = m.machine_set("blank", cpu="")
    upside_down = m.machine_set("upside-down", size=(5, 3))
    cluster.apply(blank, upside_down, m.machine_autoscaler("nowhere"), m.machine_set(simulate=FAST))
    early, template = request("train", (1, gpu_pod()))
    cluster.apply(early)
    eventually(lambda: said(cluster, "train"), "False: there is no PodTemplate train-0")
    cluster.apply(template)
    await_true(cluster, "train")
    eventually(lambda: "NoCapacity" in cluster.events("MachineSet", "blank"))
    eventually(lambda: "NotScaled" in cluster.events("MachineSet", "upside-down"))
    eventually(lambda: "TargetNotFound" in cluster.events("MachineAutoscaler", "nowhere"))


def test_plain_pods_scale_a_gpu_group_from_zero_twice_and_booked_nodes_stay(cluster):
    gpu = m.machine_set(simulate={**FAST, "gpu-delay": "1s"})
    web = pods_of("Deployment", "web", gpu_pod(terminationGracePeriodSeconds=0), replicas=2)
    cluster.apply(gpu, m.cluster_autoscaler(scaleDown=QUICK_SCALE_DOWN), web)
    eventually(lambda: len(placed(cluster)), 2)
    cluster.apply(request("train", (1, gpu_pod())))
    await_true(cluster, "train")
    cluster.kubectl("scale", "deployment/web", "--replicas=0")
    eventually(lambda: list(m.machines(cluster)), ["gpu-3"])
    cluster.delete("provreq", "train")
    eventually(lambda: m.machines(cluster), {})
    cluster.kubectl("scale", "deployment/web", "--replicas=1")
    eventually(lambda: list(placed(cluster).values()), ["gpu-4"])


def test_scale_down_respects_a_budget_then_evicts_and_removes_exactly_that_machine(cluster):
    cpu = m.machine_set("cpu", replicas=2, gpus=0, simulate=FAST)
    cluster.apply(cpu)
    m.await_usable(cluster, 2, "cpu")
    # Left to itself, the MachineSet would remove the newer machine.
    busy = manifest("v1", "Pod", "busy", spec=cpu_pod(6, nodeName="cpu-2"))
    web = pods_of("Deployment", "web", cpu_pod(1, terminationGracePeriodSeconds=0), replicas=1)
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    cluster.apply(busy, manifest("policy/v1", "PodDisruptionBudget", "web", spec=spec), web)
    eventually(lambda: list(placed(cluster, "-lapp=web").values()), ["cpu-1"])
    cluster.apply(m.cluster_autoscaler(scaleDown=QUICK_SCALE_DOWN))
    consistently(lambda: "taints" in cluster.get("node", "cpu-1")["spec"], False, seconds=3)

    cluster.patch("pdb", "web", {"spec": {"minAvailable": 0}})
    eventually(lambda: list(m.machines(cluster)), ["cpu-2"])
    eventually(lambda: list(placed(cluster, "-lapp=web").values()), ["cpu-2"])
    assert "eviction" in [each["objectRef"].get("subresource") for each in cluster.sandbox.writes()]


def test_a_drain_that_the_eviction_api_refuses_is_undone(cluster):
    cluster.apply(m.machine_set("cpu", replicas=2, gpus=0, simulate=FAST))
    m.await_usable(cluster, 2, "cpu")
    safe = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    cluster.apply(
        manifest("v1", "Pod", "busy", spec=cpu_pod(6, nodeName="cpu-2")),
        manifest("v1", "Pod", "web", {"app": "web"}, safe, spec=cpu_pod(1, nodeName="cpu-1")),
        manifest("policy/v1", "PodDisruptionBudget", "web", spec=spec),
    )
    cluster.kubectl("wait", "pod/web", "--for=condition=Ready")
    cluster.apply(m.cluster_autoscaler(scaleDown={**QUICK_SCALE_DOWN, "delayAfterFailure": "8s"}))
    eventually(lambda: "ScaleDownFailed" in json.dumps(cluster.list("events", "-ndefault")))
    assert not {"taints", "unschedulable"} & set(cluster.get("node", "cpu-1")["spec"])
    assert placed(cluster)["web"] == "cpu-1"


def test_a_deployment_does_not_shrink_while_it_rolls_out(cluster):
    gpu = m.machine_deployment(replicas=2, simulate=FAST)
    cluster.apply(gpu)
    m.await_usable(cluster, 2)
    m.simulate(cluster, gpu, boot_time="1h")
    cluster.patch(m.kind_of(gpu), "gpu", {"spec": {"template": {"spec": {"version": "v1.35.0"}}}})
    eventually(lambda: len(m.machines(cluster)), 4)
    cluster.apply(m.cluster_autoscaler(scaleDown=QUICK_SCALE_DOWN))
    consistently(lambda: m.replicas(cluster, gpu), 2, seconds=4)
    m.simulate(cluster, gpu, boot_time="0s")
    eventually(lambda: m.replicas(cluster, gpu), 0)


def test_full_falls_back_to_beside_while_a_cluster_autoscaler_holds_its_lease(cluster):
    now = datetime.datetime.fromtimestamp(time.time(), datetime.UTC)
    spec = {
        "holderIdentity": "other",
        "leaseDurationSeconds": 600,
        "renewTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    lease = manifest("coordination.k8s.io/v1", "Lease", "cluster-autoscaler", spec=spec)
    # A LocalQueue makes a namespace a tenant's, whose Lease counts for nothing.
    tenant = cluster.new_namespace()
    tenant.apply(local_queue(), lease)
    cluster.apply(lease)
    try:
        eventually(lambda: "AutoscalerFellBack" in cluster.events("Lease", "cluster-autoscaler"))
        standard = request("standard", (1, gpu_pod()), provisioning_class=ATOMIC)
        cluster.apply(m.machine_set(simulate=FAST), standard, request("own", (1, gpu_pod())))
        await_true(cluster, "own")
        assert "status" not in cluster.get("provreq", "standard")
        assert "works in mode Beside, not Full" in cluster.sandbox.log("muster")
        cluster.delete("lease", "cluster-autoscaler")
        await_true(cluster, "standard")
    finally:
        for view in (cluster, tenant):
            view.delete("lease", "cluster-autoscaler", "--ignore-not-found")


def test_cluster_api_objects_can_live_in_another_cluster(tmp_path):
    with Sandbox(tmp_path / "management", machines=True, nodes=0, replicas=0) as management:
        where = {"kubeconfig": str(management.kubeconfig), "clusterName": "ours"}
        settings = {"autoscaler": {"mode": "Beside", "clusterApi": where}}
        with Sandbox(tmp_path / "workload", api_only=True, settings=settings) as workload:
            there, here = Cluster(management), Cluster(workload)
            groups = {}
            for name in ("another", "ours"):
                groups[name] = m.machine_deployment(name, cpu=8, gpus=0)
                reference = {
                    "apiGroup": "infrastructure.cluster.x-k8s.io",
                    "kind": "SandboxMachineTemplate",
                    "name": "big",
                }
                groups[name]["spec"]["clusterName"] = name
                groups[name]["spec"]["template"]["spec"]["infrastructureRef"] = reference
            there.apply(manifest(f"{reference['apiGroup']}/v1beta2", reference["kind"], "big"))
            # The groups' own 8 CPUs count, and the template adds what they leave unsaid.
            reported = {"capacity": {"cpu": "2", GPU: "4"}, "nodeInfo": {"architecture": "arm64"}}
            there.patch(reference["kind"], "big", {"status": reported}, "--subresource=status")
            there.apply(*groups.values())

            containers = [container(limits={"cpu": 4, GPU: 1})]
            pod = {"containers": containers, "nodeSelector": {"kubernetes.io/arch": "arm64"}}
            here.apply(request("train", (4, pod)))
            eventually(lambda: said(here, "train"), "False: 0 of 2 nodes ready")
            eventually(lambda: m.replicas(there, groups["ours"]), 2)
            eventually(lambda: "ScaledUp" in there.events("MachineDeployment", "ours"))
            assert m.replicas(there, groups["another"]) == 0


def test_a_pause_halts_scaling_both_ways(cluster):
    gpu = m.machine_set(simulate=FAST)
    with paused(cluster):
        cluster.apply(gpu, m.cluster_autoscaler(scaleDown=QUICK_SCALE_DOWN))
        cluster.apply(manifest("v1", "Pod", "waits", spec=gpu_pod()))
        eventually(lambda: condition(cluster.get("pod", "waits"), "PodScheduled"))
        consistently(lambda: m.replicas(cluster, gpu), 0, seconds=3)
    eventually(lambda: cluster.get("pod", "waits")["status"]["phase"], "Running")
    with paused(cluster):
        cluster.kubectl("delete", "pod", "waits")
        consistently(lambda: m.replicas(cluster, gpu), 1, seconds=5)
    eventually(lambda: m.machines(cluster), {})
