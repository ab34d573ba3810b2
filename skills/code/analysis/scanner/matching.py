"""Asks ast-grep where a rule matches, and answers in bytes, as the rest of the pack does."""

import json
import re
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any

from ast_grep_py import SgNode, SgRoot

Range = tuple[int, int]
#: The places that match, each with the part that the rule calls `$VALUE`.
Marks = dict[Range, Range | None]
_NAMES = {"shell": "bash"}
#: Values in one rule, with its YAML aliases expanded.
_MOST = 10_000


class AstQuery:
    """It keeps only the utilities that it needs, since ast-grep compiles all for each search."""

    def __init__(
        self,
        rule: Mapping[str, Any],
        utils: Mapping[str, Any],
        constraints: Mapping[str, Any] | None = None,
    ) -> None:
        needed: dict[str, Any] = {}
        pending: list[Any] = [rule, constraints]
        for value in pending:
            if len(pending) > _MOST:
                raise ValueError(f"the rule has more than {_MOST:,} parts")
            if isinstance(value, dict):
                if isinstance(name := value.get("matches"), str) and name not in needed:
                    if name not in utils:
                        raise ValueError(f"`utils` has no {name!r}")
                    needed[name] = utils[name]
                    pending.append(utils[name])
                pending += value.values()
            elif isinstance(value, list):
                pending += value
        self.config: Any = {"rule": rule, "utils": needed, "constraints": constraints or {}}
        #: Equal for equal queries. Rules often share their sources.
        self.key = json.dumps(self.config, default=str)


class Matcher:
    def __init__(self, language: str, source: bytes) -> None:
        self._language = _NAMES.get(language, language)
        self._text = source.decode()

    def find(self, query: AstQuery) -> Marks:
        found = ((each, each.get_match("VALUE")) for each in self._root.find_all(query.config))
        return {self._range(node): self._range(value) if value else None for node, value in found}

    @cached_property
    def _root(self) -> SgNode:
        return SgRoot(self._text, self._language).root()

    @cached_property
    def _wide(self) -> tuple[list[int], list[int]]:
        """Where the characters of several bytes are, and how many bytes more they have taken."""
        places = [each.start() for each in re.finditer(r"[^\0-\x7f]", self._text)]
        return places, [0, *accumulate(len(self._text[at].encode()) - 1 for at in places)]

    def _range(self, node: SgNode) -> Range:
        (places, extra), found = self._wide, node.range()
        start, end = (
            at + extra[bisect_left(places, at)] for at in (found.start.index, found.end.index)
        )
        return start, end
