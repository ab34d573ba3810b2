"""What an expression reads. The CEL library keeps its syntax tree to itself, so tokens tell."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stretto.compose.expressions.scanner import Token, codes_in, padded_words, tokenize

KEYWORDS = frozenset({"true", "false", "null", "in"})
COMPREHENSIONS = frozenset({"all", "exists", "exists_one", "filter", "map", "sortBy"})
_TYPES = frozenset(
    {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
)
# In `math.sqrt(x)` the first word is no variable, but in `lists.size()` it is.
_MATH = (
    "abs bitAnd bitNot bitOr bitShiftLeft bitShiftRight bitXor ceil floor greatest isFinite "
    "isInf isNaN least round sign sqrt trunc"
)
_QUALIFIED = frozenset(
    {"lists.range(", "strings.quote(", *(f"math.{name}(" for name in _MATH.split())}
)

#: The most tokens that a key's name is looked for in.
_LONGEST_KEY = 12


@dataclass(frozen=True, slots=True)
class References:
    names: frozenset[str] = frozenset()
    #: None when `state` is used as a whole.
    state_keys: frozenset[str] | None = frozenset()
    #: Those of `names` that may stand for a type, as in `type(x) == list`.
    type_names: frozenset[str] = frozenset()

    def reads(self, key: str) -> bool:
        return key in self.names or key in (self.state_keys or ())

    @classmethod
    def union(cls, parts: Iterable["References"]) -> "References":
        distinct = set(parts)
        if len(distinct) == 1:
            return distinct.pop()
        keys = [part.state_keys for part in distinct]
        return cls(
            frozenset().union(*(part.names for part in distinct)),
            None if None in keys else frozenset().union(*filter(None, keys)),
            frozenset().union(*(part.type_names for part in distinct)),
        )

    @classmethod
    def of_path(cls, path: Sequence[str]) -> "References":
        keys = (frozenset(path[1:2]) or None) if path[0] == "state" else frozenset()
        return cls(frozenset(path[:1]), keys)

    @classmethod
    def of_tokens(cls, tokens: Sequence[Token]) -> "References":
        words = padded_words(tokens)
        free = list(free_names(tokens, words))
        names = frozenset(words[at] for at in free)
        keys = [_key_after(words, at) for at in free if words[at] == "state"]
        asks_type = any(words[at : at + 2] == ["type", "("] for at in range(len(tokens)))
        return cls(
            names,
            None if None in keys else frozenset(filter(None, keys)),
            names & _TYPES if asks_type else frozenset(),
        )


def possible_keys(source: object) -> Iterator[str]:
    """The stretches of a template's code that could be meant as one key, such as `page-1`."""
    for code in codes_in(source):
        tokens = list(tokenize(code))
        words = padded_words(tokens)
        if tokens and tokens[0].kind == "number":
            yield code
        for at in free_names(tokens, words):
            first = at + 2 if words[at : at + 2] == ["state", "."] else at
            for last in tokens[first + 1 : first + _LONGEST_KEY]:
                yield code[tokens[first].start : last.end]


def free_names(tokens: Sequence[Token], words: Sequence[str]) -> Iterator[int]:
    """The positions of the variables that no comprehension binds."""
    bound: list[str | None] = []  # one entry for each open parenthesis
    for at, token in enumerate(tokens):
        if token.text == "(":
            binds = words[at - 1] in COMPREHENSIONS and words[at - 2] == "."
            bound.append(words[at + 1] if binds else None)
        elif token.text == ")":
            del bound[-1:]
        elif (
            token.kind == "name"
            and token.text not in KEYWORDS
            and token.text not in bound
            and words[at - 1] != "."
            and words[at + 1] != "("
            and "".join(words[at : at + 4]) not in _QUALIFIED
        ):
            yield at


def _key_after(words: Sequence[str], at: int) -> str | None:
    """The key in `state.key`, `state['key']` or `dig(state, ['key'])`, if it is spelled out."""
    first, key, last = words[at + 1 : at + 4]
    if [words[at - 2], words[at - 1], first, key] == ["dig", "(", ",", "["]:
        first, key, last = "[", last, words[at + 4].replace(",", "]")
    if first == "." and last != "(":
        return key.strip("`")
    quoted = key.startswith(("'", '"')) and key[1:2] != key[0] and "\\" not in key
    return key[1:-1] if first == "[" and last == "]" and quoted else None
