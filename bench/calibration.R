# What the calibrations of the set tests share.
source("bench/common.R")
source("tests/testthat/helper-reference-association.R")
source("tests/testthat/helper-reference-ties.R")
source("tests/testthat/helper-association.R")
options(cli.progress_show_after = Inf)
set.seed(1)
real <- as.matrix(read_genotypes(data_file("kg_chr7_CFTR.bed")))
people <- read.delim(data_file("kg_samples.tsv"))

# Beyond the real people, each half of a genome is from someone of the same ancestry.
cohort <- function(n, ancestries = people$ancestry) {
  ancestry <- people$ancestry[match(rownames(real), people$IID)]
  pool <- which(ancestry %in% ancestries)
  rows <- sample(pool, n, replace = n > length(pool))
  g <- unname(real[rows, ])
  if (n > length(pool)) {
    partner <- vapply(rows, function(row) sample(which(ancestry == ancestry[row]), 1), 0)
    g <- (g + rbinom(n, 1, 0.5)) %/% 2L + (unname(real[partner, ]) + rbinom(n, 1, 0.5)) %/% 2L
  }
  data <- data.frame(age = rnorm(n), sex = rbinom(n, 1, 0.5), ancestry = ancestry[rows])
  list(g = Matrix::Matrix(g, sparse = TRUE), data = data, rows = rows)
}

# Windows of up to `widest` variants; 400 span some 14 kb.
windows <- function(widest) {
  sizes <- round(exp(runif(42, log(min(10, widest / 3)), log(widest))))
  stats::setNames(lapply(sizes, function(size) sample(24000, 1) + seq_len(size)), 1:42)
}

# Rejections as multiples of alpha, from `phenotypes` null traits that `scan(count)` tests ten at a
# time. A batch's tests are correlated, so Monte Carlo errors, in brackets, are between batches.
sizes <- function(name, scan, phenotypes, alphas = c(0.05, 0.001)) {
  counts <- lengths(split(seq_len(phenotypes), (seq_len(phenotypes) - 1) %/% 10))
  batches <- lapply(counts, function(count) {
    suppressMessages(scan(count))[c("Test", "P.value", "Status")]
  })
  found <- do.call(Map, c(list(c), unname(batches)))
  batch <- rep(seq_along(batches), vapply(batches, nrow, 0L))
  tested <- which(!is.na(found$P.value))
  by_test <- split(tested, factor(found$Test[tested], unique(found$Test[tested])))
  rate <- function(alpha, rows) {
    hits <- found$P.value[rows] < alpha
    error <- sqrt(sum(rowsum(hits - mean(hits), batch[rows])^2)) / length(rows)
    sprintf("%.2f (%.2f)", mean(hits) / alpha, error / alpha)
  }
  data.frame(Trait = name, Alpha = alphas, Tests = min(lengths(by_test)),
             Failed = sum(startsWith(found$Status, "numerical failure")),
             lapply(by_test, function(rows) vapply(alphas, rate, "", rows)))
}

# `count` nulls of `formula`, each with a new trait from `draw()`.
drawn_nulls <- function(count, formula, data, draw, ...) {
  lapply(seq_len(count), function(i) {
    data$y <- draw()
    null_fit(formula, data, ...)
  })
}

cut_at <- function(latent, shares) findInterval(latent, quantile(latent, shares))

# Traits with ties, from a latent value of about unit variance.
tied_traits <- list(
  "four levels" = function(latent) c(0, 0.5, 1, 2)[cut_at(latent, c(0.7, 0.88, 0.97)) + 1],
  "score with a ceiling" = function(latent) pmin(round(28 + 2 * latent), 30),
  "70% zeros" = function(latent) pmax(latent - quantile(latent, 0.7), 0)^2,
  "10% cases" = function(latent) cut_at(latent, 0.9),
  "80% censored" = function(latent) {
    time <- -pnorm(latent, log.p = TRUE)
    limit <- runif(length(time), 0, 2 * quantile(time, 0.2))
    survival::Surv(pmin(time, limit), time < limit)
  }
)
