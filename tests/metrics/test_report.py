import numpy as np
import pytest
from pytest import approx

import subspacelab as sl
from subspacelab import metrics

pytestmark = pytest.mark.filterwarnings("error")

ON_CELLS = {"e4sc", "rnia", "clustering_error", "consensus", "relevance", "recovery"}
ERRORS = ["rnia", "clustering_error", "variation_of_information"]


def test_a_perfect_result():
    truth = sl.datasets.make_subspace_clusters(random_state=0).truth
    report = metrics.report(truth, truth)
    assert report[ERRORS].tolist() == approx([0, 0, 0])
    assert report.filter(like="editing").tolist() == approx([1 - 6 / 1000] * 3)
    rest = report.drop([*ERRORS, "mutual_information", *report.filter(like="editing").index])
    assert rest.tolist() == approx([1] * len(rest))


def test_it_covers_what_applies():
    axis = sl.datasets.make_subspace_clusters(100, 10, random_state=0)
    flats = sl.datasets.make_flats(100, 10, random_state=0)
    everything = set(metrics.report(axis.truth, axis.truth).index)
    assert everything > ON_CELLS
    for truth, found in [(axis.labels, axis.truth), (axis.truth, flats.truth)]:
        assert set(metrics.report(truth, found).index) == everything - ON_CELLS


@pytest.mark.parametrize("noise", ["cluster", "singletons", "exclude"])
def test_it_passes_the_noise_policy_on(noise):
    truth, found = np.random.default_rng(0).integers(-1, 3, (2, 60))
    report = metrics.report(truth, found, noise=noise)
    assert report.name == f"noise={noise}"
    assert report["bcubed_f"] == metrics.bcubed(truth, found, noise=noise).f
    assert report["adjusted_rand"] == metrics.pair_counting(truth, found, noise=noise).adjusted_rand
    assert report["purity"] == metrics.set_matching(truth, found, noise=noise).purity


@pytest.mark.parametrize("noise", ["cluster", "singletons"])
@pytest.mark.parametrize("labels", [[-1] * 100, [0] * 100, range(100)])
def test_degenerate_results_get_numbers(labels, noise):
    truth = sl.datasets.make_subspace_clusters(100, random_state=0).truth
    found = sl.Clustering.from_labels(labels, 20)
    assert np.isfinite(metrics.report(truth, found, noise=noise)).all()
    assert np.isfinite(metrics.report(found, found, noise=noise)).all()
