"""One workspace, as a folder: `origin.json`, `ledger.json`, an index, and the worktree."""

import fcntl
import json
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stretto.skills.code.errors import BadRequest, OutOfBounds, UnusableFile
from stretto.skills.code.formats import wrong_format
from stretto.skills.code.git import git
from stretto.skills.code.workspace.changeset import (
    ChangeSet,
    Contents,
    FileChange,
    as_bytes,
    as_text,
    save_json,
)
from stretto.skills.code.workspace.paths import confined

if TYPE_CHECKING:
    from stretto.skills.code.analysis.rules.model import Rules
    from stretto.skills.code.index.index import Index
    from stretto.skills.code.index.reader import Reader

#: Of all the files in the folder but the index. A run may wait in one across an upgrade.
FORMAT = 1
#: The most bytes of a file that may be read or written.
LARGEST = 2**21


@dataclass(frozen=True, slots=True)
class WorkspaceOrigin:
    """What a workspace was made from. No tool changes it."""

    repo: str
    base: str
    #: The worktree's own folder in the repository. The worktree's `.git` file is never trusted.
    git_dir: str
    test_command: list[str]
    tests: list[str]
    test_timeout: float

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / "origin.json").read_bytes())
        if (format := stored.pop("format")) != FORMAT:
            raise UnusableFile(wrong_format(f"The workspace {folder}", format, FORMAT))
        return cls(**stored)

    def save(self, folder: Path) -> None:
        save_json(folder / "origin.json", {"format": FORMAT, **asdict(self)})


class Workspace:
    def __init__(self, folder: Path, cancelled: Callable[[], bool] = bool) -> None:
        self.folder, self.cancelled = folder, cancelled
        self.origin = WorkspaceOrigin.load(folder)
        self.repo = Path(self.origin.repo)
        self.tree = tree_in(folder, self.repo)
        self._untidy = folder / "untidy"
        #: The files whose changes `at_base` has taken back.
        self._withheld: set[str] = set()

    @cached_property
    def changeset(self) -> ChangeSet:
        return ChangeSet.load(self.folder / "ledger.json")

    @contextmanager
    def held(self) -> Iterator[None]:
        """For this process alone, and with whatever a killed one left half done put right."""
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            Path(self.origin.git_dir, "index.lock").unlink(missing_ok=True)
            self._restore()
            yield

    def git(self, *arguments: str, given: str = "", **env: str) -> str:
        places = {"GIT_DIR": self.origin.git_dir, "GIT_WORK_TREE": str(self.tree)}
        return git(self.tree, *arguments, given=given, env=places | env)

    def path(self, path: str) -> str:
        return confined(self.tree, path)

    def read(self, path: str) -> str | None:
        """None if there is no such file."""
        file = self.tree / self.path(path)
        try:
            about = file.stat()
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            raise BadRequest(f"{path} cannot be a file: a folder above it is one.") from None
        if not stat.S_ISREG(about.st_mode):
            raise BadRequest(f"{path} is not a file. Name one.")
        if about.st_size > LARGEST:
            raise BadRequest(f"{path} is over {LARGEST >> 20} MiB, which is too large to edit.")
        return as_text(file.read_bytes())

    def preview(self, contents: Contents) -> dict[str, FileChange]:
        """What writing these would change. Raises if one of them may not be written."""
        entries, paths = {}, {*contents, *self.changeset.changed}
        folders = {str(parent) for path in paths for parent in Path(path).parents}
        if both := sorted(paths & folders):
            raise BadRequest(f"{both[0]} cannot be both a file and a folder in one change.")
        for path, after in contents.items():
            before = self.read(path)
            if after is not None and len(as_bytes(after)) > LARGEST:
                raise BadRequest(f"{path} would be over {LARGEST >> 20} MiB. Split it.")
            for parent in map(str, Path(path).parents):
                if parent in self._submodules:
                    raise OutOfBounds(f"{path} is in the submodule {parent}, another repository.")
            if before != after:
                mode = None if before is None else stat.S_IMODE((self.tree / path).stat().st_mode)
                entries[path] = FileChange(before, after, mode)
        return entries

    def save(self, changes: dict[str, FileChange] | None = None) -> None:
        """Make the change set durable, with these changes, and only then write the files."""
        files = self.changeset.files
        for path, entry in (changes or {}).items():
            files[path] = files.get(path, entry)._replace(after=entry.after)
            if Path(path).name == ".gitignore":  # It may uncover what the tests have left.
                self._untidy.touch()
        self.changeset.save(self.folder / "ledger.json")
        self._restore()

    @contextmanager
    def at_base(self, keeping: Collection[str] = ()) -> Iterator[None]:
        """Without the changes for a while, to learn what was wrong before them."""
        self._withheld = self.changeset.files.keys() - keeping
        try:
            self._follow()
            yield
        finally:
            self._withheld = set()
            self._follow()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """To a program that may write anywhere in it. Only ignored files outlast this."""
        self._untidy.touch()
        try:
            yield
        finally:
            self._restore()

    def strays(self) -> list[str]:
        """The files that are not as the change set has them."""
        files = self.changeset.files
        wrong = (path for path, entry in files.items() if self._on_disk(path) != entry.after)
        return sorted({*self._unknown(), *wrong})

    @property
    def index(self) -> "Index":
        from stretto.skills.code.index.index import Index

        return Index(self.tree, self.folder / "code.sqlite")

    def reader(self) -> "Reader":
        """Of the files as they are now."""
        return self.index.read(max_age=0)

    @cached_property
    def rules(self) -> "Rules":
        """From a copy that was made with the workspace, so that no patch can loosen them."""
        from stretto.skills.code.analysis.rules.file import load_rules

        return load_rules(self.folder)

    @cached_property
    def _submodules(self) -> set[str]:
        staged = self.git("ls-files", "-z", "--stage").split("\0")
        return {entry.partition("\t")[2] for entry in staged if entry.startswith("160000")}

    def _restore(self) -> None:
        if untidy := self._untidy.exists():
            self.git("read-tree", "--reset", "-u", self.origin.base)
            self.git("clean", "--quiet", "-ffd")
        self._follow()
        if untidy:
            for path in self._unknown():  # The base ignores these, and the changes do not.
                (shutil.rmtree if path.endswith("/") else os.unlink)(self.tree / path)
            self._untidy.unlink()

    def _unknown(self) -> set[str]:
        """What git neither tracks nor ignores, and no tool has written."""
        new = self.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        return {*new} - self.changeset.files.keys()

    def _on_disk(self, path: str) -> str | None:
        file = self.tree / self.path(path)
        return as_text(file.read_bytes()) if file.is_file() else None

    def _follow(self) -> None:
        for path, entry in self.changeset.files.items():
            wanted = entry.before if path in self._withheld else entry.after
            if self._on_disk(path) == wanted:
                continue
            file = self.tree / path
            file.unlink(missing_ok=True)
            if wanted is None:
                with suppress(OSError):  # An empty folder is a package to Python.
                    os.removedirs(file.parent)
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(as_bytes(wanted))
            if entry.mode is not None:
                file.chmod(entry.mode)


def tree_in(folder: Path, repo: Path) -> Path:
    """It has the repository's name, which some projects' imports rely on."""
    return folder / "tree" / (repo.name or "repo")
