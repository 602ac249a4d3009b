"""What the audit does when lists fail, against a scripted server, and on bad files."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.audit import gpu_pod, gpu_workload, states
from harness.manifests import GPU
from harness.sandbox import MUSTER, ROOT, muster, run

THEN = "2020-01-01T00:00:00Z"
OLD_KUEUE = "kueue.x-k8s.io/v1beta1"
PODS = "/api/v1/namespaces/team/pods"
WORKLOADS = f"/apis/{OLD_KUEUE}/namespaces/team/workloads"


def admitted(name):
    made = gpu_workload(name, namespace="team", uid=name, resourceVersion="1")
    share = {"name": "main", "count": 1, "resourceUsage": {GPU: "1"}}
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": THEN}
        for kind in ("QuotaReserved", "Admitted")
    ]
    status = {
        "admission": {"clusterQueue": "queue", "podSetAssignments": [share]},
        "conditions": conditions,
    }
    return made | {"apiVersion": OLD_KUEUE, "status": status}


def running_pod(workload):
    made = gpu_pod(workload) | {"status": {"phase": "Running"}}
    made["metadata"] |= {"namespace": "team", "annotations": {"kueue.x-k8s.io/workload": workload}}
    return made


def page(*items, more=""):
    return 200, json.dumps({"kind": "List", "metadata": {"continue": more}, "items": items})


def refusal(code, message):
    return code, json.dumps({"kind": "Status", "message": message})


class Scripted(BaseHTTPRequestHandler):
    """Gives each path's answers in turn, and the last one for ever."""

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, url.path, parse_qs(url.query), body))
        answers = self.server.script.get(url.path, [refusal(404, "not found")])
        code, text = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(code)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    """It has only the older version of Kueue's API."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as made:
        made.script = {"/api": [(200, "{}")], WORKLOADS: [page(admitted("a"), admitted("b"))]}
        made.requests = []
        config = {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "namespace": "team"}}],
            "clusters": [
                {"name": "only", "cluster": {"server": f"http://127.0.0.1:{made.server_port}"}}
            ],
        }
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(json.dumps(config))
        made.run = lambda *words, code=0: json.loads(
            muster(*words, "-ojson", "--kubeconfig", kubeconfig, code=code).stdout
        )
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.shutdown()


@pytest.mark.parametrize(
    ("second_page", "cause"),
    [
        (refusal(500, "etcd is down"), "etcd is down"),
        ((200, page(running_pod("b"))[1][:-9]), "not a whole list"),
        ((200, "<html>Sign in</html>"), "not a whole list"),
    ],
)
def test_a_list_that_fails_halfway_gives_no_verdict(server, second_page, cause):
    server.script[PODS] = [page(running_pod("a"), more="next"), second_page]
    report = server.run("audit", "--strict", code=1)
    assert states(report) == {"a": None, "b": None}
    assert [(each["state"], each["running"]) for each in report["workloads"]] == 2 * [
        ("Starting", None)
    ]
    assert cause in report["warnings"][0]


def test_a_list_that_expires_is_read_again_and_nothing_is_written(server):
    first = page(running_pod("a"), more="next")
    server.script[PODS] = [first, refusal(410, "expired"), first, page()]
    report = server.run("audit")
    assert states(report) == {"a": "Running", "b": "Stray"}
    assert report["totals"][GPU]["running"] == 1
    tokens = [query.get("continue") for _, path, query, _ in server.requests if path == PODS]
    assert tokens == [None, ["next"], None, ["next"]]
    assert {verb for verb, *_ in server.requests} == {"GET"}


def test_reclaim_looks_again_and_writes_only_to_the_version_that_it_saw(server):
    server.script[PODS] = [page(), page(running_pod("a")), page(running_pod("a"), running_pod("b"))]
    server.script[f"{WORKLOADS}/b"] = [refusal(409, "it has been modified")]
    done = server.run("reclaim", "--yes")
    assert [(step["result"], step["message"]) for step in done["steps"]] == 2 * [
        ("Skipped", "it has changed, and is now Running")
    ]
    assert done["frees"] == {}
    [patch] = [json.loads(body) for verb, _, _, body in server.requests if verb == "PATCH"]
    assert patch == {"metadata": {"uid": "b", "resourceVersion": "1"}, "spec": {"active": False}}


def test_an_installed_prometheus_is_reached_through_the_api_server(server):
    settings = {"apiVersion": "muster.dev/v1alpha1", "kind": "Settings"}
    settings["prometheus"] = {
        "url": "http://thanos.monitoring.svc:9090/main/",
        "tokenFile": "/only/in/the/pod",
    }
    nothing = {"status": "success", "data": {"resultType": "vector", "result": []}}
    server.script |= {
        PODS: [page(running_pod("a"))],
        "/api/v1/namespaces/kueue-system/configmaps/muster": [
            (200, json.dumps({"data": {"config.yaml": json.dumps(settings)}}))
        ],
        "/api/v1/namespaces/monitoring/services/http%3Athanos%3A9090/proxy/main/api/v1/query": [
            (200, json.dumps(nothing))
        ],
    }
    report = server.run("audit")
    assert (report["warnings"], report["totals"][GPU]["busy"]) == ([], 0)


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", [], "it is empty"),
        ("NAME   QUEUE\ntrain  gpus\n", [], "other than Kubernetes objects"),
        (refusal(403, "workloads is forbidden")[1], [], "workloads is forbidden"),
        (page(admitted("a"), more="next")[1], [], "only one page"),
        (page(admitted("a"))[1], ["--grace=2d"], "--grace"),
        (page(admitted("a"))[1], ["--idle"], "--prometheus-url"),
        (page(admitted("a"))[1], ["-ocsv", "--queues", "--strays"], "one table"),
    ],
)
def test_bad_input_is_named(text, flags, cause):
    refused = muster("audit", "-f", "-", *flags, input=text, code=2)
    assert cause in refused.stderr and refused.stdout == ""


def test_a_dump_is_judged_as_of_when_it_was_saved(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(page(admitted("a"), admitted("b"), running_pod("a"))[1])
    muster("audit", "-f", dump, "--strict", code=3)
    muster("audit", "-f", dump, "--strict", "--as-of=2020-01-01T00:04:00Z")
    os.utime(dump, (0, 1577836800 + 60))
    muster("audit", "-f", dump, "--strict")


def test_the_benchmark_and_its_jq_find_the_same_workloads():
    env = {**os.environ, "MUSTER_BIN": str(MUSTER)}
    flags = ["--workloads=400", "--only=dumps", "-ojson"]
    figures = json.loads(run(ROOT / "dev", "bench", "audit", *flags, env=env).stdout)
    assert [figures[name]["Workloads listed"] for name in ("strays", "list")] == [10, 400]
