"""Samples a DCR model with PyMC's NUTS.

Each task's difficulty and the sites' scale are sampled too, so this shares the fast fit's priors
and data, but none of its approximations.
"""

import importlib
import logging
import warnings
from typing import Any

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.models.dcr.observations import Observations
from rc_ranking.models.dcr.priors import SITE_SCALE_MEAN, Prior
from rc_ranking.models.estimate import Convergence

MOST_PAIRS = 50_000
CHAINS = 4
DRAWS = 1000
"""For each chain, after half as many for tuning."""


def sample_abilities(seen: Observations, prior: Prior) -> tuple[Floats, Convergence]:
    if (seen.policy >= 0).sum() > 2 * MOST_PAIRS:
        raise ResultsError(
            f'exact sampling is limited to {MOST_PAIRS:,} pairs on a board, or as many rollouts'
        )
    with warnings.catch_warnings():
        # PyMC and ArviZ warn of their own affairs; what matters is reported as Convergence.
        warnings.simplefilter('ignore')
        try:
            pymc = importlib.import_module('pymc')
        except ImportError:
            raise ResultsError(
                "exact sampling needs PyMC: install this package with its extra 'exact'"
            ) from None
        logging.getLogger('pymc').setLevel(logging.ERROR)
        with pymc.Model():
            checked = _declare(pymc, seen, prior)
            trace = pymc.sample(
                DRAWS,
                tune=DRAWS // 2,
                chains=CHAINS,
                cores=1,
                target_accept=0.85,
                random_seed=0,
                progressbar=False,
                compute_convergence_checks=False,
                var_names=checked,
            )
        convergence = Convergence(
            r_hat=float(pymc.stats.rhat(trace.posterior).to_array().max()),
            effective_draws=float(pymc.stats.ess(trace.posterior).to_array().min()),
            divergences=int(trace.sample_stats['diverging'].sum()),
        )
    return trace.posterior['ability'].to_numpy().reshape(CHAINS * DRAWS, -1), convergence


def _declare(pymc: Any, seen: Observations, prior: Prior) -> list[str]:
    """Add the model to the open context, and return the names whose convergence is checked."""
    math, at, size = pymc.math, prior.effects, len(prior.mean)
    is_site = np.arange(size) < prior.sites.stop
    site_scale = pymc.Exponential('site_scale', scale=SITE_SCALE_MEAN)
    standard = pymc.Normal('standard', shape=size)
    free = prior.mean + math.dot(np.linalg.cholesky(prior.covariance), standard)
    free *= math.switch(is_site, site_scale, 1)
    effects = math.dot(prior.to_effects, math.switch(prior.positive, math.exp(free), free))
    ability = pymc.Deterministic('ability', effects[at.ability])

    own_task = seen.task.max() + 1 + np.cumsum(seen.task < 0) - 1
    task = np.where(seen.task < 0, own_task, seen.task)
    difficulty = (
        effects[at.difficulty.start + seen.rating]
        + effects[at.pool.start + seen.pool]
        + effects[at.site.start + seen.site]
        + effects[at.tau] * pymc.Normal('task', shape=int(task.max()) + 1)[task]
    )
    cuts = np.stack(seen.steps())
    missed, pair, side = np.nonzero(cuts >= 0)
    cut = effects[at.cut.start + cuts[missed, pair, side]]
    logit = ability[seen.policy[pair, side]] - difficulty[pair] + cut
    pymc.Bernoulli('passed', logit_p=logit, observed=1 - missed)
    to_gaps, between = seen.between_cuts
    if len(between):
        gap = math.dot(to_gaps, effects[at.cut])
        pymc.Potential('between_cuts', math.sum(between * math.log(1 - math.exp(-gap))))
    if seen.tie_wins.any():
        lead = effects[at.gamma] * (ability[:, None] - ability[None, :])
        pymc.Potential('preferences', -math.sum(seen.tie_wins * math.log1pexp(-lead)))
    return ['ability', 'standard', 'site_scale']
