"""Getting a table ready to cluster: scikit-learn's transformers, with row and column names kept."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import impute as imputers
from sklearn import preprocessing
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from ..core.dataset import Dataset
from ..core.parameters import check_choice
from ..core.table import Table, densify
from ..io.source import check_shape, distinct, listed, matrix_frame

SCALINGS: dict[str, Callable[[], Any]] = {
    "standard": preprocessing.StandardScaler,
    "range": preprocessing.MinMaxScaler,
    "robust": preprocessing.RobustScaler,
    "unit_rows": preprocessing.Normalizer,
}
# Empty columns are kept, so that a result can still be described on the original table.
IMPUTATIONS: dict[str, Callable[[], Any]] = {
    "mean": lambda: imputers.SimpleImputer(strategy="mean", keep_empty_features=True),
    "median": lambda: imputers.SimpleImputer(strategy="median", keep_empty_features=True),
    "most_frequent": lambda: imputers.SimpleImputer(
        strategy="most_frequent", keep_empty_features=True
    ),
    "zero": lambda: imputers.SimpleImputer(strategy="constant", keep_empty_features=True),
    "neighbors": lambda: imputers.KNNImputer(keep_empty_features=True),
}


def preparation(
    *,
    one_hot: bool = False,
    impute: str | None = None,
    log: bool = False,
    tfidf: bool = False,
    scale: str | None = None,
) -> Pipeline:
    """A pipeline of the chosen steps, in this order. A DataFrame keeps its names.

    Parameters
    ----------
    one_hot : a 0/1 column for each value of each nominal column; see `Dataset.with_nominal`.
    impute : fill gaps with the column's "mean", "median" or "most_frequent" value, with "zero",
        or from the five nearest rows ("neighbors").
    log : log(1 + x), mirrored for negative values.
    tfidf : weigh counts by how rare their column is, and give each row unit length.
    scale : "standard" (mean 0, deviation 1), "range" (0 to 1), "robust" (median and
        interquartile range) or "unit_rows" (each row has length 1).
    """
    steps: list[tuple[str, Any]] = [("one_hot", OneHot())] if one_hot else []
    if impute is not None:
        steps.append(("impute", KeepNames(_chosen("impute", impute, IMPUTATIONS))))
    if log:
        steps.append(
            ("log", KeepNames(preprocessing.FunctionTransformer(signed_log, accept_sparse=True)))
        )
    if tfidf:
        steps.append(("tfidf", KeepNames(TfidfTransformer())))
    if scale is not None:
        steps.append(("scale", KeepNames(_chosen("scale", scale, SCALINGS))))
    return Pipeline(
        steps or [("unchanged", KeepNames(preprocessing.FunctionTransformer(accept_sparse=True)))]
    )


def _chosen(option: str, choice: str, choices: Mapping[str, Callable[[], Any]]) -> Any:
    check_choice(option, choice, choices)
    return choices[choice]()


def signed_log(values: Any) -> Any:
    """log(1 + x), mirrored below zero, so that it keeps zeros, signs and order."""
    if sparse.issparse(values):
        return values.sign().multiply(abs(values).log1p())
    return np.copysign(np.log1p(np.abs(values)), values)


class KeepNames(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Runs a transformer that keeps a table's shape, and gives the result the table's names.

    Unlike `set_output`, it takes names of any type and sparse columns. Sparse input is made dense
    only if the transformer needs that, and within the limit on dense cells.
    """

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: Any = None) -> Self:
        table = self._table(X)
        self.transformer_ = clone(self.transformer).fit(self._values(table))
        self.n_features_in_ = table.n_columns
        self.columns_ = table.column_names if table.is_named else None
        self.__dict__.pop("feature_names_in_", None)
        if table.is_named:
            self.feature_names_in_ = table.column_names.map(str).to_numpy(dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._table(X)
        is_comparable = table.is_named and self.columns_ is not None
        if is_comparable and not table.column_names.equals(self.columns_):
            raise ValueError("The columns must have the same names and order as in the fit.")
        result = self.transformer_.transform(self._values(table))
        if sparse.issparse(result) and not table.is_sparse:
            result = result.toarray()
        if not table.is_named:
            return result
        return matrix_frame(result, table.row_names, table.column_names)

    def _table(self, X: Any) -> Table:
        is_function = isinstance(self.transformer, preprocessing.FunctionTransformer)
        allows_missing = is_function or get_tags(self.transformer).input_tags.allow_nan
        table = Table.of(X, allow_missing=allows_missing)
        if isinstance(self.transformer, TfidfTransformer) and (table.low < 0).any():
            negative = listed(table.column_names[table.low < 0])
            raise ValueError(f"tf-idf needs counts, but there are negative values in {negative}.")
        return table

    def _values(self, table: Table) -> Any:
        if table.is_sparse and not get_tags(self.transformer).input_tags.sparse:
            return densify(table.stored)
        return table.stored


class OneHot(TransformerMixin, BaseEstimator):
    """Keeps the numeric columns, and appends a 0/1 column `name=value` for each nominal value.

    A missing value, or one that the fit did not see, gives zeros.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = self._frame(X)
        self.categories_ = {
            name: pd.Categorical(column).remove_unused_categories().categories
            for name, column in frame.loc[:, [k.kind not in "fiub" for k in frame.dtypes]].items()
        }
        numeric = [name for name in frame.columns if name not in self.categories_]
        added = [f"{name}={value}" for name, values in self.categories_.items() for value in values]
        if added:
            check_shape(len(frame), len(added))
        self.numeric_, self.columns_ = numeric, distinct([*numeric, *added])
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._frame(X)
        if not self.categories_:
            return frame
        indicators = [
            values.get_indexer(frame[name])[:, None] == np.arange(len(values))
            for name, values in self.categories_.items()
        ]
        numbers = Table(frame[self.numeric_], allow_missing=True).stored if self.numeric_ else None
        blocks = [*([] if numbers is None else [numbers]), *indicators]
        stack = sparse.hstack if sparse.issparse(numbers) else np.hstack
        return matrix_frame(stack(blocks, dtype=np.float64), frame.index, self.columns_)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array([str(name) for name in self.columns_], dtype=object)

    @staticmethod
    def _frame(X: Any) -> pd.DataFrame:
        if isinstance(X, Dataset):
            return X.with_nominal()
        return X if isinstance(X, pd.DataFrame) else Table.of(X, allow_missing=True).to_frame()
