"""Requests that go to a replica's own port, and the identities to send with them."""

import base64
import http.client
import json
import ssl

import yaml

from harness.manifests import manifest

RBAC = "rbac.authorization.k8s.io"
FORGED = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}


def replicas(cluster):
    return sorted(name for name in cluster.sandbox.components() if name.startswith("muster"))


class Replica:
    """`certificate` names a client certificate in the sandbox's state folder."""

    def __init__(self, cluster, name=None, certificate=None):
        self.port = cluster.sandbox.components()[name or replicas(cluster)[0]]["port"]
        path = "--output=jsonpath={.data.ca\\.crt}"
        secret = cluster.kubectl("get", "secret/kueue-webhook-server-cert", "-nkueue-system", path)
        self.tls = ssl.create_default_context(cadata=base64.b64decode(secret).decode())
        self.tls.check_hostname = False
        if certificate:
            state = cluster.sandbox.dir / "state"
            self.tls.load_cert_chain(state / f"{certificate}.crt", state / f"{certificate}.key")

    def get(self, path, headers=None):
        """The status and the body."""
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        try:
            connection.request("GET", path, headers=headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()


def account(cluster, name, role=None, kind="ClusterRoleBinding"):
    """Makes a service account with that ClusterRole, and returns its token as a header."""
    cluster.apply(manifest("v1", "ServiceAccount", name))
    if role:
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": cluster.namespace}]
        reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        binding = f"{cluster.namespace}-{name}"
        cluster.apply(manifest(f"{RBAC}/v1", kind, binding, subjects=subjects, roleRef=reference))
    return {"Authorization": "Bearer " + cluster.kubectl("create", "token", name).strip()}


def tenant_kubeconfig(cluster, name, role="kueue-batch-user-role"):
    """The file of a new account that has the role in the test's namespace only."""
    token = account(cluster, name, role, "RoleBinding")["Authorization"].split()[1]
    config = yaml.safe_load(cluster.sandbox.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": token}
    config["contexts"][0]["context"]["namespace"] = cluster.namespace
    file = cluster.sandbox.dir / f"{cluster.namespace}-{name}.kubeconfig"
    file.write_text(json.dumps(config))
    return file
