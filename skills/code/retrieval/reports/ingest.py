"""Puts a report of running code into the index, under the symbols that its lines lie in."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from stretto.skills.code.errors import BadRequest
from stretto.skills.code.graph.records import CALLABLES, TYPES, Symbol
from stretto.skills.code.index.encoding import to_utf8
from stretto.skills.code.index.index import Index
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.retrieval.corpus import Corpus
from stretto.skills.code.retrieval.indexes.runtime import nearness
from stretto.skills.code.retrieval.reports.coverage import Coverage, read_coverage
from stretto.skills.code.retrieval.reports.profiles import Profile, read_profile
from stretto.skills.code.retrieval.tracebacks import StackFrame, StackTrace, traces_in
from stretto.skills.code.wording import counted

_LARGEST = 256 << 20
_LONGEST_MESSAGE = 300
_FORMATS = (
    "Give coverage (coverage.py's JSON, Cobertura, JaCoCo, LCOV, Go), a profile (cProfile, "
    "py-spy's raw format, .cpuprofile) or a log with tracebacks."
)


class _RuntimeRow(NamedTuple):
    path: str
    symbol: str
    amount: float
    total: float
    message: str = ""


def ingest(index: Index, file: Path) -> str:
    """Says what it found. It replaces what came from the same file, and older coverage."""
    data = _read(file)
    with index.read() as reader:
        try:
            kind, rows = _interpret(data, _Owners(reader))
        except (ValueError, LookupError, TypeError, AttributeError, EOFError, ParseError) as error:
            raise BadRequest(f"{file} is damaged ({error}). Make the report again.") from None
    if kind is None:
        raise BadRequest(f"{file} is in no known format. {_FORMATS}")
    if not rows:
        raise BadRequest(f"{file} names no file of {reader.name}. Is it another repository's?")
    report, paths = str(file.resolve()), {row.path for row in rows}
    with index.writing() as db:
        db.execute("DELETE FROM search_runtime WHERE report = ?", [report])
        if kind == "coverage":
            older = "DELETE FROM search_runtime WHERE kind = 'coverage' AND path = ?"
            db.executemany(older, ([path] for path in paths))
        db.executemany(
            "INSERT INTO search_runtime VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((kind, report, *row) for row in rows),
        )
    return f"Read {kind} data on {counted(len(paths), 'file')} from {file}."


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(_LARGEST + 1)
    except OSError as error:
        raise BadRequest(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > _LARGEST:
        raise BadRequest(f"{file} is over {_LARGEST >> 20} MiB. Give a part of it.")
    if data.startswith(b"SQLite format"):
        raise BadRequest(f"{file} lists no missed lines. Run `coverage json`, and give its output.")
    return data


class _Owners:
    """Finds the file and the symbol of a place as a tool prints it."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._locate = cache(Corpus(reader).locate)
        self._lines = cache(self._read_lines)

    def __call__(self, frame: StackFrame) -> tuple[str, str] | None:
        path = self._locate(frame.path)
        symbol = self._lines(path).get(frame.line) if path else None
        return (path, symbol.id if symbol else path) if path else None

    def covered_by(self, frame: StackFrame) -> tuple[str, str] | None:
        """The same, but Python runs a `def` line on import, which is no credit to the function."""
        path = self._locate(frame.path)
        if path and path.endswith(".py") and (symbol := self._lines(path).get(frame.line)):
            heading = frame.line <= symbol.name_span.start_line < symbol.span.end_line
            return path, path if heading else symbol.id
        return self(frame)

    def _read_lines(self, path: str) -> dict[int, Symbol]:
        owners: dict[int, Symbol] = {}
        for symbol in self._reader.symbols_in(path):
            if symbol.kind in TYPES | CALLABLES:
                lines = range(symbol.span.start_line, symbol.span.end_line + 1)
                owners |= dict.fromkeys(lines, symbol)
        return owners


def _interpret(data: bytes, owner: _Owners) -> tuple[str | None, list[_RuntimeRow]]:
    text = to_utf8(data).decode()
    if (coverage := read_coverage(text)) is not None:
        return "coverage", _of_coverage(coverage, owner)
    if profile := read_profile(data, text):
        return "profile", _of_profile(profile, owner)
    if traces := traces_in(text):
        return "traceback", list(dict.fromkeys(_of_traces(traces, owner)))
    return None, []


def _of_coverage(coverage: Coverage, owner: _Owners) -> list[_RuntimeRow]:
    runs = defaultdict(list)
    for path, lines in coverage.items():
        for line, ran in lines.items():
            if found := owner.covered_by(StackFrame(path, line)):
                runs[found].append(ran)
    return [_RuntimeRow(*found, sum(ran), len(ran)) for found, ran in runs.items()]


def _of_profile(profile: Profile, owner: _Owners) -> list[_RuntimeRow]:
    costs = defaultdict[tuple[str, str], float](float)
    for frame, cost in profile.items():
        if found := owner(frame):
            costs[found] += cost
    total = sum(profile.values()) or 1
    return [_RuntimeRow(*found, cost, total) for found, cost in costs.items()]


def _of_traces(traces: list[StackTrace], owner: _Owners) -> Iterator[_RuntimeRow]:
    for message, frames in traces:
        for depth, found in enumerate(dict.fromkeys(filter(None, map(owner, frames)))):
            yield _RuntimeRow(*found, nearness(depth), 1, message[:_LONGEST_MESSAGE])
