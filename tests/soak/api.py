"""A client that keeps trying, as a user's script would through an outage."""

import base64
import http.client
import json
import ssl
import threading
import time

import yaml

PATIENCE = 300
OWN_NAMESPACE = "/api/v1/namespaces/kueue-system"
CLUSTER_WIDE = {"Namespace", "ResourceFlavor", "Topology", "ClusterQueue", "AdmissionCheck"}
CLUSTER_WIDE |= {"WorkloadPriorityClass", "ProvisioningRequestConfig", "CustomResourceDefinition"}


class SoakError(Exception):
    """The run cannot go on."""


def collection_of(item, namespace):
    version, kind = item["apiVersion"], item["kind"]
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    plural = kind.lower().replace("topology", "topologie").replace("class", "classe") + "s"
    return f"{root}/{plural}" if kind in CLUSTER_WIDE else f"{root}/namespaces/{namespace}/{plural}"


class Api:
    """Has one connection for each thread."""

    def __init__(self, sandbox):
        kubeconfig = yaml.safe_load(sandbox.kubeconfig.read_text())
        user = kubeconfig["users"][0]["user"]
        identity = sandbox.dir / "state/admin.pem"
        parts = ("client-certificate-data", "client-key-data")
        identity.write_bytes(b"".join(base64.b64decode(user[each]) for each in parts))
        self.tls = ssl.create_default_context(cafile=sandbox.dir / "state/ca.crt")
        self.tls.load_cert_chain(identity)
        self.port = int(kubeconfig["clusters"][0]["cluster"]["server"].rpartition(":")[2])
        self.local = threading.local()

    def once(self, method, path, body=None):
        """The status, which is 0 without an answer, and the reply."""
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, context=self.tls, timeout=40
            )
        connection = self.local.connection
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": media})
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            return 0, str(error).encode()

    def call(self, method, path, body=None, fine=()):
        """An API server that has just started refuses much, so no refusal is final at once."""
        began = time.monotonic()
        while True:
            code, reply = self.once(method, path, body)
            if 200 <= code < 300 or code in fine:
                return reply
            if time.monotonic() > began + (PATIENCE if code not in (400, 422) else 0):
                raise SoakError(f"{method} {path} gave {code}: {reply.decode()[:500]}")
            time.sleep(0.3)

    def create(self, item, namespace=None):
        self.call("POST", collection_of(item, namespace), item, fine=[409])

    def patch(self, path, change):
        self.call("PATCH", path, change, fine=[404])

    def annotate(self, path, key, value):
        self.patch(path, {"metadata": {"annotations": {f"sandbox.muster.dev/{key}": value}}})

    def delete(self, path):
        self.call("DELETE", path, {"propagationPolicy": "Background"}, fine=[404])

    def items(self, path):
        return json.loads(self.call("GET", path))["items"]
