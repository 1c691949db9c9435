"""How far one organisation can move a policy, what the defence costs, and what the audit finds."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

# Before NumPy loads, so that CPU times are those of one thread.
os.environ['OPENBLAS_NUM_THREADS'] = os.environ['OMP_NUM_THREADS'] = '1'

import click
import numpy as np

from bench.cheats import doctored, pairs_of, with_organisations
from bench.ranking.common import Settings, abilities, show, simulate, timed, with_error
from bench.ranking.real import real_pairs
from bench.ranking.scenes import drawn_scenes, quick_state
from rc_arena.results.audit import audit_incidents
from rc_arena.results.incidents import Incidents, SideIncidents
from rc_ranking import (
    Board,
    Flag,
    MatchState,
    Results,
    audit_scores,
    draw_pair,
    fit,
    rank,
    read_results,
)
from rc_ranking.analysis.simulation import MODEL_WRONG, NO_FLAWS, SimulatedArena
from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.integrity.outliers import screen
from rc_ranking.labels import Labels
from rc_ranking.models.estimate import CENTRE, POINTS_PER_LOGIT

Rng = np.random.Generator
HONEST = replace(MODEL_WRONG, careless_sites=0)
MIDDLING = 'policy_4'  # the fifth best of eight
CHEATS = ('cheat', 'ally')
ERRORS = ['ranks moved, unprotected', 'protected', 'flagged %', 'honest sites flagged %']


def carry(settings: Settings) -> None:
    """Default method and matchmaking; one organisation with 15% always favours one policy."""
    runs = defaultdict(list)
    for rng in settings.rngs('carry', 80):
        arena = SimulatedArena(np.sort(abilities(rng)), 1600, rng, flaws=HONEST)
        seed = rng.integers(2**32)
        both = (_matched(arena, seed, protected) for protected in (False, True))
        for bare, guarded in zip(*both, strict=True):
            moves = [
                abs(_place(board) - _place(rank(_bare(honest))[0]))
                for honest, _, board in (bare, guarded)
            ]
            runs[len(guarded[1])].append([*moves, *_caught(guarded[1], MIDDLING)])
    show(['pairs', *ERRORS], [[pairs, *_summary(run)] for pairs, run in runs.items()])


def _matched(
    arena: SimulatedArena, seed: int, protected: bool
) -> Iterator[tuple[Results, Results, Board]]:
    """The honest scores, the doctored ones and their board, as draws follow the boards."""
    rng, state = np.random.default_rng(seed), MatchState()
    sides: list[list[int]] = []
    for size in (50, 100, 200, 400, 600, 800, 1200, 1600):
        unseen: list[tuple[str, str]] = []
        while len(sides) < size:
            unseen.append(draw_pair(state, arena.policies, unseen, rng))
            sides.append([arena.policies.index(name) for name in unseen[-1]])
        honest, results = _favouring(arena, seed + 1, np.array(sides))
        (board,) = rank(results if protected else _bare(results))
        state = MatchState.from_results(board.counted, board.estimate)
        if size in (200, 400, 800, 1600):
            yield honest, results, board


def scenes(settings: Settings) -> None:
    """As `carry`, on its arenas and at its numbers of rollouts, but with scenes of up to eight."""
    runs = defaultdict(list)
    sizes = 400, 800, 3200
    for rng in settings.rngs('carry', 80):
        arena = SimulatedArena(np.sort(abilities(rng)), 1600, rng, flaws=HONEST, sides=8)
        scored = partial(_favouring, arena, rng.integers(2**32))
        learn = partial(_learn, scored)
        tables = drawn_scenes(arena.policies, learn, sizes, rng, cost=lambda sides: sides)
        for size, sides in zip(sizes, tables, strict=True):
            runs[size].append(_outcome(*scored(sides), MIDDLING))
    show(['rollouts', *ERRORS], [[size, *_summary(run)] for size, run in runs.items()])


def _favouring(arena: SimulatedArena, seed: int, sides: Ints) -> tuple[Results, Results]:
    """The honest scores, and those where 15% of the trials favour one policy."""
    honest = with_organisations(arena.run(sides), np.random.default_rng(seed), cheat=0.15)
    return honest, doctored(honest, pairs_of(honest, 'cheat'), MIDDLING)


def _learn(scored: Callable[[Ints], tuple[Results, Results]], sides: Ints) -> MatchState:
    return quick_state(screen(scored(sides)[1])[0])


def subtle(settings: Settings) -> None:
    """Other cheats, in round robins."""
    runs = defaultdict(list)
    for pairs, arenas in ((600, 60), (3200, 30)):
        for rng in settings.rngs(f'subtle {pairs}', arenas):
            base = simulate(np.sort(abilities(rng)), pairs, rng, flaws=HONEST)
            for name, honest, results in _cheats(base, rng):
                runs[name, pairs].append(_outcome(honest, results, MIDDLING))
    order = list(dict.fromkeys(name for name, _ in runs))
    cases = sorted(runs, key=lambda case: order.index(case[0]))
    show(['cheat', 'pairs', *ERRORS], [[*case, *_summary(runs[case])] for case in cases])


def _cheats(base: Results, rng: Rng) -> Iterator[tuple[str, Results, Results]]:
    honest = with_organisations(base, rng, cheat=0.15)
    theirs, luck = pairs_of(honest, 'cheat'), rng.random(len(base))
    doctor = partial(doctored, honest, policy=MIDDLING)
    yield 'always', honest, doctor(theirs)
    yield 'half the time', honest, doctor(theirs & (luck < 0.5))
    yield 'a quarter of the time', honest, doctor(theirs & (luck < 0.25))
    yield 'raises both sides', honest, doctor(theirs, opponent=1, preferred=None)
    yield 'preferences only', honest, doctor(theirs, own=None, opponent=None)
    yield 'sinks a rival', honest, doctor(theirs, own=0, opponent=1, preferred=False)
    yield 'hides in random scores', honest, doctored(_random(honest, theirs, rng), theirs, MIDDLING)
    for name, shares in (
        ('split over two', {'cheat': 0.075, 'ally': 0.075}),
        ('has 60% of all pairs', {'cheat': 0.6}),
    ):
        honest = with_organisations(base, rng, **shares)
        yield name, honest, doctored(honest, pairs_of(honest, *CHEATS), MIDDLING)


def real(settings: Settings) -> None:
    """RoboArena's pairs, each site an organisation; each in turn favours each middling policy."""
    if not (path := real_pairs()):
        return
    honest = read_results(path)
    honest = replace(honest, organisation=honest.site)
    click.echo(f'Flags on the pairs as they are: {len(audit_scores(honest))}\n')
    runs = []
    for site in honest.site.names:
        names = ['cheat' if name == site else name for name in honest.site.names]
        renamed = Labels.merging(honest.site.codes, names)
        part = replace(honest, site=renamed, organisation=renamed)
        for rating in rank(_bare(honest))[0].ratings[2:6]:
            results = doctored(part, pairs_of(part, 'cheat'), rating.policy)
            runs.append(_outcome(part, results, rating.policy))
    show(['cases', *ERRORS], [[len(runs), *_summary(runs)]])


def honest(settings: Settings) -> None:
    """Arenas without a cheat. Each pair of figures is unprotected / protected."""
    rows = []
    for name, flaws, sites, pairs, arenas in (
        ('model holds', NO_FLAWS, 124, 1600, 60),
        ('model wrong', HONEST, 124, 1600, 60),
        ('model wrong', HONEST, 8, 1600, 60),
        ('severity 1.5', replace(HONEST, site_severity=1.5), 8, 1600, 60),
        ('skill by site 0.6', replace(HONEST, skill_by_site=0.6), 8, 1600, 60),
        ('model wrong', HONEST, 124, 20_000, 20),
        ('severity 1.5', replace(HONEST, site_severity=1.5), 124, 20_000, 20),
        ('skill by site 0.6', replace(HONEST, skill_by_site=0.6), 124, 20_000, 20),
    ):
        runs = []
        for rng in settings.rngs(f'honest {name} {sites} {pairs}', arenas):
            ability = abilities(rng)
            results = simulate(ability, pairs, rng, flaws=flaws, sites=sites)
            results = replace(results, organisation=results.site)
            counted, set_aside = screen(results)
            bare = _truthfulness(rank(_bare(results))[0], ability)
            guarded = _truthfulness(rank(results)[0], ability) if set_aside else bare
            flagged = _flagged(results, audit_scores(results))
            runs.append([*bare, *guarded, 1 - len(counted) / pairs, flagged])
        cells = [with_error(column) for column in np.transpose(runs)[:4]]
        both = [f'{cells[index]} / {cells[index + 2]}' for index in (0, 1)]
        rest = [with_error(column, digits=2) for column in np.transpose(runs)[4:]]
        rows.append([name, sites, pairs, *both, *rest])
    headers = ['in true order %', 'intervals cover %', 'pairs set aside %', 'sites flagged %']
    show(['arena', 'sites', 'pairs', *headers], rows)


def _truthfulness(board: Board, ability: Floats) -> tuple[float, float]:
    ratings = sorted(board.ratings, key=lambda rating: rating.policy)
    rating, low, high = np.transpose([(r.rating, r.low, r.high) for r in ratings])
    truth = CENTRE + POINTS_PER_LOGIT * (ability - ability.mean())
    agree = np.subtract.outer(rating, rating) * np.subtract.outer(truth, truth) > 0
    return agree[np.triu_indices(len(truth), 1)].mean(), ((low <= truth) & (truth <= high)).mean()


def audit(settings: Settings) -> None:
    """How often a site with so many of 3,000 pairs is flagged for what it does, in percent."""
    found = defaultdict(list)
    sizes = 30, 100, 300
    for size in sizes:
        for rng in settings.rngs(f'audit {size}', 60):
            base = simulate(abilities(rng), 3000, rng, flaws=HONEST)
            base = with_organisations(base, rng, cheat=size / 3000)
            theirs, coin = pairs_of(base, 'cheat'), rng.random(len(base))
            for name, kind, preference in (
                ('always prefers A', 'favours-side', 1.0),
                (
                    'prefers A half the time, whatever happened',
                    'favours-side',
                    coin.round().clip(base.preference[:, 0]),
                ),
                ('prefers at random', 'random-preferences', coin.round()),
            ):
                results = _preferring_a(base, theirs, preference)
                found[name, size].append(_raised(audit_scores(results), kind))
            flags = audit_scores(_random(base, theirs, rng))
            found['scores at random', size].append(_raised(flags, 'random-scores'))
            flags = audit_incidents(list(_incidents(base, theirs, rng))).flags
            found['drops the pairs that one policy loses', size].append(
                _raised(flags, 'selective-drops')
            )
            found['reruns the sides that it loses', size].append(_raised(flags, 'selective-reruns'))
            found['(honest sites, for either)', size].append(_flagged(base, flags))
    names = dict.fromkeys(name for name, _ in found)
    rows = [[name, *(with_error(found[name, size]) for size in sizes)] for name in names]
    show(['the site', *(f'{size} pairs' for size in sizes)], rows)


def _incidents(results: Results, theirs: Bools, rng: Rng) -> Iterator[Incidents]:
    """Honest sites drop and rerun at rates of their own, around 5%."""
    rates = rng.beta(1, 19, len(results.site.names))[results.site.codes, None]
    mishap = rng.random((len(results), 3)) < rates
    for pair, cheating, (dropped, *reruns) in zip(
        results.pairs(), theirs, mishap.tolist(), strict=True
    ):
        policies = pair.policy_a, pair.policy_b
        losing = [
            cheating and p == MIDDLING and pair.preference == winner
            for p, winner in zip(policies, 'BA', strict=True)
        ]
        sides = tuple(
            SideIncidents(policy, rerun or loses, absent=False, finished=True, unrelayed=False)
            for policy, rerun, loses in zip(policies, reruns, losing, strict=True)
        )
        yield Incidents(pair.site or '', '', 'droid', dropped or any(losing), False, sides)


def strikes(settings: Settings) -> None:
    """How often a site with so many scenes of eight is flagged for what it strikes, in percent."""
    found = defaultdict(list)
    sizes = 30, 100, 300
    for size in sizes:
        for rng in settings.rngs(f'strikes {size}', 200):
            arena = SimulatedArena(np.sort(abilities(rng)), size, rng, flaws=HONEST, sides=8)
            progress = arena.run(np.tile(np.arange(8), (size, 1))).progress
            bad, by_lot = rng.random(size) < 0.2, rng.permuted(progress, axis=1)
            spoilt = np.where(bad[:, None], by_lot, progress)
            picked = (progress[:, 4] < progress.mean(axis=1)) & (rng.random(size) < 0.5)
            for name, scores, struck in (
                ('half of those in which one policy trails', progress, picked),
                ('a fifth, at random', progress, bad),
                ('a fifth, whose scores are random', spoilt, bad),
            ):
                trials = [_scored_scene(*scene) for scene in zip(scores, struck, strict=True)]
                flags = audit_incidents(trials).flags
                found[name, size].append(_raised(flags, 'selective-strikes'))
    names = dict.fromkeys(name for name, _ in found)
    rows = [[name, *(with_error(found[name, size]) for size in sizes)] for name in names]
    show(['the site strikes', *(f'{size} scenes' for size in sizes)], rows)


def _scored_scene(progress: Floats, struck: bool) -> Incidents:
    sides = tuple(
        SideIncidents(f'policy_{number}', False, False, True, False, progress=score)
        for number, score in enumerate(progress.tolist())
    )
    return Incidents('cheat', '', 'droid', bool(struck), False, sides)


def reliance(settings: Settings) -> None:
    """Which ranks depend on one organisation: the board's word, against a refit without each."""
    rows = []
    for pairs, arenas in ((600, 40), (31_000, 8)):
        claimed = true = both = 0
        for rng in settings.rngs(f'reliance {pairs}', arenas):
            results = simulate(
                abilities(rng) / (1 + pairs / 10_000), pairs, rng, flaws=HONEST, sites=6
            )
            (board,) = rank(replace(results, organisation=results.site))
            said = {r.policy for r in board.ratings if r.reliance and r.reliance.depends_on}
            whole, moved = fit(board.counted), set()
            for code in range(len(board.counted.site.names)):
                without = fit(board.counted.take(np.flatnonzero(board.counted.site.codes != code)))
                places = [np.argsort(np.argsort(one.mean)) for one in (whole, without)]
                far = (without.mean - whole.mean) ** 2 > np.diag(whole.covariance)
                moved |= set(np.array(whole.policies)[far & (places[0] != places[1])])
            claimed, true, both = claimed + len(said), true + len(moved), both + len(said & moved)
        rows.append([pairs, claimed, true, both])
    show(['pairs, of 6 organisations', 'by the board', 'by refitting', 'by both'], rows)


def speed(settings: Settings) -> None:
    """CPU seconds, with a cheat among 124 organisations."""
    rows = []
    for policies, pairs in ((8, 612), (8, 10_000), (100, 57_000)):
        rng = settings.rng('speed')
        results = simulate(abilities(rng, policies), pairs, rng, flaws=HONEST)
        results = with_organisations(results, rng, cheat=0.15)
        results = doctored(results, pairs_of(results, 'cheat'), results.policies[3])
        works: list[Callable[[], object]] = [
            partial(rank, _bare(results)),
            partial(rank, results),
            partial(audit_scores, results),
        ]
        seconds = [min(timed(work)[2] for _ in range(2)) for work in works]
        rows.append([policies, pairs, *(f'{value:.2f}' for value in seconds)])
    show(['policies', 'pairs', 'board, unprotected', 'protected', 'audit of scores'], rows)


def _bare(results: Results) -> Results:
    return replace(results, organisation=Labels.blank(len(results)))


def _random(results: Results, theirs: Bools, rng: Rng) -> Results:
    count = results.condition_count[:, None]
    met = np.floor(rng.random((len(results), 2)) * (count + 1))
    progress = np.where(theirs[:, None], met / count, results.progress)
    results = replace(results, progress=progress, success=np.floor(progress))
    return _preferring_a(results, theirs, (1 + np.sign(progress[:, 0] - progress[:, 1])) / 2)


def _preferring_a(results: Results, theirs: Bools, share: Floats | float) -> Results:
    of_a = np.where(theirs, share, results.preference[:, 0])
    return replace(results, preference=np.column_stack([of_a, 1 - of_a]))


def _place(board: Board, policy: str = MIDDLING) -> int:
    return [rating.policy for rating in board.ratings].index(policy)


def _outcome(honest: Results, results: Results, policy: str) -> list[float]:
    """`fit` gives a board's order, at a fraction of its cost."""
    fits = fit(honest), fit(results), fit(screen(results)[0])
    fair, *places = ((f.mean > f.mean[f.policies.index(policy)]).sum() for f in fits)
    return [*(abs(place - fair) for place in places), *_caught(results, policy)]


def _caught(results: Results, policy: str) -> tuple[bool, float]:
    flags = audit_scores(results)
    return any(f.site in CHEATS and f.policy == policy for f in flags), _flagged(results, flags)


def _flagged(results: Results, flags: Sequence[Flag]) -> float:
    """The share of the honest sites."""
    sites = set(results.site.names) - set(CHEATS)
    return len(sites & {flag.site for flag in flags}) / len(sites)


def _raised(flags: Sequence[Flag], kind: str) -> bool:
    return any((flag.site, flag.kind) == ('cheat', kind) for flag in flags)


def _summary(runs: list[list[float]]) -> list[str]:
    bare, guarded, caught, accused = np.transpose(runs)
    moves = [with_error(move, 1, 2) for move in (bare, guarded)]
    return [*moves, with_error(caught, digits=0), with_error(accused, digits=2)]


SECTIONS = {
    run.__name__: run
    for run in (carry, scenes, subtle, real, honest, audit, strikes, reliance, speed)
}


@click.command()
@click.argument('sections', nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option('--seed', default=0, help='Another set of simulated arenas.')
@click.option('--effort', default=1.0, help='Scale the number of arenas.')
def main(sections: tuple[str, ...], seed: int, effort: float) -> None:
    for name in sections or SECTIONS:
        click.echo(f'## {name}: {SECTIONS[name].__doc__}\n')
        start = time.process_time()
        SECTIONS[name](Settings(seed, effort))
        click.echo(f'({time.process_time() - start:.0f} s CPU)\n')


if __name__ == '__main__':
    main()
