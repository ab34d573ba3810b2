"""Measures Stretto, alone and beside its peers, on servers of its own.

Progress goes to standard error, and Markdown tables to standard output.
"""

import argparse
import json
import os
import signal
import sys
from collections.abc import Collection, Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path

from benchmarks import workloads
from benchmarks.engines import ENGINES
from benchmarks.harness import machine, page
from benchmarks.harness.errors import BenchmarkError
from benchmarks.harness.options import Options
from benchmarks.harness.processes import FOREIGN
from benchmarks.harness.rounds import progress
from stretto import StrettoError

SUITES = (
    "headline",
    "functions",
    "guards",
    "metering",
    "logs",
    "scale",
    "limits",
    "latency",
    "workers",
    "startup",
    "recovery",
    "audit",
    "console",
    "finding",
    "capacity",
    "soak",
)
ROUNDS = 5


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)

    def some_of(flag: str, names: Collection[str], what: str) -> None:
        text = f"{what}, all by default: {', '.join(names)}"
        parser.add_argument(
            flag, nargs="+", choices=names, default=list(names), metavar="NAME", help=text
        )

    some_of("--suites", SUITES, "the suites to run")
    some_of("--workloads", workloads.FULL, "the headline's workloads")
    some_of("--engines", ENGINES, "the headline's engines")
    parser.add_argument(
        "--cases",
        nargs="+",
        default=[],
        metavar="TEXT",
        help="of scale, limits and latency, only the rows whose title has one of these",
    )
    parser.add_argument(
        "--against",
        nargs="+",
        type=Path,
        default=[],
        metavar="FOLDER",
        help="other checkouts of Stretto, to run the headline's workflow files by turns with this",
    )
    parser.add_argument("--rounds", type=int, help=f"for each case (default: {ROUNDS}; quick: 1)")
    parser.add_argument(
        "--budget",
        type=float,
        default=6,
        metavar="SECONDS",
        help="a case gets no more rounds once they have taken this long (default: %(default)s)",
    )
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that all works")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--page", type=Path, metavar="FILE", help="also refresh this page's tables")
    given = parser.parse_args(arguments)
    if given.rounds is None:
        given.rounds = 1 if given.quick else ROUNDS
    if given.rounds < 1 or given.budget <= 0:
        parser.error("--rounds and --budget must be above zero")
    for folder in given.against:
        if not (folder / "stretto" / "__init__.py").is_file():
            parser.error(f"--against: {folder} is not the top folder of a checkout of Stretto")
    if given.page and not given.page.is_file():
        parser.error(f"--page: there is no file {given.page}")
    if given.page and (given.quick or given.against or given.cases):
        parser.error("--page takes this checkout's full tables: drop --quick, --against, --cases")
    return given


def main() -> int:
    given = parse(sys.argv[1:])
    options = Options(
        given.engines,
        given.workloads,
        given.rounds,
        given.budget,
        given.quick,
        given.against,
        given.cases,
    )
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    # So that servers and workers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    suites = (import_module(f"benchmarks.suites.{name}").run(options) for name in given.suites)
    figures = []
    try:
        for table in chain([machine.describe()], chain.from_iterable(suites)):
            print(table.markdown(), flush=True)
            figures.append(table.data())
            if given.json:  # After each table, so that a later failure loses none.
                given.json.write_text(json.dumps(figures, indent=2) + "\n")
            if given.page and not page.refresh(given.page, table):
                progress(
                    f"{given.page} has no line <!-- {table.title} --> to put that table under."
                )
    except (BenchmarkError, StrettoError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
