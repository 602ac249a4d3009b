"""The chart's alerts on muster's own health, in the real Prometheus, and their runbook."""

import itertools
import re

import yaml

from harness.audit import AUDITED, gpu_queues
from harness.helm import CHART, load_all, template
from harness.monitoring import alerting
from harness.sandbox import ROOT
from harness.scraper import Scraper
from harness.waiting import eventually

HEALTH = CHART / "alerts/health.yaml"


def names_in(groups):
    return {rule["alert"] for group in groups for rule in group["rules"]}


def charted(**values):
    objects = load_all(template(values).stdout)
    rules = [each["spec"]["groups"] for each in objects if each["kind"] == "PrometheusRule"]
    return names_in(rules[0]) if rules else set()


def test_the_chart_has_the_alerts_that_the_runbook_explains():
    explained = set(re.findall(r"^\| `(Muster\w+)`", (ROOT / "docs/runbook.md").read_text(), re.M))
    assert charted(prometheusRule={"enabled": True}) == explained
    fewer = charted(prometheusRule={"enabled": True, "disabled": ["MusterIsPaused"]}, replicas=1)
    assert explained - fewer == {"MusterIsPaused", "MusterHasNoStandby"}
    typo = {"prometheusRule": {"enabled": True, "disabled": ["MusterPaused"]}}
    assert "no alert MusterPaused" in template(typo, code=1).stderr


@AUDITED
def test_a_healthy_muster_sets_off_no_alert_and_a_sick_one_each(cluster):
    names = names_in(yaml.safe_load(HEALTH.read_text())["groups"])
    cluster.apply(gpu_queues(1))
    scraper = Scraper(cluster)
    eventually(lambda: scraper.value("muster_leader"), 1)
    healthy = scraper.text()

    def sick(turn):
        text = healthy + "muster_autoscaler_fresh 0\n"
        text += 'muster_autoscaler_group_backed_off{group="gpu"} 1\n'
        for series, value in {
            "muster_leader": 0,
            "muster_paused": 1,
            "muster_unreadable_workloads": 2,
            "muster_certificate_expiry_timestamp_seconds": 1,
            "process_cpu_seconds_total": 1 / turn,
            'muster_watch_healthy{resource="jobs"}': 0,
            'muster_writes_queued{class="decision"}': 500,
            'muster_writes_total{class="decision",outcome="refused"}': 1e6 * turn,
            'muster_webhook_duration_seconds_bucket{webhook="admission",le="+Inf"}': 1e6 * turn,
        }.items():
            text, found = re.subn(
                rf"^{re.escape(series)} .*", f"{series} {value}", text, flags=re.M
            )
            assert found == 1, f"muster has no {series}"
        return text

    with alerting(cluster, HEALTH) as alerts_on:
        eventually(lambda: "MusterIsDown" in alerts_on())
        standby = 'muster_cache_synced{resource="workloads",pod="other"} 1'
        # Earlier tests may have restarted muster.
        eventually(lambda: alerts_on(healthy, standby) - {"MusterIsRestarting"}, set())
        turns = itertools.count(1)
        eventually(lambda: alerts_on(sick(next(turns))), names - {"MusterIsDown"})
