"""The skills of the random workflows. `FUNCTIONS` is what they compute, without the engine."""

import stretto
from stretto import Context, Update, skill
from tests.support.calls import record


def mix(x, tag):
    return (x * 31 + tag) % 97


def boom(x, tag):
    if (x + tag) % 3 == 0:
        raise ValueError("boom")
    return mix(x, tag)


def spread(x, tag):
    return Update(d=mix(x, tag), n=1, log=tag)


@stretto.reducer
def blend(current, update):
    """Any change of order shows."""
    return mix(current, update)


FUNCTIONS = dict.fromkeys(["mix", "amix", "flaky", "guarded", "unmix"], mix)
FUNCTIONS |= {"boom": boom, "spread": spread}


def _declare(name, **options):
    def body(x: int, tag: int, ctx: Context):
        record(ctx, name, x=x, tag=tag)
        if name == "flaky" and ctx.attempt == 1:
            raise ConnectionError
        return FUNCTIONS[name](x, tag)

    skill(body, name=name, **options)


for _name in ("mix", "unmix", "boom", "spread"):
    _declare(_name)
_declare("flaky", retries=1, backoff="1ms")
_declare("guarded", concurrency=3, estimate={"usd": 0.001}, breaker={"failures": 1000})


@skill
async def amix(x: int, tag: int, ctx: Context):
    record(ctx, "amix", x=x, tag=tag)
    return mix(x, tag)


@skill
def replay_plans(first: list, second: list, error: dict | None = None):
    return second if error else first
