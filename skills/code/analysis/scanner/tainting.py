"""Taint rules: ast-grep marks sources, sinks and sanitizers, and data flow joins them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from stretto.skills.code.analysis.scanner.catalog import ScanRule
from stretto.skills.code.analysis.scanner.findings import Hop, RuleMatch
from stretto.skills.code.analysis.scanner.matching import AstQuery, Marks
from stretto.skills.code.flow.program import LinkedTrees
from stretto.skills.code.flow.taint import TaintTracker
from stretto.skills.code.flow.values import call_taking
from stretto.skills.code.syntax.tree import AstNode, Tree

_SHOWN = 80
_Find = Callable[[str, AstQuery], Marks]


def taint_matches(
    rule: ScanRule, trees: LinkedTrees, paths: Iterable[str], find: _Find
) -> Iterator[tuple[str, RuleMatch]]:
    """Each sink that a source in one of `paths` reaches, with the sink's path."""

    @cache
    def marks(tree: Tree, query: AstQuery | None) -> Marks:
        wanted = query is not rule.query or rule.may_match(tree.source)
        return find(tree.path, query) if query and wanted else {}

    def sources() -> Iterator[AstNode]:
        for path in paths:
            for start, end in find(path, rule.source) if rule.source else ():
                if tree := trees.tree(path):
                    yield tree.at(start, end)

    tracker = TaintTracker(
        trees, lambda node: node.raw.byte_range in marks(node.tree, rule.sanitizer)
    )
    reported = set[AstNode]()
    for tainted in tracker.spread(sources()):
        value = tainted.carrier
        if not isinstance(value, AstNode) or not (sinks := marks(value.tree, rule.query)):
            continue
        for sink in _sinks_of(value, sinks):
            way = list(dict.fromkeys([*tracker.way_to(tainted), sink]))
            if sink not in reported and any(rule.evidence.search(each.tree.source) for each in way):
                reported.add(sink)
                hops = (
                    Hop(each.tree.path, each.line, " ".join(each.text.split())[:_SHOWN])
                    for each in way
                )
                yield sink.tree.path, RuleMatch(rule.about, sink.span, tuple(hops))


def _sinks_of(value: AstNode, sinks: Marks) -> list[AstNode]:
    """The call that it is the guarded argument of, or what it is assigned to."""
    if (call := call_taking(value)) and (place := call.raw.byte_range) in sinks:
        start, end = sinks[place] or place
        return [call] if value.start < end and start < value.end else []
    if (outer := value.parent) and outer.kind == "assign" and value in outer.role("value"):
        return [each for each in outer.role("target") if each.raw.byte_range in sinks]
    return []
