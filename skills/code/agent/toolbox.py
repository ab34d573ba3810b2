"""The pack's tools, as the model sees and calls them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from langgraph.types import interrupt

from stretto import Context, Fatal, Refused, SkillInfo
from stretto.planning import Action, Explorer
from stretto.skills.code.agent.explanation import CHOICES, WISH, of_call
from stretto.skills.code.agent.order import thresholds_of
from stretto.skills.code.agent.prompts import ChangeSummary
from stretto.skills.code.agent.slips import fitted, located
from stretto.skills.code.agent.state import AgentState, workspace_of
from stretto.skills.code.context.pieces import fenced
from stretto.skills.code.workspace.places import SCHEME

_LOOKUPS = ("open_file", "code_search", "symbol_search", "graph_neighbors", "change_impact")
_TOOLS = (
    *_LOOKUPS,
    *("edit_file", "propose_patch", "apply_patch", "create_file", "delete_file", "rename_symbol"),
    *("syntax_check", "type_check", "lint_run", "run_tests"),
    *("git_diff", "git_blame", "git_log", "git_reset"),
)
#: Arguments that the model cannot give, so that it can name no other folder.
_OURS = ("workspace", "repo", "snapshot", "max_age", "rerank")
_BOOKKEEPING = ("ok", "read", "written", "next", "snapshot", "command", "sandbox", "whole")
#: The characters that the model reads of a file at once, and of any other text.
_FILE, _RESULT = 48_000, 16_000


class CodeExplorer(Explorer):
    def __init__(self, ctx: Context, state: AgentState) -> None:
        self.ctx, self.state = ctx, state
        catalog = {one.name: one for one in ctx.skills()}
        self.tools = {name: _offered(catalog[name]) for name in _TOOLS}
        self.renames: list[dict[str, Any]] = []
        super().__init__(
            ctx,
            [*self.tools.values()],
            ChangeSummary.model_json_schema(),
            state.get("conversation"),
            thresholds_of(state["order"]["thresholds"]),
        )

    def call(self, name: str, args: Mapping[str, Any]) -> Any:
        tool, id = self.tools[name], self.state["workspace"]
        args = fitted({key: args[key] for key in args if key not in _OURS}, tool.parameters)
        # To create or delete a file that was not named is worse than to fail.
        existing = name not in ("create_file", "delete_file")
        args = located(workspace_of(self.state), args, existing=existing)
        if tool.risk == "high" and self.state["order"]["approval"] == "ask":
            self._get_approval(name, args)
        self.ctx.progress(0, f"{name} {args.get('path', '')}".strip())
        place = {"repo": f"{SCHEME}{id}"} if name in _LOOKUPS else {"workspace": id}
        result = super().call(name, args | place)
        if name == "rename_symbol":
            self.renames.append(result)
        # A report's time differs for every call, which would hide a loop.
        return {**result, "seconds": 0} if "workspace" in place else result

    def show(self, action: Action) -> str:
        """Code stays as it is, since edits must quote it exactly."""
        if action.error:
            return super().show(action)
        if action.skill == "open_file":
            return _excerpt(action.result)
        return "\n".join(_parts(action.result))

    def _get_approval(self, name: str, args: Mapping[str, Any]) -> None:
        answer = interrupt({**of_call(self.state, name, args), "choices": CHOICES})
        if answer == "abort":
            raise Fatal("A person stopped the work.")
        if answer != "approve":
            wish = f" They ask: {interrupt(WISH)}" if answer == "revise" else ""
            raise Refused(f"A person rejected this call, so it was not made.{wish}", "rejected")


def _offered(tool: SkillInfo) -> SkillInfo:
    own = {name: one for name, one in tool.parameters["properties"].items() if name not in _OURS}
    required = [name for name in tool.required if name in own]
    return replace(tool, parameters={**tool.parameters, "properties": own, "required": required})


def _excerpt(file: Mapping[str, Any]) -> str:
    text, start, total = file["text"], file["start_line"], file["total_lines"]
    if len(text) > _FILE:
        text = text[:_FILE].rpartition("\n")[0] or _cut(text)
    end = min(total, start + file["text"].count("\n", 0, len(text)))
    more = f"\nFor more, give start_line {end + 1}." if end < total else ""
    return f"{file['path']}, lines {start} to {end} of {total}:\n{fenced(text, None)}{more}"


def _parts(result: Any) -> Iterator[str]:
    texts: list[str] = []
    if isinstance(result, dict):
        texts = [result[key] for key in ("diff", "output") if result.get(key)]
        left_out = ("diff", "output", *_BOOKKEEPING)
        result = {key: value for key, value in result.items() if value and key not in left_out}
    yield _cut(json.dumps(result, ensure_ascii=False)) if result else "Nothing was found."
    yield from (fenced(_cut(text), None) for text in texts)


def _cut(text: str) -> str:
    """Tests say most at their end."""
    half = _RESULT // 2
    return text if len(text) <= _RESULT else f"{text[:half]} [A part is left out.] {text[-half:]}"
