"""Picks out the trials of a file or a ledger that bear on some policies, and weighs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.comparison.leads import Leads, scene_leads, score_bounds, unpaired_lead
from rc_ranking.comparison.measures import Measure
from rc_ranking.comparison.reruns import rerun_note
from rc_ranking.errors import ResultsError
from rc_ranking.integrity.outliers import rows_of, screen
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import Results, Rollouts
from rc_ranking.trials import KINDS, Kind, Pair, Scene


@dataclass(frozen=True, eq=False)
class Contest:
    """Holds the evidence about some policies on one measure."""

    policies: tuple[str, ...]
    """As the trials spell them."""
    kind: Kind
    measure: str
    trials: int
    """The scenes that count. Without scenes, the rollouts of each of the first two policies."""
    means: tuple[float, ...] | None
    """Of the recorded scores, for one policy or two."""
    leads: Leads
    notes: tuple[str, ...]


def contest(
    trials: Results | Rollouts,
    policies: Sequence[str],
    measure: Measure,
    embodiment: str | None = None,
    dropped: Sequence[Pair | Scene] = (),
) -> Contest:
    codes = [_one_policy(trials.policy, name) for name in policies]
    if len(set(codes)) < len(codes):
        raise ResultsError(f'name {"two " if len(codes) == 2 else ""}different policies')
    wanted = trials.kind != KINDS.index('practice')
    if embodiment is not None:
        robot = trials.embodiment.find(embodiment)
        if robot is None:
            raise _unknown('embodiment', embodiment, trials.embodiment)
        wanted &= trials.embodiment.codes == robot
    kind, rows, notes = _of_one_kind(trials, codes, wanted)
    if isinstance(trials, Rollouts):
        found = _on_tasks(trials, codes, kind, rows, measure)
    else:
        aside = _set_aside(trials, rows)
        if aside.any():
            notes.append(f'{aside.sum()} of their trials are set aside; `colosseum rank` says why.')
        given_up = [
            trial
            for trial in dropped
            if trial.kind == kind
            and (embodiment is None or name_key(embodiment) == name_key(trial.embodiment or ''))
        ]
        found = _on_scenes(trials, codes, kind, rows[~aside], measure, given_up)
    return replace(found, notes=(*notes, *found.notes, *trials.notes))


def policy_codes(policies: Labels, name: str) -> list[int]:
    """Return the policy of that name, or else every `name@revision`."""
    if (code := policies.find(name)) is not None:
        return [code]
    bare = [name_key(known.rpartition('@')[0]) for known in policies.names]
    return [code for code, key in enumerate(bare) if key and key == name_key(name)]


def _one_policy(policies: Labels, name: str) -> int:
    codes = policy_codes(policies, name)
    if not codes:
        raise _unknown('policy', name, policies)
    if len(codes) > 1:
        revisions = ', '.join(policies.names[code] for code in codes)
        raise ResultsError(f'{name!r} has several revisions, so name one: {revisions}')
    return codes[0]


def _unknown(what: str, name: str, labels: Labels) -> ResultsError:
    known = ', '.join(labels.names[:20]) or 'none'
    return ResultsError(f'there is no {what} {name!r} in these results, which have: {known}')


def _of_one_kind(
    trials: Results | Rollouts, codes: list[int], wanted: Bools
) -> tuple[Kind, Ints, list[str]]:
    """The rows that count. Once all the policies have real trials, no other kind decides."""
    sides = trials.policy.codes.reshape(len(wanted), -1)
    needed = min(2, len(codes), sides.shape[1])
    theirs = wanted & (np.isin(sides, codes).sum(axis=1) >= needed)
    kinds = [set(trials.kind[wanted & (sides == code).any(axis=1)].tolist()) for code in codes]
    real = KINDS.index('real')
    usable = [k for k in set.intersection(*kinds) if k == real or k in trials.kind[theirs]]
    index = min(usable, default=real)
    kind: Kind = KINDS[index]
    notes = [] if kind == 'real' else [f'These are {kind} trials.']
    if others := int((theirs & (trials.kind != index)).sum()):
        notes.append(f'Only {kind} trials count; {others} rows of other kinds are left out.')
    return kind, np.flatnonzero(theirs & (trials.kind == index)), notes


def _set_aside(results: Results, wanted: Ints) -> Bools:
    """Tell which of these rows their boards do not count. No other board is looked at."""
    aside = np.zeros(len(results), dtype=bool)
    for rows in results.board_rows():
        if np.isin(wanted, rows).any():
            part = results.take(rows)
            aside[rows] = rows_of(screen(part)[1], part)
    return aside[wanted]


def _on_scenes(
    results: Results,
    codes: list[int],
    kind: Kind,
    rows: Ints,
    measure: Measure,
    dropped: Sequence[Pair | Scene],
) -> Contest:
    names = tuple(results.policy.names[code] for code in codes)
    theirs = np.isin(results.policy.codes, codes)
    if measure.name == 'preference':
        # A scene's preference may be about some of its sides only, as in a RoboArena session.
        judged = ~np.isnan(results.preference)
        theirs &= judged | ~judged.any(axis=1, keepdims=True)
    met, rows = len(rows), rows[theirs[rows].sum(axis=1) >= min(2, len(codes))]
    used = np.zeros_like(theirs)
    used[rows] = theirs[rows]
    name, by_side = measure.scores(results, used)
    is_policy = (results.policy.codes[rows, :, None] == codes) & theirs[rows, :, None]
    drawn, side = is_policy.any(axis=1), is_policy.argmax(axis=1)
    scores = np.where(drawn, by_side[rows[:, None], side], np.nan)
    rerun = drawn & (results.rerun[rows[:, None], side] == 1)
    # A preference judges all sides at once.
    unknown = (results.rerun[rows] == 1).any(axis=1)[:, None] if name == 'preference' else rerun
    lost, lost_drawn = _dropped_scores(dropped, names, replace(measure, name=name))
    first_tries = np.vstack([np.where(unknown, np.nan, scores), lost])
    leads = scene_leads(*score_bounds(first_tries, np.vstack([drawn, lost_drawn])))

    notes = _scope(results, rows)
    if met > len(rows):
        notes.append(f'Trials whose preference is about others are left out: {met - len(rows)}.')
    if len(codes) > 1 and not all(lead.trials for lead in leads.values()):
        who = 'These two' if len(codes) == 2 else 'Some of these'
        notes.append(f'{who} have not met. `colosseum rank` compares them through others.')
    preferred = np.isin(results.preference[used], (0, 1)).any()
    if len(codes) == 2 and (scores[:, 0] == scores[:, 1]).all() and preferred:
        notes.append(f'Every pair ties on {name}, though not on preference.')
    notes += rerun_note(names, rerun.sum(axis=0).tolist(), len(lost))
    means = tuple(scores.mean(axis=0).tolist()) if len(rows) and len(codes) <= 2 else None
    return Contest(names, kind, name, len(rows), means, leads, tuple(notes))


def _dropped_scores(
    dropped: Sequence[Pair | Scene], names: Sequence[str], measure: Measure
) -> tuple[Floats, Bools]:
    """Return the first tries in dropped trials of these policies, and who was drawn."""
    trials = [{side.policy: measure.first_try(side) for side in t.sides} for t in dropped]
    shape = len(trials), len(names)
    scores = np.array([[t.get(name) for name in names] for t in trials], float).reshape(shape)
    drawn = np.array([[name in t for name in names] for t in trials], bool).reshape(shape)
    theirs = drawn.sum(axis=1) >= min(2, len(names))
    return scores[theirs], drawn[theirs]


def _on_tasks(
    rollouts: Rollouts, codes: list[int], kind: Kind, rows: Ints, measure: Measure
) -> Contest:
    names = tuple(rollouts.policy.names[code] for code in codes)
    task = (rollouts.embodiment.codes + 1) * len(rollouts.task.names) + rollouts.task.codes
    # For each policy, its rows on each task.
    own: list[dict[int, list[int]]] = [{} for _ in codes]
    for row in rows.tolist():
        own[codes.index(rollouts.policy.codes[row])].setdefault(int(task[row]), []).append(row)
    shared = {
        (i, j): [(own[i][key], own[j][key]) for key in sorted(own[i].keys() & own[j].keys())]
        for i, j in permutations(range(len(codes)), 2)
    }
    used = np.zeros(len(task), dtype=bool)
    used[[row for tasks in shared.values() for ours, _ in tasks for row in ours]] = True
    if len(codes) == 1:
        used[rows] = True
    name, scores = measure.scores(rollouts, used)
    known = np.where(rollouts.rerun, np.nan, scores)

    means, waiting = None, 0
    if len(codes) == 1:
        leads = scene_leads(*score_bounds(known[rows, None], used[rows, None]))
        means = (float(scores[rows].mean()),) if len(rows) else None
    else:
        leads = {
            pair: unpaired_lead([(known[ours], known[theirs]) for ours, theirs in tasks])
            for pair, tasks in shared.items()
        }
    count = leads[0, 1].trials
    if len(codes) == 2:
        waiting = len(rows) - 2 * count
        weights = [min(map(len, sides)) for sides in shared[0, 1]]
        by_task = [[scores[side].mean() for side in sides] for sides in shared[0, 1]]
        means = tuple(np.average(by_task, 0, weights).tolist()) if count else None
    reruns = [int(rollouts.rerun[used & (rollouts.policy.codes == code)].sum()) for code in codes]
    notes = _scope(rollouts, np.flatnonzero(used), waiting) + rerun_note(names, reruns, dropped=0)
    return Contest(names, kind, name, count, means, leads, tuple(notes))


def _scope(trials: Results | Rollouts, used: Ints, waiting: int = 0) -> list[str]:
    """What the verdict is about."""
    notes = []
    if len(names := trials.embodiment.take(used).names) > 1:
        notes.append(f'This is the mean over {", ".join(names)}; the order may differ on each.')
    if waiting:
        notes.append(
            f'{waiting} rollouts wait for the other policy to have as many on their task. Until '
            'then they count for less, and not at all on a task that it has not run.'
        )
    tasks = len(trials.task.take(used).names)
    if tasks > 1 or (tasks and waiting):
        notes.append(
            f'This holds only for the tasks that were run so far ({tasks}), each weighted by '
            'its trials. Others may reverse it, so take the tasks in turn.'
        )
    return notes
