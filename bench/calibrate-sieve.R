# The sieve's error against mgcv::gam and nnet, the coverage of its plots' bands, and the size
# and power of its test of inputs.
#
#   Rscript bench/calibrate-sieve.R [accuracy | size | power | linear | band | all] [share]
#
# `share` scales the replicates.
source("bench/common.R")
source("tests/testthat/helper-reference-sieve.R")
options(genokern.threads = 1)
arguments <- commandArgs(TRUE)
part <- c(arguments, "all")[1]
share <- as.numeric(c(arguments[-1], 1)[1])

quiet_fit <- function(...) suppressMessages(sieve_fit(...))
wanted <- function(name) part %in% c(name, "all")

errors <- function(truth, n, sd, with_nnet) {
  data <- sieve_sample(sieve_truth[[truth]], n, sd)
  fit <- quiet_fit(y ~ x, data)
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
  parts <- c("P.value", "P.linear", "P.splits")
  rates <- function(label, scenario) {
    set.seed(2)
    found <- replicate(scenario$replicates, {
      unlist(sieve_test(quiet_fit(y ~ ., draw(scenario$recipe)), "x")[parts])
    })
    p <- found["P.value", ]
    data.frame(Scenario = label, Replicates = length(p), `At 0.05` = mean(p < 0.05),
               `At 0.01` = mean(p < 0.01), `At 0.001` = mean(p < 0.001),
               `Linear at 0.05` = mean(found["P.linear", ] < 0.05),
               `Splits at 0.05` = mean(found["P.splits", ] < 0.05), check.names = FALSE)
  }
  report(title, do.call(rbind, Map(rates, names(scenarios), scenarios)))
}

# A linear effect of a real variant of the example, with so many standard errors expected.
against_lm <- function(replicates = ceiling(100 * share)) {
  set.seed(3)
  real <- as.matrix(read_genotypes(genokern_example("example.bed")))
  maf <- pmin(colMeans(real), 2 - colMeans(real)) / 2
  bands <- list(`over 5%` = which(maf > 0.05), `1% to 5%` = which(maf > 0.01 & maf <= 0.05))
  cells <- expand.grid(Effect = c(4.6, 8.2, 28), MAF = names(bands), stringsAsFactors = FALSE)
  log_p <- function(effect, variants) {
    data <- data.frame(x = real[, sample(variants, 1)], age = rnorm(nrow(real)),
                       sex = rbinom(nrow(real), 1, 0.5))
    data$y <- effect * drop(scale(data$x)) / sqrt(nrow(real)) + data$age / 2 + data$sex / 2 +
      rnorm(nrow(real))
    sieve <- sieve_test(quiet_fit(y ~ ., data), "x")
    log10(c(coef(summary(lm(y ~ ., data)))["x", 4], sieve$P.value))
  }
  cell <- function(effect, band) {
    found <- replicate(replicates, log_p(effect, bands[[band]]))
    ratio <- found[2, ] / found[1, ]
    c(`lm, median log10 p` = median(found[1, ]), Sieve = median(found[2, ]),
      `Median ratio` = median(ratio), `Share at 0.8 or more` = mean(ratio >= 0.8))
  }
  report(sprintf("A linear effect, n = %d, %d replicates", nrow(real), replicates),
         cbind(cells, t(mapply(cell, cells$Effect, cells$MAF))))
}

coverage <- function(replicates = ceiling(100 * share)) {
  set.seed(4)
  covered <- function(truth) {
    curve <- plot(quiet_fit(y ~ x, sieve_sample(truth, n, 0.7)))$data
    mean(curve$low <= truth(curve$position) & truth(curve$position) <= curve$high)
  }
  shares <- vapply(sieve_truth, function(truth) mean(replicate(replicates, covered(truth))), 0)
  report(sprintf("Mean coverage of the 95%% band, n = %d, %d replicates", n, replicates),
         as.data.frame(t(shares)))
}

if (wanted("accuracy")) {
  accuracy(sd = 0.7, with_nnet = TRUE)
  accuracy(sd = 0.1, with_nnet = FALSE)
}
if (wanted("size")) rejections("Size of the test of inputs, n = 500", nulls)
if (wanted("power")) {
  rejections("Power of the test of inputs, n = 500, signal sd 0.25, noise sd 1", signals)
}
if (wanted("linear")) against_lm()
if (wanted("band")) coverage()
