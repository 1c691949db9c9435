"""Simulates arenas with organisations, and the ways in which one might doctor its scores."""

from dataclasses import replace

import numpy as np

from rc_ranking.arrays import Bools
from rc_ranking.labels import Labels
from rc_ranking.results import Results


def with_organisations(results: Results, rng: np.random.Generator, **shares: float) -> Results:
    """Each site becomes an organisation, and each named newcomer takes a share of the pairs."""
    chances = [*shares.values(), 1 - sum(shares.values())]
    newcomer = rng.choice(len(chances), len(results), p=chances)
    codes = np.where(newcomer < len(shares), newcomer, len(shares) + results.site.codes)
    site = Labels.merging(codes, [*shares, *results.site.names])
    return replace(results, site=site, organisation=site)


def pairs_of(results: Results, *organisations: str) -> Bools:
    codes = [results.organisation.find(name) for name in organisations]
    return np.isin(results.organisation.codes, [code for code in codes if code is not None])


def doctored(
    results: Results,
    pairs: Bools,
    policy: str,
    own: float | None = 1.0,
    opponent: float | None = 0.0,
    preferred: bool | None = True,
) -> Results:
    """In those pairs, give the policy and its opponents this progress. None leaves it as it was."""
    its = (results.policy.codes == results.policy.find(policy)) & pairs[:, None]
    opponents = results.present & ~its & its.any(axis=1, keepdims=True)
    progress, preference = results.progress.copy(), results.preference
    for sides, score in ((its, own), (opponents, opponent)):
        if score is not None:
            progress[sides] = score
    if preferred is not None:
        preference = np.where(its | opponents, its == preferred, preference)
    return replace(results, progress=progress, success=np.floor(progress), preference=preference)
