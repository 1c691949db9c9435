import re

import pytest

from rc_cli.deploy.launch_arguments import (
    read_count,
    read_folder,
    read_namespace,
    read_path,
    read_sides,
)
from rc_core.errors import UserError

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ('read', 'text', 'words'),
    [
        *((read_count, text, 'is not a count') for text in ('x', '0', '-3', '2.5', '')),
        *((read_namespace, text, 'is not a ROS namespace') for text in ('a-b', '1a', 'a//b', 'é')),
        *((read_sides, text, 'is not a number of sides') for text in ('1', '9', 'two')),
        (read_path, '~nobody_of_this_name/site.yaml', 'starts in the home folder of an unknown'),
        (read_folder, __file__, 'cannot be a folder'),
        (read_folder, f'{__file__}/data', 'cannot be a folder'),
    ],
)
def test_a_wrong_argument_is_named(read, text, words):
    with pytest.raises(UserError, match=re.escape(f'name:={text} {words}')):
        read('name', text)


def test_right_arguments_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv('HOME', str(tmp_path))
    assert read_count('pairs', '1') == 1
    assert read_sides('sides', '8') == 8
    assert read_namespace('namespace', '/Lab_2/arena') == '/Lab_2/arena'
    assert read_path('config', '~/site.yaml') == tmp_path / 'site.yaml'
    assert read_folder('data', '~/new/data') == tmp_path / 'new/data'
    assert (tmp_path / 'new/data').is_dir()
