"""Flags sites that favour a policy or a side, or score at random. A flag is a reason to look."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.integrity import measures
from rc_ranking.integrity.outliers import FEWEST_PAIRS, LEVEL, Outlier, screen
from rc_ranking.models.methods import MOST_POLICIES
from rc_ranking.results import Results

FlagKind = Literal[
    'favours-policy',
    'wrongs-policy',
    'favours-side',
    'random-scores',
    'random-preferences',
    'selective-drops',
    'selective-reruns',
    'selective-strikes',
    'absent-policy',
    'unrelayed',
]
# What an honest site may show however long it runs.
_SIDE_SHARE = 0.6
_CONTRARY_SHARE = 0.2
_FEWEST_CORRELATED = 20


@dataclass(frozen=True, kw_only=True)
class Flag:
    """Describes one suspicion, with its figures and a sentence for the organiser."""

    kind: FlagKind
    site: str | None = None
    organisation: str | None = None
    policy: str | None = None
    embodiment: str | None = None
    count: int
    """How many trials or sides `observed` rests on."""
    observed: float
    expected: float
    p_value: float
    """Multiplied by the number of tests of its kind."""
    words: str


def audit_scores(results: Results) -> list[Flag]:
    """List the flags of every board that is small enough to be ranked."""
    return [
        replace(flag, embodiment=embodiment)
        for embodiment, _, part in results.by_board()
        if len(part.policies) <= MOST_POLICIES
        for flag in _audit_board(part)
    ]


def excesses(events: Floats, trials: Floats, chance: Floats | float) -> Iterator[tuple[int, float]]:
    """Yield the counts that an exact test finds too high, each with its adjusted p-value."""
    from scipy.special import bdtrc

    # A count too small ever to be significant is no test (Tarone).
    tests = max(1, int((chance**trials < LEVEL).sum()))
    yield from _significant(tests * bdtrc(events - 1, trials.astype(np.int64), chance))


def _significant(p_values: Floats) -> Iterator[tuple[int, float]]:
    for index in np.flatnonzero(p_values < LEVEL).tolist():
        yield index, float(f'{p_values[index]:.2g}')


def _audit_board(results: Results) -> Iterator[Flag]:
    # Organisations come first, or one with many sites could outvote an honest site.
    counted, of_organisations = screen(results)
    unit = results.unit
    rest, of_sites = screen(counted, 'site')
    for outlier in of_organisations:
        there = results.organisation.codes == results.organisation.find(outlier.source)
        sites = results.site.take(np.flatnonzero(there)).names
        advice = (
            f'The board sets these {unit}s aside. Watch their recordings before you exclude more.'
        )
        only = sites[0] if len(sites) == 1 else None
        yield replace(
            _partiality_flag(outlier, unit, advice), organisation=outlier.source, site=only
        )
    flags = [
        replace(
            _partiality_flag(o, unit, 'They still count: watch their recordings.'), site=o.source
        )
        for o in of_sites
    ]
    if rest.site.names:
        flags += [*_favoured_sides(rest), *_random_preferences(rest), *_random_scores(rest)]
    for flag in flags:
        row = np.argmax(results.site.codes == results.site.find(flag.site or ''))
        yield replace(flag, organisation=results.organisation.name(results.organisation.codes[row]))


def _partiality_flag(outlier: Outlier, unit: str, advice: str) -> Flag:
    favours = outlier.observed > outlier.expected
    return Flag(
        kind='favours-policy' if favours else 'wrongs-policy',
        policy=outlier.policy,
        count=outlier.pairs,
        observed=outlier.observed,
        expected=outlier.expected,
        p_value=outlier.p_value,
        words=f'{outlier.policy} does far {"better" if favours else "worse"} at {outlier.source} '
        f'than elsewhere: in {outlier.pairs} {unit}s, {outlier.evidence}. {advice}',
    )


def _count_by_site(results: Results, marked: Bools) -> Floats:
    site = results.site.codes + 1
    return np.bincount(site, marked, len(results.site.names) + 1)[1:].astype(float)


def _first_less_last(values: Floats) -> Floats:
    """Subtract each trial's last known value from its first. 0 where none is known."""
    known, rows = ~np.isnan(values), np.arange(len(values))
    first, last = known.argmax(axis=1), -1 - known[:, ::-1].argmax(axis=1)
    lead: Floats = np.nan_to_num(values[rows, first] - values[rows, last])
    return lead


def _favoured_sides(results: Results) -> Iterator[Flag]:
    """Flag sites that favour the first side or the last. Sides are random, so one is enough."""
    ways = {
        'prefers': _first_less_last(results.preference),
        'scores higher': _first_less_last(measures.scores_of(results)),
    }
    ends = ('side A', 'side B') if results.only_pairs else ('the first side', 'the last side')
    wordings, ahead, not_tied = [], [], []
    for verb, lead in ways.items():
        for side, sign in zip(ends, (1, -1), strict=True):
            wordings.append(f'{verb} {side}')
            ahead.append(_count_by_site(results, sign * lead > 0))
            not_tied.append(_count_by_site(results, lead != 0))
    events, decided = np.concatenate(ahead), np.concatenate(not_tied)
    flagged = set()
    for index, p_value in excesses(events, decided, _SIDE_SHARE):
        case, site = divmod(index, len(results.site.names))
        if site not in flagged:
            flagged.add(site)
            name, share = results.site.names[site], float(events[index] / decided[index])
            yield Flag(
                kind='favours-side',
                site=name,
                count=int(decided[index]),
                observed=round(share, 4),
                expected=0.5,
                p_value=p_value,
                words=f'{name} {wordings[case]} in {share:.0%} of {decided[index]:.0f} '
                f'{results.unit}s that were not tied, though sides are drawn at random. Ask how it '
                'resets the scene.',
            )


def _random_preferences(results: Results) -> Iterator[Flag]:
    scores = np.nan_to_num(measures.scores_of(results))
    preferred = np.where(results.preference == 1, scores, 0).sum(axis=1, keepdims=True)
    passed_over = (results.preference == 0) & (results.preference == 1).any(axis=1, keepdims=True)
    contrary = _count_by_site(results, (passed_over & (scores > preferred)).any(axis=1))
    decided = _count_by_site(results, (passed_over & (scores != preferred)).any(axis=1))
    for site, p_value in excesses(contrary, decided, _CONTRARY_SHARE):
        name, share = results.site.names[site], float(contrary[site] / decided[site])
        yield Flag(
            kind='random-preferences',
            site=name,
            count=int(decided[site]),
            observed=round(share, 4),
            expected=_CONTRARY_SHARE,
            p_value=p_value,
            words=f'{name} prefers the side that it scored lower in {share:.0%} of '
            f'{decided[site]:.0f} {results.unit}s. Ask what its preferences mean.',
        )


def _random_scores(results: Results) -> Iterator[Flag]:
    """Flag sites whose scores follow neither the difficulty nor the policies.

    Both tests must fail, or a site that only misjudges difficulty would be flagged.
    """
    from scipy.special import ndtr

    scores, names = measures.scores_of(results), results.site.names
    if np.isnan(scores[:, 1]).all() or len(names) < 3:
        return
    level, lead = measures.level(results, scores), measures.lead(results, scores)
    site, count = results.site.codes + 1, len(names)
    pairs = _count_by_site(results, ~np.isnan(scores[:, 0])).astype(np.int64)
    own, usual = _correlations(site[level.rows], level.value, level.expected, count)
    # A trial's leads add up to zero, so its last says nothing new.
    free = np.flatnonzero(np.diff(lead.rows) == 0)
    lead_site = site[lead.rows[free]]
    own_lead, usual_lead = _correlations(lead_site, lead.value[free], lead.expected[free], count)
    leads = np.bincount(lead_site, minlength=count + 1)[1:]
    # The sides of a trial share a task, so together they are worth less than as many scores.
    between_sides = (level.residual * level.of_others(level.residual))[level.sides > 1].mean()
    shared = max(0.0, float(between_sides / max(level.residual.var(), 1e-9)))
    worth = np.bincount(site[level.rows], 1 / (1 + (level.sides - 1) * shared), count + 1)[1:]
    z = (np.arctanh(own) - np.arctanh(usual / 2)) * np.sqrt((worth - 3).clip(0))
    z_lead = (np.arctanh(own_lead) - np.arctanh(usual_lead)) * np.sqrt((leads - 3).clip(0))
    elsewhere = pairs.sum() - pairs
    tested = (pairs >= _FEWEST_CORRELATED) & (elsewhere >= FEWEST_PAIRS * _FEWEST_CORRELATED)
    p_values = np.where(tested & (ndtr(z_lead) < LEVEL), tested.sum() * ndtr(z), 1)
    for index, p_value in _significant(p_values):
        yield Flag(
            kind='random-scores',
            site=names[index],
            count=int(pairs[index]),
            observed=round(float(own[index]), 4),
            expected=round(float(usual[index]), 4),
            p_value=p_value,
            words=f'The scores of {names[index]} look random: over {pairs[index]} {results.unit}s '
            f'they correlate {own[index]:.2f} with the policy and the difficulty, against '
            f'{usual[index]:.2f} elsewhere. Compare some with their recordings.',
        )


def _correlations(site: Ints, x: Floats, y: Floats, sites: int) -> tuple[Floats, Floats]:
    """Correlate within each named site, and within all the others. NaN where nothing varies."""

    def summed(values: Floats) -> Floats:
        return np.bincount(site, values, sites + 1).astype(float)

    def centred(values: Floats) -> Floats:
        means = summed(values) / summed(np.ones(len(values))).clip(1)
        deviations: Floats = values - means[site]
        return deviations

    def correlation(xy: Floats, xx: Floats, yy: Floats) -> Floats:
        variances = np.where(xx * yy > 1e-12, xx * yy, np.nan)
        by_site: Floats = xy / np.sqrt(variances)
        return by_site[1:].clip(-0.999, 0.999)

    x, y = centred(x), centred(y)
    own = np.array([summed(x * y), summed(x * x), summed(y * y)])
    others = own.sum(axis=1, keepdims=True) - own
    return correlation(*own), correlation(*others)
