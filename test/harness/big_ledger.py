"""A shared arena's ledger after a year of 124 sites.

The results are synthetic. Each pair has the rows that a running arena would have written.
"""

import json
import math
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from rc_arena.ledger.admissions import Stage
from rc_arena.ledger.policies import register
from rc_arena.ledger.store import Ledger, writing
from rc_arena.ledger.tokens import Holder
from rc_arena.ledger.trials import pool_number
from rc_arena.members.accounts import issue_token
from rc_arena.members.admission import set_stage
from rc_arena.records import Entry
from rc_core.embodiment import Embodiment, JointLimits, load_embodiment
from rc_core.records import SIDES, Clamps

PAIRS, SITES, ORGANISATIONS, POLICIES = 57_000, 124, 40, 24

_DROPPED, _RERUN, _WITH_FEEDBACK = 0.03, 0.04, 0.7
_VERBS = ('put', 'move', 'slide', 'drop', 'stack', 'push')
_COLOURS = ('red', 'green', 'blue', 'small', 'striped', 'wooden', 'empty')
_THINGS = ('cup', 'towel', 'marker', 'bowl', 'sponge', 'block', 'banana', 'lid', 'spoon')
_PLACES = ('into the drawer', 'onto the plate', 'next to the sink', 'into the bin', 'on the shelf')
_REMARKS = (
    'went straight to the right object',
    'hesitated for a long time before the grasp',
    'picked up the wrong object',
    'dropped it on the way, and did not recover',
    'moved smoothly and placed it with care',
    'knocked over something that stood nearby',
)

Rows = defaultdict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Member:
    """A site or a policy."""

    name: str
    organisation: str
    embodiment: str
    token: str


@dataclass(frozen=True)
class Members:
    sites: list[Member]
    policies: list[Member]
    organiser: str  # a token


class _Backdated(Ledger):
    def append(self, table, row):
        then = datetime.now(timezone.utc) - timedelta(days=366)
        super().append(table, {'recorded_at': _stamp(then), **row})


def _backdate_creation(db):
    """Or the arena would take the whole past for the work of a clock that was behind."""
    (trigger,) = db.execute("select sql from sqlite_master where name = 'seal_keys_no_update'")
    then = _stamp(datetime.now(timezone.utc) - timedelta(days=367))
    with db.conn:
        db.execute('drop trigger seal_keys_no_update')
        db.execute('update seal_keys set recorded_at = ?', [then])
        db.execute(*trigger)


def build(
    path: Path,
    pairs: int = PAIRS,
    *,
    sites: int = SITES,
    policies: int = POLICIES,
    embodiments: tuple[str, ...] = ('droid',),
    seed: int = 0,
    edit=lambda rows: None,
) -> Members:
    """Sites are dealt out to the embodiments, and each of those has so many admitted policies.

    `edit` may change the rows, by table, before they are written.
    """
    rng = random.Random(seed)
    robots = {name: load_embodiment(name) for name in embodiments}
    with writing(path, create=True) as opened:
        db = opened.db
        db.execute('pragma synchronous = off')
        db.execute('pragma cache_size = -200000')
        ledger = _Backdated(db)
        _backdate_creation(db)
        members = _enrol(ledger, sites, policies, embodiments)
        ability = {policy.name: rng.gauss(0, 0.7) for policy in members.policies}
        busyness = [rng.lognormvariate(0, 0.6) for _ in members.sites]
        history = {
            site: _History(ledger, site, robots[site.embodiment], members, ability, rng)
            for site in members.sites
        }
        rows: Rows = defaultdict(list)
        end = datetime.now(timezone.utc) - timedelta(hours=2)
        for number, site in enumerate(rng.choices(members.sites, busyness, k=pairs)):
            history[site].add_pair(rows, end - timedelta(days=365) * (1 - number / pairs))
        edit(rows)
        with ledger.transaction():
            for table, content in rows.items():
                columns, marks = ', '.join(content[0]), ', '.join(f':{c}' for c in content[0])
                db.conn.executemany(f'insert into {table} ({columns}) values ({marks})', content)
    return members


def _enrol(ledger: Ledger, sites: int, policies: int, embodiments: tuple[str, ...]) -> Members:
    def member(role: Any, name: str, number: int, embodiment: str) -> Member:
        organisation = f'lab_{number % ORGANISATIONS:02}'
        token = issue_token(ledger, Holder(role=role, organisation=organisation, name=name))
        return Member(name, organisation, embodiment, token)

    members = Members(
        [
            member('site', f'site_{n:03}', n, embodiments[n % len(embodiments)])
            for n in range(sites)
        ],
        [
            member('policy', f'{embodiment}_vla_{n:02}', n, embodiment)
            for embodiment in embodiments
            for n in range(policies)
        ],
        member('organiser', 'organiser', 0, '').token,
    )
    for policy in members.policies:
        entry = Entry(
            name=policy.name, embodiment=policy.embodiment, organisation=policy.organisation
        )
        register(ledger, entry)
        set_stage(ledger, entry.key, Stage.ADMITTED, 'a baseline')
    return members


class _History:
    """One site's pairs."""

    def __init__(
        self,
        ledger: Ledger,
        site: Member,
        robot: Embodiment,
        members: Members,
        ability: dict[str, float],
        rng: random.Random,
    ) -> None:
        self._ability, self._rng = ability, rng
        self._pool = [
            policy.name
            for policy in members.policies
            if policy.embodiment == site.embodiment and policy.organisation != site.organisation
        ]
        fields = set(JointLimits.model_fields)
        self._limits = json.dumps([joint.model_dump(include=fields) for joint in robot.joints])
        self._clamps = Clamps().model_dump_json()
        self._constants = {
            'site': site.name,
            'organisation': site.organisation,
            'journal_id': self._key(),
            'embodiment': site.embodiment,
            'cameras': json.dumps(list(robot.cameras)),
            'pool': pool_number(ledger, self._pool),
            'matchmaking': 'order-aware',
            'conditions': '[]',
            'timeout_steps': 800,
            'call_deadline': 120.0,
            'wait_cap': 1800.0,
            'agent_calls': 30,
            'operator': f'operator-{self._key()[:8]}',
            **dict.fromkeys(('simulated', 'scripted', 'practice', 'supervised'), False),
            **dict.fromkeys(('load_wait', 'image_height', 'image_width'), 0),
        }

    def add_pair(self, rows: Rows, when: datetime) -> None:
        rng, pair_id = self._rng, self._key()
        drawn, difficulty = rng.sample(self._pool, 2), rng.randint(1, 10)
        verb, colour, thing, place = map(rng.choice, (_VERBS, _COLOURS, _THINGS, _PLACES))
        rows['assignments'].append(
            self._constants
            | {'id': pair_id, 'recorded_at': _stamp(when)}
            | {'instruction': f'{verb} the {colour} {thing} {place}', 'difficulty': difficulty}
        )
        for side, policy in zip(SIDES, drawn, strict=False):
            row = {'side': side, 'policy': policy, 'ticket': self._key()}
            rows['sides'].append(row | {'assignment_id': pair_id, 'recorded_at': _stamp(when)})
        common = {'assignment_id': pair_id, 'recorded_at': _stamp(when + timedelta(minutes=4))}
        if rng.random() < _DROPPED:
            outcome = rng.choice(('void', 'abandoned'))
            closure = {'outcome': outcome, 'preference': '', 'feedback': 'the scene was lost'}
        else:
            hardness = 0.25 * (difficulty - 5.5) + rng.gauss(0, 0.5)
            a, b = (
                self._add_side(rows, common | {'side': side}, self._ability[policy] - hardness)
                for side, policy in zip(SIDES, drawn, strict=False)
            )
            remarks = f'A {rng.choice(_REMARKS)}, while B {rng.choice(_REMARKS)}.'
            closure = {
                'outcome': 'complete',
                'preference': 'tie' if abs(a - b) < 0.1 else 'A' if a > b else 'B',
                'feedback': remarks if rng.random() < _WITH_FEEDBACK else '',
            }
        rows['closures'].append(common | closure)

    def _add_side(self, rows: Rows, common: dict[str, str], lead: float) -> float:
        rng = self._rng
        progress = min(1.0, round(1.3 / (1 + math.exp(-lead - rng.gauss(0, 1.2))), 1))
        last = 'finished' if progress == 1 else 'budget'
        for ending in ['site_fault'] * (rng.random() < _RERUN) + [last]:
            rollout_id, steps = self._key(), 800 if ending == 'budget' else rng.randint(100, 799)
            calls, latency = steps // 8, rng.uniform(0.08, 0.4)
            rows['attempts'].append(
                common
                | {'id': rollout_id, 'ending': ending, 'detail': '', 'steps': steps, 'calls': calls}
                | {'limits': self._limits, 'clamps': self._clamps, 'scene_difference': '[]'}
                | {'ended_at': common['recorded_at']}
            )
            rows['rollouts'].append(
                common
                | {'rollout_id': rollout_id, 'cause': 'site_closed', 'words': '', 'calls': calls}
                | {'late_calls': 0, 'load_seconds': 3 * latency, 'wait_seconds': calls * latency}
                | {'median_latency': latency, 'max_latency': 2 * latency}
            )
        score = {'progress': progress, 'success': progress == 1, 'conditions_met': '[]'}
        rows['scores'].append(common | score | {'revision': 0})
        return progress

    def _key(self) -> str:
        return f'{self._rng.getrandbits(128):032x}'


def _stamp(when: datetime) -> str:
    return when.isoformat(timespec='milliseconds')
