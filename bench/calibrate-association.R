# Usage: Rscript bench/calibrate-association.R PART [PHENOTYPES [TRAIT_NUMBER ...]]
# Rejections of null tests, as multiples of alpha, on real mixed-ancestry genotypes. PART is
# `quantitative`, `sup`, `ggrf`, `published`, `binary` or `power`. Each phenotype meets 42 sets.
# Its tests are correlated, so Monte Carlo errors, in brackets, are taken between batches.
source("bench/common.R")
source("tests/testthat/helper-reference-association.R")
source("tests/testthat/helper-association.R")
arguments <- commandArgs(trailingOnly = TRUE)
phenotypes <- as.integer(c(arguments[-1], 2500)[1])
options(cli.progress_show_after = Inf)
set.seed(1)
real <- as.matrix(read_genotypes(data_file("kg_chr7_CFTR.bed")))
people <- read.delim(data_file("kg_samples.tsv"))

# Beyond the 2,504 real people, each half of a genome is from someone of the same ancestry.
cohort <- function(n) {
  rows <- sample(nrow(real), n, replace = n > nrow(real))
  ancestry <- people$ancestry[match(rownames(real), people$IID)]
  g <- unname(real[rows, ])
  if (n > nrow(real)) {
    partner <- vapply(rows, function(row) sample(which(ancestry == ancestry[row]), 1), 0)
    g <- (g + rbinom(n, 1, 0.5)) %/% 2L + (unname(real[partner, ]) + rbinom(n, 1, 0.5)) %/% 2L
  }
  data <- data.frame(age = rnorm(n), sex = rbinom(n, 1, 0.5), ancestry = ancestry[rows])
  list(g = Matrix::Matrix(g, sparse = TRUE), data = data)
}

# Windows of up to `widest` variants; 400 span some 14 kb.
windows <- function(widest) {
  sizes <- round(exp(runif(42, log(min(10, widest / 3)), log(widest))))
  stats::setNames(lapply(sizes, function(size) sample(24000, 1) + seq_len(size)), 1:42)
}

traits <- function(d) {
  n <- nrow(d)
  mean <- 0.3 * d$age + 0.2 * d$sex
  african <- d$ancestry == "AFR"
  list(
    "normal" = function() mean + rnorm(n),
    "t, 3 df" = function() mean + rt(n, 3),
    "lognormal" = function() mean + rlnorm(n),
    "lognormal, strong age and ancestry effects" = function() exp(d$age + african + rnorm(n)),
    "25% wider in one ancestry" = function() mean + rnorm(n) * (1 + 0.25 * african),
    "integer score with a ceiling" = function() pmin(round(28 + 2 * (mean + rnorm(n))), 30),
    "70% zeros" = function() (runif(n) < plogis(mean - 0.95)) * rlnorm(n),
    "tied scores, no covariates" = function() rbinom(n, 4, 0.7)
  )
}

rejections <- function(name, study, draw, tests, alphas, robust = TRUE, widest = 400, ...) {
  formula <- if (grepl("no covariates", name)) y ~ 1 else y ~ age + sex + ancestry
  one_null <- function(i) null_fit(formula, transform(study$data, y = draw()), robust = robust)
  batch <- function(count) {
    scan_sets(study$g, windows(widest), lapply(seq_len(count), one_null), tests, ...)
  }
  counts <- lengths(split(seq_len(phenotypes), (seq_len(phenotypes) - 1) %/% 10))
  batches <- suppressMessages(lapply(counts, batch))
  found <- do.call(rbind, lapply(batches, `[`, c("Test", "P.value", "Status")))
  found$batch <- rep(seq_along(batches), vapply(batches, nrow, 0L))
  failed <- sum(found$Status == "numerical failure")
  found <- na.omit(found)
  rate <- function(alpha, rows) {
    excess <- (rows$P.value < alpha) - mean(rows$P.value < alpha)
    error <- sqrt(sum(rowsum(excess, rows$batch)^2)) / nrow(rows)
    sprintf("%.2f (%.2f)", mean(rows$P.value < alpha) / alpha, error / alpha)
  }
  by_test <- split(found, factor(found$Test, tests))
  data.frame(Trait = name, Alpha = alphas, Tests = min(vapply(by_test, nrow, 0L)), Failed = failed,
             lapply(by_test, function(rows) vapply(alphas, rate, "", rows)))
}

quantitative <- function(tests, ...) {
  study <- cohort(808)
  draws <- traits(study$data)
  if (length(arguments) > 2) draws <- draws[as.integer(arguments[-(1:2)])]
  for (name in names(draws)) {
    report(name, rejections(name, study, draws[[name]], tests, c(0.05, 0.001), ...))
  }
}

binary <- function(n, cases) {
  study <- cohort(n)
  odds <- exp(0.5 * study$data$age + 0.3 * study$data$sex + 0.3 * (study$data$ancestry == "AFR"))
  draw <- function() seq_len(n) %in% sample(n, cases, prob = odds)
  one <- function(robust, tests) {
    rejections(sprintf("%d cases in %d%s", cases, n, if (robust) "" else ", robust = FALSE"),
               study, draw, tests, c(0.05, 0.001, 1e-4), robust)
  }
  report("Case-control", one(TRUE, c("skat", "burden", "skato", "omnibus")))
  report("Case-control", one(FALSE, c("skat", "burden")))
}

# Power at 0.05, at the effect size where the best single test has about 0.7.
power <- function(kind, study) {
  tests <- c("car", "skat", "burden", "skato", "ggrf", "omnibus")
  once <- function(i, size, tests) {
    g <- as.matrix(study$g[, sample(24000, 1) + 1:200])
    z <- ref_clean(g)
    z <- z * rep(sqrt(ref_omega(z, "beta")), each = nrow(z))
    groups <- c(individual = nrow(z), subgroup = 8, shared = 1, `one-signed` = 1)[[kind]]
    slopes <- matrix(rnorm(groups * ncol(z)), groups)[rep_len(seq_len(groups), nrow(z)), ]
    effect <- rowSums(z * if (kind == "one-signed") abs(slopes) else slopes)
    data <- study$data
    data$y <- 0.3 * data$age + size * effect / sd(effect) + rnorm(nrow(z))
    scan_sets(g, whole(g), y ~ age + sex + ancestry, tests, data = data)$P.value < 0.05
  }
  rates <- function(size, count, tests) {
    withr::with_seed(2, rowMeans(sapply(seq_len(count), once, size, tests), na.rm = TRUE))
  }
  shortfall <- function(size) max(rates(exp(size), 150, tests[1:4])) - 0.7
  size <- exp(uniroot(shortfall, log(c(0.05, 2)), tol = 0.03)$root)
  data.frame(Effects = kind, Size = size, t(stats::setNames(rates(size, 1000, tests), tests)))
}

switch(arguments[1],
  quantitative = quantitative(c("car", "skat", "burden", "skato", "omnibus")),
  sup = quantitative("car", gamma = "sup", widest = 100),
  ggrf = quantitative("ggrf", widest = 100),
  published = quantitative(c("car", "skat"), robust = FALSE),
  binary = {
    binary(808, 80)
    binary(5000, 50)
  },
  power = report("Power at 0.05", do.call(rbind, lapply(
    c("individual", "subgroup", "shared", "one-signed"), power, cohort(808)
  )), digits = 2)
)
