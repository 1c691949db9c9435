"""Works out where a question stands, in a child process. It sees the trials that are held back."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rc_arena.ledger.store import snapshot
from rc_arena.results.questions import find_question, study_of
from rc_ranking import Kind, Study


def outlook(ledger: str, number: int, kind: Kind) -> dict[str, Any]:
    study = _study(ledger, number, kind)
    return asdict(study.outlook(study.usual_sides()))


def next_policies(ledger: str, number: int, kind: Kind, sides: int) -> tuple[str, ...]:
    """Draw the next scene's policies, or none if the question is answered."""
    study = _study(ledger, number, kind)
    return () if study.may_stop() else study.next_policies(np.random.default_rng(), sides)


def _study(path: str, number: int, kind: Kind) -> Study:
    with snapshot(path, see_held=True) as ledger:
        return study_of(ledger, find_question(ledger, number), kind)
