"""A shared arena whose past has all that makes pages hard to get right.

Its droid policies form two groups that never met. The organiser has excluded one pair and reversed
another. One video is lost and one is damaged. A card of one robot has been superseded.
The policy `early` is clamped on every step.
"""

import json

from harness.published import PastArena, add_video, completed, red_video
from rc_core.cards import load_card
from rc_core.records import Clamps

POLICY = 'droid_vla_00'
OTHER_GROUP = {'droid_vla_00': 'late', 'droid_vla_01': 'early', 'droid_vla_02': 'middle'}
LONG_TASK = 'take the chipped mug from the top shelf and stand it beside the kettle'
CARD, OTHER_CARD = load_card('droid/mug_on_coaster'), load_card('so101/stack_cubes')
OLD_CARD = CARD.model_copy(update={'instruction': 'Put the mug somewhere'})
OLD_TRIALS, CARD_TRIALS = 2, 10


class EventfulArena(PastArena):
    def __init__(self, folder):
        self.folder, self.ids = folder, {}
        super().__init__(folder, 110, self._edit, policies=3)

    def _edit(self, rows):
        for pair in rows['assignments']:
            pair.update(card_version=None, campaign=None)
        pairs = iter(completed(rows))
        for campaign, card, trials in (
            ('first', OLD_CARD, OLD_TRIALS),
            ('second', CARD, CARD_TRIALS),
            ('third', OTHER_CARD, CARD_TRIALS),
        ):
            _run_campaign(rows, campaign, card, [next(pairs) for _ in range(trials)])
        for pair, _ in [next(pairs) for _ in range(20)]:
            for side in _rows(rows, 'sides', pair):
                side['policy'] = OTHER_GROUP[side['policy']]
            for attempt in _rows(rows, 'attempts', pair):
                if _rows(rows, 'sides', pair)['AB'.index(attempt['side'])]['policy'] == 'early':
                    attempt['clamps'] = Clamps(speed=attempt['steps']).model_dump_json()
        its = (
            (pair, closure)
            for pair, closure in pairs
            if POLICY in [side['policy'] for side in _rows(rows, 'sides', pair)]
        )
        named = dict(zip(('excluded', 'reversed', 'filmed', 'spoilt'), its, strict=False))
        self.ids = {name: pair['id'] for name, (pair, _) in named.items()}
        named['filmed'][0]['instruction'] = LONG_TASK
        for side in 'AB':
            add_video(rows, self.folder, named['filmed'][0], side, red_video())
        add_video(rows, self.folder, named['spoilt'][0], 'A', b'no video')
        add_video(rows, self.folder, named['spoilt'][0], 'B', red_video()).unlink()
        _amend(rows, named['excluded'][1], 'exclude', scope='trial')
        score = {'progress': 0.0, 'success': False, 'conditions_met': '[]'}
        _amend(rows, named['reversed'][1], 'correct', side='B', **score)
        named['reversed'][1]['preference'] = 'B'
        _rows(rows, 'scores', named['reversed'][0])[0].update(progress=0.3, success=False)
        _rows(rows, 'scores', named['reversed'][0])[1].update(progress=0.8, success=False)


def _rows(rows, table, pair):
    return [row for row in rows[table] if row['assignment_id'] == pair['id']]


def _amend(rows, closure, action, **values):
    row = dict.fromkeys(('scope', 'side', 'progress', 'success', 'conditions_met'))
    row |= {key: closure[key] for key in ('assignment_id', 'recorded_at')}
    rows['amendments'].append(row | {'action': action, 'reason': 'the video shows it'} | values)


def _run_campaign(rows, campaign, card, pairs):
    """Both checkpoints get the same scores, so that their curves are equal."""
    dated = {'recorded_at': pairs[0][0]['recorded_at']}
    on_card = {'campaign': campaign, 'card_version': card.version}
    rows['cards'].append(dated | {'version': card.version, 'card': card.model_dump_json()})
    rows['campaigns'].append(dated | {'name': campaign, 'site': 'site_000', 'trials': len(pairs)})
    for name in ('act', 'pi'):
        rows['checkpoints'].append(dated | on_card | {'policy': name, 'checkpoint': name})
    for number, (pair, closure) in enumerate(pairs):
        pair.update(on_card, embodiment=card.embodiment, instruction=card.instruction, difficulty=0)
        pair['conditions'], closure['preference'] = json.dumps(card.conditions), ''
        for side, name in zip(_rows(rows, 'sides', pair), ('act', 'pi'), strict=True):
            side['policy'] = name
        met = [index <= number % 4 for index in range(len(card.conditions))]
        for score in _rows(rows, 'scores', pair):
            score.update(progress=sum(met) / len(met), success=all(met))
            score['conditions_met'] = json.dumps(met)
