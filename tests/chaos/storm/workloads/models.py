"""Requests that the `openai` and `anthropic` libraries send. The audit has the provider's bill."""

import os
from functools import cache

import anthropic
import openai

from stretto import Context, skill
from tests.support.billing import CLAUDE, DONE, GPT, WRITTEN

#: A request costs 150 to 210 tokens. A run makes four, which pass these, and two runs the quota.
TIGHT = [{"tokens": 600}, {"usd": 0.0001}]
TEAM_QUOTA = 1000
AMPLE = {"tokens": 20_000}
BRANCHES, TURNS = 2, 2


@cache
def _client(library):
    return library(base_url=os.environ["PROVIDER_URL"], api_key="unused")


def _openai(**request):
    reply = _client(openai.OpenAI).chat.completions.create(model=GPT, **request)
    return reply.choices[0].message.content


def _openai_stream(**request):
    # Stretto would add this itself, and the provider would bill those bytes as no real one does.
    request["stream_options"] = {"include_usage": True}
    chunks = _client(openai.OpenAI).chat.completions.create(model=GPT, stream=True, **request)
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def _anthropic(**request):
    return _client(anthropic.Anthropic).messages.create(model=CLAUDE, **request).content[0].text


_WAYS = {"openai": _openai, "stream": _openai_stream, "anthropic": _anthropic}


@skill
def converse(ctx: Context, way: str):
    prompts = (f"{ctx.run_id} {ctx.step} turn {turn}" for turn in range(TURNS))
    return [
        _WAYS[way](messages=[{"role": "user", "content": prompt}], max_tokens=WRITTEN)
        for prompt in prompts
    ]


def payer(request):
    """The ID of the run that sent it."""
    return request["messages"][0]["content"].split()[0]


def _submit(user, budget, **options):
    way, pool = user.random.choice(list(_WAYS)), user.random.choice(["default", "io"])
    step = {"skill": "converse", "with": {"way": way}, "pool": pool}
    workflow = {"steps": {"parallel": [step | {"as": f"chat{n}"} for n in range(BRANCHES)]}}
    return user.submit(workflow | {"limits": budget}, budget=budget, **options)


def chat(user):
    budget = user.random.choice([AMPLE, AMPLE, *TIGHT])
    outcome = user.outcome(_submit(user, budget))
    assert outcome == ([[DONE] * TURNS] * BRANCHES if budget is AMPLE else "quota"), outcome


def share_a_quota(user):
    """It has room for one of the two runs, and they may share it so that neither ends well."""
    runs = [_submit(user, AMPLE, labels={"team": user.key}) for _ in range(2)]
    outcomes = [user.outcome(run) for run in runs]
    outcomes.remove("quota")
    assert outcomes in (["quota"], [[[DONE] * TURNS] * BRANCHES]), outcomes
