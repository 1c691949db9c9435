"""A language model's provider on loopback, in the formats that Anthropic and OpenAI document."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1200, 34


@dataclass
class Say:
    calls: list = field(default_factory=list)  # of (tool, arguments)
    text: str = ''
    refusal: bool = False


@dataclass
class Fail:
    status: int
    message: str = 'no'
    headers: dict = field(default_factory=dict)


class Trickle:
    """A reply that starts at once and never ends, so that no timeout of a single read trips."""


def call(tool, **arguments):
    return Say([(tool, arguments)])


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _message(say):
    content = [{'type': 'thinking', 'thinking': '', 'signature': 'c2ln'}]
    content += [{'type': 'text', 'text': say.text}] * bool(say.text)
    content += [
        {'type': 'tool_use', 'id': f'toolu_{n}', 'name': tool, 'input': arguments}
        for n, (tool, arguments) in enumerate(say.calls)
    ]
    cached = {'cache_read_input_tokens': 200, 'cache_creation_input_tokens': 0}
    return {
        'type': 'message',
        'role': 'assistant',
        'content': content,
        'stop_reason': 'refusal' if say.refusal else 'tool_use' if say.calls else 'end_turn',
        'stop_sequence': None,
        'usage': {'input_tokens': INPUT_TOKENS - 200, 'output_tokens': OUTPUT_TOKENS, **cached},
    }


def _response(say):
    part = {'type': 'output_text', 'text': say.text, 'annotations': []}
    part = {'type': 'refusal', 'refusal': say.text} if say.refusal else part
    message = {'type': 'message', 'id': 'msg_1', 'role': 'assistant', 'status': 'completed'}
    output = [{'type': 'reasoning', 'id': 'rs_1', 'summary': []}]
    output += [message | {'content': [part]}] * bool(say.text)
    output += [
        {'type': 'function_call', 'call_id': f'call_{n}', 'name': tool, 'arguments': _json(given)}
        for n, (tool, given) in enumerate(say.calls)
    ]
    return {
        'object': 'response',
        'created_at': 1,
        'status': 'completed',
        'output': output,
        'parallel_tool_calls': False,
        'tool_choice': 'auto',
        'tools': [],
        'usage': {
            'input_tokens': INPUT_TOKENS,
            'input_tokens_details': {'cached_tokens': 200, 'cache_write_tokens': 0},
            'output_tokens': OUTPUT_TOKENS,
            'output_tokens_details': {'reasoning_tokens': 20},
            'total_tokens': INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _completion(say):
    calls = [
        {'id': f'call_{n}', 'type': 'function', 'function': {'name': t, 'arguments': _json(given)}}
        for n, (t, given) in enumerate(say.calls)
    ]
    message = {'role': 'assistant', 'content': None, 'tool_calls': calls or None}
    message['refusal' if say.refusal else 'content'] = say.text or None
    reason = 'tool_calls' if calls else 'stop'
    return {
        'object': 'chat.completion',
        'created': 1,
        'choices': [{'index': 0, 'message': message, 'finish_reason': reason}],
        'usage': {
            'prompt_tokens': INPUT_TOKENS,
            'completion_tokens': OUTPUT_TOKENS,
            'total_tokens': INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


_FORMATS = {
    '/v1/messages': _message,
    '/v1/responses': _response,
    '/v1/chat/completions': _completion,
}


def reply_body(path, say):
    return {'id': 'reply_1', 'model': 'model-1'} | _FORMATS[path](say)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server
        body = json.loads(self.rfile.read(int(self.headers['content-length'])))
        provider.requests.append(body)
        provider.headers.append(str(self.headers))
        answer = provider.script.popleft() if provider.script else provider.otherwise
        if isinstance(answer, Trickle):
            self._start(200, 10**6, {})
            while not provider.closed.wait(0.05):
                self.wfile.write(b' ')
        elif isinstance(answer, Fail):
            kind = 'rate_limit_error' if answer.status == 429 else 'invalid_request_error'
            error = {'type': 'error', 'error': {'type': kind, 'message': answer.message}}
            self._send(answer.status, error, answer.headers)
        else:
            self._send(
                200, reply_body(self.path, answer) if isinstance(answer, Say) else answer, {}
            )

    def _send(self, status, document, headers):
        data = json.dumps(document).encode()
        self._start(status, len(data), headers)
        self.wfile.write(data)

    def _start(self, status, length, headers):
        self.send_response(status)
        fixed = {'content-type': 'application/json', 'content-length': length}
        for name, value in (fixed | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Answers from `script`, and then with `otherwise`."""

    def __init__(self):
        super().__init__(('127.0.0.1', 0), _Handler)
        self.script, self.otherwise = deque(), call('done')
        self.requests, self.headers = [], []
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, provider):
        return f'http://127.0.0.1:{self.server_port}' + ('' if provider == 'anthropic' else '/v1')

    def parts(self):
        """The content of the last request's last message."""
        body = self.requests[-1]
        return (body.get('messages') or body['input'])[-1]['content']

    def text(self):
        return '\n'.join(part['text'] for part in self.parts() if 'text' in part)

    def handle_error(self, *_):
        """A client that has given up has closed its socket."""

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()
