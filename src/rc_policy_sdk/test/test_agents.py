"""Agents, through the providers' real SDKs, against a server on loopback."""

import time
import traceback
from contextlib import closing

import anthropic
import numpy as np
import openai
import pytest

from harness.provider import Fail, Provider, Say, Trickle, call, reply_body
from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_policy_sdk import Observation, Robot, TooLateError
from rc_policy_sdk.agents import agent_entry
from rc_policy_sdk.agents.endpoint import ProviderError
from rc_policy_sdk.agents.moves import Move, plan

KEY = 'sk-test-0123456789abcdef'
every_api = pytest.mark.parametrize('api', ['anthropic', 'openai', 'compatible'])


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv('TEST_KEY', KEY)
    with closing(Provider()) as provider:
        yield provider


class Trial:
    def __init__(self, provider, api='compatible', embodiment='so101', **options):
        options = {'agent_url': provider.url(api), 'agent_key_env': 'TEST_KEY'} | options
        self.agent = agent_entry(f'{api}:model-1', embodiment=embodiment, **options).load()
        self.robot = Robot.of(load_embodiment(embodiment))
        self.provider, self.notes, self.step = provider, [], 0

    def turn(self, *answers, seconds=60, executed=True, **terms):
        self.provider.script.extend(answers)
        images = dict.fromkeys(('front', 'wrist'), np.zeros((8, 8, 3), np.uint8))
        terms |= {'deadline': time.monotonic() + seconds, 'record': self.notes.append}
        robot = self.robot
        chunk = self.agent(Observation('lift it', robot.home, images, self.step, robot, **terms))
        rows = np.reshape(chunk.actions, (-1, len(robot.home)))
        self.step += len(rows) * executed
        return rows, chunk.done


@pytest.mark.parametrize(
    ('path', 'model'),
    [
        ('/v1/messages', anthropic.types.Message),
        ('/v1/responses', openai.types.responses.Response),
        ('/v1/chat/completions', openai.types.chat.ChatCompletion),
    ],
)
def test_the_server_speaks_the_formats_that_the_sdks_define(path, model):
    for say in (Say([('done', {})], 'Done.'), Say(text='No.', refusal=True)):
        assert model.model_validate(reply_body(path, say)).id


@every_api
def test_a_trial(provider, api):
    trial = Trial(provider, api, agent_effort='low')
    trial.turn(warm_up=True)
    assert len(provider.requests) == 1  # the test request, on loading

    rows, done = trial.turn(call('move', targets={'gripper': 0}, note='grip'))
    assert (rows[-1][5], done) == (0, False)
    rows, _ = trial.turn(call('move', targets={'shoulder_pan': 0.5}))
    # The gripper reads 0.5, as on an object, and keeps squeezing.
    assert (rows[:, 5] == 0).all()
    assert rows[-1][0] == 0.5
    rows, done = trial.turn(call('give_up'), calls_left=28, max_steps=trial.step + 90)
    assert (len(rows), done) == (0, True)

    assert sum('image' in part['type'] for part in provider.parts()) == 4
    for words in ('lift it', 'grip', 'elbow_flex 0.500', 'with this one: 28', 'Steps left: 90'):
        assert words in provider.text()
    assert "'low'" in str(provider.requests[-1])
    assert KEY in provider.headers[-1]
    assert [(note.input_tokens, note.output_tokens) for note in trial.notes[1:]] == [(1200, 34)] * 3
    trial.agent.reset()
    trial.turn()
    assert 'Turn 2' not in provider.text()


@pytest.mark.parametrize(
    ('answer', 'words'),
    [
        (Say(text='I would move left.'), 'exactly one tool call, not 0'),
        (Say([('done', {}), ('done', {})]), 'exactly one tool call, not 2'),
        (call('mvoe'), "did you mean 'move'"),
        (Say([('move', '{"targets": ')]), 'not valid JSON'),
        (Say([('move', '{"targets": {"gripper": NaN}}')]), 'finite'),
        (call('move', targets={'elbow': 0}), "unknown joint 'elbow'"),
        (call('move', targets={'elbow_flex': 45}), 'from -1.750 to 1.750, and not to 45'),
        (call('move', targets={}), 'name a joint'),
        (call('move', targets={}, seconds=1e9), 'seconds'),
    ],
)
def test_a_mistake_holds_the_robot_and_goes_back_as_text(provider, answer, words):
    trial = Trial(provider)
    rows, done = trial.turn(answer)
    assert (rows.tolist(), done, len(provider.requests)) == ([trial.robot.home.tolist()], False, 2)
    trial.turn()
    assert words in provider.text()


@every_api
def test_a_refusal_moves_nothing(provider, api):
    trial = Trial(provider, api)
    rows, _ = trial.turn(Say([('move', {'targets': {'gripper': 0}})], 'I cannot.', refusal=True))
    assert rows.tolist() == [trial.robot.home.tolist()]
    assert 'I cannot.' in trial.notes[-1].text
    assert 'refusal' in trial.notes[-1].text


@every_api
def test_a_rate_limit_is_retried_until_the_deadline_and_no_longer(provider, api):
    trial = Trial(provider, api)
    limited = Fail(429, headers={'retry-after-ms': 1})
    assert trial.turn(*[limited] * 4, Fail(529, headers=limited.headers), call('done'))[1]
    # Left to themselves, these would last for ever.
    for provider.otherwise in (Fail(429, headers={'retry-after': 50}), Trickle()):
        with pytest.raises(TooLateError):
            trial.turn(seconds=0.3)
        assert 'No reply' in trial.notes[-1].text


def test_a_late_reply_is_not_taken_for_executed(provider):
    trial = Trial(provider)
    trial.turn(call('move', targets={'shoulder_pan': 1}), executed=False)
    rows, _ = trial.turn(call('move', targets={'gripper': 1}))
    assert not rows[:, 0].any()
    assert 'took too long' in provider.text()
    assert 'Moving' not in provider.text()


@every_api
def test_no_error_or_transcript_holds_the_key(provider, api):
    trial = Trial(provider, api)
    trial.turn(Say([('done', {'note': KEY})], KEY))
    texts = [str(trial.notes), repr(vars(trial.agent))]
    elsewhere = Fail(307, headers={'location': provider.url(api) + '/elsewhere'})
    for answer in (Fail(400, KEY), Fail(401, f'sk-****{KEY[-6:]}'), {'echo': KEY}, elsewhere):
        with pytest.raises(ProviderError) as caught:
            trial.turn(answer)
        texts.append(''.join(traceback.format_exception(caught.value)))
    assert len(provider.requests) == 6
    assert 'HTTP 400' in texts[2]
    assert KEY[-6:] not in str(texts)


@every_api
def test_a_providers_key_goes_to_no_other_url_or_proxy(provider, api, monkeypatch):
    with closing(Provider()) as proxy:
        for variable in ('OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'):
            monkeypatch.setenv(variable, KEY)
        monkeypatch.setenv('http_proxy', proxy.url('anthropic'))
        monkeypatch.setenv('no_proxy', '')
        Trial(provider, api, agent_key_env=None)
    assert not proxy.requests
    assert KEY not in provider.headers[0]


def test_a_wrong_key_or_model_is_found_before_any_trial(provider):
    provider.script.append(Fail(404, 'no such model'))
    with pytest.raises(UserError, match=r'HTTP 404.*no such model'):
        Trial(provider)


@pytest.mark.parametrize(
    ('spec', 'options', 'words'),
    [
        ('model-1', {}, 'PROVIDER:MODEL'),
        ('opnai:m', {}, "did you mean 'openai'"),
        ('compatible:m', {}, 'needs --agent-url'),
        ('compatible:m', {'agent_url': f'http://me:{KEY}@127.0.0.1'}, 'no login'),
        ('xai:m', {}, 'XAI_API_KEY'),
        ('openai:m', {'agent_key_env': KEY}, 'not a key'),
    ],
)
def test_a_wrong_flag_is_explained(spec, options, words, monkeypatch):
    monkeypatch.delenv('XAI_API_KEY', raising=False)
    with pytest.raises(UserError, match=words) as caught:
        agent_entry(spec, embodiment='so101', **options)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize('embodiment', shipped_embodiments())
def test_moves_reach_their_targets_within_every_limit(provider, embodiment):
    trial = Trial(provider, embodiment=embodiment)
    robot, rng = trial.robot, np.random.default_rng(0)
    trial.turn()
    (move, *_) = provider.requests[-1]['tools']
    targets = move['function']['parameters']['properties']['targets']
    assert tuple(targets['properties']) == robot.joint_names

    base, rate = np.array(robot.kinds) == 'base', robot.control_rate
    for reach in (0.001, 0.05, 1) * 20:
        start = np.where(base, 0, rng.uniform(robot.lower, robot.upper))
        goal = start + reach * (rng.uniform(robot.lower, robot.upper) - start)
        seconds = rng.uniform(0.05, 2) if base.any() else None
        move = Move(targets=dict(zip(robot.joint_names, goal, strict=True)), seconds=seconds)
        rows = plan(move, robot, start)
        path = np.vstack([start, start, rows, rows[-1]])
        assert (np.abs(np.diff(path, axis=0)) * rate <= robot.max_speed).all()
        assert (np.abs(np.diff(path, 2, axis=0)) * rate**2 <= robot.max_acceleration).all()
        assert rows[-1] == pytest.approx(np.where(base, 0, goal))
        assert rows[:, base].sum(axis=0) / rate == pytest.approx(
            goal[base] * (seconds or 0), abs=0.005
        )


@every_api
def test_headers_from_the_environment_go_to_no_other_url(provider, api, monkeypatch):
    for variable in ('OPENAI_ORG_ID', 'OPENAI_PROJECT_ID'):
        monkeypatch.setenv(variable, 'private')
    for variable in ('ANTHROPIC_CUSTOM_HEADERS', 'OPENAI_CUSTOM_HEADERS'):
        monkeypatch.setenv(variable, 'Gate: private\nAuthorization: private\nX-Api-Key: private')
    Trial(provider, api)
    assert 'private' not in provider.headers[0]
    assert KEY in provider.headers[0]


def test_a_model_that_calls_no_tool_is_found_before_any_trial(provider):
    provider.script.extend([Say(text='Done.')] * 3)
    with pytest.raises(UserError, match='called no tool'):
        Trial(provider)
    assert Trial(provider).turn()[1]


def test_arguments_may_come_as_an_object(provider):
    trial, body = Trial(provider), reply_body('/v1/chat/completions', call('move'))
    (made,) = body['choices'][0]['message']['tool_calls']
    made['function']['arguments'] = {'targets': {'gripper': 1}}
    assert trial.turn(body)[0][-1][5] == 1


@pytest.mark.parametrize(('status', 'error'), [(401, ProviderError), (503, TooLateError)])
def test_after_a_providers_error_warm_ups_fail_until_it_answers(provider, status, error):
    entry = agent_entry('compatible:m', embodiment='so101', agent_url=provider.url('compatible'))
    trial = Trial(provider)
    trial.agent, other_slot = entry.load(), entry.load()
    provider.otherwise = Fail(status, headers={'retry-after-ms': 20})
    with pytest.raises(error):
        trial.turn(seconds=60 if status == 401 else 0.1)
    trial.agent = other_slot
    for _ in range(2):
        with pytest.raises(UserError, match=f'HTTP {status}'):
            trial.turn(warm_up=True)
    provider.otherwise = call('done')
    provider.requests.clear()
    for _ in range(2):
        trial.turn(warm_up=True)
    assert len(provider.requests) == 1


def cut_off(api):
    """A reply that a limit on tokens ended, though what there is of its call can be read."""
    path, changes = {
        'anthropic': ('/v1/messages', {'stop_reason': 'max_tokens'}),
        'openai': ('/v1/responses', {'incomplete_details': {'reason': 'max_output_tokens'}}),
        'compatible': ('/v1/chat/completions', {}),
    }[api]
    body = reply_body(path, call('move', targets={'shoulder_pan': 1})) | changes
    for choice in body.get('choices', ()):
        choice['finish_reason'] = 'length'
    return body


@every_api
def test_a_reply_that_is_cut_off_is_never_run_and_is_no_mistake(provider, api):
    trial = Trial(provider, api)
    rows, _ = trial.turn(cut_off(api), call('move', targets={'gripper': 0}))
    assert (rows[-1][5], rows[:, 0].any()) == (0, False)
    assert sum(note.output_tokens for note in trial.notes) == 2 * 34
    rows, done = trial.turn(*[cut_off(api)] * 3)
    assert (len(rows), rows[:, 0].any(), done) == (1, False, False)
    assert 'no mistake of the model' in trial.notes[-1].text
