cohort <- kernel_cohort()

test_that("each fold learns everything from the other folds", {
  g <- with_gaps(cohort$g)
  folds <- rep(1:3, 40)
  expected <- matrix(0, 120, 3)
  for (fold in 1:3) {
    train <- which(folds != fold)
    filled <- mean_imputed(g, colMeans(g[train, ], na.rm = TRUE))
    blup <- function(kernel, degree) {
      basis <- ref_default_basis(list(kernel), degree, train)
      known <- list(ref_subset_basis(basis, train), cohort$y[train], cohort$x[train, ])
      theta <- do.call(ref_minque_default, c(known, tol = 1e-11))$theta
      new <- list(ref_subset_basis(basis, -train, train), cohort$x[-train, ])
      do.call(ref_blup, c(known, list(theta), new))
    }
    expected[-train, ] <- cbind(predict(lm(y ~ age, cohort$data[train, ]), cohort$data[-train, ]),
                                blup(ref_kernel_product(filled), 1),
                                blup(ref_kernel_gaussian(filled, train = train), 2))
  }
  fit <- quietly(knn_fit(y ~ age, cohort$data, g[120:1, ], input = "gaussian"))
  result <- cross_validate(fit, folds)
  expect_identical(result$model, c("covariates", "linear", "knn"))
  expect_near(as.matrix(attr(result, "predictions")[result$model]), expected, 1e-4)
  expect_near(result$mse, colMeans((cohort$y - expected)^2), 1e-4)
  expect_near(result$cor, cor(expected, cohort$y), 1e-4)
  expect_identical(nrow(ggplot2::layer_data(plot(result), 2)), 360L)
})

test_that("leave-one-out matches its closed form", {
  basis <- ref_default_basis(list(ref_kernel_product(cohort$g)))
  mse <- function(ks) {
    theta <- ref_minque_default(ks, cohort$y, cohort$x, tol = 1e-11)$theta
    mean((cohort$y - ref_leave_one_out(ks, cohort$y, cohort$x, theta))^2)
  }
  plain <- mean(rstandard(lm(y ~ age, cohort$data), type = "predictive")^2)
  expect_near(cross_validate(knn_fit(y ~ age, cohort$data, cohort$g), "loo")$mse,
              c(plain, mse(basis[1]), mse(basis)), 1e-5)
})

test_that("a covariate level with one sample spoils neither kind of validation", {
  data <- transform(cohort$data, site = c("lone", rep(c("a", "b"), length.out = 119)))
  fit <- knn_fit(y ~ site, data, cohort$g)
  expect_true(all(is.finite(cross_validate(fit, rep(1:2, each = 60))$mse)))
  expect_message(result <- cross_validate(fit, "loo"), "1 sample")
  expect_true(all(is.finite(result$mse)))
  for (folds in list(1, 1:5, "lo", rep(1, 120), c(NA, 2:120))) {
    expect_error(cross_validate(fit, folds), class = "genokern_error_argument")
  }
})

test_that("a trait with two values says so, and has an AUC", {
  data <- transform(cohort$data, y = as.numeric(y > median(y)))
  expect_message(fit <- knn_fit(y ~ age, data, cohort$g), "linear model")
  result <- cross_validate(fit, rep(1:4, 30))
  scores <- split(attr(result, "predictions")$knn, data$y)
  expect_equal(result$auc[3], mean(outer(scores[["1"]], scores[["0"]], ">")))
})

test_that("the network learns interactions, and costs little when there are none", {
  ratios <- sapply(1:3, function(seed) {
    withr::local_seed(seed)
    g <- matrix(rbinom(500 * 20, 2, 0.3), 500)
    z <- g[, 1:10] - 0.6
    sapply(list((rowSums(z)^2 - rowSums(z^2)) / 2, rowSums(z)), function(value) {
      data <- data.frame(y = value / sd(value) + rnorm(500, sd = 0.5))
      mse <- cross_validate(knn_fit(y ~ 1, data, g))$mse
      mse[3] / mse[2]
    })
  })
  expect_lt(mean(ratios[1, ]), 0.5)
  expect_lt(mean(ratios[2, ]), 1.03)
})

test_that("the first wheat trait has the error of the dense reference", {
  wheat <- readRDS(real_data("wheat.rds"))
  fit <- knn_fit(y ~ 1, data.frame(y = unname(wheat$yield[, 1])), unname(wheat$markers))
  mse <- cross_validate(fit, (seq_len(599) - 1) %% 5 + 1)$mse
  expect_near(c(mse[2], mse[3] / mse[2]), c(0.740, 0.911), 0.005)
})

test_that("knn_test() matches the dense score test", {
  case <- kernel_cohort(noise = 3)
  basis <- ref_default_basis(list(ref_kernel_product(case$g)), 3)
  imhof <- function(test) {
    integrand <- Vectorize(function(u) {
      angle <- sum(atan(test$weights * u)) - test$statistic * u
      sin(angle / 2) / (u * prod(1 + (test$weights * u)^2)^0.25)
    })
    0.5 + integrate(integrand, 0, Inf, rel.tol = 1e-9)$value / pi
  }
  # The same steps as the reference, which needs a null kernel, for a null with none.
  total <- Reduce(`+`, basis)
  equations <- ref_minque_equations(list(total, diag(diag(total))), case$y, case$x,
                                    c(0, 0, ref_ols_variance(case$y, case$x)))
  a <- c(1, -solve(equations$s[-1, -1], equations$s[-1, 1]))
  form <- ref_weighted_sum(equations$forms, a) * ref_ols_variance(case$y, case$x)
  expected <- list(list(statistic = sum(a * equations$q), weights = eigen(form, TRUE, TRUE)$values),
                   ref_score_test(basis[1], basis[[2]] + basis[[3]], case$y, case$x))
  result <- knn_test(quietly(knn_fit(y ~ age, case$data, case$g, degree = 3)))
  expect_identical(result$Test, c("genetic", "nonlinear"))
  expect_equal(result$Statistic, sapply(expected, `[[`, "statistic"), tolerance = 1e-4)
  expect_near(result$P.value / sapply(expected, imhof), c(1, 1), 1e-3)
  expect_identical(knn_test(quietly(varcomp_fit(y ~ age, case$data, diag(120))))$P.value, NA_real_)
})

test_that("single precision in large samples changes neither estimates nor tests", {
  case <- kernel_cohort(n = 1000, m = 200, noise = 3)
  # A tolerance this tight keeps REML and the whitening in double precision.
  fits <- function(...) {
    lapply(c(1e-7, 1e-9), function(tolerance) {
      knn_fit(y ~ age, case$data, case$g, control = list(tolerance = tolerance), ...)
    })
  }
  linear <- fits(degree = 1)
  expect_equal(linear[[1]]$theta, linear[[2]]$theta, tolerance = 1e-5)
  full <- fits()
  expect_near(full[[1]]$log_likelihood, full[[2]]$log_likelihood, 1e-7)
  expect_equal(knn_test(full[[1]]), knn_test(full[[2]]), tolerance = 1e-4)
})
