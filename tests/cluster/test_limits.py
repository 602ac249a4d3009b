"""Past a limit comes a refusal that names it, within a cap on memory, and others are served."""

import contextlib
import http.client
import json
import resource
import socket

import pytest

from harness.direct import Replica
from harness.manifests import flavor, job, queues
from harness.sandbox import muster
from harness.waiting import eventually

pytestmark = pytest.mark.sandbox(api_only=True)

MIB = 1 << 20
CAP = 512 * MIB


@pytest.fixture
def capped(cluster):
    """A replica that fails if it asks for more than CAP, and must still be there afterwards."""
    pid = cluster.sandbox.components()["muster"]["pid"]
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (CAP, before[1]))
    yield Replica(cluster)
    assert cluster.sandbox.components()["muster"]["pid"] == pid
    resource.prlimit(pid, resource.RLIMIT_DATA, before)


def connect(replica):
    return replica.tls.wrap_socket(socket.create_connection(("127.0.0.1", replica.port), 60))


def head(path, length, more=""):
    return (
        f"POST {path} HTTP/1.1\r\nHost: muster\r\nContent-Length: {length}\r\n{more}\r\n".encode()
    )


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read().decode()


def post(path, body):
    return head(path, len(body)) + body


def test_a_request_past_a_limit_is_told_which(capped):
    values = b"[" + b"0," * (30 * MIB) + b"0]"
    chunked = b"POST /admit HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;"
    for request, status, reason in (
        (head("/conversion", 1 << 40), 413, f"larger than {64 * MIB} bytes"),
        (post("/admit", b" " * (17 * MIB)), 413, f"at most {16 * MIB} bytes"),
        (post("/conversion", values), 413, "at most 500000 values"),
        (post("/admit", b"[" * 100_000), 400, "deeper than 256"),
        (head("/admit", 0, f"X: {'x' * 70_000}\r\n"), 431, "larger than 65536 bytes"),
        (chunked + b"x" * 90_000, 431, "larger than 65536 bytes"),
    ):
        with connect(capped) as connection:
            connection.sendall(request)
            code, text = answer_on(connection)
            assert code == status and reason in text, text


def test_a_job_of_nearly_a_mebibyte_is_within_the_limits(cluster, capped):
    large = job("large")
    variables = [{"name": f"V{number}", "value": "a,b" * 50} for number in range(5000)]
    large["spec"]["template"]["spec"]["containers"][0]["env"] = variables
    cluster.apply(flavor(), queues())
    cluster.kubectl("create", "-f-", input=json.dumps(large))
    cluster.kubectl("label", "job", "large", "edited=true")
    assert cluster.workload("large")


def test_slow_and_large_requests_hold_up_no_job(cluster, capped):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with contextlib.ExitStack() as stack:
        for _ in range(2100):
            stack.enter_context(socket.create_connection(("127.0.0.1", capped.port), 60))
        # Together they announce twice the cap.
        large = [stack.enter_context(connect(capped)) for _ in range(17)]
        for connection in large:
            connection.sendall(head("/conversion", 60 * MIB) + b"[")
        cluster.apply(flavor(), queues(), job("a"))
        eventually(cluster.started, {"a"})
        code, text = answer_on(large[0])
        assert code == 503 and "too many large requests" in text


def laughs(padding=0):
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]" for n in range(1, 12)]
    return "\n".join([*lines, "#" * padding])


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (laughs, "expands too far"),
        (lambda: laughs(15 * MIB), "expands too far"),
        (lambda: "a: " + "[" * 100_000, "nested"),
        (lambda: " " * (17 * MIB), f"larger than {16 * MIB} bytes"),
    ],
    ids=["aliases", "aliases in a large file", "nesting", "size"],
)
def test_a_file_past_a_limit_is_told_which(tmp_path, make, reason):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    file = tmp_path / "kubeconfig"
    file.write_text(make())
    refusal = muster("run", "--kubeconfig", file, code=2, preexec_fn=cap).stderr
    assert reason in refusal and str(file) in refusal
