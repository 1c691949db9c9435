"""Chooses the trials that a summary is about: those of one robot and one kind."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rc_arena.summary.runs import Run, runs_of
from rc_arena.summary.wording import count
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_ranking import KINDS, Answer, CardRollouts, Kind, Question, Results, Scene, ask
from rc_ranking.arrays import Bools
from rc_ranking.comparison.contest import Contest, one_policy
from rc_ranking.comparison.question import MOST_POLICIES, Asks
from rc_ranking.integrity.outliers import rows_of, screen
from rc_ranking.labels import Labels, name_key


@dataclass(frozen=True)
class Choice:
    """Holds what the reader asks for. Whatever is blank gets its default."""

    policies: tuple[str, ...] = ()
    baseline: str | None = None
    embodiment: str | None = None
    kind: Kind | None = None
    measure: str | None = None
    time_limit: float | None = None
    margin: float | None = None
    # The rest is for a ledger.
    track: str | None = None
    question: int | None = None
    all_trials: bool = False

    @property
    def asks_anew(self) -> bool:
        """Tell whether it is about something else than a ledger's question."""
        return any([self.all_trials, self.policies, self.measure, self.time_limit, self.margin])


@dataclass(frozen=True)
class Subject:
    """Holds the rollouts that a summary is about, and the way to their verdict."""

    runs: Sequence[Run]
    answer: Callable[[], tuple[Answer, Contest]]
    baseline: str | None
    time_limit: float | None
    question: int | None = None  # the number of the ledger's question
    left_out: tuple[str, ...] = ()  # a sentence for each group of rollouts that it is not about


def subject_of_file(trials: Results | CardRollouts, choice: Choice) -> Subject:
    if choice.track or choice.question:
        raise UserError("--track and --question are for an arena's ledger, and not for a file")
    runs = runs_of(trials)
    chosen = of_one_board(narrowed(runs, choice))
    keys = [trials.place(row) for row in range(len(trials.kind))]
    return replace(subject_of(chosen, trials, keys, choice), left_out=left_out(runs, chosen))


def narrowed(runs: Sequence[Run], choice: Choice) -> list[Run]:
    """Keep the chosen robot, kind and policies. Practice never counts."""
    runs = [run for run in runs if run.kind != 'practice']
    if not runs:
        raise UserError('there are no scored trials to report on, practice apart')
    if choice.embodiment:
        robots = sorted({run.embodiment for run in runs if run.embodiment})
        wanted = [robot for robot in robots if name_key(robot) == name_key(choice.embodiment)]
        if not wanted:
            raise UserError(unknown('embodiment', choice.embodiment, robots))
        runs = [run for run in runs if run.embodiment in wanted]
    if choice.kind and not (runs := [run for run in runs if run.kind == choice.kind]):
        raise UserError(f'there are no {choice.kind} trials to report on')
    if choice.policies:
        named = find_policies(runs, [*choice.policies, *filter(None, [choice.baseline])])
        runs = [run for run in runs if run.policy in named]
    return runs


def of_one_board(runs: Sequence[Run]) -> list[Run]:
    """Keep one robot and one kind: real if there is any, and then the robot with the most."""
    sizes = Counter((run.embodiment, run.kind) for run in runs)
    board = min(sizes, key=lambda board: (KINDS.index(board[1]), -sizes[board]))
    return [run for run in runs if (run.embodiment, run.kind) == board]


def find_policies(runs: Iterable[Run], names: Iterable[str]) -> list[str]:
    """Return each policy's full name, once."""
    known = Labels.of({run.policy for run in runs})
    return list(dict.fromkeys(known.names[one_policy(known, name)] for name in names))


def left_out(runs: Sequence[Run], chosen: Sequence[Run]) -> tuple[str, ...]:
    board = chosen[0].embodiment, chosen[0].kind
    sizes = Counter((run.embodiment, run.kind) for run in runs)
    sizes[board] -= len(chosen)
    return tuple(
        count(size, f'{"other " * ((robot, kind) == board)}{kind} rollout')
        + (f' on {robot}' if robot else '')
        for (robot, kind), size in sizes.most_common()
        if size
    )


def subject_of(
    runs: Sequence[Run],
    trials: Results | CardRollouts,
    keys: Sequence[str],
    choice: Choice,
    dropped: Sequence[Scene] = (),
) -> Subject:
    """Ask of one board's rollouts what `compare` would. `keys` has `Run.trial` for each row."""
    robot, kind = runs[0].embodiment, runs[0].kind
    code = trials.embodiment.find(robot) if robot else -1
    on_board = (trials.embodiment.codes == code) & (trials.kind == KINDS.index(kind))
    if isinstance(trials, Results):
        aside = {keys[row] for row in _set_aside(trials, on_board)}
        runs = [run for run in runs if run.trial not in aside]
    elif old := int((trials.superseded & on_board).sum()):
        note = f'Rollouts on a superseded version of a card, which count as a task apart: {old}.'
        trials = replace(trials, notes=(*trials.notes, note))
    baseline = find_policies(runs, [choice.baseline])[0] if choice.baseline else None
    most_run = Counter(run.policy for run in runs).most_common(MOST_POLICIES)
    policies = find_policies(runs, choice.policies) or sorted(dict(most_run), key=name_key)
    if baseline:
        policies = [*(policy for policy in policies if policy != baseline), baseline]
    elif len(choice.policies) == 2:
        baseline = policies[-1]
    asks: Asks = 'best' if len(policies) > 2 else 'better' if len(policies) == 2 else 'rate'
    question = Question(asks, tuple(policies), choice.margin or 0)
    # `ask` leaves practice out, and would pool the robots.
    own = replace(trials, kind=np.where(on_board, trials.kind, KINDS.index('practice')))

    def answer() -> tuple[Answer, Contest]:
        given_up = [scene for scene in dropped if scene.embodiment == robot]
        measure, limit = choice.measure, choice.time_limit
        return ask(own, question, measure=measure, time_limit=limit, dropped=given_up)

    runs = [run for run in runs if run.policy in question.policies]
    return Subject(runs, answer, baseline, choice.time_limit)


def _set_aside(results: Results, on_board: Bools) -> list[int]:
    rows = np.flatnonzero(on_board)
    board = results.take(rows)
    return list(rows[rows_of(screen(board)[1], board)])
