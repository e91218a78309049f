test_that("SKAT and the burden match the dense formula far into the tail", {
  gappy <- study(150)
  gappy$g[seq(1, length(gappy$g), 17)] <- NA
  least <- 1
  for (s in list(study(600, 50), study(40, 300), study(150, maf = 0.2), gappy)) {
    for (size in c(0, 0.4, 2)) {
      s <- with_effects(s, "burden", size)
      for (robust in c(TRUE, FALSE)) {
        null <- study_null(s, robust)
        found <- rbind(skat_test(s$g, null), burden_test(s$g, null))
        dense <- sapply(0:1, ref_skat, g = ref_clean(s$g), null = oracle_null(s, robust),
                        weights = "beta")
        expect_ratio(found$Q, dense["Q", ], if (robust) 1e-4 else 1e-9)
        expect_ratio(found$P.value, dense["P.value", ], 1e-3)
        least <- min(least, found$P.value)
      }
    }
  }
  expect_lt(least, 1e-100)
})

test_that("IBS SKAT matches the dense kernel, for hard calls and dosages", {
  s <- with_effects(study(120), "shared", 0.5)
  s$g[seq(1, length(s$g), 23)] <- NA
  for (g in list(s$g, abs(s$g - (seq_along(s$g) %% 7) / 20))) {
    clean <- ref_clean(g)
    null <- oracle_null(s, FALSE)
    kernel <- ref_ibs(clean, ref_omega(clean, "beta"))
    q <- sum(null$resid * (kernel %*% null$resid)) / (2 * sum(null$resid^2) / null$df)
    found <- skat_test(g, study_null(s, FALSE), kernel = "ibs")
    expect_ratio(found$Q, q, 1e-9)
    expect_ratio(found$P.value, ref_tail(ref_contrast_eigenvalues(kernel, null) / 2, q), 1e-6)
  }
})

test_that("a set too large to reduce in full keeps its accuracy", {
  # Singletons in different people are orthogonal, so the spectrum is known.
  n <- 20000
  set.seed(1)
  g <- Matrix::sparseMatrix(1:4500, 1:4500, x = 1, dims = c(n, 4500))
  weights <- c(3 * runif(20) + 1, runif(4480))
  y <- rnorm(n) * rep(c(1.16, 1), c(4500, n - 4500))
  found <- skat_test(g, null_fit(y ~ 1, data.frame(y), robust = FALSE), weights)
  expect_lt(found$P.value, 1e-3)
  expect_ratio(found$P.value, ref_tail(weights^2 * (1 - 1 / n) / 2, found$Q), 0.02)
})

test_that("the burden's effect is lm()'s", {
  s <- with_effects(study(), "burden", 0.5)
  count <- rowSums(ref_clean(s$g))
  expected <- coef(summary(lm(y ~ count + age + sex, s$data)))["count", 1:2]
  found <- burden_test(s$g, study_null(s, FALSE), "uniform")
  expect_equal(c(found$Effect, found$SE), unname(expected))
  s$data$y[which.max(count)] <- 100
  slope <- function(rows) coef(lm(s$data$y ~ count + s$data$age + s$data$sex, subset = rows))[[2]]
  found <- burden_test(s$g, study_null(s), "uniform")
  expect_equal(found$Effect, slope(1:200))
  expect_ratio(found$SE, sqrt(sum((vapply(-(1:200), slope, 0) - found$Effect)^2)), 0.05)
})

# From SKAT 2.2.5 on peer_studies(); bench/compare-skat.R writes the file.
test_that("published tests give the SKAT package's numbers", {
  recorded <- read.csv(test_path("fixtures", "skat-2.2.5.csv"))
  found <- do.call(rbind, lapply(peer_studies(), published_tests))
  skato <- recorded$Test == "skato"
  expect_ratio(found$Q[!skato], recorded$Q[!skato], 1e-8)
  expect_lt(max(abs(found$P.value - recorded$P.value)[!skato]), 1e-5)
  comparable <- skato & recorded$P.value > 1e-4
  expect_ratio(found$P.value[comparable], recorded$P.value[comparable], 0.02)
})

test_that("SKAT-O lies between its smallest p-value and seven times that", {
  for (kind in c("shared", "burden")) {
    for (size in c(0, 0.3, 1, 10)) {
      s <- with_effects(study(900, 25), kind, size)
      each <- vapply(c(0, 0.01, 0.04, 0.09, 0.25, 0.5, 1), function(rho) {
        ref_skat(ref_clean(s$g), oracle_null(s, FALSE), rho = rho)[["P.value"]]
      }, 0)
      cost <- skato_test(s$g, study_null(s, FALSE))$P.value / min(each)
      expect_gte(cost, 1 - 1e-6)
      expect_lte(cost, 7 + 1e-6)
    }
  }
  one <- s$g[, which.max(colSums(s$g)), drop = FALSE]
  expect_equal(skato_test(one, study_null(s))$Log10P, burden_test(one, study_null(s))$Log10P)
})

test_that("the omnibus is the Cauchy combination, even where p-values underflow", {
  s <- with_effects(study(), "shared", 0.3)
  parts <- function(s, null) {
    scan <- function(tests, ...) scan_sets(s$g, whole(s$g), null, tests, ...)
    rbind(scan(c("car", "skat", "burden", "acatv")), scan("skat", "uniform"), scan("omnibus"))
  }
  shares <- c(14, 8, 10, 5, 5)
  found <- parts(s, study_null(s))
  expect_equal(found$P.value[6], cauchy_p(rep(found$P.value[1:5], shares)))
  leads <- c("car", "skat", "burden", "acatv", "skat.uniform")
  expect_identical(found$Lead[6], leads[which.min(found$P.value[1:5])])
  given <- scan_sets(s$g, whole(s$g), study_null(s), c(leads[1:4], "omnibus"), "wss")$P.value
  expect_equal(given[5], cauchy_p(rep(given[1:4], shares[1:4])))
  s <- with_effects(study(4000, 10), "burden", 3)
  found <- parts(s, study_null(s, FALSE))
  expect_identical(found$P.value[6], 0)
  expect_equal(found$Log10P[6], max(found$Log10P[1:5] + log10(shares / 42)))
})

test_that("common variants beside rare ones give the dense answers, across tiles and as dosages", {
  s <- with_effects(study(9000, maf = rep(c(0.4, 0.01), c(19, 10))), "shared", 0.03, "uniform")
  for (g in list(s$g, abs(s$g - (seq_along(s$g) %% 13 == 0) / 10))) {
    dense <- ref_skat(ref_clean(g), oracle_null(s), "uniform")
    expect_ratio(unlist(skat_test(g, study_null(s), "uniform")[c("Q", "P.value")]), dense, 1e-6)
  }
})

test_that("samples past one tile give the dense answers, and the same ones in any order", {
  s <- with_effects(study(20000, 12), "shared", 0.03)
  s$g[seq(1, length(s$g), 101)] <- NA
  null <- study_null(s, FALSE)
  dense <- ref_skat(ref_clean(s$g), oracle_null(s, FALSE))
  expect_ratio(unlist(skat_test(s$g, null)[c("Q", "P.value")]), dense, 1e-6)
  # One value off a whole number makes the set dosages, which are not tiled.
  untiled <- s$g + 0
  common <- which.max(colSums(s$g, na.rm = TRUE))
  untiled[which(s$g[, common] == 1)[1:2], common] <- 1 + c(1e-9, 2e-9)
  p <- function(g, tests) scan_sets(g, whole(g), null, tests)$P.value
  expect_ratio(p(s$g, c("car", "burden")), p(untiled, c("car", "burden")), 1e-4)
  # GGRF takes another route for dosages, so the two agree only to its stated 1%.
  expect_ratio(p(s$g, "ggrf"), p(untiled, "ggrf"), 0.01)
  expect_ratio(p(s$g[20000:1, ], "ggrf"), p(s$g, "ggrf"), 1e-8)
  ibs <- function(g) skat_test(g, null, kernel = "ibs")$P.value
  expect_ratio(ibs(s$g[20000:1, ]), ibs(s$g), 1e-8)
})

test_that("samples past the wider tile of a single vector give the untiled answers", {
  s <- with_effects(study(70000, 8), "shared", 0.01)
  untiled <- s$g + 0
  common <- which.max(colSums(s$g))
  untiled[which(s$g[, common] == 1)[1:3], common] <- 1 + c(1e-9, 2e-9, 3e-9)
  null <- study_null(s, FALSE)
  p <- function(g) scan_sets(g, whole(g), null, c("car", "burden"))$P.value
  expect_ratio(p(s$g), p(untiled), 1e-4)
})
