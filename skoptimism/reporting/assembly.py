"""From a corrected run to its result."""

from skoptimism.diagnostics import Evidence, diagnose
from skoptimism.reporting import tables
from skoptimism.reporting.protocol import record_protocol
from skoptimism.reporting.result import OptimismResult


def build_result(evidence: Evidence) -> OptimismResult:
    study, full = evidence.study, evidence.full
    run, correction = evidence.run, evidence.correction
    return OptimismResult(
        table=tables.estimates(correction),
        method=correction.method,
        reason=correction.reason,
        memorises=bool(correction.memorises),
        protocol=record_protocol(study, run, correction),
        findings=diagnose(evidence),
        replicates=tables.replicates(run),
        failures=tables.failures(run),
        failure_causes=tables.failure_causes(evidence.causes),
        n_failed=len(evidence.failed),
        warnings=tables.warnings(evidence.warnings),
        convergence=tables.convergence(run, correction),
        calibration_curve=tables.calibration_curve(correction, study.settings),
        decision_curve=tables.decision_curve(correction, full),
        risk_histogram=tables.risk_histogram(full.risk),
        hyperparameters=tables.hyperparameters(run, full.choices),
        features=tables.features(run, full.choices),
        stability=run.stability,
    )
