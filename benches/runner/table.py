"""The results as one table, in plain text or Markdown."""

from .catalog import Program
from .measure import ABSENT, Results, Row

TEXT_COLUMNS = 2


def number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"


def ratio(row: Row, program: Program) -> str:
    value = row.ratio(program)
    return ABSENT if value is None else f"{value:.2f}x"


def grid(rows: list[Row]) -> list[list[str]]:
    programs = [p for p in rows[0].cells if any(row.cells[p] != ABSENT for row in rows)]
    ours = [p for p in programs if p.role == "weft"]
    head = ["figure", "unit", "size", "carriers", *(p.name for p in programs), "best peer"]
    lines = [head + [f"{p.name} vs best" for p in ours]]
    for row in rows:
        best = row.best_peer()
        lines.append(
            [row.figure.name, row.figure.unit, f"{row.size:,}", str(row.carriers)]
            + [number(row.cells[p]) for p in programs]
            + [best.name if best else ABSENT]
            + [ratio(row, p) for p in ours]
        )
    return lines


def render(results: Results, markdown: bool) -> str:
    cells = grid(results.rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells = [
        [text.ljust(widths[i]) if i < TEXT_COLUMNS else text.rjust(widths[i]) for i, text in enumerate(line)]
        for line in cells
    ]
    if markdown:
        cells.insert(1, ["-" * (w - 1) + ("-" if i < TEXT_COLUMNS else ":") for i, w in enumerate(widths)])
    lines = [f"| {' | '.join(line)} |" if markdown else "  ".join(line) for line in cells]
    if results.notes:
        lines += ["", *(f"- {note}" for note in results.notes)]
    return "\n".join(lines)
