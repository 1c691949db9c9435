"""Audits a ledger for its organiser: rates by site and by policy, and what deserves a look."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.shifts import ShiftEnding, read_endings
from rc_arena.ledger.slips import CorrectedSlip, read_slips
from rc_arena.ledger.store import Ledger
from rc_arena.records import PolicyKey
from rc_arena.results.incidents import Incidents, find_incidents
from rc_arena.results.selective_strikes import selective_strikes
from rc_arena.results.tracks import results_in
from rc_ranking import Flag, audit_scores
from rc_ranking.arrays import Floats
from rc_ranking.boards import why_oversized
from rc_ranking.integrity.flags import FlagKind, excesses

# What an honest policy or site may show however long it runs.
_ABSENT_SHARE = 0.1
_UNRELAYED_SHARE = 0.05
_SELECTIVE_RATIO = 1.5


@dataclass(frozen=True)
class SiteRates:
    """Holds one site's rates of drops, reruns and other incidents."""

    site: str
    organisation: str | None
    trials: int
    dropped: int
    unserved: int
    """Trials that were dropped when the relay could not serve them, outside any outage."""
    lost: int
    """Scenes that were lost midway, and kept the sides that had finished."""
    sides: int
    rerun: int
    finished: int
    unrelayed: int
    """Finished sides for which the relay recorded no run, or a failure."""


@dataclass(frozen=True)
class PolicyRates:
    """Holds one policy's rates of incidents, over the open track."""

    policy: str
    embodiment: str
    pairs: int
    dropped: int
    rerun: int
    absent: int


@dataclass(frozen=True)
class Audit:
    """Holds an audit's flags and rates."""

    flags: tuple[Flag, ...]
    sites: tuple[SiteRates, ...]
    policies: tuple[PolicyRates, ...]
    notes: tuple[str, ...] = ()
    slips: tuple[CorrectedSlip, ...] = ()
    shifts: tuple[ShiftEnding, ...] = ()


def audit_ledger(ledger: Ledger) -> Audit:
    """Names no policy of a card's trial, or of one that is open or held back."""
    conduct = audit_incidents(list(find_incidents(read_ended(ledger), read_rollouts(ledger))))
    results = results_in(ledger)
    reasons = [why_oversized(*board) for board in results.by_board()]
    notes = tuple(f'{reason} Its scores are not audited.' for reason in reasons if reason)
    return replace(
        conduct,
        flags=(*audit_scores(results), *conduct.flags),
        notes=notes,
        slips=tuple(read_slips(ledger)),
        shifts=tuple(read_endings(ledger)),
    )


def audit_incidents(trials: Sequence[Incidents]) -> Audit:
    sites, policies = count_incidents(trials)
    flags = (
        *_selective('selective-drops', trials),
        *_selective('selective-reruns', trials),
        *selective_strikes(trials),
        *_absent(policies),
        *_unrelayed(sites),
    )
    return Audit(flags, sites, policies)


def count_incidents(
    trials: Sequence[Incidents],
) -> tuple[tuple[SiteRates, ...], tuple[PolicyRates, ...]]:
    return _site_rates(trials), _policy_rates(trials)


def _site_rates(trials: Sequence[Incidents]) -> tuple[SiteRates, ...]:
    by_site = defaultdict(list)
    for trial in trials:
        by_site[trial.site].append(trial)
    rates = []
    for site, own in sorted(by_site.items()):
        sides = [side for trial in own for side in trial.sides]
        rates.append(
            SiteRates(
                site=site,
                organisation=own[0].organisation or None,
                trials=len(own),
                dropped=sum(trial.dropped for trial in own),
                unserved=sum(trial.unserved for trial in own),
                lost=sum(any(side.cut_off for side in trial.sides) for trial in own),
                sides=len(sides),
                rerun=sum(side.rerun for side in sides),
                finished=sum(side.finished for side in sides),
                unrelayed=sum(side.unrelayed for side in sides),
            )
        )
    return tuple(rates)


def _policy_rates(trials: Sequence[Incidents]) -> tuple[PolicyRates, ...]:
    events = defaultdict(list)
    for trial in trials:
        for side in trial.sides:
            if side.policy:
                events[trial.embodiment, side.policy].append(
                    (trial.dropped or side.cut_off, side.rerun, side.absent)
                )
    return tuple(
        PolicyRates(policy, embodiment, len(own), *map(sum, zip(*own, strict=True)))
        for (embodiment, policy), own in sorted(events.items())
    )


def _selective(kind: FlagKind, trials: Sequence[Incidents]) -> Iterator[Flag]:
    """Given how often a site does it at all, is too much of it done to one policy?"""
    drops = kind == 'selective-drops'
    seen, hit = Counter[tuple[str, PolicyKey]](), Counter[tuple[str, PolicyKey]]()
    # A broken robot drops the same policies again and again, and that is one event.
    shares: dict[tuple[str, PolicyKey], Floats] = defaultdict(lambda: np.zeros(2))
    for trial in (trial for trial in trials if not trial.redrawn):
        for side in (side for side in trial.sides if side.policy):
            cell = trial.site, (trial.embodiment, side.policy)
            seen[cell] += 1
            hit[cell] += trial.dropped if drops else side.rerun
            if drops:
                shares[cell] += np.array([1, trial.dropped]) / len(trial.sides)
    if not hit.total():
        return
    cells = list(seen)
    counts = np.array([[seen[cell] for cell in cells], [hit[cell] for cell in cells]], dtype=float)

    # A trial is dropped with all its sides, so each has its share in a sum over policies.
    events = np.array([shares[cell] for cell in cells]).T if drops else counts

    def summed(keys: Sequence[object], values: Floats) -> Floats:
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        group = np.array([numbers[key] for key in keys])
        return np.array([np.bincount(group, row)[group] for row in values]).round(6)

    at_site = summed([(site, embodiment) for site, (embodiment, _) in cells], events)
    here, without = counts, at_site - counts
    elsewhere = summed([policy for _, policy in cells], counts) - here
    others = summed([embodiment for _, (embodiment, _) in cells], events) - at_site - elsewhere
    # A policy that upsets the scene everywhere is expected to do so here.
    usual = (elsewhere[1] + 1) / (elsewhere[0] * (others[1] + 1) / (others[0] + 1) + 1)
    exposure = here[0] * _SELECTIVE_RATIO * usual.clip(1)
    organisations = {trial.site: trial.organisation for trial in trials}
    for index, p_value in excesses(here[1], at_site[1], exposure / (exposure + without[0])):
        site, (embodiment, policy) = cells[index]
        rate, rest = (float(of[1, index] / of[0, index]) for of in (here, without))
        verb, noun = ('dropped', 'trials') if drops else ('ran again', 'sides')
        yield Flag(
            kind=kind,
            site=site,
            organisation=organisations[site] or None,
            policy=policy,
            embodiment=embodiment,
            count=seen[cells[index]],
            observed=round(rate, 4),
            expected=round(rest, 4),
            p_value=p_value,
            words=f'{site} {verb} {rate:.0%} of its {seen[cells[index]]} {noun} with {policy}, '
            f'and {rest:.0%} of its others. It may know the policy by sight: watch how those '
            'attempts were going.',
        )


def _absent(policies: Sequence[PolicyRates]) -> Iterator[Flag]:
    absent, pairs = np.array([(p.absent, p.pairs) for p in policies], dtype=float).reshape(-1, 2).T
    for index, p_value in excesses(absent, pairs, _ABSENT_SHARE):
        rates = policies[index]
        share = rates.absent / rates.pairs
        yield Flag(
            kind='absent-policy',
            policy=rates.policy,
            embodiment=rates.embodiment,
            count=rates.pairs,
            observed=round(share, 4),
            expected=_ABSENT_SHARE,
            p_value=p_value,
            words=f'{rates.policy} was offline, or failed before it saw the task, in {share:.0%} '
            f"of its {rates.pairs} trials. That wastes sites' time: ask its team, or hold it.",
        )


def _unrelayed(sites: Sequence[SiteRates]) -> Iterator[Flag]:
    counts = np.array([(site.unrelayed, site.finished) for site in sites], dtype=float)
    unrelayed, finished = counts.reshape(-1, 2).T
    for index, p_value in excesses(unrelayed, finished, _UNRELAYED_SHARE):
        rates = sites[index]
        share = rates.unrelayed / rates.finished
        yield Flag(
            kind='unrelayed',
            site=rates.site,
            organisation=rates.organisation,
            count=rates.finished,
            observed=round(share, 4),
            expected=_UNRELAYED_SHARE,
            p_value=p_value,
            words=f'{rates.site} reported {rates.finished} finished sides, and the relay has no '
            f'record of a policy running, or has one of it failing, in {share:.0%} of them. '
            'Ask for the recordings.',
        )
