lines <- kernel_cohort(n = 60, m = 40)
trial <- withr::with_seed(2, {
  records <- lines$data[sample(rep(1:60, rep(1:4, 15))), ]
  records$site <- sample(letters[1:8], 150, TRUE)
  records$block <- sample(3, 150, TRUE)
  records$w <- runif(150, 0.5, 4)
  records$y <- records$y + rnorm(8)[factor(records$site)] + rnorm(150) / sqrt(records$w) +
    rnorm(24, sd = 0.7)[interaction(records$site, records$block)]
  records
})

test_that("groups and weights match lme4", {
  skip_if_not_installed("lme4")
  formula <- y ~ age + (1 | site / block) + (1 | IID)
  fit <- varcomp_fit(formula, trial, weights = "w", control = list(tolerance = 1e-10))
  peer <- lme4::lmer(formula, trial, weights = w)
  variances <- as.data.frame(lme4::VarCorr(peer))
  expect_ratio(fit$theta, variances$vcov[match(c("site", "block:site", "IID", "Residual"),
                                               variances$grp)], 1e-3)
  expect_near(coef(fit), lme4::fixef(peer), 1e-4)
  expect_near(vcov(fit), as.matrix(vcov(peer)), 1e-3)
  expect_near(as.numeric(logLik(fit)), as.numeric(logLik(peer)), 1e-5)
  expect_near(fitted(fit), fitted(peer), 1e-3)
  new <- data.frame(IID = "s3", age = 70, site = c("a", "b", "unseen"), block = 1)
  expect_near(predict(fit, new), predict(peer, new, allow.new.levels = TRUE), 1e-3)
  expect_identical(glance(fit)$heritability, NA_real_)
})

test_that("repeated records match rrBLUP", {
  kernel <- genetic_kernel(lines$g, "grm")
  fit <- quietly(varcomp_fit(y ~ age, trial, kernel))
  # From rrBLUP 4.6.3's mixed.solve(), with this kernel and a Z that gives each record its line.
  expect_ratio(fit$theta, c(2.77551, 3.01169), 1e-4)
  expect_near(fit$blup[match(paste0("s", 1:4), trial$IID), 1],
              c(-0.795889, -0.762983, 1.48192, 2.66729), 1e-4)
})

test_that("repeated, weighted records solve the mixed-model equations on every route", {
  g <- scale(lines$g, scale = FALSE)[trial$IID, ]
  g <- scale(g, scale = FALSE)
  kernel <- tcrossprod(g) / mean(rowSums(g^2))
  v <- 0.8 * kernel + 0.5 * outer(trial$site, trial$site, "==") + diag(1.2 / trial$w)
  x <- cbind(1, trial$age)
  b <- solve(crossprod(x, solve(v, x)), crossprod(x, solve(v, trial$y)))
  expected <- trial$y - 1.2 / trial$w * drop(solve(v, trial$y - x %*% b))
  errors <- lapply(c("dense", "iterative", "markers"), function(route) {
    fit <- quietly(knn_fit(y ~ age + (1 | site), trial, lines$g, degree = 1, weights = trial$w,
                           control = list(route = route, components = c(0.8, 0.5, 1.2))))
    expect_near(fitted(fit), expected, 1e-3)
    expect_near(coef(fit), drop(b), 1e-3)
    expect_near(predict(fit, trial, lines$g), expected, 1e-3)
    predict(fit, trial[1:9, ], lines$g, se.fit = TRUE)$se.fit
  })
  k <- (v - diag(1.2 / trial$w))[1:9, ]
  gap <- x[1:9, ] - k %*% solve(v, x)
  expected <- diag(k[, 1:9] - k %*% solve(v, t(k)) + gap %*% solve(crossprod(x, solve(v, x)),
                                                                   t(gap)))
  for (found in errors) expect_ratio(found, sqrt(expected), 0.01)
})

test_that("a fit on records does not depend on their order, or on a kernel's being ready", {
  formula <- y ~ age + (1 | site) + (1 | IID)
  fit <- knn_fit(formula, trial, lines$g, weights = "w")
  expect_equal(knn_fit(formula, trial[150:1, ], lines$g[60:1, ], weights = "w")$theta, fit$theta,
               tolerance = 1e-5)
  ready <- knn_fit(formula, trial, input = genetic_kernel(lines$g, "product"), weights = "w")
  expect_near(fitted(ready), fitted(fit), 1e-5)
  expect_identical(tidy(fit)$term, c("product", "product^2", "site", "IID", "residual"))
  expect_message(knn_fit(y ~ age, trial, lines$g), "150 records are of 60")
  expect_message(predict(fit, lines$data, lines$g), "average group")
})

test_that("cross-validation keeps a person's records together, and takes a column's name", {
  fit <- knn_fit(y ~ age + (1 | IID), trial, lines$g, weights = "w")
  accuracy <- withr::with_seed(1, cross_validate(fit))
  held_out <- attr(accuracy, "predictions")
  expect_true(all(tapply(held_out$fold, trial$IID, var) == 0, na.rm = TRUE))
  gap <- with(held_out, (observed - knn)^2 - (observed - linear)^2) * trial$w / mean(trial$w)
  expect_equal(accuracy$difference[3], mean(gap))
  expect_equal(accuracy$difference.error[3],
               sd(tapply(gap - mean(gap), trial$IID, sum)) * sqrt(60) / 150)
  expect_equal(cross_validate(fit, "block")$mse, cross_validate(fit, trial$block)$mse)
  expect_cause(cross_validate(fit, "loo"), "argument", "other records")
})

test_that("leaving one out is exact for weighted records", {
  data <- transform(lines$data, w = rep(1:3, 20))
  fit <- knn_fit(y ~ age, data, lines$g, degree = 1, weights = "w")
  g <- scale(lines$g, scale = FALSE)
  kernel <- fit$theta[1] * tcrossprod(g) / mean(rowSums(g^2))
  v <- (kernel + diag(fit$theta[2] / data$w))[-1, -1]
  x <- lines$x[-1, ]
  b <- solve(crossprod(x, solve(v, x)), crossprod(x, solve(v, data$y[-1])))
  expected <- lines$x[1, ] %*% b + kernel[1, -1] %*% solve(v, data$y[-1] - x %*% b)
  expect_equal(attr(cross_validate(fit, "loo"), "predictions")$knn[1], drop(expected))
})

test_that("bad random terms, weights and codes are refused with the cause", {
  expect_cause(varcomp_fit(y ~ (age | site), trial), "argument", "Random terms must")
  expect_cause(varcomp_fit(y ~ (1 | cage), trial), "data", "no column")
  expect_cause(varcomp_fit(y ~ age, trial), "kernel", "needs a kernel")
  expect_cause(varcomp_fit(y ~ (1 | site), trial, weights = -trial$w), "argument", "weights")
  fit <- quietly(varcomp_fit(y ~ (1 | site) - 1, trial, weights = c(0, NA, trial$w[-(1:2)])))
  expect_identical(nobs(fit), 148L)
  expect_error(knn_fit(y ~ 1, lines$data, lines$g - 1L), "dd 1")
})
