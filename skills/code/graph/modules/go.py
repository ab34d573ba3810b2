"""Go's packages: a folder's files share their names, and `go.mod` gives its import path."""

import re
from collections.abc import Iterable, Iterator

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.system import (
    ImportedName,
    ModuleSystem,
    folders,
    join,
    nearest,
    words,
)
from stretto.skills.code.graph.records import Declaration, Lookup, Trail
from stretto.skills.code.syntax.tree import AstNode

_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_USUAL_NAME = re.compile(r"(?:go-)?([^/]+?)(?:[-.]go)?(?:[/.]v\d+)?$")


class GoModules(ModuleSystem):
    family = "go"
    shared = True
    manifests = ("go.mod",)
    common = words(
        """Add Bytes Close Done Err Error Errorf Fatal Fatalf Get Len Lock Name Read Reset Run Set
        String Type Unlock Value Wait Write WriteString"""
    )

    def home(self, path: str, package: str) -> str:
        return f"go:{path.rpartition('/')[0]}{' test' if package.endswith('_test') else ''}"

    def qualifier(self, path: str, package: str) -> str:
        return package or super().qualifier(path, package)

    def aliases(self, path: str, home: str) -> Iterable[str]:
        return () if path.endswith("_test.go") else (home,)

    def imports(self, node: AstNode, path: str, holder: str) -> Iterator[ImportedName]:
        for string in node.field("path"):
            origin = string.text[1:-1]
            usual = _USUAL_NAME.search(origin)
            alias = "".join(each.text for each in node.field("name")) or (usual[1] if usual else "")
            name = "*" if alias == "." else ""
            yield ImportedName(
                node, origin, name, alias.strip("._"), (trails.module("go", origin, path),)
            )

    def manifest(self, path: str, text: str) -> Iterator[Declaration]:
        if found := _MODULE.search(text):
            yield Declaration(f"go~{found[1]}", path, "", "paths")

    def locate(self, name: str, importer: str, lookup: Lookup) -> Iterable[Trail]:
        places = [
            join(found.path.rpartition("/")[0], name[len(prefix) + 1 :])
            for prefix in (name, *folders(name))
            for found in nearest(lookup(f"go~{prefix}"), importer)
        ]
        if "." in name.partition("/")[0]:
            # With no `go.mod`, a package lies at its import path, under `vendor` or a GOPATH.
            places += [join(up, at) for up in folders(importer) for at in (f"vendor/{name}", name)]
        key = next((f"go:{place}" for place in places if lookup(f"go:{place}")), None)
        return (trails.declared(key) if key else trails.OUTSIDE,)
