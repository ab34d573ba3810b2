"""Places in a source text, as files, people and editors count them."""

import re
from bisect import bisect_right
from typing import NamedTuple


class SourcePosition(NamedTuple):
    """A place between two characters."""

    byte: int
    line: int
    """From 1."""
    column: int
    """From 0, in UTF-16 code units, as language servers count."""


class TextSpan(NamedTuple):
    """A stretch of UTF-8 source. The end byte and column lie just past it."""

    start_byte: int
    end_byte: int
    start_line: int
    end_line: int
    start_column: int
    end_column: int

    def text(self, source: bytes) -> str:
        return source[self.start_byte : self.end_byte].decode(errors="replace")


class LineIndex:
    """Converts between byte offsets and positions. Only a line feed ends a line."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._ascii = source.isascii()
        self._starts = [0, *(match.end() for match in re.finditer(b"\n", source))]
        self._last = SourcePosition(0, 1, 0)

    def line(self, byte: int) -> int:
        return bisect_right(self._starts, byte)

    def position(self, byte: int) -> SourcePosition:
        line = self.line(byte)
        start = self._starts[line - 1]
        if self._ascii:
            return SourcePosition(byte, line, byte - start)
        # A minified file is one long line, so count from the last answer where that is nearer.
        last = self._last
        if last.line != line or abs(byte - last.byte) > byte - start:
            last = SourcePosition(start, line, 0)
        ahead, behind = self._source[last.byte : byte], self._source[byte : last.byte]
        self._last = SourcePosition(byte, line, last.column + _units(ahead) - _units(behind))
        return self._last

    def span(self, start: int, end: int) -> TextSpan:
        first, last = self.position(start), self.position(end)
        return TextSpan(start, end, first.line, last.line, first.column, last.column)

    def byte(self, line: int, column: int = 0) -> int:
        """The offset of a position. One past the end of its line or file is moved to that end."""
        if line > len(self._starts):
            return len(self._source)
        start = self._starts[line - 1]
        end = self._starts[line] - 1 if line < len(self._starts) else len(self._source)
        for offset in range(start, end):
            column -= _WIDTHS[self._source[offset]]
            if column < 0:
                return offset
        return end


# UTF-16 units by UTF-8 byte: none for a continuation, two for the lead of four bytes.
_WIDTHS = bytes(0 if 0x80 <= byte < 0xC0 else 2 if byte >= 0xF0 else 1 for byte in range(256))


def _units(text: bytes) -> int:
    return len(text) if text.isascii() else sum(text.translate(_WIDTHS))
