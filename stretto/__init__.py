"""Durable, budgeted workflows of Python skills on Celery and Redis.

The names here, those of the modules `flow`, `commands`, `testing`, `planning` and `registry`, and
the Celery app `stretto.workers.app` are public. All else is internal. Each loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stretto import flow as flow
    from stretto.compose.builders import (
        Workflow,
        ask,
        assign,
        call,
        dag,
        each,
        fail,
        graph_step,
        loop,
        match,
        parallel,
        plan,
        receive,
        route,
        sequence,
        sleep,
        step,
        when,
    )
    from stretto.compose.catalog import SkillInfo
    from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem, StrettoError
    from stretto.engine.client.asynchronous import AsyncClient, AsyncRun
    from stretto.engine.client.bulk import BulkResult
    from stretto.engine.client.client import Client
    from stretto.engine.client.keys import KeyInfo, NewKey
    from stretto.engine.client.logs import LogLine
    from stretto.engine.client.run import DeleteResult, Run
    from stretto.engine.client.schedules import Backfill, ScheduledRun, ScheduleInfo
    from stretto.engine.client.views import (
        EventToken,
        Question,
        RunInfo,
        Status,
        StepInfo,
        WorkflowInfo,
    )
    from stretto.engine.client.wire import AccessDenied
    from stretto.engine.client.workflow import workflow
    from stretto.engine.errors import (
        CannotDelete,
        CannotRewind,
        InvalidAnswer,
        InvalidSettings,
        KeyNotFound,
        RunCancelled,
        RunFailed,
        RunNotFound,
        SignalRefused,
        StepNotFound,
        Unreachable,
    )
    from stretto.engine.graphs.checkpoint import Checkpoint
    from stretto.engine.ledger.reports import Event
    from stretto.ops.local.stack import local
    from stretto.skills.context import Call, Context, context
    from stretto.skills.declare import graph, guard, on_worker_start, reducer, skill
    from stretto.skills.embeddings.files import model_folder
    from stretto.skills.embeddings.model import CrossEncoder, EmbeddingModel
    from stretto.skills.errors import CallFailed, Fatal, InvalidSkill, Refused, Retry
    from stretto.skills.extras import MissingExtra
    from stretto.skills.garbage import collecting_seldom
    from stretto.skills.graphs.nodes import SkillNode, node_context, skill_graph
    from stretto.skills.llm.messages import Message, Reply, ToolCall
    from stretto.skills.syntax import parse_python
    from stretto.skills.tools import tool
    from stretto.skills.updates import Update

_HOMES = {
    "compose.builders": (
        "Workflow ask assign call dag each fail graph_step loop match parallel plan receive route "
        "sequence sleep step when"
    ),
    "compose.catalog": "SkillInfo",
    "compose.errors": "InvalidInput InvalidWorkflow Problem StrettoError",
    "engine.client.asynchronous": "AsyncClient AsyncRun",
    "engine.client.bulk": "BulkResult",
    "engine.client.client": "Client",
    "engine.client.keys": "KeyInfo NewKey",
    "engine.client.logs": "LogLine",
    "engine.client.run": "DeleteResult Run",
    "engine.client.schedules": "Backfill ScheduleInfo ScheduledRun",
    "engine.client.views": "EventToken Question RunInfo Status StepInfo WorkflowInfo",
    "engine.client.wire": "AccessDenied",
    "engine.client.workflow": "workflow",
    "engine.errors": (
        "CannotDelete CannotRewind InvalidAnswer InvalidSettings RunCancelled RunFailed "
        "KeyNotFound RunNotFound SignalRefused StepNotFound Unreachable"
    ),
    "engine.graphs.checkpoint": "Checkpoint",
    "engine.ledger.reports": "Event",
    "ops.local.stack": "local",
    "skills.context": "Call Context context",
    "skills.declare": "graph guard on_worker_start reducer skill",
    "skills.errors": "CallFailed Fatal InvalidSkill Refused Retry",
    "skills.embeddings.files": "model_folder",
    "skills.embeddings.model": "CrossEncoder EmbeddingModel",
    "skills.extras": "MissingExtra",
    "skills.garbage": "collecting_seldom",
    "skills.graphs.nodes": "SkillNode node_context skill_graph",
    "skills.llm.messages": "Message Reply ToolCall",
    "skills.syntax": "parse_python",
    "skills.tools": "tool",
    "skills.updates": "Update",
}

__all__ = [
    "AccessDenied",
    "AsyncClient",
    "AsyncRun",
    "Backfill",
    "BulkResult",
    "Call",
    "CallFailed",
    "CannotDelete",
    "CannotRewind",
    "Checkpoint",
    "Client",
    "Context",
    "CrossEncoder",
    "DeleteResult",
    "EmbeddingModel",
    "Event",
    "EventToken",
    "Fatal",
    "InvalidAnswer",
    "InvalidInput",
    "InvalidSettings",
    "InvalidSkill",
    "InvalidWorkflow",
    "KeyInfo",
    "KeyNotFound",
    "LogLine",
    "Message",
    "MissingExtra",
    "NewKey",
    "Problem",
    "Question",
    "Refused",
    "Reply",
    "Retry",
    "Run",
    "RunCancelled",
    "RunFailed",
    "RunInfo",
    "RunNotFound",
    "ScheduleInfo",
    "ScheduledRun",
    "SignalRefused",
    "SkillInfo",
    "SkillNode",
    "Status",
    "StepInfo",
    "StepNotFound",
    "StrettoError",
    "ToolCall",
    "Unreachable",
    "Update",
    "Workflow",
    "WorkflowInfo",
    "ask",
    "assign",
    "call",
    "collecting_seldom",
    "context",
    "dag",
    "each",
    "fail",
    "graph",
    "graph_step",
    "guard",
    "local",
    "loop",
    "match",
    "model_folder",
    "node_context",
    "on_worker_start",
    "parallel",
    "parse_python",
    "plan",
    "receive",
    "reducer",
    "route",
    "sequence",
    "skill",
    "skill_graph",
    "sleep",
    "step",
    "tool",
    "when",
    "workflow",
]


def __getattr__(name: str) -> Any:
    if name in ("commands", "flow", "planning", "registry", "testing"):
        return import_module(f"stretto.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("stretto")
    for module, names in _HOMES.items():
        if name in names.split():
            value = globals()[name] = getattr(import_module(f"stretto.{module}"), name)
            return value
    raise AttributeError(f"module 'stretto' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
