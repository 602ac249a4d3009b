"""`./dev demo serving`: the stock HPA scales a queued Deployment within quota."""

from test_demo import play  # noqa: F401


def test_the_serving_story(play):  # noqa: F811
    steps = play("serving")
    jobs = [text.split()[6] for shown, text in steps if shown == "kubectl get jobs"]
    assert jobs == ["Running", "Suspended", "Running"]
    pods = [text for shown, text in steps if shown.startswith("kubectl get pods")]
    counts = [(text.count(" Running "), text.count(" SchedulingGated ")) for text in pods]
    assert counts == [(1, 0), (4, 1), (1, 0)]
