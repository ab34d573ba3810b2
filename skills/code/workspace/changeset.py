"""A workspace's changes. This record is authoritative, and the files are rewritten to match it.

It is replaced whole, so a change and the note of the call that made it are saved together or not
at all. That is why a call which is repeated after a crash changes nothing twice.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

#: Whole files by path. None stands for no file.
Contents: TypeAlias = Mapping[str, str | None]


class FileChange(NamedTuple):
    before: str | None
    after: str | None
    mode: int | None


@dataclass(slots=True)
class ProposedPatch:
    #: A digest of each file as it was when this was proposed.
    expects: dict[str, str]
    contents: dict[str, str | None]


@dataclass(slots=True)
class ChangeSet:
    #: Every file that was ever written, also those that are as they were again.
    files: dict[str, FileChange] = field(default_factory=dict)
    patches: dict[str, ProposedPatch] = field(default_factory=dict)
    #: What each call that wrote has reported, by its key.
    done: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def load(cls, file: Path) -> Self:
        data = json.loads(file.read_bytes())
        files = {path: FileChange(*entry) for path, entry in data["files"].items()}
        stored = data["patches"].items()
        patches = {id: ProposedPatch(one["expects"], one["contents"]) for id, one in stored}
        return cls(files, patches, data["done"])

    def save(self, file: Path) -> None:
        save_json(file, asdict(self))

    @property
    def changed(self) -> dict[str, FileChange]:
        return {path: one for path, one in sorted(self.files.items()) if one.before != one.after}


def save_json(file: Path, value: Any) -> None:
    draft = file.with_suffix(".new")
    with draft.open("w") as stream:
        json.dump(value, stream)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def as_bytes(text: str) -> bytes:
    """Bytes that are not UTF-8 go back as they came."""
    return text.encode(errors="surrogateescape")


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
