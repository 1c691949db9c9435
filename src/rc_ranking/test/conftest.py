import numpy as np
import pytest

from rc_ranking.analysis.simulation import SimulatedArena, balanced_sides


@pytest.fixture
def simulate():
    def results(ability=(1.2, 0.4, -0.4, -1.2), pairs=400, seed=0, sides=None, **arena):
        rng = np.random.default_rng(seed)
        sides = balanced_sides(len(ability), pairs, rng) if sides is None else sides
        arena = SimulatedArena(np.array(ability), len(sides), rng, **{'sites': 1} | arena)
        return arena.run(sides)

    return results


@pytest.fixture
def saved(tmp_path):
    def path_of(content, name='results.csv'):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return path_of
