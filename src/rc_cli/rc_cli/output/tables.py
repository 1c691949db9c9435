"""Prints boards and other tables."""

import json
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import click
from tabulate import tabulate

from rc_ranking import Board, Rating, Reliance
from rc_ranking.notes import counted


def show_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], names: int = 1, wrap: int = 0
) -> None:
    """Print a table whose first `names` columns are text, and the rest formatted figures.

    The first column is folded at `wrap` characters, if that is given.
    """
    align = ['left'] * names + ['right'] * (len(headers) - names)
    cells = [[one_line(cell) for cell in row] for row in rows]
    if wrap:
        for row in cells:
            row[0] = textwrap.fill(row[0], wrap, subsequent_indent='   ')
    titles = list(map(one_line, headers))
    click.echo(tabulate(cells, titles, disable_numparse=True, colalign=align if cells else None))
    click.echo()


def show_heading(text: str) -> None:
    click.echo(f'{one_line(text)}\n')


def show_notes(notes: Iterable[str]) -> None:
    width = min(100, shutil.get_terminal_size().columns)
    for note in map(one_line, notes):
        click.echo(
            textwrap.fill(f'- {note}', width, subsequent_indent='  ', break_on_hyphens=False)
        )
    click.echo()


def percent(share: float | None) -> str:
    return '-' if share is None else f'{share:.0%}'


def board_title(board: Board) -> str:
    kind = '' if board.kind == 'real' else f' ({board.kind})'
    return f'{board.embodiment or "Leaderboard"}{kind}: {board.method}, {counted(board.counted)}'


def show_boards(boards: Sequence[Board], as_json: bool) -> None:
    if as_json:
        show_json({'boards': [board.as_dict() for board in boards]})
        return
    if not boards:
        click.echo('There are no pairs to rank. Practice trials are not ranked.')
    for board in boards:
        show_heading(board_title(board))
        rows = [_rating_row(board, place, rating) for place, rating in enumerate(board.ratings, 1)]
        show_table(list(rows[0]), [list(row.values()) for row in rows], names=2)
        show_notes([*board.notes, *_dcr_column_notes(board)])


def _rating_row(board: Board, place: int, rating: Rating) -> dict[str, object]:
    style = '.3f' if board.method == 'progress' else '.0f'
    following = board.ratings[place].policy if place < len(board.ratings) else ''
    ranks = dict.fromkeys((rating.best_rank, rating.worst_rank))
    row: dict[str, object] = {
        '#': place,
        'policy': rating.policy,
        'rating': f'{rating.rating:{style}}',
        '95% interval': f'{rating.low:{style}}-{rating.high:{style}}',
        'ranks': '-'.join(map(str, ranks)),
        'beats next': _chance(rating.beats.get(following)),
        'trials': rating.trials,
    }
    if board.estimate.group.any():
        row['group'] = rating.group
    if board.dcr:
        for other_place, other in enumerate(board.dcr.ratings, 1):
            if other.policy == rating.policy:
                row['dcr'] = f'{other.rating:.0f} (#{other_place})'
    if board.counted.organisation.names:
        row |= _reliance_cells(board, rating.reliance)
    return row


def _reliance_cells(board: Board, reliance: Reliance | None) -> dict[str, str]:
    cells = {'largest share': '-'}
    if any(rating.reliance and rating.reliance.depends_on for rating in board.ratings):
        cells['without one'] = '-'
    if reliance is None:
        return cells
    cells['largest share'] = f'{reliance.organisation} {reliance.share:.0%}'
    if reliance.depends_on:
        rank = f'#{reliance.rank_without}' if reliance.rank_without else 'unranked'
        cells['without one'] = f'{reliance.depends_on}: {rank}'
    return cells


def _chance(chance: float | None) -> str:
    return '>99%' if chance is not None and chance > 0.99 else percent(chance)


def _dcr_column_notes(board: Board) -> list[str]:
    if not board.dcr:
        return []
    run = board.dcr.convergence
    doubt = ' Its sampler did NOT converge.' if run and not run.converged else ''
    return [f'The dcr column is from success alone, as in the paper.{doubt}']


def one_line(cell: object) -> str:
    """Keep a text on one line, so that it cannot pass for another row or note."""
    return ' '.join(str(cell).expandtabs(1).splitlines())
