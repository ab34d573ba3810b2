"""A project's own tasks."""

import shlex
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from stretto.skills.code.agent.templates import Kind
from stretto.skills.code.fulltext.roles import role_of
from stretto.skills.code.trials.tasks import PYTEST, Task, TaskChange

_Command = Annotated[
    list[str], BeforeValidator(lambda value: shlex.split(value) if type(value) is str else value)
]
#: Files by path, a diff, or the name of a folder of files or of a file with a diff.
_Edit = dict[str, str] | str


class Local(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    task: str = Field(pattern=r"\S")
    repo: str | None = None
    base: str = "HEAD"
    files: _Edit = {}
    hidden: _Edit = {}
    command: _Command = []
    solution: _Edit = {}
    timeout: float = Field(default=600, gt=0, le=86_400)
    kind: Kind | None = None
    tests: list[str] = []
    test_command: _Command = []
    allow_failing: bool = False

    def read(self, folder: Path) -> Task:
        """Paths are relative to `folder`. Raises `ValueError`."""
        source = None if self.repo is None else (folder / Path(self.repo).expanduser()).resolve()
        if not (source or self.files):
            raise ValueError("The task has no code. Give `repo` or `files`")
        if source and not source.is_dir():
            raise ValueError(f"repo: {source} is not a folder. Give a local one")
        hidden = _edit("hidden", self.hidden, folder)
        tests = [one for one in hidden.paths if one.endswith(".py") and role_of(one) == "test"]
        if not (self.command or tests):
            raise ValueError("Nothing judges the task. Give `command`, or pytest files in `hidden`")
        inputs: dict[str, Any] = self.model_dump(
            include={"kind", "tests", "test_command", "allow_failing"}, exclude_unset=True
        )
        return Task(
            self.id,
            self.task,
            "local",
            source=source,
            base=self.base,
            start=_edit("files", self.files, folder),
            hidden=hidden,
            command=self.command or [*PYTEST, *tests, *self.tests],
            timeout=self.timeout,
            solution=_edit("solution", self.solution, folder),
            inputs=inputs,
            names={"name": source.name if source else ""},
        )


def _edit(key: str, value: _Edit, folder: Path) -> TaskChange:
    if isinstance(value, dict):
        edit = TaskChange(files={path: text.encode() for path, text in value.items()})
    elif "\n" in value:
        edit = TaskChange(value)
    elif (place := folder / value).is_dir():
        files = (one for one in sorted(place.rglob("*")) if "__pycache__" not in one.parts)
        named = {one.relative_to(place).as_posix(): one for one in files if one.is_file()}
        edit = TaskChange(files={path: file.read_bytes() for path, file in named.items()})
    elif place.is_file():
        edit = TaskChange(place.read_bytes().decode(errors="surrogateescape"))
    else:
        raise ValueError(f"{key}: there is no {place}. Give files by path, a folder or a diff")
    if edit.diff and not edit.paths:
        raise ValueError(f"{key}: this is not a diff. Give files by path, a folder or a diff")
    for path in map(PurePosixPath, edit.paths):
        if path.is_absolute() or not path.parts or {"..", ".git"} & {*path.parts}:
            raise ValueError(f"{key}: {str(path)!r} is not a path inside the repository")
    return edit
