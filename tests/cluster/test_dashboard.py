"""The dashboard in Chromium, who may use it, and the chart's. The tests share one busy cluster."""

import json
import ssl
import urllib.request

import pytest

from harness import busy as scene
from harness.audit import NOWHERE, gpu_job, gpu_queues
from harness.cluster import Cluster
from harness.containers import command_of
from harness.dashboard import browse, serving_dashboard
from harness.helm import load_all, template
from harness.kueue import PEER, RealKueue, needs_peer
from harness.manifests import GPU
from harness.sandbox import MUSTER, muster, run
from harness.waiting import eventually


@pytest.fixture(scope="module")
def busy(sandboxes):
    cluster = Cluster(sandboxes.having(scene.OPTIONS))
    scene.make_busy(cluster)
    yield cluster
    sandboxes.discard()


@pytest.fixture(scope="module")
def local(busy):
    with serving_dashboard(busy) as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def shared(busy):
    """The chart's dashboard, run from its own pod's command and volumes."""
    server = busy.kubectl("config", "view", "-ojsonpath={..server}")
    prometheus = f"http://127.0.0.1:{busy.sandbox.components()['prometheus']['port']}"
    values = {
        "dashboard": {"enabled": True, "apiServer": server, "replicas": 0},
        "settings": {
            "audit": scene.OPTIONS["settings"]["audit"],
            "prometheus": {"url": prometheus},
        },
    }
    own = Cluster(busy.sandbox, "kueue-system")
    flags = "--namespace=kueue-system", "--show-only=templates/dashboard.yaml"
    own.apply(load_all(template(values, *flags).stdout))
    pod = own.get("deployment", "muster-dashboard")["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is False
    # Without the harness's kubeconfig for the pod's account, and on a free port of loopback.
    command = [word for word in command_of(own, pod)[:-1] if word != "--listen=:8265"]
    with serving_dashboard(busy, command) as dashboard:
        yield dashboard


def token_for(cluster, name, *roles, binding="rolebinding"):
    cluster.kubectl("create", "serviceaccount", name)
    for role in roles:
        whom = f"--serviceaccount={cluster.namespace}:{name}"
        cluster.kubectl("create", binding, f"{name}-{role}", f"--clusterrole={role}", whom)
    return cluster.kubectl("create", "token", name).strip()


def stray_step(dashboard, **options):
    def find():
        plan = dashboard.request("/api/plan?scope=language", {}, **options)[1]
        return plan["steps"][0]

    return eventually(find)


def test_only_the_holder_of_the_key_reads_or_acts(busy, local):
    assert local.url.startswith("http://127.0.0.1:") and len(local.key) == 64
    step = stray_step(local)
    reclaim = "/api/reclaim?scope=language"
    for status, headers in [
        (401, {"Authorization": None}),
        (401, {"Authorization": "Bearer " + "0" * 64}),
        (403, {"X-Muster-Dashboard": None}),
        (403, {"Sec-Fetch-Site": "same-site"}),
        (403, {"Host": "example.test"}),
    ]:
        assert local.request("/api/changes", headers=headers)[0] == status
        assert local.request(reclaim, {"steps": [step]}, headers=headers)[0] == status

    for status, path, body in [
        (405, reclaim, None),
        (400, reclaim, []),
        (400, reclaim, {"steps": [step | {"action": "Evict"}]}),
        (400, "/api/workload?namespace=language&name=../secrets", None),
        (400, "/api/changes?scope=a/b", None),
        (404, "/../index.html", None),
    ]:
        assert local.request(path, body)[0] == status, path
    for stale in {"uid": "an-earlier-one"}, {"action": "Delete"}:
        done = local.request(reclaim, {"steps": [step | stale]})[1]
        assert done["steps"][0]["result"] == "Skipped"
    assert (
        busy.kubectl("get", "workload/forgotten", "-nlanguage", "-ojsonpath={.spec.active}")
        == "true"
    )


def test_nothing_is_reclaimed_during_a_pause(busy, local):
    order = {"steps": [stray_step(local)]}
    busy.kubectl("annotate", "namespace/kueue-system", "muster.dev/paused=true")
    try:
        [warning] = local.request("/api/plan?scope=language", {})[1]["warnings"]
        assert "muster pause off" in warning
        assert local.request("/api/reclaim?scope=language", order) == (409, {"message": warning})
    finally:
        busy.kubectl("annotate", "namespace/kueue-system", "muster.dev/paused-")


def test_the_users_own_credentials_are_never_served_beyond_loopback(tmp_path):
    flags = "--listen=0.0.0.0:0", f"--kubeconfig={tmp_path / 'none'}"
    assert "--shared" in muster("dashboard", *flags, code=2).stderr


def test_a_shared_dashboard_drops_the_credentials_of_its_kubeconfig_and_serves_https(
    busy, tmp_path
):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    run(
        "openssl",
        *request.split(),
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-out",
        certificate,
        "-keyout",
        key,
    )
    flags = (
        f"--kubeconfig={busy.sandbox.kubeconfig}",
        f"--tls-cert-file={certificate}",
        f"--tls-key-file={key}",
    )
    headers = {"X-Muster-Dashboard": "1", "Authorization": f"Bearer {token_for(busy, 'nobody')}"}
    with serving_dashboard(busy, [MUSTER, "dashboard", "--shared", *flags]) as dashboard:
        asked = urllib.request.Request(f"{dashboard.url}api/session", headers=headers)
        with urllib.request.urlopen(
            asked, context=ssl.create_default_context(cafile=certificate)
        ) as answer:
            assert json.load(answer)["user"] == "system:serviceaccount:default:nobody"


def test_each_viewer_of_the_charts_dashboard_has_only_their_own_rights(busy, shared):
    everything = token_for(busy, "auditor", "muster-dashboard-viewer", binding="clusterrolebinding")
    researcher = token_for(Cluster(busy.sandbox, "vision"), "ada", "view", "kueue-batch-user-role")

    seen = eventually(lambda: (t := shared.tables(token=everything))["nodeLoads"] and t)
    assert {each["standing"] for each in seen["status"][""]["sources"].values()} == {"live"}
    assert shared.request("/api/usage?days=1&by=namespace", token=everything)[0] == 200
    order = {"steps": [stray_step(shared, token=everything)]}
    [step] = shared.request("/api/reclaim?scope=language", order, everything)[1]["steps"]
    assert step["result"] == "Failed" and "forbidden" in step["message"]

    own = eventually(lambda: (t := shared.tables("vision", researcher))["workloadLoads"] and t)
    assert [word for word in ("language", "speech", "node-24") if word in json.dumps(own)] == []
    assert list(shared.tables("language", researcher)) == ["status"]
    history = f"/api/totals?resource={GPU}&span=15m&scope="
    assert shared.request(history + "language", token=researcher)[0] == 403
    assert shared.request(history, token=researcher)[0] == 403
    eventually(lambda: shared.request(history + "vision", token=researcher)[1]["held"][-1][1], 60)

    busy.kubectl("delete", "serviceaccount", "auditor")
    browse("shared", busy, shared, TOKEN=researcher)
    eventually(lambda: shared.request("/api/changes", token=everything)[0], 401)


def test_every_view_in_a_browser(busy, local):
    browse("views", busy, local)


@needs_peer("kueue", "manifests.yaml")
def test_under_kueue(bare):
    kueue = RealKueue(bare)
    kueue.install((PEER / "manifests.yaml").read_text())
    command = [MUSTER, "dashboard", f"--kubeconfig={bare.sandbox.kubeconfig}", "--grace=2s"]
    with kueue.running(), serving_dashboard(bare, command) as dashboard:
        bare.apply(gpu_queues(8), gpu_job("train", 4), gpu_job("lost", 4, NOWHERE))
        eventually(bare.started, {"train", "lost"})
        bare.apply(gpu_job("next", 4))
        browse("kueue", bare, dashboard)
