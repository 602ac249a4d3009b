"""Writes the generated part of charts/muster from what `muster install --dry-run` prints.

It renders the manifests once with every feature on, and once more for each feature with that one
off. Whatever goes missing belongs to the feature, and gets its condition in the template. So a new
rule or object needs no work here, unless it depends on a setting that FEATURES lacks and that is
off by default.
"""

import argparse
import copy
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "charts/muster"

# Values that start with zz are replaced by the expressions of STAND_INS.
EVERYTHING = """
config:
  apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  namespace: zznamespace
  managedJobsNamespaceSelector: {matchLabels: {zz: selector}}
  objectRetentionPolicies: {workloads: {afterDeactivatedByKueue: 1h}}
  resources: {deviceClassMappings: [{name: example.com/gpu, deviceClassNames: [gpu]}]}
  webhook: {port: 59999, certDir: /zzcertdir}
  leaderElection: {resourceName: zzlease, resourceNamespace: zzelection}
  internalCertManagement: {webhookServiceName: zzservice, webhookSecretName: zzsecret}
settings:
  apiVersion: muster.dev/v1alpha1
  kind: Settings
  prometheus: {url: "http://prometheus", secretName: zzprometheus}
  metricsApi: {enabled: true, rulesFile: rules.yaml}
  autoscaler: {mode: Full, otherAutoscalerLease: zzotherlease, placeholders: {enabled: true}}
  jobKinds:
  - {group: zzgroup.example, version: zzversion, kind: Zzkind, plural: zzplural,
     suspend: spec.suspend, podSets: [{name: main, template: spec.template}]}
"""
USAGE_RULE = {"containerQuery": "a", "nodeQuery": "a", "containerLabel": "a", "resources": {}}
RULES = {"resourceRules": {"window": "1m", "cpu": USAGE_RULE, "memory": USAGE_RULE}}

STAND_INS = {
    "zznamespace": "$.config.namespace",
    "zzselector": "$.config.managedJobsNamespaceSelector",
    "zzport": "$.config.webhook.port",
    "/zzcertdir": "$.config.webhook.certDir",
    "zzlease": "$.config.leaderElection.resourceName",
    "zzelection": "$.config.leaderElection.resourceNamespace",
    "zzservice": "$.config.internalCertManagement.webhookServiceName",
    "zzsecret": "$.config.internalCertManagement.webhookSecretName",
    "zzprometheus": "$.settings.prometheus.secretName",
    "zzotherlease": "(base $.settings.autoscaler.otherAutoscalerLease)",
    "/zzkubeconfig": "$.settings.autoscaler.clusterApi.kubeconfig",
    "zzgroup.example": "$kind.group",
    "zzversion": "$kind.version",
    "zzplural": '($kind.plural | default (printf "%ss" (lower $kind.kind)))',
    "zzowners": "(toJson $owners)",
    "zzname": "$.name",
    "zzaccount": "$.serviceAccount",
    "zzreach": "$.servicePort",
}
STAND_IN = re.compile("|".join(map(re.escape, STAND_INS)))
OWNERS = re.compile(r"(?<=owner\.kind\) in )\[[^]]*\]")
METRICS_GROUPS = ["custom.metrics.k8s.io", "external.metrics.k8s.io", "metrics.k8s.io"]
PARENT_KINDS = ["deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"]
GATED_KINDS = ["pod", *PARENT_KINDS]
ELASTIC = "ElasticJobsViaWorkloadSlices"
FRAMEWORKS_PATH = "config.integrations.frameworks"


def known_frameworks() -> list[str]:
    source = (ROOT / "src/api/config.cpp").read_text()
    return re.findall(r'"(.*)"', source.split("kFrameworks[] = {")[1].split("}")[0])


FRAMEWORKS = known_frameworks()


@dataclass
class Feature:
    # True in the template while the feature is on. It sees `$.config` and `$.settings` over the
    # defaults of templates/_config.tpl.
    test: str
    # What turns it off, by path in EVERYTHING.
    off: dict[str, Any]


def gate(name: str) -> Feature:
    test = f'dig "{name}" true $.config.featureGates'
    return Feature(test, {f"config.featureGates.{name}": False})


def any_of(names: list[str]) -> Feature:
    tests = [f'has "{name}" $frameworks' for name in names]
    test = tests[0] if len(tests) == 1 else "or " + " ".join(f"({each})" for each in tests)
    return Feature(test, {FRAMEWORKS_PATH: [each for each in FRAMEWORKS if each not in names]})


def either(one: Feature, other: Feature) -> Feature:
    off = one.off | other.off
    if FRAMEWORKS_PATH in off:
        left = one.off.get(FRAMEWORKS_PATH, FRAMEWORKS)
        off[FRAMEWORKS_PATH] = [each for each in off[FRAMEWORKS_PATH] if each in left]
    return Feature(f"or ({one.test}) ({other.test})", off)


def metrics_group(name: str) -> Feature:
    others = [each for each in METRICS_GROUPS if each != name]
    test = f'has "{name}" $.settings.metricsApi.groups'
    return Feature(test, {"settings.metricsApi.groups": others})


def unless_mode(mode: str) -> Feature:
    return Feature(f'ne $.settings.autoscaler.mode "{mode}"', {"settings.autoscaler.mode": mode})


def present(path: str, off: Any) -> Feature:
    """A feature that is on while the field has a value other than false or empty."""
    document, *names = path.split(".")
    return Feature(f"dig {' '.join(map(json.dumps, names))} false $.{document}", {path: off})


FEATURES = {
    "queues": Feature(
        "not $.settings.metricsApi.standalone", {"settings.metricsApi.standalone": True}
    ),
    "ownCertificate": present("config.internalCertManagement.enable", False),
    "election": present("config.leaderElection.leaderElect", False),
    "onlyLabelledJobs": Feature(
        "not $.config.manageJobsWithoutQueueName", {"config.manageJobsWithoutQueueName": True}
    ),
    "deletesJobs": present(
        "config.objectRetentionPolicies.workloads.afterDeactivatedByKueue", None
    ),
    "retention": gate("ObjectRetentionPolicies"),
    "visibility": gate("VisibilityOnDemand"),
    "multiKueue": gate("MultiKueue"),
    "spark": gate("SparkApplicationIntegration"),
    "devices": present("config.resources.deviceClassMappings", []),
    "parentKinds": any_of(PARENT_KINDS),
    "queuesPods": any_of(GATED_KINDS),
    "gatesPods": either(any_of(GATED_KINDS), gate(ELASTIC)),
    "ownKinds": present("settings.jobKinds", []),
    "autoscaler": Feature(
        'ne $.settings.autoscaler.mode "Disabled"', {"settings.autoscaler": {"mode": "Disabled"}}
    ),
    "scalesMachines": unless_mode("NodesOnly"),
    "scalesDown": unless_mode("Beside"),
    "placeholders": present("settings.autoscaler.placeholders.enabled", False),
    "localClusterApi": Feature(
        "not (and $autoscaler $scalesMachines $.settings.autoscaler.clusterApi.kubeconfig)",
        {"settings.autoscaler.clusterApi": {"kubeconfig": "/zzkubeconfig", "clusterName": "a"}},
    ),
    "prometheusSecret": present("settings.prometheus.secretName", ""),
    "gpuHealth": Feature(
        "and $.settings.gpuHealth.enabled "
        "(or $.settings.prometheus.url $.settings.gpuHealth.nodeConditions)",
        {"settings.gpuHealth.enabled": False},
    ),
    "metricsApi": present("settings.metricsApi.enabled", False),
    **{f"{name.split('.')[0]}Group": metrics_group(name) for name in METRICS_GROUPS},
    **{f"{name.split('/')[-1]}Kind": any_of([name]) for name in FRAMEWORKS},
}


def dry_run(program: str, changes: dict[str, Any]) -> str:
    documents = yaml.safe_load(EVERYTHING)
    base = {FRAMEWORKS_PATH: FRAMEWORKS, "settings.metricsApi.groups": METRICS_GROUPS}
    for path, value in (base | changes).items():
        *parents, last = path.split(".")
        functools.reduce(lambda at, key: at.setdefault(key, {}), parents, documents)[last] = value
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.yaml").write_text(json.dumps(RULES))
        file = Path(folder, "config.yaml")
        file.write_text(yaml.safe_dump_all(documents.values()))
        command = [program, "install", "--dry-run", f"--config={file}"]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def parse(document: str) -> Any:
    return yaml.load(document, yaml.CSafeLoader)


def with_stand_ins(value: Any, key: str = "") -> Any:
    if value == {"matchLabels": {"zz": "selector"}}:
        return "zzselector"
    if isinstance(value, dict):
        return {name: with_stand_ins(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_stand_ins(each) for each in value]
    if not isinstance(value, str):
        return {("port", 443): "zzreach", ("containerPort", 59999): "zzport"}.get(
            (key, value), value
        )
    value = re.sub(r"^muster(?=$|-lease$|-certificate$|-front-proxy$)", "zzname", value)
    return OWNERS.sub("zzowners", value.replace("kueue-controller-manager", "zzaccount"))


@dataclass
class Rendering:
    objects: list[Any] = field(default_factory=list)
    # The bulk of each CRD, by file name.
    schemas: dict[str, Any] = field(default_factory=dict)
    # The kinds whose objects make jobs of their own.
    owners: list[str] = field(default_factory=list)


def render(program: str, changes: dict[str, Any]) -> Rendering:
    found = Rendering()
    for document in re.split(r"(?m)^---\n", dry_run(program, changes))[1:]:
        item = dict(parse(document))
        if item["kind"] == "Namespace":
            continue
        if item["kind"] == "ConfigMap":
            del item["data"]
        if item["kind"] == "Deployment":
            item = copy.deepcopy(item)
            del item["spec"]["template"]["metadata"]["annotations"]["muster.dev/config-hash"]
        if item["kind"] == "CustomResourceDefinition":
            file = f"schemas/{item['metadata']['name']}.json"
            found.schemas[file] = item["spec"]["versions"]
            item["spec"] = item["spec"] | {"versions": file}
        for webhook in item.get("webhooks", []):
            for condition in webhook["matchConditions"]:
                if owners := OWNERS.search(condition["expression"]):
                    found.owners = json.loads(owners[0])
        found.objects.append(with_stand_ins(item))
    return found


@dataclass
class Part:
    """A member of a mapping, or with no key an item of a list."""

    key: str | None
    value: Any
    children: dict[Any, "Part"]
    needs: list[str] = field(default_factory=list)
    # It exists only while some feature is off.
    added: bool = False
    # Several features may each bring the same rule. `sources` lists those that bring one.
    copies: int = 1
    sources: list[str] = field(default_factory=list)


def name_of(item: Any) -> Any:
    if not isinstance(item, dict):
        return None
    if "metadata" in item:
        return item["kind"], item["metadata"]["name"]
    # One volume can be mounted twice.
    return item.get("mountPath") or item.get("name")


def parts_of(value: Any) -> dict[Any, Part]:
    """By what tells a part from its siblings in any rendering. Empty for a plain value."""
    parts: dict[Any, Part] = {}
    if isinstance(value, dict):
        for key, member in value.items():
            children = parts_of(member)
            parts[key, None if children else json.dumps(member)] = Part(key, member, children)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for item in value:
            part = Part(None, item, parts_of(item), copies=0)
            parts.setdefault(name_of(item) or json.dumps(item), part).copies += 1
    return parts


def compare(parts: dict[Any, Part], without: dict[Any, Part], feature: str) -> None:
    for identity, part in parts.items():
        if part.added:
            continue
        if identity in without:
            compare(part.children, without[identity].children, feature)
            if without[identity].copies < part.copies:
                part.sources.append(feature)
        else:
            part.needs.append(f"${feature}")
    for identity, part in without.items():
        if identity not in parts:
            parts[identity] = Part(part.key, part.value, part.children, [f"(not ${feature})"], True)
        elif parts[identity].added:
            sys.exit(f"{identity} appears without {feature}, and also without another feature")


def shared_parts(parts: dict[Any, Part], path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, Part]]:
    for identity, part in parts.items():
        if part.sources:
            yield (*path, identity), part
        yield from shared_parts(part.children, (*path, identity))


def settle_shared_parts(program: str, parts: dict[Any, Part]) -> None:
    """One that goes with the last of its sources needs any of them."""
    for path, part in shared_parts(parts):
        off = functools.reduce(either, (FEATURES[name] for name in part.sources)).off
        left = Part(None, None, parts_of(render(program, off).objects))
        try:
            functools.reduce(lambda at, identity: at.children[identity], path, left)
        except KeyError:
            part.needs.append(f"(or ${' $'.join(part.sources)})")


def flow(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str) and value.startswith("schemas/"):
        return f'{{{{ $.files.Get "{value}" | trim }}}}'
    if not isinstance(value, str) or not STAND_IN.search(value):
        return json.dumps(value)
    if value in STAND_INS:
        return f"{{{{ toJson {STAND_INS[value]} }}}}"
    pattern = json.dumps(STAND_IN.sub("%s", value.replace("%", "%%")))
    arguments = " ".join(STAND_INS[each] for each in STAND_IN.findall(value))
    return f"{{{{ printf {pattern} {arguments} | toJson }}}}"


def is_unconditional(part: Part) -> bool:
    return all(not each.needs and is_unconditional(each) for each in part.children.values())


def lines_of(parts: dict[Any, Part], indent: str = "") -> Iterator[str]:
    open_needs: list[str] = []
    blocks: list[str] = []
    for part in parts.values():
        if part.needs != open_needs:
            yield from ["{{- end }}"] * len(blocks)
            open_needs = part.needs
            tests = [each for each in part.needs if each != "$ownKinds"]
            blocks = [f"if {'and ' * (len(tests) > 1)}{' '.join(tests)}"] * bool(tests)
            blocks += ["range $kind := $.settings.jobKinds"] * ("$ownKinds" in part.needs)
            yield from (f"{{{{- {block} }}}}" for block in blocks)
        lead = indent + ("-" if part.key is None else f"{part.key}:")
        is_rule = part.key is None and not name_of(part.value)
        if not part.children or (
            is_unconditional(part) and (is_rule or len(flow(part.value)) < 80)
        ):
            yield f"{lead} {flow(part.value)}"
        else:
            yield lead
            yield from lines_of(part.children, indent + "  ")
    yield from ["{{- end }}"] * len(blocks)


def preamble(framework_of: dict[str, str]) -> Iterator[str]:
    yield "$frameworks := $.config.integrations.frameworks"
    yield "range $frameworks"
    yield f"if not (has . (list {' '.join(map(json.dumps, FRAMEWORKS))}))"
    yield 'fail (printf "integrations.frameworks: %q is not a framework, as batch/job is" .)'
    yield from ["end", "end"]
    yield from (f"${name} := {feature.test}" for name, feature in FEATURES.items())
    yield "$owners := list"
    yield "range $.config.integrations.externalFrameworks"
    yield '$words := splitn "." 3 .'
    yield '$owners = append $owners (printf "%s/%s/%s" $words._2 $words._1 $words._0)'
    yield "end"
    yield "range $.settings.jobKinds"
    yield '$owners = append $owners (printf "%s/%s/%s" .group .version .kind)'
    yield "end"
    for owner, features in framework_of.items():
        if features:
            yield from [f"if and{features}", f'$owners = append $owners "{owner}"', "end"]


def generate(program: str) -> dict[str, str]:
    """The text of each generated file, by its path in the chart."""
    everything = render(program, {})
    parts = parts_of(everything.objects)
    framework_of = dict.fromkeys(everything.owners, "")
    for name, feature in FEATURES.items():
        without = render(program, feature.off)
        compare(parts, parts_of(without.objects), name)
        if without.owners and name != "ownKinds":
            for owner in set(everything.owners) - set(without.owners):
                framework_of[owner] += f" ${name}"
    settle_shared_parts(program, parts)
    lines = [
        "{{/* Generated by `./dev chart` from what `muster install` applies. Do not edit. */}}",
        '{{- define "muster.installed" }}',
        *(f"{{{{- {action} }}}}" for action in preamble(framework_of)),
        *lines_of(parts),
        "{{- end }}\n",
    ]
    schemas = {
        file: json.dumps(versions, separators=(",", ":")) + "\n"
        for file, versions in everything.schemas.items()
    }
    return {"templates/_installed.tpl": "\n".join(lines), **schemas}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    check = parser.parse_args().check
    wanted: dict[Path, str | None] = dict.fromkeys(CHART.glob("schemas/*"))
    wanted |= {CHART / name: text for name, text in generate(os.environ["MUSTER_BIN"]).items()}
    for file, text in wanted.items():
        if text == (file.read_text() if file.exists() else None):
            continue
        if check:
            sys.exit(f"{file.relative_to(ROOT)} is out of date; run ./dev chart")
        print(f"updating {file.relative_to(ROOT)}", file=sys.stderr)
        if text is None:
            file.unlink()
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_text(text)


if __name__ == "__main__":
    main()
