"""Where fractal and dimension induced clustering work: `python -m benchmarks.shapes`."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.core.jit import Array

from .harness import print_table

Labelled = tuple[Array, Array]
N_SEEDS = 5


def _labelled(*parts: Array) -> Labelled:
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _ring(rng: Generator, size: int) -> Array:
    angles = rng.uniform(0, 2 * np.pi, size)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _triangle(rng: Generator, size: int) -> Array:
    corners = np.array([[0, 0], [1, 0], [0, 1]])
    return np.einsum(
        "ijk,j->ik", corners[rng.integers(3, size=(size, 20))], 0.5 ** np.arange(1, 21)
    )


def ring_triangle_square(rng: Generator, size: int = 2000) -> Labelled:
    """Dimensions 1, 1.58 (Sierpinski's triangle) and 2, apart in the plane."""
    square = rng.random((size, 2)) + np.array([0, 1.3])
    return _labelled(_ring(rng, size) / 2 + 1.8, _triangle(rng, size), square)


def concentric_rings(rng: Generator, size: int = 3000) -> Labelled:
    return _labelled(_ring(rng, size), 2 * _ring(rng, size))


def helix_sphere_cube(rng: Generator, size: int = 2000) -> Labelled:
    turns, normal = rng.uniform(0, 12, size), rng.normal(size=(size, 3))
    helix = np.column_stack([np.cos(turns), np.sin(turns), turns / 6])
    sphere = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    return _labelled(helix, sphere + 3, rng.uniform(-1, 1, (size, 3)) + np.array([3, 0, 0]))


def line_in_square(rng: Generator, size: int = 3000) -> Labelled:
    return _labelled(rng.random((size, 1)) * [1, 0.6] + [0, 0.2], rng.random((size, 2)))


def _flats(n_columns: int, flat_dims: tuple[int, ...]) -> Callable[[Generator], Labelled]:
    def make(rng: Generator) -> Labelled:
        data = sl.datasets.make_flats(6000, n_columns, flat_dims, random_state=rng)
        assert data.truth is not None
        return data.X.to_numpy(), data.truth.labels

    return make


DATA: dict[str, Callable[[Generator], Labelled]] = {
    "Ring, Sierpinski triangle and square, apart": ring_triangle_square,
    "Helix, sphere and solid cube, apart": helix_sphere_cube,
    "Two concentric rings": concentric_rings,
    "A line through a filled square": line_in_square,
    "Flats of 1, 2 and 4 dimensions in 10 columns, with noise": _flats(10, (1, 2, 4)),
    "Five like planes in 10 columns, with noise": _flats(10, (2,) * 5),
    "Five crossing planes in 3 columns, with noise": _flats(3, (2,) * 5),
}
METHODS = {
    "FractalClustering": sl.FractalClustering(random_state=0),
    "DimensionInduced": sl.DimensionInduced(),
    "with `split_distant`": sl.DimensionInduced(split_distant=True),
}


def _row(name: str, make: Callable[[Generator], Labelled]) -> list[str]:
    tables = [make(np.random.default_rng(seed)) for seed in range(N_SEEDS)]
    cells = [name]
    for model in METHODS.values():
        scores = [adjusted_rand_score(truth, model.fit_predict(X)) for X, truth in tables]
        cells.append(f"{np.mean(scores):.2f} ({min(scores):.2f})")
    return cells


if __name__ == "__main__":
    with sl.Monitor():
        print_table(["Data", *METHODS], (_row(*entry) for entry in DATA.items()))
