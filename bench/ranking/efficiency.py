"""Pairs until 90% of policy pairs are in true order, and how often 95% intervals cover."""

from collections import defaultdict

import numpy as np

from bench.ranking.common import Settings, abilities, show, with_error
from rc_ranking import Estimate, Results, fit
from rc_ranking.arrays import Floats
from rc_ranking.concordance import share_in_order
from rc_ranking.planning import crossing, matched_run, pairs_needed
from rc_ranking.simulation import MODEL_WRONG, NO_FLAWS, SimulatedArena
from rc_ranking.two_models import find_anchor

SHORT, LONG = (100, 200, 400, 800, 1600), (400, 800, 1600, 3200)
CONTENDERS = {
    ('dcr-graded', 'order-aware'): SHORT,
    ('dcr-graded', 'uniform'): SHORT,
    ('dcr', 'uniform'): LONG,
    ('dcr', 'paper'): LONG,
    ('btd', 'uniform'): (*SHORT, 3200),
    ('progress', 'uniform'): (*SHORT, 3200),
    ('elo', 'uniform'): LONG,
}
SAVINGS = (
    (('dcr-graded', 'uniform'), ('dcr', 'uniform')),
    (('dcr-graded', 'order-aware'), ('dcr', 'paper')),
    (('dcr-graded', 'order-aware'), ('dcr-graded', 'uniform')),
    (('dcr', 'paper'), ('dcr', 'uniform')),
)
COVERAGE_AT = (400, 1600)


def run(settings: Settings) -> None:
    for variant, flaws in (('model holds', NO_FLAWS), ('model wrong', MODEL_WRONG)):
        shares, covered = defaultdict(list), defaultdict(list)
        for rng in settings.rngs(variant, 120):
            arena = SimulatedArena(abilities(rng), LONG[-1], rng, flaws=flaws)
            truth = dict(zip(arena.policies, arena.ability.tolist(), strict=True))
            for contender, sizes in CONTENDERS.items():
                fits = list(matched_run(arena.policies, arena.run, sizes, *contender, rng))
                shares[contender].append([share_in_order(found, truth) for _, found in fits])
                if contender[0].startswith('dcr'):
                    chosen = [fits[sizes.index(size)] for size in COVERAGE_AT]
                    covered[contender].append(
                        [_coverage(*found, contender[0], arena.ability) for found in chosen]
                    )
        tables = {contender: np.array(runs) for contender, runs in shares.items()}
        rows = []
        for contender, table in tables.items():
            sizes = CONTENDERS[contender]
            needed, error = pairs_needed(sizes, table, 0.9)
            rows.append(
                [
                    ', '.join(contender),
                    f'{needed} ± {error}' if needed else f'over {sizes[-1]}',
                    *(with_error(table[:, sizes.index(size)]) for size in (400, 1600)),
                    *map(with_error, np.transpose(covered[contender])),
                ]
            )
        headers = ['pairs to 90%', 'order % at 400', 'at 1600']
        show([variant, *headers, *(f'cover % at {size}' for size in COVERAGE_AT)], rows)
        show(
            [variant, 'against', 'times fewer pairs'],
            [[', '.join(a), ', '.join(b), _saving(tables, a, b)] for a, b in SAVINGS],
        )


def _coverage(results: Results, estimate: Estimate, method: str, truth: Floats) -> float:
    if method == 'dcr-graded':  # as a board does, without fitting it again
        estimate = find_anchor(estimate, fit(results, 'dcr')).applied(estimate)
    low, high = np.quantile(estimate.samples(), [0.025, 0.975], axis=0)
    return float(((low <= truth) & (truth <= high)).mean())


def _saving(
    tables: dict[tuple[str, str], Floats], ours: tuple[str, str], theirs: tuple[str, str]
) -> str:
    """Both ran on the same arenas, so the bootstrap resamples arenas."""
    runs = len(tables[ours])
    picks = [np.arange(runs), *np.random.default_rng(0).integers(runs, size=(300, runs))]
    ours_needs, theirs_needs = (
        np.array(
            [crossing(CONTENDERS[c], tables[c][pick].mean(axis=0), 0.9) for pick in picks]
        ).clip(max=CONTENDERS[c][-1])
        for c in (ours, theirs)
    )
    ratio = theirs_needs / ours_needs
    return f'{ratio[0]:.2f} ± {ratio[1:].std():.2f}'
