"""Whether other distances help k-means in high dimension: `python -m benchmarks.distances`."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl

from .harness import print_table

N_SEEDS = 5
MODELS = {
    "Euclidean": partial(sl.KCentres, metric="euclidean"),
    "Manhattan": partial(sl.KCentres, metric="manhattan"),
    "L0.5": partial(sl.KCentres, metric="fractional"),
    "Cosine": partial(sl.KCentres, metric="cosine"),
    "HPKM": sl.HPKM,
    "PROCLUS": sl.PROCLUS,
}


def _blobs(disturb, seed):
    """Five clusters whose centres differ a little in each of 200 columns."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(5, size=1000)
    return disturb(rng, rng.normal(0, 0.3, (5, 200))[labels]), labels


def _gaussian(rng, centres):
    return rng.normal(centres)


def _heavy_tailed(rng, centres):
    return centres + rng.standard_t(2, centres.shape)


def _wild_cells(rng, centres):
    return rng.normal(centres, np.where(rng.random(centres.shape) < 0.05, 20, 1))


def _uneven_rows(rng, centres):
    return rng.normal(centres) * rng.lognormal(size=(len(centres), 1))


def _subspaces(n_columns, n_dims, seed):
    data = sl.datasets.make_subspace_clusters(
        1000, n_columns, n_dims=n_dims, noise=0, random_state=seed
    )
    return data.X, data.labels


def _control_charts(seed):
    data = sl.datasets.make_control_charts(random_state=seed)
    return data.X, data.labels


def _bundled(name, scale, _seed):
    data = sl.datasets.load(name)
    return sl.features.preparation(scale=scale).fit_transform(data.X), data.labels


TABLES = {
    "200 columns, Gaussian noise": partial(_blobs, _gaussian),
    "200 columns, heavy-tailed noise": partial(_blobs, _heavy_tailed),
    "200 columns, 5% wild cells": partial(_blobs, _wild_cells),
    "200 columns, rows of uneven scale": partial(_blobs, _uneven_rows),
    "Clusters in 5 of 20 columns": partial(_subspaces, 20, 5),
    "Clusters in 5 of 100 columns": partial(_subspaces, 100, 5),
    "Clusters in 10 of 500 columns": partial(_subspaces, 500, 10),
    "Control charts": _control_charts,
    "`pbmc68k_reduced`": partial(_bundled, "pbmc68k_reduced", None),
    "`khan_srbct`": partial(_bundled, "khan_srbct", None),
    "`mfeat`, standardised": partial(_bundled, "mfeat", "standard"),
}


def _scores(make, seed):
    X, labels = make(seed)
    models = (model(len(set(labels)), random_state=seed) for model in MODELS.values())
    return [adjusted_rand_score(labels, model.fit_predict(X)) for model in models]


def _row(name, make):
    means = np.mean([_scores(make, seed) for seed in range(N_SEEDS)], axis=0)
    return [name, *(f"{mean:z.2f}" for mean in means)]


if __name__ == "__main__":
    with sl.Monitor():
        print_table(["Table", *MODELS], (_row(*entry) for entry in TABLES.items()))
