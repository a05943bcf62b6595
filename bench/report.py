"""Markdown for the benchmark's results."""

from collections.abc import Sequence
from typing import Any

Row = dict[str, Any]


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left, and the others right."""
    widths = [max(4, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        rest = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "| " + " | ".join([cells[0].ljust(widths[0]), *rest]) + " |"

    return "\n".join(line(cells) for cells in [header, rule, *rows])


def notes(rows: Sequence[Row]) -> str:
    return "\n".join(f"- {row['model']}: {note}" for row in rows for note in row["notes"])
