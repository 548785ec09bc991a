"""Prints the tables of docs/biclustering.md: planted patterns, then four real matrices."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import subspacelab as sl

from .harness import print_table

# The file, and the residue ceiling. The first two ceilings are Cheng and Church's.
MATRICES = {
    "Yeast": ("yeast_cheng_church", 300),
    "Lymphoma": ("lymphoma_cheng_church", 1200),
    "Hedenfalk": ("hedenfalk", 0.1),
    "Ratings": ("insteval_ratings", 0.5),
}
CONDITIONS = {
    "Apart": {},
    "A quarter shared": {"overlap": 0.25},
    "Half shared": {"overlap": 0.5},
    "10% missing": {"missing": 0.1},
}
N_SEEDS = 10


def models(max_residue):
    return [
        sl.ChengChurch(10, max_residue, random_state=0),
        sl.FLOC(10, max_residue, random_state=0),
        sl.BlockClustering(10),
        sl.OPSM(10),
        sl.OPCluster(),
        sl.BiclusterDiscovery(random_state=0),
    ]


def mean_consensus(model, pattern, options):
    scores = []
    for seed in range(N_SEEDS):
        data = sl.datasets.make_biclusters(
            3000, 20, 4, (200, 6), pattern=pattern, random_state=seed, **options
        )
        scores.append(sl.metrics.consensus(data.truth, model.fit(data.X).clustering_))
    return f"{np.mean(scores):.2f}"


def planted_rows():
    discovery = sl.BiclusterDiscovery(random_state=0)
    for model, pattern, noise in [
        (discovery, "constant", 0.1),
        (discovery, "additive", 0.1),
        (discovery, "multiplicative", 0.1),
        (sl.FLOC(4, 20, random_state=0), "additive", 0.1),
        (sl.FLOC(4, 20, as_published=True, random_state=0), "additive", 0.1),
        (sl.ChengChurch(4, 20, random_state=0), "additive", 0.1),
        (sl.OPSM(), "order", 0),
        (sl.OPCluster(), "order", 0),
    ]:
        title = model.title + ", as published" * getattr(model, "as_published", False)
        scores = (
            mean_consensus(model, pattern, {"noise": noise, **c}) for c in CONDITIONS.values()
        )
        yield title, pattern, *scores


def real_rows(folder):
    for name, (stem, max_residue) in MATRICES.items():
        matrix = pd.read_csv(folder / f"{stem}.csv.gz").select_dtypes("number")
        if name == "Hedenfalk":  # expression ratios
            matrix = np.log2(matrix)
        for model in models(max_residue):
            model.fit(sl.datasets.make_biclusters(random_state=0).X)  # compiles the kernels
            started = time.perf_counter()
            found = model.fit(matrix).clustering_
            yield name, model.title, *medians(found), f"{time.perf_counter() - started:.2g}"


def medians(found):
    if not found:
        return "0", "", "", "", ""
    rows, columns, volume, residue = np.median(
        [(c.size, len(c.dims), c.scores["volume"], c.scores["residue"]) for c in found], axis=0
    )
    sizes = (f"{size:,.0f}" for size in (rows, columns, volume))
    return str(len(found)), *sizes, f"{float(f'{residue:.3g}'):,g}"


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.bicluster_study", description=__doc__
    )
    files = ", ".join(f"{stem}.csv.gz" for stem, _ in MATRICES.values())
    parser.add_argument("folder", type=Path, nargs="?", help=f"holds {files}")
    folder = parser.parse_args().folder
    with sl.Monitor():
        print_table(("Method", "Pattern", *CONDITIONS), planted_rows())
        if folder:
            print()
            headings = ("Found", "Rows", "Columns", "Volume", "Residue", "Seconds")
            print_table(("Matrix", "Method", *headings), real_rows(folder))


if __name__ == "__main__":
    main()
