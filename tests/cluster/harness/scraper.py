"""Reads muster's /metrics as Prometheus would."""

import re

from harness.direct import Replica, account

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")


class Scraper:
    def __init__(self, cluster):
        self.muster = Replica(cluster)
        self.token = account(cluster, "scraper", "kueue-metrics-reader")

    def text(self):
        status, text = self.muster.get("/metrics", self.token)
        assert status == 200, text
        return text

    def value(self, metric, **labels):
        """The sample with exactly these labels, besides the role that Kueue's all carry."""
        if metric.startswith("kueue_"):
            labels["replica_role"] = "leader"
        for line in self.text().splitlines():
            found = SAMPLE.fullmatch(line)
            if not found or found[1] != metric:
                continue
            if dict(re.findall(r'(\w+)="(.*?)"', found[2] or "")) == labels:
                return float(found[3])
        return None
