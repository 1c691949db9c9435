"""Makes the claims that the numbers alone support. Each gives its clearest evaluations."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist, pvariance

from rc_arena.reports.evidence import MOST_CITATIONS, Claim, Direction, Meeting, against, win_rate
from rc_core.records import Verdict

# For all of one policy's tests of a kind together.
_LEVEL = 0.05
_FEWEST_PAIRS = 10
_FAILURES = {
    'Was stopped for unsafe motion or a collision': Verdict.ZERO.endings,
    'Crashed, hung or sent bad actions': Verdict.FAILED.endings,
}
_LABELS = {'category': 'in the category “{}”', 'lighting': 'in {} light', 'clutter': 'in {} scenes'}
_DIRECTIONS: tuple[Direction, Direction] = 'weakness', 'strength'


def findings(meetings: Sequence[Meeting], beats: Mapping[str, float]) -> list[Claim]:
    """`beats` has the chance of being better than each other policy."""
    if not meetings:
        return []
    claims = (
        *_rating_claims(meetings, beats),
        *_success_claims(meetings),
        *_task_claims(meetings),
        *_failure_claims(meetings),
    )
    found = [claim for claim in claims if claim.evaluations]
    covered = {claim.direction for claim in found}
    for claim in _widest_result_claims(meetings):
        if claim.evaluations and claim.direction not in covered:
            found.append(claim)
    return found


def _rating_claims(meetings: Sequence[Meeting], beats: Mapping[str, float]) -> Iterator[Claim]:
    for direction, word in (('strength', 'above'), ('weakness', 'below')):
        ahead = direction == 'strength'
        chances = beats if ahead else {name: 1 - chance for name, chance in beats.items()}
        settled = [name for name, chance in chances.items() if chance > 1 - _LEVEL / 2]
        nearest = (settled if ahead else settled[::-1])[:3]
        rest = len(settled) - len(nearest)
        names = ', '.join(nearest) + (f' and {rest} more' if rest else '')
        met = against(meetings, settled)
        yield _claim(_DIRECTIONS[ahead], f'Is clearly rated {word} {names}.', met)


def _success_claims(meetings: Sequence[Meeting]) -> Iterator[Claim]:
    """A sign test against one other side of each trial, since its meetings are not independent."""
    from scipy.special import bdtr

    decided = [m for m in meetings if m.own['success'] != m.others[0]['success']]
    its = sum(meeting.own['success'] for meeting in decided)
    theirs = len(decided) - its
    if decided and 2 * bdtr(min(its, theirs), len(decided), 0.5) < _LEVEL:
        rival = 'its opponent' if _only_pairs(meetings) else 'one opponent, taken by chance,'
        text = f'Finished {its:,} tasks that {rival} did not; the reverse, {theirs:,}.'
        yield _claim(_DIRECTIONS[its > theirs], text, decided)


def _task_claims(meetings: Sequence[Meeting]) -> Iterator[Claim]:
    groups: dict[tuple[str, bool], list[Meeting]] = defaultdict(list)
    for meeting in meetings:
        band = ('1 to 3', '4 to 7', '8 to 10')[meeting.evaluation['difficulty'] // 4]
        groups[f'at difficulty {band}', False].append(meeting)
        for key, words in _LABELS.items():
            if label := meeting.evaluation[key]:
                groups[words.format(label), True].append(meeting)
    total, count = sum(m.won for m in meetings), len(meetings)
    most = count - _FEWEST_PAIRS  # so that enough pairs are left to compare with
    tested = {key: group for key, group in groups.items() if _FEWEST_PAIRS <= len(group) <= most}
    unit = 'pairs' if _only_pairs(meetings) else 'trials'
    variance = pvariance([meeting.won for meeting in meetings])
    for (where, labelled), group in sorted(tested.items()):
        size, rate = len(group), win_rate(group)
        elsewhere = (total - rate * size) / (count - size)
        error = math.sqrt(variance * (1 / size + 1 / (count - size)))
        if abs(rate - elsewhere) > error * NormalDist().inv_cdf(1 - _LEVEL / 2 / len(tested)):
            text = (
                f'Wins {"more" if rate > elsewhere else "less"} often {where}: '
                f'{rate:.0%} of {size:,} {unit}, against {elsewhere:.0%} of its others.'
            )
            yield _claim(_DIRECTIONS[rate > elsewhere], text, group, labelled)


def _failure_claims(meetings: Sequence[Meeting]) -> Iterator[Claim]:
    for words, endings in _FAILURES.items():
        ids = [m.evaluation['id'] for m in meetings if m.own['ending'] in endings]
        text = f'{words} in {len(ids):,} of {len(meetings):,} trials.'
        yield Claim('weakness', text, tuple(ids[::-1][:MOST_CITATIONS]))


def _widest_result_claims(meetings: Sequence[Meeting]) -> Iterator[Claim]:
    """So that even a thin report leads to something to watch."""
    for direction, words in zip(_DIRECTIONS, ('defeats', 'wins'), strict=True):
        yield _claim(
            direction,
            f'No pattern is clear yet. These are its widest {words}.',
            (m for m in meetings if m.won != 0.5),
        )


def _only_pairs(meetings: Iterable[Meeting]) -> bool:
    return all(len(meeting.others) == 1 for meeting in meetings)


def _claim(
    direction: Direction, text: str, meetings: Iterable[Meeting], labelled: bool = False
) -> Claim:
    showing = [meeting for meeting in meetings if meeting.shows(direction)][::-1]
    showing.sort(key=lambda meeting: meeting.lead, reverse=direction == 'strength')
    ids = tuple(meeting.evaluation['id'] for meeting in showing[:MOST_CITATIONS])
    return Claim(direction, text, ids, model_labelled=labelled)
