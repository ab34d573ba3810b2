"""Rust's modules, which follow the folders, and the crates that `Cargo.toml` files name."""

import tomllib
from collections.abc import Iterator

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.system import (
    ImportedName,
    ModuleSystem,
    folders,
    join,
    stem,
    words,
)
from stretto.skills.code.graph.records import Declaration, Trail
from stretto.skills.code.syntax.tree import AstNode

_CRATES = "rs~"


class RustModules(ModuleSystem):
    family = "rs"
    reexports = True
    extensible = True
    roots = (trails.space(_CRATES),)
    manifests = ("Cargo.toml",)
    constructors = ()
    common = words(
        """as_ref as_str borrow clear clone cmp collect contains default eq expect extend fmt from
        get insert into into_iter is_empty iter len map new next pop push read remove to_string
        unwrap write"""
    )

    def home(self, path: str, package: str) -> str:
        folder, _, name = stem(path).rpartition("/")
        return f"rs:{folder if name in ('mod', 'lib', 'main') else stem(path)}"

    def qualifier(self, path: str, package: str) -> str:
        inner = f"/{self.home(path, package)[3:]}/".rpartition("/src/")[2].strip("/")
        return f"crate/{inner}".strip("/").replace("/", ".")

    def imports(self, node: AstNode, path: str, holder: str) -> Iterator[ImportedName]:
        for named in node.field("name"):  # `mod name;`
            place = trails.declared(f"rs:{join(holder[3:], named.text)}")
            yield ImportedName(named, named.text, "", named.text, (place,))
        stack: list[tuple[AstNode, list[str]]] = [(each, []) for each in node.field("argument")]
        while stack:
            item, prefix = stack.pop()
            if item.type == "use_list":
                stack += [(each, prefix) for each in reversed(item.children)]
            elif item.type == "scoped_use_list":
                prefix = prefix + [part for each in item.field("path") for part in _parts(each)]
                stack += [(each, prefix) for each in item.field("list")]
            else:
                aliases = item.field("alias")
                parts = prefix + _parts(item.children[0] if aliases else item)
                if parts[1:] and parts[-1] == "self":
                    parts.pop()
                if parts:
                    alias = "" if parts[-1] == "*" else aliases[0].text if aliases else parts[-1]
                    values = self._path([part for part in parts if part != "*"], path, holder)
                    yield ImportedName(
                        item, "::".join(parts[:-1]) or alias, parts[-1], alias, values
                    )

    def _path(self, parts: list[str], path: str, holder: str) -> tuple[Trail, ...]:
        while parts[:2] == ["super", "super"]:
            parts, holder = parts[1:], _above(holder)
        steps = [f".{part}" for part in parts]
        if parts and (start := self.keyword(parts[0], path, holder)):
            return ((*start, *steps[1:]),)
        return trails.extend((trails.declared(holder), *self.roots), *steps)

    def keyword(self, name: str, path: str, holder: str) -> Trail | None:
        if name == "crate":
            above = list(folders(path))
            root = next((each for each in above if f"/{each}".endswith("/src")), above[0])
            return trails.declared(f"rs:{root}")
        if name in ("self", "super"):
            return trails.declared(holder if name == "self" else _above(holder))
        return None

    def manifest(self, path: str, text: str) -> Iterator[Declaration]:
        try:
            name = tomllib.loads(text)["package"]["name"].replace("-", "_")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return
        root = trails.declared(f"rs:{join(path.rpartition('/')[0], 'src')}")
        yield Declaration(f"{_CRATES}.{name}", path, "", "import", (root,))


def _parts(node: AstNode) -> list[str]:
    return [part for part in "".join(node.text.split()).split("::") if part]


def _above(holder: str) -> str:
    folder, _, name = holder[3:].rpartition("/")
    return holder.rpartition(".")[0] if "." in name else f"rs:{folder}"
