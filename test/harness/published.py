"""A shared arena's folder with a made-up past, and its pages."""

import json
import re
from collections import defaultdict
from datetime import datetime, timezone

from click.testing import CliRunner

from harness import big_ledger
from rc_arena.recording_store import open_store
from rc_arena.settings import CONFIG_NAME, read_settings
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_arena.web.schedule import due_edition
from rc_cli.main import main


def colosseum(*words, fails=False):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return json.loads(result.stdout) if '--json' in words else result.output


def rows_of(rows, pair):
    """All of a pair's rows, in what `big_ledger.build` is about to write."""
    return [
        row for table in rows.values() for row in table if row.get('assignment_id') == pair['id']
    ]


def policies_by_pair(rows):
    policies = defaultdict(list)
    for side in rows['sides']:
        policies[side['assignment_id']].append(side['policy'])
    return policies


def completed(rows):
    closures = {row['assignment_id']: row for row in rows['closures']}
    pairs = ((pair, closures.get(pair['id'], {})) for pair in rows['assignments'])
    return [(pair, closure) for pair, closure in pairs if closure.get('outcome') == 'complete']


def visible(html):
    return ' '.join(re.sub('<[^>]*>', ' ', html).split())


class PastArena:
    def __init__(self, folder, pairs, edit=lambda rows: None, sites=12, policies=5):
        folder.mkdir(exist_ok=True)
        self.folder, self._snapshots = folder, 0
        (folder / CONFIG_NAME).write_text(
            'ledger: ledger.db\naddress: localhost:1\npages: 127.0.0.1:0\n'
        )
        self.settings = read_settings(folder)
        self.members = big_ledger.build(
            self.settings.ledger, pairs, sites=sites, policies=policies, edit=edit
        )

    def pages(self, *, delayed=True):
        """A client of the pages that the arena would serve now, or once its delay has passed."""
        self._snapshots += 1
        snapshot = self.folder / f'snapshot{self._snapshots}'
        cutoff = due_edition(self.settings).cutoff if delayed else datetime.now(timezone.utc)
        build_snapshot(self.settings, cutoff, snapshot)
        return create_app(snapshot, open_store(self.settings), local_only=True).test_client()
