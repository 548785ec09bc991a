"""What the methods that model each cluster as a slab around an unbounded flat have in common."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.describe import with_thickness
from ...core.estimator import BudgetError, Estimator
from ...core.jit import Array
from ...core.parameters import Rule, fitted, integer, is_auto, real
from ...core.table import Table
from ...engines.flat_distances import nearest_flats
from ...engines.flats import Flat, fit_flat
from ._slabs import Slab
from ._survey import survey

_MAX_FLATS = 1000


class FlatModel(Estimator):
    """Keeps each cluster's flat and reach, and places new rows by them."""

    family = "Correlation"
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_clustering": "Its clusters are flats, and one flat can pass through several blobs.",
    }

    flats_: list[Flat] = fitted()
    reaches_: Array = fitted()

    def settle(self, table: Table) -> Self:
        extent = float(np.max(table.high - table.low))
        if extent and not 1e-152 < extent < 1e154 / np.sqrt(table.n_rows * table.n_columns):
            raise ValueError(
                f"The values span {extent:.3g}, so their squares are out of the range of "
                "floating-point numbers. Rescale the table."
            )
        return super().settle(table)

    def predict(self, X: Any) -> Array:
        """The label of the nearest flat that reaches each row, lowest dimension first; or -1."""
        return nearest_flats(self._new_rows(X).points, self.flats_, self.reaches_)

    def _keep(self, points: Array, slabs: Sequence[Slab]) -> list[Cluster]:
        """The slabs as the fitted model, and as clusters."""
        self.flats_ = [slab.flat for slab in slabs]
        self.reaches_ = np.array([slab.reach for slab in slabs], dtype=float)
        return [with_thickness(flat.cluster(rows), points[rows]) for flat, _, rows in slabs]


def shared_out(points: Array, slabs: Sequence[Slab], min_size: int) -> list[Slab]:
    """The slabs once every row has gone to the nearest; those left under `min_size` dissolve."""
    slabs = list(slabs)
    while slabs:
        labels = nearest_flats(points, [s.flat for s in slabs], np.array([s.reach for s in slabs]))
        members = rows_by_label(labels, len(slabs))
        sizes = [len(rows) for rows in members]
        if min(sizes) >= min_size:
            return [slab._replace(rows=rows) for slab, rows in zip(slabs, members, strict=True)]
        del slabs[int(np.argmin(sizes))]
    return []


def refitted(points: Array, slabs: Sequence[Slab]) -> list[Slab]:
    return [slab._replace(flat=fit_flat(points[slab.rows], slab.n_flat_dims)) for slab in slabs]


def settled(points: Array, slabs: Sequence[Slab], min_size: int) -> list[Slab]:
    """A last pass, in which flats found early give back the rows that they took at crossings."""
    return shared_out(points, refitted(points, shared_out(points, slabs, min_size)), min_size)


def require_end_in_sight(slabs: Sequence[Slab], n_rows_left: int) -> None:
    """Any few rows lie on a flat, so too small a `min_samples` would carve up the whole table."""
    if len(slabs) >= 10 and n_rows_left > _MAX_FLATS * max(len(s.rows) for s in slabs[-10:]):
        raise BudgetError(f"The flats found are so small that over {_MAX_FLATS:,} could follow.")


def thickness_parameter(rule: Rule, *, symbol: str = "", help: str, default: Any) -> Any:
    """A length, within the range whose squares floating-point numbers can hold."""
    return real(
        default=default,
        auto=rule,
        at_least=1e-150,
        at_most=1e150,
        log=True,
        loosen="raise",
        symbol=symbol,
        help=help,
    )


def _flat_dims_span(model: Any, table: Table) -> tuple[int, int]:
    most = table.n_columns - 1
    return min(1, most), min(most, max(5, model.max_flat_dims_))


def _auto_max_flat_dims(model: Any, table: Table) -> int:
    least = getattr(model, "min_flat_dims", 0)
    return max(*survey(table).flat_dims, 0 if is_auto(least) else least)


def max_flat_dims_parameter(*, default: Any = "auto") -> Any:
    return integer(
        default=default,
        auto=_auto_max_flat_dims,
        at_least=0,
        span=_flat_dims_span,
        help='The greatest dimension of a flat; "auto" is the greatest that a quick look finds.',
    )


def min_flat_dims_parameter(*, default: Any = "auto") -> Any:
    return integer(
        default=default,
        auto=lambda model, table: min(*survey(table).flat_dims, model.max_flat_dims_),
        settled_last=True,
        at_least=0,
        span=_flat_dims_span,
        help='The least dimension of a flat (1 is a line); "auto" is the least in a quick look.',
    )


def _auto_min_size(model: Any, table: Table) -> int:
    share = min(0.05, 0.6 * min(survey(table).shares))
    return max(int(share * table.n_rows), 4 * (model.max_flat_dims_ + 1))


def min_size_parameter(*, default: Any = "auto") -> Any:
    return integer(
        default=default,
        auto=_auto_min_size,
        settled_last=True,
        at_least=2,
        span=lambda model, table: (max(2, model.min_samples_ // 3), max(3, table.n_rows // 2)),
        log=True,
        loosen="lower",
        help='The fewest rows of a cluster; "auto" is 5% of them, or less if small flats are seen.',
    )


def require_flat_dims(least: int, greatest: int, table: Table) -> None:
    if least > greatest:
        raise ValueError(f"min_flat_dims={least} is more than max_flat_dims={greatest}.")
    if greatest >= table.n_columns:
        raise ValueError(
            f"A flat of {greatest} dimensions holds every row of a table with {table.n_columns} "
            f"columns. Lower {'min' if least == greatest else 'max'}_flat_dims."
        )
