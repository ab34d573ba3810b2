"""The record of a file as it is read: its symbols, entries, imports and uses of names."""

from collections import Counter
from typing import NamedTuple

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.families import SYSTEMS
from stretto.skills.code.graph.reading import describing
from stretto.skills.code.graph.reading.describing import DefinitionExtent
from stretto.skills.code.graph.reading.scopes import Binding, LexicalScope, PendingDeclaration
from stretto.skills.code.graph.records import CodeEdge, Import, Symbol, SymbolKind, Trail
from stretto.skills.code.syntax.shapes import dotted
from stretto.skills.code.syntax.tree import AstNode, Tree

#: Names grow with nesting, so the outermost part of a longer one is dropped.
_LONGEST_PREFIX = 300


class PendingReference(NamedTuple):
    """A reference whose expression is not yet a trail."""

    node: AstNode
    scope: LexicalScope
    use: str
    source: str
    value: Binding | None = None
    """What is referred to, if that is not the node itself."""


class FileOutline:
    def __init__(self, path: str, tree: Tree) -> None:
        self.path = path
        self.tree = tree
        self.language = tree.language
        self.traits = tree.language.traits
        self.system = SYSTEMS[tree.language.family]
        self.symbols: list[Symbol] = []
        self.bodies: dict[str, AstNode] = {}
        self.ends: dict[str, int] = {}
        self.edges: list[CodeEdge] = []
        self.imports: list[Import] = []
        self.import_lines = set[int]()
        self.entries: list[PendingDeclaration] = []
        self.uses: list[PendingReference] = []
        self._taken = Counter[str]()

        root = tree.root
        packages = [each.one("name") for each in root.children if each.kind == "package"]
        package = ".".join(name.text for each in packages[:1] if each for name in dotted(each))
        self._qualifier = self.system.qualifier(path, package)
        home = self.system.home(path, package)
        self.module = LexicalScope(
            "module", None, path, "", home, PendingDeclaration(home, path, "module")
        )
        self._describe_module(root)

    def _describe_module(self, root: AstNode) -> None:
        name = self.path.rpartition("/")[2].rsplit(".", 1)[0]
        qualified = self._qualifier or name
        if self.system.shared:
            qualified = f"{self._qualifier}.{name}".lstrip(".")
        strings = [inner for first in root.children[:1] for inner in first.children[:1]]
        doc = describing.unquoted(strings[0]) if strings and "docstrings" in self.traits else ""
        whole, top = self.tree.lines.span(0, len(self.tree.source)), self.tree.lines.span(0, 0)
        name = name if self.system.shared else qualified.rpartition(".")[2]
        self.symbols.append(
            Symbol(self.path, self.path, name, qualified, "module", None, whole, top, "", "", doc)
        )
        self.bodies[self.path] = root

    def setting(self, node: AstNode) -> DefinitionExtent:
        return describing.setting(node, comments="docstrings" not in self.traits)

    def symbol(
        self,
        scope: LexicalScope,
        kind: SymbolKind,
        name: str,
        named: AstNode,
        node: AstNode,
        around: DefinitionExtent | None = None,
        *,
        body: AstNode | None = None,
        type: AstNode | None = None,
    ) -> Symbol:
        """Adds the symbol that `node` defines, whose name is written at `named`."""
        around = around or DefinitionExtent(node.start, node.end, [], "")
        inner = scope.prefix[-_LONGEST_PREFIX:] + name
        self._taken[inner] += 1
        repeat = f"#{self._taken[inner]}" if self._taken[inner] > 1 else ""
        symbol = Symbol(
            f"{self.path}::{inner}{repeat}",
            self.path,
            name,
            f"{self._qualifier}.{inner}".lstrip("."),
            kind,
            scope.symbol,
            self.tree.lines.span(around.start, around.end),
            named.span,
            describing.signature(node, body, around.decorators),
            describing.type_text(type),
            describing.documentation(node, around),
        )
        self.symbols.append(symbol)
        self.ends[symbol.id] = around.end
        if body is not None:
            self.bodies[symbol.id] = body
        at = symbol.name_span.start_line, symbol.name_span.start_column
        if kind == "parameter":
            self.edges.append(CodeEdge(symbol.id, "parameter-of", scope.symbol, *at))
        else:
            self.edges.append(CodeEdge(scope.symbol, "contains", symbol.id, *at))
        return symbol

    def declare(
        self, scope: LexicalScope, name: str, symbol: str, kind: str, *, private: bool = False
    ) -> PendingDeclaration:
        """Binds a name to an entry, which other files can find if the scope has a key."""
        key = f"{scope.key}.{name}"
        if not scope.key:
            key = f"own:{symbol}"
        elif private and scope.kind != "class":
            key = f"own:{self.path}.{name}"
        entry = PendingDeclaration(key, symbol, kind)
        self.entries.append(entry)
        scope.bind(name, Binding(scope, trails=(trails.declared(key),), entry=entry))
        if scope.itself is not None and kind != "import":
            if scope.key.startswith(trails.extension_key(self.system.family, "")):
                entry.bases.append(scope.itself)
            if not name.startswith(("__", trails.CONSTRUCTOR)):
                self.list_under(trails.named_key(self.system.family, name), entry, scope)
        return entry

    def list_under(self, key: str, entry: PendingDeclaration, scope: LexicalScope) -> None:
        """Makes an entry findable by a second key."""
        pointer = fixed(scope, trails.declared(entry.key))
        owners = [scope.itself] if scope.itself else []
        self.entries.append(PendingDeclaration(key, entry.symbol, entry.kind, [pointer], owners))

    def mark_import(self, statement: AstNode) -> None:
        line = self.tree.lines.line
        self.import_lines.update(range(line(statement.start), line(statement.end - 1) + 1))

    def refer(self, node: AstNode, use: str, source: str, value: Binding) -> None:
        self.uses.append(PendingReference(node, value.scope, use, source, value))


def fixed(scope: LexicalScope, *values: Trail) -> Binding:
    """A binding whose trails are known already."""
    return Binding(scope, trails=values)
