"""Drawing patients and drawing centres answer different questions.

A model that knows each centre's baseline risk does well on new patients of those
centres, and worse in a centre that it has never seen. The data are simulated, so
that both true values are known.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skoptimism import OptimismCorrectedScorer


def simulate(baselines, patients_per_centre, rng):
    centre = np.repeat(baselines.index, patients_per_centre)
    X = pd.DataFrame({"centre": centre, "marker": rng.normal(size=len(centre))})
    risk = expit(X["centre"].map(baselines) + 0.8 * X["marker"])
    return X, rng.binomial(1, risk)


def main(resamples=200):
    rng = np.random.default_rng(0)
    baselines = pd.Series(rng.normal(-0.5, 1, size=1030))
    ours, others = baselines.iloc[:30], baselines.iloc[30:]
    X, y = simulate(ours, 50, rng)
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["centre"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, LogisticRegression())

    questions = {
        "new patients, same centres": (None, simulate(ours, 1000, rng)),
        "new centres": (X["centre"], simulate(others, 30, rng)),
    }
    answers = {}
    for question, (groups, (X_new, y_new)) in questions.items():
        scorer = OptimismCorrectedScorer(
            model, scoring="roc_auc", resamples=resamples, random_state=0
        ).fit(X, y, groups=groups)
        row = scorer.result_.table.loc["roc_auc"]
        answers[question] = {
            **row[["apparent", "corrected", "ci_low", "ci_high", "method"]],
            "truth": roc_auc_score(y_new, scorer.predict_proba(X_new)[:, 1]),
        }
    table = pd.DataFrame.from_dict(answers, orient="index")
    print(table.round(3).to_string())
    return table


if __name__ == "__main__":
    main()
