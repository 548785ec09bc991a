"""ENCLUS."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ...core import common_parameters as common
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import Auto, choice, fitted, integer, is_auto, real
from ...core.subspace_scores import SubspaceScores
from ...core.table import Table
from ...core.trace import Level, Subspace, SubspaceTrace
from ...engines.binning import Binned, bin_columns, chance_density, items_of
from ...engines.cells import dense_cells, entropies
from ...engines.growth import grown_clusters, seeds_of
from ...engines.lattice import candidates, n_partners
from ...engines.regions import connected_regions, grid_clusters
from . import _grid_model as grid

_SEEDING_SUBSPACES = 500
_MAX_CELLS = 100_000
_HAIR = 1e-9  # bits by which rounding may move an entropy that is exactly at a threshold


def _chance_interest(model: "ENCLUS", table: Table, n_dims: int = 2) -> float:
    """The G-test's limit, which any `n_dims` independent columns pass once in 20 tables."""
    n_subspaces = max(1, special.comb(table.n_columns, n_dims))
    freedom = float(model.n_bins_) ** n_dims - n_dims * (model.n_bins_ - 1) - 1
    return special.chdtri(max(1, freedom), 0.05 / n_subspaces) / (2 * np.log(2) * table.n_rows)


def _entropy_span(model: "ENCLUS", _table: Table) -> tuple[float, float]:
    of_even_column = np.log2(max(2, model.n_bins_))
    return 1.5 * of_even_column, 3.5 * of_even_column


class _Scored(NamedTuple):
    subspaces: Array
    entropy: Array
    interest: Array
    gain: Array

    def where(self, mask: Array) -> "_Scored":
        return _Scored(*(values[mask] for values in self))


class ENCLUS(grid.GridEstimator):
    """Finds subspaces of low entropy whose columns depend on each other, then their clusters.

    Cheng, Fu, Zhang, "Entropy-based Subspace Clustering for Mining Numerical Data", KDD 1999. A
    subspace's *interest* is the sum of its columns' entropies less its own, in bits, and its *gain*
    is the interest beyond that of its best subset. The subspaces found are in `subspaces_` and in a
    `SubspaceScores` detail, and a `SubspaceTrace` records the search. Their clusters are CLIQUE's:
    connected dense cells. Clusters whose columns are independent, such as blobs on a grid or a
    lone cluster with no noise around it, have no interest, and are missed.

    Choices: the search for interesting subspaces extends every subspace of low entropy, since the
    gain can rise again. Background counts as a bin for entropy, but is in no cluster.

    Refinements, which `as_published` turns off: a significant subspace is a minimal one, often two
    of a cluster's columns, so the dense cells of the 500 best subspaces are grown into boxes with
    all the columns in which their rows crowd. Bins ignore a few far values, which would squeeze the
    rest together.
    """

    n_bins: int | Auto = grid.n_bins_parameter(default="auto", rows_per_cell=4)
    max_entropy: float | Auto = real(
        default="auto",
        auto=lambda model, _table: 2.5 * np.log2(max(2, model.n_bins_)),
        above=0,
        span=_entropy_span,
        loosen="raise",
        symbol="ω",
        help='The bits of entropy that a subspace must stay below; "auto" is that of 2.5 even '
        "columns, and extends only the lowest where the budget does not allow all.",
    )
    min_interest: float | Auto = real(
        default="auto",
        auto=_chance_interest,
        at_least=0,
        span=lambda model, table: (_chance_interest(model, table) / 2, 2),
        log=True,
        loosen="lower",
        symbol="ε",
        help='The bits of interest, or of gain, that a subspace must exceed; "auto" is just above '
        "what as many independent columns show by chance, and `min_interest_` is that for two.",
    )
    criterion: str = choice(
        "significant",
        "interesting",
        default="significant",
        help="Whether to report minimal subspaces with enough interest, or all with enough gain.",
    )
    min_density: float | Auto = real(
        default="auto",
        auto=lambda model, table: (
            chance_density(model._binned(table)) / (1 if model.as_published else 2)
        ),
        at_least=0,
        below=1,
        span=lambda model, table: (max(model.min_density_ / 4, 1 / (2 + table.n_rows)), 0.3),
        log=True,
        loosen="lower",
        symbol="τ",
        help='A dense cell holds more than this share of the rows; "auto" is just above chance, '
        "or half that where cells are only seeds.",
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    max_subspaces: int = integer(
        default=100_000,
        at_least=1,
        at_most=10_000_000,
        tunable=False,
        help="The budget: the most subspaces of two or more columns that the search may try.",
    )

    n_bins_: int = fitted()
    max_entropy_: float = fitted()
    min_interest_: float = fitted()
    min_density_: float = fitted()
    subspaces_: list[Subspace] = fitted()

    def _binned(self, table: Table) -> Binned:
        return bin_columns(
            table,
            self.n_bins_,
            ignore_background=self.ignore_background,
            trim=not self.as_published,
        )

    def _find(self, table: Table) -> Found:
        binned = self._binned(table)
        names = tuple(map(str, table.column_names))
        tried, reported, levels = zip(*self._search(binned, table), strict=True)
        scores = _ranking(reported, names)
        self.subspaces_ = list(scores.subspaces)
        trace = SubspaceTrace(names, levels, "entropy", "entropy too high", _figures(tried))

        min_count = grid.count_above(self.min_density_, table)
        dims, bins = np.nonzero(binned.counts >= min_count)
        items = items_of(binned, dims, bins, bins, bins + 1)
        item_of = np.zeros(binned.counts.shape, np.int32)
        item_of[dims, bins] = np.arange(len(dims))

        def cells_in(subspace: Subspace) -> tuple[Array, Array]:
            cells, counts = dense_cells(binned.codes, self.n_bins_, np.array(subspace), min_count)
            return np.ascontiguousarray(item_of[subspace, cells]), counts

        if self.as_published:
            regions, n_cells = [], 0
            for cells, _ in map(cells_in, self.subspaces_):
                if (n_cells := n_cells + len(cells)) > _MAX_CELLS:
                    raise BudgetError(f"The subspaces found have over {_MAX_CELLS:,} dense cells.")
                regions += connected_regions(items, cells)
            clusters, dense_grid = grid_clusters(items, regions, list(binned.edges), table)
            return Found(clusters, [dense_grid, scores, trace])
        dense: list[tuple[int, list[int]]] = []
        for cells, counts in map(cells_in, self.subspaces_[:_SEEDING_SUBSPACES]):
            fullest = np.argsort(-counts, kind="stable")[: _MAX_CELLS // _SEEDING_SUBSPACES]
            dense += zip((-counts[fullest]).tolist(), cells[fullest].tolist(), strict=True)
        seeds = seeds_of(items, (cell for _, cell in sorted(dense)))
        clusters = grown_clusters(seeds, table, min_count, self.ignore_background)
        return Found(clusters, [scores, trace])

    def _search(self, binned: Binned, table: Table) -> Iterator[tuple[_Scored, _Scored, Level]]:
        """For each level: the subspaces tried, those reported, and the record."""
        columns = np.arange(len(binned.codes), dtype=np.int32)[:, None]
        singles = entropies(binned.codes, self.n_bins_, columns)
        tried = _Scored(columns, singles, *np.zeros((2, len(columns))))
        has_values = binned.counts.sum(axis=1) > 0
        room = self.max_subspaces
        while len(tried.subspaces):
            is_low = tried.entropy < self.max_entropy_ - _HAIR
            is_minimal = self.criterion == "significant"
            merit = tried.interest if is_minimal else tried.gain
            least = self.min_interest_
            if is_auto(self.min_interest):  # with more cells than rows, any columns show interest
                least = _chance_interest(self, table, tried.subspaces.shape[1])
            is_reported = is_low & (merit > least + _HAIR)
            stops: dict[str, Array] = {
                "significant, so not extended": is_reported & is_minimal,
                "pruned: background only": ~has_values[tried.subspaces[:, 0]],
            }
            goes_on = is_low & ~np.any(list(stops.values()), axis=0)
            affordable = self._affordable(tried, goes_on, room)
            stops["pruned: the budget allows lower entropies only"] = goes_on & ~affordable
            kept = tried.where(affordable)
            pruned = {reason: tried.subspaces[mask] for reason, mask in stops.items()}
            yield tried, tried.where(is_reported), Level(kept.subspaces, kept.entropy, pruned)

            room -= n_partners(kept.subspaces).sum()
            subspaces, faces = candidates(kept.subspaces)
            entropy = entropies(binned.codes, self.n_bins_, subspaces)
            interest = singles[subspaces].sum(axis=1) - entropy
            gain = interest - kept.interest[faces].max(axis=1)
            tried = _Scored(subspaces, entropy, interest, gain)

    def _affordable(self, tried: _Scored, goes_on: Array, room: int) -> Array:
        """Those of `goes_on` that the budget can extend. The automatic ceiling saves half of it."""
        is_automatic = is_auto(self.max_entropy)
        while (n_next := n_partners(tried.subspaces[goes_on]).sum()) > room / (1 + is_automatic):
            if not is_automatic:
                raise BudgetError(
                    f"Level {tried.subspaces.shape[1] + 1} has {n_next:,} candidates, which takes "
                    f"the search past max_subspaces={self.max_subspaces:,}."
                )
            goes_on = goes_on & (tried.entropy < np.quantile(tried.entropy[goes_on], 0.8))
        return goes_on


def _ranking(reported: tuple[_Scored, ...], names: tuple[str, ...]) -> SubspaceScores:
    subspaces = [tuple(dims) for level in reported for dims in level.subspaces.tolist()]
    scores = np.concatenate([np.column_stack(level[1:]) for level in reported])
    order = np.argsort(-scores[:, 2], kind="stable")
    return SubspaceScores(
        names, tuple(subspaces[i] for i in order), _Scored._fields[1:], scores[order]
    )


def _figures(tried: tuple[_Scored, ...]) -> dict[str, tuple[tuple[Array, Array], ...]]:
    return {
        name: tuple((level.subspaces, getattr(level, name)) for level in tried)
        for name in _Scored._fields[1:]
    }
