"""Defines a site, and the task that it claims a trial for."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, field_validator, model_validator

from rc_core.cards import MAX_CONDITIONS, Card
from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model
from rc_core.start_pose import WithStartPose, full_pose
from rc_core.trials.fields import Key

OPEN_TRACK, FINE_TUNE_TRACK = 'open', 'fine-tune'
MAX_TIMEOUT = 600.0  # seconds, in the open track
DEFAULT_TIMEOUT_STEPS = 800  # the paper's budget. A longer timeout must be given in seconds


class Site(Model):
    """Describes a site, as it introduces itself to the arena."""

    name: Identifier
    journal_id: Key
    embodiment: Identifier
    cameras: Annotated[tuple[Identifier, ...], Field(max_length=8)]
    simulated: bool
    no_hands: bool = False  # it cannot run poses


class Task(WithStartPose):
    """Holds the operator's own task, in the open track; or a card's, which has no difficulty.

    A site settles its timeout and its start pose before the draw. A task from a v1 ledger or
    journal has neither `timeout` nor `home`: it goes by its steps, from the robot's own home.
    """

    instruction: Line
    difficulty: Annotated[int, Field(ge=0, le=10)]
    conditions: Annotated[tuple[Line, ...], Field(max_length=MAX_CONDITIONS)] = ()
    timeout_steps: Annotated[int, Field(ge=1)] = DEFAULT_TIMEOUT_STEPS
    timeout: Annotated[float, Field(ge=0)] = 0.0  # seconds of motion; 0 if only steps are given
    practice: bool = False
    card: Card | None = None

    @classmethod
    def of_card(cls, card: Card, control_rate: float, practice: bool = False) -> 'Task':
        return cls(
            instruction=card.instruction,
            difficulty=0,
            conditions=card.conditions,
            timeout_steps=card.timeout_steps(control_rate),
            practice=practice,
            card=card,
            timeout=card.timeout,
            home=card.home,
        )

    def settled(self, robot: Embodiment, site_home: Mapping[str, float]) -> 'Task':
        """Return the task with its timeout in both units, and with its start pose in full."""
        rate = robot.control_rate
        steps = round(self.timeout * rate) if self.timeout else self.timeout_steps
        fields = {
            'timeout_steps': max(steps, 1),
            'timeout': self.timeout or steps / rate,
            'home': full_pose(robot, site_home, self.home),
        }
        return self.model_copy(update=fields)

    def check_timeout(self, cap: float) -> None:
        """Raise a UserError if the task may last longer than an arena's cap, in seconds."""
        in_steps_alone = not self.timeout and cap < MAX_TIMEOUT
        if not self.card and (self.timeout > cap or in_steps_alone):
            raise UserError(f'this arena allows a timeout of {cap:g} s at most')

    def check_robot(self, control_rate: float, home: Mapping[str, float]) -> None:
        """Raise a UserError unless a rollout at this rate, from this pose, runs this task."""
        seconds = self.card.timeout if self.card else self.timeout
        if seconds and self.timeout_steps != max(round(seconds * control_rate), 1):
            whose = "its card's" if self.card else f'{seconds:g} s'
            raise UserError(f'the trial was claimed with another timeout than {whose}')
        if self.home and self.home != home:
            raise UserError('the trial was claimed with another start pose')

    @field_validator('card', mode='before')
    @classmethod
    def _a_message_leaves_it_blank(cls, card: object) -> object:
        return None if getattr(card, 'name', None) == '' else card

    @model_validator(mode='after')
    def _suits_its_track(self) -> 'Task':
        if card := self.card:
            own = self.instruction, self.conditions, self.difficulty
            if own != (card.instruction, card.conditions, 0):
                raise ValueError("a card's task has its instruction and conditions, and no more")
            if self.timeout not in (0, card.timeout) or not card.home.items() <= self.home.items():
                raise ValueError("a card's task has its timeout and its start pose")
        elif not self.difficulty:
            raise ValueError('difficulty: choose from 1 to 10')
        elif self.timeout > MAX_TIMEOUT:
            raise ValueError(f'timeout: the open track allows {MAX_TIMEOUT:g} s at most')
        elif not self.timeout and self.timeout_steps > DEFAULT_TIMEOUT_STEPS:
            raise ValueError(
                f'timeout_steps: for more than {DEFAULT_TIMEOUT_STEPS}, give `timeout` in seconds'
            )
        return self
