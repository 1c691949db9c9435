"""Reads what policies noted in their rollouts, and the tokens they used. Closed pairs only."""

from pathlib import Path
from typing import Any

from rc_arena.ledger.store import Ledger
from rc_arena.members.site_pauses import OWED
from rc_arena.results.pairs import snapshot
from rc_core.errors import UserError

_BLIND = f'(id in veiled or id in ({OWED}))'
_CLOSED_NOTES = f"""
    select notes.*, iif(side = 'A', policy_a, policy_b) as policy, embodiment
    from notes join closures using (assignment_id) join assignments on id = assignment_id
    where not {_BLIND}"""


def read_token_use(path: Path) -> list[dict[str, Any]]:
    with snapshot(path) as db:
        return list(
            db.query(f"""
                select policy, embodiment, count(distinct rollout_id) as rollouts,
                    sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens
                from ({_CLOSED_NOTES}) group by embodiment, policy order by embodiment, policy""")
        )


def read_transcript(path: Path, pair: str) -> list[dict[str, Any]]:
    with snapshot(path) as db:
        ledger = Ledger(db)
        pair_id = ledger.find(pair)
        if ledger.closure(pair_id) is None or db.table('assignments').count_where(
            f'id = ? and {_BLIND}', [pair_id]
        ):
            raise UserError(
                f'pair {pair} is still open, or its block or redraw is, so it stays blind'
            )
        return list(
            db.query(
                f"""select side, policy, rollout_id, call, input_tokens, output_tokens, text
                from ({_CLOSED_NOTES}) where assignment_id = ? order by seq""",
                [pair_id],
            )
        )
