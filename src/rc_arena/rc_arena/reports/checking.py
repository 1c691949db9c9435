"""Checks a model's claims against the ledger: when they are written, and whenever shown."""

import re
from collections.abc import Sequence

from pydantic import Field

from rc_arena.ledger.labels import CATEGORIES, Category
from rc_arena.reports.evidence import (
    MOST_CITATIONS,
    Claim,
    Direction,
    Meeting,
    against,
    describe_record,
    win_rate,
)
from rc_core.models import Line, Model

CITED_LENGTH = 10
FEWEST_CITATIONS, FEWEST_PAIRS = 2, 5

_COMPARES = re.compile(
    r'\b(\w+perform\w*|beat\w*|wins?|winning|won|los(es|ing|t)|prefer\w*|than|best|worst|ahead'
    r'|behind|superior|inferior|strongest|weakest|rivals?|opponents?|other policies|better|worse'
    r'|top|defeat\w*|stronger|weaker|always|never|usually|mostly|consistent\w*|reliabl\w*)\b'
)


# The language model reads this docstring, as a part of the form's schema.
class Draft(Model):
    """One claim, as a model gives it."""

    direction: Direction
    text: Line = Field(description='One sentence, with no figures.')
    category: Category | None = Field(None, description='If the claim is about one kind of task.')
    opponent: str | None = Field(None, description='If the claim compares with one policy.')
    evaluations: tuple[str, ...] = Field(
        max_length=MOST_CITATIONS, description='The ids of the evaluations that show it.'
    )


class Checker:
    """Checks the claims about one policy against its trials."""

    def __init__(self, policy: str, meetings: Sequence[Meeting], policies: Sequence[str]) -> None:
        self._policy, self._meetings = policy, meetings
        self._by_id = {m.evaluation['id'][:CITED_LENGTH]: m for m in meetings}
        names = sorted((*policies, *CATEGORIES), key=len, reverse=True)
        self._names = re.compile(rf'(?<!\w)({"|".join(map(re.escape, names))})(?!\w)', re.I)

    def objection(self, draft: Draft) -> str | None:
        """Why the claim is dropped, or None."""
        scope, strength = self._scope(draft), draft.direction == 'strength'
        declared = {name.lower() for name in (self._policy, draft.category, draft.opponent) if name}
        words = self._names.sub('', draft.text).lower()
        if {name.lower() for name in self._names.findall(draft.text)} - declared:
            return 'it names a policy or a category that it was not checked on'
        if not draft.text.isprintable():
            return 'it has characters that cannot be shown'
        if re.search(r'\d|%|percent', words):
            return 'it gives figures of its own'
        in_scope = {meeting.evaluation['id'][:CITED_LENGTH]: meeting for meeting in scope}
        for cited in draft.evaluations:
            if cited not in self._by_id:
                return "it cites an evaluation that is not one of this policy's that count"
            if cited not in in_scope:
                return 'it cites an evaluation of another category or opponent'
            if not in_scope[cited].shows(draft.direction):
                return 'it cites an evaluation that went the other way'
        if len(set(draft.evaluations)) < FEWEST_CITATIONS or len(scope) < FEWEST_PAIRS:
            return 'too few evaluations bear on it'
        if draft.opponent or _COMPARES.search(words):
            marks = [0.5]
        elif draft.category:
            # The weakest policy too has tasks that suit it.
            marks = [0.5, win_rate(self._meetings)]
        else:
            return None
        rate = win_rate(scope)
        held = rate > min(marks) if strength else rate < max(marks)
        return None if held else 'the win rates contradict it'

    def claim(self, draft: Draft, model: str) -> Claim:
        where = ''
        if draft.opponent:
            where += f' against {draft.opponent}'
        if draft.category:
            where += f' in the category “{draft.category}”'
        cited = (self._by_id[each].evaluation['id'] for each in dict.fromkeys(draft.evaluations))
        return Claim(
            draft.direction,
            draft.text,
            tuple(cited),
            written_by=model,
            record=f'It {describe_record(self._scope(draft))}{where or " in all"}.',
            model_labelled=bool(draft.category),
        )

    def _scope(self, draft: Draft) -> list[Meeting]:
        """Return the meetings that a claim is about."""
        within = [m for m in self._meetings if draft.category in (None, m.evaluation['category'])]
        return against(within, [draft.opponent]) if draft.opponent else within
