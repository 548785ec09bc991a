"""Checks for the lessons' exercises. To add one, write a function under `@exercise`."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as ari

import subspacelab as sl
from subspacelab.core.estimator import seeded

CHECKS = {}
TABLES = {}


def check(number, answer):
    """Says whether an answer is right. `...` stands for no answer yet."""
    is_right, hint = CHECKS[number]
    if answer is ...:
        print(f"Exercise {number} is not answered yet.")
    elif is_right(answer):
        print(f"Exercise {number}: right.")
    else:
        raise AssertionError(f"Exercise {number}: not yet. {hint}")


def table(number):
    """The table that an exercise asks about."""
    return TABLES[number]().X


def table_for(number):
    def register(make):
        TABLES[number] = make
        return make

    return register


def exercise(number, hint):
    def register(is_right):
        CHECKS[number] = is_right, hint
        return is_right

    return register


@exercise("1.1", "Each cluster that `sl.discover` returns has `dim_names`.")
def widest_subspace(names):
    truth = sl.datasets.make_subspaces_10d(random_state=0).truth
    return set(names) == set(max((cluster.dim_names for cluster in truth), key=len))


@exercise("1.2", "Too small an eps shatters the clusters, and too large a one joins them.")
def eps_for_three_clusters(eps):
    data = sl.datasets.make_pov2(random_state=0)
    return len(sl.DBSCAN(eps, min_samples=5).fit(data).clustering_) == 3


def agree(given, wanted, tolerance=1e-6):
    return np.shape(given) == np.shape(wanted) and np.allclose(given, wanted, 0, tolerance)


def random_rows(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


@exercise("2.1", "The inner ball keeps 0.9 ** d of the volume.")
def dimensions_for_a_full_shell(n_dims):
    return n_dims == math.ceil(math.log(0.01, 0.9))


@exercise("2.2", "Sort each row's distances, skip the row itself, and count with np.bincount.")
def k_occurrence(function):
    points = random_rows(60, 30)
    return all(
        agree(function(points.copy(), k), sl.diagnostics.k_occurrence(points, k)) for k in (1, 5)
    )


@exercise("3.1", "Try a method that weights the columns, and tell it the number of clusters.")
def another_method_for_the_cigars(model):
    data = sl.datasets.make_parsons_example(random_state=0)
    is_new = not isinstance(model, sl.PROCLUS | sl.ORCLUS)
    return is_new and ari(data.labels, seeded(model).fit(data.X).labels_) > 0.9


@exercise("3.2", "Let the clusters differ in one column, and give the other far more variance.")
def table_that_defeats_pca(points):
    if np.shape(points) != (200, 2):
        return False
    first, second = (
        ari(np.repeat([0, 1], 100), sl.KMeans(2, random_state=0).fit(values[:, None]).labels_)
        for values in PCA().fit_transform(points).T
    )
    return first < 0.1 and second > 0.9


@exercise("4.1", "A set of three columns has three pairs, and all of them must be in the list.")
def candidates(triples):
    dense = set(map(tuple, ["ab", "ac", "ad", "bc", "bd", "ce", "de"]))
    wanted = {
        triple for triple in combinations("abcde", 3) if set(combinations(triple, 2)) <= dense
    }
    return {tuple(sorted(triple)) for triple in triples} == wanted


@table_for("4.2")
def large_and_small():
    return sl.datasets.make_subspace_clusters(
        1000, 6, subspaces=[(0, 1), (2, 3, 4)], sizes=(3, 1), noise=0.6, random_state=0
    )


@exercise("4.2", "min_density must be under the small cluster's share of the rows in one cell.")
def clique_for_both(model):
    data = large_and_small()
    found = model.fit(data.X).clustering_
    has_both = {c.dim_names for c in data.truth} <= {c.dim_names for c in found}
    return isinstance(model, sl.CLIQUE) and has_both and len(found) <= 10


@exercise("5.1", "Take exp(-variance / bandwidth) for each column, and divide by the sum.")
def lac_weights(function):
    rows = random_rows(500, 4) * [0.1, 0.5, 1, 2]
    wanted = {bandwidth: np.exp(-rows.var(axis=0) / bandwidth) for bandwidth in (0.5, 3)}
    return all(agree(function(rows.copy(), h), w / w.sum(), 0.002) for h, w in wanted.items())


@table_for("5.2")
def unknown_counts():
    return sl.datasets.make_subspace_clusters(1200, 25, 6, 7, random_state=0)


@exercise("5.2", "FINDIT needs neither number, and its summary has both.")
def counts(answer):
    truth = unknown_counts().truth
    return tuple(answer) == (len(truth), truth[0].n_dims)


@exercise("6.1", "Each further column multiplies the quality by four. A tie is not better.")
def rows_for_a_better_box(n_rows):
    return (n_rows - 1) * 4**5 <= 400 * 4**3 < n_rows * 4**5


@table_for("6.2")
def cluster_with_two_parents():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 100, (1100, 6)), columns=list("abcdef"))
    X.loc[:499, "b"] = rng.normal(20, 0.3, 500)
    X.loc[300:799, "e"] = rng.normal(70, 0.3, 500)
    X.loc[800:999, ["a", "d"]] = rng.normal(45, 0.3, (200, 2))
    return sl.Dataset(X.sample(frac=1, random_state=0, ignore_index=True))


@exercise("6.2", "Fit DiSH, and look at each cluster's `parents`.")
def columns_of_the_child(names):
    return set(names) == {"b", "e"}


TARIFF = 1.4, 0.35


@table_for("7.1")
def receipts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"km": rng.uniform(1, 25, 500), "minutes": rng.uniform(5, 45, 500)})
    fares = 3 + X @ TARIFF + rng.normal(0, 0.1, 500)
    return sl.Dataset(X.assign(fare=fares.where(rng.random(500) < 0.7, rng.uniform(5, 55, 500))))


@exercise("7.1", "Find the plane, then solve its rule for the fare, or regress on its rows alone.")
def tariff(prices):
    return agree(prices, TARIFF, 0.03)


@exercise("7.2", "One draw succeeds with chance 0.2 ** 3. All draws may fail with chance 0.01.")
def draws_for_a_plane(n_draws):
    return n_draws == math.ceil(math.log(0.01, 1 - 0.2**3))


@exercise("8.1", "Take the row means with keepdims=True, and square before you average.")
def mean_squared_residue(function):
    blocks = random_rows(5, 5) + 3, random_rows(7, 3)
    return all(agree(function(b.copy()), sl.metrics.mean_squared_residue(b)) for b in blocks)


@table_for("8.2")
def multiplicative_block():
    return sl.datasets.make_biclusters(
        100, 15, 1, (30, 7), pattern="multiplicative", random_state=0
    )


@exercise("8.2", "Which function turns a product into a sum?")
def transform_for_floc(function):
    data = multiplicative_block()
    found = sl.FLOC(1, max_residue=0.001, random_state=0).fit(function(data.X)).clustering_
    return sl.metrics.consensus(data.truth, found) > 0.9


@exercise("9.1", "Find each row's own precision and recall, then average over the six rows.")
def bcubed_by_hand(answer):
    scores = sl.metrics.bcubed(list("AAAABB"), [0, 0, 0, 1, 1, 1])
    return agree(answer, (scores.precision, scores.recall), 0.01)


@table_for("9.2")
def unlabelled():
    subspaces = [range(3), range(2, 8), range(6, 15), (1, 9, 16, 17)]
    return sl.datasets.make_subspace_clusters(
        900, 18, subspaces=subspaces, sizes=(4, 3, 2, 1), noise=0.2, random_state=0
    )


@exercise("9.2", "Run `sl.compare` on methods of several families, and take the most bits.")
def best_without_labels(found):
    return sl.metrics.e4sc(unlabelled().truth, found) > 0.9


@exercise("10.1", "Every row's recall is 1. What is its precision?")
def score_of_one_cluster(function):
    return all(agree(function(k), sl.metrics.bcubed(range(k), [0] * k).f) for k in (2, 3, 6))


LEAKED = "t41"


@table_for("10.2")
def disguised_index():
    X = sl.datasets.make_control_charts(random_state=1).X
    index = np.arange(len(X))
    X = X.assign(
        **{LEAKED: X[LEAKED].mean() + X[LEAKED].std() * (index - index.mean()) / index.std()}
    )
    return sl.Dataset(X.sample(frac=1, random_state=0, ignore_index=True))


@exercise("10.2", "Sort each column, and look at the steps between its values.")
def leaked_column(name):
    return name == LEAKED


@exercise("11.1", "With a share s in the cluster, the interval holds s + (1 - s) / 10 of the rows.")
def least_share_for_mafia(share):
    return agree(share + (1 - share) / 10, 0.15, 0.001)


@table_for("11.2")
def one_small_cluster():
    return sl.datasets.make_subspace_clusters(10_000, 15, 3, 6, sizes=(45, 43, 1.5), random_state=0)


@exercise("11.2", "Lower FINDIT's min_cluster_size, and look at the smallest cluster.")
def columns_of_the_small_cluster(names):
    return set(names) == set(min(one_small_cluster().truth, key=len).dim_names)


@exercise(
    "12.1", "Group `cells.X` by `cells.labels`, and subtract one line of means from the other."
)
def killer_cell_marker(gene):
    cells = sl.datasets.load("pbmc68k_reduced")
    means = cells.X.groupby(cells.labels).mean()
    return gene in (means.loc["CD56+ NK"] - means.loc["CD8+ Cytotoxic T"]).nlargest(5).index


@exercise("12.2", "The tumours are the columns now, so look at `dim_names`.")
def repeated_tumour(names):
    X = sl.datasets.load("khan_srbct").X
    has_twin = (np.corrcoef(X) > 0.9999).sum(axis=1) > 1
    return set(map(str, names)) == set(map(str, X.index[has_twin]))


@exercise("13.1", "Divide the dot product by both lengths.")
def cosine_distance(function):
    pairs = ([1, 0, 2], [2, 0, 4]), ([1, 0, 0], [0, 3, 1]), ([3, 4, 0], [4, 3, 0])
    return agree([function(*np.array(pair, float)) for pair in pairs], [0, 1, 0.04])


@exercise(
    "13.2", "Compare `X > 0` inside and outside. How often a document uses it must not count."
)
def marking_word(function):
    X = pd.DataFrame(
        {
            "the": [1, 1, 1, 1, 1, 1],
            "goal": [30, 0, 0, 0, 0, 0],
            "puck": [1, 1, 0, 0, 0, 0],
            "orbit": [0, 0, 0, 2, 0, 1],
        }
    )
    labels = np.repeat([0, 1], 3)
    return [function(X, labels, label) for label in (0, 1)] == ["puck", "orbit"]


@exercise("14.1", "The formula's means are over the known cells: five for the whole bicluster.")
def missing_mark(answer):
    return agree(answer, (9 - 2, np.mean([1, 3]) + 9 - np.mean([3, 5, 9, 1, 3])), 0.01)


@exercise("14.2", "Take the best sources first. The share still missed is a product.")
def fewest_sources(function):
    coverages = pd.Series({"a": 0.2, "b": 0.6, "c": 0.1, "d": 0.5})
    wanted = {0.55: {"b"}, 0.79: {"b", "d"}, 0.83: {"a", "b", "d"}}
    return all(set(function(coverages.copy(), goal)) == names for goal, names in wanted.items())
