"""The results as an SVG picture: a panel of bars for each figure and number of carriers."""

from xml.sax.saxutils import escape

from .measure import ABSENT, Row
from .table import number

MARGIN, PANEL, LABEL, BAR, LINE = 16, 400, 66, 250, 18
COLORS = {"weft": "#0b7285", "peer": "#adb5bd", "floor": "#dee2e6"}


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def panel(row: Row, x: int, y: int) -> list[str]:
    carriers = f"{row.carriers} carrier{'s' * (row.carriers > 1)}"
    better = "more" if row.figure.more_is_better else "less"
    title = f"{row.figure.name}, {carriers} ({row.figure.unit}, {better} is better)"
    parts = [text(x, y + 12, title, 'font-weight="bold"')]
    longest = max((v for v in row.cells.values() if not isinstance(v, str)), default=0)
    for program, value in row.cells.items():
        if value == ABSENT:
            continue
        y += LINE
        width = 0 if isinstance(value, str) or value <= 0 else BAR * value / longest
        ratio = row.ratio(program) if program.role == "weft" else None
        label = number(value) + (f" ({ratio:.2f}x)" if ratio else "")
        color = COLORS[program.role]
        parts += [
            text(x + LABEL - 6, y + 12, program.name, 'text-anchor="end"'),
            f'<rect x="{x + LABEL}" y="{y + 1}" width="{width:.1f}" height="14" fill="{color}"/>',
            text(x + LABEL + width + 4, y + 12, label),
        ]
    return parts


def render(rows: list[Row]) -> str:
    columns = sorted({row.carriers for row in rows})
    parts, y = [], MARGIN
    for figure in dict.fromkeys(row.figure for row in rows):
        band = [row for row in rows if row.figure == figure]
        for row in band:
            parts += panel(row, MARGIN + PANEL * columns.index(row.carriers), y)
        y += LINE * (2 + max(sum(value != ABSENT for value in row.cells.values()) for row in band))
    width = 2 * MARGIN + PANEL * len(columns)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" viewBox="0 0 {width} {y}"'
        ' font-family="sans-serif" font-size="12" fill="#212529">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])
