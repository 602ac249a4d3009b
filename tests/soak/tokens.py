"""Tokens for muster that can be revoked, since each is bound to a Secret of its own."""

import json

import yaml

from harness.manifests import manifest
from tests.soak.api import OWN_NAMESPACE


class Tokens:
    """`port` is where muster reaches the API server."""

    def __init__(self, sandbox, api, port):
        self.file = sandbox.dir / "state/muster.kubeconfig"
        self.api, self.port = api, port
        self.issued = 0

    def rotate(self):
        """Returns the new token in muster's kubeconfig, and revokes the last one made here."""
        self.issued += 1
        name = f"token-{self.issued}"
        self.api.create(manifest("v1", "Secret", name), "kueue-system")
        bound = {"apiVersion": "v1", "kind": "Secret", "name": name}
        request = {"spec": {"expirationSeconds": 7 * 86400, "boundObjectRef": bound}}
        path = f"{OWN_NAMESPACE}/serviceaccounts/kueue-controller-manager/token"
        token = json.loads(self.api.call("POST", path, request))["status"]["token"]
        kubeconfig = yaml.safe_load(self.file.read_text())
        kubeconfig["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self.port}"
        kubeconfig["users"][0]["user"]["token"] = token
        self.file.with_suffix(".new").write_text(json.dumps(kubeconfig))
        self.file.with_suffix(".new").replace(self.file)
        self.api.delete(f"{OWN_NAMESPACE}/secrets/token-{self.issued - 1}")
        return token
