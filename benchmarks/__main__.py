"""Runs the benchmarks and prints a Markdown table."""

import argparse
import importlib
import pkgutil
import statistics
from collections.abc import Iterator

from . import cases
from .elki import ELKI
from .harness import print_table

HEADINGS = (
    *("Method", "Workload", "Seconds", "Quality"),
    *("Peer", "Its seconds", "Its quality", "Speed-up", "Target"),
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help="methods, or modules of cases, to run (default: all)")
parser.add_argument("--no-peers", action="store_true", help="time the project alone")
arguments = parser.parse_args()


over_elki = []


def rows() -> Iterator[tuple[str, ...]]:
    for module in pkgutil.iter_modules(cases.__path__):
        for case in importlib.import_module(f"{cases.__name__}.{module.name}").CASES:
            if not arguments.names or {case.name, module.name} & set(arguments.names):
                for row in case.rows(with_peers=not arguments.no_peers):
                    if row[4] == ELKI and row[-1]:
                        over_elki.append(float(row[5]) / float(row[2]))
                    yield row


print_table(HEADINGS, rows())
if over_elki:
    print(
        f"\nOver {ELKI} on {len(over_elki)} workloads: geometric mean "
        f"{statistics.geometric_mean(over_elki):.0f}x, least {min(over_elki):.0f}x."
    )
