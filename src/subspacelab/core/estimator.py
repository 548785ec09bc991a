"""The contract that every algorithm keeps: a scikit-learn estimator that yields a `Clustering`."""

import copy
import dataclasses
import inspect
import textwrap
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, BiclusterMixin, ClusterMixin, clone
from sklearn.utils.validation import check_is_fitted

from .cluster import Cluster
from .clustering import Clustering
from .describe import with_definition
from .details import Detail
from .jit import Array
from .parameters import Parameter, declared_parameters, fitted, is_auto, other
from .progress import checkpoint, progress_bar
from .table import Table
from .threads import openmp_limit, thread_limit

_BLOB_SHARE = 0.95
_registry: dict[str, type["Estimator"]] = {}


class BudgetError(ValueError):
    """A search grew past its budget. `fit` adds which parameters to move, and which way."""


class Found(NamedTuple):
    """What an algorithm hands to `fit`. Clusters with no definition get one from their rows."""

    clusters: Sequence[Cluster]
    details: Sequence[Detail] = ()


def estimators() -> dict[str, type["Estimator"]]:
    """Every algorithm by name, a user's own included."""
    return dict(_registry)


def as_estimator(algorithm: Any) -> "Estimator":
    """An estimator from itself, its class, or its name in any letter case."""
    if isinstance(algorithm, Estimator):
        return algorithm
    if isinstance(algorithm, type) and issubclass(algorithm, Estimator):
        return algorithm()
    for name, kind in _registry.items():
        if str(algorithm).casefold() in (name.casefold(), kind.title.casefold()):
            return kind()
    raise ValueError(f"There is no algorithm {algorithm!r}. Choose from {', '.join(_registry)}.")


def seeded(model: "Estimator", seed: int = 0) -> "Estimator":
    """An unfitted copy that has a whole-number seed if it takes one, so that it can be repeated."""
    model = clone(model)
    is_repeatable = isinstance(getattr(model, "random_state", 0), Integral)
    return model if is_repeatable else model.set_params(random_state=seed)


@dataclass_transform(eq_default=False, field_specifiers=(fitted, other))
class _Declared:
    """Turns the declarations in a class body into its constructor and its documentation."""

    parameters: ClassVar[tuple[Parameter, ...]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        text = inspect.cleandoc(cls.__doc__ or cls.__name__)
        dataclasses.dataclass(cls, repr=False, eq=False)
        cls.parameters = declared_parameters(cls)
        entries = [
            f"{p.name} : default {p.default!r}\n{textwrap.indent(textwrap.fill(p.help), '    ')}"
            for p in cls.parameters
        ]
        cls.__doc__ = "\n".join([text, "\nParameters\n----------", *entries])


class TableModel(_Declared, BaseEstimator):
    """What clusterers and column selectors share: checked parameters and input, and a safe fit."""

    title: ClassVar[str]  # the published name, where the class name cannot be it
    allows_missing: ClassVar[bool] = False

    n_jobs: int | None = other(
        default=None,
        accepts=lambda value: value is None or (isinstance(value, Integral) and value != 0),
        help="Threads to use; None or -1 is all cores. The result does not depend on it.",
    )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.title = vars(cls).get("title", cls.__name__)

    def _fit(self, table: Table) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit an array, a DataFrame or a `Dataset`. `y` is ignored."""
        self._check_parameters()
        # A fit that fails or is cancelled must leave the last result whole.
        draft = copy.copy(self)
        with thread_limit(self.n_jobs), openmp_limit(1), progress_bar(self.title):
            table = Table.of(X, allow_missing=self.allows_missing)
            draft._fit(table)
        draft._record_columns(table)
        self.__dict__ = draft.__dict__
        return self

    def _check_parameters(self) -> None:
        for parameter in self.parameters:
            parameter.check(getattr(self, parameter.name))

    def _record_columns(self, table: Table) -> None:
        self.n_features_in_ = table.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if table.is_named and table.column_names.inferred_type == "string":
            self.feature_names_in_ = table.column_names.to_numpy(dtype=object)

    def _new_rows(self, X: Any) -> Table:
        """The input to `predict` or `transform`, checked against the table that was fitted."""
        check_is_fitted(self, "n_features_in_")
        table = Table.of(X, allow_missing=self.allows_missing)
        if table.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        expected = list(getattr(self, "feature_names_in_", table.column_names))
        if table.is_named and list(table.column_names) != expected:
            raise ValueError("The columns must have the same names and order as in the fit.")
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allows_missing
        tags.input_tags.sparse = True
        return tags


class Estimator(ClusterMixin, TableModel):
    """Base of all algorithms. A subclass declares its parameters and defines `_find`."""

    family: ClassVar[str] = "Other"
    # scikit-learn checks that the method cannot meet by its definition, with the reasons
    expected_failed_checks: ClassVar[dict[str, str]] = {}

    clustering_: Clustering = fitted()
    labels_: Array = fitted()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls._find is not Estimator._find and not cls.__name__.startswith("_"):
            _registry[cls.__name__] = cls

    def _find(self, table: Table) -> Found:
        """Run the algorithm. Each parameter with an `auto` rule is ready as `self.<name>_`."""
        raise NotImplementedError

    def _fit(self, table: Table) -> None:
        checkpoint()
        self.settle(table)
        try:
            clusters, details = self._find(table)
        except BudgetError as error:
            raise BudgetError(f"{error} {self._advice(loosen=False)}".strip()) from None
        described = []
        for cluster in clusters:
            checkpoint()
            described.append(with_definition(cluster, table))
        self.clustering_ = Clustering(
            described,
            table.row_names,
            table.column_names,
            details=details,
            hint=self._hint(clusters, table),
        )
        self.labels_ = self.clustering_.labels.copy()

    def settle(self, table: Table) -> Self:
        """Set `<name>_` for each parameter that can be derived from the data."""
        for parameter in sorted(self.parameters, key=lambda p: p.settled_last):
            if parameter.auto:
                value = getattr(self, parameter.name)
                value = parameter.auto(self, table) if is_auto(value) else value
                cast = int if parameter.kind == "integer" else float
                setattr(self, f"{parameter.name}_", None if value is None else cast(value))
        return self

    def spans(self, table: Table) -> dict[str, tuple[float, float]]:
        """Each numeric parameter's range worth exploring on this table. This settles the model."""
        self._check_parameters()
        numeric = [p for p in self.settle(table).parameters if p.kind in ("real", "integer")]
        return {parameter.name: parameter.span_on(self, table) for parameter in numeric}

    def value_of(self, name: str) -> Any:
        """A parameter's value, with "auto" replaced by what the last fit derived."""
        value = getattr(self, name)
        return getattr(self, f"{name}_", value) if is_auto(value) else value

    def _hint(self, clusters: Sequence[Cluster], table: Table) -> str:
        if not clusters:
            return f"No cluster was found. {self._advice(loosen=True)}".strip()
        advice = self._advice(loosen=False)
        if advice and len(clusters) == 1 and clusters[0].size >= _BLOB_SHARE * table.n_rows:
            return f"One cluster holds nearly every row. {advice}"
        return ""

    def _advice(self, *, loosen: bool) -> str:
        moves = []
        for parameter in self.parameters:
            value = self.value_of(parameter.name)
            if parameter.loosen and value is not None:
                verb = "raise" if (parameter.loosen == "raise") == loosen else "lower"
                moves.append(f"{verb} {parameter.name} (now {value:.4g})")
        advice = " or ".join(moves)
        return f"{advice[0].upper()}{advice[1:]}." if advice else ""


class Biclusterer(BiclusterMixin, Estimator):
    """Base of the methods whose clusters are submatrices; adds `rows_` and `columns_` masks."""

    family = "Biclustering"
    pattern: ClassVar[str]  # what it seeks, and the unit of its threshold
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_clustering": "Biclusters are patterns across columns, not blobs of points.",
    }

    rows_: Array = fitted()
    columns_: Array = fitted()

    def _fit(self, table: Table) -> None:
        super()._fit(table)
        self.rows_ = np.zeros((len(self.clustering_), table.n_rows), bool)
        self.columns_ = np.zeros((len(self.clustering_), table.n_columns), bool)
        for position, cluster in enumerate(self.clustering_):
            self.rows_[position, cluster.rows] = True
            self.columns_[position, cluster.dims] = True
