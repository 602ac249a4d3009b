"""The three ways in which a queue can order its line."""

import json

from bench.audit.population import GPU
from bench.cluster.api import Api
from bench.cluster.load import KUEUE, create_queues, quota_of

POLICIES = ("StrictFIFO", "backfill", "BestEffortFIFO")


def create_queue_under(api: Api, policy: str, name: str, gpus: int) -> None:
    strategy = "StrictFIFO" if policy == "StrictFIFO" else "BestEffortFIFO"
    create_queues(api, {name: quota_of(GPU, gpus) | {"queueingStrategy": strategy}})
    backfill = {"muster.dev/backfill": json.dumps(policy == "backfill")}
    api.patch(f"{KUEUE}/clusterqueues/{name}", {"metadata": {"annotations": backfill}})
