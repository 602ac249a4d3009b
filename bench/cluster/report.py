"""Figures by label, and a table of them."""

Figures = dict[str, float]


def table(columns: dict[str, Figures]) -> str:
    """Markdown, with a column for each controller."""
    rows = [["", *columns]]
    longest_first = sorted(columns.values(), key=len, reverse=True)
    for label in dict.fromkeys(label for each in longest_first for label in each):
        cells = (f"{each[label]:.2f}" if label in each else "" for each in columns.values())
        rows.append([label, *cells])
    width = max(len(row[0]) for row in rows)
    rows.insert(1, ["-" * width, *("-------:" for _ in columns)])
    return "\n".join(
        f"| {label:<{width}} | {' | '.join(f'{cell:>8}' for cell in cells)} |"
        for label, *cells in rows
    )
