"""Defines `colosseum rank`, which prints leaderboards."""

from dataclasses import asdict
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.output import load, show_boards
from rc_cli.output.loading import user_errors
from rc_cli.output.options import method_option, results_file
from rc_cli.output.tables import show_json, show_table
from rc_ranking import TaskDifficulty, rank, task_difficulties
from rc_ranking.boards import without_oversized_boards


@click.command('rank')
@results_file
@method_option
@click.option('--exact', is_flag=True, help='Sample a DCR model with PyMC, and report convergence.')
@click.option('--progress-term', is_flag=True, help='Let task-bt use progress as well.')
@click.option('--tasks', is_flag=True, help="Add each task's posterior difficulty.")
@json_flag
def command(
    file: Path, method: str, exact: bool, progress_term: bool, tasks: bool, as_json: bool
) -> None:
    """Rank the policies in a results file, a ledger or a RoboArena dump."""
    results = load(file)
    if exact:
        click.echo('Sampling with PyMC, which can take minutes...', err=True)
    with user_errors():
        results, left_out = without_oversized_boards(results)
        for reason in left_out:
            click.echo(reason, err=True)
        difficulties = []
        if tasks:
            difficulties = [task_difficulties(part, method) for _, _, part in results.by_board()]
        boards = rank(results, method, exact=exact, progress_term=progress_term)
    if not difficulties:
        show_boards(boards, as_json)
    elif as_json:
        documents = [
            board.as_dict() | {'tasks': [asdict(task) for task in of_board]}
            for board, of_board in zip(boards, difficulties, strict=True)
        ]
        show_json({'boards': documents})
    else:
        for board, of_board in zip(boards, difficulties, strict=True):
            show_boards([board], as_json=False)
            unit = board.counted.unit
            headers = ['task', f'{unit}s', 'rated', 'difficulty', '95% interval']
            show_table(headers, [_task_row(task, unit) for task in of_board])


def _task_row(task: TaskDifficulty, unit: str) -> list[object]:
    name = task.task or task.instruction or f'{unit} {task.first_pair}'
    interval = f'{task.low:.0f}-{task.high:.0f}'
    return [name[:60], task.pairs, task.rated or '-', f'{task.difficulty:.0f}', interval]
