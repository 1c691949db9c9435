"""Writes and reads a snapshot: a folder with all that is public of a ledger, and nothing else."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rc_arena.records import Document, Video

PAGE_SIZE = 20
_START_OF_AN_ID = re.compile('[0-9a-f]{6,32}')
# Pasted text may bring these along.
_PUNCTUATION = '.,;:!?()[]"\'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}'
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
        difficulty integer, category text, excluded integer, corrected integer, counted integer,
        videos integer, id text, words text);"""


@dataclass(frozen=True)
class Filter:
    """Selects evaluations. A blank lets everything through."""

    board: str
    policy: str = ''
    excluded: bool = False
    corrected: bool = False
    counted: bool = False  # only those behind the board's numbers
    opponent: str = ''
    result: str = ''  # for the policy: won, lost or tied
    difficulty: int = 0
    category: str = ''
    video: bool = False
    words: str = ''


class Found(NamedTuple):
    """Holds one page of the evaluations that pass a filter."""

    matches: int
    counted: int  # of the matches
    evaluations: list[Document]


def _place(parameter: str, length: int = 1) -> str:
    start = f"instr(places, ' ' || :{parameter} || '=') + length(:{parameter}) + 2"
    return f'substr(places, {start}, {length})'


_CONDITIONS = {
    'board': 'board = :board',
    'policy': "instr(policies, ' ' || :policy || ' ')",
    'excluded': 'excluded',
    'corrected': 'corrected',
    'counted': 'counted',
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
        db.execute(f'insert into listing values (null{", ?" * 11})', _listed(evaluation))
    db.executemany('insert into videos values (?, ?, ?, ?)', videos)
    db.commit()
    db.close()


class Draft:
    """Changes the documents of a snapshot that nobody reads yet."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def document(self, path: str) -> Document | None:
        return _document(self._db, path)

    def videos(self) -> list[Video]:
        return [Video(*row) for row in self._db.execute('select * from videos')]

    def replace(self, path: str, document: Document) -> None:
        self._db.execute('update documents set json = ? where path = ?', [_encode(document), path])

    def replace_evaluation(self, before: Document, after: Document) -> None:
        """Also remove the words and the videos that it has lost from the search and the server."""
        kept = _video_names(after)
        lost = [[name] for name in _video_names(before) - kept]
        self._db.executemany('delete from videos where name = ?', lost)
        self.replace(f'evaluation/{after["id"]}', after)
        query = 'update listing set videos = ?, words = ? where id = ?'
        self._db.execute(query, [bool(kept), _searched_words(after), after['id']])


@contextmanager
def changing(folder: Path) -> Iterator[Draft]:
    with closing(sqlite3.connect(folder / _DATABASE)) as db, db:
        db.execute('pragma synchronous = off')
        db.execute('create index if not exists listing_by_id on listing (id)')
        yield Draft(db)


def _document(db: sqlite3.Connection, path: str) -> Document | None:
    row = db.execute('select json from documents where path = ?', [path]).fetchone()
    return json.loads(row[0]) if row else None


def _video_names(evaluation: Document) -> set[str]:
    return {Path(side['video']).name for side in evaluation['sides'] if side['video']}


def is_counted(evaluation: Document) -> bool:
    excluded = evaluation['exclusion'] is not None
    return not (excluded or evaluation['set_aside'] or evaluation['superseded'])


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
        is_counted(evaluation),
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
        return _document(self._db, path)

    def video(self, name: str) -> Video | None:
        row = self._db.execute('select * from videos where name = ?', [name]).fetchone()
        return Video(*row) if row else None

    def evaluations(self, wanted: Filter, page: int) -> Found:
        """Return how many there are, and those of one page, newest first."""
        typed = {word.strip(_PUNCTUATION) or word for word in wanted.words.casefold().split()}
        # The longest words come first, because they rule most rows out.
        words = {f'word{n}': word for n, word in enumerate(sorted(typed, key=len, reverse=True))}
        conditions = [sql for name, sql in _CONDITIONS.items() if getattr(wanted, name)]
        where = ' and '.join([*conditions, *(_has_word(*each) for each in words.items())])
        skipped = (page - 1) * PAGE_SIZE
        values = vars(wanted) | words | {'size': PAGE_SIZE, 'skipped': skipped}
        count, counted = self._db.execute(
            f'select count(*), coalesce(sum(counted), 0) from listing where {where}', values
        ).fetchone()
        if skipped >= count:
            return Found(count, counted, [])
        rows = self._db.execute(
            f"""select json from (select seq, id from listing where {where} order by seq desc
                limit :size offset :skipped)
            cross join documents on path = 'evaluation/' || id order by seq desc""",
            values,
        )
        return Found(count, counted, [json.loads(text) for (text,) in rows])


def _has_word(parameter: str, word: str) -> str:
    in_text = f'instr(words, :{parameter})'
    if _START_OF_AN_ID.fullmatch(word):
        return f'({in_text} or instr(id, :{parameter}) = 1)'
    return in_text
