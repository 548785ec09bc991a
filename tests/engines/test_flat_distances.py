import numpy as np
from hypothesis import given

from subspacelab.engines.flat_distances import nearest_flats, squared_distances_to
from subspacelab.engines.flats import Flat
from support import seeds
from twins import flat_search as twin


@given(seeds)
def test_distances_and_nearest_flats_match_their_twins(seed):
    rng = np.random.default_rng(seed)
    n_columns = rng.integers(1, 9)
    points = rng.normal(size=(rng.integers(1, 200), n_columns))
    flats = [
        Flat(rng.normal(size=n_columns), np.linalg.qr(rng.normal(size=(n_columns, q)))[0])
        for q in rng.integers(n_columns, size=4)
    ]
    expected = [twin.squared_distances(points, *flat) for flat in flats]
    np.testing.assert_allclose(squared_distances_to(points, flats), expected, atol=1e-10)
    reaches = rng.uniform(0, 3, 4)
    labels = nearest_flats(points, flats, reaches)
    assert labels.tolist() == twin.nearest_flats(points, flats, reaches)


def test_copies_of_a_flat_do_not_share_its_rows():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(4, 2)))[0]
    copies = [Flat(np.zeros(4), basis), Flat(basis[:, 0], basis[:, ::-1])]
    assert not nearest_flats(rng.normal(size=(200, 4)), copies, np.full(2, np.inf)).any()
