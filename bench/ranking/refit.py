"""One refit of 5,699 pairs from 124 sites, beside the literal model in PyMC."""

from functools import partial

import numpy as np

from bench.ranking.common import Settings, abilities, show, simulate, timed
from bench.ranking.literal import literal_dcr
from rc_ranking import rank


def run(settings: Settings) -> None:
    rng = settings.rng('refit')
    results = simulate(abilities(rng), 5699, rng)
    literal_dcr(results, draws=10)  # so that compiling is not charged to PyMC
    _, slow_wall, slow_cpu = timed(partial(literal_dcr, results))
    rows = [['literal PyMC, 4 chains in turn', f'{slow_wall:.1f}', f'{slow_cpu:.1f}', '1']]
    for name, method in (('dcr', 'dcr'), ('dcr-graded, with dcr beside it', 'dcr-graded')):
        wall, cpu = np.median([timed(partial(rank, results, method))[1:] for _ in range(5)], axis=0)
        rows.append([name, f'{wall:.3f}', f'{cpu:.3f}', f'{slow_cpu / cpu:.0f}'])
    show(['board', 'wall s', 'CPU s', 'times faster, by CPU'], rows)
