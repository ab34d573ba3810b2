"""What a pack's commands need in order to behave like Stretto's own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stretto.compose.text import read_text
from stretto.ops.cli.exits import BadUsage, Unfinished
from stretto.ops.cli.options import Json, Timeout, Url, Verbose, check_writable, seconds
from stretto.ops.cli.output import reserve_stdout, say, warn, write, write_json, write_table
from stretto.ops.cli.packs.running import (
    has_service,
    require_model,
    run_workflow,
    setting,
    temporary_workers,
)
from stretto.ops.phrases import dollars, duration

__all__ = [
    "BadUsage",
    "Json",
    "Timeout",
    "Unfinished",
    "Url",
    "Verbose",
    "check_writable",
    "dollars",
    "duration",
    "has_service",
    "read_rows",
    "read_text",
    "require_model",
    "reserve_stdout",
    "run_workflow",
    "say",
    "seconds",
    "setting",
    "temporary_workers",
    "warn",
    "write",
    "write_json",
    "write_table",
]


def read_rows(path: Path) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    """The rows of a data file, or of a folder of them, each after its file and its place there."""
    from stretto.ops.evaluation import rows

    return ((file, *row) for file in rows.data_files(path) for row in rows.read_rows(file))
