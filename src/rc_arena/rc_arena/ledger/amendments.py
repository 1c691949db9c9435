"""Enters and looks up the exclusions and corrections of closed trials."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from rc_arena import clock
from rc_arena.ledger.rollouts import DROPPED_AFTER_A_START
from rc_arena.ledger.store import Ledger, timestamp
from rc_core.records import Score

# What a trial was excluded with: alone, or with all results of its site or its organisation.
Source = Literal['site', 'organisation']
Scope = Literal['trial'] | Source

# A dropped trial is in no ranking, but `compare` and questions weigh it once a side has started.
_IS_EVIDENCE = f"(state = 'complete' or state != 'expired' and {DROPPED_AFTER_A_START})"


def add_exclusions(
    ledger: Ledger, trials: Iterable[str], scope: Scope, excluded: bool, reason: str
) -> None:
    """Exclude trials within one scope, or restore them within it."""
    # One statement gives all rows one time, so that no past board shows half of the change.
    ledger.execute(
        """insert into amendments (recorded_at, assignment_id, action, scope, reason)
        select :now, value, :action, :scope, :reason from json_each(:trials)""",
        now=timestamp(clock.now()),
        action='exclude' if excluded else 'restore',
        scope=scope,
        reason=reason,
        trials=list(trials),
    )


def read_exclusions(ledger: Ledger) -> dict[str, dict[Scope, str]]:
    """Return the reasons that stand against each excluded trial, by scope, oldest first."""
    standing: dict[str, dict[Scope, str]] = defaultdict(dict)
    query = 'select assignment_id, scope, reason from exclusions order by seq'
    for trial, scope, reason in ledger.execute(query):
        standing[trial][scope] = reason
    return dict(standing)


def add_correction(ledger: Ledger, score: Score, reason: str) -> None:
    row = score.model_dump(exclude={'revision'})
    ledger.append('amendments', row | {'action': 'correct', 'reason': reason})


def is_corrected(ledger: Ledger, assignment_id: str, side: str) -> bool:
    return bool(ledger.rows('amendments', assignment_id=assignment_id, side=side, action='correct'))


def read_correction_reasons(ledger: Ledger) -> dict[str, list[str]]:
    reasons = defaultdict(list)
    query = "select assignment_id, reason from amendments where action = 'correct' order by seq"
    for trial, reason in ledger.execute(query):
        reasons[trial].append(reason)
    return dict(reasons)


def is_evidence(ledger: Ledger, trial: str) -> bool:
    """Tell whether a trial is closed, and would count in a ranking or a comparison."""
    query = f'select 1 from states trial where id = :trial and {_IS_EVIDENCE}'
    return ledger.execute(query, trial=trial).fetchone() is not None


def read_evidence_from(ledger: Ledger, source: Source, name: str) -> list[str]:
    """Return the ids of such trials of a site or an organisation."""
    query = f'select id from states trial where {source} = :name and {_IS_EVIDENCE} order by seq'
    return [trial for (trial,) in ledger.execute(query, name=name)]


def read_source_names(ledger: Ledger, source: Source) -> list[str]:
    """Return the names of the sites, or of the organisations, that have drawn a trial."""
    query = f"select distinct {source} from assignments where {source} != '' order by 1"
    return [name for (name,) in ledger.execute(query)]
