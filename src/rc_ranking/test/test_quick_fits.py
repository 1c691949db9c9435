import numpy as np
import pytest

from rc_ranking import MatchState, fit
from rc_ranking.analysis.simulation import SimulatedArena, balanced_sides
from rc_ranking.match_state import Pool
from rc_ranking.models.dcr import blocks
from rc_ranking.models.quick import QuickFitter

pytestmark = pytest.mark.quick


@pytest.fixture(scope='module')
def results():
    rng = np.random.default_rng(0)
    return SimulatedArena(rng.normal(0, 0.6, 5), 300, rng).run(balanced_sides(5, 300, rng))


def test_quick_fits_of_a_growing_board_stay_near_the_full_fit(results):
    quick_fit = QuickFitter()
    for size in 20, 100, 300:
        part = results.take(np.arange(size))
        quick, full = quick_fit(part, 'dcr-graded'), fit(part)
        error = np.sqrt(np.diag(full.covariance))
        assert (np.abs(quick.mean - full.mean) < 0.3 * error).all()
        assert np.sqrt(np.diag(quick.covariance)) == pytest.approx(error, rel=0.15)


def test_the_table_for_many_sites_changes_no_number(results, monkeypatch):
    fits = []
    for many in 0, 10_000:
        monkeypatch.setattr(blocks, '_MANY_EFFECTS', many)
        fits.append(fit(results))
    assert fits[0].mean == pytest.approx(fits[1].mean, abs=1e-8)
    assert fits[0].covariance == pytest.approx(fits[1].covariance, abs=1e-8)


def test_pairs_count_the_same_if_they_are_opened_one_by_one(results):
    state = MatchState.from_results(results, fit(results, 'btd'))
    names = ['newcomer', *results.policies[:2]]
    pool, at_once = Pool.of(state, names, []), Pool.of(state, names, [names[:2], names[1:]])
    pool.open_pair(0, 1)
    pool.open_pair(1, 2)
    for table in 'pending', 'meetings', 'trials':
        assert getattr(pool, table).tolist() == getattr(at_once, table).tolist()
