"""The requests that HPA controllers make, timed against the queries that they cause."""

import base64
import json
import os
import re
import signal
import ssl
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode

from bench.cluster.api import BenchError
from bench.cluster.bed import Bed, fresh_bed, output_of, progress, retry

UTIL = "DCGM_FI_DEV_GPU_UTIL"
PODS = "/apis/custom.metrics.k8s.io/v1beta2/namespaces/default/pods"
RULES = """rules:
- seriesQuery: '{__name__=~"app_.*",namespace!=""}'
  resources: {template: <<.Resource>>}
  metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
"""
CONCURRENT_CALLERS = 50


def timed(connection: HTTPConnection, path: str) -> tuple[float, bytes]:
    """The milliseconds until the whole answer has come, and the answer."""
    began = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise BenchError(f"{path[:100]} gave {response.status}: {body.decode()[:300]}")
    return (time.perf_counter() - began) * 1000, body


def p99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[98]


def load_of(pod: str) -> int:
    return int(pod.rpartition("-")[2]) % 100


def path_of(app: str, metric: str = UTIL) -> str:
    return f"{PODS}/*/{metric}?labelSelector=app%3D{app}"


class Run:
    def __init__(self, muster: Path, bed: Bed) -> None:
        self.bed = bed
        self.folder = bed.scratch / "sandbox"
        status = json.loads(output_of(muster, "sandbox", "status", "--dir", self.folder, "-ojson"))
        self.ports = {each["name"]: each["port"] for each in status["components"]}
        self.tls = ssl.create_default_context()
        authority = "jsonpath={.data.ca\\.crt}"
        secret = bed.kubectl(
            "get", "secret/kueue-webhook-server-cert", "-nkueue-system", "-o", authority
        )
        self.tls.load_verify_locations(cadata=base64.b64decode(secret).decode())
        self.tls.load_cert_chain(bed.scratch / "client.pem")
        self.muster = self.connect()
        self.prometheus = HTTPConnection("127.0.0.1", self.ports["prometheus"])
        self.series: list[str] = []

    def connect(self) -> HTTPSConnection:
        return HTTPSConnection("127.0.0.1", self.ports["muster"], context=self.tls)

    def signal_prometheus(self, number: int) -> None:
        os.kill(self.bed.processes["prometheus"].pid, number)

    def deploy(self, app: str, pods: int, gpus: int) -> None:
        for pod in (f"{app}-7d9f8c6b5-{n:05}" for n in range(pods)):
            spec = {"containers": [{"name": "main", "image": "none"}]}
            item = {"metadata": {"name": pod, "labels": {"app": app}}, "spec": spec}
            self.bed.api.create("/api/v1/namespaces/default/pods", item)
            for _ in range(gpus):
                n = len(self.series)
                self.series.append(
                    f'{UTIL}{{gpu="{n % 8}",UUID="GPU-{n:036}",Hostname="node-{n // 8}",'
                    f'modelName="H100",namespace="gpu-operator",pod="dcgm-exporter-{n // 8}",'
                    f'exported_namespace="default",exported_pod="{pod}"}} {load_of(pod)}'
                )

    def publish(self, *more: str) -> None:
        (self.folder / "series.new").write_text("\n".join([*self.series, *more, ""]))
        (self.folder / "series.new").replace(self.folder / "series.prom")

    def check(self, app: str, pods: int) -> float:
        took, body = timed(self.muster, path_of(app))
        found = {
            each["describedObject"]["name"]: each["value"] for each in json.loads(body)["items"]
        }
        if len(found) != pods or any(value != str(load_of(pod)) for pod, value in found.items()):
            raise BenchError(f"the answer for {app} is wrong: it has {len(found)} of {pods} pods")
        return took

    def queries_of(self, apps: list[str]) -> list[str]:
        """Reads from Prometheus's query log what muster asks for each."""
        config, log = self.folder / "state/prometheus.yaml", self.folder / "queries.log"
        original = config.read_text()
        config.write_text(original.replace("global:", f"global:\n  query_log_file: {log}"))
        self.signal_prometheus(signal.SIGHUP)
        retry("the query log", lambda: self.check(apps[0], 5) and log.exists() and log.read_text())
        for app in apps:
            self.check(app, 5)
        lines = log.read_text().splitlines()[-len(apps) :]
        config.write_text(original)
        self.signal_prometheus(signal.SIGHUP)
        return [json.loads(line)["params"]["query"] for line in lines]

    def latencies(self, apps: list[str], rounds: int) -> dict[str, float]:
        queries = [f"/api/v1/query?{urlencode({'query': each})}" for each in self.queries_of(apps)]
        own: list[float] = []
        whole: list[float] = []
        for _ in range(rounds):
            for app, query in zip(apps, queries, strict=True):
                own.append(timed(self.prometheus, query)[0])
                whole.append(self.check(app, 5))
        return {
            "Prometheus alone, median (ms)": statistics.median(own),
            "Through muster, median (ms)": statistics.median(whole),
            "Prometheus alone, p99 (ms)": p99(own),
            "Through muster, p99 (ms)": p99(whole),
            "Added at p99 (ms)": p99(whole) - p99(own),
        }

    def queries_served(self) -> int:
        counter = rb'prometheus_http_requests_total\{[^}]*"/api/v1/query"\} (\S+)'
        return sum(
            int(float(n)) for n in re.findall(counter, timed(self.prometheus, "/metrics")[1])
        )

    def shared_queries(self, app: str) -> int:
        """Prometheus is paused meanwhile, so that all the requests are open at once."""
        before = self.queries_served()
        self.signal_prometheus(signal.SIGSTOP)
        with ThreadPoolExecutor(CONCURRENT_CALLERS) as pool:
            calls = [
                pool.submit(timed, self.connect(), path_of(app)) for _ in range(CONCURRENT_CALLERS)
            ]
            time.sleep(3)
            self.signal_prometheus(signal.SIGCONT)
            for call in calls:
                call.result()
        return self.queries_served() - before

    def seconds_until_served(self, metric: str) -> float:
        """It is asked for all along, so that a listing has just missed it."""
        self.publish(f'{metric}{{UUID="new",namespace="default",pod="new"}} 1')

        def served() -> float:
            timed(self.muster, f"{PODS}/new/{metric}")
            return time.time()

        moment = retry(metric, served)
        query = urlencode({"query": f"{metric}[5m]"})
        [found] = json.loads(timed(self.prometheus, f"/api/v1/query?{query}")[1])["data"]["result"]
        return moment - float(found["values"][0][0])


def measure(muster: Path, hpas: int, large: int, rounds: int) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as rules:
        rules.write(RULES)
        rules.flush()
        settings = {
            "apiVersion": "muster.dev/v1alpha1",
            "kind": "Settings",
            "metricsApi": {"enabled": True, "rulesFile": rules.name},
            "gpuHealth": {"enabled": False},
        }
        flags = ("--api-only", "--prometheus")
        with fresh_bed(muster, with_muster=True, flags=flags, settings=settings) as bed:
            run = Run(muster, bed)
            apps = [f"app{n:03}" for n in range(hpas)]
            progress(f"Creating {5 * hpas + large} pods")
            for app in apps:
                run.deploy(app, 5, 8)
            run.deploy("large", large, 1)
            run.publish()
            run.muster = run.connect()
            retry("the first scrape", lambda: run.check("large", large))
            progress(f"Timing {hpas * rounds} requests")
            return {
                "GPU series": len(run.series),
                **run.latencies(apps, rounds),
                f"Queries for {CONCURRENT_CALLERS} equal requests": run.shared_queries(apps[0]),
                f"{large} pods, each checked (ms)": run.check("large", large),
                "A new GPU series is served after (s)": run.seconds_until_served(
                    "DCGM_FI_DEV_FB_USED"
                ),
                "A rule's new series is served after (s)": run.seconds_until_served("app_depth"),
            }
