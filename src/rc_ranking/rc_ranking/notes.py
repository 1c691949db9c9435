"""Writes what a board says about itself, in plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rc_ranking.integrity.outliers import Outlier
from rc_ranking.meetings import Meetings
from rc_ranking.models.estimate import Estimate
from rc_ranking.models.methods import DCR_METHODS, WINNER_METHODS
from rc_ranking.rating import Rating
from rc_ranking.results import Results, places
from rc_ranking.trials import Kind

_THIN_TRIALS = 30
_SEPARATED = 0.975
_DISAGREEMENT_LEVEL = 0.05
_NOTABLE_WIDENING = 0.2
_NAMES_SHOWN = 8
_FEWEST_CONTRARY = 5


def how_ranked(
    results: Results, kind: Kind, asked: str, used: str, progress_term: bool
) -> Iterator[str]:
    if kind != 'real':
        yield f'These are {kind} trials, kept apart from any ranking of real ones.'
    success = results.successes()
    unscored = int(np.isnan(success[:, 0]).sum())
    has_progress = not np.isnan(results.progress).all()
    unjudged = int(np.isnan(results.preference).all(axis=1).sum())
    unit, alone = results.unit, results.sizes == 1
    if used != asked and alone.all():
        yield f'No two rollouts share a scene, so this is {used} in place of {asked}.'
    elif used != asked:
        lack = 'There are only' if unscored == len(results) else f'{unscored} {unit}s have only'
        yield f'{lack} preferences, so this is Bradley-Terry-Davidson (btd) in place of {asked}.'
    elif used == 'dcr-graded':
        scores = 'progress and success' if has_progress else 'success, as there is no progress'
        ties = ', and from preferences where scores tie' if unjudged < len(results) else ''
        yield f'Ranked from {scores}{ties}.'
        if unscored:
            yield f'Some {unit}s have a preference but no score ({unscored} of {len(results)}).'
        blank = int((np.isnan(results.progress) & (success == 0)).sum())
        if has_progress and blank:
            yield f'A failure without its progress counts as a failure alone ({blank} in all).'
    elif used == 'dcr':
        meaning = ', taken as full progress' if np.isnan(results.success).all() else ''
        yield f'Ranked from success alone{meaning}.'
        if unscored:
            yield f'{unscored} {unit}s have only a preference, which dcr cannot use.'
    elif used == 'progress':
        partial = np.isnan(results.progresses()[results.present]).any()
        mean = 'success rate, as progress is missing' if partial else 'mean progress'
        yield f'Ranked by {mean}, with no allowance for tasks or opponents.'
    else:
        scores = 'progress' if has_progress else 'success'
        if unjudged == len(results):
            source = f'the higher {scores} in each {unit}'
        elif unjudged:
            source = f'preferences (the higher {scores} in {unjudged} {unit}s)'
        else:
            source = 'preferences'
        term = ', with the progress term' if progress_term and has_progress else ''
        yield f'Ranked from {source}{term}.'
        if alone.any():
            yield f'{used} cannot use a rollout that ran alone ({alone.sum()} in all).'

    if used not in WINNER_METHODS and (untied := int((alone & (results.task.codes < 0)).sum())):
        yield (
            'Rollouts with neither a shared scene nor a task are taken to have had equally hard '
            f'tasks, on average ({untied} in all).'
        )
    if used in DCR_METHODS:
        if np.isnan(results.difficulty).all():
            yield 'No difficulty is rated, so all tasks share one prior.'
        if not (success == 1).any():
            yield 'No rollout succeeded, so success alone cannot order these policies.'
        elif not (success == 0).any():
            yield 'Every rollout succeeded, so success alone cannot order these policies.'
        if unfinished := int(((success == 0) & (results.progress == 1)).sum()):
            yield f'Full progress without success counts as a failure ({unfinished} in all).'


def contrary_preferences(results: Results) -> Iterator[str]:
    """An operator may prefer the side that scored less, but seldom does."""
    unjudged = replace(results, preference=np.full_like(results.preference, np.nan))
    by_score = Meetings.of(unjudged)
    first, second = results.preference[by_score.rows[:, None], by_score.sides].T
    agreement = (first - second) * (by_score.outcome - 0.5)
    contrary = np.unique(by_score.rows[agreement < 0]).tolist()
    agreeing = np.setdiff1d(by_score.rows[agreement > 0], contrary)
    if len(contrary) >= max(_FEWEST_CONTRARY, len(agreeing) / 2):
        sides = 'A and B' if results.only_pairs else 'the sides'
        yield (
            f'In {len(contrary)} {results.unit}s the side that scored less is preferred, so check '
            f'whether {sides} are swapped: {places(contrary, results.place)}.'
        )


def counted(results: Results) -> str:
    """Say how many trials there are, and unless all are pairs or single, how many rollouts."""
    if (results.sizes == 1).all():
        return '1 rollout' if len(results) == 1 else f'{len(results):,} rollouts'
    trials = f'1 {results.unit}' if len(results) == 1 else f'{len(results):,} {results.unit}s'
    return trials if results.only_pairs else f'{trials} of {results.sizes.sum():,} rollouts'


def thin_evidence(results: Results, ratings: Sequence[Rating]) -> str | None:
    thin = [rating.policy for rating in ratings if rating.trials < _THIN_TRIALS]
    if not thin:
        return None
    who = 'every policy' if len(thin) == len(ratings) else _listed(thin)
    return f'Thin evidence: {counted(results)}, with fewer than {_THIN_TRIALS} trials for {who}.'


def how_sure(results: Results, estimate: Estimate, ratings: Sequence[Rating]) -> Iterator[str]:
    if thin := thin_evidence(results, ratings):
        yield thin
    if len(ratings) == 1:
        yield 'There is only one policy, so its rating compares it with nothing.'
    groups = [
        [rating for rating in ratings if rating.group == number]
        for number in sorted({rating.group for rating in ratings})
    ]
    if len(groups) > 1:
        members = [f'[{_listed([rating.policy for rating in group])}]' for group in groups]
        yield (
            'These groups are not connected by any result that this method uses, so their '
            f'ratings cannot be compared: {_listed(members)}.'
        )
    runs = [run for group in groups for run in _unseparated(group)]
    if runs and len(runs[0]) == len(ratings) > 2:
        yield 'The data cannot separate any policy from the next: read the rank ranges.'
    else:
        for run in runs:
            yield (
                f'The data cannot separate {run[0]} from {run[1]}.'
                if len(run) == 2
                else f'The data cannot separate any of these from the next: {_listed(run)}.'
            )
    if estimate.site_covariance is not None:
        from_sites, in_all = np.trace(estimate.site_covariance), np.trace(estimate.covariance)
        if from_sites > _NOTABLE_WIDENING * in_all:
            yield "The intervals are widened, as the policies' standing varies between sites."
    if mixing := estimate.convergence:
        verdict = 'converged' if mixing.converged else 'did NOT converge, so do not rely on it'
        yield (
            f'NUTS {verdict}: R-hat at most {mixing.r_hat:.3f}, at least '
            f'{mixing.effective_draws:.0f} effective draws, {mixing.divergences} divergences.'
        )


def organisations(
    set_aside: Sequence[Outlier], ratings: Sequence[Rating], unit: str
) -> Iterator[str]:
    for outlier in set_aside[:_NAMES_SHOWN]:
        yield (
            f'{outlier.pairs} {unit}s of {outlier.policy} from {outlier.source} are set aside, as '
            f"far out of line with other organisations': {outlier.evidence}."
        )
    if more := set_aside[_NAMES_SHOWN:]:
        cases = _listed([f'{outlier.policy} from {outlier.source}' for outlier in more])
        yield f'So are {sum(outlier.pairs for outlier in more)} more: of {cases}.'
    alone, moved = [], []
    for place, rating in enumerate(ratings, 1):
        if (on := rating.reliance) and on.rank_without:
            moved.append(
                f'{rating.policy} ({place}, but {on.rank_without} without {on.depends_on})'
            )
        elif on and on.depends_on:
            alone.append(rating.policy)
    if moved:
        yield f'These ranks depend on one organisation: {_listed(moved)}.'
    if alone:
        who = 'each policy' if len(alone) == len(ratings) else f'each of these: {_listed(alone)}'
        yield f'Only one organisation has run {who}.'


def disagreement(
    results: Results, graded: Estimate, plain: Estimate, chance: float
) -> tuple[bool, list[str]]:
    """Whether progress and success order the policies differently beyond chance, and in words."""
    if len(np.unique(np.nan_to_num(results.successes()[results.present]))) < 2:
        return False, []
    gap = graded.mean - plain.mean
    ranks = [np.argsort(np.argsort(-fit.mean.round(5), kind='stable')) for fit in (graded, plain)]
    moved = np.flatnonzero(ranks[0] != ranks[1])
    if chance >= _DISAGREEMENT_LEVEL:
        within_chance = 'dcr orders the policies differently, but by no more than chance explains.'
        return False, [within_chance] if len(moved) else []
    p_value = 'p < 0.001' if chance < 0.001 else f'p = {chance:.3f}'
    if not len(moved):
        return False, [f'dcr gives the same order, but different gaps ({p_value}).']
    gap_in_errors = np.abs(gap / np.sqrt(np.diag(plain.covariance)))
    worst = moved[gap_in_errors[moved].argmax()]
    by = 'with preferences' if np.isnan(results.progress).all() else 'by progress'
    return True, [
        f'dcr-graded and dcr disagree ({p_value}): {graded.policies[worst]} is number '
        f'{ranks[0][worst] + 1} {by} and number {ranks[1][worst] + 1} by success. '
        'If only finishing matters, go by dcr.'
    ]


def _unseparated(group: Sequence[Rating]) -> list[list[str]]:
    """Runs of policies in which none is clearly better than the next."""
    runs = [[group[0].policy]]
    for above, below in pairwise(group):
        if above.beats[below.policy] >= _SEPARATED:
            runs.append([])
        runs[-1].append(below.policy)
    return [run for run in runs if len(run) > 1]


def _listed(names: Sequence[str]) -> str:
    more = f' and {len(names) - _NAMES_SHOWN} more' if len(names) > _NAMES_SHOWN else ''
    return ', '.join(names[:_NAMES_SHOWN]) + more
