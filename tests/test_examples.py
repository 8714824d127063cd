"""The worked examples, with few resamples."""

from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skoptimism.exceptions import ReplicateWarning

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


@pytest.fixture(scope="module")
def joint_model():
    example = run_path(str(EXAMPLES / "joint_model.py"))
    with pytest.warns(ReplicateWarning, match="boundary"):
        scorer = example["main"](resamples=2, n_jobs=None)
    return scorer, example["load_visits"]()[0]


def test_the_joint_model_is_refitted_and_its_warnings_reach_the_result(joint_model):
    result = joint_model[0].result_
    assert result.failures.empty
    assert result.table.loc["cumulative_dynamic_auc", "apparent"] > 0.85
    assert result.replicates.groupby("metric")["test"].nunique().max() == 2
    assert any("boundary" in finding.message for finding in result.findings)


def test_the_joint_models_trajectories_are_those_of_statsmodels(joint_model):
    scorer, visits = joint_model
    mixed = scorer.estimator_.mixed_models_["log_bilirubin"]
    lines = mixed.fe_params + np.array(list(mixed.random_effects.values()))
    table = scorer.estimator_.trajectories(visits)
    # The fit saw the patients under other ids.
    assert_allclose(np.sort(table["log_bilirubin"]), np.sort(lines @ [1, 2]))
    assert_allclose(np.sort(table["log_bilirubin_slope"]), np.sort(lines[:, 1]))


def test_patients_and_centres_answer_different_questions():
    table = run_path(str(EXAMPLES / "centres.py"))["main"](resamples=30)
    same_centres, new_centres = table["corrected"]
    assert same_centres > new_centres + 0.04
    # Both share the luck of this one sample, which cancels from their difference.
    assert_allclose(np.diff(table["corrected"]), np.diff(table["truth"]), atol=0.02)
    assert_allclose(table["corrected"], table["truth"], atol=0.05)
