"""Compares an index of npm packages with the exports that the TypeScript compiler lists.

Each module's exports count, so a name that three modules hand on counts three times. Names that
are declared in another package are left out. It needs Node.js and npm.

Found: the index has a symbol of that name where the compiler says that it is declared or, if it
is exported under another name, an alias of that name.
Followed: an import of the name from that module has an edge to that declaration.
"""

import argparse
import json
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from stretto.skills.code.graph.records import Symbol
from stretto.skills.code.index.index import Index
from stretto.skills.code.index.reader import Reader

COMPILER = "typescript@5.9.3"
PACKAGES = (
    "valibot@1.6.0",
    "xstate@5.33.4",
    "ts-pattern@5.9.2",
    "@tanstack/react-router@1.171.0",
    "@vue/runtime-core@3.5.49",
    "graphql@17.2.0",
    "drizzle-orm@0.45.4",
    "fp-ts@2.16.11",
)
_EXTENSIONS = (".ts", ".tsx", ".mts", ".cts")


class Export(NamedTuple):
    file: str | None
    """None within `declare module "name"`, which no path imports."""
    name: str
    places: list[tuple[str, int, int]]
    """Each declaration's path, its first line, and the line of its name."""

    def is_declared_by(self, symbol: Symbol) -> bool:
        line = symbol.name_span.start_line
        return any(symbol.path == path and a <= line <= b for path, a, b in self.places)


def install(package: str, folder: Path) -> Path:
    """Without its dependencies, and without running any of its code."""
    folder.mkdir()
    subprocess.run(
        ["npm", "pack", "--silent", package], cwd=folder, check=True, capture_output=True
    )
    shutil.unpack_archive(next(folder.glob("*.tgz")), folder / "files", filter="data")
    return next((folder / "files").iterdir())


def compare(root: Path, compiler: Path) -> Iterator[tuple[str, bool, str]]:
    """Each check's kind, whether it passed, and its subject."""
    for script in [each for each in root.rglob("*.*js") if each.is_file()]:
        script.unlink()  # The compiler reads only the TypeScript.
    files = (each for each in root.rglob("*") if each.suffix in _EXTENSIONS and each.is_file())
    paths = sorted(each.relative_to(root).as_posix() for each in files)
    command = ["node", Path(__file__).with_suffix(".js"), compiler]
    listed = json.loads(
        subprocess.check_output(command, cwd=root, input=json.dumps(paths).encode())
    )
    by_file = defaultdict(list)
    for export in (Export(**each) for each in listed["names"] if each["places"]):
        by_file[export.file].append(export)
    for number, (file, exports) in enumerate(by_file.items()):
        lines = (f"import {{ {each.name} as _ }} from './{file}';\n" for each in exports if file)
        (root / f"importer{number}.ts").write_text("".join(lines))

    with Index(root).read(max_age=0) as reader:
        for path in sorted(set(paths) - set(listed["invalid"])):
            indexed = reader.file(path)
            yield "parsed", indexed is not None and not indexed.errors, path
        for number, (file, exports) in enumerate(by_file.items()):
            imported = defaultdict(list)
            for edge in reader.edges_in(f"importer{number}.ts"):
                imported[edge.line].append(reader.symbol(edge.target))
            for line, export in enumerate(exports, 1):
                followed = any(one and export.is_declared_by(one) for one in imported[line])
                subject = f"{export.name} of {file}, at {export.places[0]}"
                # Nobody looks up `default` by name.
                found = followed if export.name == "default" and file else _has(reader, export)
                yield "found", found, subject
                if file:
                    yield "followed", followed, subject


def _has(reader: Reader, export: Export) -> bool:
    return any(
        one.name == export.name and (one.kind == "alias" or export.is_declared_by(one))
        for one in reader.symbols_named(export.name)
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.code.exports", description=__doc__)
    parser.add_argument("packages", nargs="*", default=PACKAGES, help="such as zod@4.6.7")
    parser.add_argument("--misses", action="store_true", help="list each failed check")
    options = parser.parse_args(arguments)
    if not shutil.which("npm"):
        parser.error("npm is not on the PATH; install Node.js")
    print("| Package | Files | Parsed | Names | Found | Followed |\n|---|---|---|---|---|---|")
    all_made, all_passed = Counter[str](), Counter[str]()
    with TemporaryDirectory() as scratch:
        compiler = install(COMPILER, Path(scratch, "compiler"))
        for number, package in enumerate(options.packages):
            checks = list(compare(install(package, Path(scratch, str(number))), compiler))
            made = Counter(kind for kind, _, _ in checks)
            passed = Counter(kind for kind, right, _ in checks if right)
            print(_row(package, made, passed), flush=True)
            for kind, right, subject in checks if options.misses else ():
                if not right:
                    print(f"  not {kind}: {subject}")
            all_made += made
            all_passed += passed
    print(_row("All", all_made, all_passed))


def _row(title: str, made: Counter[str], passed: Counter[str]) -> str:
    found, followed = (
        f"{passed[k] / made[k]:.2%}" if made[k] else "" for k in ("found", "followed")
    )
    files = f"{made['parsed']:,} | {passed['parsed']:,}"
    return f"| {title} | {files} | {made['found']:,} | {found} | {followed} |"


if __name__ == "__main__":
    main()
