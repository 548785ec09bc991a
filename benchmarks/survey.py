"""Every feature on tables of many shapes, worst first: `python -m benchmarks.survey`."""

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import subspacelab as sl
from subspacelab.core.estimator import seeded
from subspacelab.core.progress import working_time
from subspacelab_widgets import views

from .harness import print_table

SEED = 4242  # used nowhere else
BASE, MORE_ROWS, MORE_COLUMNS = "3,000 x 12", "30,000 x 12", "3,000 x 120"


def planted(n_rows: int, n_columns: int, n_dims: int = 6) -> sl.Dataset:
    return sl.datasets.make_subspace_clusters(n_rows, n_columns, 4, n_dims, random_state=SEED)


def sparse_counts() -> sl.Dataset:
    rng = np.random.default_rng(SEED)
    topics = rng.integers(4, size=2000)
    rates = 0.02 + 0.5 * (rng.random((4, 400)) < 0.05)
    counts = sparse.csr_array(rng.poisson(rates[topics]).astype(float))
    return sl.Dataset(pd.DataFrame.sparse.from_spmatrix(counts).fillna(0), pd.Series(topics))


def changed(change: Callable[[pd.DataFrame], pd.DataFrame]) -> sl.Dataset:
    data = planted(3000, 12)
    X = change(data.X)
    return sl.Dataset(X.reset_index(drop=True), data.labels[X.index].reset_index(drop=True))


TABLES: dict[str, Callable[[], sl.Dataset]] = {
    "300 x 12": partial(planted, 300, 12),
    "float32": partial(changed, lambda X: X.astype(np.float32)),
    BASE: partial(planted, 3000, 12),
    MORE_ROWS: partial(planted, 30_000, 12),
    MORE_COLUMNS: partial(planted, 3000, 120),
    "1,000,000 x 12": partial(planted, 1_000_000, 12),
    "100 x 5,000": partial(planted, 100, 5000, 50),
    "sparse counts": sparse_counts,
    "duplicates": partial(changed, lambda X: X[:150].sample(3000, replace=True, random_state=0)),
    "pov-2": partial(sl.datasets.make_pov2, random_state=SEED),
    "subspaces-10d": partial(sl.datasets.make_subspaces_10d, random_state=SEED),
    "control charts": partial(sl.datasets.make_control_charts, random_state=SEED),
    **{name: partial(sl.datasets.load, name) for name in sl.datasets.BUNDLED},
}


@cache
def table(name: str) -> sl.Dataset:
    return TABLES[name]()


def seconds(action: Callable[[], Any], limit: float) -> float:
    """The better of two runs, or the first if it was slow. Compilation is not counted."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 0.3:
        with sl.Monitor(time_limit=limit):
            started = working_time()
            action()
            times.append(working_time() - started)
    return min(times)


def peak_bytes(action: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        with sl.Monitor():
            action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def fits(kind: type[sl.Estimator], limit: float) -> Iterator[dict[str, Any]]:
    for name in TABLES:
        data, model, record = table(name), seeded(kind()), {"feature": kind.__name__, "table": name}
        fit = partial(model.fit, data.X)
        try:
            record["seconds"] = seconds(fit, limit)
            record["ari"] = sl.metrics.pair_counting(data.labels, model.labels_).adjusted_rand
            if name == MORE_ROWS:
                record["memory"] = peak_bytes(fit) / data.X.to_numpy().nbytes
                model.set_params(n_jobs=1)
                record["second core"] = seconds(fit, 3 * limit) / record["seconds"]
        except sl.Cancelled:
            record["status"] = f"over {limit:g} s"
        except ValueError as error:
            record["status"] = "budget" if isinstance(error, sl.BudgetError) else "refused"
        yield record


def other_features(data: sl.Dataset, folder: Path) -> dict[str, Callable[[], Any]]:
    found = sl.MAFIA().fit(data.X).clustering_ or data.truth
    measures = [name for name in sl.metrics.__all__ if name.islower()]
    pairwise = set(measures) - {"description_gain", "mean_squared_residue"}
    data.X.to_csv(folder / "t.csv", float_format="%.5g", index=False)
    data.X.to_parquet(folder / "t.parquet")
    np.save(folder / "t.npy", data.X.to_numpy())
    found.save(folder / "saved")
    return {
        **{
            name: partial(getattr(sl.metrics, name), data.truth, found) for name in sorted(pairwise)
        },
        "description_gain": partial(sl.metrics.description_gain, data.X, found),
        "diagnose": partial(sl.diagnose, data.X),
        **{
            f"read_table, {kind}": partial(sl.read_table, folder / f"t.{kind}")
            for kind in ("csv", "parquet", "npy")
        },
        "summary": found.summary,
        "to_frame": found.to_frame,
        "to_csv": partial(found.to_csv, folder / "out.csv"),
        "to_excel": partial(found.to_excel, folder / "out.xlsx"),
        "save": partial(found.save, folder / "saved"),
        "load": partial(sl.load, folder / "saved"),
        **{
            f"views.{name}": partial(getattr(views, name), found, data)
            for name in views.__all__
            if name != "show"
        },
    }


def others() -> Iterator[dict[str, Any]]:
    for name in ("300 x 12", MORE_ROWS, "1,000,000 x 12", "100 x 5,000"):
        with tempfile.TemporaryDirectory() as folder:
            for feature, action in other_features(table(name), Path(folder)).items():
                record = {"feature": feature, "table": name}
                try:
                    yield record | {"seconds": seconds(action, 60)}
                except ValueError:
                    yield record | {"status": "refused"}


def import_ratio() -> float:
    def best(statement: str) -> float:
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        command = [sys.executable, "-c", code]
        as_installed = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        return min(float(subprocess.check_output(command, env=as_installed)) for _ in range(7))

    return best("import subspacelab") / best("import sklearn.cluster, numba")


def by_table(records: pd.DataFrame) -> pd.DataFrame:
    """Seconds, or why there are none, with the slowest feature first."""
    cells = records["seconds"].map("{:.2g}".format)
    if "ari" in records:
        cells += records["ari"].map(" ({:z.2f})".format)
    cells = cells.where(records["seconds"].notna(), records.get("status"))
    wide = records.assign(cell=cells).pivot(index="feature", columns="table", values="cell")
    order = records.fillna({"seconds": np.inf}).groupby("feature")["seconds"].quantile(0.7, "lower")
    return wide.loc[order.sort_values(ascending=False).index, records["table"].unique()]


def scaling(records: pd.DataFrame) -> pd.DataFrame:
    times = records.pivot(index="feature", columns="table", values="seconds")
    large = records[records["table"] == MORE_ROWS].set_index("feature")
    ratios = {
        "Ten times the rows": times[MORE_ROWS] / times[BASE],
        "Ten times the columns": times[MORE_COLUMNS] / times[BASE],
        "Gain from the second core": large["second core"],
        "Peak memory over the input's": large["memory"],
    }
    return pd.DataFrame(ratios).map(lambda ratio: "" if np.isnan(ratio) else f"{ratio:,.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("names", nargs="*", help='estimators, or "others" (default: all)')
    parser.add_argument("--limit", type=float, default=3, help="seconds before a fit is stopped")
    arguments = parser.parse_args()
    kinds = [k for name, k in sl.estimators().items() if name in (arguments.names or [name])]
    frames = []
    if kinds:
        records = pd.DataFrame(record for kind in kinds for record in fits(kind, arguments.limit))
        frames += [by_table(records), scaling(records)]
    if "others" in (arguments.names or ["others"]):
        frames.append(by_table(pd.DataFrame(others())))
        print(f"Import takes {import_ratio():.2f} times scikit-learn's clustering and numba.\n")
    for frame in frames:
        print_table(["Feature", *frame.columns], frame.itertuples())
        print()


if __name__ == "__main__":
    main()
