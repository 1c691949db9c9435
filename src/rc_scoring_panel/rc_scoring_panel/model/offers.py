"""Lists what an idle operator can choose from, and sets out a task or a card for reading."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rc_core.records import Shortage
from rc_core.states import BEFORE_START
from rc_scoring_panel.model.states import (
    Card,
    CardRequest,
    SavedScene,
    Task,
    Trial,
    longest_timeout,
    serves_question,
    task_is_due,
    timeout_of,
)
from rc_scoring_panel.model.status import count, sentence

# The identity of the task that a lab's question has drawn.
DUE = ()


@dataclass(frozen=True)
class Brief:
    """Holds a task or a card, set out for reading."""

    instruction: str = ''
    facts: str = ''
    sections: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each a heading and its lines


@dataclass(frozen=True)
class Offer:
    """Describes one choice: a campaign's card, or a task of the open track."""

    identity: tuple[str, ...]  # stays the same while counts change
    title: str
    detail: str
    brief: Brief
    obstacle: str = ''
    version: str = ''  # of a card
    saved_scene: str = ''
    task: Task | None = field(default=None, compare=False)


def offers(
    trial: Trial, simulated: Task | None, saved: Sequence[SavedScene], practice: bool
) -> list[Offer]:
    """List first what changes least, so that it keeps its key. `simulated` is a simulator's own."""
    found = [_card_offer(request, trial) for request in trial.cards]
    if task_is_due(trial, practice):
        due = _task_offer(trial.question.due, 'Due for the question', trial, practice)
        return [*found, replace(due, identity=DUE)]
    found += [_task_offer(task, 'Listed', trial, practice) for task in trial.listed_tasks]
    listed = {task.instruction for task in trial.listed_tasks}
    # A recent task takes the place of the simulator's with the same instruction.
    others = [(simulated, "The simulator's task")] if simulated else []
    others += [(task, 'Recent') for task in trial.recent_tasks]
    found += {
        task.instruction: _task_offer(task, origin, trial, practice)
        for task, origin in others
        if task.instruction not in listed
    }.values()
    return found + [
        _scene_offer(scene, trial, practice) for scene in saved if not scene.task.card.name
    ]


def open_brief(trial: Trial) -> Brief:
    """Set out the open trial's task. Its set-up and conditions are on the steps' own pages."""
    card = trial.task.card
    if not card.name:
        return Brief(trial.task.instruction)
    if trial.phase in BEFORE_START:
        left = [_left(request) for request in trial.cards if request.card == card]
        return _card_brief(card, left)
    return Brief(card.instruction, sections=(('Success', tuple(card.success)),))


def why_no_trial(trial: Trial, practice: bool) -> str:
    """Say why the arena would draw nothing for a task of the open track."""
    if serves_question(trial, practice):
        waiting = trial.question.waiting
        return waiting and f'The question must wait. {sentence(waiting)}'
    if trial.request.pairs:
        return ''
    if trial.request.waiting:
        return f'{sentence(trial.request.waiting)} Wait, or ask the organiser.'
    if trial.left_out:
        return "No trial is on offer. Name the cameras in the site's config as the policies do."
    if trial.request.shortage == Shortage.INELIGIBLE.value:
        return (
            'No trial is on offer: enough policies are online, but this site may not or cannot '
            'run two of them. `colosseum arena status` says why.'
        )
    return (
        'No trial is on offer: the arena needs two policies online for this robot. '
        'Wait, or ask the organiser to start them.'
    )


def _card_offer(request: CardRequest, trial: Trial) -> Offer:
    card, left = request.card, _left(request)
    # A claim names only the card, and the arena draws for the oldest campaign that still needs it.
    due = (each.campaign for each in trial.cards if each.version == request.version and each.left)
    obstacle = ''
    if not request.left:
        obstacle = 'This card has no trials left. Choose another task.'
    elif (first := next(due)) != request.campaign:
        obstacle = f'The campaign {first} has this card too, and must finish it or end first.'
    elif request.waiting:
        obstacle = (
            f'This card waits for {request.waiting}. Choose another task, or tell the organiser.'
        )
    return Offer(
        (request.campaign, request.version),
        card.instruction,
        f'Card{", waiting" if request.waiting else ""} · {left}',
        _card_brief(card, [left]),
        obstacle,
        version=request.version,
    )


def _card_brief(card: Card, left: Sequence[str]) -> Brief:
    facts = [f'Card {card.name}', card.site, f'{card.timeout:g} s of motion', *left]
    if card.home:
        facts.append('own start pose')
    sections = ('Objects', tuple(card.objects)), ('Success', tuple(card.success))
    return Brief(card.instruction, '  ·  '.join(facts), sections)


def _left(request: CardRequest) -> str:
    return f'{request.left} of {count(request.trials, "trial")} left in {request.campaign}'


def _scene_offer(scene: SavedScene, trial: Trial, practice: bool) -> Offer:
    offer = _task_offer(scene.task, '', trial, practice)
    detail = f'Saved scene · {scene.date} · {" ".join(offer.title.split())}'
    identity = scene.date, scene.name
    return replace(
        offer, identity=identity, title=scene.name, detail=detail, saved_scene=scene.name
    )


def _task_offer(task: Task, origin: str, trial: Trial, practice: bool) -> Offer:
    conditions = tuple(task.conditions)
    scoring = count(len(conditions), 'condition') if conditions else 'scored 0 to 100'
    seconds = timeout_of(task, trial)
    detail = f'{origin} · difficulty {task.difficulty} · {scoring} · {seconds:.0f} s'
    if task.home:
        detail += ' · own start pose'
    obstacle = why_no_trial(trial, practice)
    if seconds > (cap := longest_timeout(trial)):
        obstacle = f'This arena allows a timeout of {cap:g} s at most. Press E to edit the task.'
    sections = (('Progress', conditions),) if conditions else ()
    brief = Brief(task.instruction, sections=sections)
    identity = (task.instruction,)
    return Offer(identity, task.instruction, detail, brief, obstacle, task=task)


def campaigns_line(trial: Trial) -> str:
    if not trial.cards:
        return ''
    left = sum(request.left for request in trial.cards)
    trials = sum(request.trials for request in trial.cards)
    return f'{count(len(trial.cards), "card")}: {left} of {count(trials, "trial")} left.'
