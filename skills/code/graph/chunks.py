"""Cuts a file into nested chunks, whose IDs hold names and never positions."""

import re
import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b

from stretto.skills.code.graph.records import CALLABLES, TYPES, Chunk, Level, Symbol
from stretto.skills.code.syntax.positions import LineIndex
from stretto.skills.code.syntax.tree import AstNode, Tree

#: A definition or text with more lines than this is cut into blocks.
_LONG = 40
#: A block takes no further statement once that would make it longer than this.
_BLOCK = 25
_PARAGRAPH = re.compile(rb"(?m)^(?:[^\S\n]*+\S[^\n]*(?:\n|\Z)){1,%d}" % _LONG)

Range = tuple[int, int]


def code_chunks(
    tree: Tree, symbols: Sequence[Symbol], bodies: Mapping[str, AstNode]
) -> list[Chunk]:
    """A parsed file's chunks, in order. `symbols` are sorted, outer before inner."""
    path, source = symbols[0].path, tree.source
    chunks = [_file(path, source, tree.lines)._replace(symbol=path)]
    inner: dict[str, list[Range]] = defaultdict(list)
    around = chunks[:]
    for symbol in symbols:
        if symbol.kind not in TYPES and symbol.kind not in CALLABLES:
            continue
        start, end = symbol.span[:2]
        while len(around) > 1 and around[-1].span.end_byte < end:
            around.pop()
        level: Level = "class" if symbol.kind in TYPES else "function"
        parent, digest = around[-1].id, _digest(source[start:end])
        chunk = Chunk(symbol.id, path, level, symbol.name, parent, symbol.id, symbol.span, digest)
        inner[parent].append((start, end))
        around.append(chunk)
        chunks.append(chunk)
    for chunk in chunks[:]:
        long = chunk.span.end_line - chunk.span.start_line >= _LONG
        if chunk.id in bodies and (long or (chunk.level == "file" and inner[path])):
            pieces = _statements(bodies[chunk.id], inner[chunk.id], tree.lines)
            chunks += _blocks(chunk, pieces, source, tree.lines)
    return sorted(chunks, key=lambda each: (each.span.start_byte, -each.span.end_byte))


def text_chunks(path: str, source: bytes) -> list[Chunk]:
    """The chunks of a file in no known language. A long one is cut between paragraphs."""
    lines = LineIndex(source)
    file = _file(path, source, lines)
    if file.span.end_line <= _LONG:
        return [file]
    pieces = ((at.start(), at.start() + len(at[0].rstrip())) for at in _PARAGRAPH.finditer(source))
    return [file, *_blocks(file, pieces, source, lines)]


def _digest(text: bytes) -> str:
    return blake2b(text, digest_size=8).hexdigest()


def _file(path: str, source: bytes, lines: LineIndex) -> Chunk:
    name, span = path.rpartition("/")[2], lines.span(0, len(source))
    return Chunk(path, path, "file", name, None, None, span, _digest(source))


def _statements(body: AstNode, holes: list[Range], lines: LineIndex) -> Iterator[Range | None]:
    """The ranges of a body's statements, with None for each definition among them.

    A statement that is long, or holds a definition, is given as its parts.
    """
    stack = body.children[::-1]
    opening = None
    while stack:
        node = stack.pop()
        start, end = node.start, node.end
        at = bisect_right(holes, start, key=lambda hole: hole[1])
        hole = holes[at] if at < len(holes) and holes[at][0] < end else None
        if hole and hole[0] <= start and end <= hole[1]:
            opening = None
            yield None
        elif (hole or lines.line(end) - lines.line(start) >= _LONG) and (parts := node.children):
            opening = start if opening is None else opening
            stack += reversed(parts)
        else:
            yield None if hole else (start if opening is None else opening, end)
            opening = None


def _blocks(
    parent: Chunk, pieces: Iterable[Range | None], source: bytes, lines: LineIndex
) -> Iterator[Chunk]:
    """Joins neighbouring pieces. A block is named after its first line."""
    runs: list[Range] = []
    joinable = False
    for piece in pieces:
        if piece and joinable and lines.line(piece[1]) - lines.line(runs[-1][0]) < _BLOCK:
            runs[-1] = runs[-1][0], piece[1]
        elif piece:
            runs.append(piece)
        joinable = piece is not None
    seen = Counter[bytes]()
    for start, end in runs:
        text = source[start:end]
        first = text[:200].partition(b"\n")[0].strip()
        seen[first] += 1
        id = f"{parent.id}@{zlib.crc32(first):08x}" + (f"#{seen[first]}" if seen[first] > 1 else "")
        name, span = first.decode(errors="ignore")[:80], lines.span(start, end)
        yield Chunk(id, parent.path, "block", name, parent.id, parent.symbol, span, _digest(text))
