"""What the tests of installing and switching share."""

import json
import select
from contextlib import contextmanager

from harness.cluster import Cluster
from harness.containers import background, kubeconfig_of, serving
from harness.manifests import KUEUE, flavor, group, job, manifest, queues
from harness.sandbox import MUSTER, ROOT, muster
from harness.waiting import eventually

HOST = "kubernetes.io/hostname"


def system_of(cluster):
    return Cluster(cluster.sandbox, "kueue-system")


def command(cluster, *arguments, code=0):
    return muster(*arguments, f"--kubeconfig={cluster.sandbox.kubeconfig}", code=code)


def doctor(cluster, *flags, code=0):
    """The state and detail of each link's findings, as one text."""
    links = {}
    for each in json.loads(command(cluster, "doctor", "-ojson", *flags, code=code).stdout)[
        "findings"
    ]:
        links[each["link"]] = links.get(each["link"], "") + f"{each['state']}: {each['detail']}\n"
    return links


def reached_at(port):
    """The chart's values for a muster on loopback."""
    return {"service": {"externalName": "localhost", "port": port}}


def serving_advertised(cluster, port):
    system = system_of(cluster)
    file = cluster.sandbox.dir / "installed.yaml"
    file.write_text(system.get("configmap", "muster")["data"]["config.yaml"])
    access = kubeconfig_of(system, "kueue-controller-manager")
    return serving(system, [MUSTER, "run", f"--config={file}", f"--kubeconfig={access}"], port)


def running_pods(cluster):
    """They differ after any restart."""
    return {
        pod["metadata"]["uid"]
        for pod in cluster.list("pods")
        if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
    }


def waiting_order(cluster):
    path = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/queue/pendingworkloads"
    found = json.loads(cluster.kubectl("get", "--raw", path))["items"]
    return [each["metadata"]["ownerReferences"][0]["name"] for each in found]


def placing_queues(cpu, **spec):
    """The queues "placed", whose flavor has a topology of single nodes."""
    return [
        manifest(KUEUE, "Topology", "hosts", spec={"levels": [{"nodeLabel": HOST}]}),
        flavor("hosts", topologyName="hosts", nodeLabels={"kubernetes.io/os": "linux"}),
        *queues("placed", groups=[group(hosts={"cpu": cpu})], **spec),
    ]


def on_one_node(name, queue="placed", **options):
    item = job(name, queue=queue, **options)
    marks = item["spec"]["template"]["metadata"]["annotations"]
    marks["kueue.x-k8s.io/podset-required-topology"] = HOST
    return item


class Shadow:
    def __init__(self, process, log):
        self.process = process
        self.log = log
        self.unread = b""

    def next_difference(self):
        """As the job's name, what Kueue did and what muster would do."""
        while b"\n" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "no difference came"
            self.unread += self.process.stdout.buffer.read1()
            assert self.process.poll() is None, self.log.read_text()
        line, self.unread = self.unread.split(b"\n", 1)
        found = json.loads(line)
        return found["workload"].split("-")[1], found["kueue"], found["muster"]

    def finish(self):
        """Returns the tally. Every difference must have been read."""
        self.process.terminate()
        assert self.unread.decode() + self.process.stdout.read() == ""
        assert self.process.wait() == 0
        return self.log.read_text().splitlines()[-1]


@contextmanager
def shadowing(cluster, *flags):
    """Under the account of examples/switching, which can only read."""
    system = system_of(cluster)
    system.kubectl("apply", "-f", ROOT / "examples/switching/shadow-access.yaml")
    access = f"--kubeconfig={kubeconfig_of(system, 'muster-shadow')}"
    log = cluster.sandbox.dir / "logs/shadow.log"
    log.write_text("")
    with background([MUSTER, "run", "--shadow", "-ojson", access, *flags], log) as process:
        eventually(lambda: "shadowing" in log.read_text() or process.poll() is not None)
        yield Shadow(process, log)
