import json
import subprocess
import sys
from pathlib import Path


def test_no_confirmed_score_is_lost_or_doubled_by_any_kind_of_fault():
    """The benchmark's short form: each kind once, a full disk and a restore among them."""
    command = [sys.executable, '-m', 'bench.faults', '--faults', '13', '--json']
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    report = json.loads(run.stdout)
    assert not any(report['breaches'].values())
    assert report['work']['scores that restores took out'] > 0
    assert report['work']['writes that failed'] > 0
    assert any(report['work'].get(f'trials by their sides: {sides}') for sides in (3, 4))
