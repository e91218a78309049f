# The sieve's error against mgcv::gam and nnet, and the size and power of its test of inputs.
#
#   Rscript bench/calibrate-sieve.R [accuracy | test | all] [share of the replicates]
source("bench/common.R")
source("tests/testthat/helper-reference-sieve.R")
options(genokern.threads = 1)
arguments <- commandArgs(TRUE)
part <- c(arguments, "all")[1]
share <- as.numeric(c(arguments[-1], 1)[1])

errors <- function(truth, n, sd, with_nnet) {
  data <- sieve_sample(sieve_truth[[truth]], n, sd)
  fit <- suppressMessages(sieve_fit(y ~ x, data))
  nnet_fitted <- NA
  if (with_nnet) {
    starts <- lapply(1:3, function(start) {
      nnet::nnet(data$x, data$y, size = fit$settings$units, linout = TRUE, maxit = 1000,
                 trace = FALSE)
    })
    nnet_fitted <- drop(fitted(starts[[which.min(vapply(starts, `[[`, 0, "value"))]]))
  }
  gam <- mgcv::gam(y ~ s(x), data = data, method = "REML")
  colMeans((cbind(sieve = fitted(fit), gam = fitted(gam), nnet = nnet_fitted) - data$truth)^2)
}

accuracy <- function(sd, with_nnet, replicates = ceiling(50 * share)) {
  set.seed(1)
  cells <- expand.grid(n = c(50L, 100L, 200L, 500L, 1000L, 2000L), truth = names(sieve_truth),
                       stringsAsFactors = FALSE)
  cell <- function(truth, n) rowMeans(replicate(replicates, errors(truth, n, sd, with_nnet)))
  means <- t(mapply(cell, cells$truth, cells$n))
  ratios <- means[, "sieve"] / means[, c("gam", if (with_nnet) "nnet"), drop = FALSE]
  colnames(ratios) <- paste("sieve /", colnames(ratios))
  report(sprintf("Mean squared error, noise sd %g, %d replicates", sd, replicates),
         cbind(cells, sieve = means[, "sieve"], ratios))
  report("Geometric mean over the cells", as.data.frame(t(exp(colMeans(log(ratios))))))
}

n <- 500
normal <- function() rnorm(n)
uniform <- function() runif(n, -sqrt(3), sqrt(3))
genotypes <- function(variants, frequency) matrix(rbinom(n * variants, 2, frequency), n)

# x is tested given z. Each argument may use those before it.
scenario <- function(z, x, y, replicates = 2000) {
  recipe <- list(z = substitute(z), x = substitute(x), y = substitute(y))
  list(recipe = recipe, replicates = ceiling(replicates * share))
}

draw <- function(recipe) {
  data <- data.frame(row.names = seq_len(n))
  for (name in names(recipe)) data[[name]] <- eval(recipe[[name]], data, globalenv())
  data
}

nulls <- list(
  independent = scenario(normal(), normal(), sin(z) + normal()),
  dependent = scenario(normal(), 0.8 * z + 0.6 * normal(), sin(2 * z) + z^2 / 2 + normal()),
  `dependent, not linearly` = scenario(uniform(), sin(3 * z) + normal() / 2,
                                       2 * sin(3 * z) + normal()),
  heteroskedastic = scenario(normal(), normal(), sin(z) + exp(x / 2) * normal()),
  `no other input` = scenario(NULL, normal(), normal()),
  `allele frequency 1%, lognormal trait` = scenario(normal(), pmax(genotypes(1, 0.01), 1:n == 1),
                                                    sin(z) + exp(normal())),
  `five covariates, weak confounding` = scenario(replicate(5, normal()), z[, 1] * z[, 2] + normal(),
                                                 z[, 1] * z[, 2] / 4 + normal(), 300)
)

# Signals have standard deviation 0.25.
signals <- list(
  `quadratic, uniform` = scenario(uniform(), uniform(),
                                  sin(z) + (x^2 - 1) / sqrt(0.8) / 4 + normal()),
  `quadratic, normal` = scenario(normal(), normal(), sin(z) + (x^2 - 1) / sqrt(2) / 4 + normal()),
  `interaction, uniform` = scenario(uniform(), uniform(), sin(z) + x * z / 4 + normal()),
  `interaction, normal` = scenario(normal(), normal(), sin(z) + x * z / 4 + normal()),
  `quadratic, no other input` = scenario(NULL, normal(), (x^2 - 1) / sqrt(2) / 4 + normal(), 500),
  `linear, 5 of 10 variants` = scenario(normal(), genotypes(10, 0.3),
                                        z + rowSums(x[, 1:5]) / sqrt(2.1) / 4 + normal(), 100)
)

rejections <- function(title, scenarios) {
  rates <- function(label, scenario) {
    set.seed(2)
    p <- replicate(scenario$replicates, {
      sieve_test(suppressMessages(sieve_fit(y ~ ., draw(scenario$recipe))), "x")$P.value
    })
    data.frame(Scenario = label, Replicates = length(p), `At 0.05` = mean(p < 0.05),
               `At 0.01` = mean(p < 0.01), check.names = FALSE)
  }
  report(title, do.call(rbind, Map(rates, names(scenarios), scenarios)))
}

if (part != "test") {
  accuracy(sd = 0.7, with_nnet = TRUE)
  accuracy(sd = 0.1, with_nnet = FALSE)
}
if (part != "accuracy") {
  rejections("Size of the test of inputs, n = 500", nulls)
  rejections("Power of the test of inputs, n = 500, signal sd 0.25, noise sd 1", signals)
}
