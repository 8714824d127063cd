"""Bootstrap optimism correction for scikit-learn and scikit-survival."""

from importlib.metadata import version

from skoptimism import exceptions, metrics
from skoptimism._compare import compare
from skoptimism._landmark_model import LandmarkModel
from skoptimism._scorer import OptimismCorrectedScorer
from skoptimism._validate import bootstrap_val_score, bootstrap_validate
from skoptimism.reporting import Comparison, OptimismResult
from skoptimism.reporting.displays import (
    CalibrationCurveDisplay,
    ComparisonDisplay,
    ConvergenceDisplay,
    DecisionCurveDisplay,
    InstabilityDisplay,
    ReplicateDisplay,
)
from skoptimism.resampling.bootstrap import Bootstrap
from skoptimism.resampling.landmark import Landmark

__version__ = version("skoptimism")

__all__ = [
    "Bootstrap",
    "CalibrationCurveDisplay",
    "Comparison",
    "ComparisonDisplay",
    "ConvergenceDisplay",
    "DecisionCurveDisplay",
    "InstabilityDisplay",
    "Landmark",
    "LandmarkModel",
    "OptimismCorrectedScorer",
    "OptimismResult",
    "ReplicateDisplay",
    "bootstrap_val_score",
    "bootstrap_validate",
    "compare",
    "exceptions",
    "metrics",
]
