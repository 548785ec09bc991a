"""From the measurements to a verdict on a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..core.jit import Array
from ..core.progress import progress_bar, report
from ..core.table import Table
from ..engines.centres import dense_rows
from . import evidence
from .distances import distance_concentration, relative_contrast
from .grid import grid_occupancy
from .neighbours import distinct_rows, hubness, intrinsic_dimension, k_distance_curve
from .report import Diagnosis, Distances, Structure

MAX_ROWS = 2000
MAX_COLUMNS = 5000
MIN_ROWS = 30
_WIDE = 200  # columns
_LIKE_CHANCE = 0.9  # neighbours at least this far, against shuffled columns, show no structure
_FLAT = 0.2
_SKEWED = 1.5

_FAMILIES = {
    "full-space": ["Full space"],
    "subspace": ["Projected", "Bottom-up"],
    "correlation": ["Correlation"],
}


class _Sample(NamedTuple):
    points: Array
    column_names: pd.Index


def diagnose(X: Any) -> Diagnosis:
    """Say whether a table's full-space distances mean anything, and which methods to try.

    It reads up to 2,000 rows and the 5,000 columns that vary most, and compares them with what
    independent columns would give. Distances are judged in the table's own units, and the kind of
    structure on standardised columns. It is a guide: clusters of a few per cent of the rows can
    escape it. The same table always gets the same answer.
    """
    table = Table.of(X)
    sample, rng = _sample(table), np.random.default_rng(0)
    with progress_bar("diagnose"):
        figures = _figures(sample.points)
        near = evidence.nearness(sample.points, rng)
        report("looking for structure")
        structure = _structure(sample.points, near, rng)
    distances = _distances(near, structure)
    families = list(_FAMILIES.get(structure, []))
    if families and (distances == "meaningful" or near.to_chance < _LIKE_CHANCE):
        families.append("Full space")
    if families and len(sample.column_names) >= _WIDE:
        families += ["Soft projected", "Biclustering"]
    findings = (
        _nearness_finding(near),
        *_shape_findings(figures, structure, len(sample.column_names)),
        *_column_findings(table, sample),
    )
    figures = {"Rows": table.n_rows, "Columns": table.n_columns, **figures}
    return Diagnosis(distances, structure, tuple(dict.fromkeys(families)), findings, figures)


def _sample(table: Table) -> _Sample:
    rows = table.stored[table.representative_rows(MAX_ROWS)]
    variances = mean_variance_axis(rows, 0)[1] if table.is_sparse else rows.var(0, np.float64)
    dims = np.sort(np.argsort(-variances, kind="stable")[:MAX_COLUMNS])
    points = dense_rows(rows[:, dims], slice(None)).astype(np.float64)
    varies = np.ptp(points, axis=0) > 0
    points, dims = points[:, varies], dims[varies]
    if not len(dims) or len(distinct := distinct_rows(points)) < 3:
        raise ValueError("A diagnosis needs at least three distinct rows.")
    # Copies that chance cannot explain would pass for tiny clusters.
    by_chance = distinct_rows(np.random.default_rng(0).permuted(np.sort(points, 0), axis=0))
    points = distinct if len(by_chance) >= 0.99 * len(points) else points[np.lexsort(points.T)]
    return _Sample(points, table.column_names[dims])


def _figures(points: Array) -> dict[str, float]:
    table, n_neighbors = Table(points), min(10, len(points) // 2)
    hubs, curve = hubness(table, n_neighbors), k_distance_curve(table, n_neighbors)
    return {
        "Relative contrast": relative_contrast(table),
        "Distance concentration": distance_concentration(table),
        "Intrinsic dimension": intrinsic_dimension(table),
        "Hubness": hubs.skewness,
        "Share of hubs": len(hubs.hubs) / len(points),
        "Share of antihubs": len(hubs.antihubs) / len(points),
        "Share alone in a grid cell": grid_occupancy(table).lone_share,
        "Median k-distance": float(np.median(curve)),
    }


def _structure(points: Array, near: evidence.Nearness, rng: np.random.Generator) -> Structure:
    if len(points) < MIN_ROWS:
        return "unknown"
    scaled = (points - points.mean(axis=0)) / points.std(axis=0)
    ranks = evidence.random_ranks(scaled, rng)
    cells, trend = evidence.crowded_cells(scaled, ranks), evidence.shared_trend(ranks)
    is_split = np.array([evidence.has_valley(column, rng) for column in scaled.T])
    if not cells and trend.to_chance <= 1:  # the columns are independent
        if not is_split.any():
            return "none"
        variances = points.var(axis=0)
        return "full-space" if variances[is_split].sum() > 0.4 * variances.sum() else "subspace"
    if evidence.flatness(scaled, rng) > _FLAT:
        return "correlation"
    selective, disputed = evidence.selectivity(scaled, cells)
    if selective > 0.5 and (disputed > 0.25 or near.to_chance >= _LIKE_CHANCE):
        return "subspace"
    has_gaps = any(evidence.has_valley(axis, rng) for axis in evidence.leading_axes(scaled).T)
    if trend.share > 0.3 and trend.to_chance > 1.5 and not (has_gaps or is_split.any()):
        return "correlation"
    is_drowned = near.to_typical > 0.45 and near.to_chance > 0.97
    return "subspace" if is_drowned else "full-space"


def _distances(near: evidence.Nearness, structure: Structure) -> Distances:
    if near.to_typical > 0.75 and near.to_chance > 0.95:
        return "lost"
    if structure == "subspace" and near.to_chance >= _LIKE_CHANCE:
        return "weak"
    return "meaningful" if near.to_typical < 0.55 or near.to_chance < 0.8 else "weak"


def _nearness_finding(near: evidence.Nearness) -> str:
    chance = f"{1 - near.to_chance:.0%} nearer than" if near.to_chance < 0.97 else "no nearer than"
    return (
        f"A row's nearest rows are {near.to_typical:.0%} as far from it as a typical row is, and "
        f"{chance} they would be if each column were shuffled."
    )


def _shape_findings(
    figures: dict[str, float], structure: Structure, n_columns: int
) -> Iterator[str]:
    dimension = figures["Intrinsic dimension"]
    if structure in _FAMILIES and 0.5 < dimension < n_columns / 4:
        yield (
            f"Around a typical row the others spread in about {dimension:.0f} of {n_columns:,} "
            "directions" + (", or more: such estimates run low." if dimension > 10 else ".")
        )
    if figures["Hubness"] > _SKEWED:
        yield (
            f"A few hubs fill the neighbour lists, and {figures['Share of antihubs']:.0%} of the "
            "rows are in none. That misleads methods that rest on neighbours, such as DBSCAN"
            + ("; HPKM and KHubs turn it to use." if structure == "full-space" else ".")
        )
    if structure == "none":
        yield "Small clusters can escape these tests; discover_biclusters seeks small blocks."


def _column_findings(table: Table, sample: _Sample) -> Iterator[str]:
    variances = sample.points.var(axis=0)
    order = np.argsort(-variances, kind="stable")
    count = int(np.searchsorted(np.cumsum(variances[order]), 0.9 * variances.sum())) + 1
    usual = np.quantile(variances, 0.5, method="lower")
    if 3 * count <= len(order) or variances.max() > 100 * usual:
        names = [f"{name!s:.60}" for name in sample.column_names[order[:count][:3]]]
        yield (
            f"Nine tenths of the squared distances come from {count:,} of {len(order):,} columns "
            f"({', '.join(names)}{', ...' if count > 3 else ''}). "
            "If that is down to their units, standardise the columns first."
        )
    if len(order) > table.n_rows:
        yield (
            "With more columns than rows, some columns fit any grouping by chance. Selecting "
            "columns or taking principal components first can help."
        )
    if len(sample.points) < table.n_rows or len(order) < table.n_columns:
        yield (
            f"This rests on {len(sample.points):,} of {table.n_rows:,} rows and {len(order):,} of "
            f"{table.n_columns:,} columns: a sample, without repeats and constants."
        )
