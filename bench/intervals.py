"""How often the fine-tune track's intervals cover: the long form of their test."""

import runpy
from pathlib import Path

if __name__ == '__main__':
    test = Path(__file__).parents[1] / 'src/rc_ranking/test/test_bounded_mean.py'
    runpy.run_path(str(test), run_name='__main__')
