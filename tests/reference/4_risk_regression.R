# Expected values from riskRegression::Score, on the draws that 2_rms.R wrote:
# the Brier score, its scaled form (IPA) and the AUC at a horizon.
#
# Run from this folder:  Rscript 4_risk_regression.R
# Needs riskRegression and jsonlite. Writes risk_regression.json.

source("common.R")
library(prodlim) # Score() looks up Hist() on the search path.

# Between two months: conventions differ for a censoring exactly at the horizon.
horizon <- 24.5

fit <- function(data) converged_cox(model_of("Surv(months, event)"), data, "breslow")

# The censoring weights come from the sample being scored.
scores <- function(model, data) {
  risk <- riskRegression::predictRisk(model, data, times = horizon)
  score <- riskRegression::Score(
    list(cox = risk), Surv(months, event) ~ 1, data,
    times = horizon, cens.model = "km", summary = "ipa", se.fit = FALSE
  )
  brier <- subset(as.data.frame(score$Brier$score), model == "cox")
  c(
    brier_score = brier$Brier,
    scaled_brier_score = brier$IPA,
    cumulative_dynamic_auc = score$AUC$score$AUC
  )
}

every_measure <- function(draws) list(breslow = bootstrap_by_hand(fit, scores, draws))

write_json(
  list(
    version = format(packageVersion("riskRegression")),
    horizon = horizon,
    row = every_measure(read_draws("row_draws.txt")),
    centre = every_measure(read_draws("centre_draws.txt"))
  ),
  "risk_regression.json"
)
