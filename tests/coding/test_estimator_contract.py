"""Every learner behaves as scikit-learn expects, and meets bad input with a result or a cause."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spikingsorn import coding
from spikingsorn.errors import InputError

BRIEF = [
    coding.Autoencoder(n_steps=20),
    coding.PrincipalComponents(),
    coding.Whitening(),
    coding.Whitening("pca"),
    coding.LinearHebb(n_steps=50),
    coding.Oja(n_steps=50),
    coding.Sanger(n_steps=50),
    coding.NonlinearHebb(n_steps=50),
    coding.WinnerTakeAll(n_steps=50),
    coding.WinnerTakeAll(winner="dot", init="sphere", n_steps=50),
    coding.Foldiak(n_steps=20, warm_up=5, settling_steps=20),
    coding.Retina(4, n_steps=5),
]
ONLINE = [learner for learner in BRIEF if hasattr(learner, "partial_fit")]
X = np.random.default_rng(0).normal(size=(60, 4))

pytestmark = pytest.mark.filterwarnings(
    "ignore:the covariance is singular",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::sklearn.exceptions.SkipTestWarning",
)


def seeded(learner, seed=0):
    return clone(learner).set_params(
        **({"random_state": seed} if hasattr(learner, "random_state") else {})
    )


@pytest.mark.parametrize("learner", BRIEF, ids=repr)
def test_passes_scikit_learns_checks(learner):
    results = check_estimator(learner, on_fail=None)
    assert len(results) > 30
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("learner", BRIEF, ids=repr)
def test_works_in_a_pipeline_with_named_outputs_and_pickles(learner):
    pipeline = (
        make_pipeline(coding.Whitening(), seeded(learner)).set_output(transform="pandas").fit(X)
    )
    by_hand = seeded(learner).fit_transform(coding.Whitening().fit_transform(X))
    table = pickle.loads(pickle.dumps(pipeline)).transform(X)
    np.testing.assert_allclose(table, by_hand, atol=1e-9)
    assert table.columns[0] == f"{type(learner).__name__.lower()}0"


@pytest.mark.parametrize("learner", BRIEF, ids=repr)
@pytest.mark.parametrize(
    "data", [np.column_stack([X, np.full(60, 0.1)]), X[:, [0, 1, 1, 0]], np.ones((9, 4)), X[:4]]
)
def test_degenerate_data_give_finite_outputs(learner, data):
    assert np.isfinite(seeded(learner).fit_transform(data)).all()


@pytest.mark.parametrize("learner", BRIEF, ids=repr)
def test_nan_is_named_and_an_unfitted_learner_says_so(learner):
    with pytest.raises(ValueError, match="NaN"):
        seeded(learner).fit(np.where(X > 2, np.nan, X))
    with pytest.raises(NotFittedError):
        clone(learner).transform(X)


@pytest.mark.parametrize("learner", ONLINE, ids=repr)
def test_a_stream_may_be_cut_anywhere(learner):
    whole, cut = (seeded(learner).partial_fit(X[:10]) for _ in range(2))
    whole.partial_fit(X[10:])
    for part in np.split(X[10:], [1, 2, 31]):
        cut.partial_fit(part)
    np.testing.assert_allclose(cut.components_, whole.components_, atol=1e-12)
    assert cut.n_steps_ == len(X)


@pytest.mark.parametrize(
    ("learner", "data", "message"),
    [
        (coding.Oja(learning_rate=5), X, "Oja diverged with learning_rate=5: lower it"),
        (coding.Sanger(learning_rate=0.005), X * 100, "Sanger diverged .* scale the data"),
        (coding.LinearHebb(time_step=10), X, "diverged with time_step=10"),
        (coding.LinearHebb(n_steps=100_000), X, "diverged with n_steps"),
        (coding.NonlinearHebb(), X * 1e80, "diverged"),
        (coding.WinnerTakeAll(learning_rate=3), X, "learning_rate must be .* at most 1, not 3"),
        (coding.Foldiak(beta=3), X, "beta must be .* at most 1"),
        (coding.Retina(learning_rate=50), X, "learning_rate must be .* at most 1"),
        (coding.Retina(input_noise=0), X, "input_noise must be a finite number above 0"),
        (coding.Oja(learning_rate=np.nan), X, "learning_rate must be a finite number"),
        (coding.Oja(n_steps=0.5), X, "n_steps must be a whole number"),
        (coding.Sanger(5), X, "more than the 4 feature"),
        (coding.PrincipalComponents(5), X, "more than the 4 feature"),
        (coding.WinnerTakeAll(), X[:3], r"3 sample\(s\) are too few to start 4 units"),
        (coding.WinnerTakeAll(winner="neerest"), X, "Did you mean 'nearest'"),
        (coding.NonlinearHebb("cubic"), X, "Did you mean 'cube'"),
        (coding.Whitening("ZCA"), X, "Did you mean 'zca'"),
        (coding.Whitening(), X[:1], "1 sample"),
        (coding.Whitening(), X * 1e200, "too large to square"),
    ],
)
def test_a_bad_setting_is_named(learner, data, message):
    with pytest.raises(ValueError, match=message):
        seeded(learner).fit(data)


def test_a_call_that_diverges_loses_nothing():
    oja = coding.Oja(learning_rate=0.01, random_state=0).partial_fit(X)
    before = oja.transform(X)
    with pytest.raises(InputError, match="diverged"):
        oja.partial_fit(X * 1000)
    np.testing.assert_array_equal(oja.transform(X), before)
    assert oja.n_steps_ == len(X)


def test_an_autoencoder_that_saturates_names_its_learning_rate():
    with pytest.warns(ConvergenceWarning, match="lower learning_rate=10000"):
        coding.Autoencoder(learning_rate=1e4, n_steps=100, random_state=0).fit(np.eye(8))
