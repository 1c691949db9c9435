import pytest

from rc_core.errors import UserError
from rc_core.records import Task
from rc_core.task_files import read_tasks

pytestmark = pytest.mark.quick


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_tasks(tmp_path / name)


def test_a_task_is_an_instruction_or_has_its_own_settings(tmp_path):
    text = """
- open the drawer
- instruction: stack the cups
  difficulty: 7
  timeout: 1.5 min
  conditions: [grasps a cup, stacks it]
"""
    assert read(tmp_path, 'tasks.yaml', text) == (
        Task(instruction='open the drawer', difficulty=5),
        Task(
            instruction='stack the cups',
            difficulty=7,
            timeout=90,
            conditions=('grasps a cup', 'stacks it'),
        ),
    )


def test_lines_of_text_are_read_as_windows_saves_them(tmp_path):
    tasks = read(tmp_path, 'tasks.TXT', '\ufeff# ours\r\nCup: lift it \r\n\r\nno\r\n')
    assert [task.instruction for task in tasks] == ['Cup: lift it', 'no']


@pytest.mark.parametrize(
    ('name', 'content', 'cause'),
    [
        ('t.yaml', 'open the drawer', 'expected a list'),
        ('t.yaml', '- a\n- {instruction: b, dificulty: 3}', "task 2: .*did you mean 'difficulty'"),
        ('t.yaml', '- {instruction: b, timeout: 11 min}', 'task 1: timeout: .* 600'),
        ('t.yaml', '- {instruction: b, difficulty: yes}', 'not yes or no'),
        ('t.txt', 'Lift\nlift', 'tasks 1 and 2 have the same instruction'),
        ('t.txt', '\n', 'from 1 to 200 tasks, not 0'),
        ('t.txt', 'café'.encode('cp1252'), 'save the file as UTF-8'),
        ('t.csv', 'a,b', 'a .yaml file, or a .txt file'),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, name, content)
