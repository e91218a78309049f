one_way <- function(seed, effect, groups = 8, size = 6) {
  set.seed(seed)
  group <- gl(groups, size)
  data.frame(group = group, y = effect * rnorm(groups)[group] + rnorm(groups * size))
}

test_that("a balanced one-way layout has the F test's p-value, however small", {
  smallest <- 1
  for (effect in c(0.5, 0.8, 1.2, 2, 5, 100)) {
    data <- one_way(1, effect)
    expected <- anova(lm(y ~ group, data))[1, "Pr(>F)"]
    for (method in c("reml", "ml")) {
      result <- varcomp_lrt(y ~ 1, data, data$group, method = method,
                            control = list(precision = 0.01))
      expect_close(result$P.value, expected, 4 * result$MC.Error)
      expect_lte(result$MC.Error, 0.01 * result$P.value)
    }
    smallest <- min(smallest, expected)
  }
  expect_lt(smallest, 1e-50)
})

test_that("the reported Monte Carlo error is the spread of the p-value", {
  for (effect in c(0.4, 1.5)) {
    data <- one_way(1, effect)[-(1:4), ]
    control <- list(draws = 2000, max_draws = 2000)
    results <- do.call(rbind, replicate(200, simplify = FALSE, {
      varcomp_lrt(y ~ 1, data, data$group, control = control)
    }))
    expect_equal(sd(results$P.value) / mean(results$MC.Error), 1, tolerance = 0.2)
    expect_identical(unique(results$Draws), 2000)
  }
})

test_that("statistics, ratios and draws match the dense reference", {
  set.seed(2)
  z <- example_curves(60, 1:12)
  data <- data.frame(age = rnorm(60), y = drop(z %*% rnorm(12, sd = 0.3)) + rnorm(60))
  x <- cbind(1, data$age)
  for (method in c("reml", "ml")) {
    spectrum <- ref_vc_spectrum(x, z, method == "reml")
    expected <- ref_vc_fit(spectrum, data$y)
    result <- varcomp_lrt(y ~ age, data, z, method = method)
    expect_close(c(result$Statistic, result$Ratio), c(expected$stat, expected$lambda))

    ours <- varcomp_lrt_draws(x, z, 20001, method)
    theirs <- ref_vc_null(spectrum, 0, 20000)
    expect_length(ours, 20001)
    expect_close(ecdf(ours)(c(0, 0.5, 1, 2, 4)), ecdf(theirs)(c(0, 0.5, 1, 2, 4)), 0.02)
  }
})

test_that("weighted draws agree with plain ones", {
  set.seed(3)
  z <- example_curves(50, 1:30)
  draws <- varcomp_lrt_draws(matrix(1, 50), z, 1e6)
  data <- data.frame(y = rowMeans(z) * 0.7 + rnorm(50))
  result <- varcomp_lrt(y ~ 1, data, z, control = list(precision = 0.01))
  expected <- mean(draws >= result$Statistic)
  expect_lt(expected, 0.01)
  expect_close(result$P.value, expected, 4 * sqrt(result$MC.Error^2 + expected / 1e6))
})

test_that("the restricted test matches RLRsim", {
  skip_if_not_installed("RLRsim")
  skip_if_not_installed("nlme")
  data <- one_way(4, 0.6, groups = 12)[-c(1:4, 20:22), ]
  data$age <- rnorm(nrow(data))
  fit <- nlme::lme(y ~ age, data, random = ~ 1 | group)
  expected <- RLRsim::exactRLRT(fit, nsim = 1e5)
  result <- varcomp_lrt(y ~ age, data, data$group, control = list(draws = 1e5))
  expect_close(result$Statistic, expected$statistic)
  expect_close(result$P.value, expected$p.value,
               4 * sqrt(result$MC.Error^2 + expected$p.value / 1e5))
})

test_that("draws do not depend on threads", {
  z <- diag(6)[gl(6, 5), ]
  draw <- function(n) withr::with_seed(1, varcomp_lrt_draws(matrix(1, 30), z, 5050, threads = n))
  expect_identical(draw(1), draw(2))
})

test_that("groups may be missing, and the model may have no fixed effects", {
  data <- one_way(5, 1)
  expect_close(quietly(varcomp_lrt(y ~ 1, data, replace(data$group, 1, NA)))$Statistic,
               varcomp_lrt(y ~ 1, data[-1, ], data$group[-1])$Statistic)
  expect_close(varcomp_lrt(y ~ 0, data, data$group)$Statistic,
               ref_vc_fit(ref_vc_spectrum(matrix(0, 48), diag(8)[data$group, ], TRUE), data$y)$stat)
})

test_that("the row numbers of a model matrix are not taken for IDs", {
  data <- cbind(one_way(5, 1), id = sample(48))
  expect_close(varcomp_lrt(y ~ 1, data, model.matrix(~ 0 + group, data))$Statistic,
               varcomp_lrt(y ~ 1, data, data$group)$Statistic)
})

test_that("designs that cannot be tested are refused", {
  data <- one_way(6, 1)
  refused <- function(message, code) expect_error(code, message, class = "genokern_error")
  refused("nothing to test", varcomp_lrt(y ~ group, data, data$group))
  refused("Too few", varcomp_lrt(y ~ 1, data, diag(48)))
  refused("factor", varcomp_lrt(y ~ 1, data, 1:48))
  refused("missing", varcomp_lrt(y ~ 1, data, replace(matrix(1, 48, 2), 1, NA)))
  refused("limit", varcomp_lrt(y ~ 1, data, gl(1e5, 2)))
  refused("rows", varcomp_lrt_draws(matrix(1, 5), diag(6)))
})

test_that("named groups are matched by ID", {
  cohort <- kernel_cohort()
  groups <- stats::setNames(factor(cohort$g[, 1]), cohort$data$IID)
  statistic <- function(rows) varcomp_lrt(y ~ age, cohort$data[rows, ], groups)$Statistic
  expect_gt(statistic(1:120), 1)
  expect_equal(statistic(120:1), statistic(1:120))
})
