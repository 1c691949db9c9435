"""Fits boards of which only the order is wanted, as a simulation does a thousand times."""

from typing import TYPE_CHECKING

from rc_ranking.models.estimate import Estimate
from rc_ranking.models.methods import DCR_METHODS, fit, usable_method
from rc_ranking.results import Results

if TYPE_CHECKING:
    from rc_ranking.models.dcr.laplace import Mode


class QuickFitter:
    """Fits the trials of one board again and again, each time starting from its last fit.

    A DCR model gives its mode in place of its mean, and no method's errors are refined.
    """

    def __init__(self) -> None:
        self._modes: dict[str, Mode] = {}

    def __call__(self, results: Results, method: str) -> Estimate:
        # Imported here so that importing the package does not load SciPy.
        from rc_ranking.models.dcr.laplace import find_mode
        from rc_ranking.models.dcr.observations import observe
        from rc_ranking.models.task_bt import fit_task_bt

        used = usable_method(results, method)
        if used == 'task-bt':
            return fit_task_bt(results, resample=False)
        if used not in DCR_METHODS:
            return fit(results, method)
        seen = observe(results, graded=used == 'dcr-graded')
        mode = self._modes[used] = find_mode(seen, rough=True, earlier=self._modes.get(used))
        ability = mode.model.prior.effects.ability
        covariance = mode.covariance[ability, ability]
        return Estimate(results.policies, mode.effects[ability], covariance, seen.group)
