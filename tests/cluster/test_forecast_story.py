"""`./dev demo forecast`: a large Job starves, and starts when it was told once backfill is on."""

import re

from test_demo import play  # noqa: F401


def test_the_forecast_story(play):  # noqa: F811
    steps = [(shown, " ".join(text.split())) for shown, text in play("forecast")]
    first, starved, reserved, running = (
        text for shown, text in steps if shown == "muster explain job/train"
    )

    def start(text):
        return re.search(r"Starts [^.]*?, at (\S+Z)", text)[1]

    assert "It needs 16 nvidia.com/gpu of flavor h100" in first
    assert "has waited" in starved and "1st of" in starved
    assert "Job default/sweep-" in starved
    assert start(first) < start(starved)

    assert f"It has a reservation from {start(reserved)}" in reserved
    assert start(reserved) < start(starved)
    assert "has run for" in running
    assert start(reserved) <= re.search(r"admitted at (\S+Z)", running)[1] < start(starved)
    assert "would wait" in steps[-1][1] and "Job default/train" in steps[-1][1]
