"""Fits a DCR model, and adds the errors that differences between sites bring."""

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.models.dcr.laplace import Mode, find_mode
from rc_ranking.models.dcr.observations import Observations, observe
from rc_ranking.models.dcr.skew import ability_draws
from rc_ranking.models.estimate import Estimate
from rc_ranking.models.site_spread import site_covariance
from rc_ranking.results import Results


def fit_dcr(results: Results, graded: bool, exact: bool = False) -> Estimate:
    seen = observe(results, graded)
    mode = find_mode(seen)
    convergence = None
    if exact:
        from rc_ranking.models.dcr.exact import sample_abilities

        draws, convergence = sample_abilities(seen, mode.model.prior)
    else:
        draws = ability_draws(mode)
    covariance = np.atleast_2d(np.cov(draws.T))
    return Estimate(
        policies=results.policies,
        mean=draws.mean(axis=0),
        covariance=covariance,
        group=seen.group,
        draws=draws,
        site_covariance=_site_covariance(mode, covariance),
        scale_variance=_scale_error(mode) ** 2,
        convergence=convergence,
        notes=seen.notes + _adjustment_notes(seen),
    )


def _scale_error(mode: Mode) -> float:
    """Allow for noisy scores, which flatten every logit by an amount that no fit can see.

    Sites that differ in severity differ in care too. Graded errors are small enough for that to
    matter. The allowance's factor is set by coverage in simulated arenas.
    """
    seen = mode.model.seen
    is_graded = len(seen.cuts) > 1
    return 0.2 * min(mode.site_scale, 0.75) if is_graded and seen.site.any() else 0.0


def _site_covariance(mode: Mode, covariance: Floats) -> Floats | None:
    likelihood = mode.near.likelihood
    known = likelihood.site_information
    if not known.any() or len(covariance) < 2:
        return None
    # Unknown task difficulty costs part of the information about differences in ability.
    total = known.sum(axis=0)
    marginal = likelihood.step_information[:, mode.model.prior.effects.ability]
    common = marginal.sum(axis=0)
    with_unknown_tasks = np.trace(marginal) - common @ common / common.sum()
    with_known_tasks = total.sum() - total @ total / total.sum()
    kept = with_unknown_tasks / with_known_tasks
    return site_covariance(likelihood.site_score, known * np.clip(kept, 0.1, 1), covariance)


def _adjustment_notes(seen: Observations) -> tuple[str, ...]:
    pools, sites = seen.pool.max() + 1, seen.site.max() + 1
    parts = []
    if pools > 1:
        parts.append(f'{pools} pools of eligible policies')
    if sites > 1:
        parts.append(f'{sites} sites')
    if not parts:
        return ()
    return (f'Difficulty may differ between {" and between ".join(parts)}.',)
