"""Correct a tuned classifier and a Cox model for optimism."""

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.datasets import load_gbsg2
from sksurv.linear_model import CoxPHSurvivalAnalysis

from skoptimism import OptimismCorrectedScorer

# Is the tumour malignant? Selection and tuning are repeated in every draw.
X, y = load_breast_cancer(return_X_y=True, as_frame=True)
search = GridSearchCV(
    make_pipeline(StandardScaler(), SelectKBest(k=5), LogisticRegression()),
    {"logisticregression__C": [0.1, 3, 100]},
    scoring="neg_log_loss",
)
scorer = OptimismCorrectedScorer(search, pos_label=0, n_jobs=2, random_state=0)
print(scorer.fit(X, y).result_, end="\n\n")

# Recurrence or death within five years of surgery; time is in days.
X, y = load_gbsg2()
encode = make_column_transformer(
    (OneHotEncoder(drop="first"), make_column_selector(dtype_include="category")),
    remainder=StandardScaler(),
)
cox = make_pipeline(encode, CoxPHSurvivalAnalysis())
scorer = OptimismCorrectedScorer(cox, horizon=5 * 365, n_jobs=2, random_state=0)
print(scorer.fit(X, y).result_)
