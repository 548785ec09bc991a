"""Real data sets that scikit-learn downloads once and then keeps in `data_home`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Literal
from urllib.error import URLError

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.feature_extraction.text import CountVectorizer

from ..core.dataset import Dataset

_CONTROL_CHARTS_ID = 377


def fetch_control_charts(*, data_home: str | PathLike[str] | None = None) -> Dataset:
    """The original 600 x 60 synthetic control charts, from OpenML.

    OpenML's row index gives the class away, so it is an annotation and not a feature.
    """
    with _downloading("the control charts", "`make_control_charts` generates their like"):
        bunch = datasets.fetch_openml(
            data_id=_CONTROL_CHARTS_ID, as_frame=True, data_home=data_home
        )
    annotations = bunch.data.filter(["index"])
    X = bunch.data.drop(columns=annotations.columns).astype(float)
    notes = (
        "Control charts of 60 readings, in 6 classes.",
        f"Source: Alcock & Manolopoulos 1999, UCI, by way of OpenML (set {_CONTROL_CHARTS_ID}).",
    )
    return Dataset(X, bunch.target.astype(str).rename("label"), annotations, notes)


def fetch_20newsgroups(
    categories: Sequence[str] | None = None,
    *,
    subset: Literal["train", "test", "all"] = "all",
    max_words: int | None = 2000,
    data_home: str | PathLike[str] | None = None,
) -> Dataset:
    """Sparse counts of the `max_words` commonest words in posts to some or all 20 newsgroups.

    Headers, signatures and quotes are removed, since they give the group away, and so are English
    stop words. Posts with no word left are dropped. Each post's text is an annotation.
    """
    with _downloading("20 Newsgroups", "`load` has the bundled sets"):
        bunch = datasets.fetch_20newsgroups(
            data_home=data_home,
            subset=subset,
            categories=None if categories is None else list(categories),
            remove=("headers", "footers", "quotes"),
        )
    vectorizer = CountVectorizer(
        stop_words="english", token_pattern=r"\b[a-z]{2,}\b", max_features=max_words
    )
    counts = vectorizer.fit_transform(bunch.data)
    kept = np.flatnonzero(counts.getnnz(axis=1))
    X = pd.DataFrame.sparse.from_spmatrix(counts[kept], kept, vectorizer.get_feature_names_out())
    labels = pd.Series(np.array(bunch.target_names)[bunch.target[kept]], X.index, name="label")
    notes = (
        f"Word counts. Posts left out for having none of them: {len(bunch.data) - len(X):,}.",
        "Source: Lang 1995, 20 Newsgroups, by way of scikit-learn.",
    )
    return Dataset(X, labels, pd.DataFrame({"text": bunch.data}).loc[kept], notes)


@contextmanager
def _downloading(what: str, alternative: str) -> Iterator[None]:
    try:
        yield
    except (URLError, TimeoutError) as error:
        raise ConnectionError(
            f"Could not download {what} ({error}). Without a connection, {alternative}."
        ) from error
