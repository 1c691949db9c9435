"""Writes and reads a snapshot: a folder with all that is public of a ledger, and nothing else."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rc_arena.records import Document, Video

PAGE_SIZE = 20
_DATABASE = 'snapshot.db'
# `listing` is kept narrow, because a filter reads all of it. Spaces surround its `policies`.
# In `places`, each policy is followed by = and its place, and then by t if it shares that place.
_SCHEMA = """
    pragma journal_mode = off;
    pragma synchronous = off;
    create table documents (path text primary key, json text);
    create table videos (name text primary key, key text, size integer, sha256 text);
    create table listing (
        seq integer primary key, board text, policies text, places text,
        difficulty integer, category text, excluded integer, corrected integer, videos integer,
        id text, words text);"""


@dataclass(frozen=True)
class Filter:
    """Selects evaluations. A blank lets everything through."""

    board: str
    policy: str = ''
    excluded: bool = False
    corrected: bool = False
    opponent: str = ''
    result: str = ''  # for the policy: won, lost or tied
    difficulty: int = 0
    category: str = ''
    video: bool = False
    words: str = ''


def _place(parameter: str, length: int = 1) -> str:
    start = f"instr(places, ' ' || :{parameter} || '=') + length(:{parameter}) + 2"
    return f'substr(places, {start}, {length})'


_CONDITIONS = {
    'board': 'board = :board',
    'policy': "instr(policies, ' ' || :policy || ' ')",
    'excluded': 'excluded',
    'corrected': 'corrected',
    'opponent': "instr(policies, ' ' || :opponent || ' ')",
    # Against the opponent if one is chosen, and else against the best of the other sides.
    'result': f"""places not null and :result = case
        when :opponent = '' then case {_place('policy', 2)}
            when '1 ' then 'won' when '1t' then 'tied' else 'lost' end
        when {_place('policy')} < {_place('opponent')} then 'won'
        when {_place('policy')} = {_place('opponent')} then 'tied'
        else 'lost' end""",
    'difficulty': 'difficulty = :difficulty',
    'category': 'category = :category',
    'video': 'videos',
}


def write_snapshot(
    folder: Path,
    documents: Mapping[str, Document],
    evaluations: Iterable[Document],
    videos: Iterable[Video],
) -> None:
    """Evaluations come oldest first."""
    db = sqlite3.connect(folder / _DATABASE)
    db.executescript(_SCHEMA)

    def add(path: str, document: Document) -> None:
        db.execute('insert into documents values (?, ?)', (path, _encode(document)))

    for path, document in documents.items():
        add(path, document)
    for evaluation in evaluations:
        add(f'evaluation/{evaluation["id"]}', evaluation)
        db.execute(f'insert into listing values (null{", ?" * 10})', _listed(evaluation))
    db.executemany('insert into videos values (?, ?, ?, ?)', videos)
    db.commit()
    db.close()


def withdraw_evaluations(
    folder: Path, trials: Iterable[str], withdrawn: Callable[[Document], Document]
) -> None:
    """Replace evaluations by their withdrawn form, in a snapshot that nobody reads yet."""
    with closing(sqlite3.connect(folder / _DATABASE)) as db, db:
        db.execute('pragma synchronous = off')
        db.execute('create index if not exists listing_by_id on listing (id)')
        for trial in trials:
            path = f'evaluation/{trial}'
            row = db.execute('select json from documents where path = ?', [path]).fetchone()
            if row is None:
                continue
            before = json.loads(row[0])
            after = withdrawn(before)
            videos = [[Path(side['video']).name] for side in before['sides'] if side['video']]
            db.executemany('delete from videos where name = ?', videos)
            db.execute('update documents set json = ? where path = ?', [_encode(after), path])
            query = 'update listing set videos = 0, words = ? where id = ?'
            db.execute(query, [_searched_words(after), trial])


def is_corrected(evaluation: Document) -> bool:
    return bool(evaluation['corrections'] or evaluation['slips'])


_encode = json.JSONEncoder(allow_nan=False, separators=(',', ':')).encode


def _listed(evaluation: Document) -> tuple[object, ...]:
    places = {side['policy']: side['place'] for side in evaluation['sides']}
    taken = list(places.values())
    marked = (f'{p}={place}{"t" * (taken.count(place) > 1)}' for p, place in places.items())
    return (
        *(evaluation['board'], f' {" ".join(places)} '),
        f' {" ".join(marked)} ' if all(taken) else None,
        *(evaluation['difficulty'], evaluation['category']),
        *(evaluation['exclusion'] is not None, is_corrected(evaluation)),
        any(side['video'] for side in evaluation['sides']),
        evaluation['id'],
        _searched_words(evaluation),
    )


def _searched_words(evaluation: Document) -> str:
    return ' '.join(evaluation[key] or '' for key in ('card', 'instruction', 'feedback')).casefold()


class Snapshot:
    """Reads a snapshot, on one thread. A snapshot never changes once it is served."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._db = sqlite3.connect(f'{(self.folder / _DATABASE).as_uri()}?immutable=1', uri=True)

    def close(self) -> None:
        self._db.close()

    def document(self, path: str) -> Document | None:
        row = self._db.execute('select json from documents where path = ?', [path]).fetchone()
        return json.loads(row[0]) if row else None

    def video(self, name: str) -> Video | None:
        row = self._db.execute('select * from videos where name = ?', [name]).fetchone()
        return Video(*row) if row else None

    def evaluations(self, wanted: Filter, page: int) -> tuple[int, list[Document]]:
        """How many there are, and those of one page, newest first."""
        words = {f'word{n}': word for n, word in enumerate(wanted.words.casefold().split())}
        conditions = [sql for name, sql in _CONDITIONS.items() if getattr(wanted, name)]
        where = ' and '.join([*conditions, *(f'instr(words, :{name})' for name in words)])
        skipped = (page - 1) * PAGE_SIZE
        values = vars(wanted) | words | {'size': PAGE_SIZE, 'skipped': skipped}
        (count,) = self._db.execute(
            f'select count(*) from listing where {where}', values
        ).fetchone()
        if skipped >= count:
            return count, []
        rows = self._db.execute(
            f"""select json from (select seq, id from listing where {where} order by seq desc
                limit :size offset :skipped)
            cross join documents on path = 'evaluation/' || id order by seq desc""",
            values,
        )
        return count, [json.loads(text) for (text,) in rows]
