"""The metrics APIs and GPU health, with the real Prometheus, aggregator and HPA controller."""

import json
import time
import urllib.parse
from datetime import UTC, datetime

import pytest

from harness.cluster import condition, state
from harness.direct import FORGED, Replica, account
from harness.manifests import GPU, container, flavor, job, manifest, node, queues
from harness.monitoring import (
    CUSTOM,
    EXTERNAL,
    LOAD,
    UTIL,
    await_apis,
    gpu_pod,
    line,
    listed,
    publish,
    raw,
    refusal,
    route,
    values,
)
from harness.sandbox import ROOT, muster
from harness.waiting import consistently, eventually

SETTINGS = {
    "prometheus": {"maxSampleAge": "1m"},
    "metricsApi": {"enabled": True, "rulesFile": str(ROOT / "tests/cluster/data/rules.yaml")},
    "audit": {"accelerators": ["default", "example.com/fpga"]},
    "gpuHealth": {"interval": "1s", "nodeConditions": [{"type": "GpuProblem"}]},
}
pytestmark = pytest.mark.sandbox(prometheus=True, nodes=1, settings=SETTINGS)


@pytest.fixture(autouse=True)
def _served(cluster):
    await_apis(cluster)
    yield
    (cluster.sandbox.dir / "series.prom").unlink(missing_ok=True)


def await_values(cluster, path, expected):
    eventually(lambda: values(cluster, path), expected)


def doctor(cluster, code):
    flags = [f"--kubeconfig={cluster.sandbox.kubeconfig}", "-n", cluster.namespace, "-ojson"]
    found = json.loads(muster("doctor", *flags, code=code).stdout)["findings"]
    return {each["link"]: each for each in found}


def test_gpus_count_to_their_pods_jobs_services_nodes_and_namespace_but_not_the_exporter(cluster):
    pod = {"containers": [container(limits={GPU: 1})]}
    service = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    cluster.apply(
        gpu_pod("web-a", 2, load=90, labels={"app": "web"}),
        gpu_pod("web-b", 1, load=30, labels={"app": "web"}),
        gpu_pod("web-c", 1, load="none", labels={"app": "web"}),
        job("train", queue=None, pod=pod, simulate={"gpu-utilization": "70"}),
        manifest("v1", "Service", "web", spec=service),
    )
    await_values(cluster, f"pods/*/{UTIL}?labelSelector=app=web", {"web-a": "90", "web-b": "30"})
    await_values(cluster, f"jobs.batch/*/{UTIL}", {"train": "70"})
    assert values(cluster, "pods/web-a/DCGM_FI_DEV_FB_USED") == {"web-a": "81k"}
    assert values(cluster, "pods/web-a/gpu_memory_utilization") == {"web-a": "50"}
    assert values(cluster, "services/web/gpu_utilization") == {"web": "70"}
    assert values(cluster, f"metrics/{UTIL}") == {cluster.namespace: "70"}
    # Seven GPUs report, and three of them are free.
    assert values(cluster, f"/nodes/*/{UTIL}") == {"node-1": "40"}
    [item] = raw(cluster, f"{EXTERNAL}/namespaces/{cluster.namespace}/{UTIL.lower()}")["items"]
    assert item["value"] == "70"

    exporter = f"/namespaces/gpu-operator/pods/nvidia-dcgm-exporter-0/{UTIL}"
    for path in (exporter, f"/namespaces/gpu-operator/metrics/{UTIL}", f"pods/web-c/{UTIL}"):
        assert f"could not find the metric {UTIL}" in refusal(cluster, route(cluster, path))
    kinds = ("pods", "nodes", "namespaces", "services", "jobs.batch")
    eventually(lambda: {f"{kind}/DCGM_FI_DEV_FB_USED" for kind in kinds} <= listed(cluster))
    old = route(cluster, f"pods/web-b/{UTIL}").replace("v1beta2", "v1beta1")
    assert [each["metricName"] for each in raw(cluster, old)["items"]] == [UTIL]


def test_a_mig_slice_has_its_engines_activity_and_never_a_false_zero(cluster):
    sliced = node("sliced", gpus=0)
    sliced["status"]["capacity"]["nvidia.com/mig-1g.10gb"] = "7"
    cluster.apply(sliced, gpu_pod("slice", load=40, resource="nvidia.com/mig-1g.10gb"))
    await_values(cluster, f"pods/slice/{UTIL}", {"slice": "40"})
    publish(cluster, line(UTIL, 0, UUID="a", GPU_I_ID=1, namespace=cluster.namespace, pod="blind"))
    assert "NotFound" in refusal(cluster, route(cluster, f"pods/blind/{UTIL}"))


def test_a_time_sliced_gpu_counts_once_whether_it_is_copied_or_divided(cluster):
    used = "DCGM_FI_DEV_FB_USED"
    shares = [
        line(used, 100, UUID="a", vgpu=n, namespace=cluster.namespace, pod=f"p{n}") for n in (0, 1)
    ]
    publish(cluster, *shares)
    assert values(cluster, f"pods/p1/{used}") == {"p1": "100"}
    assert values(cluster, f"metrics/{used}") == {cluster.namespace: "100"}
    publish(cluster, *shares, line(used, 250, UUID="a"))
    assert values(cluster, f"metrics/{used}") == {cluster.namespace: "200"}


def test_both_spellings_of_the_host_and_amds_series_are_read(cluster):
    amd = {"gpu_id": 0, "serial_number": "s", "namespace": cluster.namespace, "pod": "rocm"}
    publish(
        cluster,
        line(UTIL, 10, UUID="a", Hostname="far"),
        line(UTIL, 20, UUID="b", hostname="far"),
        line("amd_gpu_gfx_activity", 60, hostname="far", **amd),
    )
    assert values(cluster, f"/nodes/far/{UTIL}") == {"far": "15"}
    assert values(cluster, "/nodes/far/gpu_utilization") == {"far": "30"}
    assert values(cluster, "pods/rocm/amd_gpu_gfx_activity") == {"rocm": "60"}


@pytest.mark.parametrize("metric", [UTIL, "queue_depth"])
def test_a_sample_that_is_not_finite_or_not_fresh_is_left_out(cluster, metric):
    def ago(seconds):
        return f"7 {int((time.time() - seconds) * 1000)}"

    given = {"nan": "NaN", "inf": "+Inf", "huge": "1e30", "fine": "0.7149", "old": ago(90)}
    given |= {"recent": ago(1)}
    cluster.apply([gpu_pod(name, 0) for name in (*given, "absent")])
    where = {"namespace": cluster.namespace}
    publish(cluster, *(line(metric, v, UUID=k, pod=k, **where) for k, v in given.items()))
    await_values(cluster, f"pods/*/{metric}", {"huge": "1P", "fine": "714m", "recent": "7"})


def test_the_adapters_rules_serve_custom_external_and_resource_metrics(cluster):
    own = {"namespace": cluster.namespace}
    web = {"pod": "web", "container": "main", "node": "node-1", **own}
    cluster.apply(gpu_pod("web", 0), gpu_pod("half", 0))
    publish(
        cluster,
        line("container_threads", 5, **web),
        line("container_threads", 9, **web | {"container": "POD"}),
        line("sessions", 2, deployment="shop", tier="a", **own),
        line("sessions", 3, deployment="shop", tier="b", **own),
        line("requests_total", 1, **web),
        line("Backlog", 4, topic="a", **own),
        line("Backlog", 8, topic="a", namespace="other"),
        line("broker_lag", 6),
        line("cpu_cores", 0.25, **web),
        line("cpu_cores", 0.5, pod="half", container="main", **own),
        line("memory_bytes", 64 << 20, **web),
    )
    # The periodic listing is a minute away, so a request must bring one forward.
    eventually(lambda: values(cluster, "pods/*/threads"), {"web": "5"}, timeout=30)
    await_values(cluster, "pods/web/requests", {"web": "0"})
    assert values(cluster, "deployments.apps/shop/sessions") == {"shop": "5"}
    assert values(cluster, "metrics/sessions?metricLabelSelector=tier!=a") == {
        own["namespace"]: "3"
    }
    external = f"{EXTERNAL}/namespaces/{cluster.namespace}"
    for path, expected in {
        "backlog?labelSelector=topic=a": ["4"],
        "Backlog?labelSelector=namespace=other": [],
        "broker_lag": ["6"],
    }.items():
        assert [each["value"] for each in raw(cluster, f"{external}/{path}")["items"]] == expected
    top = eventually(lambda: cluster.kubectl("top", "pods", "--no-headers"))
    assert top.split() == ["web", "250m", "64Mi"]
    assert cluster.kubectl("top", "node", "node-1", "--no-headers").split()[1] == "250m"

    # A metric whose series have gone stays listed.
    publish(cluster)
    consistently(lambda: "pods/threads" in listed(cluster), seconds=3)
    assert values(cluster, "pods/*/threads") == {}


def test_a_request_reaches_only_what_its_caller_may_read(cluster):
    theirs = {"UUID": "a", "namespace": "other", "pod": "p"}
    renamed = {"UUID": "b", "exported_namespace": "other", "exported_pod": "p", "pod": "p"}
    publish(
        cluster,
        line(UTIL, 1, **theirs),
        line("secret", 1, **theirs),
        line(UTIL, 1, namespace=cluster.namespace, **renamed),
    )
    await_values(cluster, "/namespaces/other/pods/p/secret", {"p": "1"})
    odd = urllib.parse.quote('p"} or {pod="p', safe="")
    for metric in (UTIL, "secret"):
        for path in (
            f"pods/{odd}/{metric}",
            f"pods/p/{metric}?metricLabelSelector=namespace=other",
        ):
            assert "NotFound" in refusal(cluster, route(cluster, path))
    assert "BadRequest" in refusal(cluster, route(cluster, f"pods/*/{UTIL}?labelSelector={odd}"))

    token = account(cluster, "viewer", "view", "RoleBinding")
    replica = Replica(cluster)
    external = f"{EXTERNAL}/namespaces/{cluster.namespace}/gpu_utilization"
    assert replica.get(external, token)[0] == 200
    assert replica.get(f"{CUSTOM}/namespaces/other/pods/p/secret", token)[0] == 403
    assert replica.get(external, FORGED)[0] == 401


def test_queues_report_what_waits(cluster):
    limits = {GPU: 2, "google.com/tpu": 1, "example.com/fpga": 1, "nvidia.com/gpumem": 3000}
    pod = {"containers": [container(limits=limits)]}
    cluster.apply(flavor(), queues(), queues("empty"), job("a", pods=2, pod=pod), job("b", 9))

    def read(metric):
        items = raw(cluster, f"{EXTERNAL}/namespaces/{cluster.namespace}/{metric}")["items"]
        return {each["metricLabels"]["local_queue"]: each["value"] for each in items}

    eventually(lambda: read("muster_waiting_workloads"), {"queue": "2", "empty": "0"})
    assert read("muster_waiting_gpus?labelSelector=local_queue=queue") == {"queue": "8"}


def test_grave_faults_make_a_node_sick_and_an_xid_can_be_cleared(cluster):
    def health(name):
        return state(cluster.get("node", name), "GPUHealthy")

    names = ("xid", "app", "ecc", "remap", "amd", "checked")
    cluster.apply([node(name, gpus=0 if name == "amd" else 1) for name in names])
    eventually(lambda: health("xid"), ("True", "NoFaults"))
    assert health("amd") == (None, None)
    cluster.kubectl("annotate", "node", "app", "sandbox.muster.dev/xid=31")
    cluster.kubectl("annotate", "node", "xid", "sandbox.muster.dev/xid=79")
    problem = json.dumps({"status": {"conditions": [{"type": "GpuProblem", "status": "True"}]}})
    cluster.kubectl("patch", "node", "checked", "--subresource=status", "-p", problem)
    publish(
        cluster,
        line("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", 2, UUID="e", hostname="ecc"),
        line("DCGM_FI_DEV_ROW_REMAP_FAILURE", 1, UUID="r", Hostname="remap"),
        line("amd_gpu_health", 0, gpu_id=0, hostname="amd"),
    )
    reasons = ["XidError", "NoFaults", "UncorrectableEccError", "RowRemapFailure"]
    reasons += ["ReportedUnhealthy", "ReportedByHealthChecker"]
    eventually(lambda: [health(name)[1] for name in names], reasons)
    assert "XID 79" in condition(cluster.get("node", "xid"), "GPUHealthy")["message"]
    token = account(cluster, "scraper", "kueue-metrics-reader")
    gauge = 'muster_node_gpus_healthy{node="xid"} 0'
    eventually(lambda: gauge in Replica(cluster).get("/metrics", token)[1])

    now = datetime.now(UTC).isoformat()
    cluster.kubectl("annotate", "node", "xid", f"muster.dev/xids-cleared-at={now}")
    publish(cluster)
    eventually(
        lambda: (health("xid")[0], health("ecc")[0], health("amd")[0]), ("True", "True", "Unknown")
    )
    cluster.kubectl("annotate", "node", "xid", "--overwrite", "sandbox.muster.dev/xid=48")
    eventually(lambda: health("xid"), ("False", "XidError"))


def test_without_prometheus_values_fail_discovery_answers_and_the_doctor_says_why(cluster):
    def hpa(name, metric):
        target = {"type": "AverageValue", "averageValue": "85"}
        spec = {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "maxReplicas": 2,
            "metrics": [{"type": "Pods", "pods": {"metric": {"name": metric}, "target": target}}],
        }
        template = {"metadata": {"labels": {"app": name}}, "spec": gpu_pod(name)["spec"]}
        pods = {"selector": {"matchLabels": {"app": name}}, "template": template}
        return [
            manifest("apps/v1", "Deployment", name, spec=pods),
            manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec),
        ]

    def states(code):
        return {link: each["state"] for link, each in doctor(cluster, code).items()}

    try:
        cluster.apply(hpa("good", UTIL))
        eventually(lambda: set(states(0).values()), {"OK"})
        cluster.apply(hpa("typo", "gpu_utilisation"))
        link = f"HPA {cluster.namespace}/typo"
        eventually(lambda: "gpu_utilisation is not served" in doctor(cluster, 1)[link]["remedy"])
        cluster.kubectl("annotate", "namespace", cluster.namespace, f"{LOAD}=none")
        eventually(lambda: "exported_pod" in doctor(cluster, 1)["Labels"]["detail"])
        cluster.sandbox.stop("dcgm-exporter")
        eventually(lambda: states(1)["Exporter"], "Broken")

        cluster.sandbox.stop("prometheus")
        assert "unable to fetch metrics" in refusal(cluster, route(cluster, f"pods/*/{UTIL}"))
        assert states(1)["Prometheus"] == "Broken"
        cluster.sandbox.stop("muster")
        assert states(1)["Webhooks"] == "Broken"
        cluster.sandbox.start("muster")
        await_apis(cluster)
        assert f"pods/{UTIL}" in listed(cluster)
    finally:
        cluster.kubectl("delete", "hpa,deployments", "--all")
