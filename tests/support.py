"""Helpers that several test modules use."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import subspacelab as sl
from subspacelab.core.estimator import seeded

REFERENCE = Path(__file__).parent / "reference"

seeds = st.integers(0, 2**31)


def each(applies=lambda kind: True):
    """Runs a test for each of the library's estimators, as `kind`."""
    kinds = [k for k in sl.estimators().values() if k.__module__.startswith("subspacelab.")]
    return pytest.mark.parametrize("kind", list(filter(applies, kinds)), ids=lambda k: k.__name__)


def make(kind, **options):
    return seeded(kind(**options))


def groups(kind, X, **options):
    return row_sets(make(kind, **options).fit(X).clustering_)


def reference_case(name):
    """The case's record, its table and the planted labels."""
    case = json.loads((REFERENCE / f"{name}.json").read_text())
    frame = pd.read_csv(REFERENCE / case["dataset"])
    return case, frame.drop(columns="label"), frame["label"]


def row_sets(clusters):
    """The clusters' rows, in a form that ignores their order. Takes reference records too."""
    return sorted(tuple(c["rows"] if isinstance(c, dict) else c.rows.tolist()) for c in clusters)


def rows_and_dims(clusters):
    return sorted(
        (tuple(c["rows"]), tuple(c["dims"]))
        if isinstance(c, dict)
        else (tuple(c.rows.tolist()), tuple(c.dims.tolist()))
        for c in clusters
    )


def subspaces(clusters):
    return sorted(tuple(cluster.dims.tolist()) for cluster in clusters)


def partition(labels):
    return row_sets(sl.Clustering.from_labels(labels))


def random_points(seed, max_rows=300, max_columns=5):
    """Blobs in noise; half of the seeds give whole numbers, and so ties and duplicates."""
    rng = np.random.default_rng(seed)
    shape = (rng.integers(2, max_rows), rng.integers(1, max_columns + 1))
    centres = rng.uniform(0, 20, (3, shape[1]))
    points = centres[rng.integers(3, size=shape[0])] + rng.normal(size=shape)
    points = np.where(rng.random(shape) < 0.2, rng.uniform(0, 20, shape), points)
    return points.round() if seed % 2 else points
