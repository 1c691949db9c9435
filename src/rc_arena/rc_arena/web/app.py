"""Creates the WSGI application. It reads a snapshot, and has no way to the ledger."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from flask import Flask, Response, abort, g, jsonify, make_response, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from rc_arena.ledger.public_snapshot import Snapshot
from rc_arena.published.names import policy_slug
from rc_arena.recording_store import Store
from rc_arena.web import plots, wording
from rc_arena.web.routes import routes
from rc_core.client.address import Address

# No script at all, and nothing from elsewhere. Each page repeats it, for the static export.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; media-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)
_HEADERS = {
    'Content-Security-Policy': f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'",
    'X-Content-Type-Options': 'nosniff',
    'Referrer-Policy': 'no-referrer',
    'Cache-Control': 'no-cache',
}
_EXPLANATIONS = {
    # One answer for what does not exist and for what is not yet public.
    404: 'Nothing is published at this address.',
    405: 'These pages can only be read.',
}


def create_app(
    folder: Path,
    videos: Store,
    *,
    local_only: bool = False,
    on_link: Callable[[str], None] | None = None,
) -> Flask:
    """`folder` is a snapshot, or a link to the newest. An export hears of each link in a page."""
    app = Flask(__package__)
    app.config['VIDEOS'] = videos
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.register_blueprint(routes)

    def link(path: str, **query: object) -> str:
        """Relative, so that pages work from a folder, and under any prefix of a proxy."""
        if on_link:
            on_link(path)
        relative = '../' * (request.path.count('/') - 1) + path
        given = {name: value for name, value in query.items() if value}
        if on_link or not given:  # a static export cannot answer a query
            return relative
        return f'{relative}?{urlencode(given)}'

    app.jinja_options = {'undefined': StrictUndefined, 'trim_blocks': True, 'lstrip_blocks': True}
    app.jinja_env.filters |= {each.__name__: each for each in (*wording.FILTERS, policy_slug)}
    app.jinja_env.globals |= {
        'link': link,
        'live': on_link is None,
        'with_videos': True,
        'plots': plots,
        'wording': wording,
        'content_policy': CONTENT_SECURITY_POLICY,
    }

    @app.before_request
    def open_snapshot() -> None:
        if request.method not in ('GET', 'HEAD'):
            abort(405, valid_methods=['GET', 'HEAD'])
        # Or any web site could read a lab's pages, by pointing its own name at 127.0.0.1.
        if local_only and not Address(urlsplit(f'//{request.host}').hostname or '', 0).loopback:
            abort(400, "These pages answer only as localhost, until the arena's `pages` is set.")
        if request.endpoint != 'static':
            if not folder.exists():
                abort(503, 'The results are being prepared. This page will load by itself.')
            g.snapshot = Snapshot(folder)
            g.index = g.snapshot.document('index')

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.status_code == 200 and not response.direct_passthrough:
            response.add_etag()
            response.make_conditional(request)
        return response

    @app.teardown_request
    def close_snapshot(_: object) -> None:
        if 'snapshot' in g:
            g.snapshot.close()

    app.register_error_handler(HTTPException, _explain)
    return app


def _explain(error: Any) -> Response:
    text = _EXPLANATIONS.get(error.code, error.description)
    body = (
        jsonify(error=text)
        if request.path.startswith('/api/')
        else render_template('error.html', title=error.name, text=text)
    )
    response = make_response(body, error.code)
    response.headers.update([pair for pair in error.get_headers() if pair[0] != 'Content-Type'])
    if error.code == 503:
        response.headers.update({'Retry-After': '2', 'Refresh': '2'})
    return response
