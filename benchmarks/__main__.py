"""Runs the benchmarks and prints a Markdown table."""

import argparse
import importlib
import pkgutil

from . import cases

HEADINGS = (
    *("Method", "Workload", "Seconds", "Quality"),
    *("Peer", "Its seconds", "Its quality", "Speed-up", "Target"),
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help="methods, or modules of cases, to run (default: all)")
parser.add_argument("--no-peers", action="store_true", help="time the project alone")
arguments = parser.parse_args()

print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
for module in pkgutil.iter_modules(cases.__path__):
    for case in importlib.import_module(f"{cases.__name__}.{module.name}").CASES:
        if not arguments.names or {case.name, module.name} & set(arguments.names):
            for row in case.rows(with_peers=not arguments.no_peers):
                print(f"| {' | '.join(row)} |", flush=True)
