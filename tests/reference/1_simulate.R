# Simulate the patients that the other scripts in this folder analyse.
#
# Run from this folder:  Rscript 1_simulate.R
# Writes patients.csv.

set.seed(1)
n <- 200

# Centres differ in size and in risk, so that drawing them whole matters.
centre <- sample(25, n, replace = TRUE, prob = runif(25, 0.3, 1))
x <- cbind(
  x1 = round(rnorm(n), 3),
  x2 = round(rnorm(n), 3),
  x3 = rbinom(n, 1, 0.4),
  x4 = round(rexp(n), 3),
  x5 = round(rnorm(n), 3)
)
signal <- drop(x %*% c(0.8, -0.5, 0.6, 0.2, 0)) + rnorm(25, sd = 0.4)[centre]

# Whole months make events tie with each other and with censorings.
event_month <- ceiling(rexp(n, exp(signal) / 40))
last_month <- ceiling(runif(n, 0, 60))

patients <- data.frame(
  x,
  centre,
  binary = rbinom(n, 1, plogis(signal - 1)),
  continuous = round(3 + signal + rnorm(n), 3),
  months = pmin(event_month, last_month),
  event = as.integer(event_month <= last_month)
)
write.csv(patients, "patients.csv", row.names = FALSE, quote = FALSE)
