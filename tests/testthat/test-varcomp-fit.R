cohort <- kernel_cohort()
kernels <- ref_default_basis(list(ref_kernel_product(cohort$g)))
fit_by <- function(kernels, ..., data = cohort$data) {
  quietly(varcomp_fit(y ~ age, data, kernels, ...)) # nolint: object_usage_linter.
}

test_that("REML reaches the reference optimum with one kernel or several", {
  for (seed in 1:6) {
    case <- kernel_cohort(n = 40 + 35 * seed, seed = seed, noise = c(0.01, 0.7, 5)[seed %% 3 + 1])
    all <- ref_default_basis(list(ref_kernel_product(case$g), ref_kernel_ibs(case$g[, 1:8])))
    for (ks in list(all[1], all[3], all[c(1, 3)], all[1:4])) {
      fit <- fit_by(ks, data = case$data)
      reached <- ref_reml_loglik(ks, case$y, case$x, tidy(fit)$estimate)
      expect_near(reached, ref_minque_default(ks, case$y, case$x, tol = 1e-9)$loglik, 1e-6)
      expect_near(logLik(fit), reached - (length(case$y) - 2) * log(2 * pi) / 2, 1e-8)
      expect_true(fit$converged)
    }
  }
})

test_that("REML reaches it in a large sample too, which starts from half of itself", {
  case <- kernel_cohort(n = 1010)
  ks <- lapply(ref_default_basis(list(ref_kernel_product(case$g))), unname)
  # The first half has no variance in the last kernel, and the covariates absorb the one before.
  ks <- c(ks, list(tcrossprod(case$data$age), diag(rep(0:1, each = 505))))
  theta <- fit_by(ks, data = case$data)$theta
  expect_identical(theta[3], 0)
  equations <- ref_minque_equations(ks[-3], case$y, case$x, theta[-3])
  step <- ref_solve_bounded(equations$s, equations$q, numeric(4)) - theta[-3]
  expect_lt(sum(step * (equations$q - equations$s %*% (theta[-3] + step / 2))) / 2, 1e-6)
})

test_that("fixed effects, BLUPs, shares and standard errors follow their formulae", {
  fit <- fit_by(kernels)
  theta <- tidy(fit)$estimate
  v <- ref_covariance(kernels, theta)
  p <- ref_projection(v, cohort$x)
  covariance <- solve(crossprod(cohort$x, solve(v, cohort$x)))
  expect_near(coef(fit), covariance %*% crossprod(cohort$x, solve(v, cohort$y)), 1e-9)
  expect_near(vcov(fit), covariance, 1e-10)
  effects <- sapply(ref_with_identity(kernels), function(k) k %*% p %*% cohort$y)
  expect_near(fit$blup, effects[, 1:2] %*% diag(theta[1:2]), 1e-9)
  expect_near(fitted(fit), cohort$x %*% coef(fit) + rowSums(fit$blup), 1e-9)
  expect_near(tidy(fit)$std.error, sqrt(diag(2 * solve(crossprod(effects, p %*% effects)))), 1e-9)
  expect_near(tidy(fit)$share, theta / sum(theta), 1e-10)
  expect_identical(tidy(fit)$term, c("K1", "K2", "residual"))
})

test_that("MINQUE is as published, with its repair of a negative residual variance", {
  repaired <- 0
  for (seed in 1:8) {
    case <- kernel_cohort(n = 70, seed = seed, noise = 0.05)
    ks <- ref_expand_basis(list(ref_kernel_product(case$g)), 2 + seed %% 2)
    expected <- ref_minque_literal(ks, case$y, case$x)
    fit <- fit_by(ks, method = "minque", data = case$data)
    expect_near(fit$raw, expected$raw, 1e-8)
    expect_near(tidy(fit)$estimate, expected$theta, 1e-8)
    repaired <- repaired + (expected$raw[length(ks) + 1] < 0)
  }
  expect_gt(repaired, 0)
})

test_that("variance least squares solves its equations, and its penalty shrinks", {
  equations <- ref_minque_equations(kernels, cohort$y, cohort$x, c(0, 0, 1))
  lower <- c(0, 0, 1e-3 * ref_ols_variance(cohort$y, cohort$x))
  for (penalty in c(0, 300)) {
    expected <- ref_solve_bounded(equations$s + diag(c(penalty, penalty, 0)), equations$q, lower)
    expect_near(fit_by(kernels, method = "vls", penalty = penalty)$theta, expected, 1e-9)
  }
  expect_error(fit_by(kernels, penalty = 1), class = "genokern_error_argument")
})

test_that("batched MINQUE and its pooled covariance match the reference", {
  batches <- c(split(1:120, 1:3), split(1:120, rep(1:2, each = 60)))
  expected <- ref_minque_batched(kernels, cohort$y, cohort$x, batches)
  fit <- fit_by(kernels, method = "minque", batches = batches)
  expect_near(fit$theta, expected$theta, 1e-8)
  expect_near(fit$vcov, expected$vcov, 1e-8)

  own <- sapply(batches, function(b) {
    ref_minque_literal(ref_subset_basis(kernels, b), cohort$y[b], cohort$x[b, ])$theta
  })
  expect_near(fit_by(kernels, method = "minque", batches = batches, pool = "average")$theta,
              rowMeans(own), 1e-8)
})

test_that("batched REML maximises the sum of the batches' likelihoods", {
  data <- cbind(cohort$data, site = rep(c("a", "b", "c"), 40))
  batches <- split(1:120, data$site)
  each <- function(f) {
    sapply(batches, function(b) f(ref_subset_basis(kernels, b), cohort$y[b], cohort$x[b, ]))
  }
  total <- function(theta) sum(each(function(ks, y, x) ref_reml_loglik(ks, y, x, theta)))
  fit <- fit_by(kernels, batches = "site", data = data)
  lower <- c(0, 0, 1e-3 * ref_ols_variance(cohort$y, cohort$x))
  best <- optim(c(1, 1, 1), total, method = "L-BFGS-B", lower = lower, control = list(fnscale = -1))
  expect_near(total(fit$theta), best$value, 1e-5)
  own <- each(function(ks, y, x) ref_minque_default(ks, y, x, tol = 1e-10)$theta)
  expect_near(fit_by(kernels, batches = data$site, pool = "average")$theta, rowMeans(own), 2e-3)
  # The site is constant within each batch, so there it is part of the intercept.
  expect_near(varcomp_fit(y ~ age + site, data, kernels, batches = "site")$theta, fit$theta, 1e-3)
})

test_that("probed standard errors are close to the exact ones", {
  case <- kernel_cohort(n = 2050, m = 12)
  fit <- knn_fit(y ~ age, case$data, case$g, method = "vls")
  basis <- lapply(ref_default_basis(list(ref_kernel_product(case$g))), unname)
  residual <- function(k) qr.resid(qr(case$x), k)
  projected <- lapply(ref_with_identity(basis), function(k) residual(t(residual(k))))
  pairwise <- function(ms) sapply(ms, function(a) sapply(ms, function(b) sum(a * t(b))))
  inverse <- solve(pairwise(projected))
  v <- ref_covariance(basis, fit$theta)
  exact <- 2 * inverse %*% pairwise(lapply(projected, `%*%`, v)) %*% inverse
  expect_near(tidy(fit)$std.error / sqrt(diag(exact)), rep(1, 3), 0.05)
})

test_that("samples are matched by ID in every kernel", {
  order <- withr::with_seed(1, sample(120))
  shuffled <- list(kernels[[1]][order, order], kernels[[2]][-1, -1])
  expect_message(fit <- varcomp_fit(y ~ age, cohort$data[120:1, ], shuffled), "every kernel")
  expected <- fit_by(ref_subset_basis(kernels, 2:120), data = cohort$data[-1, ])
  expect_near(fit$theta, expected$theta, 1e-8)
  expect_equal(fitted(fit), rev(fitted(expected)))
})

test_that("confounded terms fit, predict alike, and are named", {
  alone <- fit_by(kernels[1])
  for (method in c("reml", "minque", "vls")) {
    twice <- list(a = kernels[[1]], b = kernels[[1]], c = kernels[[2]])
    expect_message(fit <- varcomp_fit(y ~ age, cohort$data, twice, method = method), '"a" and "b"')
    expect_identical(tidy(fit)$confounded, c(TRUE, TRUE, FALSE, FALSE))
    expect_identical(is.na(tidy(fit)$std.error), c(TRUE, TRUE, FALSE, FALSE))
    for (near in c(0, 1e-3)) {
      ks <- list(a = kernels[[1]], near = diag(120) + near * kernels[[2]],
                 flat = matrix(1, 120, 120))
      fit <- fit_by(ks, method = method)
      expect_identical(tidy(fit)$confounded, c(FALSE, TRUE, TRUE, TRUE))
      expect_true(fit$converged && fit$theta[3] == 0 && all(is.finite(fitted(fit))))
    }
  }
  expect_near(fitted(fit_by(kernels[c(1, 1)])), fitted(alone), 1e-4)
})

test_that("slightly negative eigenvalues fit, and unusable kernels are refused", {
  for (ks in list(kernels[1], kernels)) {
    lowered <- lapply(ks, function(k) k - 1e-4 * diag(120))
    expect_near(logLik(fit_by(lowered)), logLik(fit_by(ks)), 1e-3)
  }
  k <- kernels[[1]]
  expect_error(fit_by(k - 0.2 * diag(120)), "indefinite", class = "genokern_error_kernel")
  expect_error(fit_by(replace(k, 2, 1)), "not symmetric", class = "genokern_error_kernel")
  expect_error(fit_by(replace(k, 121, NA)), "missing", class = "genokern_error_kernel")
  expect_error(fit_by(k[, -1]), "square", class = "genokern_error_kernel")
  expect_error(fit_by(k[, 120:1]), "orders", class = "genokern_error_kernel")
  expect_error(fit_by(1e200 * k), "Rescale", class = "genokern_error_kernel")
  expect_error(fit_by(k, data = transform(cohort$data, y = y / 1e100)), "Rescale")
  expect_error(fit_by(0 * k), "varies", class = "genokern_error_kernel")
  expect_error(fit_by(k, data = transform(cohort$data, y = age)), class = "genokern_error_data")
  withr::local_options(genokern.memory = 1e5)
  expect_error(fit_by(k), "genokern.memory", class = "genokern_error_memory")
})

test_that("boundaries and a failure to converge are flagged", {
  data <- transform(cohort$data, y = qr.resid(qr(cbind(1, cohort$g)), y))
  fit <- fit_by(kernels[1], data = data)
  expect_identical(tidy(fit)$boundary, c(TRUE, FALSE))
  expect_output(print(fit), "lower bound: K1")
  expect_warning(fit <- fit_by(kernels, control = list(max_steps = 1)), class = "genokern_warning")
  expect_false(glance(fit)$converged)
})

test_that("estimates follow the units of the trait and of the kernels", {
  expected <- fit_by(kernels)$theta
  fit <- fit_by(Map(`*`, kernels, c(1e6, 1e-6)), data = transform(cohort$data, y = 1e9 + 1e4 * y))
  expect_equal(fit$theta * c(1e6, 1e-6, 1) / 1e8, expected, tolerance = 1e-7)
})

test_that("a kernel goes by its column names, and by position only where that is unambiguous", {
  cohort <- kernel_cohort()
  kernel <- headed <- genetic_kernel(cohort$g, "grm")
  rownames(headed) <- NULL
  estimates <- function(rows, ...) varcomp_fit(y ~ age, cohort$data[rows, ], list(...))$theta
  expect_equal(estimates(120:1, headed), estimates(1:120, kernel))
  colnames(headed) <- paste0("V", 1:120)
  expect_equal(estimates(1:120, headed), estimates(1:120, kernel))

  gene <- genetic_kernel(cohort$g[, 1:5])
  expect_equal(estimates(1:120, kernel, unname(gene)), estimates(1:120, kernel, gene))
  expect_error(estimates(120:1, kernel, unname(gene)), "order", class = "genokern_error_samples")
})
