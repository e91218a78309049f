# Counts of the minor allele, so that the formulas below need no flipping.
minor_genotypes <- function(n, m) {
  counts <- simulate_genotypes(n, m, min_maf = 0.1)
  flip <- colMeans(counts) > 1
  counts[, flip] <- 2L - counts[, flip]
  counts
}

unexplained <- function(y, x) sum(lm.fit(x, y)$residuals^2) / sum(y^2)

test_that("the heritability is met under every link and error law", {
  set.seed(1)
  g <- simulate_genotypes(200, 300)
  for (link in names(trait_links)) {
    for (error in names(error_laws)) {
      trait <- simulate_phenotype(g, 0.4, link = link, error = error)
      expect_equal(var(trait$genetic) / var(trait$y - trait$genetic), 0.4 / 0.6)
    }
  }
  expect_identical(trait$IID, rownames(g))
  expect_length(attr(trait, "causal"), 30)
  expect_true(all(apply(g[, attr(trait, "causal")], 2, var) > 0))
  expect_identical(simulate_phenotype(g, 0, link = "logistic")$genetic, numeric(200))
})

test_that("shared and subgroup effects are linear in the coded causal variants", {
  set.seed(2)
  g <- minor_genotypes(300, 60)
  causal <- c(3, 30, 55)
  x <- g[, causal]
  value <- function(...) simulate_phenotype(g, causal = colnames(x), ...)$genetic
  expect_lt(unexplained(value(effect_sd = 1), x), 1e-20)
  expect_lt(unexplained(value(effect_sd = 1, coding = "dominant"), (x > 0) + 0), 1e-20)
  expect_lt(unexplained(value(effect_sd = 1, coding = "recessive"), (x == 2) + 0), 1e-20)

  groups <- rep(c("a", "b", "c"), 100)
  u <- value(effects = "subgroup", groups = groups, effect_sd = c(1, 1, 0))
  expect_lt(unexplained(u, cbind(x * (groups == "a"), x * (groups == "b"))), 1e-20)
  expect_gt(unexplained(u[groups != "c"], x[groups != "c", ]), 0.01)
})

test_that("individual effects have the variance of the weighted sum", {
  set.seed(3)
  g <- minor_genotypes(5000, 20)
  u <- simulate_phenotype(g, effects = "individual", causal = 1:20, effect_sd = 0.3,
                          weights = function(maf) 1 / maf)$genetic
  spread <- 0.3 * sqrt(drop(g^2 %*% (2 / colMeans(g))^2))
  expect_gt(ks.test((u / spread)[spread > 0], "pnorm")$p.value, 0.01)
})

test_that("interactions and links follow their formulas, whichever allele is counted", {
  set.seed(4)
  g <- minor_genotypes(51, 40)
  causal <- c(1, 15, 25, 40)
  u <- unname(rowSums(combn(causal, 2, function(pair) g[, pair[1]] * g[, pair[2]]))) / 10
  simulate <- function(g, ...) {
    simulate_phenotype(g, effects = "interaction", causal = causal, effect_sd = 0.1,
                       error = function(n) rep(0.1, n), ...)$y
  }
  expect_equal(simulate(g), u + 0.1)
  expect_equal(simulate(2 - g, link = "square"), u^2 + 0.1)
  expect_equal(simulate(g, link = "sine", link_on = "total"), sin(2 * pi * (u + 0.1)))
  expect_equal(simulate(g, link = "logistic"), 1 / (1 + exp(-u)) + 0.1)
})

test_that("NA and 9 are filled with the mean", {
  g <- cbind(c(0, 1, NA, 0, 1), c(1, 1, 1, 9, 0))
  trait <- simulate_phenotype(g, effects = "interaction", effect_sd = 1)
  expect_equal(trait$genetic, c(0, 1, 0.5, 0, 0))
  expect_named(trait, c("y", "genetic"))
})

test_that("impossible traits are refused", {
  g <- cbind(a = c(0, 1, 2, 0), b = 0)
  refused <- function(message, ...) {
    expect_error(simulate_phenotype(g, ...), message, class = "genokern_error")
  }
  refused("no variant", causal = "c")
  refused("no variant", causal = 1.5)
  refused("same for everyone", causal = "b")
  refused("at least 2", effects = "interaction")
  refused("groups", effects = "subgroup")
  refused("groups", groups = 1:4)
  refused("not both", heritability = 0.5, effect_sd = 1)
  refused("finite", link = function(u) u / 0)
  refused("function", weights = "beta")
})

test_that("files and sparse matrices give the trait of the same matrix", {
  skip_if_not_installed("Matrix")
  genotypes <- function(...) withr::with_seed(5, simulate_genotypes(60, 200, missing = 0.05, ...))
  trait <- function(g) withr::with_seed(6, simulate_phenotype(g))
  expected <- trait(genotypes())
  expect_equal(trait(genotypes(file = file.path(withr::local_tempdir(), "g.bed"))), expected)
  expect_equal(trait(Matrix::Matrix(genotypes(), sparse = TRUE)), expected)
})
