"""Keeps an episode's notes within their quota."""

from collections.abc import Callable

from rc_arena.records import NoteRecord
from rc_arena.relay.interface import Ticket
from rc_core.proto.v1.policy_pb2 import FromPolicy
from rc_core.wire import MAX_NOTE_CHARACTERS, WARM_UP_CALLS

MAX_NOTES = 2000  # and one for each call, so that a long task may have a note on every one
MAX_TRANSCRIPT_BYTES = 300_000
_QUOTA_SPENT = f'[The ledger keeps {MAX_TRANSCRIPT_BYTES:,} bytes of notes for each episode.]'


class Transcript:
    """Records one rollout's notes. Past the quota it keeps only their counts of tokens."""

    def __init__(
        self, rollout_id: str, ticket: Ticket, record: Callable[[NoteRecord], None]
    ) -> None:
        self._place = rollout_id, ticket.draw.assignment.id, ticket.side
        self._record = record
        self._max_steps = ticket.draw.assignment.task.timeout_steps
        self._notes = 0
        self._bytes = 0

    def add(self, note: FromPolicy.Note, calls: int) -> bool:
        """Return whether the episode was allowed one more note, after so many calls."""
        self._notes += 1
        if self._notes > MAX_NOTES + min(calls, self._max_steps):
            return False
        text = self._within_quota(note.text[:MAX_NOTE_CHARACTERS])
        if text or note.input_tokens or note.output_tokens:
            call = max(0, note.call - WARM_UP_CALLS)
            self._record(
                NoteRecord(*self._place, call, text, note.input_tokens, note.output_tokens)
            )
        return True

    def _within_quota(self, text: str) -> str:
        if self._bytes > MAX_TRANSCRIPT_BYTES:
            return ''
        self._bytes += len(text.encode())
        return _QUOTA_SPENT if self._bytes > MAX_TRANSCRIPT_BYTES else text
