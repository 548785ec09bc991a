"""Prints the tables of docs/discover.md: `python -m benchmarks.discover_study [FOLDER]`."""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

import subspacelab as sl

from .harness import print_table
from .outside import labelled, opensubspace
from .quality import FAMILIES, REAL, SYNTHETIC

FIRST_SEED = 20_000  # the method was developed on lower seeds
SHAPES = {"gaussian": stats.norm(), "box": stats.uniform(-1, 2), "heavy_tailed": stats.t(3)}
BACKGROUNDS = {
    "uniform": stats.uniform(0, 100),
    "gaussian": stats.norm(50, 20),
    "skewed": stats.expon(0, 25),
}
# Rows, columns, and tables for each pair of a shape and a background.
SIZES = [
    (1_000, 10, 4),
    (1_000, 100, 3),
    (1_000, 1_000, 1),
    (10_000, 10, 3),
    (10_000, 1_000, 1),
    (100_000, 100, 1),
    (1_000_000, 10, 1),
]
FLATS = [
    (1_000, 3, (1, 1, 2), 0.1),
    (1_000, 10, (2, 2, 2, 2, 2), 0.1),
    (1_000, 10, (2, 2, 2, 2, 2), 1.0),
    (2_000, 10, (1, 3, 5, 7), 0.1),
    (2_000, 10, (9, 9, 9), 0.1),
    (5_000, 50, (5, 10, 20), 0.1),
    (100_000, 20, (1, 2, 3, 4, 5), 0.1),
]
ONE_HUMP = {
    "Uniform": stats.uniform(),
    "Normal": stats.norm(),
    "Exponential": stats.expon(),
    "Log-normal": stats.lognorm(2),
    "Cauchy": stats.cauchy(),
    "Poisson": stats.poisson(2),
    "Binary": stats.bernoulli(0.3),
}
NULL_SIZES = [(100, 2), (1_000, 10), (200, 200), (10_000, 5)]
OUTSIDE = ("synthetic_control", "golub_38x3051", "mice_protein", "classic3")


def planted_table(n_rows, n_columns, shape, background, seed):
    """2 to 8 clusters in 3 to 9 columns each, the first with 2% of the rows; and the ARI of the
    classifier that knows the true densities.
    """
    rng = np.random.default_rng(seed)
    n_clusters, noise, spread = rng.integers(2, 9), rng.choice([0, 0.1, 0.3]), rng.uniform(1, 3)
    others = rng.dirichlet(np.ones(n_clusters - 1)) * (1 - noise - 0.02 * n_clusters) + 0.02
    data = sl.datasets.make_subspace_clusters(
        n_rows,
        n_columns,
        subspaces=[rng.permutation(n_columns)[: rng.integers(3, 10)] for _ in range(n_clusters)],
        sizes=[0.02, *others],
        noise=noise,
        spread=spread,
        shape=shape,
        background=background,
        random_state=rng,
    )
    odds = [np.full(n_rows, np.log(len(data.truth.noise) + 1e-9))]
    for cluster in data.truth:
        cells = data.X.to_numpy()[:, cluster.dims]
        own = cells[cluster.rows]
        centre = (own.min(axis=0) + own.max(axis=0)) / 2 if shape == "box" else np.median(own, 0)
        inside = SHAPES[shape].logpdf((cells - centre) / spread) - np.log(spread)
        outside = np.maximum(BACKGROUNDS[background].logpdf(cells), -20)
        odds.append(np.log(cluster.size) + (inside - outside).sum(axis=1))
    return data, adjusted_rand_score(data.labels, np.argmax(odds, axis=0))


def subspaces(clustering):
    return sorted(() if c.dims is None else tuple(c.dims.tolist()) for c in clustering)


def planted_rows():
    seed = FIRST_SEED
    for n_rows, n_columns, n_repeats in SIZES:
        aris, exact = [], []
        for shape, background, _ in product(SHAPES, BACKGROUNDS, range(n_repeats)):
            data, ceiling = planted_table(n_rows, n_columns, shape, background, seed := seed + 1)
            if ceiling >= 0.98:
                found = sl.discover(data.X)
                aris.append(adjusted_rand_score(data.labels, found.labels))
                exact.append(subspaces(found) == subspaces(data.truth))
        counts = (len(aris), sum(exact), sum(ari >= 0.95 for ari in aris))
        yield f"{n_rows:,} x {n_columns:,}", *map(str, counts), f"{min(aris):.3f}"


def flat_rows():
    for n_rows, n_columns, flat_dims, thickness in FLATS:
        aris, n_right = [], 0
        for seed in range(FIRST_SEED, FIRST_SEED + 10):
            data = sl.datasets.make_flats(
                n_rows, n_columns, flat_dims, thickness=thickness, random_state=seed
            )
            found = sl.discover(data.X)
            aris.append(adjusted_rand_score(data.labels, found.labels))
            n_right += sorted(-1 if c.basis is None else c.basis.shape[1] for c in found) == sorted(
                flat_dims
            )
        table = f"{n_rows:,} x {n_columns}", ", ".join(map(str, flat_dims)), f"{thickness:g}"
        yield *table, f"{np.mean(aris):.2f}", f"{min(aris):.2f}", f"{n_right} of 10"


def null_rows():
    for name, distribution in ONE_HUMP.items():
        seeds = range(FIRST_SEED, FIRST_SEED + 20)
        n_empty = (
            sum(not sl.discover(distribution.rvs(size, random_state=seed)) for seed in seeds)
            for size in NULL_SIZES
        )
        yield name, *map(str, n_empty)


def sweep(data, rng):
    """Results of every axis-parallel and full-space method, by default and at random settings."""
    table = sl.Table(data.X)
    for kind in sl.estimators().values():
        if kind.family not in (*FAMILIES, "Full space"):
            continue
        seeded = {"random_state": 0} if "random_state" in kind().get_params() else {}
        spans = kind(**seeded).spans(table)
        tunable = [p for p in kind.parameters if p.tunable and p.name in spans]
        for attempt in range(6 if tunable else 1):
            settings = {p.name: p.value_at(rng.random(), spans[p.name]) for p in tunable if attempt}
            try:
                with sl.Monitor(time_limit=2):
                    found = kind(**seeded, **settings).fit(table).clustering_
            except (ValueError, sl.Cancelled):
                continue
            if found.labels.max() >= 0 and all(cluster.dims is not None for cluster in found):
                yield found


def sweep_tables():
    for seed, (n_columns, shape, background) in enumerate(
        [(10, "gaussian", "uniform"), (20, "box", "gaussian"), (30, "heavy_tailed", "skewed")],
        FIRST_SEED,
    ):
        data = sl.datasets.make_subspace_clusters(
            1000, n_columns, shape=shape, background=background, random_state=seed
        )
        yield (
            f"1,000 x {n_columns}, {shape} in {background}",
            data,
            list(sweep(data, np.random.default_rng(seed))),
        )


def silhouette(X, labels):
    return silhouette_score(X, labels) if 1 < len(set(labels)) < len(labels) else 0.0


def score_rows():
    for name, data, results in sweep_tables():
        e4sc = [sl.metrics.e4sc(data.truth, found) for found in results]
        gains = [sl.metrics.description_gain(data.X, found) for found in results]
        silhouettes = [silhouette(data.X, found.labels) for found in results]
        correlations = (f"{stats.spearmanr(e4sc, score)[0]:.2f}" for score in (gains, silhouettes))
        yield name, str(len(results)), *correlations


def published_rows(folder):
    for name in SYNTHETIC:
        data = opensubspace(folder, name)
        yield (
            f"OpenSubspace {name}",
            "E4SC",
            f"{sl.metrics.e4sc(data.truth, sl.discover(data.X)):.3f}",
        )
    for file in ("subspaces-10d.csv", "pov-2.csv", "synthetic_control.csv.gz"):
        data = sl.read_table(folder / file)
        f = sl.metrics.bcubed(data.labels, sl.discover(data.X)).f
        yield file.split(".")[0], "BCubed F", f"{f:.3f}"


def mixture_by_bic(X, max_clusters=10):
    mixtures = [
        GaussianMixture(k, covariance_type="diag", random_state=0).fit(X)
        for k in range(1, max_clusters + 1)
    ]
    return min(mixtures, key=lambda mixture: mixture.bic(X)).predict(X)


def real_rows(folder):
    tables = {name: sl.datasets.load(name) for name in sl.datasets.BUNDLED}
    if folder:
        files = [*OUTSIDE, *(f"opensubspace/{name}" for name in REAL)]
        tables |= {Path(file).name: labelled(folder, file) for file in files}
    figures = []
    for name, data in tables.items():
        n_classes, raw = data.labels.nunique(), SimpleImputer().fit_transform(data.X)
        runs = [sl.discover(data.X, random_state=FIRST_SEED + run) for run in range(3)]
        ours = np.mean([adjusted_rand_score(data.labels, found.labels) for found in runs])
        peers = (
            HDBSCAN(algorithm="brute").fit_predict,
            mixture_by_bic,
            KMeans(n_classes, n_init=3, random_state=0).fit_predict,
        )
        theirs = [
            max(adjusted_rand_score(data.labels, peer(X)) for X in (raw, scale(raw)))
            for peer in peers
        ]
        figures.append([ours, *theirs])
        sizes = (
            "{:,} x {:,}".format(*data.X.shape),
            str(n_classes),
            f"{np.median([len(found) for found in runs]):.0f}",
        )
        yield name, *sizes, *(f"{ari:z.2f}" for ari in figures[-1])
    yield "**Mean**", "", "", "", *(f"**{ari:.2f}**" for ari in np.mean(figures, axis=0))


def main():
    compressed = ", ".join(f"{name}.csv.gz" for name in OUTSIDE)
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.discover_study", description=__doc__
    )
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        help=f"holds opensubspace/, pov-2.csv, subspaces-10d.csv and {compressed}",
    )
    parser.add_argument(
        "--only", nargs="+", choices=["score", "planted", "flats", "null", "published", "real"]
    )
    arguments = parser.parse_args()
    folder = arguments.folder
    tables = {
        "score": (("Table", "Results", "Description gain", "Silhouette"), score_rows()),
        "planted": (
            ("Size", "Tables", "Exact subspaces", "ARI >= 0.95", "Least ARI"),
            planted_rows(),
        ),
        "flats": (
            (
                "Size",
                "Flats' dimensions",
                "Thickness",
                "Mean ARI",
                "Least ARI",
                "All dimensions right",
            ),
            flat_rows(),
        ),
        "null": (("Columns", *("{:,} x {:,}".format(*size) for size in NULL_SIZES)), null_rows()),
        "published": (("Data", "Measure", "Discover"), published_rows(folder) if folder else []),
        "real": (
            (
                "Data",
                "Size",
                "Classes",
                "Found",
                "Discover",
                "HDBSCAN",
                "Mixture by BIC",
                "k-means told k",
            ),
            real_rows(folder),
        ),
    }
    with sl.Monitor(), warnings.catch_warnings(action="ignore"):  # the peers warn of convergence
        for name in arguments.only or tables:
            print_table(*tables[name])
            print()


if __name__ == "__main__":
    main()
