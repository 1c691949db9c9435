"""Does a confirmed score survive killed processes, broken networks, full disks and restores?"""

import sys
from pathlib import Path

# The network and the sites are those of the whole-system tests.
sys.path.insert(0, str(Path(__file__).parents[2] / 'test'))
