import unicodedata
from collections import Counter

import pytest

from rc_core.cards import Card, load_card, shipped_cards
from rc_core.embodiment import shipped_embodiments
from rc_core.errors import UserError

pytestmark = pytest.mark.quick

# A change to a card parts its new results from everyone's old ones: make it on purpose.
VERSIONS = {
    'droid/close_laptop': 'ea1618d43c76',
    'droid/marker_in_holder': '42f294a6aff2',
    'droid/mug_on_coaster': 'e371639b1e02',
    'droid/open_drawer': '07e1001de08c',
    'droid/towel_in_basket': '3540ac231d63',
    'g1/carry_box': '838bcc9a2d6d',
    'g1/fold_towel': '942cf01bdb2f',
    'g1/hang_keys': '05388a6f654f',
    'g1/load_clothes_washing_machine': 'bd041f82952c',
    'g1/plate_into_rack': '8f287780ec37',
    'so101/cube_drawer': '149947bf6e92',
    'so101/cube_on_target': '8874e5f80d5e',
    'so101/remove_screwdriver': 'e0a5df87f617',
    'so101/stack_bowls': '3fa404eed94d',
    'so101/stack_cubes': '8f78df94f192',
    'so101/upright_bottle': 'c7e42bd5fa8d',
    'yam/clean_table': 'c254cafc0323',
    'yam/drawer': 'f60751f0813f',
    'yam/dustpan': '6218ef2e4aab',
    'yam/microwave': '20e05619d590',
    'yam/stack_cups': 'fcee66ea6734',
}
CLEAN = """\
name: serve
embodiment: so101
instruction: Serve the café au lait
objects:
  - 'Cup: white'
setup:
  - The cup is 20 cm ahead
success:
  - The cup is on the tray
timeout: 90
conditions:
  - The cup was touched
  - The cup was lifted
site: A table
"""
CONDITIONS = '  - The cup was touched\n  - The cup was lifted'


@pytest.fixture
def read(tmp_path):
    def read(text=CLEAN, encoding='utf-8'):
        (tmp_path / 'card.yaml').write_bytes(text.encode(encoding))
        return load_card('card.yaml', tmp_path)

    return read


def test_the_shipped_cards_keep_their_versions():
    assert {name: load_card(name).version for name in shipped_cards()} == VERSIONS


def test_each_robot_has_five_cards_filed_under_their_own_names():
    cards = {name: load_card(name) for name in shipped_cards()}
    assert all(name == f'{card.embodiment}/{card.name}' for name, card in cards.items())
    del cards['so101/cube_on_target']
    robots = Counter(card.embodiment for card in cards.values())
    assert robots == dict.fromkeys(shipped_embodiments(), 5)


@pytest.mark.parametrize(
    ('old', 'new'),
    [
        ('café', unicodedata.normalize('NFD', 'café')),
        ('Serve the ', '>\n  Serve the\n  '),
        ('Serve the ', '|\n  Serve  the\n  '),
        ('20 cm', '20\u00a0c\u200bm'),
        ("'Cup: white'", 'Cup: white  # a comment'),
        ('setup:\n  - ', 'setup: '),
        ('\n', '\r\n'),
        *(
            ('90', time)
            for time in ('90.0', '"90"', '90 s', '90s', '90 Seconds', '1,5 min', '1:30')
        ),
    ],
)
def test_the_way_a_card_is_typed_leaves_its_version_alone(read, old, new):
    assert old in CLEAN
    assert read(CLEAN.replace(old, new)).version == read().version


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_so_do_its_encoding_and_a_trip_through_the_ledger(read, encoding):
    card = read(encoding=encoding)
    assert Card.model_validate_json(card.model_dump_json()).version == read().version


@pytest.mark.parametrize(
    ('old', 'new'), [('90', '91'), ('20 cm', '21 cm'), ('lifted', 'raised'), ('A table', 'A desk')]
)
def test_other_content_is_another_version(read, old, new):
    assert read(CLEAN.replace(old, new)).version != read().version


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('was lifted', 'was  Touched.', 'conditions: 1 and 2 are the same'),
        ('The cup was lifted', 'yes', 'conditions.1: expected text, but this reads as yes or no'),
        ('The cup was lifted', '2', 'reads as a number'),
        ('The cup was lifted', '#2 is lifted', 'starts with # needs quotes'),
        ('The cup was lifted', '"\\e[2J"', 'control character'),
        ("'Cup: white'", 'Cups: 2', 'in quotes'),
        (CONDITIONS, CONDITIONS.replace('- ', ''), 'conditions: expected a list'),
        (CONDITIONS, '', 'conditions: expected a list'),
        (CONDITIONS, '\n'.join(f'  - step {n}' for n in range(11)), 'at most 10'),
        ('setup:\n  - ', 'setup: |\n  A tray\n  ', 'setup: expected a list'),
        ('90', '90 steps', 'timeout: expected a time such as'),
        ('90', '1,200', 'timeout: expected a time such as'),
        ('90', 'yes', 'not yes or no'),
        ('90', '0 s', 'greater than or equal to 1'),
        ('90', '2 hours', 'timeout: expected a time such as'),
        ('timeout', 'time_out', "did you mean 'timeout'"),
    ],
)
def test_a_mistake_is_named(read, old, new, message):
    with pytest.raises(UserError, match=message):
        read(CLEAN.replace(old, new))
