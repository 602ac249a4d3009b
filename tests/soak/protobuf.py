"""Reads a few fields of Kubernetes' built-in kinds, which etcd holds as protobuf.

A shape maps a field's number to its JSON name and its type: `str`, `int`, another shape, or a list
of one of these for a repeated field.
"""

MAGIC = b"k8s\0"
TEXT_MAP = {1: ("key", str), 2: ("value", str)}
TIME = {1: ("seconds", int)}
OWNER = {1: ("kind", str), 3: ("name", str), 4: ("uid", str)}
METADATA = {
    1: ("name", str),
    5: ("uid", str),
    9: ("deletionTimestamp", TIME),
    11: ("labels", [TEXT_MAP]),
    12: ("annotations", [TEXT_MAP]),
    13: ("ownerReferences", [OWNER]),
}


def kind(spec=None, status=None):
    return {1: ("metadata", METADATA), 2: ("spec", spec or {}), 3: ("status", status or {})}


SHAPES = {
    "pods": kind(
        {10: ("nodeName", str), 38: ("schedulingGates", [{1: ("name", str)}])}, {1: ("phase", str)}
    ),
    "jobs": kind(
        {10: ("suspend", int)}, {1: ("conditions", [{1: ("type", str), 2: ("status", str)}])}
    ),
    "minions": kind({4: ("unschedulable", int), 5: ("taints", [{1: ("key", str)}])}),
    "leases": kind({1: ("holderIdentity", str)}),
    "deployments": kind({1: ("replicas", int)}),
    "configmaps": {1: ("metadata", METADATA), 2: ("data", [TEXT_MAP])},
    "namespaces": kind(),
    "podtemplates": kind(),
}


def varint(data, at):
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7


def read(data, shape):
    """Kubernetes uses only varints and fields that carry their length."""
    found = {}
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        if tag >> 3 not in shape:
            continue
        name, form = shape[tag >> 3]
        one = form[0] if isinstance(form, list) else form
        if one is str:
            value = value.decode()
        elif isinstance(one, dict):
            value = read(value, one)
        if one is TEXT_MAP:
            found.setdefault(name, {})[value["key"]] = value.get("value", "")
        elif isinstance(form, list):
            found.setdefault(name, []).append(value)
        else:
            found[name] = value
    return found


def decode(resource, data):
    envelope = read(data.removeprefix(MAGIC), {2: ("raw", SHAPES[resource])})
    return envelope["raw"]
