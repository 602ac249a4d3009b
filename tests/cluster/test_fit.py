"""On random nodes, muster says that a gang fits if and only if kube-scheduler then binds it.

Each seed finds the largest gang of one kind of pod that muster accepts. kube-scheduler must bind
all of it, and refuse one pod more. MUSTER_FIT_SEEDS sets the number of seeds.
"""

import http.client
import json
import os
import random
import re
import socket
import subprocess

import pytest

from harness.cluster import condition, is_true, state
from harness.machines import CHECK_CAPACITY, bind_claim, in_zones, scaling
from harness.manifests import GPU, manifest
from harness.waiting import eventually

pytestmark = scaling("Full")

SEEDS = int(os.environ.get("MUSTER_FIT_SEEDS", "16"))
HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TOO_MANY = 999
NODES = "/api/v1/nodes"


class Api:
    """Requests through `kubectl proxy`, since a kubectl for each would take most of the time."""

    def __init__(self, address):
        self.connection = http.client.HTTPConnection("localhost")
        self.connection.sock = socket.socket(socket.AF_UNIX)
        self.connection.sock.connect(str(address))

    def __call__(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self.connection.request(method, path, body and json.dumps(body), {"Content-Type": kind})
        response = self.connection.getresponse()
        reply = json.loads(response.read())
        assert response.status < 300, reply
        return reply


@pytest.fixture
def api(cluster, tmp_path_factory):
    address = tmp_path_factory.mktemp("proxy") / "socket"
    command = cluster.command("proxy", f"--unix-socket={address}")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as proxy:
        try:
            proxy.stdout.readline()
            yield Api(address)
        finally:
            proxy.terminate()


def pod_spec(cpu=0, gpus=0, port=None, **fields):
    resources = {"requests": {"cpu": cpu}, "limits": {GPU: gpus}}
    ports = [{"containerPort": port, "hostPort": port}] if port else []
    main = {"name": "main", "image": "none", "resources": resources, "ports": ports}
    return {"containers": [main], **fields}


def term(app, key, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **fields}


def affinity(kind, *terms):
    return {"affinity": {kind: {REQUIRED: list(terms)}}}


def random_node(dice, name):
    labels = {HOST: name, "zone": dice.choice("aabbc"), "disk": dice.choice(["ssd", "ssd", "hdd"])}
    if dice.random() < 0.1:
        del labels["zone"]
    taints = [{"key": "special", "effect": "NoSchedule"}] if dice.random() < 0.2 else []
    spec = {"taints": taints, "unschedulable": dice.random() < 0.08}
    room = {"cpu": dice.randint(2, 7), "memory": "64Gi", GPU: dice.choice([0, 2, 4, 4, 8])}
    room["pods"] = dice.choice([3, 110, 110, 110])
    status = {"capacity": room, "allocatable": room}
    return manifest("v1", "Node", name, labels, spec=spec, status=status)


def random_neighbour(dice):
    """The labels and the spec of a pod that already runs."""
    labels = {"app": dice.choice(["db", "db", "gang", "web"]), "rev": dice.choice("12")}
    spec = pod_spec(dice.choice([0, "500m", 1]), port=dice.choice([None, None, 80]))
    if dice.random() < 0.1:
        scope = dice.choice([{}, {"namespaceSelector": {}}])
        spec |= affinity("podAntiAffinity", term("gang", dice.choice([HOST, "zone"]), **scope))
    return labels, spec


def random_spread(dice, key):
    rule = term("gang", key, maxSkew=dice.randint(1, 3), whenUnsatisfiable="DoNotSchedule")
    choices = {
        "minDomains": 3,
        "nodeAffinityPolicy": "Ignore",
        "nodeTaintsPolicy": "Honor",
        "matchLabelKeys": ["rev"],
    }
    rule |= {name: value for name, value in choices.items() if dice.random() < 0.3}
    return {"topologySpreadConstraints": [rule]}


def random_gang_pod(dice, seed, other_namespace):
    """Has at most one rule that spans nodes, since with two the order of binding can matter."""
    spec = pod_spec(dice.choice(["700m", 1, 2]), dice.choice([0, 0, 1, 2]))
    scope = dice.choice(
        [
            {},
            {"namespaces": [other_namespace]},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"tier": "gold"}}},
        ]
    )
    key = dice.choice([HOST, "zone"])
    kinds = [
        {"initContainers": pod_spec(3)["containers"]},
        random_spread(dice, "zone"),
        random_spread(dice, HOST),
        affinity("podAntiAffinity", term("gang", key, matchLabelKeys=dice.choice([[], ["rev"]]))),
        affinity("podAntiAffinity", term("db", key, **scope)),
        affinity("podAffinity", term("db", key, **scope)),
        affinity("podAffinity", term("gang", key)),
        random_spread(dice, "zone") | affinity("podAntiAffinity", term("gang", HOST)),
    ]
    spec |= kinds[seed % len(kinds)]
    if "initContainers" in spec:
        spec["initContainers"][0]["name"] = "init"
    if dice.random() < 0.15:
        spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    if dice.random() < 0.15:
        spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: in_zones("b", "c")}
    extras = {
        "tolerations": [dice.choice([{"key": "special"}, {"operator": "Exists"}])],
        "nodeSelector": {"disk": "ssd"},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    }
    return spec | {name: value for name, value in extras.items() if dice.random() < 0.25}


class Trial:
    """One seed's nodes, pods and questions."""

    def __init__(self, api, namespaces, seed):
        self.api = api
        self.namespaces = namespaces
        self.name = f"seed-{seed}"
        self.dice = random.Random(seed)
        self.core = f"/api/v1/namespaces/{namespaces[0]}"
        self.requests = (
            f"/apis/autoscaling.x-k8s.io/v1/namespaces/{namespaces[0]}/provisioningrequests"
        )
        self.labels = {"app": "gang", "rev": "2"}
        self.spec = random_gang_pod(self.dice, seed, namespaces[1])

    def add_pod(self, name, labels, spec, namespace=None):
        pod = manifest("v1", "Pod", f"{self.name}-{name}", labels, spec=spec)
        self.api("POST", f"/api/v1/namespaces/{namespace or self.namespaces[0]}/pods", pod)
        return f"{self.core}/pods/{self.name}-{name}"

    def add_template(self, name, labels, spec):
        template = {"metadata": {"labels": labels}, "spec": spec}
        item = manifest("v1", "PodTemplate", f"{self.name}-{name}", template=template)
        self.api("POST", f"{self.core}/podtemplates", item)

    def ask(self, template, count, **parameters):
        """muster's final answer."""
        name = f"{self.name}-{template}-{count}"
        spec = {
            "provisioningClassName": CHECK_CAPACITY,
            "podSets": [{"podTemplateRef": {"name": f"{self.name}-{template}"}, "count": count}],
            "parameters": parameters,
        }
        item = manifest("autoscaling.x-k8s.io/v1", "ProvisioningRequest", name, spec=spec)
        self.api("POST", self.requests, item)

        def answer():
            request = self.api("GET", f"{self.requests}/{name}")
            return (is_true(request, "Provisioned") or is_true(request, "Failed")) and request

        return eventually(answer)

    def has_started(self, node):
        taints = [taint["key"] for taint in node["spec"].get("taints", [])]
        return is_true(node, "Ready") and "node.kubernetes.io/not-ready" not in taints

    def set_up(self):
        names = [f"{self.name}-{index}" for index in range(self.dice.randint(3, 6))]
        nodes = [random_node(self.dice, name) for name in names]
        nodes[0]["status"]["allocatable"]["pods"] = 110
        for node in nodes:
            self.api("POST", NODES, node)
        for index in range(self.dice.randint(1, 6)):
            labels, spec = random_neighbour(self.dice)
            spec["nodeName"] = self.dice.choice(names)
            self.add_pod(f"other-{index}", labels, spec, self.dice.choice(self.namespaces))
        eventually(lambda: all(map(self.has_started, self.api("GET", NODES)["items"])))
        self.await_caches(names[0])

    def await_caches(self, node):
        """Makes one last change to nodes and pods, and waits until muster has seen both."""
        self.api("PATCH", f"{NODES}/{node}", {"metadata": {"labels": {"mark": self.name}}})
        self.add_pod("mark", {"app": self.name}, pod_spec(nodeName=node))
        probe = pod_spec(tolerations=[{"operator": "Exists"}])
        self.add_template("probe", {}, probe | affinity("podAffinity", term(self.name, "mark")))
        assert is_true(self.ask("probe", 1), "Provisioned")
        self.api("DELETE", self.requests)

    def largest_gang(self):
        """Its size, and the node selector that steers it."""
        self.add_template("gang", self.labels, self.spec)
        refusal = condition(self.ask("gang", TOO_MANY, noRetry="true"), "Failed")["message"]
        size = TOO_MANY - int(re.search(r"lacks room for (\d+) of", refusal)[1])
        assert is_true(self.ask("gang", size + 1, noRetry="true"), "Failed")
        if size == 0:
            return 0, {}
        request = self.ask("gang", size, noRetry="true")
        assert is_true(request, "Provisioned"), request["status"]
        details = request["status"]["provisioningClassDetails"]
        label = details.get("muster.dev/node-selector-0")
        return size, dict([label.split("=")]) if label else {}

    def verdict_on(self, path):
        return state(self.api("GET", path), "PodScheduled")[0]

    def run(self):
        self.set_up()
        size, steering = self.largest_gang()
        spec = dict(self.spec)
        # kube-scheduler puts the first of such pods in any domain, however small.
        if '"app": "gang"' in json.dumps(spec.get("affinity", {}).get("podAffinity")):
            spec["nodeSelector"] = spec.get("nodeSelector", {}) | steering
        pods = [self.add_pod(index, self.labels, spec) for index in range(size)]
        story = f"{self.name}: muster has room for {size} of {json.dumps(self.spec)}"
        eventually(lambda: all(self.verdict_on(pod) == "True" for pod in pods) or story, True)
        extra = self.add_pod("extra", self.labels, self.spec)
        assert eventually(lambda: self.verdict_on(extra)) == "False", story
        return size

    def clean(self):
        self.api("DELETE", self.requests)
        for namespace in self.namespaces:
            self.api("DELETE", f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0")
        self.api("DELETE", NODES)


def test_a_gang_fits_if_and_only_if_kube_scheduler_binds_it(cluster, api):
    other = cluster.new_namespace({"tier": "gold"})
    bind_claim(cluster)
    sizes = []
    for seed in range(SEEDS):
        trial = Trial(api, [cluster.namespace, other.namespace], seed)
        try:
            sizes.append(trial.run())
        finally:
            trial.clean()
    print(f"{len(sizes)} seeds, {sum(sizes)} pods bound, no room for any in {sizes.count(0)}")
    assert sum(sizes) > SEEDS
