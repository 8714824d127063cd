"""Given the same draws, the corrected table equals R's.

The data, the draws and the expected values are in ``reference/``, beside the R
scripts that wrote them, so these tests need no R.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from skoptimism import OptimismCorrectedScorer

REFERENCE = Path(__file__).parent / "reference"
PATIENTS = pd.read_csv(REFERENCE / "patients.csv")
X = PATIENTS.filter(regex=r"^x\d$")
SURVIVAL = Surv.from_dataframe("event", "months", PATIENTS)

TOLERANCE = 1e-6
# The last digits of a fit can swap two nearly equal predictions.
RANK_TOLERANCE = 1e-4
# rms stops a Cox fit before it has converged.
RMS_COX_SLOPE_TOLERANCE = 1e-3

pytestmark = [
    pytest.mark.parametrize("unit", ["row", "centre"]),
    pytest.mark.parametrize("shortcuts", [True, False]),
]


def read_reference(package):
    return json.loads((REFERENCE / f"{package}.json").read_text())


def read_draws(unit):
    lines = (REFERENCE / f"{unit}_draws.txt").read_text().splitlines()
    return [np.array(line.split(","), dtype=int) for line in lines]


def assert_reproduces(records, estimator, y, unit, *, tolerances=None, **settings):
    """Validate on R's draws, and compare with R's table, one record a metric."""
    expected = pd.DataFrame(records).set_index("metric")
    scorer = OptimismCorrectedScorer(
        estimator,
        scoring=list(expected.index),
        method="harrell",
        resamples=read_draws(unit),
        **settings,
    ).fit(X, y, groups=PATIENTS["centre"] if unit == "centre" else None)

    for metric, values in expected.iterrows():
        assert_allclose(
            scorer.result_.table.loc[metric, expected.columns].astype(float),
            values,
            rtol=0,
            atol=(tolerances or {}).get(metric, TOLERANCE),
            err_msg=f"{metric}: {', '.join(expected.columns)}",
        )


def test_logistic_model_equals_rms(unit, shortcuts):
    assert_reproduces(
        read_reference("rms")[unit]["logistic"],
        LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky"),
        PATIENTS["binary"],
        unit,
        tolerances={"roc_auc": RANK_TOLERANCE},
        shortcuts=shortcuts,
    )


def test_least_squares_model_equals_rms(unit, shortcuts):
    assert_reproduces(
        read_reference("rms")[unit]["least_squares"],
        LinearRegression(),
        PATIENTS["continuous"],
        unit,
        shortcuts=shortcuts,
    )


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_model_equals_rms(ties, unit, shortcuts):
    assert_reproduces(
        read_reference("rms")[unit][ties],
        CoxPHSurvivalAnalysis(ties=ties),
        SURVIVAL,
        unit,
        tolerances={
            "concordance_index": RANK_TOLERANCE,
            "calibration_slope": RMS_COX_SLOPE_TOLERANCE,
        },
        shortcuts=shortcuts,
    )


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_slope_equals_converged_coxph(ties, unit, shortcuts):
    assert_reproduces(
        read_reference("survival")[unit][ties],
        CoxPHSurvivalAnalysis(ties=ties),
        SURVIVAL,
        unit,
        shortcuts=shortcuts,
    )


def test_truncated_concordances_equal_survival_concordance(unit, shortcuts):
    reference = read_reference("survival")
    assert_reproduces(
        reference[unit]["truncated"],
        CoxPHSurvivalAnalysis(ties="breslow"),
        SURVIVAL,
        unit,
        horizon=reference["horizon"],
        shortcuts=shortcuts,
    )


def test_brier_and_auc_with_tied_times_equal_risk_regression(unit, shortcuts):
    reference = read_reference("risk_regression")
    assert_reproduces(
        reference[unit]["breslow"],
        CoxPHSurvivalAnalysis(ties="breslow"),
        SURVIVAL,
        unit,
        horizon=reference["horizon"],
        shortcuts=shortcuts,
    )
