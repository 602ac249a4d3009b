"""Figures that only muster's own /metrics has."""

import base64
import re
import ssl
from contextlib import closing
from http.client import HTTPSConnection

from bench.cluster.api import BenchError
from bench.cluster.bed import Bed
from bench.cluster.report import Figures


def scrape(bed: Bed) -> str:
    bed.kubectl("create", "serviceaccount", "scraper")
    role = ("--clusterrole=kueue-metrics-reader", "--serviceaccount=default:scraper")
    bed.kubectl("create", "clusterrolebinding", "scraper", *role)
    token = bed.kubectl("create", "token", "scraper").strip()
    secret = bed.api.get("/api/v1/namespaces/kueue-system/secrets/kueue-webhook-server-cert")
    tls = ssl.create_default_context(cadata=base64.b64decode(secret["data"]["ca.crt"]).decode())
    tls.check_hostname = False
    with closing(HTTPSConnection("127.0.0.1", bed.ports["muster"], context=tls)) as connection:
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        text = response.read().decode()
    if response.status != 200:
        raise BenchError(f"muster's /metrics gave {response.status}: {text[:500]}")
    return text


def own_figures(bed: Bed) -> Figures:
    text = scrape(bed)

    def total(pattern: str) -> float:
        samples = re.findall(rf"^{pattern} (\S+)$", text, re.MULTILINE)
        if not samples:
            raise BenchError(f"muster's /metrics has no series like {pattern}")
        return sum(map(float, samples))

    quick = total(r'muster_webhook_duration_seconds_bucket\{.*le="0\.002".*\}')
    replies = total(r"muster_webhook_duration_seconds_count\{.*\}")
    return {
        "Webhook replies within 2 ms (%)": 100 * quick / replies,
        "Events counted as dropped": total(r"muster_events_dropped_total\S*"),
    }
