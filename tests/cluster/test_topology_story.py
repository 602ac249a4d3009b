"""`./dev demo topology`: one rack for a gang, a reason for the next, and a failed node."""

import re

from test_demo import play  # noqa: F401


def test_the_topology_story(play):  # noqa: F811
    steps = play("topology")

    def outputs(command):
        return [text for shown, text in steps if shown.startswith(command)]

    before, after = (
        re.findall(r"^(train-\S+) +(\S+) +<none>", text, re.MULTILINE)
        for text in outputs("kubectl get pods")
    )
    assert [node for _, node in before] == ["node-1", "node-2", "node-3", "node-4"]
    assert [node for _, node in after] == ["node-1", "node-5", "node-3", "node-4"]
    assert len(set(before) & set(after)) == 3
    [reason] = outputs("kubectl get workloads")
    assert "needs 32 GPUs in one rack; the best, r2, has 24 free" in reason
    assert "Replaced node-2 (not ready)" in outputs("kubectl get events")[0]
