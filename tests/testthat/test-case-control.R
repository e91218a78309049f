# An intercept-only study whose `cases` include `carriers` of rare alleles.
few_cases <- function(carriers, n = 2000, cases = 20) {
  s <- study(n, maf = c(rep(0.0005, 25), rep(0.002, 8), 0.01), seed = 2)
  s$g[] <- withr::with_seed(1, apply(s$g, 2, sample))
  ill <- c(which(s$g[, 34] > 0)[seq_len(carriers)], which(rowSums(s$g[, 1:5]) > 0)[1:2],
           which(rowSums(s$g) == 0))[seq_len(cases)]
  s$data$y <- seq_len(n) %in% ill
  s
}

test_that("with few cases, p-values match a permutation test where normal theory fails", {
  s <- few_cases(carriers = 4)
  g <- ref_clean(s$g)
  z <- scale(g * rep(sqrt(ref_omega(g, "beta")), each = nrow(g)), scale = FALSE)
  set.seed(1)
  draws <- 3e5
  cases <- vapply(seq_len(draws), function(i) sample.int(2000, 20, useHash = TRUE), integer(20))
  scores <- Reduce(`+`, lapply(1:20, function(slot) z[cases[slot, ], ]))
  observed <- colSums(z[s$data$y, ])
  exact <- c(mean(rowSums(scores^2) >= sum(observed^2) - 1e-6),
             mean(abs(rowSums(scores)) >= abs(sum(observed)) - 1e-6))
  p <- function(robust) {
    null <- quietly(null_fit(y ~ 1, s$data, robust = robust))
    scan_sets(s$g, whole(s$g), null, c("skat", "burden"))$P.value
  }
  expect_lt(max(abs(log(p(TRUE) / exact))), log(1.6))
  expect_lt(p(FALSE)[1], exact[1] / 100)
})

test_that("case-control results depend on neither the seed, the row order nor the labels", {
  s <- few_cases(carriers = 4)
  tests <- c("skat", "burden", "skato", "omnibus")
  scan <- function(g, data) quietly(scan_sets(g, whole(g), y ~ age, tests, data = data))
  set.seed(1)
  first <- scan(s$g, s$data)
  expect_true(all(first$P.value < 0.1))
  set.seed(2)
  expect_equal(scan(s$g[sample(2000), 34:1], s$data[sample(2000), ]), first)
  swapped <- scan(s$g, transform(s$data, y = !y))
  expect_equal(swapped$Effect, -first$Effect, tolerance = 1e-5)
  expect_lt(max(abs(log(swapped$P.value / first$P.value))), log(2))
  expect_gte(first$P.value[3], min(first$P.value[1:2]) / 2)
  expect_lte(first$P.value[3], 7 * min(first$P.value[1:2]))
})

test_that("overwhelming evidence gives a finite effect and a tiny p-value", {
  s <- few_cases(carriers = 25, cases = 30)
  found <- quietly(scan_sets(s$g[, 34, drop = FALSE], list(a = 1), y ~ sex, c("skat", "burden"),
                             "uniform", data = s$data))
  expect_true(all(found$Log10P > 20 & found$Log10P < 70))
  expect_true(found$Effect[2] > 4 && found$Effect[2] < 10)
})

test_that("the log odds ratio is near glm()'s when the effect is modest", {
  s <- with_effects(study(2000, maf = c(0.1, 0.2)), "burden", 0.15, "uniform")
  s$data$y <- s$data$y > 3
  expected <- coef(summary(glm(y ~ rowSums(s$g) + age, binomial, s$data)))[2, 1:2]
  found <- quietly(burden_test(s$g, y ~ age, "uniform", data = s$data))
  expect_ratio(c(found$Effect, found$SE), expected, 0.05)
})

test_that("a covariate level without cases is allowed", {
  s <- few_cases(carriers = 4)
  s$data$site <- !s$data$y & seq_len(2000) > 1900
  found <- quietly(scan_sets(s$g, whole(s$g), y ~ site, c("skat", "burden"), data = s$data))
  without <- quietly(scan_sets(s$g, whole(s$g), y ~ 1, c("skat", "burden"),
                               data = s$data[!s$data$site, ]))
  expect_lt(max(abs(log(found$P.value / without$P.value))), log(2))
})

test_that("GGRF refuses a case-control trait, naming the tests that apply", {
  s <- few_cases(carriers = 1)
  null <- quietly(null_fit(y ~ 1, s$data))
  expect_identical(car_test(s$g, null)$Status, "ok")
  both <- scan_sets(s$g, whole(s$g), list(null, null_fit(age ~ 1, s$data)), "ggrf")
  expect_identical(both$Status, c("not for a case-control trait", "ok"))
  expect_error(ggrf_test(s$g, null), "burden", class = "genokern_error_argument")
})

test_that("carriers of unequal risks who are all cases get their exact chance, not a smaller one", {
  s <- as_cases(study(2000, 1), 0.03)
  s$data$age <- s$data$age + 8 * s$data$y
  risk <- fitted(glm(y ~ age + sex, binomial, s$data))
  for (count in c(4, 8, 12)) {
    carriers <- which(s$data$y == 1)[seq_len(count)]
    s$g[, 1] <- as.integer(1:2000 %in% carriers)
    found <- scan_sets(s$g, whole(s$g), quietly(study_null(s)), c("skat", "burden", "skato", "car"))
    # Each carrier who is a case leaves one fewer of the 60 for the next.
    gaps <- log10(found$P.value / prod(risk[carriers] * (1 - (seq_len(count) - 1) / 60)))
    expect_gt(min(gaps), -1)
    expect_lt(max(gaps[-1]), 1)
  }
})
