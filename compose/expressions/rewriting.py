"""Makes calls of what the CEL library does not let `exact.py` overload."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from stretto.compose.expressions.scanner import tokenize

#: The private entry of a map that holds the tags of its keys. Unicode sets it aside for such use.
KEY_TAGS = "\ufdd2"
#: By comprehension, the answer of its condition that leaves an element out of account.
_SKIPS = {"all": "true"} | dict.fromkeys(("exists", "exists_one", "filter", "map"), "false")
_RELATIONS = {"==": "__equal", "!=": "!__equal", "in": "__among"}
_AFTER_OPERAND = {*_RELATIONS, "<", ">", "<=", ">=", ")", "]", "}", ""}
_OF_TEXT = (
    "charAt contains endsWith indexOf join lastIndexOf lowerAscii matches replace split startsWith "
    "substring trim upperAscii"
)
_OF_OTHERS = (
    "bitAnd bitNot bitOr bitShiftLeft bitShiftRight bitXor flatten format quote range slice "
    "timestamp"
)
#: By function, the call that its arguments pass through.
_WRAPPERS = dict.fromkeys(f"{_OF_TEXT} {_OF_OTHERS}".split(), "__plain") | {"sortBy": "__rank"}


@dataclass
class _Level:
    """Inside one pair of brackets: where the present operand began, and the calls that are open."""

    start: int
    wrapper: str = ""
    #: The method whose arguments these are.
    method: str = ""
    comparing: bool = False
    commas: list[int] = field(default_factory=list)


def with_calls(source: str, *, integer_keys: bool = False) -> str:
    """Write `a == b` as `__equal(a, b)`, `a.trim()` as `a.__plain().trim()`, and so on.

    With `integer_keys`, also write `a[b]` as `a[__key(b)]`.
    """
    source += "\n"  # It ends any comment.
    words = [("", 0), *_words(source), ("", len(source)), ("", len(source))]
    #: The text to put before the word at each place, and in its stead.
    before, instead = [""] * len(words), {}
    levels = [_Level(1)]
    for at in range(1, len(words) - 1):
        last, word, following = (text for text, _ in words[at - 1 : at + 2])
        level = levels[-1]
        separates = word in ("&&", "||", "?", ":", ",")
        if level.comparing and (separates or word in _AFTER_OPERAND):
            level.comparing = False
            before[at] += ")"
        if word in _RELATIONS:
            level.comparing, instead[at] = True, ","
            before[level.start] = f" {_RELATIONS[word]}({before[level.start]}"
        elif following == "(" and word in ("keys", "size", "sort"):
            instead[at] = f"__{word}"
        elif following == "(" and last == "." and word in _OF_TEXT.split():
            instead[at] = f"__plain().{word}"
        elif separates:
            level.start = at + 1
            level.commas += [at] * (word == ",")
            if word == "," and level.wrapper:
                # The first argument of `sortBy` is only a name.
                instead[at] = f"{')' * (level.wrapper != '__rank')}, {level.wrapper}("
        elif word in ("(", "[", "{"):
            wrapper = _WRAPPERS.get(last, "") if word == "(" and following != ")" else ""
            if integer_keys and word == "[" and _ends_operand(last):
                wrapper = "__key"
            if wrapper not in ("", "__rank"):
                instead[at] = f"{word}{wrapper}("
            is_method = word == "(" and words[at - 2][0] == "."
            levels.append(_Level(at + 1, wrapper, last if is_method else ""))
        elif word in (")", "]", "}"):
            before[at] += ")" * bool(levels.pop().wrapper)
            if level.method in _SKIPS and level.commas:
                comma = level.commas[0]
                instead[comma] = _skipping_tags(level, variable=words[comma - 1][0])
    for at, (word, start) in reversed(list(enumerate(words))):
        source = source[:start] + before[at] + instead.get(at, word) + source[start + len(word) :]
    return source


def _skipping_tags(level: _Level, variable: str) -> str:
    """What follows a comprehension's variable, so that it passes over a map's `KEY_TAGS`."""
    if level.method == "map" and len(level.commas) == 1:  # It has no condition yet.
        return f", {variable} != '{KEY_TAGS}',"
    return f", {variable} == '{KEY_TAGS}' ? {_SKIPS[level.method]} :"


def _ends_operand(word: str) -> bool:
    return word in (")", "]", "}") or (word.isidentifier() and word != "in")


def _words(source: str) -> Iterator[tuple[str, int]]:
    """Its tokens and their places, with operators of two characters whole."""
    end = 0
    for token in tokenize(source):
        if token.start >= end:
            pair = source[token.start : token.start + 2]
            word = pair if pair in ("==", "!=", "<=", ">=", "&&", "||") else token.text
            end = token.start + len(word)
            yield word, token.start
