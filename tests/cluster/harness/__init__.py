"""What cluster tests share: the sandbox, kubectl, manifests and waiting."""
