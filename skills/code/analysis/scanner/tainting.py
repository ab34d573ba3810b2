"""Taint rules: ast-grep marks sources, sinks and sanitizers, and data flow joins them."""

from collections.abc import Callable, Iterable, Iterator

from stretto.skills.code.analysis.scanner.catalog import ScanRule
from stretto.skills.code.analysis.scanner.findings import Hop, RuleMatch
from stretto.skills.code.analysis.scanner.matching import AstQuery, Marks
from stretto.skills.code.flow.program import LinkedTrees
from stretto.skills.code.flow.taint import TaintTracker
from stretto.skills.code.flow.values import call_taking
from stretto.skills.code.syntax.tree import AstNode

_SHOWN = 80


def taint_matches(
    rule: ScanRule,
    program: LinkedTrees,
    paths: Iterable[str],
    find: Callable[[str, AstQuery], Marks],
) -> Iterator[tuple[str, RuleMatch]]:
    """Each sink that a source in one of `paths` reaches, with the sink's path."""

    def marks(node: AstNode, query: AstQuery | None) -> Marks:
        return find(node.tree.path, query) if query else {}

    def sources() -> Iterator[AstNode]:
        for path in paths:
            for start, end in find(path, rule.source) if rule.source else ():
                if tree := program.tree(path):
                    yield tree.at(start, end)

    tracker = TaintTracker(program, lambda node: node.range in marks(node, rule.sanitizer))
    reported = set[AstNode]()
    for tainted in tracker.spread(sources()):
        value = tainted.carrier
        if not isinstance(value, AstNode) or not rule.may_match(value.tree.source):
            continue
        for sink in _sinks_of(value, marks(value, rule.query)):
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
    if (call := call_taking(value)) and call.range in sinks:
        start, end = sinks[call.range] or call.range
        return [call] if value.start < end and start < value.end else []
    outer = value.parent
    assigned = outer and outer.kind == "assign" and value in outer.role("value")
    return (
        [each for each in outer.role("target") if each.range in sinks] if outer and assigned else []
    )
