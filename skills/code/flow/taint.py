"""Follows values from sources to sinks, through variables, calls and returns."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from stretto.skills.code.flow.program import LinkedTrees
from stretto.skills.code.flow.steps import VariableDefinition
from stretto.skills.code.flow.values import Carrier, call_taking, function_around, is_returned
from stretto.skills.code.syntax.shapes import name_of
from stretto.skills.code.syntax.tree import AstNode


class _Tainted(NamedTuple):
    carrier: Carrier
    function: AstNode
    entry: VariableDefinition | None
    """The parameter by which the value came in. It then returns only to calls that passed it."""


class TaintTracker:
    """Breadth first, so each way is one of the shortest. A parameter is followed only once."""

    def __init__(self, program: LinkedTrees, is_clean: Callable[[AstNode], bool]) -> None:
        self._program, self._is_clean = program, is_clean
        self._causes: dict[_Tainted, _Tainted | None] = {}
        self._queue = deque[_Tainted]()
        #: By parameter, the calls that pass it a tainted argument, each with that argument.
        self._passing = defaultdict[VariableDefinition, list[tuple[AstNode, _Tainted]]](list)
        self._returning = set[VariableDefinition]()

    def spread(self, sources: Iterable[AstNode]) -> Iterator[_Tainted]:
        """All that the sources reach."""
        for source in sources:
            function = function_around(source)
            for carrier in self._program.flow(function).carriers(source):
                self._add(_Tainted(carrier, function, None), None)
        while self._queue:
            yield (tainted := self._queue.popleft())
            self._follow(tainted)

    def way_to(self, tainted: _Tainted) -> list[AstNode]:
        """The source, and then each variable, parameter and call's result that carries it."""
        way = []
        while True:
            carrier, cause = tainted.carrier, self._causes[tainted]
            if isinstance(carrier, VariableDefinition):
                way.append(carrier.node)
            elif cause is None:
                way.append(carrier)
            elif cause.function != tainted.function and carrier.kind in ("call", "member"):
                way.append(name_of(carrier))
            if cause is None:
                return way[::-1]
            tainted = cause

    def _add(self, tainted: _Tainted, cause: _Tainted | None) -> None:
        clean = isinstance(tainted.carrier, AstNode) and self._is_clean(tainted.carrier)
        if not clean and tainted not in self._causes:
            self._causes[tainted] = cause
            self._queue.append(tainted)

    def _reach(self, node: AstNode, cause: _Tainted) -> None:
        self._add(_Tainted(node, function_around(node), cause.entry), cause)

    def _follow(self, tainted: _Tainted) -> None:
        carrier = tainted.carrier
        if isinstance(carrier, AstNode):
            if is_returned(carrier):
                self._return(tainted)
            if (call := call_taking(carrier)) and self._enter(call, carrier, tainted):
                return
        for each in self._program.flow(tainted.function).following(carrier):
            if isinstance(each, AstNode):
                self._reach(each, tainted)
            else:
                self._add(tainted._replace(carrier=each), tainted)

    def _enter(self, call: AstNode, argument: AstNode, tainted: _Tainted) -> bool:
        """Whether the callee decides on the call's result. Otherwise the arguments taint it."""
        if self._is_clean(call):
            return True
        known = False
        for function, guess in self._program.callees(call):
            for parameter in self._program.receiving(function, call, argument):
                known |= not guess
                self._passing[parameter].append((call, tainted))
                self._add(_Tainted(parameter, function, parameter), tainted)
                if parameter in self._returning:
                    self._reach(call, tainted)
        # A new object holds its arguments, whatever its constructor returns.
        return known and not self._program.targets(name_of(call), "instantiates")

    def _return(self, tainted: _Tainted) -> None:
        function, entry = tainted.function, tainted.entry
        home = function_around(entry.node) if entry else None
        if entry is None or home != function:
            # A source's value goes to every caller. A captured parameter's stays in its function.
            for call in self._program.calls_of(function):
                if home is None or (call.tree is home.tree and home.holds(call)):
                    self._reach(call, tainted)
            if function.kind == "lambda":
                self._reach(function, tainted)
        elif entry not in self._returning:
            self._returning.add(entry)
            for call, argument in self._passing[entry]:
                self._reach(call, argument)
