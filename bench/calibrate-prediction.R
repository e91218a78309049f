# Usage: Rscript bench/calibrate-prediction.R [REPLICATES]
# Held-out accuracy, the coverage of intervals for variance components, and the size of knn_test().
source("bench/common.R")
replicates <- as.integer(c(commandArgs(TRUE), 2000)[1])
options(genokern.threads = 1)
quiet_fit <- function(y, genotypes, ...) {
  suppressMessages(knn_fit(y ~ 1, data.frame(y = y), genotypes, ...))
}

wheat <- lapply(readRDS(data_file("wheat.rds")), unname)
wheat_row <- function(trait) {
  mse <- function(...) {
    cross_validate(quiet_fit(wheat$yield[, trait], wheat$markers, ...), (0:598) %% 5 + 1)$mse
  }
  default <- mse()
  gaussian <- mse(input = lapply(c(0.2, 1, 5), function(h) kernel_input("gaussian", bandwidth = h)),
                  degree = 1)
  data.frame(Trait = trait, GBLUP = default[2], `Default KNN / GBLUP` = default[3] / default[2],
             `Three Gaussian kernels / GBLUP` = gaussian[3] / gaussian[2], check.names = FALSE)
}
report("Held-out MSE on wheat, five folds", do.call(rbind, lapply(1:4, wheat_row)))

values <- list(
  `Pairwise interactions` = function(z) (rowSums(z)^2 - rowSums(z^2)) / 2,
  Additive = rowSums
)
simulated_mse <- function(seed, value) {
  set.seed(seed)
  genotypes <- matrix(rbinom(500 * 20, 2, 0.3), 500)
  g <- value(genotypes[, 1:10] - 0.6)
  cross_validate(quiet_fit(g / sd(g) + rnorm(500, sd = 0.5), genotypes))$mse[2:3]
}
mse <- vapply(values, function(value) rowMeans(sapply(1:10, simulated_mse, value)), numeric(2))
report("Five-fold MSE, n = 500 with 20 variants, mean of ten seeds",
       data.frame(Effects = names(values), Linear = mse[1, ], KNN = mse[2, ],
                  Ratio = mse[2, ] / mse[1, ]))

set.seed(1)
n <- 200
genotypes <- matrix(rbinom(n * 20, 2, 0.3), n)
centred <- tcrossprod(scale(genotypes, scale = FALSE))
terms <- lapply(list(centred, centred^2), function(k) k / (mean(diag(k)) - mean(k)))
roots <- lapply(terms, function(k) with(eigen(k), t(t(vectors) * sqrt(pmax(values, 0)))))
draw <- function(theta, errors = rnorm) {
  drop(sqrt(theta[1]) * roots[[1]] %*% rnorm(n) + sqrt(theta[2]) * roots[[2]] %*% rnorm(n)) +
    sqrt(theta[3]) * errors(n)
}

theta <- c(0.5, 0.5, 1)
designs <- expand.grid(method = c("reml", "minque"), size = c(n, n / 2), stringsAsFactors = FALSE)
covers <- function(y, method, size) {
  found <- tidy(quiet_fit(y, genotypes, method = method, batch_size = size), conf.int = TRUE)
  found$conf.low <= theta & theta <= found$conf.high
}
coverage <- rowMeans(replicate(replicates, {
  mapply(covers, list(draw(theta)), designs$method, designs$size)
}), dims = 2)
report(sprintf("Coverage of 95%% intervals, n = %d, %d replicates", n, replicates),
       data.frame(Method = toupper(designs$method), Batches = n / designs$size,
                  Linear = coverage[1, ], Quadratic = coverage[2, ], Residual = coverage[3, ]))

errors <- list(Normal = rnorm,
               Lognormal = function(n) (rlnorm(n) - exp(0.5)) / sqrt(exp(2) - exp(1)))
size <- function(errors, theta, row) {
  # The tests fit their own null models, so the fit's components need no estimating.
  given <- list(components = c(1, 1, 1))
  p_value <- function(y) knn_test(quiet_fit(y, genotypes, control = given))$P.value[row]
  mean(replicate(replicates, p_value(draw(theta, errors))) < 0.05)
}
report(sprintf("Size of knn_test() at 0.05, n = %d, %d replicates", n, replicates),
       data.frame(Errors = names(errors), Genetic = sapply(errors, size, c(0, 0, 1), 1),
                  Nonlinear = sapply(errors, size, c(0.5, 0, 1), 2)))
