# What the analysis scripts in this folder share. Each of them sources this file.

library(survival)

patients <- read.csv("patients.csv")
predictors <- paste0("x", 1:5)

model_of <- function(response) reformulate(predictors, response)

# By default jsonlite rounds to four decimals.
write_json <- function(value, path) {
  jsonlite::write_json(value, path, digits = NA, auto_unbox = TRUE, pretty = TRUE)
}

# On disk a draw is one line of row positions, counted from zero as in Python.
write_draws <- function(draws, path) {
  writeLines(vapply(draws, function(rows) paste(rows - 1, collapse = ","), ""), path)
}

read_draws <- function(path) {
  lapply(strsplit(readLines(path), ","), function(rows) as.integer(rows) + 1)
}

# Converged as far as doubles allow; rms stops several digits earlier.
converged_cox <- function(formula, data, ties) {
  control <- coxph.control(eps = 1e-13, toler.chol = 1e-15, iter.max = 100)
  coxph(formula, data, ties = ties, control = control, x = TRUE, model = TRUE)
}

# Harrell's bootstrap, for measures that rms::validate does not offer.
# `measure(model, data)` returns a named vector; the result has one row a name.
bootstrap_by_hand <- function(fit, measure, draws) {
  apparent <- measure(fit(patients), patients)
  train <- test <- 0
  for (rows in draws) {
    model <- fit(patients[rows, ])
    train <- train + measure(model, patients[rows, ]) / length(draws)
    test <- test + measure(model, patients) / length(draws)
  }
  corrected <- apparent - (train - test)
  metric <- names(apparent)
  data.frame(metric, apparent, train, test, corrected, row.names = NULL)
}
