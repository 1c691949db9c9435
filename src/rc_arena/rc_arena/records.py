"""Defines the records that only the arena has: each of them names a policy, or quotes one."""

import hashlib
import re
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, field_validator

from rc_core.models import Identifier, Line, Model, parse
from rc_core.records import MOST_SIDES, SIDES, Assignment, Ending, Pseudonym, Side, Site, Task
from rc_core.wire import MAX_IMAGE_SIDE, policy_label
from rc_ranking import Kind

MAX_WORDS_CHARACTERS = 10_000
ACTION_SPACES = ('joint_position', 'joint_velocity', 'cartesian_position', 'cartesian_velocity')

PolicyKey = tuple[str, str]  # embodiment and label
Document = dict[str, Any]  # as the pages publish it in JSON


def _check_name(name: str) -> str:
    if not re.fullmatch(r'[A-Za-z0-9][A-Za-z0-9._+/:-]{0,63}', name):
        raise ValueError(
            'must be 1 to 64 letters, digits and . _ + / : -, and start with a letter or digit'
        )
    return name


PolicyName = Annotated[str, AfterValidator(_check_name)]
PolicyLabel = Annotated[  # a name, or name@revision
    str, AfterValidator(lambda label: '@'.join(map(_check_name, label.split('@', 1))))
]


class ImageSize(Model):
    """Holds the size of the images that a policy needs. Zeros stand for whole frames."""

    height: Annotated[int, Field(le=MAX_IMAGE_SIDE)] = 0
    width: Annotated[int, Field(le=MAX_IMAGE_SIDE)] = 0


class Entry(Model):
    """Describes an offered policy, which is known by its label and embodiment together."""

    name: PolicyName
    revision: Annotated[str, AfterValidator(lambda text: text and _check_name(text))] = ''
    embodiment: Identifier
    cameras: Annotated[tuple[Identifier, ...], Field(max_length=8)] = ()
    agent: bool = False
    scripted: bool = False
    action_space: str = ACTION_SPACES[0]
    image_size: ImageSize = ImageSize()
    load_seconds: Annotated[float, Field(ge=0)] = 0.0
    tuned_on: Annotated[str, Field(pattern=r'^([0-9a-f]{64})?$')] = ''
    open_source: bool = False
    overlap: bool = False
    organisation: str = ''  # from the token, in a shared arena

    @property
    def label(self) -> str:
        return policy_label(self.name, self.revision)

    @property
    def key(self) -> PolicyKey:
        return self.embodiment, self.label

    @field_validator('action_space')
    @classmethod
    def _check_action_space(cls, space: str) -> str:
        if space not in ACTION_SPACES:
            raise ValueError(f'must be one of {", ".join(ACTION_SPACES)}, not {space[:64]!r}')
        return space


class Offer(Model):
    """Lists the policies that one slot can run."""

    entries: Annotated[tuple[Entry, ...], Field(min_length=1, max_length=32)]

    @field_validator('entries')
    @classmethod
    def _check_distinct(cls, entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        if len({entry.key for entry in entries}) < len(entries):
            raise ValueError('two have the same name and revision')
        return entries


class KnownSite(Site):
    """Describes a site, with what its token says of it in a shared arena."""

    organisation: str = ''
    supervises: bool = False


class Claim(Model):
    """Holds a site's request for a trial of one task."""

    site: KnownSite
    task: Task
    scripted: bool = False
    operator: Pseudonym = ''
    most_sides: Annotated[int, Field(ge=0, le=MOST_SIDES)] = 0  # 0 if it states none


class ShiftEnd(Model):
    """Holds a site's request to name the trials of its shift."""

    site: Identifier
    unblind: bool = False
    operator: Pseudonym = ''


class Budget(Model):
    """Holds a trial's limits on time, calls and image size.

    They are fixed at the draw, so all sides get the same even if the settings change between.
    """

    call_deadline: float
    wait_cap: float
    agent_calls: int = 30
    # These depend on the whole pool, and so tell the site nothing of those that were drawn.
    load_wait: float = 0.0
    image_height: int = 0
    image_width: int = 0


@dataclass(frozen=True)
class Draw:
    """Holds a trial with its blind lifted: who runs each side, and how they were drawn."""

    assignment: Assignment
    site: KnownSite
    policies: tuple[str, ...]  # by side
    scripted: bool
    budget: Budget
    pool: tuple[str, ...] = ()  # the policies that could have been drawn
    matchmaking: str = ''  # the rule that drew these
    campaign: str | None = None
    block: int | None = None
    ordered_for: str | None = None  # the policy whose team paid for the trial
    newcomers: tuple[str, ...] | None = None  # its policies that were new; unknown in a v1 ledger
    question: int | None = None  # the number of the lab's question that it serves
    drawn_at: str = ''  # blank until the ledger has it

    def policy(self, side: Side) -> str:
        return self.policies[SIDES.index(side)]

    @property
    def kind(self) -> Kind:
        unranked = self.assignment.task.practice or self.assignment.supervised
        return kind_of(unranked, self.site.simulated, self.scripted)

    @property
    def pair_key(self) -> str:
        return pair_key(self.assignment.id)


def pair_key(assignment_id: str) -> str:
    """What policies know an assignment by. It gives them neither its id nor a ticket."""
    return hashlib.sha256(assignment_id.encode()).hexdigest()


def kind_of(practice: bool, simulated: bool, scripted: bool) -> Kind:
    if practice:
        return 'practice'
    if simulated:
        return 'simulated'
    return 'scripted' if scripted else 'real'


class Cause(str, Enum):
    """Says what the relay saw at a rollout's end. `relay/blame.py` turns it into an Ending."""

    SITE_CLOSED = 'site_closed'  # the usual end: the site's attempt says why
    SITE_SILENT = 'site_silent'
    SITE_ERROR = 'site_error'
    REPLACED = 'replaced'
    ALREADY_ENDED = 'already_ended'  # the side was opened again after the relay had ended it
    SHUTDOWN = 'shutdown'
    ARENA_ERROR = 'arena_error'
    OFFLINE = 'offline'
    LOAD_TIMEOUT = 'load_timeout'
    CALLS_SPENT = 'calls_spent'
    WAIT_SPENT = 'wait_spent'
    CRASH = 'crash'
    HANG = 'hang'
    DISCONNECT = 'disconnect'
    BAD_REPLY = 'bad_reply'


# The causes for which a policy answers, once it has seen the task.
POLICY_FAULTS = frozenset({Cause.CRASH, Cause.HANG, Cause.DISCONNECT, Cause.BAD_REPLY})


@dataclass(frozen=True)
class RolloutRecord:
    """Holds one rollout as the relay saw it, whatever the site reports."""

    rollout_id: str
    assignment_id: str
    side: Side
    cause: Cause
    words: str
    calls: int  # not counting the warm-up
    late_calls: int
    load_seconds: float | None  # None unless the policy became ready for the trial
    wait_seconds: float
    median_latency: float | None
    max_latency: float | None
    ending: Ending | None  # None if the site ended it
    moved: bool  # the policy sent a joint well away from where it started
    robot: str  # a digest of what the policy was told of the robot


@dataclass(frozen=True)
class NoteRecord:
    """Holds one line of a rollout's transcript."""

    rollout_id: str
    assignment_id: str
    side: Side
    call: int  # 0 in the warm-up
    text: str
    input_tokens: int
    output_tokens: int


class Video(NamedTuple):
    """Says where a published video is stored."""

    name: str  # in the URL
    key: str  # in the store
    size: int
    sha256: str


class _Reasoned(Model):
    """Validates the reason for a decision."""

    reason: Line


def checked_reason(reason: str) -> str:
    """Return the reason for a decision as the ledger keeps it, or raise a UserError."""
    return parse(_Reasoned, {'reason': reason}).reason
