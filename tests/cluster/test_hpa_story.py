"""`./dev demo hpa`: the stock HPA scales on GPU load, and the nodes follow."""

import re

from test_demo import play  # noqa: F401


def test_the_hpa_story(play):  # noqa: F811
    steps = [(shown, re.sub(" +", " ", text)) for shown, text in play("hpa")]

    def outputs(command):
        return [text for shown, text in steps if command in shown]

    kinds = re.findall(r"^(\S+)/DCGM_FI_DEV_GPU_UTIL$", outputs("--raw")[0], re.MULTILINE)
    assert sorted(kinds) == ["jobs.batch", "namespaces", "nodes", "pods", "services"]
    assert [re.search(r"/5 1 5 (\d)", text)[1] for text in outputs("get hpa")] == list("1551")
    phases = [(text.count(" Running "), text.count(" Pending ")) for text in outputs("get pods")]
    assert phases == [(2, 3), (5, 0), (1, 0)]
    assert [text.count("\ngpu-") for text in outputs("get nodes")] == [1, 3, 1]
    assert "HPA default/inference OK" in outputs("muster doctor")[0]
