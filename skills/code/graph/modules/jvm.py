"""Java's and Kotlin's packages, which files name themselves."""

from collections.abc import Iterable, Iterator

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.system import ImportedName, ModuleSystem, words
from stretto.skills.code.graph.records import Trail
from stretto.skills.code.syntax.tree import AstNode

_ROOT = "jvm:"


class JvmModules(ModuleSystem):
    family = "jvm"
    shared = True
    extensible = True
    roots = (trails.space(_ROOT),)
    common = words(
        """accept add addAll also append apply build call clear close compareTo contains equals
        filter first flush forEach get getClass getKey getMessage getName getValue hasNext hashCode
        isEmpty iterator length let map name next put read remove run set size stream toString
        value values write"""
    )

    def home(self, path: str, package: str) -> str:
        return f"{_ROOT}.{package}" if package else _ROOT

    def qualifier(self, path: str, package: str) -> str:
        return package

    def aliases(self, path: str, home: str) -> Iterable[str]:
        return ()

    def imports(self, node: AstNode, path: str, holder: str) -> Iterator[ImportedName]:
        names = [child for child in node.children if child.type != "asterisk"]
        if not names:
            return
        parts = "".join(names[0].text.split()).split(".")
        value = (*trails.space(_ROOT), *(f".{part}" for part in parts))
        if node.text.rstrip("; \r\n").endswith("*"):
            yield ImportedName(node, ".".join(parts), "*", "", (value,))
        else:
            alias = names[1].text if len(names) > 1 else parts[-1]
            yield ImportedName(names[0], ".".join(parts[:-1]), parts[-1], alias, (value,))

    def missing(self, holder: str, name: str) -> Iterable[Trail]:
        return (trails.space(f"{holder}.{name}") if name.islower() else trails.OUTSIDE,)
