import pytest

from rc_core.errors import UserError
from rc_core.yaml_files import load_yaml

pytestmark = pytest.mark.quick


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding='utf-8'):
        (tmp_path / 'a.yaml').write_text(text, encoding)
        return load_yaml(tmp_path / 'a.yaml')

    return loaded


def chain(first, link, count):
    lines = [f'a{n}: &a{n} ' + link.replace('*', f'*a{n - 1}') for n in range(1, count)]
    return '\n'.join([f'a0: &a0 {first}', *lines])


def test_anchors_and_merges_work(load):
    found = load('a: &a {x: 1, y: 2}\nb: {c: &c {<<: *a, x: 025}}\nd: {<<: [*c, {z: 3}]}\ne: *a')
    assert found['b']['c'] == {'x': 25, 'y': 2}
    assert found['d'] == {'x': 25, 'y': 2, 'z': 3}
    assert found['e'] == {'x': 1, 'y': 2}


REFUSED = {
    'aliases': (chain('[x]', '[*, *, *, *]', 12), 'limit of 50,000 values'),
    'merges': (chain('{k: 1}', '{<<: [*, *]}', 20), 'limit of 50,000 values'),
    'a long text': (chain('x' * 100_000, '[*, *]', 6), '1,000,000 characters'),
    'deep': ('[' * 100, 'nested too deeply'),
    'deeper than a stack': ('[' * 100_000, 'nest'),
    'deep by aliases': (chain('[]', '[*]', 60), 'nested too deeply'),
    'a circle': ('a: &a [*a]', r'alias \*a must come after'),
    'a large file': ('#' * 300_000, 'limit of 256 kB'),
    'a key twice': ('a: {b: 1,\n  b: 2}', r"'b' is set twice \(line 2"),
    'a long number': ('a: 1' + ':1' * 1000, r'not a valid int \(line 1'),
    'no date': ('a: 1\nb: 2026-13-01', r'not a valid timestamp \(line 2'),
    'a wrong tag': ('a: !!bool perhaps', 'not a valid bool'),
    'a tab': ('a:\n\tb: 1', 'Line 2 is indented with a tab'),
    'pasted from a page': ('a:\u00a01\nb: 2', 'Line 1 has a no-break space'),
    'code': ('a: !!python/name:os.getcwd', 'not valid YAML'),
}


@pytest.mark.parametrize(('text', 'message'), REFUSED.values(), ids=REFUSED)
def test_what_is_past_a_limit_or_wrong_is_refused(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_a_line_in_another_encoding_is_named(load):
    assert load('a: 1\nb: café au lait', 'utf-16')['b'] == 'café au lait'
    with pytest.raises(UserError, match=r'line 2 .* save the file as UTF-8'):
        load('a: 1\nb: café au lait', 'cp1252')
