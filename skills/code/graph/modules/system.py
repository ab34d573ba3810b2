"""What a module system must say. The defaults suit a language whose files are not linked."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.records import Declaration, Lookup, Trail
from stretto.skills.code.syntax.tree import AstNode


class ImportedName(NamedTuple):
    """One thing that an import statement brings in."""

    node: AstNode
    module: str
    name: str
    alias: str
    values: tuple[Trail, ...]
    """What the alias stands for or, for the name `*`, where further names come from."""
    modules: tuple[Trail, ...] = ()
    """The modules that it loads, if those are not its values."""
    exported: bool | None = None
    """Where the language says so: whether the alias is for other files, or else for this one."""


class ModuleSystem:
    family = ""
    #: Whether other files can import what a file has imported.
    reexports = False
    #: Whether a file sees names that it has not imported.
    shared = False
    #: Whether members can be added to a type from another file.
    extensible = False
    #: Whether decorators and descriptors can put other code in a member's place.
    descriptors = False
    constructors: tuple[str, ...] = (trails.CONSTRUCTOR,)
    #: Members of the standard library, whose name alone is no ground for a guess.
    common: frozenset[str] = frozenset()
    #: Where a name is sought last.
    roots: tuple[Trail, ...] = ()
    #: The files that name packages, such as `go.mod`.
    manifests: tuple[str, ...] = ()

    def home(self, path: str, package: str) -> str:
        """The key under which a file's top-level names are declared."""
        return f"file:{path}"

    def qualifier(self, path: str, package: str) -> str:
        """What the qualified names of a file's symbols start with."""
        return stem(path).replace("/", ".")

    def aliases(self, path: str, home: str) -> Iterable[str]:
        """The keys under which the file itself is declared."""
        return (home,)

    def imports(self, node: AstNode, path: str, holder: str) -> Iterable[ImportedName]:
        """Reads an import statement that stands in the module with the key `holder`."""
        return ()

    def manifest(self, path: str, text: str) -> Iterable[Declaration]:
        return ()

    def keyword(self, name: str, path: str, holder: str) -> Trail | None:
        """What a name stands for if it is one of the system's own, such as `crate`."""
        return None

    def locate(self, name: str, importer: str, lookup: Lookup) -> Iterable[Trail]:
        """The module that a file means by a name, if it is in the repository."""
        return ()

    def missing(self, holder: str, name: str) -> Iterable[Trail]:
        """What else `holder.name` may be when the module or package declares no such name."""
        return ()


def stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def folders(path: str) -> Iterator[str]:
    """The folders that hold a path, innermost first. The root is empty."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def join(folder: str, relative: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, relative))
    return "" if joined == "." else joined


def nearest(found: Sequence[Declaration], path: str) -> list[Declaration]:
    """Those that share the most folders with a path."""
    for folder in folders(path):
        if near := [each for each in found if each.path.startswith(f"{folder}/")]:
            return near
    return list(found)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
