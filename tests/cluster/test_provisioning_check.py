"""The admission check that asks for nodes. Each test plays the autoscaler."""

import signal

from harness.cluster import condition, is_true, state
from harness.machines import check_of, gang, gang_queues, provisioning_check, provisioning_config
from harness.manifests import GPU, flavor, job, manifest, priority_class, queues, workload
from harness.waiting import consistently, eventually

CONSUME = "autoscaling.x-k8s.io/consume-provisioning-request"


def name_of(item):
    return item["metadata"]["name"]


def the_request(cluster, suffix=""):
    """Waits until there is exactly one, with that end to its name."""

    def find():
        found = cluster.list("provreqs")
        return len(found) == 1 and name_of(found[0]).endswith(suffix) and found[0]

    return eventually(find)


def answer(cluster, request, message="", details=None, **conditions):
    """answer(cluster, request, Accepted=True, Provisioned=False)"""
    common = {"reason": "Test", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"}
    listed = [{"type": kind, "status": str(holds), **common} for kind, holds in conditions.items()]
    status = {"conditions": listed, "provisioningClassDetails": details or {}}
    cluster.patch("provreq", name_of(request), {"status": status}, "--subresource=status")


def test_a_job_starts_only_once_its_request_is_provisioned(cluster):
    toleration = {"key": "gpu", "operator": "Exists"}
    selectors = [
        {"key": "booking", "valueFromProvisioningClassDetail": "id"},
        {"key": "skipped", "valueFromProvisioningClassDetail": "missing"},
    ]
    cluster.apply(gang_queues(3, parameters={"a": "1"}, podSetUpdates={"nodeSelector": selectors}))
    cluster.apply(flavor(nodeLabels={"model": "h100"}, tolerations=[toleration]), gang("train", 3))
    request = the_request(cluster)
    name = name_of(cluster.workload("train")) + "-nodes-1"
    assert name_of(request) == name
    assert request["metadata"]["labels"] == {"kueue.x-k8s.io/managed": "true"}
    assert request["spec"] == {
        "provisioningClassName": "gang.muster.dev",
        "parameters": {"a": "1"},
        "podSets": [{"count": 3, "podTemplateRef": {"name": f"ppt-{name}-main"}}],
    }
    template = cluster.get("podtemplate", f"ppt-{name}-main")
    pod = template["template"]["spec"]
    assert (pod["nodeSelector"], pod["tolerations"]) == ({"model": "h100"}, [toleration])
    assert pod["containers"][0]["resources"]["requests"] == {GPU: "1"}
    created = [
        each["objectRef"]["resource"]
        for each in cluster.sandbox.writes()
        if each["verb"] == "create" and each["objectRef"].get("namespace") == cluster.namespace
    ]
    assert created.index("podtemplates") < created.index("provisioningrequests")

    answer(cluster, request, "2 of 3 nodes ready", Accepted=True, Provisioned=False)
    eventually(lambda: check_of(cluster.workload("train"))["message"], "2 of 3 nodes ready")
    assert cluster.started() == set()
    assert cluster.pods("train") == []

    details = {"id": "b7", "muster.dev/node-selector-0": "room=r1"}
    answer(cluster, request, details=details, Accepted=True, Provisioned=True)
    eventually(cluster.started, {"train"})
    started = cluster.get("job", "train")["spec"]["template"]
    assert started["spec"]["nodeSelector"] == {"model": "h100", "booking": "b7", "room": "r1"}
    assert started["metadata"]["annotations"][CONSUME] == name
    [owner] = cluster.get("podtemplate", name_of(template))["metadata"]["ownerReferences"]
    assert owner["uid"] == request["metadata"]["uid"]

    eventually(cluster.usage, {("default", GPU): "3"})

    answer(cluster, request, Provisioned=True, BookingExpired=True)
    consistently(cluster.started, {"train"}, seconds=1)
    answer(cluster, request, "spot was reclaimed", Provisioned=True, CapacityRevoked=True)
    eventually(lambda: cluster.workload("train")["spec"]["active"], False)
    eventually(cluster.started, set())
    assert "spot was reclaimed" in condition(cluster.workload("train"), "Evicted")["message"]
    eventually(lambda: cluster.list("provreqs"), [])


def test_the_check_is_active_only_while_its_config_exists(cluster):
    def activity():
        return state(cluster.get("admissioncheck", "nodes"), "Active")

    cluster.apply(provisioning_check())
    eventually(activity, ("False", "BadParametersRef"))
    cluster.apply(gang_queues(), gang("train", 1))
    eventually(activity, ("True", "Active"))
    the_request(cluster)
    cluster.delete("prc", "nodes")
    eventually(activity, ("False", "BadParametersRef"))
    eventually(lambda: "does not exist" in check_of(cluster.workload("train"))["message"])
    eventually(lambda: cluster.list("provreqs"), [])


def test_a_retry_frees_the_quota_at_once_and_then_waits_out_the_backoff(cluster):
    cluster.apply(gang_queues(gpus=1, retryStrategy={"backoffBaseSeconds": 600}), gang("first", 1))
    request = the_request(cluster)
    cluster.apply(gang("second", 1))
    cluster.await_waiting("second")
    answer(cluster, request, "out of stock", Failed=True)

    assert name_of(the_request(cluster, name_of(cluster.workload("second")) + "-nodes-1"))
    first = cluster.workload("first")
    assert state(first, "Evicted") == ("True", "AdmissionCheck")
    assert "out of stock" in condition(first, "Evicted")["message"]
    assert (check_of(first)["state"], check_of(first)["retryCount"]) == ("Pending", 1)
    cluster.delete("job", "second")
    eventually(lambda: cluster.list("provreqs"), [])
    consistently(lambda: is_true(cluster.workload("first"), "QuotaReserved"), False, seconds=1)


def test_every_retry_requeues_until_the_limit_deactivates(cluster):
    strategy = {"backoffLimitCount": 2, "backoffBaseSeconds": 1, "backoffMaxSeconds": 1}
    cluster.apply(gang_queues(retryStrategy=strategy), gang("train", 1))
    answer(cluster, the_request(cluster, "-1"), Failed=True)
    answer(cluster, the_request(cluster, "-2"), Provisioned=True, BookingExpired=True)
    answer(cluster, the_request(cluster, "-3"), "no such machine", Failed=True)
    reason = "DeactivatedDueToAdmissionCheck"
    eventually(lambda: state(cluster.workload("train"), "Evicted"), ("True", reason))
    eventually(lambda: cluster.list("provreqs,podtemplates"), [])
    assert cluster.started() == set()


def test_an_override_keeps_its_request_and_a_changed_config_replaces_it(cluster):
    override = {"provreq.kueue.x-k8s.io/zone": "b"}
    cluster.apply(gang_queues(parameters={"zone": "a"}), gang("train", 1, annotations=override))
    request = the_request(cluster)
    assert request["spec"]["parameters"] == {"zone": "b"}
    consistently(lambda: the_request(cluster)["metadata"], request["metadata"], seconds=1)

    cluster.apply(provisioning_config(parameters={"zone": "a", "tier": "spot"}))
    eventually(lambda: the_request(cluster)["spec"]["parameters"], {"zone": "b", "tier": "spot"})
    uid = the_request(cluster)["metadata"]["uid"]

    def template_owners():
        return [
            each["metadata"]["ownerReferences"][0]["uid"] for each in cluster.list("podtemplates")
        ]

    eventually(template_owners, [uid])


def test_a_preempted_workload_loses_its_request_and_does_not_come_back_on_its_answer(cluster):
    *setup, queue, local = gang_queues(gpus=1)
    queue["spec"]["preemption"] = {"withinClusterQueue": "LowerPriority"}
    cluster.apply(setup, queue, local, priority_class("high", 10), gang("low", 1))
    first = the_request(cluster)
    cluster.apply(gang("urgent", 1, priority="high"))
    the_request(cluster, name_of(cluster.workload("urgent")) + "-nodes-1")
    cluster.delete("job", "urgent")
    again = the_request(cluster, name_of(first))
    assert again["metadata"]["uid"] != first["metadata"]["uid"]
    assert cluster.started() == set()


def test_every_member_of_a_merged_pod_set_is_updated(cluster):
    both = workload("both", pods=2)
    [main] = both["spec"]["podSets"]
    both["spec"]["podSets"].append({**main, "name": "more", "count": 3})
    strategy = {"admissionChecks": [{"name": "nodes"}]}
    config = provisioning_config(podSetMergePolicy="IdenticalPodTemplates")
    cluster.apply(flavor(), config, provisioning_check())
    cluster.apply(queues(cpu=5, admissionChecksStrategy=strategy), both)
    request = the_request(cluster)
    assert [each["count"] for each in request["spec"]["podSets"]] == [5]
    answer(cluster, request, details={"muster.dev/node-selector-0": "room=r1"}, Provisioned=True)
    eventually(lambda: is_true(cluster.get("workload", "both"), "Admitted"))
    updates = check_of(cluster.get("workload", "both"))["podSetUpdates"]
    assert {each["name"]: each["nodeSelector"] for each in updates} == {
        "main": {"room": "r1"},
        "more": {"room": "r1"},
    }


def test_a_job_without_managed_resources_needs_no_request(cluster):
    strategy = {"admissionChecks": [{"name": "nodes"}]}
    cluster.apply(flavor(), provisioning_config(managedResources=[GPU]), provisioning_check())
    cluster.apply(queues(admissionChecksStrategy=strategy), job("cpu"))
    eventually(cluster.started, {"cpu"})
    assert cluster.list("provreqs") == []


def test_a_refused_request_is_explained_and_made_from_the_same_template_after_a_kill(cluster):
    def message():
        return check_of(cluster.workload("train"))["message"]

    hard = {"count/provisioningrequests.autoscaling.x-k8s.io": "0"}
    cluster.apply(manifest("v1", "ResourceQuota", "none", spec={"hard": hard}))
    eventually(lambda: cluster.get("resourcequota", "none")["status"]["hard"])
    cluster.apply(gang_queues(), gang("train", 1))
    eventually(lambda: "Cannot create ProvisioningRequest" in message())
    [template] = cluster.list("podtemplates")
    cluster.sandbox.signal("muster", signal.SIGKILL)
    cluster.delete("resourcequota", "none")
    cluster.sandbox.start("muster")
    the_request(cluster)
    [kept] = cluster.list("podtemplates")
    assert kept["metadata"]["uid"] == template["metadata"]["uid"]
    eventually(lambda: "No autoscaler has" in message())


def test_a_new_leader_takes_up_the_request_that_it_finds(cluster):
    cluster.apply(gang_queues(), gang("train", 1))
    request = the_request(cluster)
    cluster.sandbox.stop("muster")
    answer(cluster, request, Provisioned=True)
    cluster.sandbox.start("muster")
    eventually(cluster.started, {"train"})
    assert the_request(cluster)["metadata"]["uid"] == request["metadata"]["uid"]
