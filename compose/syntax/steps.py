"""The kinds of step and their keys. A new kind is a node class and an entry in `KINDS`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from stretto.compose import nodes
from stretto.compose.bounds import MAX_NESTING, MAX_STEPS
from stretto.compose.documents.plain import TOO_DEEP
from stretto.compose.hints import describe, nearest
from stretto.compose.nodes import Node, Where
from stretto.compose.syntax import dag
from stretto.compose.syntax import values as v
from stretto.compose.syntax.shapes import (
    Key,
    Mismatch,
    Record,
    SyntaxReader,
    ValueShape,
    entries,
    mapping_of,
    one_or_more,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Unread(Node):
    """Stands in for a step of no known kind. A tree that holds one never runs."""


class TooManySteps(Exception):
    """Ends the reading of a document. Its problem is already reported."""


@dataclass(frozen=True)
class StepKind:
    record: Record
    build: Callable[..., Node]


def _read_step(
    reader: SyntaxReader, value: Any, where: Where, ignore: Collection[str] = ()
) -> Node:
    reader.steps += 1
    if reader.steps > MAX_STEPS:
        cause = f"There are more steps than the limit of {MAX_STEPS:,}."
        reader.document.report(where, cause, "Repeat steps with `each`, or `call` a second file.")
        raise TooManySteps
    try:
        if reader.depth == MAX_NESTING:
            raise Mismatch(TOO_DEEP, "Flatten the steps, or `call` a second file.")
        kind = _kind_of(value)
    except Mismatch as mismatch:
        reader.document.report(where, *mismatch.args)
        return Unread(where=where)
    reader.depth += 1
    fields = kind.record.read(reader, value, where, ignore)
    reader.depth -= 1
    return kind.build(**fields, where=where)


def _kind_of(value: Any) -> StepKind:
    if not isinstance(value, dict):
        fix = f"To call a skill, write `skill: {value if isinstance(value, str) else 'name'}`."
        raise Mismatch(f"A step is a mapping, not {describe(value)}.", fix)
    names = [name for name in value if name in KINDS]
    if len(names) == 1:
        return KINDS[names[0]]
    for name in value.keys() & _INTERNAL_KINDS.keys():
        return _INTERNAL_KINDS[name]
    if names:
        fix = "Make them separate steps, each beginning with `- `."
        if names[0] in ("each", "while", "if"):
            fix = f"Put the inner step under `{'then' if names[0] == 'if' else 'do'}`."
        raise Mismatch(f"One step cannot be both `{names[0]}` and `{names[1]}`.", fix)
    fix = f"Give it one of these keys: {', '.join(KINDS)}."
    for name in value:
        if not any(name in kind.record.keys for kind in KINDS.values()):
            raise Mismatch(f"Unknown kind of step {name!r}.", nearest(name, KINDS) or fix)
    raise Mismatch("The step does not say what to do.", fix)


def _read_dag(reader: SyntaxReader, value: Any, where: Where) -> nodes.Dag:
    drafts = []
    for item, place in entries(value, where):
        step = _read_step(reader, item, place, ignore=VERTEX.keys)
        written = item if isinstance(item, dict) else {}
        fields = VERTEX.read(reader, written, place, ignore=written)
        if isinstance(step, Unread):  # It keeps a name, so that what needs it is not blamed too.
            step = replace(step, id=str(written.get("id", place)))
        drafts.append(dag.DraftVertex(step, **fields))
    return dag.link(drafts, reader.document)


def _kind(build: Callable[..., Node], **keys: Key) -> tuple[str, StepKind]:
    """The first key names the kind. A final `_` only gets a key past Python's keywords."""
    keys = {name.removesuffix("_"): key for name, key in keys.items()}
    name = next(iter(keys))
    keys[name] = replace(keys[name], required=True)
    internal = {"$settle": Key("settles", v.FLAG, "")} if name in ("parallel", "each") else {}
    return name, StepKind(Record(f"this `{name}` step", {**keys, **COMMON}, internal), build)


def _if(condition: Any, then: nodes.Block, **rest: Any) -> Node:
    return nodes.If(cases=(nodes.Case(condition, then),), **rest)


def _dag(linked: nodes.Dag, **rest: Any) -> Node:
    return replace(linked, **rest)


def _read_edge(reader: SyntaxReader, value: Any, where: Where) -> dag.DraftEdge:
    written = {"to": value} if isinstance(value, str) else value
    return dag.DraftEdge(where=where, **_EDGE.read(reader, written, where))


STEP = ValueShape(_read_step, {"$ref": "#/$defs/step"})
BLOCK = replace(one_or_more(STEP), schema={"$ref": "#/$defs/steps"})
_DAG = ValueShape(_read_dag, {"$ref": "#/$defs/dag"})

COMMON = {
    "id": Key("id", v.NAME, "a name for the step, unique in the workflow"),
    "as": Key("target", v.STATE_KEY, "the state key that gets the result"),
    "outputs": Key("outputs", v.ASSIGNMENTS, "further state keys to write, made from `result`"),
    "fallback": Key("fallback", BLOCK, "the steps that run in its place if it fails"),
    "undo": Key("undo", BLOCK, "the steps that reverse its work"),
}
_EDGE = Record(
    "this edge",
    {
        "to": Key("to", v.NAME, "the step that it leads to", required=True),
        "when": Key("when", v.CONDITION, "a condition, tested when the step has ended"),
        "after": Key(
            "after", v.one_of("success", "failure"), "`success`, the default, or `failure`"
        ),
        "max": Key("max", v.COUNT, "for an edge that leads back, how often it may be taken"),
        "label": Key("label", v.TEXT, "what a drawing says on it"),
    },
)
_NEXT = one_or_more(ValueShape(_read_edge, {"anyOf": [v.NAME.schema, _EDGE.schema]}))
#: The further keys of a step in a `dag`.
VERTEX = Record(
    "this `dag` step",
    {
        "needs": Key("needs", one_or_more(v.NAME), "the steps that must end before it starts"),
        "when": Key("when", v.CONDITION, "a condition that skips it if false"),
        "next": Key("next", _NEXT, "the edges that lead on from it"),
        "join": Key("join", v.POSITIVE, "how many edges are enough to start it"),
        "start": Key("start", v.FLAG, "whether it runs even if no edge to it is taken"),
    },
)

_WITH = Key("arguments", v.ARGUMENTS, "the arguments, by name", slips=("args", "kwargs"))
_CALLING = {
    "with": _WITH,
    "timeout": Key("timeout", v.TIMEOUT, "how long one attempt may take"),
    "retries": Key(
        "retries",
        v.COUNT,
        "how many further attempts follow a failure",
        slips=("retry", "max_retries"),
    ),
    "backoff": Key("backoff", v.BACKOFF, "the delay before the first retry, or before each"),
    "retry_if": Key("retry_if", v.CONDITION, "a condition on `error` that a retry needs"),
    "pool": Key("pool", v.POOL, "the worker pool that runs it", slips=("queue",)),
}
_DO = Key("body", BLOCK, "the steps to run", required=True)
_ELSE = Key("otherwise", BLOCK, "the steps to run if no condition holds")
_CONCURRENCY = Key("concurrency", v.POSITIVE, "how many may run at once")
_CASE = Record(
    "this case", {"when": Key("when", v.CONDITION, "a condition", required=True), "do": _DO}
)

KINDS: Mapping[str, StepKind] = dict(
    [
        _kind(
            nodes.SkillStep,
            skill=Key("skill", v.NAME, "the skill to call"),
            **_CALLING,
        ),
        _kind(nodes.SetStep, set=Key("values", v.ASSIGNMENTS, "the state keys to write")),
        _kind(nodes.Steps, steps=Key("steps", BLOCK, "the steps to run in order")),
        _kind(
            nodes.Parallel,
            parallel=Key("branches", one_or_more(BLOCK), "the branches to run at once"),
            concurrency=_CONCURRENCY,
        ),
        _kind(
            nodes.Each,
            each=Key("items", v.ITEMS, "the list to go through"),
            do=_DO,
            item=Key("item", v.VARIABLE, "the name of the current element"),
            concurrency=_CONCURRENCY,
            tolerate=Key("tolerate", v.TOLERANCE, "how many items may fail, such as 5 or 2%"),
            errors=Key("errors", v.STATE_KEY, "the state key that lists the failed items"),
        ),
        _kind(
            _if,
            if_=Key("condition", v.CONDITION, "a condition"),
            then=Key("then", BLOCK, "the steps to run if it holds", required=True),
            else_=_ELSE,
        ),
        _kind(
            nodes.Match,
            match=Key("cases", one_or_more(_CASE.shape(nodes.Case)), "the cases, tried in order"),
            else_=_ELSE,
        ),
        _kind(
            nodes.While,
            while_=Key("condition", v.CONDITION, "a condition, tested before each turn"),
            do=_DO,
            max=Key("max", v.COUNT, "the most turns that it may take; 100 by default"),
        ),
        _kind(
            nodes.Plan,
            plan=Key("planner", v.NAME, "the skill that returns the steps to run"),
            among=Key(
                "among", one_or_more(v.NAME), "the skills and workflows it may use", required=True
            ),
            with_=_WITH,
            replan=Key("replan", v.CONDITION, "a condition that asks for a new plan"),
        ),
        _kind(
            nodes.Route,
            route=Key("text", v.VALUE, "the request, in plain words"),
            router=Key("planner", v.ROUTER, "static, semantic, llm, hybrid, or a skill"),
            intent=Key("intent", v.VALUE, "what to look up in `table`"),
            table=Key("table", mapping_of(v.TEXT, v.NAME, {}), "the skill for each intent"),
            among=Key(
                "among",
                one_or_more(v.NAME, "Name skills, or leave it out to allow all."),
                "the skills that it may pick",
            ),
            default=Key("default", v.NAME, "the skill for a request that no other fits"),
            with_=_WITH,
        ),
        _kind(_dag, dag=Key("linked", _DAG, "steps that start once those they need have ended")),
        _kind(
            nodes.CallStep,
            call=Key("workflow", v.NAME, "the workflow to run"),
            with_=_WITH,
            timeout=Key("timeout", v.TIMEOUT, "how long the child run may take"),
        ),
        _kind(
            nodes.GraphStep,
            graph=Key("skill", v.NAME, "the LangGraph graph to run"),
            thread=Key("thread", v.VALUE, "the name of a thread that outlives the run"),
            update=Key("update", v.VALUE, "what to write to that thread, and run no node"),
            **_CALLING,
        ),
        _kind(
            nodes.Ask,
            ask=Key("text", v.VALUE, "the question"),
            choices=Key("choices", v.CHOICES, "the answers that it takes"),
            schema=Key("schema", v.SCHEMA, "the answer's type or JSON Schema"),
            timeout=Key("timeout", v.TIMEOUT, "how long to wait for an answer"),
            default=Key("default", v.VALUE, "the answer if none comes in time", reads_null=True),
            approvers=Key(
                "approvers",
                one_or_more(v.NAME, "Name people or roles, or leave it out to let anyone answer."),
                "the names and roles of those who may answer",
            ),
            quorum=Key(
                "quorum",
                v.POSITIVE,
                "how many different people must agree",
                slips=("min_approvals", "approvals"),
            ),
        ),
        _kind(
            nodes.Receive,
            receive=Key("signal", v.NAME, "the name of the signal to wait for"),
            schema=Key("schema", v.SCHEMA, "the signal's type or JSON Schema"),
            timeout=Key("timeout", v.TIMEOUT, "how long to wait for it"),
            default=Key("default", v.VALUE, "the result if none comes in time", reads_null=True),
        ),
        _kind(nodes.Sleep, sleep=Key("until", v.WAIT, "a duration, or a time with its zone")),
        _kind(nodes.Fail, fail=Key("message", v.VALUE, "the message to fail with")),
    ]
)
#: Only the translation of a canvas writes these.
_INTERNAL_KINDS: Mapping[str, StepKind] = dict(
    [
        _kind(nodes.ValueStep, **{"$value": Key("value", v.VALUE, "its result")}),
        _kind(lambda flag, **rest: nodes.Now(**rest), **{"$now": Key("flag", v.FLAG, "true")}),
    ]
)
