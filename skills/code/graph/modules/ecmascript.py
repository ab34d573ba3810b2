"""JavaScript's and TypeScript's modules, with workspace packages and `tsconfig.json` paths."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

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

DEFAULT = "default"
_EXTENSION = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
# `tsconfig.json` allows comments and trailing commas. Strings are matched to be kept.
_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_COMMA = re.compile(r'("(?:[^"\\]|\\.)*"?)|,(?=\s*[\]}])')


class EcmaScriptModules(ModuleSystem):
    family = "js"
    reexports = True
    extensible = True
    manifests = ("package.json", "tsconfig.json", "jsconfig.json")
    common = words(
        """add apply at bind call catch clear concat delete emit end entries error every exec
        filter finally find flat flatMap forEach get has includes indexOf join keys length log map
        match message name next off on once pop push reduce replace resolve reject send set shift
        size slice some sort splice split startsWith test then toString trim type unshift value
        values write"""
    )

    def home(self, path: str, package: str) -> str:
        return f"js:{_EXTENSION.sub('', path)}"

    def qualifier(self, path: str, package: str) -> str:
        return (
            _EXTENSION.sub("", path).removeprefix("src/").removesuffix("/index").replace("/", ".")
        )

    def imports(self, node: AstNode, path: str, holder: str) -> Iterable[ImportedName]:
        strings = [each for each in node.walk() if each.kind == "string"]
        exported = node.type == "export_statement"
        origin = strings[0].text[1:-1] if strings and (node.field("source") or not exported) else ""
        source = trails.module("js", origin, path)
        taken = []
        for item in node.walk():
            within = item.parent.type if item.parent else ""
            if item.type in ("import_specifier", "export_specifier") and item.children:
                name, alias = item.children[0].text, item.children[-1].text
            elif item.kind == "name" and within == "import_clause":
                name, alias = DEFAULT, item.text
            elif item.kind == "name" and within.startswith(("namespace_", "import_require")):
                name, alias = "", item.text
            else:
                continue
            value = (*source, f".{name}") if name else source
            taken.append(ImportedName(item, origin, name, alias, (value,), (source,), exported))
        if origin and not taken:
            whole = any(child.type == "*" for child in node.raw.children)
            taken.append(ImportedName(node, origin, "*" if whole else "", "", (source,)))
        return taken

    def manifest(self, path: str, text: str) -> Iterator[Declaration]:
        folder, _, name = path.rpartition("/")
        settings = _read(text)
        if name == "package.json":
            if isinstance(package := settings.get("name"), str):
                entries = [settings.get(key) for key in ("source", "main")] + ["src", "."]
                files = [join(folder, entry) for entry in entries if isinstance(entry, str)]
                rules = [(package, file) for file in files]
                rules += [(f"{package}/*", join(folder, inner)) for inner in ("*", "src/*")]
                yield Declaration(f"js~{package}", path, "", "paths", tuple(rules))
            return
        options = _mapping(settings.get("compilerOptions"))
        base = join(folder, str(options.get("baseUrl", ".")))
        rules = [
            (pattern, join(base, str(place)))
            for pattern, places in _mapping(options.get("paths")).items()
            if isinstance(places, list)
            for place in places
        ]
        if "baseUrl" in options:
            rules.append(("*", join(base, "*")))
        if rules:
            yield Declaration(f"js~/{folder}", path, "", "paths", tuple(rules))

    def locate(self, name: str, importer: str, lookup: Lookup) -> Iterable[Trail]:
        for place in _places(name, importer, lookup):
            for key in (self.home(place, ""), self.home(join(place, "index"), "")):
                if lookup(key):
                    return (trails.declared(key),)
        return (trails.OUTSIDE,)

    def missing(self, holder: str, name: str) -> Iterable[Trail]:
        # CommonJS: a module is its own default export, and `module.exports = x` has x's members.
        if name == DEFAULT:
            return (trails.declared(holder),)
        return ((*trails.declared(f"{holder}.{DEFAULT}"), f".{name}"),)


def _places(name: str, importer: str, lookup: Lookup) -> Iterator[str]:
    if name.startswith("."):
        yield join(importer.rpartition("/")[0], name)
        return
    package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    settings = [each for folder in folders(importer) for each in lookup(f"js~/{folder}")]
    for found in (*settings, *nearest(lookup(f"js~{package}"), importer)):
        for pattern, place in found.values:
            before, star, after = pattern.partition("*")
            if name == pattern or (star and name.startswith(before) and name.endswith(after)):
                yield place.replace("*", name.removeprefix(before).removesuffix(after))


def _read(text: str) -> dict[str, Any]:
    try:
        return _mapping(json.loads(_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))))
    except (ValueError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
