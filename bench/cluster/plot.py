"""Draws muster's lead over Kueue beside the project's targets, as SVG."""

import math
from html import escape

from bench.cluster.burst import UNTIL_STARTED
from bench.cluster.report import Figures

# A figure, its caption, and how many times smaller than Kueue's it is meant to be.
TARGETS = [
    (UNTIL_STARTED, "Burst: time", 2.5),
    ("Controller CPU (s)", "Burst: controller CPU", 10),
    ("Backlog: until all are counted (s)", "Backlog: time", 3),
    ("Backlog: peak memory (MiB)", "Backlog: peak memory", 10),
    ("Backlog: median start (ms)", "Backlog: start of a Job that fits", 2),
    ("Backlog: from kill -9 until a Job starts (s)", "Backlog: recovery from kill -9", 2.5),
    ("Churn: until all finish (s)", "Churn: time", 2),
    ("Reclaim: until all of theirs start (s)", "Reclaim: time", 8),
]
LEFT, RIGHT, TOP, ROW = 230, 600, 56, 28


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{color}"/>'


def plot(ours: Figures, theirs: Figures) -> str:
    rows = [(name, theirs[key] / ours[key], goal) for key, name, goal in TARGETS if key in ours]
    doublings = math.ceil(math.log2(max(max(ratio, goal) for _, ratio, goal in rows)))
    bottom = TOP + ROW * len(rows)

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log2(max(ratio, 1)) / doublings

    parts = [
        box(0, 0, 720, bottom + 30, "white"),
        text(16, 28, "Kueue's figure divided by muster's. The black mark is the target."),
    ]
    for tick in (2**power for power in range(doublings + 1)):
        parts.append(box(x_of(tick), TOP - 6, 1, bottom - TOP + 6, "#ddd"))
        parts.append(text(x_of(tick), bottom + 18, str(tick), "middle"))
    for number, (name, ratio, goal) in enumerate(rows):
        y, met = TOP + ROW * number, ratio >= goal
        parts += [
            text(LEFT - 10, y + 14, name, "end"),
            box(LEFT, y, x_of(ratio) - LEFT, 18, "#2a7ab0" if met else "#d98324"),
            box(x_of(goal) - 1, y - 3, 2, 24, "black"),
            text(RIGHT + 14, y + 14, f"{ratio:.1f}{'' if met else ', missed'}"),
        ]
    frame = f'viewBox="0 0 720 {bottom + 30}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
