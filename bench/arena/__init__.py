"""One shared arena under the load of 124 sites, beside a bare gRPC server under the same."""

import sys
from pathlib import Path

# The arena is founded and started as the whole-system tests do it.
sys.path.insert(0, str(Path(__file__).parents[2] / 'test'))
