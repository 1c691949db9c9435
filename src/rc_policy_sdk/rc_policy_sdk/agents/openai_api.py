"""Speaks OpenAI's Responses API, and the Chat Completions API that other servers copy."""

import json
from typing import Any

import openai
from openai.types.chat import ChatCompletionContentPartParam
from openai.types.responses import ResponseInputContentParam

from rc_policy_sdk.agents.endpoint import Picture, Reply, Request


class Responses:
    """Sends a request to the Responses API, and reads its reply."""

    sdk = openai

    async def ask(self, request: Request, model: str, effort: Any, **client: Any) -> Reply:
        response = await openai.AsyncOpenAI(**client).responses.create(
            model=model,
            instructions=request.system,
            input=[{'role': 'user', 'content': [_input(part) for part in request.parts]}],
            tools=[
                {
                    'type': 'function',
                    'name': tool.name,
                    'description': tool.description,
                    'parameters': tool.schema,
                    'strict': False,  # or every joint would be required
                }
                for tool in request.tools
            ],
            parallel_tool_calls=False,
            reasoning={'effort': effort} if effort else openai.omit,
            store=False,
        )
        items, usage, cut = response.output, response.usage, response.incomplete_details
        said = [part for item in items if item.type == 'message' for part in item.content]
        refusals = [part.refusal for part in said if part.type == 'refusal']
        return Reply(
            text=response.output_text + ''.join(refusals),
            calls=[
                _call(item.name, item.arguments) for item in items if item.type == 'function_call'
            ],
            refused=bool(refusals or (cut and cut.reason == 'content_filter')),
            input_tokens=usage.input_tokens if usage else 0,
            output_tokens=usage.output_tokens if usage else 0,
            cut_off=bool(cut and cut.reason == 'max_output_tokens'),
        )


class ChatCompletions:
    """Sends a request to the Chat Completions API, and reads its reply."""

    sdk = openai

    async def ask(self, request: Request, model: str, effort: Any, **client: Any) -> Reply:
        completion = await openai.AsyncOpenAI(**client).chat.completions.create(
            model=model,
            messages=[
                {'role': 'system', 'content': request.system},
                {'role': 'user', 'content': [_chat_part(part) for part in request.parts]},
            ],
            tools=[
                {
                    'type': 'function',
                    'function': {
                        'name': tool.name,
                        'description': tool.description,
                        'parameters': tool.schema,
                    },
                }
                for tool in request.tools
            ],
            parallel_tool_calls=False,
            reasoning_effort=effort or openai.omit,
        )
        choice, usage = completion.choices[0], completion.usage
        functions = [c.function for c in choice.message.tool_calls or () if c.type == 'function']
        return Reply(
            text=choice.message.content or choice.message.refusal or '',
            calls=[_call(function.name, function.arguments) for function in functions],
            refused=bool(choice.message.refusal) or choice.finish_reason == 'content_filter',
            input_tokens=usage.prompt_tokens if usage else 0,
            # Some servers count reasoning in the total alone.
            output_tokens=usage.total_tokens - usage.prompt_tokens if usage else 0,
            cut_off=choice.finish_reason == 'length',
        )


def _call(name: str, arguments: object) -> tuple[str, str]:
    """Some servers give the arguments as an object, and not as its JSON."""
    return name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def _input(part: str | Picture) -> ResponseInputContentParam:
    if isinstance(part, str):
        return {'type': 'input_text', 'text': part}
    return {'type': 'input_image', 'image_url': part.url, 'detail': 'auto'}


def _chat_part(part: str | Picture) -> ChatCompletionContentPartParam:
    if isinstance(part, str):
        return {'type': 'text', 'text': part}
    return {'type': 'image_url', 'image_url': {'url': part.url}}
