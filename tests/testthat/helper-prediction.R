# Genotypes `g`, a data frame with a covariate and a partly non-linear trait, and its design `x`.
kernel_cohort <- function(n = 120, m = 25, seed = 1, noise = 0.7) {
  withr::local_seed(seed)
  g <- matrix(rbinom(n * m, 2, rep(runif(m, 0.15, 0.7), each = n)), n,
              dimnames = list(paste0("s", seq_len(n)), paste0("v", seq_len(m))))
  z <- scale(g[, 1:5])
  data <- data.frame(IID = rownames(g), age = rnorm(n, 70, 8))
  data$y <- 0.05 * data$age + rowSums(z) / 2 + rowSums(z)^2 / 6 + rnorm(n, sd = noise)
  list(g = g, data = data, y = data$y, x = cbind(1, data$age))
}

mean_imputed <- function(g, means = colMeans(g, na.rm = TRUE)) {
  replace(g, is.na(g), means[col(g)[is.na(g)]])
}

with_gaps <- function(g, share = 0.05, seed = 1) {
  withr::with_seed(seed, replace(g, runif(length(g)) < share, NA))
}

# A handle on temporary PLINK files that count `allele1`.
counts_as_bed <- function(g, allele1 = "A", allele2 = "G", pos = seq_len(ncol(g)),
                          envir = parent.frame()) {
  stem <- file.path(withr::local_tempdir(.local_envir = envir), "cohort")
  write_bed(stem, rownames(g), 1, function(block) g) # nolint: object_usage_linter.
  writeLines(paste(1, colnames(g), 0, pos, allele1, allele2, sep = "\t"), paste0(stem, ".bim"))
  read_genotypes(paste0(stem, ".bed"))
}

expect_near <- function(actual, expected, tolerance) {
  testthat::expect_equal(length(actual), length(expected))
  testthat::expect_lt(max(abs(actual - expected)), tolerance)
}
