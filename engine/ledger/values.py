"""Values as the ledger holds them: a *ref* is the value's text or, if that is large, `@where`."""

import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from stretto.engine.errors import BlobError
from stretto.engine.ledger.connection import Connection, key
from stretto.skills.values import decode, encode

T = TypeVar("T")
#: Never holds a line break, so refs are joined with one.
Ref: TypeAlias = str

NULL: Ref = "null"
INLINE_BYTES = 64 * 1024
#: Refs that come to more than this are not sent in one call of the script.
CALL_BYTES = 4 * INLINE_BYTES
#: Begins a *bundle*, which stands for many refs in a list of them.
BUNDLE = "*"
#: A longer text is kept in Redis in pieces of so many characters, so that no command takes long.
_PIECE = 2**20


class Values:
    """Stores and loads the values of one run and its children."""

    def __init__(
        self, connection: Connection, family: str, blob_url: str | None, is_new: bool
    ) -> None:
        """`is_new` says that the run has yet to be submitted, and so may never be."""
        self._is_new = is_new
        self._connection = connection
        self._family = family
        self._blob_url = blob_url
        self._has_blobs = False
        self._sizes: dict[Ref, int] = {}
        # A result is usually wanted again at once, by the state.
        self._latest: tuple[Ref, Any] = (NULL, None)

    def store(self, value: Any) -> Ref:
        """For a stored value, which no one may change. Raises `ValueError` if it is too large."""
        ref = self.store_text(encode(value))
        self._latest = (ref, value)
        return ref

    def store_text(self, text: str) -> Ref:
        """For a value that is encoded already."""
        if len(text) * 4 <= INLINE_BYTES or len(data := text.encode()) <= INLINE_BYTES:
            return text
        self._has_blobs = True
        digest = hashlib.sha256(data).hexdigest()
        if self._blob_url:
            if self._is_new:
                self._connection.ask("expect_run", {"run": self._family})
                self._is_new = False
            _patiently(lambda: self._write_file(digest, data))
            return f"@file:{digest}"
        ref = f"@redis:{digest}" + (f":{-(-len(text) // _PIECE)}" if len(text) > _PIECE else "")
        self._connection.do(lambda client: self._write_fields(client, _fields(ref), text))
        self._connection.ask("adopt_blobs", {"run": self._family})
        return ref

    def bundle(self, refs: list[Ref]) -> list[Ref]:
        """A short list in place of a long one. Its last ref stays, since that is often enough."""
        if len(refs) < 3 or sum(map(len, refs)) <= CALL_BYTES:
            return refs
        return [BUNDLE + self.store_text("\n".join(self.unbundle(refs[:-1]))), refs[-1]]

    def unbundle(self, refs: Iterable[Ref]) -> list[Ref]:
        found: list[Ref] = []
        for ref in refs:
            found += self.text(ref[1:]).split("\n") if ref[0] == BUNDLE else (ref,)
        return found

    def load(self, ref: Ref) -> Any:
        """The value, which the caller must not change."""
        latest, value = self._latest
        return value if ref == latest else decode(self.text(ref))

    def text(self, ref: Ref) -> str:
        if not ref.startswith("@"):
            return ref
        if ref.startswith("@file"):
            return _patiently(lambda: self._read_file(ref.removeprefix("@file:")))
        blobs = key("run", self._family, "blobs")
        pieces = [self._connection.run_keys.field(blobs, field) for field in _fields(ref)]
        if not all(pieces):
            raise BlobError("A large value of this run is no longer in Redis.")
        return "".join(map(str, pieces))

    def size(self, ref: Ref) -> int:
        """In bytes, without loading it. Zero if it is gone."""
        if not (ref := ref.removeprefix(BUNDLE)).startswith("@"):
            return len(ref) if ref.isascii() else len(ref.encode(errors="replace"))
        if ref not in self._sizes:
            self._sizes[ref] = self._stored_size(ref)
        return self._sizes[ref]

    def _stored_size(self, ref: Ref) -> int:
        if ref.startswith("@redis"):
            blobs = key("run", self._family, "blobs")
            return sum(self._connection.each(_fields(ref), lambda one, at: one.hstrlen(blobs, at)))
        try:
            system, folder = self._folder()
            return int(_patiently(lambda: system.size(f"{folder}/{ref.removeprefix('@file:')}")))
        except BlobError:
            return 0

    @property
    def has_files(self) -> bool:
        """Whether this object has stored any in the blob store."""
        return self._has_blobs and bool(self._blob_url)

    def discard(self) -> None:
        """Delete what was stored for a run that never came to be."""
        if self._has_blobs:
            with suppress(BlobError):  # A client may lack the right. A keeper then does it.
                self.erase()

    def erase(self) -> None:
        """Delete all of the family's large values, whoever stored them."""
        self._connection.do(lambda client: client.unlink(key("run", self._family, "blobs")))
        if self._blob_url:
            _patiently(self._remove_folder)
            self._connection.do(lambda client: client.zrem(key("expected"), self._family))

    def _remove_folder(self) -> None:
        system, folder = self._folder()
        system.invalidate_cache(folder)
        while system.exists(folder):
            with suppress(FileNotFoundError):  # Another process is removing it too.
                system.rm(folder, recursive=True)
                break
        # s3fs says nothing of the objects that a bucket has refused to delete.
        system.invalidate_cache(folder)
        if system.find(folder):
            raise PermissionError(f"it has not deleted the files in {folder}")

    def _write_fields(self, client: Any, fields: list[str], text: str) -> None:
        blobs = key("run", self._family, "blobs")
        if not client.hexists(blobs, fields[-1]):
            for number, field in enumerate(fields):
                client.hset(blobs, field, text[number * _PIECE : (number + 1) * _PIECE])

    def _write_file(self, digest: str, data: bytes) -> None:
        system, folder = self._folder()
        path = f"{folder}/{digest}"
        # A file of another size was cut short by a crash.
        if not system.exists(path) or system.size(path) != len(data):
            system.makedirs(folder, exist_ok=True)
            system.pipe_file(path, data)

    def _read_file(self, digest: str) -> str:
        system, folder = self._folder()
        return str(system.cat_file(f"{folder}/{digest}"), "utf-8")

    def _folder(self) -> tuple[Any, str]:
        if not self._blob_url:
            raise BlobError("This run's large values are in a blob store. Set STRETTO_BLOB_URL.")
        import fsspec

        system, root = fsspec.url_to_fs(self._blob_url)
        return system, f"{root.rstrip('/')}/{self._family}"


def _fields(ref: Ref) -> list[str]:
    _, digest, *count = ref.split(":")
    return [f"{digest}:{number}" for number in range(int(count[0]))] if count else [digest]


def _patiently(action: Callable[[], T]) -> T:
    for delay in (0.1, 0.5, 2):
        try:
            return action()
        except FileNotFoundError:
            break
        except OSError:
            time.sleep(delay)
    try:
        return action()
    except OSError as error:
        raise BlobError(f"The blob store failed: {error}. Check STRETTO_BLOB_URL.") from error
