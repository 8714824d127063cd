"""Arrays in, arrays out: methods, intervals and Monte Carlo error."""

from skoptimism.correction.curves import CurveEstimate
from skoptimism.correction.estimates import METHODS, Correction, Estimate, correct
from skoptimism.correction.stopping import AUTO_CAP, AUTO_START, resamples_needed

__all__ = [
    "AUTO_CAP",
    "AUTO_START",
    "METHODS",
    "Correction",
    "CurveEstimate",
    "Estimate",
    "correct",
    "resamples_needed",
]
