"""The map itself: folders, the files that matter most with their main symbols, and hot spots."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stretto.skills.code.errors import BadRequest
from stretto.skills.code.graph.records import CALLABLES, TYPES, Symbol
from stretto.skills.code.index.paths import inside
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.map.importance import FileImportance, hot_spots, importances
from stretto.skills.code.tokens import estimate
from stretto.skills.code.wording import counted, one_line

T = TypeVar("T")
#: Writes a summary that is missing, given the path and what percentage of the map is done.
Ask = Callable[[str, float], str]

#: The most of the budget that folders and hot spots each take. Files get the rest.
_SIDE_SHARE = 0.12
_HOT_SPOTS = 10
_SYMBOLS = 6
_WIDTH = 110


@dataclass(frozen=True, slots=True)
class Folder:
    path: str
    files: int
    lines: int


@dataclass(frozen=True, slots=True)
class MapEntry(FileImportance):
    #: The IDs of those that are shown.
    symbols: list[str]
    summary: str | None


@dataclass(frozen=True, slots=True)
class RepoMap:
    text: str
    folders: list[Folder]
    files: list[MapEntry]
    hot_spots: list[FileImportance]


def repo_map(
    reader: Reader,
    *,
    budget: int = 2000,
    under: str = "",
    focus: Sequence[str] = (),
    ask: Ask | None = None,
) -> RepoMap:
    """In at most `budget` tokens. `under` is a subtree, and `focus` has files to rank around."""
    under = inside(reader.root, under)
    focus = [inside(reader.root, path) for path in focus]
    if unknown := [path for path in focus if path not in reader.files]:
        raise BadRequest(f"The index has no file {unknown[0]!r} to focus on.")
    files = importances(reader, focus)
    if under:
        files = [one for one in files if f"{one.path}/".startswith(f"{under}/")]
        if not files:
            raise BadRequest(f"The index has no files under {under!r}.")
    _, title = _fit("", [(None, _title(reader, under, files))], budget)
    side = min(int(budget * _SIDE_SHARE), (budget - estimate(title)) // 2)
    folders, top = _fit("Folders", _folders(files, under), side)
    hot, bottom = _fit("Hot spots", map(_hot_spot, hot_spots(files)[:_HOT_SPOTS]), side)
    room = budget - estimate(title + top + bottom)
    entries, middle = _fit("Files", _entries(reader, files, room, ask), room)
    return RepoMap((title + top + middle + bottom).strip(), folders, entries, hot)


def _fit(heading: str, items: Iterable[tuple[T, str]], room: int) -> tuple[list[T], str]:
    """As many of the first items as there is room for, and their text."""
    kept, text = list[T](), f"\n{heading}\n" if heading else ""
    room -= estimate(text)
    for item, lines in items:
        room -= estimate(f"{lines}\n")
        if room < 0:
            break
        kept.append(item)
        text += f"{lines}\n"
    return kept, text if kept else ""


def _title(reader: Reader, under: str, files: Sequence[FileImportance]) -> str:
    languages = Counter(filter(None, (reader.files[one.path].language for one in files)))
    common = sorted(languages, key=lambda name: (-languages[name], name))[:4]
    counts = ", ".join(f"{languages[name]:,} {name}" for name in common)
    place = f"{reader.name}/{under}".rstrip("/")
    return f"{place}: {counted(len(files), 'file')}" + (f" ({counts})" if counts else "")


def _folders(files: Sequence[FileImportance], under: str) -> Iterator[tuple[Folder, str]]:
    """Two levels down, by the scores of their files."""
    depth = len(under.split("/")) if under else 0
    groups: dict[str, list[FileImportance]] = {}
    for one in files:
        parts = one.path.split("/")[:-1]
        for level in range(depth + 1, min(depth + 2, len(parts)) + 1):
            groups.setdefault("/".join(parts[:level]) + "/", []).append(one)
    for path in sorted(groups, key=lambda path: (-sum(f.score**2 for f in groups[path]), path)):
        folder = Folder(path, len(groups[path]), sum(one.lines for one in groups[path]))
        yield folder, f"  {path}  {counted(folder.files, 'file')}, {counted(folder.lines, 'line')}"


def _hot_spot(one: FileImportance) -> tuple[FileImportance, str]:
    covered = "" if one.coverage is None else f", {one.coverage:.0%} covered"
    return one, f"  {one.path}  {one.edits} commits, {counted(one.lines, 'line')}{covered}"


def _entries(
    reader: Reader, files: Sequence[FileImportance], room: int, ask: Ask | None
) -> Iterator[tuple[MapEntry, str]]:
    query, used = "SELECT summary FROM summaries WHERE digest = ?", 0
    for done, one in enumerate(files):
        (summary,) = reader.db.execute(query, [reader.files[one.path].digest]).fetchone() or [None]
        if ask and summary is None and one.lines:
            summary = ask(one.path, 100 * max(used / max(room, 1), done / len(files)))
        entry, text = _entry(reader, one, summary)
        used += estimate(text)
        yield entry, text


def _entry(reader: Reader, one: FileImportance, summary: str | None) -> tuple[MapEntry, str]:
    lines = [f"  {one.path}" + (f"  {summary}" if summary else "")]
    depths: dict[str | None, int] = {}
    symbols = _main_symbols(reader, one.path)
    for symbol in symbols:
        depths[symbol.id] = depths.get(symbol.parent, 1) + 1
        lines.append("  " * depths[symbol.id] + one_line(symbol.signature or symbol.name, _WIDTH))
    importance = {name: getattr(one, name) for name in FileImportance.__slots__}
    entry = MapEntry(**importance, symbols=[s.id for s in symbols], summary=summary)
    return entry, "\n".join(lines)


def _main_symbols(reader: Reader, path: str) -> list[Symbol]:
    """Those that most other files use, with the types around them, in the file's order."""
    query = """
        SELECT s.id, count(DISTINCT e.file) FROM symbols s CROSS JOIN edges e ON e.target = s.id
        WHERE s.path = ? AND s.kind != 'parameter' AND e.file != s.file AND NOT guess GROUP BY 1
    """
    users = dict(reader.db.execute(query, [path]))
    symbols = {one.id: one for one in reader.symbols_in(path) if one.kind != "module"}

    def lineage(one: Symbol) -> list[Symbol]:
        return [one, *lineage(symbols[one.parent])] if one.parent in symbols else [one]

    def importance(one: Symbol) -> tuple[int, bool, int, int]:
        size = one.span.end_byte - one.span.start_byte
        return -users.get(one.id, 0), one.name.startswith("_"), len(lineage(one)), -size

    shown = [
        one
        for one in symbols.values()
        if (one.kind in TYPES | CALLABLES or (one.kind == "variable" and one.id in users))
        and not any(outer.kind in CALLABLES for outer in lineage(one)[1:])
    ]
    chosen = {outer for one in sorted(shown, key=importance)[:_SYMBOLS] for outer in lineage(one)}
    return [one for one in symbols.values() if one in chosen]
