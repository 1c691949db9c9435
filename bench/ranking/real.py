"""RoboArena's 612 real pairs, against the mean progress of all that study's rollouts."""

import os
from pathlib import Path

import numpy as np

from bench.ranking.common import Settings, show, with_error
from rc_ranking import DEFAULT_RULE, METHODS, RULES, Results, agreement, fit, read_results
from rc_ranking.analysis.concordance import scores_of
from rc_ranking.analysis.stability import agreement_by_trials

# Atreya et al., 2025: all seven policies on the same tasks, 4,245 rollouts.
REFERENCE = {
    'pi0_fast_droid': 0.4575,
    'paligemma_fast_droid': 0.4380,
    'paligemma_fast_specialist_droid': 0.4372,
    'paligemma_vq_droid': 0.4081,
    'paligemma_diffusion_droid': 0.3947,
    'pi0_droid': 0.3349,
    'paligemma_binning_droid': 0.0771,
}


def real_pairs() -> Path | None:
    path = Path(os.environ.get('ROBOARENA_PAIRS', ''))
    return path if path.is_file() else None


def run(settings: Settings) -> None:
    if (path := real_pairs()) is None:
        print("Skipped: ROBOARENA_PAIRS does not name RoboArena's pairs.csv.\n")
        return
    results = read_results(path)
    strong = dict(list(REFERENCE.items())[:-1])
    samples = [
        results.take(np.sort(rng.choice(len(results), 100, replace=False)))
        for rng in settings.rngs('real', 200)
    ]
    rows = []
    for method, term in [*((method, False) for method in METHODS), ('task-bt', True)]:
        scores = scores_of(fit(results, method, progress_term=term))
        # The bootstrap inside task-bt makes it too slow for as many samples as the others.
        thin = [
            agreement(scores_of(fit(sample, method, progress_term=term)), REFERENCE)
            for sample in samples[: 15 if method == 'task-bt' else None]
        ]
        rows.append(
            [
                method + ' with progress' * term,
                f'{agreement(scores, REFERENCE).pearson:.4f}',
                f'{agreement(scores, strong).pearson:.3f}',
                f'{agreement(scores, REFERENCE).mmrv:.4f}',
                with_error([found.pearson or 0 for found in thin], 1, 3),
                with_error([found.mmrv for found in thin], 1, 4),
            ]
        )
    show(['method', 'Pearson', 'without weakest', 'MMRV', 'Pearson, 100', 'MMRV, 100'], rows)
    _replay(results, settings)


def _replay(results: Results, settings: Settings) -> None:
    """Replays of one file all share its luck, so each of these is of a resample of it."""
    curves = [
        agreement_by_trials(results.take(rng.integers(len(results), size=len(results))), repeats=1)
        for rng in settings.rngs('replay', 100)
    ]
    rows = [
        [point.pairs, *(with_error([one[rule][step].mean for one in curves]) for rule in RULES)]
        for step, point in enumerate(curves[0][DEFAULT_RULE])
    ]
    show(['pairs replayed', *(f'{rule}, % in order' for rule in RULES)], rows)
