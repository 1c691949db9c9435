"""Works out the geometry of the plots. The templates draw them, as SVG."""

from collections.abc import Iterable, Sequence

from rc_arena.records import Document
from rc_arena.summary.plots import SHARES, Axis, axis_over, points_of


def axis_around(rows: Sequence[Document]) -> Axis:
    """Holds each row's `low` and `high`, with up to four round ticks."""
    low, high = min(row['low'] for row in rows), max(row['high'] for row in rows)
    margin = 0.04 * (high - low) or 0.5
    return axis_over(low - margin, high + margin)


def history_plot(history: Sequence[Document]) -> Document:
    """Rating against the board's number of pairs."""
    pairs = [point['pairs'] for point in history]
    x, y = Axis(pairs[0], pairs[-1], [pairs[0], pairs[-1]]), axis_around(history)
    line = [(point['pairs'], point['rating']) for point in history]
    low = [(point['pairs'], point['low']) for point in history]
    high = [(point['pairs'], point['high']) for point in history]
    return {
        'x': x,
        'y': y,
        'line': points_of(line, x, y),
        'band': points_of(low + high[::-1], x, y),
    }


def reachability_points(corners: Iterable[Document]) -> str:
    """Each share holds from the corner before up to its own."""
    points, start = [], 0.0
    for corner in corners:
        points += [(start, corner['share']), (corner['progress'], corner['share'])]
        start = corner['progress']
    return points_of(points, SHARES, SHARES)
