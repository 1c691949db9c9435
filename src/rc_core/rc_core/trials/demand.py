"""Defines what an arena tells a site that it can be served."""

from enum import Enum
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from rc_core.cards import Card
from rc_core.models import Identifier, Model
from rc_core.trials.fields import Key, Text, none_if_unset
from rc_core.trials.tasks import MAX_TIMEOUT, Task


class Shortage(str, Enum):
    """Says why a site can be served no pair."""

    NONE = ''
    OFFLINE = 'offline'  # too few policies for its robot are connected
    INELIGIBLE = 'ineligible'  # enough are, but the site may not or cannot run them


class CardRequest(Model):
    """Describes one card of a campaign, as its site may know it."""

    campaign: Identifier
    card: Card
    trials: NonNegativeInt
    left: NonNegativeInt
    waiting: Text = ''  # why no trial can be served now


class QuestionProgress(Model):
    """Says how far a lab's question has come, without naming anyone."""

    trials: NonNegativeInt = 0
    remaining: NonNegativeInt = 0  # about so many; 0 if unknown, or if no end is in sight
    stop: bool = False  # it is answered
    due: Task | None = None  # which the next claim must have
    tasks: tuple[Task, ...] = ()
    waiting: Text = ''  # why it cannot be served now
    alone: bool = False  # its trials have one side

    @model_validator(mode='before')
    @classmethod
    def _read_an_unset_task_as_none(cls, data: Any) -> Any:
        return none_if_unset(cls, data, 'due')


class Demand(Model):
    """Says what a site can be served now."""

    pairs: NonNegativeInt
    cards: tuple[CardRequest, ...] = ()
    waiting: Text = ''  # why it is served nothing, if not for want of policies
    expired: Key | Literal[''] = ''  # its assignment that can no longer run, and is not closed
    max_timeout: Annotated[float, Field(ge=0)] = MAX_TIMEOUT  # seconds, for a task of its own
    left_out: Text = ''  # in a single lab, which cameras it lacks for some policies
    shortage: Shortage = Shortage.NONE
    held: NonNegativeInt = 0  # closed trials of its shift, whose policies are not yet named
    question: QuestionProgress | None = None
    load_late: bool = False  # open a rollout only once its scene is set, and not ahead

    @model_validator(mode='before')
    @classmethod
    def _read_an_unset_question_as_none(cls, data: Any) -> Any:
        return none_if_unset(cls, data, 'question')

    @field_validator('max_timeout')
    @classmethod
    def _a_message_may_state_none(cls, seconds: float) -> float:
        return seconds or MAX_TIMEOUT
