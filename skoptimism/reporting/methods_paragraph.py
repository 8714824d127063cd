"""The methods paragraph: each sentence appears only if it is true of the run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from skoptimism.correction import AUTO_CAP
from skoptimism.correction.stopping import AUTO_TOLERANCE
from skoptimism.reporting.protocol import Protocol
from skoptimism.reporting.result import OptimismResult

_METHODS = {
    "harrell": (
        "Optimism was estimated by Harrell's method, as the mean difference between a "
        "refitted model's performance on its own sample and on the original data, and "
        "was removed from the apparent performance."
    ),
    "oob": (
        "Corrected performance is the out-of-bag estimate: the mean performance of "
        "the refitted models on the {unit}s left out of their samples."
    ),
    "blend": (
        "Corrected performance is the mean of two estimates: the out-of-bag estimate, "
        "which is the mean performance of the refitted models on the {unit}s left out "
        "of their samples, and the .632+ estimate. Curves, measures of calibration and "
        "any measure with no .632+ value take the out-of-bag estimate alone."
    ),
    ".632": (
        "Corrected performance is the .632 estimate, which gives a weight of 0.632 to "
        "the refitted models' mean performance on the {unit}s left out of their "
        "samples (out of bag), and the rest to the apparent performance."
    ),
    ".632+": (
        "Corrected performance is the .632+ estimate, which blends the apparent "
        "performance with the refitted models' mean performance on the {unit}s left "
        "out of their samples (out of bag), weighted by the relative overfitting rate."
    ),
}


def methods_paragraph(result: OptimismResult) -> str:
    protocol = result.protocol
    return " ".join(
        [
            *_data(protocol),
            *_resampling(protocol),
            *_refitting(protocol),
            *_survival(protocol),
            *_correction(result),
            *_averaging(result),
            *_uncertainty(result),
            _failures(result),
            _software(protocol),
            "This is internal validation: it estimates performance in the population "
            "that the data came from, and is not evidence about any other.",
        ]
    )


def _data(protocol: Protocol) -> Iterator[str]:
    data = f"{protocol.n_rows:,} observations"
    if protocol.n_patients is not None:
        data = f"{protocol.n_rows:,} visits of {protocol.n_patients:,} patients"
    if protocol.unit == "group":
        data += f" in {protocol.n_units:,} groups"
    if protocol.n_events is not None and protocol.landmark is None:
        coded = f", coded {protocol.positive_class!r}" * (protocol.outcome == "binary")
        data += f" ({protocol.n_events:,} with the event{coded})"
    yield f"The model was fitted to {data}, and validated by the bootstrap."
    if protocol.weighting:
        yield f"Sample weights were applied to the {protocol.weighting}."


def _resampling(protocol: Protocol) -> Iterator[str]:
    if protocol.draws == "given":
        yield f"We used {protocol.n_resamples:,} samples that were drawn beforehand."
        return
    units = {
        "row": "observations",
        "patient": "patients, each with all of their visits,",
        "group": "whole groups",
    }[protocol.unit]
    strata = f", within {protocol.n_strata} strata" if protocol.n_strata else ""
    yield (
        f"We drew {protocol.n_resamples:,} samples of {protocol.n_units:,} {units} "
        f"with replacement{strata}."
    )
    if protocol.draws == "auto" and protocol.n_resamples >= AUTO_CAP:
        yield "Samples were added in rounds, and this number was the preset limit."
    elif protocol.draws == "auto":
        yield (
            "Samples were added until each Monte Carlo error was at most "
            f"{AUTO_TOLERANCE:.0%} of the width of its confidence interval."
        )


def _refitting(protocol: Protocol) -> Iterator[str]:
    refitted, frozen = protocol.refitted_steps, protocol.frozen_steps
    if refitted:
        parts = "these steps were" if frozen else "the whole procedure was"
        yield f"In each sample {parts} refitted: {_listed(refitted)}."
    if protocol.searches:
        yield f"Each fit tuned {'; and '.join(protocol.searches)}."
    if frozen:
        yield (
            f"The earlier fit of {_listed(frozen)} was kept, so any optimism that "
            "arises there is not corrected."
        )


def _survival(protocol: Protocol) -> Iterator[str]:
    if protocol.landmark is not None:
        yield (
            f"Predictions were made at a landmark time of {protocol.landmark:g}, from "
            f"the visits up to then, for the {protocol.n_scored:,} patients still at "
            f"risk who had such a visit ({protocol.n_events:,} later had the event)."
        )
    if protocol.horizon is not None:
        truncated = ", where concordance was truncated" if protocol.truncated else ""
        yield (
            f"Risks were judged at a horizon of {protocol.horizon:g}{truncated}; "
            f"{protocol.n_events_by_horizon:,} events had occurred by then."
        )
    elif protocol.outcome == "survival":
        yield "No horizon was set, so all follow-up was used."
    if protocol.censoring_rule:
        yield f"Any weighting for censoring used {protocol.censoring_rule}."


def _correction(result: OptimismResult) -> Iterator[str]:
    protocol = result.protocol
    unit = "observation" if protocol.unit == "row" else protocol.unit
    yield _METHODS[result.method].format(unit=unit)
    if protocol.requested_method == "auto":
        yield f"The method was chosen by a rule fixed in advance. {result.reason}"
    elif result.memorises and result.method in ("harrell", ".632"):
        yield result.reason


def _averaging(result: OptimismResult) -> Iterator[str]:
    """Say where a reader would not get the table from plain means."""
    table, replicates = result.table, result.replicates.groupby("metric")
    plain = replicates["oob"].mean()[table.index]
    differs = ~np.isclose(table["oob"], plain, rtol=1e-10, atol=1e-14, equal_nan=True)
    has_control = replicates["control"].count()[table.index] > 0
    if (differs & has_control).any():
        yield "Where possible, a control variate reduced the Monte Carlo error."
    if len(
        pooled := table.index[differs & ~has_control & (table["method"] != "harrell")]
    ):
        yield (
            f"For {_listed(pooled)}, out-of-bag calibration was averaged over the "
            "samples before its distance from the ideal was taken."
        )


def _uncertainty(result: OptimismResult) -> Iterator[str]:
    by_basis = defaultdict(list)
    for name in result.table.dropna(subset="ci_low").index:
        by_basis[result.protocol.standard_errors[name]].append(name)
    bases = [
        f"{basis} for {_listed(names)}" if len(by_basis) > 1 else basis
        for basis, names in by_basis.items()
    ]
    if bases:
        yield (
            f"The {100 * result.protocol.confidence_level:g}% confidence intervals "
            "are t intervals around the corrected values. They combine the Monte Carlo "
            f"error with a standard error of {'; and of '.join(bases)}."
        )


def _failures(result: OptimismResult) -> str:
    if not result.n_failed:
        return "No replicate failed."
    return (
        f"In {result.n_failed} of the {result.n_resamples} replicates "
        f"({result.failure_rate:.1%}) the model failed or a measure was undefined; "
        "these were not redrawn, and each measure rests on the replicates that gave it."
    )


def _software(protocol: Protocol) -> str:
    names = ("skoptimism", "scikit-learn", "scikit-survival")
    used = (f"{n} {protocol.versions[n]}" for n in names if n in protocol.versions)
    return f"The software was {_listed(used)}, with random seed {protocol.seed}."


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
