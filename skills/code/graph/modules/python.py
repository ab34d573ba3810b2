"""Python's modules. The import path is not known, so it is inferred from `__init__.py` files."""

import io
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.system import (
    ImportedName,
    ModuleSystem,
    folders,
    nearest,
    stem,
    words,
)
from stretto.skills.code.graph.records import Declaration, Lookup, Trail
from stretto.skills.code.syntax.tree import AstNode

#: Marks the name of a pytest fixture, which is found much as a module is.
FIXTURE = "%"
_STANDARD_TYPES = (str, bytes, list, dict, set, int, deque, io.StringIO, re.Pattern, re.Match)


class PythonModules(ModuleSystem):
    family = "py"
    reexports = True
    descriptors = True
    constructors = ("__new__", "__init__")
    common = frozenset(name for each in _STANDARD_TYPES for name in dir(each)) | words(
        """acquire release wait put send recv connect cancel result debug info warning error
        exception log exists open name path parent date time year month day now total_seconds
        isoformat strftime execute commit run load loads dump dumps args value"""
    )

    def home(self, path: str, package: str) -> str:
        return f"py:{_module_path(path)}"

    def qualifier(self, path: str, package: str) -> str:
        return _module_path(path).removeprefix("src/").replace("/", ".")

    def aliases(self, path: str, home: str) -> Iterable[str]:
        parts = _module_path(path).split("/")
        return (home, *(f"py~{'.'.join(parts[at:])}" for at in range(len(parts))))

    def imports(self, node: AstNode, path: str, holder: str) -> Iterator[ImportedName]:
        origins = node.field("module_name")
        origin = "".join(origins[0].text.split()) if origins else ""
        for item in node.field("name"):
            named = (item.field("name") or [item])[0]
            name, alias = named.text, "".join(each.text for each in item.field("alias"))
            if origin:
                source = self._module(origin, path)
                yield ImportedName(
                    named, origin, name, alias or name, ((*source, f".{name}"),), (source,)
                )
            else:
                top = name.partition(".")[0]
                bound = self._module(name if alias else top, path)
                yield ImportedName(
                    named, name, "", alias or top, (bound,), (self._module(name, path),)
                )
        if any(child.type == "wildcard_import" for child in node.children):
            yield ImportedName(node, origin, "*", "", (self._module(origin, path),))

    def _module(self, name: str, path: str) -> Trail:
        rest = name.lstrip(".")
        if dots := len(name) - len(rest):
            parts = path.split("/")[:-dots] + (rest.split(".") if rest else [])
            return trails.declared(f"py:{'/'.join(parts)}")
        if name.partition(".")[0] in sys.stdlib_module_names:
            return trails.OUTSIDE
        return trails.module("py", name, path)

    def locate(self, name: str, importer: str, lookup: Lookup) -> Iterable[Trail]:
        if name.startswith(FIXTURE):
            return _fixture(lookup(f"py~{name}"), importer)
        above = set(folders(importer))

        def importable(found: Declaration) -> bool:
            home = _module_path(found.path)
            root = home[: -len(name)].rstrip("/")
            if root and lookup(f"py:{root}"):
                return False  # That folder is a package, so the module's true name is longer.
            alone = "." not in name and home == stem(found.path)
            return not alone or root in above or root.rpartition("/")[2] in ("src", "lib")

        found = nearest(list(filter(importable, lookup(f"py~{name}"))), importer)
        if found:
            return (trails.declared(self.home(found[0].path, "")),)
        # A folder with no `__init__.py` is declared nowhere, but may have modules in it.
        return (trails.space(f"py?{name}|{importer}"),)

    def missing(self, holder: str, name: str) -> Iterable[Trail]:
        if holder.startswith("py?"):
            package, importer = holder[3:].split("|", 1)
            return (trails.module("py", f"{package}.{name}", importer),)
        return (trails.declared(f"{holder}/{name}".replace("py:/", "py:", 1)),)


def _module_path(path: str) -> str:
    name = stem(path)
    return "" if name == "__init__" else name.removesuffix("/__init__")


def _fixture(found: Iterable[Declaration], user: str) -> tuple[Trail, ...]:
    for path in (user, *(f"{folder}/conftest.py".lstrip("/") for folder in folders(user))):
        if here := [each for each in found if each.path == path]:
            return here[0].values
    return ()
