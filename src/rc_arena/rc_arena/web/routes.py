"""Serves every page at PATH.html, and the document that it is drawn from at api/PATH.json."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import IO, Any, NamedTuple

from flask import (
    Blueprint,
    Response,
    abort,
    current_app,
    g,
    jsonify,
    render_template,
    request,
    send_file,
)

from rc_arena.ledger.public_snapshot import PAGE_SIZE, Filter
from rc_arena.published.names import policy_slug
from rc_arena.records import Document
from rc_core.records import OPEN_TRACK

MAX_SEARCH_CHARACTERS, MAX_SEARCH_WORDS = 200, 8
_BLOCK_BYTES = 256 * 1024

routes = Blueprint('pages', __name__)


class Page(NamedTuple):
    """Names a page's template, and holds what it is filled with."""

    template: str
    document: Document
    board: Document | None = None


def _page(rule: str) -> Callable[[Callable[..., Page]], None]:
    def register(view: Callable[..., Page]) -> None:
        def as_html(**parts: Any) -> str:
            template, document, board = view(**parts)
            return render_template(template, page=document, board=board, parts=parts)

        def as_json(**parts: Any) -> Response:
            return _dated(view(**parts).document)

        routes.add_url_rule(f'/{rule}.html', f'{view.__name__}_html', as_html)
        routes.add_url_rule(f'/api/{rule}.json', f'{view.__name__}_json', as_json)

    return register


def _dated(document: Document) -> Response:
    return jsonify({key: g.index[key] for key in ('as_of', 'fitted_at')} | document)


def _document(path: str) -> Document:
    document: Document = g.snapshot.document(path) or abort(404)
    return document


def _board(slug: str) -> Document:
    boards: list[Document] = g.index['boards']
    return next((board for board in boards if board['slug'] == slug), None) or abort(404)


@routes.get('/')
def home() -> str:
    return render_template('index.html', page=g.index)


@routes.get('/about.html')
def about() -> str:
    return render_template('about.html')


@routes.get('/api/<any(boards, "fine-tune"):track>.json')
def whole_track(track: str) -> Response:
    return _dated(_document(track))


@_page('index')
def index() -> Page:
    return Page('index.html', g.index)


@_page('boards/<slug>/<any(all, "open-source"):shown>/<view>')
def board(slug: str, shown: str, view: str) -> Page:
    board, document = _board(slug), _document(f'boards/{slug}/{view}')
    if shown == 'open-source':
        document.pop('dcr', None)
        for key in document.keys() & {'ratings', 'embodiments', 'tasks'}:
            rows = document[key]
            document[key] = [r for r in rows if document['policies'][r['policy']]['open_source']]
    return Page('board.html' if board['track'] == OPEN_TRACK else 'fine_tune.html', document, board)


@_page('policies/<slug>/<name>')
def policy(slug: str, name: str) -> Page:
    return Page('policy.html', _document(f'policies/{slug}/{name}'), _board(slug))


@_page('integrity/<slug>')
def integrity(slug: str) -> Page:
    return Page('integrity.html', _document(f'integrity/{slug}'), _board(slug))


@_page('evaluation/<key>')
def evaluation(key: str) -> Page:
    document = _document(f'evaluation/{key}')
    return Page('evaluation.html', document, _board(document['board']))


@_page('evaluations/<slug>/<selection>/<int(min=1):number>')
def evaluations(slug: str, selection: str, number: int) -> Page:
    """What is in the path also works in a static export; what is in the query needs the server."""
    board = _board(slug)
    selections: dict[str, Document] = {
        'all': {},
        **{mark: {mark: True} for mark in ('excluded', 'corrected')},
        **{f'of-{policy_slug(name)}': {'policy': name} for name in board['policies']},
    }
    if selection not in selections:
        abort(404)
    wanted = Filter(slug, **selections[selection], **_query(board))
    if wanted.result and not wanted.policy:
        abort(400, "A result is one policy's: choose the policy first.")
    count, found = g.snapshot.evaluations(wanted, number)
    pages = max(1, math.ceil(count / PAGE_SIZE))
    if number > pages:
        abort(404)
    document = {'filter': vars(wanted), 'count': count, 'page': number, 'pages': pages}
    return Page('evaluations.html', document | {'evaluations': found}, board)


def _query(board: Document) -> Document:
    choices: dict[str, Document] = {
        'opponent': {name: name for name in board['policies']},
        'result': {word: word for word in ('won', 'tied', 'lost')},
        'difficulty': {str(level): level for level in range(1, 11)},
        'category': {name: name for name in board['categories']},
        'video': {'yes': True},
    }
    words = request.args.get('words', '')
    if len(words) > MAX_SEARCH_CHARACTERS or len(words.split()) > MAX_SEARCH_WORDS:
        limits = f'{MAX_SEARCH_WORDS} words and {MAX_SEARCH_CHARACTERS} characters'
        abort(400, f'A search may have {limits} at most.')
    query = {'words': words}
    for name, known in choices.items():
        if value := request.args.get(name):
            if value not in known:
                abort(400, f'This board has no such {name}.')
            query[name] = known[value]
    return query


@routes.get('/downloads/<name>')
def download(name: str) -> Response:
    if name not in g.index['downloads']:
        abort(404)
    return send_file(g.snapshot.folder / name, 'text/csv', as_attachment=True)


@routes.get('/videos/<name>')
def video(name: str) -> Response:
    found = g.snapshot.video(name) or abort(404)
    response = Response(mimetype='video/mp4', direct_passthrough=True)
    response.set_etag(found.sha256)
    response.content_length = found.size
    response.make_conditional(request, accept_ranges=True, complete_length=found.size)
    if response.status_code in (200, 206):
        start, size = response.content_range.start or 0, response.content_length
        try:
            stream: IO[bytes] = current_app.config['VIDEOS'].open(found.key, start, start + size)
        except OSError as error:
            current_app.logger.error('A video cannot be read: %s', error)
            abort(503, 'This video cannot be read from the store just now.')
        response.response = _blocks(stream, size)
    return response


def _blocks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    with closing(stream):
        while size and (block := stream.read(min(size, _BLOCK_BYTES))):
            size -= len(block)
            yield block
