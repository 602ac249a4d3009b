"""Help, suggestions, completion, and the commands of everyday work."""

import json
import os
import re
import shlex
import time

import pytest

from harness.audit import ACCOUNTED, NOWHERE, command, gpu_job, gpu_pod, gpu_queues
from harness.direct import tenant_kubeconfig
from harness.manifests import GPU, job, queues
from harness.sandbox import MUSTER, muster
from harness.terminal import Terminal
from harness.waiting import eventually

SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(muster completion bash)"),
    "zsh": (["zsh", "-fi"], "autoload compinit; compinit -uD; source <(muster completion zsh)"),
    "fish": (["fish", "--no-config", "-i"], "muster completion fish | source"),
}


def helps(words=()):
    """The help of a command and of all below it."""
    text = muster(*words, "--help").stdout
    yield words, text
    for name in re.findall(r"^  (\w+)  ", text.partition("Subcommands:")[2], re.M):
        yield from helps((*words, name))


def test_every_command_has_examples_that_the_parser_takes():
    found = dict(helps())
    assert {("audit",), ("list", "pods"), ("sandbox", "up")} <= found.keys()
    for words, text in found.items():
        examples = re.findall(
            r"^  muster (.*?)(?: [|>] .*)?$", text.partition("Examples:")[2], re.M
        )
        assert examples, words
        for example in examples:
            given = shlex.split(example)
            assert tuple(given[: len(words)]) == words
            # Only once all else has passed does the parser mind a word too many.
            refusal = muster(*given, "--last-word", code=2).stderr
            assert "argument was not expected: --last-word\n" in refusal, example


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("audti", "audit"),
        ("list workload", "workloads"),
        ("sandbox up --prometeus", "--prometheus"),
        ("audit --all", "--all-namespaces"),
        ("audit -o jsno", "json"),
        ("list workloads --state=waiting", "Waiting"),
        ("-n vision lsit pods", "list"),
        ("get pods", "list"),
        ("list clusterqueue", "queues"),
        ("pause queue/main", "stop queue/main"),
        ("xylophone", None),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(line, meant):
    suggested = re.findall("Did you mean `(.*)`", muster(*line.split(), code=2).stderr)
    assert suggested == ([meant] if meant else [])


def test_kubectls_order_of_words_is_taken():
    assert muster("help", "list", "pods").stdout == muster("list", "pods", "--help").stdout
    assert muster("-o", "json", "version").stdout.startswith("{")
    for line in ("--kubeconfig /none -nvision list pods", "list -A --kubeconfig=/none pods"):
        assert "cannot read /none" in muster(*line.split(), code=2).stderr


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_commands_options_values_and_files(shell, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/muster").symlink_to(MUSTER)
    (tmp_path / "settings.yaml").write_text(
        "{apiVersion: muster.dev/v1alpha1, kind: Settings, x: 1}"
    )
    program, setup = SHELLS[shell]
    path = f"{tmp_path}/bin:{os.environ['PATH']}"
    with Terminal(*program, PATH=path, HOME=str(tmp_path)) as terminal:
        terminal.type(f"cd; {setup}; printf 'set%s\\n' up\r")
        terminal.expect("setup")
        for keys, outcome in [
            ("muster vers\t--outp\tjs\t", '{"version":'),
            ("muster version --output=ya\t", "version: "),
            ("muster install --dry\t--config sett\t", "settings.yaml, line 1"),
        ]:
            terminal.type(keys + "\r")
            terminal.expect(outcome)


def listed(cluster, *words, **options):
    return json.loads(command(cluster, "list", *words, "-ojson", **options).stdout)["items"]


def places(cluster, *flags, **options):
    items = listed(cluster, "workloads", *flags, **options)
    return [(each["owner"]["name"], each["state"], each["position"]) for each in items]


def test_list_and_status_show_who_has_the_gpus_and_who_waits(cluster):
    cluster.apply(gpu_queues(4), queues("cpus"), gpu_job("train", 3), job("plain", queue="cpus"))
    cluster.apply(gpu_job("lost", 1, NOWHERE), gpu_pod("loose", 2))
    cluster.await_running("train", "plain")
    for name in ("next", "last"):
        cluster.apply(gpu_job(name, 2))
        cluster.await_waiting(name)
        time.sleep(1)  # Age is kept in whole seconds.

    line = [("next", "Waiting", 1), ("last", "Waiting", 2)]
    assert places(cluster, "--state=Waiting") == places(cluster, "-A", "--state=Waiting") == line
    assert places(cluster, "--cluster-queue=cpus") == [("plain", "Running", None)]
    assert places(cluster, "--gpu", "plain", "job/train") == [("train", "Running", None)]
    tenant = tenant_kubeconfig(cluster, "ada", "view")
    eventually(lambda: places(cluster, "--state=Waiting", kubeconfig=tenant), line)
    wide = command(cluster, "list", "workloads", "-owide").stdout
    assert re.search(rf"Job/last +queue +Waiting +\w+ +2 +2 +0 +0 +{GPU} +queue +job-last", wide)
    table = command(cluster, "list", "queues", "--gpu").stdout.splitlines()
    assert [row.split() for row in table[1:]] == [
        ["queue", "queue", "Active", "2", "2", "4", "4", "4", "4"]
    ]
    pods = {each["owner"]: each["requested"] for each in listed(cluster, "pods", "--gpu")}
    assert pods == {"Job/train": {GPU: 3}, "Job/lost": {GPU: 1}, "": {GPU: 2}}
    [pod] = listed(cluster, "pods", "train")
    assert pod in listed(cluster, "pods", "--node", pod["node"])

    access = ["--kubeconfig", cluster.sandbox.kubeconfig]
    offered = muster("__complete", "stop", *access, "-n", cluster.namespace, "job/l").stdout
    assert offered.split() == ["job/last", "job/lost"]

    status = [MUSTER, "status", "--grace=0s", *access]
    screen = muster(*status[1:], env=os.environ | {"LC_ALL": "C"}).stdout
    assert re.search(rf"{cluster.namespace}/queue +queue +4 +4 +4 +={{18}}-{{6}}\n", screen), screen
    assert re.search(
        r"no running pod +1 .*\nOutside any queue +2 .*Job/next.*Job/last", screen, re.S
    )
    assert "\x1b" not in screen
    assert f"GPUs in {cluster.namespace} at" in muster("status", "--kubeconfig", tenant).stdout
    with Terminal(*status, NO_COLOR="1") as terminal:
        assert "\x1b" not in terminal.expect("Job/last")
    with Terminal(*status, "--watch") as terminal:
        assert "\x1b[36m▓" in terminal.expect("Job/last")
        cluster.apply(gpu_job("newcomer", 2))
        assert "\x1b[H" in terminal.expect("Job/newcomer")


def test_jobs_and_queues_stop_and_resume_by_their_own_names(cluster):
    cluster.apply(gpu_queues(4), gpu_job("train"))
    cluster.await_running("train")
    assert "Did you mean `train`" in command(cluster, "stop", "train", "trian", code=2).stderr
    assert "no LocalQueue" in command(cluster, "stop", "train", "queue/none", code=2).stderr
    tenant = tenant_kubeconfig(cluster, "ada")
    eventually(lambda: listed(cluster, "workloads", kubeconfig=tenant))
    assert "forbidden" in command(cluster, "stop", "train", kubeconfig=tenant, code=1).stderr
    assert cluster.workload("train")["spec"]["active"]

    assert "Job/train stopped" in command(cluster, "stop", "train").stdout
    eventually(lambda: places(cluster), [("train", "Inactive", None)])
    assert "already" in command(cluster, "stop", "job.batch/train").stdout
    command(cluster, "stop", "queue/queue")
    command(cluster, "resume", "job/train")
    assert "stopPolicy" in cluster.await_waiting("train", "Inadmissible")
    assert [each["state"] for each in listed(cluster, "queues")] == ["Stopped"]
    assert re.search(
        r"NOT ADMITTING.*\n.*/queue +queue +Stopped", command(cluster, "status").stdout
    )
    command(cluster, "resume", "lq/queue")
    eventually(cluster.started, {"train"})
    command(cluster, "stop", "clusterqueue/queue", "--drain")
    eventually(cluster.started, set())
    command(cluster, "resume", "cq/queue")
    eventually(cluster.started, {"train"})


@ACCOUNTED
def test_init_prints_queues_that_run_a_job_on_all_the_gpus(cluster):
    printed = command(cluster, "init").stdout
    kinds = ["Topology", "ResourceFlavor", "ClusterQueue", "LocalQueue"]
    assert re.findall(r"^kind: (\w+)", printed, re.M) == kinds
    cluster.run("apply", "-f-", input=printed)
    cluster.leftovers.append("topology/network")
    nodes = len(cluster.list("nodes"))
    cluster.apply(gpu_job("all", 8, pods=nodes, queue="main"))
    cluster.await_running("all")
    eventually(lambda: cluster.usage("main"), {("nvidia-h100-80gb-hbm3", GPU): str(8 * nodes)})
    assert "no node" in command(cluster, "init", "-lno=such", code=1).stderr
