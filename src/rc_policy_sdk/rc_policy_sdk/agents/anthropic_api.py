"""Speaks Anthropic's Messages API."""

import json
from typing import Any

import anthropic
from anthropic.types import ImageBlockParam, TextBlockParam

from rc_policy_sdk.agents.endpoint import Picture, Reply, Request

# Thinking counts towards it.
MAX_OUTPUT_TOKENS = 16_000


class Messages:
    """Sends a request through Anthropic's SDK, and reads its reply."""

    sdk = anthropic

    async def ask(self, request: Request, model: str, effort: Any, **client: Any) -> Reply:
        message = await anthropic.AsyncAnthropic(**client).messages.create(
            model=model,
            max_tokens=MAX_OUTPUT_TOKENS,
            system=request.system,
            messages=[{'role': 'user', 'content': [_block(part) for part in request.parts]}],
            tools=[
                {'name': tool.name, 'description': tool.description, 'input_schema': tool.schema}
                for tool in request.tools
            ],
            # A model that thinks cannot be forced to use a tool.
            tool_choice={'type': 'auto', 'disable_parallel_tool_use': True},
            output_config={'effort': effort} if effort else anthropic.omit,
        )
        blocks, usage = message.content, message.usage
        cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        return Reply(
            text=''.join(block.text for block in blocks if block.type == 'text'),
            calls=[(b.name, json.dumps(b.input)) for b in blocks if b.type == 'tool_use'],
            refused=message.stop_reason == 'refusal',
            input_tokens=usage.input_tokens + cached,
            output_tokens=usage.output_tokens,
            cut_off=message.stop_reason in ('max_tokens', 'model_context_window_exceeded'),
        )


def _block(part: str | Picture) -> TextBlockParam | ImageBlockParam:
    if isinstance(part, str):
        return {'type': 'text', 'text': part}
    return {
        'type': 'image',
        'source': {'type': 'base64', 'media_type': 'image/jpeg', 'data': part.base64_jpeg},
    }
