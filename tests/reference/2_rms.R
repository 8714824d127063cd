# Expected values from rms::validate, and the draws that it made.
#
# Run from this folder:  Rscript 2_rms.R
# Needs rms and jsonlite. Writes rms.json, row_draws.txt and centre_draws.txt.

source("common.R")

seed <- 2
n_draws <- 20

# validate() takes no draws, but it calls sample() once a replicate and uses no other
# random number, so the same seed replays them.
replay_draws <- function(unit) {
  rows_of_unit <- split(seq_along(unit), unit)
  set.seed(seed)
  lapply(seq_len(n_draws), function(i) {
    unlist(rows_of_unit[sample(length(rows_of_unit), replace = TRUE)])
  })
}

# `indexes` maps our metric names to the rows of rms's table.
validated <- function(fit, indexes, ...) {
  set.seed(seed)
  table <- unclass(rms::validate(fit, B = n_draws, ...))
  stopifnot(table[indexes, "n"] == n_draws)
  table <- table[, c("index.orig", "training", "test", "index.corrected")]
  colnames(table) <- c("apparent", "train", "test", "corrected")
  if ("Dxy" %in% indexes) table["Dxy", ] <- (table["Dxy", ] + 1) / 2
  data.frame(metric = names(indexes), table[indexes, ], row.names = NULL)
}

logistic <- function(...) {
  fit <- rms::lrm(model_of("binary"), patients, x = TRUE, y = TRUE)
  indexes <- c(
    roc_auc = "Dxy", brier_score = "B",
    calibration_slope = "Slope", calibration_intercept = "Intercept"
  )
  validated(fit, indexes, ...)
}

least_squares <- function(...) {
  fit <- rms::ols(model_of("continuous"), patients, x = TRUE, y = TRUE)
  indexes <- c(
    r2 = "R-square", mean_squared_error = "MSE",
    calibration_slope = "Slope", calibration_intercept = "Intercept"
  )
  validated(fit, indexes, ...)
}

cox <- function(ties, ...) {
  formula <- model_of("Surv(months, event)")
  fit <- rms::cph(formula, patients, method = ties, x = TRUE, y = TRUE)
  validated(fit, c(concordance_index = "Dxy", calibration_slope = "Slope"), ...)
}

every_model <- function(...) {
  list(
    logistic = logistic(...),
    least_squares = least_squares(...),
    efron = cox("efron", ...),
    breslow = cox("breslow", ...)
  )
}

write_draws(replay_draws(seq_len(nrow(patients))), "row_draws.txt")
write_draws(replay_draws(patients$centre), "centre_draws.txt")
write_json(
  list(
    version = format(packageVersion("rms")),
    row = every_model(),
    centre = every_model(cluster = patients$centre)
  ),
  "rms.json"
)
