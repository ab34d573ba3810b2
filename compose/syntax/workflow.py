"""The top level of a workflow."""

from typing import Any

from stretto.compose.nodes import Concurrency, FunctionStep, Input, Limits, Where
from stretto.compose.syntax import values as v
from stretto.compose.syntax.schedule import SCHEDULE
from stretto.compose.syntax.shapes import (
    Key,
    Mismatch,
    Record,
    SyntaxReader,
    ValueShape,
    mapping_of,
)
from stretto.compose.syntax.steps import BLOCK


def _pairs(reader: SyntaxReader, value: Any, where: Where) -> frozenset[tuple[str, str]]:
    if not isinstance(value, list) or any(
        not isinstance(pair, list) or len(pair) != 2 for pair in value
    ):
        cause = "`allowed_compositions` takes a list of pairs of skills."
        raise Mismatch(cause, "Write it like [[fetch, summarize], [summarize, send]].")
    return frozenset(
        (reader.read(v.NAME, first, (*where, index)), reader.read(v.NAME, second, (*where, index)))
        for index, (first, second) in enumerate(value)
    )


_INPUT = ValueShape(lambda *place: Input(v.SCHEMA.read(*place)), v.SCHEMA.schema, Input({}))
_PAIR = {"type": "array", "items": v.NAME.schema, "minItems": 2, "maxItems": 2}
_BOUNDS = [
    ("tokens", v.COUNT, "the tokens that a run and its children may use"),
    ("usd", v.AMOUNT, "the US dollars that a run and its children may spend"),
    ("time", v.DURATION, "how long a run may take, waits included"),
    ("steps", v.COUNT, "the steps that a run and its children may take; 1,000,000 by default"),
    ("depth", v.COUNT, "how deep plans, child runs and `ctx.call` may nest; 5 by default"),
    ("calls", v.COUNT, "the calls that one plan or model may choose; 50 by default"),
    ("repeats", v.COUNT, "how often in a row it may choose the same calls; 4 by default"),
]
# A limit left blank is refused, not taken for no limit.
_LIMITS = Record(
    "`limits`", {name: Key(name, shape, text, reads_null=True) for name, shape, text in _BOUNDS}
)
_CONCURRENCY = Record(
    "`concurrency`",
    {
        "key": Key("key", v.VALUE, "what runs must share to count together; it sees the inputs"),
        "max": Key("max", v.POSITIVE, "how many of them may go at once; 1 by default"),
        "full": Key(
            "full", v.one_of("wait", "replace"), "`wait`, or `replace` to cancel the oldest"
        ),
    },
)

WORKFLOW = Record(
    "the workflow",
    {
        "name": Key("name", v.NAME, "its name; by default, that of its file"),
        "description": Key("description", v.TEXT, "what it is for"),
        "inputs": Key("inputs", mapping_of(v.STATE_KEY, _INPUT), "each input's type or schema"),
        "other_inputs": Key("other_inputs", v.FLAG, "whether it also takes undeclared inputs"),
        "state": Key("reducers", mapping_of(v.STATE_KEY, v.NAME, {}), "each state key's reducer"),
        "limits": Key("limits", _LIMITS.shape(Limits, Limits()), "the bounds on a run"),
        "steps": Key("steps", BLOCK, "the steps to run in order", required=True),
        "fallback": Key("fallback", BLOCK, "the steps to run if the workflow fails"),
        "output": Key(
            "output", v.VALUE, "its output; by default, the last step's result", reads_null=True
        ),
        "allowed_compositions": Key(
            "allowed_compositions",
            ValueShape(_pairs, {"type": "array", "items": _PAIR}),
            "the only pairs [a, b] in which skill b may directly follow a",
        ),
        "concurrency": Key(
            "concurrency", _CONCURRENCY.shape(Concurrency), "a limit on runs that share a key"
        ),
        "schedule": Key("schedule", SCHEDULE, "when it starts, once deployed"),
        "labels": Key("labels", v.LABELS, "what its runs are found by; they see the inputs"),
    },
)

_FUNCTION = Record("`function`", {"pool": Key("pool", v.POOL, "the pool whose workers run it")})
_NOT_IN_FUNCTIONS = ("state", "steps", "fallback", "output")
#: What `@workflow` publishes. Its steps are in its code, so this has `function` in their place.
FUNCTION_WORKFLOW = Record(
    "the workflow",
    {name: key for name, key in WORKFLOW.keys.items() if name not in _NOT_IN_FUNCTIONS}
    | {"function": Key("steps", _FUNCTION.shape(lambda **keys: (FunctionStep(**keys),), ()), "")},
)
