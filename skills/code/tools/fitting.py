"""Finds the one place for an edit, though a model may have its whitespace wrong."""

from collections.abc import Sequence

from stretto.skills.code.context.pieces import fenced
from stretto.skills.code.errors import BadRequest
from stretto.skills.code.tools.conditions import syntax_errors
from stretto.skills.code.wording import listed
from stretto.skills.code.workspace.changeset import FileChange, as_bytes

_TAB = 4
#: Of the passage that is shown for an edit that does not fit: its margin, and its most characters.
_MARGIN, _SHOWN = 2, 3000


def edited(path: str, text: str | None, old: str, new: str) -> str:
    """Raises `BadRequest` unless `old` fits exactly one place."""
    if not (text or old):
        return new
    if text is None:
        raise BadRequest(f"The file {path} does not exist. To create it, leave `old` empty.")
    if not old:
        raise BadRequest(f"{path} is there already, so `old` must be a part of it.")
    if text.count("\r\n") == text.count("\n") > 0:  # A model writes line feeds, whatever it read.
        text, old, new = (one.replace("\r\n", "\n") for one in (text, old, new))
        return edited(path, text, old, new).replace("\n", "\r\n")
    if (start := text.find(old)) < 0:
        return _loosely(path, text.split("\n"), old, new)
    if (second := text.find(old, start + 1)) >= 0:
        raise _ambiguous(path, [text.count("\n", 0, at) for at in (start, second)])
    before, after = text[:start], text[start + len(old) :]
    literal, lead = before + new + after, before.rpartition("\n")[2]
    first, *later = new.split("\n")
    if not lead.isspace() or "\n" in old.rstrip("\n") or not "".join(later).strip():
        return literal
    # `old` lacks some of its line's indentation. The later lines of `new` may lack it too.
    shifted = before + "\n".join([first, *(line and lead + line for line in later)]) + after
    outdented = later[0].strip() and _width(later[0]) < _width(lead + old)
    readings = [shifted, literal] if outdented or _width(old) else [literal, shifted]
    sound = (one for one in readings if not syntax_errors({path: FileChange(text, one, None)}))
    return next(sound, readings[0])


def _loosely(path: str, lines: list[str], old: str, new: str) -> str:
    """By whole lines, apart from blank ones, if all of them are off by the same indentation."""
    quoted = [line for line in old.split("\n") if line.strip()]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    words, wanted = [lines[number].split() for number in filled], [one.split() for one in quoted]
    places = [
        filled[at : at + len(wanted)]
        for at in range(len(filled))
        if wanted and words[at] == wanted[0] and words[at : at + len(wanted)] == wanted
    ]
    if len(places) > 1:
        raise _ambiguous(path, [place[0] for place in places])
    if not places:
        raise BadRequest(f"{path} does not have the text of `old`. {_nearest(lines, old)}")
    first, last = places[0][0], places[0][-1]
    shifts = {_width(lines[at]) - _width(one) for at, one in zip(places[0], quoted, strict=True)}
    written = new.strip("\n").split("\n") if new.strip() else []
    if len(shifts) > 1 or any(one.strip() and _width(one) + min(shifts) < 0 for one in written):
        raise BadRequest(f"The edit is not indented as {path} is. {_passage(lines, first, last)}")
    indented = (line for line in (*lines[first:], *lines) if line[:1].isspace() and line.strip())
    tabs = next(indented, "").startswith("\t")
    moved = (one.strip() and _indented(one, _width(one) + min(shifts), tabs) for one in written)
    return "\n".join([*lines[:first], *moved, *lines[last + 1 :]])


def _width(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(_TAB))


def _indented(line: str, width: int, tabs: bool) -> str:
    return ("\t" * (width // _TAB) + " " * (width % _TAB) if tabs else " " * width) + line.strip()


def _ambiguous(path: str, starts: Sequence[int]) -> BadRequest:
    where = listed([str(start + 1) for start in starts])
    return BadRequest(
        f"{path} has `old` more than once, at lines {where}. Add the lines around it."
    )


def _nearest(lines: list[str], old: str) -> str:
    from rapidfuzz import fuzz, process

    size = old.strip("\n").count("\n") + 1
    passages = (" ".join("\n".join(lines[at : at + size]).split()) for at in range(len(lines)))
    near = process.extractOne(" ".join(old.split()), passages, scorer=fuzz.ratio, score_cutoff=55)
    return _passage(lines, near[2], near[2] + size - 1) if near else "Read the file again."


def _passage(lines: list[str], first: int, last: int) -> str:
    start, end = max(0, first - _MARGIN), min(len(lines), last + 1 + _MARGIN)
    text = as_bytes("\n".join(lines[start:end])[:_SHOWN]).decode(errors="replace")
    end = start + text.count("\n") + 1
    return f"The nearest is in lines {start + 1} to {end}, which are exactly:\n{fenced(text, None)}"
