# Genotypes with linkage, from haplotypes that share stretches of a few founders.
linked_genotypes <- function(n, maf) {
  haplotypes <- function() {
    u <- runif(n)
    vapply(maf, function(frequency) {
      u <<- ifelse(runif(n) < 0.3, runif(n), u)
      as.integer(u < frequency)
    }, integer(n))
  }
  haplotypes() + haplotypes()
}

study <- function(n = 200, m = 30, seed = 1, maf = NULL) {
  withr::local_seed(seed)
  g <- linked_genotypes(n, if (is.null(maf)) exp(runif(m, log(1 / n), log(0.4))) else maf)
  data <- data.frame(IID = sprintf("s%d", seq_len(n)), age = rnorm(n, 70, 8),
                     sex = rbinom(n, 1, 0.5))
  data$y <- 0.03 * data$age + 0.4 * data$sex + rnorm(n)
  dimnames(g) <- list(data$IID, sprintf("v%d", seq_len(ncol(g))))
  list(g = g, data = data)
}

study_null <- function(s, robust = TRUE) null_fit(y ~ age + sex, s$data, robust = robust)

oracle_null <- function(s, robust = TRUE) {
  ref_null(s$data$y, cbind(1, s$data$age, s$data$sex), robust)
}

# Adds effects of `size` to the trait, on the scale of each variant's `weights`.
with_effects <- function(s, kind, size, weights = "beta", seed = 1) {
  withr::local_seed(seed)
  g <- ref_clean(s$g)
  z <- g * rep(sqrt(ref_omega(g, weights)), each = nrow(g))
  effect <- switch(kind,
    individual = rnorm(nrow(g)) * rowSums(z^2),
    shared = drop(z %*% rnorm(ncol(z))),
    burden = rowSums(z)
  )
  s$data$y <- s$data$y + size * effect / sd(effect)
  s
}

# A ratio, because a small p-value passes any absolute tolerance.
expect_ratio <- function(actual, expected, tolerance) {
  testthat::expect_lt(max(abs(actual / expected - 1)), tolerance)
}

all_tests <- c("car", "skat", "burden", "skato", "ggrf", "omnibus")

whole <- function(g) list(all = seq_len(ncol(g)))

example_scan <- function() {
  list(geno = read_genotypes(genokern_example("example.bed")),
       sets = read_sets(genokern_example("example.genes")),
       pheno = read_phenotypes(genokern_example("example.pheno")))
}

# Studies on which the SKAT package's results are recorded, half of them case-control. With
# two or three variants its Davies' method gives up, and it is the one that is off.
peer_studies <- function() {
  lapply(1:16, function(seed) {
    s <- study(300, c(5, 12, 30, 90)[seed %% 4 + 1], seed)
    s <- with_effects(s, c("shared", "burden")[seed %% 2 + 1], (seed %% 3) / 8, seed = seed)
    s$g <- s$g[, colSums(s$g) > 0, drop = FALSE]
    if (seed > 8) s$data$y <- as.integer(s$data$y > median(s$data$y))
    s
  })
}

published_tests <- function(s) {
  null <- suppressMessages(study_null(s, robust = FALSE))
  rbind(skat_test(s$g, null), burden_test(s$g, null), skato_test(s$g, null),
        skat_test(s$g, null, kernel = "ibs"))
}

gene_p <- function(p) {
  pcauchy(qcauchy(cauchy_p(p), lower.tail = FALSE) - 0.6 * (1 - 1 / length(unique(p))),
          lower.tail = FALSE)
}

cauchy_p <- function(p, cap = 0.9) {
  pcauchy(mean(qcauchy(pmin(p, cap), lower.tail = FALSE)), lower.tail = FALSE)
}
