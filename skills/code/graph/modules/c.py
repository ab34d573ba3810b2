"""C and C++, where all that is not `static` shares one namespace."""

from collections.abc import Iterable, Iterator

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.system import (
    ImportedName,
    ModuleSystem,
    join,
    nearest,
    words,
)
from stretto.skills.code.graph.records import Lookup, Trail
from stretto.skills.code.syntax.tree import AstNode

_ROOT = "c:"


class CModules(ModuleSystem):
    family = "c"
    shared = True
    extensible = True
    common = words(
        """append at back begin c_str clear count data empty end erase find first front get insert
        length push_back reserve reset resize second size str swap value"""
    )

    def home(self, path: str, package: str) -> str:
        return _ROOT

    def qualifier(self, path: str, package: str) -> str:
        return ""

    def aliases(self, path: str, home: str) -> Iterable[str]:
        return (f"file:{path}", f"c~{path.rpartition('/')[2]}")

    def imports(self, node: AstNode, path: str, holder: str) -> Iterator[ImportedName]:
        if included := node.field("path"):
            name = included[0].text.strip('"<>')
            yield ImportedName(node, name, "", "", (trails.module("c", name, path),))
        elif node.children:
            parts = "".join(node.children[-1].text.split()).strip(":").split("::")
            values = trails.extend(
                dict.fromkeys(map(trails.space, (holder, _ROOT))), *(f".{part}" for part in parts)
            )
            if any(child.type == "namespace" for child in node.raw.children):
                yield ImportedName(node, "::".join(parts), "*", "", values)
            else:
                yield ImportedName(node, "::".join(parts[:-1]), parts[-1], parts[-1], values)

    def locate(self, name: str, importer: str, lookup: Lookup) -> Iterable[Trail]:
        found = lookup(f"file:{join(importer.rpartition('/')[0], name)}")
        if not found:
            alike = lookup(f"c~{name.rpartition('/')[2]}")
            found = nearest([one for one in alike if f"/{one.path}".endswith(f"/{name}")], importer)
        return [trails.declared(f"file:{each.path}") for each in found]
