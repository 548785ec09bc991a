import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.engines import pair_seeds
from subspacelab.engines.line_patterns import Cells, Lines, RowFits, _fit_column, fit_rows
from subspacelab.engines.residue import Chance
from support import seeds
from twins import biclusters as twins

KINDS = {"constant": "constant", "additive": "shift", "multiplicative": "scale"}
BICLUSTERERS = [
    sl.BiclusterDiscovery,
    sl.BlockClustering,
    sl.ChengChurch,
    sl.FLOC,
    sl.OPCluster,
    sl.OPSM,
]


def planted(*arguments, **options):
    return sl.datasets.make_biclusters(*arguments, noise=0.1, **options)


def consensus(data):
    return sl.metrics.consensus(data.truth, sl.discover_biclusters(data.X))


@pytest.mark.parametrize("pattern", KINDS)
@pytest.mark.parametrize("options", [{}, {"overlap": 0.25}, {"missing": 0.1}], ids=str)
def test_recovers_planted_patterns_over_ten_seeds(pattern, options):
    scores = [consensus(planted(pattern=pattern, random_state=s, **options)) for s in range(10)]
    assert min(scores) >= (0.8 if options else 0.9)


@pytest.mark.parametrize("pattern", KINDS)
def test_finds_and_names_small_patterns_in_a_tall_matrix(pattern):
    data = planted(3000, 20, 4, (200, 6), pattern=pattern, random_state=2)
    model = sl.BiclusterDiscovery(random_state=0).fit(data.X)
    assert sl.metrics.consensus(data.truth, model.clustering_) >= 0.9
    assert model.patterns_ == (KINDS[pattern],) * 4 and model.is_complete_


def test_patterns_that_half_overlap_are_not_blended():
    assert np.mean([consensus(planted(overlap=0.5, random_state=s)) for s in range(5)]) >= 0.8


def test_finds_patterns_in_a_wide_matrix():
    assert consensus(planted(60, 1000, 3, (12, 40), random_state=0)) >= 0.9


@pytest.mark.parametrize("shape", [(8, 6), (100, 100), (3000, 20)], ids=str)
@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal", "poisson"])
def test_noise_gives_nothing(law, shape):
    assert not sl.discover_biclusters(getattr(np.random.default_rng(0), law)(size=shape))


def test_a_search_that_is_cut_short_says_so():
    model = sl.BiclusterDiscovery(max_clusters=2, random_state=0).fit(planted(random_state=0).X)
    assert len(model.clustering_) == 2 and not model.is_complete_


@given(seeds)
def test_rows_save_what_the_marginal_density_says(seed):
    rng = np.random.default_rng(seed)
    lines = Lines(np.arange(5), *rng.normal(size=(2, 5)), rng.uniform(0.01, 0.02, 5))
    values = lines.mean + rng.normal(size=(9, 1)) * lines.slope + rng.uniform(-0.1, 0.1, (9, 5))
    cells = Cells(values, np.full((9, 5), 3.0), np.zeros((9, 5), bool), np.zeros(5))
    placed = RowFits(*np.empty((3, 9)), np.empty((9, 5), bool))
    fit_rows(0, 9, np.zeros(1, np.uint8), cells, lines, placed)
    expected = 5 * (3 + np.log2(0.99)) - twins.pattern_bits(values, *lines[1:])
    np.testing.assert_allclose(placed.saved, expected)


@given(seeds)
def test_a_column_is_fitted_by_least_squares_without_its_exceptions(seed):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=50)
    values = 0.5 - 0.8 * factors + rng.uniform(-0.1, 0.1, 50)
    values[:2] += 3
    sample = np.array([values, factors, np.full(50, 2.0), np.zeros(50)])
    mean, slope, *_ = _fit_column(sample, 50, np.empty(50, bool), 0.01, 1e-9)
    np.testing.assert_allclose([slope, mean], np.polyfit(factors[2:], values[2:], 1))


@given(seeds)
def test_spikes_match_a_count_of_all_differences(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(40, size=(2, 60))
    codes[1, :15] = (codes[0, :15] + seed) % 128
    packed, spikes = codes.astype(np.uint8), np.empty((1, 2))
    arguments = (packed, pair_seeds._bin_shares(packed), np.array([[0, 1]]), spikes)
    pair_seeds._scan_pairs(0, 1, np.zeros(1, np.uint8), *arguments)
    assert spikes[0, 0] == pytest.approx(twins.best_spike(codes[1], codes[0], 128), rel=1e-4)


def test_significance_is_the_chance_of_so_close_a_fit():
    blocks = np.random.default_rng(0).normal(size=(2000, 4, 3))
    scores = [Chance(4, 3, 1.0).additive_scores(block)["significance"] for block in blocks]
    assert np.mean(np.array(scores) > 1) == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("kind", BICLUSTERERS)
def test_every_biclusterer_scores_its_results_at_any_scale(kind):
    matrix = planted(random_state=0).X.to_numpy()
    model = kind(random_state=0) if "random_state" in kind().get_params() else kind()
    expected = model.fit(matrix).clustering_.summary()
    assert (
        "threshold" in kind.pattern or "max_residue" in kind.pattern or "tolerance" in kind.pattern
    )
    assert len(expected)
    for factor, offset in [(1e-150, 0), (1e150, 0), (1, 1e9)]:
        summary = model.fit(matrix * factor + offset).clustering_.summary()
        assert summary["volume"].tolist() == expected["volume"].tolist()
        np.testing.assert_allclose(summary["residue"] / factor**2, expected["residue"], rtol=1e-4)
        np.testing.assert_allclose(summary["significance"], expected["significance"], rtol=0.05)
