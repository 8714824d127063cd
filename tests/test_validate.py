"""The drop-ins keep the contract of `cross_validate` and `cross_val_score`."""

from inspect import signature

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn import model_selection as selection
from sklearn.datasets import make_classification
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, get_scorer, roc_auc_score
from sklearn.mixture import GaussianMixture
from sksurv.datasets import load_whas500
from sksurv.linear_model import CoxPHSurvivalAnalysis

from skoptimism import (
    Bootstrap,
    OptimismCorrectedScorer,
    bootstrap_val_score,
    bootstrap_validate,
    metrics,
)
from skoptimism.exceptions import FailedReplicateWarning

X, y = make_classification(150, 6, flip_y=0.2, random_state=0)
MODEL = LogisticRegression()
QUICK = {"resamples": 20, "random_state": 0}
EVERYTHING = {
    "return_train_score": True,
    "return_estimator": True,
    "return_indices": True,
}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (bootstrap_validate, selection.cross_validate),
        (bootstrap_val_score, selection.cross_val_score),
    ],
)
def test_same_arguments(ours, theirs):
    for name, parameter in signature(theirs).parameters.items():
        assert repr(signature(ours).parameters[name].default) == repr(parameter.default)


@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "roc_auc",
        ["roc_auc"],
        ("f1", "neg_log_loss"),
        {"a": get_scorer("f1")},
        lambda m, X, y: {"b": m.score(X, y)},
    ],
)
def test_same_keys(scoring):
    ours = bootstrap_validate(MODEL, X, y, scoring=scoring, **EVERYTHING, **QUICK)
    assert list(ours) == list(
        selection.cross_validate(MODEL, X, y, scoring=scoring, **EVERYTHING)
    )
    assert {len(ours[key]) for key in ours if key != "indices"} == {20}


@pytest.mark.parametrize("cv", [None, 3, selection.StratifiedKFold(4)])
def test_the_mean_is_the_scorers_corrected_value(cv):
    names = ["roc_auc", "neg_brier_score", "calibration_slope", "e90"]
    result = OptimismCorrectedScorer(MODEL, scoring=names, **QUICK).fit(X, y).result_
    scores = bootstrap_validate(MODEL, X, y, scoring=names, cv=cv, **QUICK)
    assert_allclose(
        [scores[f"test_{n}"].mean() for n in names], result.table["corrected"]
    )
    oob = result.replicates.query("metric == 'roc_auc'")["oob"].to_numpy()
    assert scores["test_roc_auc"].std() == pytest.approx(oob.std())


def test_arrays_describe_the_same_replicates():
    scores = bootstrap_validate(
        MODEL, X, y, scoring="roc_auc", cv=Bootstrap(4, random_state=1), **EVERYTHING
    )
    for number, (draw, left_out) in enumerate(Bootstrap(4, random_state=1).split(X)):
        assert_array_equal(scores["indices"]["train"][number], draw)
        assert_array_equal(scores["indices"]["test"][number], left_out)
        model = scores["estimator"][number]
        assert_array_equal(
            model.coef_, LogisticRegression().fit(X[draw], y[draw]).coef_
        )
        auc = roc_auc_score(y[draw], model.decision_function(X[draw]))
        assert scores["train_score"][number] == pytest.approx(auc)


def survival_data():
    features, outcome = load_whas500()
    return features[["age", "hr"]][:150], outcome[:150]


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (MODEL, (X, y)),
        (Ridge(), (X, y + X[:, 0])),
        (CoxPHSurvivalAnalysis(), survival_data()),
        (GaussianMixture(), (X[:, :2], None)),
        (selection.GridSearchCV(MODEL, {"C": [1, 2]}, scoring="neg_log_loss"), (X, y)),
    ],
)
def test_no_scoring_means_the_estimators_score(model, data):
    options = {
        "resamples": list(np.random.default_rng(0).integers(150, size=(2, 150))),
        "method": "harrell",
        "shortcuts": False,
    }
    own = bootstrap_val_score(
        model, *data, scoring=lambda m, X, y=None: m.score(X, y), **options
    )
    assert_allclose(bootstrap_val_score(model, *data, **options), own)


def test_signs_and_the_positive_class_are_scikit_learns():
    loss = bootstrap_val_score(
        CoxPHSurvivalAnalysis(),
        *survival_data(),
        scoring=metrics.brier_score(365),
        **QUICK,
    )
    assert (loss < 0).all()
    scores = bootstrap_validate(MODEL, X, y + 1, scoring="f1", **EVERYTHING, **QUICK)
    draw, model = scores["indices"]["train"][0], scores["estimator"][0]
    assert scores["train_score"][0] == f1_score(y[draw] + 1, model.predict(X[draw]))


@pytest.mark.parametrize(
    "cv",
    [
        selection.TimeSeriesSplit(),
        selection.PredefinedSplit(y),
        [(np.arange(99), np.arange(99, 150))],
    ],
)
def test_folds_that_deny_exchangeability_are_refused(cv):
    with pytest.raises(ValueError, match="not exchangeable"):
        bootstrap_val_score(MODEL, X, y, cv=cv)


def test_metadata_routing_on_equals_off():
    groups, weight = np.arange(150) // 3, np.linspace(0.2, 3, 150)
    options = {"cv": selection.GroupKFold(), **QUICK}
    off = bootstrap_val_score(
        MODEL,
        X,
        y,
        groups=groups,
        params={"sample_weight": weight},
        scoring=get_scorer("roc_auc"),
        **options,
    )
    params = {"groups": groups, "sample_weight": weight}
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        on, weighted = (
            bootstrap_val_score(
                model,
                X,
                y,
                params=params,
                scoring=get_scorer("roc_auc").set_score_request(sample_weight=wanted),
                **options,
            )
            for wanted in (False, True)
        )
        with pytest.raises(UnsetMetadataPassedError):
            bootstrap_val_score(MODEL, X, y, params=params, **options)
    assert_allclose(on, off)
    assert not np.allclose(weighted, off)


class FailsOnSomeDraws(LogisticRegression):
    def fit(self, features, outcome):
        if not (features == X[0]).all(axis=1).any():
            raise RuntimeError("row 0 is missing")
        return super().fit(features, outcome)


def test_failed_replicates_are_left_out_with_one_warning():
    n_failed = sum(0 not in draw for draw, _ in Bootstrap(20, random_state=0).split(X))
    with pytest.warns(
        FailedReplicateWarning, match=f"(?s){n_failed} of 20.*row 0"
    ) as seen:
        scores = bootstrap_validate(FailsOnSomeDraws(), X, y, **EVERYTHING, **QUICK)
    assert len(seen) == 1
    assert len(scores["test_score"]) == len(scores["indices"]["test"]) == 20 - n_failed
    with pytest.raises(RuntimeError, match="row 0"):
        bootstrap_validate(FailsOnSomeDraws(), X, y, error_score="raise", **QUICK)
