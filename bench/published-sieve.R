# Our figures beside Tables 4.1 to 4.3 of Shen (2019).
#
#   Rscript bench/published-sieve.R [share of the replicates]
#
# The dissertation gives neither its starting weights nor, in Tables 4.2 and 4.3, the law of x.
# We use the package's starts, and x uniform on [-2, 2], the range of its Figure 4.2.
source("bench/common.R")
source("tests/testthat/helper-reference-sieve.R")
options(genokern.threads = 1)
share <- as.numeric(c(commandArgs(TRUE), 1)[1])

as_published <- function(data, ..., control = list()) {
  control <- c(control, starts = 1, standardise = FALSE)
  suppressMessages(sieve_fit(y ~ x, data, "subgradient", ..., control = control))
}
by_default <- function(data, ...) suppressMessages(sieve_fit(y ~ x, data, ...))
error <- function(fit, data) mean((fitted(fit) - data$truth)^2)
cost <- function(fit) mean(residuals(fit)^2)

design <- function(sizes) expand.grid(n = sizes, f = names(sieve_truth), stringsAsFactors = FALSE)

weights_table <- function() {
  set.seed(1)
  data <- data.frame(x = rnorm(500))
  data$truth <- sieve_truth$nn(data$x)
  data$y <- data$truth + rnorm(500, sd = 0.1)
  plain_descent <- list(iterations = 30000, diminishing = FALSE)
  fits <- list(
    `Start 1` = as_published(data, units = 2, output_bound = Inf, control = plain_descent),
    `Start 2` = as_published(data, units = 2, output_bound = Inf, control = plain_descent),
    `Default method` = by_default(data, units = 2)
  )
  # In the published order: slopes, output weights, biases, intercept.
  column <- function(fit) {
    c(coef(fit, scale = "data")[c(5, 7, 2, 3, 4, 6, 1)], cost(fit), error(fit, data))
  }
  data.frame(
    Quantity = c("gamma_1", "gamma_2", "alpha_1", "alpha_2", "gamma_01", "gamma_02", "alpha_0",
                 "Mean squared residual", "Mean squared error of f"),
    True = c(2, -1, 1, -1, 1, 1, -1, 0.01, 0),
    Published = c(0.82, 1.3, -0.34, -0.58, -0.03, -0.03, -1.04, 0.0106, NA),
    lapply(fits, column), check.names = FALSE
  )
}

consistency_table <- function(replicates) {
  set.seed(2)
  cells <- design(c(50L, 100L, 200L, 500L, 1000L, 2000L))
  one <- function(f, n) {
    data <- sieve_sample(sieve_truth[[f]], n)
    fit <- as_published(data)
    c(error(fit, data), error(by_default(data), data), cost(fit))
  }
  ours <- t(mapply(function(f, n) rowMeans(replicate(replicates, one(f, n))), cells$f, cells$n))
  data.frame(
    cells[c("f", "n")],
    `Error, published` = c(3.33e-2, 2.79e-2, 6.05e-3, 8.15e-3, 3.02e-3, 2.88e-3,
                           6.04e-2, 3.04e-2, 1.05e-2, 1.19e-2, 1.54e-2, 9.72e-3,
                           6.20e-1, 3.20e-1, 2.51e-1, 3.26e-1, 2.98e-2, 1.69e-2),
    `Error, subgradient` = ours[, 1],
    `Error, default` = ours[, 2],
    `Q, published` = c(0.519, 0.552, 0.500, 0.484, 0.475, 0.500,
                       0.513, 0.587, 0.501, 0.499, 0.480, 0.506,
                       1.124, 0.920, 0.786, 0.769, 0.489, 0.515),
    `Q, subgradient` = ours[, 3],
    check.names = FALSE
  )
}

normality_checks <- function(z) c(shapiro.test(z)$p.value, ks.test(z, "pnorm")$p.value)

# The table's statistic takes the noise variance as known; sieve_test() estimates it.
normality_cell <- function(f, n, replicates) {
  z <- replicate(replicates, {
    data <- sieve_sample(sieve_truth[[f]], n, sd = 1)
    fit <- as_published(data, growth = "normality")
    c(sum(fitted(fit) - data$truth) / sqrt(n), sieve_test(fit, h0 = data$truth)$Statistic,
      sieve_test(by_default(data, growth = "normality"), h0 = data$truth)$Statistic,
      sum(data$y - data$truth) / sqrt(n))
  })
  c(apply(z[1:3, ], 1, normality_checks), cor(z[1, ], z[4, ]))
}

report_normality <- function(replicates) {
  set.seed(3)
  cells <- design(c(50L, 100L, 200L, 300L, 400L, 500L))
  ours <- t(mapply(normality_cell, cells$f, cells$n, replicates))
  # Our copy of the text interleaves the nn and nd Shapiro-Wilk values, which may be swapped.
  published <- list(
    `Shapiro-Wilk` = c(0.881, 0.095, 0.940, 0.872, 0.513, 0.768,
                       0.884, 0.095, 0.944, 0.888, 0.525, 0.778,
                       0.878, 0.098, 0.944, 0.884, 0.514, 0.768),
    `Kolmogorov-Smirnov` = c(0.584, 0.472, 0.731, 0.976, 0.670, 0.733,
                             0.597, 0.508, 0.719, 0.986, 0.754, 0.769,
                             0.595, 0.484, 0.708, 0.973, 0.708, 0.733)
  )
  for (k in 1:2) {
    report(
      sprintf("Table 4.3: %s p-values, %d replicates", names(published)[k], replicates),
      data.frame(cells[c("f", "n")], Published = published[[k]], Subgradient = ours[, k],
                 `sieve_test(), subgradient` = ours[, k + 2],
                 `sieve_test(), default` = ours[, k + 4], check.names = FALSE)
    )
  }
  report("Over the cells of Table 4.3", digits = 5, data.frame(
    `Least p-value` = min(ours[, 1:6]),
    `Least correlation of the statistic with sum(y - f0)` = min(ours[, 7]), check.names = FALSE
  ))
}

# A flat h0 that is wrong everywhere, but right on average over the rows.
shape_table <- function(replicates) {
  set.seed(4)
  p <- replicate(replicates, {
    data <- sieve_sample(function(x) sin(pi * x / 2), 500, sd = 1)
    fit <- by_default(data, growth = "normality")
    c(sieve_test(fit, h0 = mean(data$truth))$P.value, sieve_test(fit, "x")$P.value)
  })
  data.frame(Test = c("h0 = mean of f", "inputs = \"x\""), Replicates = ncol(p),
             `Rejections at 0.05` = rowMeans(p < 0.05), check.names = FALSE)
}

report("Table 4.1: the weights of a two-unit network, n = 500", weights_table())
replicates <- ceiling(20 * share)
report(sprintf("Table 4.2: one published run, and our mean of %d", replicates),
       consistency_table(replicates))
report_normality(ceiling(200 * share))
report("Testing a flat f when f is a sine, n = 500, noise sd 1", shape_table(ceiling(1000 * share)))
