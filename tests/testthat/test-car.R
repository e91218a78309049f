# Within 0.1% down to 1e-15, and 1% below. Gives the dense p-value.
expect_dense_car <- function(s, weights = "beta", gamma = "correlation", robust = TRUE) {
  g <- ref_clean(s$g)
  dense_gamma <- if (is.numeric(gamma)) gamma else mean(cor(g))
  expected <- ref_car(g, oracle_null(s, robust), weights, dense_gamma)
  result <- car_test(s$g, study_null(s, robust), weights, gamma)
  testthat::expect_equal(result$Gamma, dense_gamma)
  expect_ratio(result$P.value, expected, if (expected > 1e-15) 1e-3 else 1e-2)
  invisible(expected)
}

test_that("CAR matches the dense formula for every weight and gamma", {
  s <- with_effects(study(120), "individual", 0.7)
  for (weights in c("beta", "uniform", "wss", "log")) {
    for (gamma in list("correlation", -0.9, 0, 0.6, 1)) {
      expect_dense_car(s, weights, gamma, robust = TRUE)
      expect_dense_car(s, weights, gamma, robust = FALSE)
    }
  }
})

test_that("CAR matches the dense formula for sets of every make", {
  set.seed(1)
  singletons <- study(150, 40)
  singletons$g[] <- outer(1:150, sample(150, 40, replace = TRUE), "==")
  gappy <- study(150)
  gappy$g[sample(length(gappy$g), 400)] <- NA
  dosages <- study(150)
  dosages$g[] <- abs(dosages$g - round(runif(length(dosages$g))^6, 2))
  lone_homozygote <- study(60, maf = c(0.45, 0))
  lone_homozygote$g[7, 2] <- 2L
  studies <- list(study(30, 10), study(150, maf = 0.3), study(150, maf = 0.02),
                  study(150, maf = c(0.4, 0.01)), study(150, maf = runif(25, 0.2, 0.8)),
                  study(100, 4000), singletons, gappy, dosages, lone_homozygote)
  for (s in studies) {
    s <- with_effects(s, "individual", 0.8, "uniform")
    expect_dense_car(s)
    expect_dense_car(s, "uniform", 1, robust = FALSE)
    if (ncol(s$g) < 100) expect_dense_car(s, "uniform", -0.9)
  }
})

test_that("CAR keeps its relative accuracy far into the tail", {
  s <- study(900, 60)
  depths <- vapply(c(0.5, 1.5, 10), function(size) {
    expect_dense_car(with_effects(s, "individual", size), gamma = 0.9, robust = FALSE)
  }, 0)
  expect_gt(max(depths), 1e-30)
  expect_lt(min(depths), 1e-50)
})

test_that("CAR matches the dense formula on 2,504 real genomes", {
  g <- read_genotypes(real_data("kg_chr7_CFTR.bed"))[, 3001:7000]
  s <- study(2504, 1)
  s$data$IID <- rownames(g)
  s$g <- g
  expect_lt(expect_dense_car(with_effects(s, "individual", 1)), 1e-6)
})

test_that("numeric weights are on SKAT's scale, by position or by name", {
  s <- study()
  null <- study_null(s)
  maf <- pmin(colMeans(s$g), 2 - colMeans(s$g)) / 2
  weights <- dbeta(maf, 1, 25)
  expected <- replace(car_test(s$g, null), "Weights", "given")
  expect_equal(car_test(s$g, null, unname(weights)), expected)
  expect_equal(car_test(s$g, null, rev(weights)), expected)
  expect_error(car_test(s$g, null, rep(1, 31)), "length 31", class = "genokern_error_weights")
  expect_error(car_test(s$g, null, weights[-4]), "v4", class = "genokern_error_weights")
  expect_error(car_test(s$g, null, c(weights, v2 = 1)), "v2", class = "genokern_error_weights")
  expect_identical(car_test(s$g, null, rep(0, 30))$Status, "all weights are zero")
})

test_that("sets that have no CAR test say why", {
  s <- study()
  status <- function(g) car_test(matrix(g, 200), study_null(s))[c("P.value", "Status")]
  untested <- function(why) data.frame(P.value = NA_real_, Status = why)
  expect_identical(status(rep(0:1, c(150, 50)) * 2), untested("disconnected similarity graph"))
  expect_identical(status(2 * c(rep(0:1, 100), rep(1:0, 100))),
                   untested("disconnected similarity graph"))
  expect_identical(status(s$data$sex), untested("explained by the covariates"))
  expect_identical(status(1), untested("no usable variants"))
})

test_that("the supremum's p-value matches a simulation of its null", {
  s <- study(40, maf = c(0.3, 0.2, 0.4, 0.1), seed = 3)
  g <- ref_clean(s$g)
  null <- oracle_null(s, robust = FALSE)
  set.seed(1)
  z <- qr.resid(null$qr, matrix(rnorm(40 * 4e4), 40))
  # Each draw's smallest p-value over the grid, from the ranks of its ratios.
  smallest <- do.call(pmin, lapply(seq(-0.9, 0.9, 0.3), function(gamma) {
    rank(-colSums(z * (ref_car_form(g, null, "uniform", gamma) %*% z)) / colSums(z^2)) / ncol(z)
  }))
  for (level in c(0.01, 0.1)) {
    s$data$y <- z[, order(smallest)[level * ncol(z)]]
    expect_ratio(car_test(s$g, study_null(s, FALSE), "uniform", "sup")$P.value, level, 0.2)
  }
})

test_that("GGRF matches the dense formula to 1% on dosages, missing calls and many covariates", {
  s <- with_effects(study(600, 25), "shared", 0.2)
  s$data <- cbind(s$data, z = withr::with_seed(1, matrix(rnorm(600 * 9), 600)), lead = s$g[, 1])
  covariates <- setdiff(names(s$data), c("IID", "y"))
  null <- null_fit(reformulate(covariates, "y"), s$data, robust = FALSE)
  oracle <- ref_null(s$data$y, cbind(1, as.matrix(s$data[covariates])), robust = FALSE)
  gaps <- replace(s$g, seq(1, length(s$g), 41), NA)
  dosages <- abs(s$g - (seq_along(s$g) %% 7 == 0) / 10)
  for (g in list(s$g, gaps, dosages)) {
    expect_ratio(ggrf_test(g, null)$P.value, ref_ggrf(ref_clean(g), oracle), 0.01)
  }
})

test_that("GGRF matches the dense formula to 1%", {
  studies <- list(study(30, 10), study(200, maf = 0.3), study(500, 80),
                  study(300, maf = rep(0.002, 90)))
  for (s in studies) {
    for (size in c(0, 0.5)) {
      s <- with_effects(s, "shared", size)
      for (weights in c("beta", "uniform")) {
        expected <- ref_ggrf(ref_clean(s$g), oracle_null(s), weights)
        expect_ratio(ggrf_test(s$g, study_null(s), weights)$P.value, expected, 0.01)
      }
    }
  }
})
