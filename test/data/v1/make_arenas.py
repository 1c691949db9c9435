"""Makes arenas.tar.xz with the code of the first release, which must be the code that is imported.

    git archive 951f770 | tar -x -C OLD
    PYTHONPATH=$(printf '%s:' OLD/src/rc_[!m]*)OLD/test \
        faketime --exclude-monotonic 2025-06-01 python make_arenas.py OLD arenas.tar.xz

It holds a single lab's folder and a shared arena's, and what that release answered about each.
The date lies in the past, so that the shared arena's delay is over wherever the tests run.
"""

import hashlib
import json
import runpy
import select
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from click.testing import CliRunner

from harness import wait_for
from harness.scripted_site import TASK, ScriptedSite, counting_policy
from rc_arena.admission import Stage, set_stage
from rc_cli.main import main
from rc_core import clock
from rc_core.cards import load_card
from rc_core.proto.v1 import policy_pb2, recordings_pb2, recordings_pb2_grpc
from rc_core.records import Task
from rc_core.wire import warm_up_frame
from rc_recorder.finisher import advance

time.sleep = partial(select.select, [], [], [])  # the real one fails under faketime

OLD = Path(sys.argv[1])
Lab = runpy.run_path(OLD / 'src/rc_arena/test/conftest.py')['Lab']
Set = runpy.run_path(OLD / 'src/rc_recorder/test/conftest.py')['Set']
CARD, DATASET = load_card('so101/cube_on_target'), 'ab' * 32
CAMPAIGN = """{name: spring, site: lab, trials: 2,
    cards: {so101/cube_on_target: {pi: pi-cube, act: act-cube}}}"""
QUESTIONS = [
    *(f'arena {word} LEDGER --json' for word in ('board', 'list', 'status', 'audit', 'tokens')),
    *('arena report LEDGER --json', 'arena export LEDGER', 'rank LEDGER --json'),
    *('arena list LEDGER', 'arena status LEDGER'),
]


def colosseum(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert not result.exit_code, result.output
    return result.stdout


def write_answers(folder, questions):
    answers = {}
    for question in questions:
        words = [folder / 'ledger.db' if word == 'LEDGER' else word for word in question.split()]
        answers[question] = colosseum(*words)
    (folder / 'answers.json').write_text(json.dumps(answers))
    colosseum('arena', 'publish', folder / 'pages', folder)


def record(folder, rollout_id):
    folder.mkdir(exist_ok=True)
    camera, real_clock = Set(folder, rendered=True), clock.now
    clock.now = lambda: camera.now
    with closing(camera.studio):
        camera.start()
        camera.trial.rollout_id, camera.trial.simulated = rollout_id, True
        for _ in range(3):
            camera.tick(warm_up_frame(48, 64))
        camera.finish()
    clock.now = real_clock
    return folder / rollout_id


def upload(lab, recording):
    advance(recording)
    for name in ('rollout.mcap', 'rollout.mp4'):
        data = (recording / name).read_bytes()
        file = {'name': name, 'size': len(data), 'sha256': hashlib.sha256(data).hexdigest()}
        piece = recordings_pb2.RecordingPiece(rollout_id=recording.name, data=data, **file)
        assert recordings_pb2_grpc.RecordingsStub(lab.channel).Upload(piece).stored


def single_lab(folder, stack):
    (folder / 'arena.yaml').write_text('ledger: ledger.db\n')
    (folder / 'campaign.yaml').write_text(CAMPAIGN)
    colosseum('campaign', 'start', folder / 'campaign.yaml', folder)
    lab = Lab(folder / 'ledger.db', stack)
    with lab.organising() as ledger:
        sizes = {'episodes': 100, 'frames': 1, 'bytes': 1}
        ledger.append('demonstrations', {'card_version': CARD.version, 'hash': DATASET, **sizes})
    lab.start()
    for name in ('one', 'two@7', 'three', 'pi-cube', 'act-cube'):
        name, _, revision = name.partition('@')
        marks = {'revision': revision, 'tuned_on': DATASET if 'cube' in name else None}
        lab.serve(name, partial(counting_policy, 0), **{k: v for k, v in marks.items() if v})
    site = stack.enter_context(closing(ScriptedSite(folder / 'site', 'lab', lab.address)))
    trial = site.trial

    def until(condition):
        wait_for(lambda: site.turn() or condition(), lambda: trial.notice)

    def delivered():
        until(lambda: not site.journal.uploads_waiting())

    def run(task, *scores):
        until(lambda: site.uplink.demand and site.uplink.demand.pairs)
        site.uplink.claim(task, False, 'Robin')
        until(lambda: trial.assignment)
        for side, progress in zip('AB', scores, strict=False):
            trial.confirm_scene()
            until(lambda: trial.phase == 'ready')
            trial.start()
            until(lambda: site.robot.rows)
            if task.card:
                trial.finish()
            until(lambda: trial.phase == 'scoring')
            met = [number < 4 * progress for number in range(len(task.conditions))]
            trial.score(side, progress, progress == 1, met)
        return trial.assignment

    def play(task, preference, *scores):
        assignment = run(task, *scores)
        trial.submit(preference, 'it went well' if preference else '')
        delivered()
        return assignment

    filmed = play(TASK, 'A', 1, 0.25)
    upload(lab, record(folder / 'site/recordings', filmed.attempts[0].id))
    colosseum('arena', 'backup', folder / 'backup.db', folder)
    excluded, corrected = play(TASK, 'B', 0, 0.5), play(TASK, 'tie', 0.5, 0.5)
    run(TASK, 0.75)
    trial.drop(True, 'the scene was lost')
    on_card = Task.of_card(CARD, 30)
    ticked, *_ = [play(on_card, '', progress) for progress in (1, 0.5, 0.25)]
    colosseum('arena', 'exclude', excluded.id, folder, '--reason', 'a hand in the scene')
    slip = '--side', 'A', '--success', 'no', '--reason', 'a slip'
    colosseum('arena', 'correct', corrected.id, folder, '--progress', 0.75, *slip)
    colosseum('arena', 'correct', ticked.id, folder, '--met', '1,2,3', *slip)
    with lab.organising() as ledger:
        label = {'labelled_by': 'a model', 'category': 'Pick and Place'}
        ledger.append('labels', {'assignment_id': filmed.id, **label})
        note = {'call': 1, 'text': 'I see a cube', 'input_tokens': 100, 'output_tokens': 7}
        of = {'assignment_id': filmed.id, 'side': 'A', 'rollout_id': filmed.attempts[0].id}
        ledger.append('notes', of | note)

    waiting = run(TASK, 0.125, 0.875)
    lab.arena.close()
    trial.submit('B', 'the arena was down')
    record(folder / 'site/recordings', waiting.attempts[0].id)
    return [
        *(f'finetune LEDGER {options}' for options in ('--json', '--list --json', '--list')),
        *('campaign status LEDGER --json', 'dataset list LEDGER --json'),
        f'arena transcript {filmed.id} LEDGER --json',
    ]


def shared_arena(folder, stack):
    (folder / 'arena.yaml').write_text(
        'ledger: ledger.db\naddress: localhost:1\npages_delay_hours: 0\npages_batch_hours: 0.01\n'
    )
    lab = Lab(folder / 'ledger.db', stack)
    teams = {team: lab.invite('policy', team) for team in ('north', 'south', 'east')}
    owners = {'annex': 'west', 'cellar': 'west', 'host': 'host'}
    sites = [lab.site(name, token=lab.invite('site', own, name)) for name, own in owners.items()]
    sites.append(lab.site('north', token=lab.invite('site', 'north', 'north')))
    with lab.organising() as ledger:
        for team in teams:
            set_stage(ledger, ('so101', f'{team}-1'), Stage.ADMITTED, 'a baseline')
    lab.start()
    for team, token in teams.items():
        lab.raw(f'{team}-1', token, agent=team == 'east', open_source=team == 'north')
    pairs = []
    for site in sites * 3:
        site.claim()
        site.attempt('A', 'site_fault', steps=3)
        site.complete(min(site.policies()))
        pairs.append(site.pair.id)
        if len(pairs) == 4:
            colosseum('arena', 'backup', folder / 'backup.db', folder)
    order = policy_pb2.Order(embodiment='so101', policy='north-1', comparisons=2)
    lab.team(teams['north']).Spend(order)
    annex, _, host, north = sites
    for site in (annex, host):
        site.claim()
        site.close_pair('abandoned')
    annex.claim()
    annex.complete()
    north.claim()

    moments = []
    for amendment in (
        f'exclude {pairs[1]}',
        'exclude annex --site',
        'exclude west --organisation',
        'restore west --organisation',
        'exclude host --site',
        f'restore {pairs[2]}',
        'pause cellar',
        'hold east-1',
    ):
        colosseum('arena', *amendment.split(), folder, '--reason', 'a doubt')
        moments.append(datetime.now(timezone.utc).isoformat(timespec='microseconds'))
        time.sleep(0.01)
    lab.arena.close()
    time.sleep(40)  # until the next batch
    return [
        *(f'arena {word} LEDGER --json' for word in ('standings', 'invitations')),
        *(f'arena export LEDGER --at {moment}' for moment in moments[:5]),
    ]


with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[2], 'w:xz') as archive:
    for name, make in (('lab', single_lab), ('shared', shared_arena)):
        folder = Path(scratch, name)
        folder.mkdir()
        with ExitStack() as stack:
            questions = make(folder, stack)
        write_answers(folder, QUESTIONS + questions)
        archive.add(
            folder, name, filter=lambda member: member.replace(uname='', gname='', deep=False)
        )
