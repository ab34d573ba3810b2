"""Times `stretto code` on a copy of a repository, by default Django's source from PyPI."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import machine, usage
from benchmarks.harness.errors import BenchmarkError, check
from benchmarks.harness.processes import Process
from benchmarks.harness.tables import Row, Table, duration, megabytes, timing
from stretto.skills.code.index.index import Index
from stretto.skills.code.map.importance import importances
from stretto.skills.code.retrieval.search import search

DJANGO = "django==5.2.20"
QUERIES = (
    "Model.save",
    "QuerySet.bulk_create",
    "where are passwords hashed",
    "Fix a crash in the admin's list filter when the field is null",
    "how does the migration autodetector find renamed fields",
    "csrf token rotation on login",
    "get_or_craete",
    "TypeError: cannot serialize datetime in JSONField",
)
_MOST_MEMORY = 1e9


class Bench:
    def __init__(self, root: Path, rounds: int) -> None:
        self.root, self.rounds = root, rounds
        self.index = Index(root, root / ".stretto/code.sqlite")

    def rows(self) -> Iterator[Row]:
        yield self._first_index("First index")
        with self.index.read() as reader:
            central = next(one.path for one in importances(reader) if one.path.endswith(".py"))
        file = self.root / central
        yield self._timed("`index`, nothing changed", None, lambda _: self._run("index"))
        yield self._timed(
            "`index`, a line added to the most central file", 2, self._edit(file, "#")
        )
        yield self._timed("`index`, a function added to it", 2, self._edit(file, "def f{}(): ..."))
        updated = self._contents()
        yield self._first_index("First index, in one process", "--workers", "0")
        check("The updated index, beside a fresh one,", updated, self._contents())

        queries = cycle(QUERIES)
        for name, *flags in (("`search`",), ("`search --max-age 1h`", "--max-age", "1h")):
            yield self._timed(
                name, None, lambda _, flags=flags: self._search(next(queries), *flags)
            )
        for query in QUERIES:
            self._warm_search(query)
        name, rounds = "A search in a running process", self.rounds * len(QUERIES)
        yield self._timed(name, 0.2, lambda _: self._warm_search(next(queries)), rounds)
        yield self._timed("`stretto --version`, for comparison", None, lambda _: self._version())

    def _first_index(self, name: str, *flags: str) -> Row:
        print(f"{name}…", file=sys.stderr)
        self.index.file.unlink(missing_ok=True)
        began, peak, cpu = time.monotonic(), 0, 0.0
        process = self._start("code", "index", "--json", *flags)
        try:
            while process.popen.poll() is None:
                peak = max(peak, usage.memory(process.family()))
                cpu = max(cpu, usage.cpu_seconds([process]))
                with suppress(subprocess.TimeoutExpired):
                    process.popen.wait(usage.SAMPLE_EVERY)
            seconds = time.monotonic() - began
            process.finish()
        finally:
            process.kill()
        row = _row(name, [seconds], 60, peak < _MOST_MEMORY)
        sizes = {"Peak memory": megabytes(peak), "Index": megabytes(self.index.file.stat().st_size)}
        return {**row, "CPU": duration(cpu), **sizes}

    def _edit(self, file: Path, line: str) -> Callable[[int], float]:
        def attempt(turn: int) -> float:
            file.write_bytes(f"{line.format(turn)}\n".encode() + file.read_bytes())
            seconds = self._run("index")
            check("Changed files", self._answer["changed"], 1)
            return seconds

        return attempt

    def _search(self, query: str, *flags: str) -> float:
        seconds = self._run("search", *flags, query)
        check(f"Any hit for {query!r}", bool(self._answer), True)
        return seconds

    def _warm_search(self, query: str) -> float:
        began = time.monotonic()
        with self.index.read() as reader:
            search([reader], query)
        return time.monotonic() - began

    def _version(self) -> float:
        return self._launch("--version")[0]

    def _run(self, *arguments: str) -> float:
        seconds, output = self._launch("code", *arguments, "--json")
        self._answer = json.loads(output)
        return seconds

    def _launch(self, *arguments: str) -> tuple[float, str]:
        began = time.monotonic()
        process = self._start(*arguments, stdout=subprocess.PIPE)
        output, _ = process.popen.communicate()
        process.finish()
        return time.monotonic() - began, output

    def _start(self, *arguments: str, **options: int) -> Process:
        command = sys.executable, "-P", "-m", "stretto.ops.cli", *arguments
        return Process(*command, log=self.root.parent / "stretto.log", cwd=self.root, **options)

    def _timed(
        self, name: str, most: float | None, attempt: Callable[[int], float], rounds: int = 0
    ) -> Row:
        print(f"{name}…", file=sys.stderr)
        before = sum(os.times()[:4])
        seconds = [attempt(turn) for turn in range(rounds or self.rounds)]
        cpu = (sum(os.times()[:4]) - before) / len(seconds)
        return {**_row(name, seconds, most), "CPU": duration(cpu)}

    def _contents(self) -> list[int]:
        """A hash for each kind of fact."""
        with self.index.read() as reader:
            kinds = reader.symbols_in, reader.edges_in
            facts = [hash(tuple(hash(tuple(of(path))) for path in reader.files)) for of in kinds]
            facts.append(hash(frozenset(r[:-1] for r in reader.db.execute("SELECT * FROM chunks"))))
            hits = tuple(tuple(search([reader], query).hits) for query in QUERIES)
            return [*facts, hash(hits), hash(frozenset(reader.ranks.items()))]


def _row(name: str, seconds: list[float], most: float | None, fits: bool = True) -> Row:
    row = {"Task": name, **timing(seconds)}
    if most is None:
        return row
    met = fits and statistics.median(seconds) < most
    return {**row, "Target": f"under {most:g} s", "Verdict": "met" if met else "**missed**"}


def _download(folder: Path) -> Path:
    command = "pip", "download", "--no-deps", "--no-binary", "django", "--dest", folder, DJANGO
    if not shutil.which("pip") or subprocess.run(command, stdout=sys.stderr).returncode:
        raise BenchmarkError(f"pip could not fetch {DJANGO}. Unpack its source, and give --repo.")
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "source", filter="data")
    return next((folder / "source").iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.code.indexing", description=__doc__)
    parser.add_argument("--repo", type=Path, help="a Python project, which is left unchanged")
    parser.add_argument("--rounds", type=int, default=8, help="default: %(default)s")
    given = parser.parse_args()
    if given.rounds < 1 or (given.repo and not given.repo.is_dir()):
        parser.error("--rounds must be above zero, and --repo a folder")
    print(machine.describe().markdown(), flush=True)
    with TemporaryDirectory() as folder:
        root = Path(folder, "repository")
        try:
            source = given.repo or _download(Path(folder))
            shutil.copytree(source, root, symlinks=True, ignore=shutil.ignore_patterns(".stretto"))
            rows = list(Bench(root, given.rounds).rows())
        except BenchmarkError as error:
            sys.exit(str(error))
    note = "Commands are timed from launch to exit. Memory is that of all their processes."
    print(Table(f"Indexing and searching {source.name}", rows, note).markdown())


if __name__ == "__main__":
    main()
