import dataclasses
import json
import secrets
from random import Random

import pytest
from click.testing import CliRunner

from rc_arena.campaigns.admin import CampaignFile, end_campaign, start_campaign
from rc_arena.campaigns.schedule import read_schedules
from rc_arena.ledger.policies import register
from rc_arena.ledger.store import writing
from rc_arena.ledger.trials import add_draw, add_report
from rc_arena.records import Budget, Draw, Entry, KnownSite
from rc_cli.main import main
from rc_core.cards import load_card
from rc_core.models import parse
from rc_core.records import Assignment, Attempt, Closure, Score, Task

pytestmark = pytest.mark.quick

CUBES, BOWLS = 'so101/stack_cubes', 'so101/stack_bowls'
SITE = KnownSite(name='lab', journal_id='0' * 32, embodiment='so101', cameras=(), simulated=False)


def colosseum(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def document(*arguments):
    result = colosseum(*arguments, '--json')
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def figures(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


class Lab:
    """Writes trials into a real ledger, under its rules."""

    def __init__(self, path):
        self.path = path

    def organise(self, name, *cards):
        checkpoints = {card: {'new': 'new-ft@2', 'old': 'old-ft'} for card in cards}
        fields = {'name': name, 'site': 'lab', 'cards': checkpoints}
        start_campaign(self.path, parse(CampaignFile, fields))

    def trial(self, card, policy, *met, ending='finished', practice=False, simulated=False):
        """`met` is the number of conditions met, in each revision of the score."""
        card, label = load_card(card), {'new': 'new-ft@2', 'old': 'old-ft'}[policy]
        with writing(self.path) as ledger, ledger.transaction():
            *_, schedule = (s for s in read_schedules(ledger) if s.card == card)
            block = None if practice else schedule.draw(simulated, 1, Random())[1]
            draw = self._draw(Task.of_card(card, 30, practice), label, '', simulated)
            add_draw(ledger, dataclasses.replace(draw, campaign=schedule.campaign, block=block))
            self._finish(ledger, draw, {'A': met}, ending)
        return draw.assignment.id

    def block(self, card, new, old, **options):
        return self.trial(card, 'new', new, **options), self.trial(card, 'old', old, **options)

    def pair(self, winner, loser):
        with writing(self.path) as ledger, ledger.transaction():
            for name in (winner, loser):
                register(ledger, Entry(name=name, revision='base', embodiment='so101'))
            task = Task(instruction='tidy up', difficulty=3, conditions=tuple('abcd'))
            draw = self._draw(task, f'{winner}@base', f'{loser}@base', False)
            add_draw(ledger, draw)
            self._finish(ledger, draw, {'A': [4], 'B': [1]}, 'finished', preference='A')

    def _draw(self, task, a, b, simulated):
        key, ticket = secrets.token_hex(16), '1' * 32
        policies = (a, b) if b else (a,)
        assignment = Assignment(id=key, task=task, tickets=[ticket for _ in policies])
        site = SITE.model_copy(update={'simulated': simulated})
        return Draw(assignment, site, policies, False, Budget(call_deadline=1, wait_cap=1))

    def _finish(self, ledger, draw, scores, ending, **closure):
        key = draw.assignment.id
        for side, revisions in scores.items():
            of = {'assignment_id': key, 'side': side}
            ended = {'ending': ending, 'ended_at': '2026-03-01T10:00:00Z'}
            add_report(ledger, Attempt(id=secrets.token_hex(16), **of, **ended))
            for revision, met in enumerate(revisions):
                score = {'progress': met / 4, 'success': met == 4, 'revision': revision}
                add_report(ledger, Score(**of, **score, conditions_met=[n < met for n in range(4)]))
        outcome = 'complete' if scores['A'] else 'void'
        add_report(ledger, Closure(assignment_id=key, outcome=outcome, **closure))


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path / 'ledger.db')
    lab.organise('spring', CUBES, BOWLS)
    return lab


def assert_the_export_gives_the_same(lab):
    export = lab.path.with_name(f'{secrets.token_hex(4)}.csv')
    ours = document('finetune', lab.path, '--export', export)
    theirs = document('finetune', export, '--against', lab.path)
    assert ours | {'notes': []} == theirs | {'notes': []}
    return ours


def test_a_ledgers_tables_by_hand(lab):
    lab.trial(CUBES, 'new', 1, 4)
    lab.trial(CUBES, 'old', ending='site_fault')
    lab.trial(CUBES, 'old', 0, ending='collision')
    lab.block(CUBES, 2, 2)
    lab.trial(BOWLS, 'old', 0, ending='unsafe_motion')
    lab.trial(BOWLS, 'new', 1, ending='policy_fault')
    lab.trial(BOWLS, 'old', 4, practice=True)
    lab.block(BOWLS, 4, 4, simulated=True)
    lab.pair('old', 'new')
    found = assert_the_export_gives_the_same(lab)
    keys = 'task', 'policy', 'trials', 'safety_stops', 'progress', 'success'
    assert figures([task for task in found['tasks'] if task['kind'] == 'real'], *keys) == [
        ('stack_bowls', 'new', 1, 0, 0.25, 0),
        ('stack_bowls', 'old', 1, 1, 0, 0),
        ('stack_cubes', 'new', 2, 0, 0.75, 0.5),
        ('stack_cubes', 'old', 2, 1, 0.25, 0),
    ]
    assert figures(found['embodiments'], 'kind', 'policy', 'progress', 'success') == [
        ('real', 'new', 0.5, 0.25),
        ('real', 'old', 0.125, 0),
        ('simulated', 'new', None, None),
        ('simulated', 'old', None, None),
    ]
    assert figures(found['open_track'], 'kind', 'preserved_pairs', 'pairs') == [('real', 0, 1)]
    text = colosseum('finetune', lab.path).stdout
    assert 'new lacks stack_cubes' in text
    assert '1. The gripper touched the red cube' in text


def test_an_open_block_names_nobody(lab, tmp_path):
    lab.trial(CUBES, 'new', 4)
    found = document('finetune', lab.path, '--export', tmp_path / 'out.csv')
    assert found['tasks'] == []
    assert found['notes'][0].endswith('to keep the operator blind: 1.')
    shown = [colosseum('finetune', lab.path, '--list', *more).stdout for more in ([], ['--json'])]
    assert all('stack_cubes' in text for text in shown)
    assert 'new' not in ''.join([*shown, (tmp_path / 'out.csv').read_text()])


def test_a_card_that_is_still_to_run_leaves_everyone_incomplete(lab):
    lab.block(CUBES, 4, 2)
    found = assert_the_export_gives_the_same(lab)['embodiments']
    assert figures(found, 'progress', 'missing') == [(None, ['stack_bowls'])] * 2
    end_campaign(lab.path, 'spring', 'The bowls broke')
    assert figures(document('finetune', lab.path)['embodiments'], 'progress') == [(1,), (0.5,)]


def test_listed_trials_can_be_corrected_and_excluded(lab):
    lab.block(CUBES, 4, 4)
    lab.block(CUBES, 4, 1)
    first, second, *_ = (t['id'] for t in document('finetune', lab.path, '--list')['trials'])
    why = lab.path, '--reason', 'Seen on the video'
    colosseum('arena', 'correct', first, *why, '--side', 'A', '--met', '1,3', '--success', 'no')
    colosseum('arena', 'exclude', second, *why)
    new, old = assert_the_export_gives_the_same(lab)['tasks']
    assert figures([new, old], 'trials', 'progress', 'success') == [(2, 0.75, 0.5), (1, 0.25, 0)]
    assert [condition['missed'] for condition in new['conditions']] == [0, 1, 0, 1]
    listed = colosseum('finetune', lab.path, '--list').stdout.splitlines()
    assert listed[2].startswith(first[:12])
    assert 'corrected' in listed[2]
    assert 'excluded' in listed[3]


def test_the_newest_version_of_a_card_is_the_one_in_the_means(lab, tmp_path):
    lab.block(CUBES, 4, 4)
    lab.block(BOWLS, 4, 4)
    edited = tmp_path / 'cubes.yaml'
    edited.write_text(colosseum('cards', CUBES).stdout.replace('timeout: 30', 'timeout: 20'))
    lab.organise('summer', str(edited))
    lab.block(str(edited), 2, 0)
    found = assert_the_export_gives_the_same(lab)
    assert figures(found['tasks'], 'trials') == [(1,)] * 6
    assert figures(found['embodiments'], 'progress') == [(0.75,), (0.5,)]
    spring = document('finetune', lab.path, '--campaign', 'spring')
    assert figures(spring['embodiments'], 'progress') == [(1,), (1,)]
    assert "mean 'spring'" in colosseum('finetune', lab.path, '--campaign', 'sprung').stderr


def test_compare_finds_the_track_of_its_policies(lab):
    for _ in range(12):
        lab.block(CUBES, 4, 0)
    lab.pair('old', 'new')
    assert document('compare', lab.path, 'old', 'new')['better'] == 'new'
    assert document('compare', lab.path, 'old@base', 'new@base')['trials'] == 1
    assert document('compare', lab.path, 'old', 'new', '--track', 'open')['trials'] == 1


def test_a_file_its_plots_and_the_options_that_it_cannot_take(tmp_path):
    pytest.importorskip('matplotlib', reason='plots need matplotlib')
    file = tmp_path / 'rollouts.csv'
    file.write_text('policy,task,progress,met_1\n$a_$,t,1,yes\nb,t,0,no')
    found = document('finetune', file, '--plots', tmp_path / 'plots')
    assert found['kendall_w'] is None
    assert figures(found['embodiments'], 'embodiment', 'success') == [(None, 1), (None, 0)]
    assert len(list((tmp_path / 'plots').glob('*.png'))) == 3
    assert 'for ledgers only' in colosseum('finetune', file, '--list').stderr


def test_an_export_overwrites_nothing(lab, tmp_path):
    (tmp_path / 'out.csv').write_text('precious')
    assert 'exists' in colosseum('finetune', lab.path, '--export', tmp_path / 'out.csv').stderr
    assert (tmp_path / 'out.csv').read_text() == 'precious'


def test_a_shown_card_is_a_file_of_the_same_version(tmp_path):
    listed = {card['card']: card['version'] for card in document('cards')['cards']}
    (tmp_path / 'copy.yaml').write_text(colosseum('cards', BOWLS).stdout)
    assert document('cards', tmp_path / 'copy.yaml')['version'] == listed[BOWLS]
    assert f"did you mean '{BOWLS}'" in colosseum('cards', 'stack_bowls').stderr
