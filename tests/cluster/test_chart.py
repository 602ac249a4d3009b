"""The Helm chart, with the real Helm."""

import json
import re
import sys

import pytest
import yaml

from bench.cluster.peer import free_port
from harness.cluster import is_true
from harness.containers import serving_deployment
from harness.helm import CHART, HELM, helm, load_all, template
from harness.kinds import definition
from harness.machines import provisioning_check, provisioning_config
from harness.manifests import flavor, job, local_queue, manifest, queues
from harness.sandbox import ROOT, configuration, muster, run
from harness.switching import command, doctor, reached_at, running_pods, system_of
from harness.waiting import consistently, eventually

WEBHOOKS = ("mutatingwebhookconfiguration", "muster")
UNUSUAL = yaml.safe_dump_all(
    [
        configuration(
            manageJobsWithoutQueueName=True,
            integrations={
                "frameworks": ["ray.io/rayjob"],
                "externalFrameworks": ["A.v1.b.example"],
            },
            featureGates={"VisibilityOnDemand": False, "ElasticJobsViaWorkloadSlices": False},
            objectRetentionPolicies={"workloads": {"afterDeactivatedByKueue": "0s"}},
            internalCertManagement={"enable": False, "webhookServiceName": "hooks"},
            leaderElection={"leaderElect": False},
            webhook={"port": 10250},
        ),
        {
            "apiVersion": "muster.dev/v1alpha1",
            "kind": "Settings",
            "prometheus": {"url": "http://prometheus", "secretName": "token"},
            "autoscaler": {
                "mode": "Beside",
                "clusterApi": {"kubeconfig": "/etc/capi", "clusterName": "a"},
            },
        },
    ]
)
CONFIGURATIONS = {"none": "", "unusual": UNUSUAL} | {
    file.parent.name: text
    for file in sorted(ROOT.glob("examples/*/*.yaml"))
    if "kind: Settings" in (text := file.read_text()) or "kind: Configuration" in text
}


def by_name(objects):
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def rendered(values, *flags):
    return by_name(load_all(template(values, *flags).stdout))


def test_the_generated_files_are_current():
    run(sys.executable, ROOT / "scripts/chart.py", "--check")
    run(HELM, "lint", "--strict", CHART)
    assert (
        yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] in muster("version").stdout
    )


def comparable(item):
    """Without what the chart adds for Helm's sake, and with the file that it rewrites left out."""
    item["metadata"].get("labels", {}).pop("app.kubernetes.io/managed-by", None)
    item["metadata"].get("annotations", {}).pop("helm.sh/resource-policy", None)
    item["metadata"].setdefault("annotations", {})
    item.pop("data", None)
    if item["kind"] == "Deployment":
        pod = item["spec"]["template"]
        del pod["metadata"]["annotations"]
        [container] = pod["spec"]["containers"]
        del container["args"][3:]
        for named in (pod["spec"]["volumes"], container["volumeMounts"]):
            named.sort(key=lambda each: each["name"])
    if "rules" in item:
        item["rules"] = sorted({json.dumps(rule, sort_keys=True) for rule in item["rules"]})
    return item


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_chart_gives_what_install_applies(name, tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(CONFIGURATIONS[name])
    printed = muster("install", "--dry-run", "--image=muster:1", f"--config={file}").stdout
    installed = by_name(each for each in load_all(printed) if each["kind"] != "Namespace")
    values = {"image": {"tag": "1"}, "flowSchema": {"enabled": False}}
    # The chart serves external metrics only where there is a rule for one.
    values["rules"] = {"external": [{"seriesQuery": "a", "metricsQuery": "a"}]}
    charted = rendered(values | {"configFile": CONFIGURATIONS[name]})
    assert charted.keys() == installed.keys()
    for key, item in installed.items():
        assert comparable(charted[key]) == comparable(item), key


def test_a_file_means_the_same_with_any_line_ending():
    assert len({template({"configFile": UNUSUAL.replace("\n", end)}).stdout for end in "\n\r"}) == 1


def test_values_reach_the_pods_and_the_output_is_the_same_each_time():
    proxy = {"name": "proxy", "image": "example.com/sigv4"}
    values = {
        "image": {"registry": "example.com", "tag": "7"},
        "imagePullSecrets": [{"name": "pull"}],
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "mine",
        "extraContainers": [proxy],
        "deploymentName": "kueue-controller-manager",
        "certManager": {"enabled": True},
        "serviceMonitor": {"enabled": True},
    }
    assert template(values, "-nops").stdout == template(values, "-nops").stdout
    objects = rendered(values, "-nops")
    for key in (("Deployment", "kueue-controller-manager"), ("Job", "muster-uninstall")):
        pod = objects[key]["spec"]["template"]["spec"]
        assert pod["containers"][0]["image"] == "example.com/muster:7"
        assert (pod["imagePullSecrets"], pod["tolerations"]) == (
            [{"name": "pull"}],
            values["tolerations"],
        )
        assert "runAsUser" not in str(pod)
    pod = objects["Deployment", "kueue-controller-manager"]["spec"]["template"]["spec"]
    assert (pod["priorityClassName"], pod["containers"][1]) == ("mine", proxy)
    assert ("ResourceQuota", "muster") not in objects
    certificate = objects["Certificate", "muster"]["spec"]
    assert certificate["dnsNames"] == ["kueue-webhook-service.ops.svc"]
    assert pod["volumes"][1]["secret"] == {"secretName": certificate["secretName"]}
    for item in objects.values():
        trusts = "cert-manager.io/inject-ca-from" in item["metadata"].get("annotations", {})
        assert trusts == ("'service': {'name': 'kueue-webhook-service'" in str(item))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"tolerance": []}, "tolerance"),
        ({"config": {"integrations": {"frameworks": ["batch/jobs"]}}}, '"batch/jobs" is not'),
        ({"config": {"namespace": "ops"}}, "install with -n ops"),
        ({"configFile": "kind: Job"}, "Configuration or Settings"),
        ({"metricsApi": {"separate": True}}, "needs prometheus.url"),
        ({"takeOver": {"enabled": True}}, "give its text as configFile"),
    ],
)
def test_bad_values_are_refused_with_their_cause(values, cause):
    assert cause in template(values, code=1).stderr


def test_the_adapters_values_keep_their_meaning(tmp_path):
    def outcome(prometheus, rules):
        objects = rendered({"prometheus": prometheus, "rules": rules})
        files = objects["ConfigMap", "muster"]["data"]
        served = {
            item["spec"]["group"] for (kind, _), item in objects.items() if kind == "APIService"
        }
        own = {"visibility.kueue.x-k8s.io", "insight.muster.dev"}
        return files, load_all(files["config.yaml"])[1], served - own

    theirs = yaml.safe_load((ROOT / "tests/cluster/data/rules.yaml").read_text())
    rules = {
        "custom": theirs["rules"],
        "external": theirs["externalRules"],
        "resource": theirs["resourceRules"],
    }
    files, settings, served = outcome({"url": "http://p.{{ .Release.Namespace }}.svc"}, rules)
    assert settings["prometheus"]["url"] == "http://p.kueue-system.svc:9090"
    assert served == {"custom.metrics.k8s.io", "external.metrics.k8s.io", "metrics.k8s.io"}
    written = yaml.safe_load(files["rules.yaml"])
    assert written == theirs | {"rules": written["rules"][:6] + theirs["rules"]}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    muster("install", "--dry-run", f"--config={tmp_path}/config.yaml")

    only_external = {"default": False, "external": theirs["externalRules"]}
    files, settings, served = outcome({"url": "https://p", "port": 0, "path": "/a"}, only_external)
    assert (settings["prometheus"]["url"], served) == ("https://p/a", {"external.metrics.k8s.io"})
    assert not yaml.safe_load(files["rules.yaml"])["rules"]
    _, settings, _ = outcome({"url": "http://p"}, {"existing": "mine"})
    assert settings["metricsApi"]["rulesFile"] == "/etc/muster-rules/config.yaml"


def edit_selectors_as_aks_does(cluster):
    theirs = {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}
    stored = cluster.get(*WEBHOOKS)
    for webhook in stored["webhooks"]:
        tests = webhook["namespaceSelector"].get("matchExpressions", [])
        webhook["namespaceSelector"]["matchExpressions"] = [
            *(t for t in tests if t != theirs),
            theirs,
        ]
    cluster.kubectl(
        "replace", "--field-manager=admissionsenforcer", "-f-", input=json.dumps(stored)
    )
    return stored["webhooks"] == cluster.get(*WEBHOOKS)["webhooks"]


def test_install_upgrade_and_uninstall(bare):
    system, port = system_of(bare), free_port()
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    monitors = definition({"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor"})
    bare.apply(manifest("v1", "Namespace", "kueue-system", restricted), monitors)
    values = reached_at(port) | {"serviceMonitor": {"enabled": True}}
    helm(system, "install", "muster", CHART, values=values)
    eventually(lambda: len(running_pods(system)), 2)
    team = bare.new_namespace()

    def selectors():
        return [each["namespaceSelector"] for each in bare.get(*WEBHOOKS)["webhooks"]]

    with serving_deployment(system, "muster", port):
        eventually(
            lambda: team.apply(flavor(), queues(cpu=1), local_queue("default", "queue")), None
        )
        team.apply(job("runs"))
        team.await_running("runs")
        team.apply(job("waits"))
        team.await_waiting("waits")
        pods = running_pods(team)
        assert "helm upgrade" in command(bare, "install", code=1).stderr
        assert not is_true(bare.get("flowschema", "muster"), "Dangling")

        eventually(lambda: team.namespace in str(selectors()))
        eventually(lambda: edit_selectors_as_aks_does(bare))
        edited = selectors()
        old = system.get("secret", "kueue-webhook-server-cert")["data"]["ca.crt"]
        system.delete("secret", "kueue-webhook-server-cert")
        eventually(lambda: bare.get(*WEBHOOKS)["webhooks"][0]["clientConfig"]["caBundle"] != old)
        values["config"] = {"integrations": {"frameworks": ["batch/job", "pod"]}}
        values["settings"] = {
            "autoscaler": {"mode": "NodesOnly", "placeholders": {"enabled": True}}
        }
        helm(system, "upgrade", "muster", CHART, values=values)
        assert selectors() == edited

    with serving_deployment(system, "muster", port):
        lone = manifest("v1", "Pod", "lone", spec=job("a")["spec"]["template"]["spec"])
        eventually(lambda: team.apply(lone), None)
        eventually(lambda: len(team.list("workloads")), 3)
        consistently(selectors, edited)
        links = doctor(bare)
        assert links["Webhooks"].startswith("OK") and links["Support"].startswith("OK")
        refusal = helm(system, "uninstall", "muster", code=1)
        assert "2 jobs wait" in refusal and "helm -n kueue-system rollback muster" in refusal
        helm(system, "rollback", "muster", 2)
        assert running_pods(team) == pods

        team.apply(
            provisioning_config(provisioning_class="placeholder.muster.dev"),
            provisioning_check(),
            queues("gangs", admissionChecksStrategy={"admissionChecks": [{"name": "nodes"}]}),
            job("gang", queue="gangs", pod={"nodeSelector": {"no": "such"}}),
        )
        eventually(lambda: team.list("pods", "-lmuster.dev/placeholder"))
        assert command(bare, "adopt", "-n", team.namespace).stdout == ""
        values["uninstall"] = {"waitingJobs": "Release"}
        helm(system, "upgrade", "muster", CHART, values=values)
        helm(system, "uninstall", "muster")

    assert len(team.list("clusterqueues,localqueues,workloads")) == 9
    assert team.started() == {"runs", "waits", "gang"}
    eventually(lambda: len(running_pods(team) - pods), 2)
    assert running_pods(team) > pods
    assert team.list("pods", "-lmuster.dev/placeholder") == []
    shared = (
        "clusterroles,clusterrolebindings,apiservices,flowschemas,mutatingwebhookconfigurations"
    )
    left = system.kubectl(
        "get", f"{shared},priorityclasses,roles,sa,secrets,cm,leases,jobs,services", "-oname"
    )
    assert re.findall(r".*/.*(?:muster|kueue-|visibility|c1f6bfd2).*", left) == []
    team.kubectl("delete", "jobs,pods", "--all", "--wait=false")
    eventually(lambda: team.list("workloads"), [])
    bare.kubectl("delete", "namespace", team.namespace, "--timeout=90s")

    # The kept CRDs take a new release, here with the metrics APIs on their own.
    values = reached_at(port) | {"metricsApi": {"separate": True}}
    values["prometheus"] = {"url": "http://localhost", "port": port}
    helm(system, "install", "muster", CHART, values=values)
    with serving_deployment(system, "muster-metrics", port):
        eventually(
            lambda: is_true(bare.get("apiservice", "v1beta2.custom.metrics.k8s.io"), "Available")
        )
        assert "pods/gpu_" in bare.kubectl("get", "--raw", "/apis/custom.metrics.k8s.io/v1beta2")
