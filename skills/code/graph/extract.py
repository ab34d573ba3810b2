"""A file's facts, from its path and bytes alone."""

from stretto import collecting_seldom
from stretto.skills.code.graph.chunks import code_chunks, text_chunks
from stretto.skills.code.graph.modules.families import MANIFESTS
from stretto.skills.code.graph.reading import finishing
from stretto.skills.code.graph.reading.outline import FileOutline
from stretto.skills.code.graph.reading.trail_builder import TrailBuilder
from stretto.skills.code.graph.reading.walker import walk
from stretto.skills.code.graph.records import FileFacts, Unit
from stretto.skills.code.syntax.tree import parse


@collecting_seldom()
def extract(path: str, source: bytes) -> FileFacts:
    """Reads any UTF-8 text. `path` is relative to the repository and has forward slashes."""
    tree = parse(path, source)
    if tree is None:
        return _plain(path, source)
    file = FileOutline(path, tree)
    walk(file)
    family, builder = tree.language.family, TrailBuilder(file)
    # References go first: they are in the order of the source, which keeps reduction shallow.
    references = tuple(dict.fromkeys(finishing.references(file, builder))) if family else ()
    declarations = tuple(dict.fromkeys(finishing.declarations(file, builder))) if family else ()
    symbols = sorted(file.symbols, key=lambda each: (each.span.start_byte, -each.span.end_byte))
    return FileFacts(
        path=path,
        language=tree.language.name,
        symbols=tuple(symbols),
        imports=tuple(file.imports),
        chunks=tuple(code_chunks(tree, symbols, file.bodies)),
        edges=tuple(file.edges),
        declarations=declarations,
        unit=Unit(path, family, references),
        errors=tree.errors,
        import_lines=frozenset(file.import_lines),
    )


def _plain(path: str, source: bytes) -> FileFacts:
    system = MANIFESTS.get(path.rpartition("/")[2])
    declared = system.manifest(path, source.decode(errors="replace")) if system else ()
    chunks = tuple(text_chunks(path, source))
    return FileFacts(path, None, (), (), chunks, (), tuple(declared), Unit(path, "", ()), ())
