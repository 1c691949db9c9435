"""Breaks scores down by difficulty, by task category, and for agents against VLAs.

No model is fitted.
"""

from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.integrity.measures import shares_won
from rc_ranking.results import NOISE, Results


@dataclass(frozen=True)
class DifficultyRow:
    """Holds the scores at one difficulty."""

    difficulty: int
    rollouts: int
    success: float | None
    progress: float | None


@dataclass(frozen=True)
class CategoryRow:
    """Holds one policy's scores in one category of task."""

    category: str
    policy: str
    trials: int
    relative_score: float
    """The mean share of a trial's other sides that it beat, with a tie as half. 0.5 if alone."""
    progress: float | None
    success: float | None


@dataclass(frozen=True)
class AgentRow:
    """Holds how one agent fared against VLAs."""

    agent: str | None
    """None for all agents together."""
    pairs: int
    agent_ahead: int
    vla_ahead: int
    tied: int
    advantage: float
    """The agent's progress less the VLA's, with a 95% interval if there are two pairs."""
    low: float | None
    high: float | None


def by_difficulty(results: Results) -> list[DifficultyRow]:
    success, progress = results.successes(), _progress(results)
    table = []
    for rating in range(1, 11):
        rows = results.difficulty == rating
        if rows.any():
            rollouts = int(results.sizes[rows].sum())
            table.append(
                DifficultyRow(rating, rollouts, _mean(success[rows]), _mean(progress[rows]))
            )
    return table


def by_category(results: Results) -> list[CategoryRow]:
    """Score each policy in each category, the best relative score first."""
    present = results.present
    won = shares_won(results)[present]
    progress, success = _progress(results)[present], results.successes()[present]
    cell = (results.category.codes[:, None] * len(results.policies) + results.policy.codes)[present]
    order = np.argsort(cell, kind='stable')
    table = []
    for rows in np.split(order, np.flatnonzero(np.diff(cell[order])) + 1):
        category, policy = divmod(int(cell[rows[0]]), len(results.policies))
        if category >= 0:
            label, name = results.category.names[category], results.policies[policy]
            scores = _mean(progress[rows]), _mean(success[rows])
            share = _mean(won[rows])
            relative = 0.5 if share is None else share
            table.append(CategoryRow(label, name, len(rows), relative, *scores))
    return sorted(table, key=lambda row: (row.category, -row.relative_score))


def agents_against_vlas(results: Results) -> list[AgentRow]:
    """Compare agents with the VLAs that they met, on progress, or else on success."""
    score = results.successes() if np.isnan(results.progress).all() else results.progresses()
    agents, vlas = ((results.agent == kind) & ~np.isnan(score) for kind in (1, 0))
    agents &= vlas.any(axis=1, keepdims=True)
    if not agents.any():
        return []
    # Each trial gives one lead, over the mean of its VLAs.
    of_vlas = np.where(vlas, score, 0).sum(axis=1) / vlas.sum(axis=1).clip(1)
    rows = np.nonzero(agents)[0]
    lead, agent = score[agents] - of_vlas[rows], results.policy.codes[agents]
    lead[np.abs(lead) < NOISE] = 0
    trial = np.unique(rows, return_inverse=True)[1]
    of_all = np.bincount(trial, lead) / np.bincount(trial)
    each = [_agent_row(results.policies[code], lead[agent == code]) for code in np.unique(agent)]
    return [_agent_row(None, of_all), *sorted(each, key=lambda row: -row.advantage)]


def _agent_row(agent: str | None, lead: Floats) -> AgentRow:
    from scipy.special import stdtrit

    mean, low, high = float(lead.mean()), None, None
    if len(lead) > 1:
        margin = float(stdtrit(len(lead) - 1, 0.975) * lead.std(ddof=1) / np.sqrt(len(lead)))
        # However alike these pairs are, this share of all pairs could be unseen and extreme.
        unseen = 1 - 0.025 ** (1 / len(lead))
        low = max(-1.0, mean - max(margin, unseen * (1 + mean)))
        high = min(1.0, mean + max(margin, unseen * (1 - mean)))
    ahead, behind = int((lead > 0).sum()), int((lead < 0).sum())
    return AgentRow(agent, len(lead), ahead, behind, len(lead) - ahead - behind, mean, low, high)


def _progress(results: Results) -> Floats:
    """Return progress, but none for a trial scored on success alone, which would raise the mean."""
    blank = np.isnan(results.progress).all(axis=1, keepdims=True)
    return np.where(blank, np.nan, results.progresses())


def _mean(scores: Floats) -> float | None:
    known = scores[~np.isnan(scores)]
    return float(known.mean()) if len(known) else None
