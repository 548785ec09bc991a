"""How well each axis-parallel method does, by default and tuned: `python -m benchmarks.quality`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import subspacelab as sl

from .harness import print_table
from .outside import opensubspace

FAMILIES = ("Bottom-up", "Projected", "Soft projected", "Density-based", "Automatic")
SEEDS = (7001, 7002, 7003)
SYNTHETIC, REAL = ("D10", "D25", "D75", "N30", "N70", "S1500"), ("glass", "shape", "pendigits")


def outcomes(kind: type[sl.Estimator], data: sl.Dataset, seconds: float) -> dict[str, float]:
    """E4SC and ARI by default and after label-free tuning, and the best E4SC of any trial."""
    seen = []

    def bits(truth: sl.Clustering, found: sl.Clustering) -> float:
        seen.append(sl.metrics.e4sc(truth, found))
        return sl.metrics.description_gain(data.X, found)

    default = sl.compare(data.X, [kind], data.truth, time_limit=5 * seconds).iloc[0]
    scores = {"E4SC": default["e4sc"], "ARI": default["ari"]}
    try:
        found = sl.tune(kind, data.X, data.truth, measure=bits, time_limit=seconds).best.clustering_
    except ValueError:  # no trial ended in time, so the default stands
        return scores | {"tuned E4SC": scores["E4SC"], "tuned ARI": scores["ARI"], "best": np.nan}
    return scores | {
        "tuned E4SC": sl.metrics.e4sc(data.truth, found),
        "tuned ARI": sl.metrics.pair_counting(data.truth, found).adjusted_rand,
        "best": max(seen),
    }


def cell(runs: pd.DataFrame, measure: str) -> str:
    """Default, then tuned. A fit that gave no result scores zero, and is counted."""
    means = runs.fillna(0).mean()
    n_stopped = runs[measure].isna().sum()
    stopped = f" ({n_stopped} stopped)" * bool(n_stopped)
    return f"{means[measure]:z.2f}{stopped} / {means[f'tuned {measure}']:z.2f}"


def row(kind: type[sl.Estimator], groups: Iterable[Any], seconds: float) -> list[str]:
    """The last cell is for the first group: the E4SC that the label-free choice gives up."""
    cells, shortfalls = [kind.__name__], []
    for tables, measures in groups:
        runs = pd.DataFrame(outcomes(kind, data, seconds) for data in tables)
        cells += [cell(runs, measure) for measure in measures]
        shortfalls.append((runs["best"] - runs["tuned E4SC"]).mean())
    return [*cells, f"{shortfalls[0]:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("names", nargs="*", help="methods to run (default: all)")
    parser.add_argument("--data", type=Path, help="the folder that holds opensubspace/")
    parser.add_argument("--seconds", type=float, default=2, help="for each search")
    arguments = parser.parse_args()
    planted = [sl.datasets.make_subspace_clusters(1500, 15, 4, 5, random_state=s) for s in SEEDS]
    groups = {"Planted": (planted, ("E4SC", "ARI"))}
    if arguments.data:
        synthetic, real = (
            [opensubspace(arguments.data, n) for n in ns] for ns in (SYNTHETIC, REAL)
        )
        groups |= {"OpenSubspace": (synthetic, ("E4SC", "ARI")), "Real": (real, ("ARI",))}
    headings = [
        f"{group} {measure}" for group, (_, measures) in groups.items() for measure in measures
    ]
    kinds = [
        kind
        for name, kind in sorted(sl.estimators().items())
        if name in arguments.names or (not arguments.names and kind.family in FAMILIES)
    ]
    with sl.Monitor():
        rows = (row(kind, groups.values(), arguments.seconds) for kind in kinds)
        print_table(["Method", *headings, "Short of the best trial"], rows)


if __name__ == "__main__":
    main()
