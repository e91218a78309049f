# P-values of x given z, on `times` samples from `draw(n)`.
input_p_values <- function(draw, times, n = 300, formula = y ~ x + z) {
  replicate(times, sieve_test(quietly(sieve_fit(formula, draw(n))), "x", threads = 1)$P.value)
}

test_that("the input test keeps its size when x follows z, or only changes the variance", {
  withr::local_seed(1)
  dependent <- function(n) {
    z <- runif(n, -2, 2)
    data.frame(z, x = sin(2 * z) + rnorm(n, sd = 0.5), y = sin(2 * z) + rnorm(n))
  }
  unequal <- function(n) {
    x <- rnorm(n)
    data.frame(x, y = rnorm(n) * exp(x / 2))
  }
  expect_lte(mean(input_p_values(dependent, 100) < 0.05), 0.06)
  expect_lte(mean(input_p_values(unequal, 100, formula = y ~ x) < 0.05), 0.06)
})

test_that("the input test finds curves and interactions that have no linear part", {
  withr::local_seed(2)
  for (signal in list(function(x, z) (x^2 - 1) / sqrt(2), function(x, z) x * z)) {
    draw <- function(n) {
      data <- data.frame(x = rnorm(n), z = rnorm(n))
      cbind(data, y = sin(data$z) + 0.25 * signal(data$x, data$z) + rnorm(n))
    }
    expect_gte(mean(input_p_values(draw, 40, n = 500) < 0.05), 0.75)
  }
})

test_that("the mean over splits has about the spread that it is given", {
  withr::local_seed(10)
  p <- replicate(300, {
    sieve_test(sieve_fit(y ~ x, data.frame(x = rnorm(100), y = rnorm(100))), threads = 1)$P.splits
  })
  # Unscaled, the mean passes this level about one time in seven.
  expect_equal(mean(p < 0.2), 0.2, tolerance = 0.25)
})

test_that("a linear effect has nearly lm()'s p-value", {
  withr::local_seed(11)
  for (effect in c(0.35, 0.6, 2)) {
    data <- data.frame(age = rnorm(500), snp = rbinom(500, 2, 0.3))
    data$y <- data$age + effect * data$snp + rnorm(500)
    result <- sieve_test(sieve_fit(y ~ age + snp, data), "snp")
    expect_gt(log(result$P.value) / log(coef(summary(lm(y ~ ., data)))["snp", 4]), 0.8)
    expect_equal(log(pnorm(result$Statistic, lower.tail = FALSE)), log(result$P.value))
  }
})

test_that("with no other input, the linear part is the smaller of the F and sandwich statistics", {
  withr::local_seed(12)
  x <- matrix(rnorm(400), 200)
  for (spread in list(exp(x[, 1]), exp(-abs(x[, 1]) - abs(x[, 2])))) {
    y <- 0.2 * x[, 1] + spread * rnorm(200)
    model <- lm(y ~ x)
    centred <- scale(x, scale = FALSE)
    h <- hatvalues(model) - 1 / 200
    variances <- (1 + h) * residuals(model)^2 + (h * (fitted(model) - mean(y)))^2
    score <- crossprod(centred, y)
    sandwich <- drop(crossprod(score, solve(crossprod(centred * sqrt(variances)), score))) / 2
    expected <- pf(min(sandwich, summary(model)$fstatistic[1]), 2, 197, lower.tail = FALSE)

    result <- sieve_test(sieve_fit(y ~ x, data.frame(y, x = I(x))))
    expect_equal(result$P.linear / expected, 1, tolerance = 1e-6)
    parts <- pmin(c(result$P.linear, result$P.splits), 0.9)
    expect_equal(result$P.value / pcauchy(mean(1 / tanpi(parts)), lower.tail = FALSE), 1)
  }
})

test_that("genotypes are inputs, as a matrix or column by column", {
  withr::local_seed(3)
  data <- data.frame(age = rnorm(400))
  data$g <- matrix(rbinom(800, 2, 0.5), 400, dimnames = list(NULL, c("1:5:A:G", "rs2")))
  data$y <- data$age + (data$g[, 1] == 1) + rnorm(400)
  result <- sieve_test(sieve_fit(y ~ age + g, data), list("g", "g1:5:A:G", "grs2"))
  expect_equal(result$Inputs, c("g", "g1:5:A:G", "grs2"))
  expect_equal(result$P.value < 0.01, c(TRUE, TRUE, FALSE))

  columns <- data.frame(data[c("y", "age")], data$g, check.names = FALSE)
  expect_lt(sieve_test(sieve_fit(y ~ ., columns), "1:5:A:G")$P.value, 0.01)
})

test_that("a variant with one carrier is tested, and is not significant", {
  withr::local_seed(4)
  data <- data.frame(x = c(1, rep(0, 99)), y = c(50, rnorm(99)))
  expect_gt(sieve_test(sieve_fit(y ~ x, data))$P.value, 0.05)
})

test_that("a variable stands for all of its terms", {
  withr::local_seed(5)
  data <- data.frame(x = runif(50), z = rnorm(50), f = c("a", "b", "c", "a", "a"), y = rnorm(50))
  fit <- sieve_fit(y ~ x + log(x) + f + z + x:z, data)
  selected <- function(inputs) colnames(fit$x)[input_columns(inputs, fit)]
  expect_equal(selected("x"), c("x", "log(x)", "x:z"))
  expect_equal(selected("f"), c("fb", "fc"))
  expect_equal(selected(c("log(x)", "fc")), c("log(x)", "fc"))
})

test_that("the test conditions on a covariate that repeats a tested variant", {
  withr::local_seed(9)
  data <- data.frame(known = rbinom(300, 2, 0.4))
  data$gene <- cbind(data$known, rbinom(300, 2, 0.4))
  data$y <- data$known + rnorm(300)
  for (formula in c(y ~ gene + known, y ~ known + gene)) {
    fit <- quietly(sieve_fit(formula, data))
    expect_gt(sieve_test(fit, "gene")$P.value, 0.01)
    expect_error(sieve_test(fit, "known"), "determined by", class = "genokern_error_data")
  }
})

test_that("the seed fixes the test at any thread count and scale", {
  withr::local_seed(6)
  data <- cbind(sieve_sample(sieve_truth$tri, 101), z = rnorm(101))
  statistic <- function(formula, threads) {
    withr::with_seed(1, sieve_test(sieve_fit(formula, data), "x", threads = threads)$Statistic)
  }
  expect_identical(statistic(y ~ x + z, 1), statistic(y ~ x + z, 2))
  expect_equal(statistic(I(y * 1e200) ~ I(3 - x / 50) + z, 1), statistic(y ~ x + z, 1),
               tolerance = 1e-4)
})

test_that("the published statistic is a z-test of the mean, in each form of h0", {
  withr::local_seed(7)
  data <- sieve_sample(sieve_truth$tri, 300)
  data$y[5] <- NA
  fit <- quietly(sieve_fit(y ~ x, data, growth = "normality"))
  z <- sum(data$y - data$truth, na.rm = TRUE) / sqrt(sum(residuals(fit)^2))

  for (h0 in list(sieve_truth$tri, function(t) sieve_truth$tri(t), data$truth, data$truth[-5])) {
    result <- sieve_test(fit, h0 = h0)
    expect_equal(c(result$Statistic, result$P.value), c(z, pchisq(z^2, 1, lower.tail = FALSE)))
  }
  expect_equal(sieve_test(fit, h0 = mean(data$y, na.rm = TRUE))$P.value, 1)
})

test_that("tests that cannot be made get classed errors", {
  withr::local_seed(8)
  data <- data.frame(x = rnorm(30), one = 1, y = rnorm(30))
  fit <- quietly(sieve_fit(y ~ x + one, data))
  refuses <- function(cause, pattern, ...) {
    expect_error(sieve_test(...), pattern, class = paste0("genokern_error_", cause))
  }
  refuses("argument", "sieve_fit", lm(y ~ x, data))
  refuses("argument", "no input `\\{w\\}`", fit, c("x", "{w}"))
  refuses("argument", "names", fit, list())
  refuses("data", "constant", fit, "one")
  refuses("argument", "not both", fit, "x", h0 = 0)
  refuses("argument", "each row", fit, h0 = 1:2)
  refuses("argument", "finite", fit, h0 = function(x) x / 0)
  refuses("argument", "broken", fit, h0 = function(x) stop("broken"))
  refuses("data", "20 rows", sieve_fit(y ~ x, data[1:19, ]))
  refuses("data", "constant", sieve_fit(one ~ x, data))
})
