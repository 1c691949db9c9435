"""Keeps the statistics by which LeRobot's policies scale a feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

QUANTILES = {'q01': 0.01, 'q10': 0.1, 'q50': 0.5, 'q90': 0.9, 'q99': 0.99}
MOST_ROWS_KEPT = 200_000


class Statistics:
    """Summarises each column of any number of rows, in bounded memory.

    Past `MOST_ROWS_KEPT` rows, the quantiles are those of a random sample. The rest stays exact.
    """

    def __init__(self, columns: int) -> None:
        self._count = 0
        self._mean, self._squares = np.zeros(columns), np.zeros(columns)
        self._min, self._max = np.full(columns, np.inf), np.full(columns, -np.inf)
        self._kept: list[NDArray[Any]] = []
        self._kept_rows, self._kept_share = 0, 1.0
        self._random = np.random.default_rng(0)

    def add(self, rows: NDArray[Any]) -> None:
        count, total = len(rows), self._count + len(rows)
        shift = rows.mean(axis=0, dtype=np.float64) - self._mean
        self._squares += count * (
            rows.var(axis=0, dtype=np.float64) + shift**2 * self._count / total
        )
        self._mean += shift * count / total
        self._count = total
        self._min = np.minimum(self._min, rows.min(axis=0))
        self._max = np.maximum(self._max, rows.max(axis=0))

        self._kept.append(self._sample(rows, self._kept_share))
        self._kept_rows += len(self._kept[-1])
        if self._kept_rows > MOST_ROWS_KEPT:
            self._kept = [self._sample(np.concatenate(self._kept), 0.5)]
            self._kept_rows, self._kept_share = len(self._kept[0]), self._kept_share / 2

    def summary(self) -> dict[str, NDArray[np.float64]]:
        values = np.quantile(np.concatenate(self._kept), list(QUANTILES.values()), axis=0)
        quantiles = dict(zip(QUANTILES, values, strict=True))
        # LeRobot divides by a pair's distance, or by 1e-8 if a column seldom leaves one value.
        for low, high in ('q01', 'q99'), ('q10', 'q90'):
            equal = quantiles[low] == quantiles[high]
            quantiles[low] = np.where(equal, self._min, quantiles[low])
            quantiles[high] = np.where(equal, self._max, quantiles[high])
        return {
            'min': self._min,
            'max': self._max,
            'mean': self._mean,
            'std': np.sqrt(self._squares / self._count),
            **quantiles,
        }

    def _sample(self, rows: NDArray[Any], share: float) -> NDArray[Any]:
        return rows[self._random.random(len(rows)) < share]
