"""Works out the geometry of the plots. The templates draw them, as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rc_arena.records import Document


@dataclass(frozen=True)
class Axis:
    """Places values along one axis of a plot."""

    low: float
    high: float
    ticks: Sequence[float]

    def at(self, value: float) -> float:
        """In percent of the axis's length."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)


SHARES = Axis(0, 1, (0, 0.5, 1))


def axis_around(rows: Sequence[Document]) -> Axis:
    """Holds each row's `low` and `high`, with up to four round ticks."""
    low, high = min(row['low'] for row in rows), max(row['high'] for row in rows)
    margin = 0.04 * (high - low) or 0.5
    low, high = low - margin, high + margin
    unit = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(unit * n for n in (1, 2, 2.5, 5, 10) if (high - low) / (unit * n) <= 4)
    ticks = range(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(low, high, [step * tick for tick in ticks])


def history_plot(history: Sequence[Document]) -> Document:
    """Rating against the board's number of pairs."""
    pairs = [point['pairs'] for point in history]
    x, y = Axis(pairs[0], pairs[-1], [pairs[0], pairs[-1]]), axis_around(history)
    line = [(point['pairs'], point['rating']) for point in history]
    low = [(point['pairs'], point['low']) for point in history]
    high = [(point['pairs'], point['high']) for point in history]
    return {'x': x, 'y': y, 'line': _points(line, x, y), 'band': _points(low + high[::-1], x, y)}


def reachability_points(corners: Iterable[Document]) -> str:
    """Each share holds from the corner before up to its own."""
    points, start = [], 0.0
    for corner in corners:
        points += [(start, corner['share']), (corner['progress'], corner['share'])]
        start = corner['progress']
    return _points(points, SHARES, SHARES)


def _points(points: Iterable[tuple[float, float]], x: Axis, y: Axis) -> str:
    return ' '.join(f'{x.at(across):g},{100 - y.at(up):g}' for across, up in points)
