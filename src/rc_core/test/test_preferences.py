import pytest

from rc_core.preferences import sides_to_choose_from

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ('scores', 'barred', 'asked'),
    [
        ({'A': (False, 0.5), 'B': (False, 0.25), 'C': (False, 0.25)}, '', ''),
        ({'A': (False, 0.1 + 0.2), 'B': (False, 0.25), 'C': (False, 0.3)}, '', 'AC'),
        ({'A': (True, None), 'B': (False, 1.0), 'C': (None, 1.0)}, '', 'AC'),
        ({'A': (False, None), 'B': (False, 0.0), 'C': (False, 0.0)}, 'B', 'AC'),
        ({'A': (False, 0.0), 'B': (False, 0.0)}, 'B', ''),
        ({}, '', ''),
    ],
)
def test_the_operator_chooses_only_among_the_sides_that_share_the_best_score(scores, barred, asked):
    assert sides_to_choose_from(scores, set(barred)) == tuple(asked)
