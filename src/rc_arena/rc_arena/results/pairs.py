"""Reads what a ledger says about closed pairs. Nothing here tells who is in an open one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from sqlite_utils import Database

from rc_arena.ledger.labels import UNLABELLED, read_labels
from rc_arena.ledger.schema import open_existing
from rc_arena.members.site_pauses import OWED
from rc_arena.records import kind_of
from rc_core.errors import UserError
from rc_core.records import SIDES, Outcome, Verdict
from rc_core.wire import policy_label
from rc_ranking import Pair, Results, ResultsError
from rc_ranking.files.export import cells_of, write_rows


class ClosedPair(NamedTuple):
    """Holds one closed pair, with its outcome and amendments."""

    id: str
    outcome: str
    excluded: bool
    corrected: bool
    pair: Pair  # with corrections applied; a side that was not scored is None


@contextmanager
def snapshot(path: Path, at: datetime | None = None) -> Iterator[Database]:
    """One moment of a ledger, read-only, even while its arena writes: now, or an earlier one."""
    with closing(open_existing(path)) as db:
        try:
            if at:
                _turn_back(db, at)
            with db.atomic():
                yield db
        except (sqlite3.Error, ResultsError) as error:
            raise UserError(f'cannot read the ledger {path}: {error}') from None


def _turn_back(db: Database, at: datetime) -> None:
    """Hides every later row, behind temporary views with the tables' own names."""
    moment = at.astimezone(timezone.utc).isoformat(timespec='milliseconds')
    for table in db.tables:
        if 'recorded_at' in table.columns_dict:
            db.execute(f"""create temp view {table.name} as
                select * from main.{table.name} where recorded_at <= {db.quote(moment)}""")
    for view in db.views:
        db.execute(view.schema.replace('CREATE VIEW', 'create temp view', 1))


def read_results(path: Path, at: datetime | None = None) -> Results:
    """The completed pairs that are not excluded, with corrections applied."""
    with snapshot(path, at) as db:
        return results_in(db)


def results_in(db: Database) -> Results:
    return Results.from_pairs(closed.pair for closed in _standing(db))


def export_results(path: Path, stream: TextIO, at: datetime | None = None) -> None:
    """What `read_results` gives as an open-track file, with the model behind each category."""
    with snapshot(path, at) as db:
        standing, labels = _standing(db), read_labels(db)
        pairs = Results.from_pairs(closed.pair for closed in standing).pairs()
    rows = (
        (*cells_of(pair), pair.category and labels[closed.id]['labelled_by'])
        for closed, pair in zip(standing, pairs, strict=True)
    )
    write_rows([*(field.name for field in fields(Pair)), 'category_model'], rows, stream)


def _standing(db: Database) -> list[ClosedPair]:
    return [c for c in closed_pairs(db) if c.outcome == Outcome.COMPLETE and not c.excluded]


def excluded_ids(db: Database) -> set[str]:
    rows = db.execute(
        "select assignment_id, action from amendments where action != 'correct' order by seq"
    )
    return {pair_id for pair_id, action in dict(rows.fetchall()).items() if action == 'exclude'}


def closed_pairs(db: Database) -> Iterator[ClosedPair]:
    """In the order of their draws."""
    excluded, labels = excluded_ids(db), read_labels(db)
    corrections = {
        (pair_id, side): score
        for pair_id, side, *score in db.execute(
            """select assignment_id, side, progress, success from amendments
            where action = 'correct' order by seq"""
        )
    }
    agents = {
        (policy_label(name, revision), embodiment): bool(agent)
        for name, revision, embodiment, agent in db.execute(
            'select name, revision, embodiment, agent from policies'
        )
    }
    rows = db.execute("""
        select id, outcome, preference, policy_a, policy_b,
            a.progress, a.success, b.progress, b.success,
            site, organisation, embodiment, pool, instruction, difficulty,
            json_array_length(conditions), assignments.recorded_at,
            practice or supervised, simulated, scripted
        from assignments cross join closures on closures.assignment_id = id
        left join last_scores a on a.assignment_id = id and a.side = 'A'
        left join last_scores b on b.assignment_id = id and b.side = 'B'
        where card_version is null order by assignments.seq""")
    for row in rows:
        pair_id, outcome, preference, policy_a, policy_b = row[:5]
        progress_a, success_a = corrections.get((pair_id, 'A'), row[5:7])
        progress_b, success_b = corrections.get((pair_id, 'B'), row[7:9])
        site, organisation, embodiment, pool, instruction, difficulty = row[9:15]
        conditions, drawn, *marks = row[15:]
        pair = Pair(
            policy_a=policy_a,
            policy_b=policy_b,
            progress_a=progress_a,
            progress_b=progress_b,
            success_a=None if success_a is None else bool(success_a),
            success_b=None if success_b is None else bool(success_b),
            agent_a=agents[policy_a, embodiment],
            agent_b=agents[policy_b, embodiment],
            preference=preference or None,
            difficulty=difficulty,
            condition_count=conditions,
            date=datetime.fromisoformat(drawn),
            site=site,
            organisation=organisation or None,
            embodiment=embodiment,
            instruction=instruction,
            category=labels.get(pair_id, UNLABELLED)['category'],
            pool=f'pool {pool}',
            kind=kind_of(*marks),
        )
        corrected = (pair_id, 'A') in corrections or (pair_id, 'B') in corrections
        yield ClosedPair(pair_id, outcome, pair_id in excluded, corrected, pair)


def read_status(path: Path) -> dict[str, list[dict[str, Any]]]:
    """Counts per site and per policy. A policy's leave out open pairs and blocks, for the blind."""
    outcomes = """sum(state = 'complete') as completed, sum(state = 'void') as void,
        sum(state = 'abandoned') as abandoned, sum(state = 'expired') as expired"""
    reruns = f"""select count(*) from counted_attempts
        where assignment_id = states.id and ending in {Verdict.RERUN.endings}"""
    sides = ' union all '.join(
        f"""select policy_{side.lower()} as policy, embodiment, state,
            ({reruns} and side = '{side}') as reruns
        from states where policy_{side.lower()} != '' and id not in veiled and id not in ({OWED})
            and state != 'open' and (state != 'expired' or campaign is null)"""
        for side in SIDES[:2]
    )
    with snapshot(path) as db:
        sites = db.query(f"""
            select site, {outcomes}, sum(state = 'open') as open, sum(({reruns})) as reruns
            from states group by site order by site""")
        policies = db.query(f"""
            select policy, embodiment, {outcomes}, sum(reruns) as reruns from ({sides})
            group by embodiment, policy order by embodiment, policy""")
        return {'sites': list(sites), 'policies': list(policies)}
