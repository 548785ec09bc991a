"""Checks for the lessons' exercises. To add one, write a function under `@exercise`."""

import subspacelab as sl

CHECKS = {}


def check(number, answer):
    """Says whether an answer is right. `...` stands for no answer yet."""
    is_right, hint = CHECKS[number]
    if answer is ...:
        print(f"Exercise {number} is not answered yet.")
    elif is_right(answer):
        print(f"Exercise {number}: right.")
    else:
        raise AssertionError(f"Exercise {number}: not yet. {hint}")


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
