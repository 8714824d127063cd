# Expected values from the survival package, on the draws that 2_rms.R wrote:
# the converged Cox slope, and both concordances truncated at a horizon.
#
# Run from this folder:  Rscript 3_survival.R
# Needs survival and jsonlite. Writes survival.json.

source("common.R")

horizon <- 24.5

fit_with <- function(ties) {
  function(data) converged_cox(model_of("Surv(months, event)"), data, ties)
}

# Summing row by row gives the copies of a row the very same risk.
with_risk <- function(model, data) {
  data$risk <- colSums(t(data[predictors]) * coef(model))
  data
}

slope <- function(model, data) {
  data <- with_risk(model, data)
  refit <- converged_cox(Surv(months, event) ~ risk, data, model$method)
  c(calibration_slope = unname(coef(refit)))
}

concordances <- function(model, data) {
  data <- with_risk(model, data)
  weightings <- c(concordance_index = "n", concordance_index_ipcw = "n/G2")
  vapply(weightings, function(weighting) {
    concordance(
      Surv(months, event) ~ risk, data,
      reverse = TRUE, ymax = horizon, timewt = weighting
    )$concordance
  }, 0)
}

every_measure <- function(draws) {
  list(
    efron = bootstrap_by_hand(fit_with("efron"), slope, draws),
    breslow = bootstrap_by_hand(fit_with("breslow"), slope, draws),
    truncated = bootstrap_by_hand(fit_with("breslow"), concordances, draws)
  )
}

write_json(
  list(
    version = format(packageVersion("survival")),
    horizon = horizon,
    row = every_measure(read_draws("row_draws.txt")),
    centre = every_measure(read_draws("centre_draws.txt"))
  ),
  "survival.json"
)
