"""The paper's DCR model written literally in PyMC: the peer for accuracy and speed."""

import logging
import warnings

import numpy as np

from rc_ranking import Results
from rc_ranking.arrays import Floats


def literal_dcr(results: Results, draws: int = 1000) -> Floats:
    """Draws of ability from four chains, with a difficulty sampled for every task."""
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        import pymc as pm

        logging.getLogger('pymc').setLevel(logging.ERROR)
        task = results.task.codes if results.task.names else np.arange(len(results))
        rating = np.zeros(task.max() + 1, dtype=int)
        rating[task] = results.difficulty - 1
        with pm.Model():
            theta = pm.ZeroSumNormal('theta', 1, shape=len(results.policies))
            gaps = pm.LogNormal('gaps', np.log(0.5), 0.75, shape=9)
            climb = pm.math.concatenate([[0], gaps.cumsum()])
            mu = pm.Normal('level', 0, 3) + climb - climb.mean()
            tau = pm.LogNormal('tau', 0, 0.5)
            beta = mu[rating] + tau * pm.Normal('z', shape=len(rating))
            logit = theta[results.policy.codes] - beta[task][:, None]
            pm.Bernoulli('success', logit_p=logit, observed=results.success.astype(int))
            trace = pm.sample(
                draws,
                tune=draws // 2,
                chains=4,
                cores=1,
                random_seed=0,
                progressbar=False,
                compute_convergence_checks=False,
                var_names=['theta'],
            )
    return np.asarray(trace.posterior['theta']).reshape(4 * draws, -1)
