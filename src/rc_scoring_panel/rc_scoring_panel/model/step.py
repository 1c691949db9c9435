"""Describes one step of the operator's work: its words, its page and its buttons."""

from dataclasses import dataclass, field
from enum import Enum, auto

from rc_scoring_panel.model.offers import Offer


class Page(Enum):
    """Names what is shown between a step's words and its button."""

    BLANK = auto()
    NAME = auto()
    CHOOSE = auto()
    TASK = auto()
    SETUP = auto()
    CLOCK = auto()
    EXPLAIN = auto()
    SCORE = auto()
    CHANGE = auto()
    SUBMIT = auto()
    DROP = auto()
    MARK = auto()
    SURFACE = auto()
    SURFACE_BACK = auto()
    UNDO = auto()
    RETRACT = auto()
    STRIKE = auto()
    PREFER = auto()
    SAVE = auto()
    RECALL = auto()
    SHIFT = auto()
    PEDAL = auto()


@dataclass(frozen=True)
class Action:
    """Describes a button: its command, its label, and what keeps it from being pressed."""

    command: str  # one of the console's, or one that only changes the UnsentInput
    label: str
    obstacle: str = ''  # why it cannot be taken now


@dataclass(frozen=True)
class Step:
    """Describes what the operator is to do next."""

    title: str
    hint: str = ''
    action: Action | None = None  # None while there is only waiting to do
    page: Page = Page.BLANK
    side_actions: tuple[Action, ...] = ()
    side: str = ''  # that the page is about
    warning: str = ''


@dataclass
class UnsentInput:
    """Holds what the operator has told the panel, and the panel has not yet told the site."""

    operator: str = ''
    practice: bool = False
    chosen: Offer | None = None
    detour: str = ''  # the side action that led away from the step that is due
    most_sides: int = 0  # how often the next scene can be laid out
    saved_scene: str = ''  # from which the trial that is being drawn is to be laid out
    success: dict[str, bool] = field(default_factory=dict)  # as said with Finish, by rollout id
    pedal: str = ''  # the key that the foot pedal sends
