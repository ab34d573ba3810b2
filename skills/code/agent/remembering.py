"""Adds an attempt to the repository's decision memory."""

from collections.abc import Mapping
from typing import Any

from stretto import Context
from stretto.skills.code.errors import UnusableFile
from stretto.skills.code.memory.memory import Memory
from stretto.skills.code.memory.records import Comment, PatchRecord
from stretto.skills.code.workspace.workspace import WorkspaceOrigin


def remember(ctx: Context, origin: WorkspaceOrigin, attempt: Mapping[str, Any]) -> None:
    """Safe to repeat. A memory that cannot be written stops no work."""
    fields = {**attempt, "context": tuple(attempt["context"]), "base": origin.base}
    fields["comments"] = tuple(Comment(**one) for one in attempt["comments"])
    key = f"{ctx.run_id}/{fields.pop('number')}"
    try:
        Memory(origin.repo, ctx.tenant).record(PatchRecord(key, run=ctx.run_id, **fields))
    except UnusableFile as error:
        ctx.progress(100, f"This attempt is not remembered. {error}")
