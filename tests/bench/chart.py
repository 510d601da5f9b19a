"""Results as an SVG chart: a row of bar panels for each."""

from collections.abc import Sequence
from html import escape

from contenders import Contender
from measures import Figure
from processes import TIDEMARK
from results import Result
from scenarios import figure

MARGIN, NAMES_WIDTH, PANEL_WIDTH, LONGEST_BAR, LINE = 16, 150, 330, 210, 20
OURS, OTHERS = "#0b6e99", "#a3adb5"


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _panel(result: Result, what: Figure, contenders: Sequence[Contender], x: int, y: int) -> list[str]:
    values = [result.median(figure(one, what)) for one in contenders]
    largest = max(value or 0 for value in values) or 1
    shapes = [_text(x, y, what.heading, 'fill="#59636e"')]
    for line, (contender, value) in enumerate(zip(contenders, values), 1):
        if value is None:
            continue
        width, base = LONGEST_BAR * max(value, 0) / largest, y + line * LINE
        colour = OURS if contender.program == TIDEMARK else OTHERS
        shapes.append(f'<rect x="{x}" y="{base - 12}" width="{width:.1f}" height="15" fill="{colour}"/>')
        shapes.append(_text(x + width + 6, base, result.cell(contender, what)))
    return shapes


def svg(results: Sequence[Result]) -> str:
    shapes, y = [], MARGIN
    for result in results:
        if not (contenders := result.measured()):
            continue
        shapes.append(_text(MARGIN, y + LINE, result.title, 'font-weight="bold"'))
        y += 2 * LINE
        shapes += [_text(MARGIN, y + line * LINE, one.name) for line, one in enumerate(contenders, 1)]
        for index, what in enumerate(result.scenario.charted):
            shapes += _panel(result, what, contenders, MARGIN + NAMES_WIDTH + index * PANEL_WIDTH, y)
        y += len(contenders) * LINE + MARGIN
    panels = max((len(result.scenario.charted) for result in results), default=1)
    width = 2 * MARGIN + NAMES_WIDTH + panels * PANEL_WIDTH
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" viewBox="0 0 {width} {y}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
