"""Measures a queueing controller on a real etcd and kube-apiserver."""
