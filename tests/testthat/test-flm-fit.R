test_that("PFR gives the mixed model's estimates and bands", {
  study <- example_study(1)
  cv <- ref_flm_curves(study$curve, study$grid)
  x <- cbind(study$x, cv$level)
  z <- ref_pfr_design(cv)
  ratio <- ref_vc_fit(ref_vc_spectrum(x, z, TRUE), study$data$y)$lambda
  design <- cbind(x, z)
  inverse <- solve(crossprod(design) + diag(rep(c(0, 1 / ratio), c(3, 29))))
  effects <- drop(inverse %*% crossprod(design, study$data$y))
  variance <- sum(study$data$y * (study$data$y - design %*% effects)) / 77
  basis <- cbind(0, 0, 1, ref_pfr_basis(cv)) / 10

  fit <- flm_fit(y ~ age, study$data, study$curve, grid = study$grid)
  expect_close(coef(fit)$estimate, drop(basis %*% effects))
  expect_close(coef(fit)$std.error, sqrt(variance * rowSums(basis %*% inverse * basis)))
  expect_close(tidy(fit)$estimate, effects[1:2])
  expect_close(tidy(fit)$std.error, sqrt(variance * diag(inverse)[1:2]))
  expect_close(fitted(fit), drop(design %*% effects))
  expect_close(glance(fit)$edf, sum(inverse * crossprod(design)))

  reversed <- coef(flm_fit(y ~ age, study$data, study$curve * 5, grid = -study$grid))
  expect_close(as.matrix(reversed[45:1, 3:6]) * 5, as.matrix(coef(fit)[3:6]))
})

test_that("several curves get their joint REML smoothness", {
  study <- example_study(2, effect = 6)
  cvs <- lapply(study[c("curve", "other")], ref_flm_curves, study$grid)
  x <- cbind(study$x, cvs$curve$level, cvs$other$level)
  kernels <- lapply(cvs, function(cv) tcrossprod(ref_pfr_design(cv)))
  solved <- function(log_ratios) {
    v <- solve(diag(80) + Reduce(`+`, Map(`*`, exp(log_ratios), kernels)))
    information <- crossprod(x, v %*% x)
    residuals <- drop((v - v %*% x %*% solve(information, t(x) %*% v)) %*% study$data$y)
    list(residuals = residuals, loss = 76 * log(sum(study$data$y * residuals)) -
           determinant(v)$modulus[1] + determinant(information)$modulus[1])
  }
  best <- optim(c(0, 0), function(p) solved(p)$loss, control = list(reltol = 1e-14))$par

  fit <- flm_fit(y ~ age, study$data, study$curve, grid = study$grid, adjust = study$other)
  expect_close(residuals(fit), solved(best)$residuals, 1e-5)
})

test_that("FPCR is least squares on the scores", {
  study <- example_study(3)
  cv <- ref_flm_curves(study$curve, study$grid)
  expected <- lm(y ~ age + cv$level + ref_flm_scores(cv, 5), study$data)
  fit <- flm_fit(y ~ age, study$data, study$curve, "fpcr", study$grid)
  expect_close(fitted(fit), fitted(expected))
  expect_close(tidy(fit)$std.error, summary(expected)$coefficients[1:2, 2])
  expect_close(unlist(glance(fit)[3:5]), c(8, sigma(expected), summary(expected)$r.squared))
  integral <- drop(cv$values %*% (10 * cv$w * coef(fit)$estimate))
  expect_close(integral + study$x %*% tidy(fit)$estimate, fitted(expected))
})

test_that("new subjects are matched, filled and smoothed as in the fit", {
  study <- example_study(4)
  study$curve[sample(3600, 300)] <- NA
  rownames(study$curve) <- rownames(study$other) <- study$data$IID <- paste0("p", 1:80)
  colnames(study$curve) <- paste0("t", 1:45)
  fit <- flm_fit(y ~ age, study$data, study$curve, "fpcr", rev(study$grid), study$other, smooth = 4)
  expect_close(sum(residuals(fit)^2), fit$sigma^2 * (80 - fit$edf))

  newdata <- study$data[c(9, 3, 5, 7), c("IID", "age")]
  newdata$age[3] <- NA
  predicted <- quietly(predict(fit, newdata, study$curve[-7, sample(45)], study$other[80:1, ]))
  expect_equal(predicted, c(fitted(fit)[c(9, 3)], NA, NA))
  expect_identical(predict(fit), fitted(fit))
  expect_error(predict(fit, newdata, study$curve), "adjust", class = "genokern_error")
  expect_error(predict(fit, newdata, study$curve[, -1], study$other), "45 columns")
  expect_error(predict(fit, curve = study$curve, adjust = study$other), "newdata")
})

test_that("zero-mean and flat curves give the identified part of the function", {
  study <- example_study(5)
  w <- ref_flm_weights(1:45)
  level <- drop(study$curve %*% w)
  for (method in c("pfr", "fpcr")) {
    fit <- flm_fit(y ~ 1, study$data, study$curve - level, method)
    expect_close(sum(w * coef(fit)$estimate), 0)
    fit <- flm_fit(y ~ 1, study$data, outer(level, rep(1, 45)), method)
    expect_close(as.matrix(coef(fit)[5:6]), rep(confint(lm(y ~ level, study$data))[2, ], each = 45))
    expect_equal(predict(fit, curve = matrix(level[1], 1, 45)), fitted(fit)[1])
  }
})

test_that("fits print, plot, and carry a format version", {
  study <- example_study(6)
  fit <- flm_fit(y ~ age, study$data, study$curve, adjust = list(rcst = study$other))
  expect_output(print(fit), "of y by PFR, on 80 subjects")
  expect_output(print(summary(fit)), "rcst")
  expect_equal(ggplot2::layer_data(plot(fit, level = 0.5), 1)$ymax, coef(fit, 0.5)$conf.high)
  fit$format <- 2L
  expect_error(predict(fit), class = "genokern_error_version")
  fit$format <- NULL
  expect_error(predict(fit), "damaged", class = "genokern_error_argument")
})

test_that("a fit saved in format 1 still predicts", {
  saved <- readRDS(test_path("fixtures", "flm-format-1.rds"))
  expect_equal(predict(saved$fit, saved$data, saved$curve, saved$other), saved$fit$fitted.values)
  expect_identical(dim(coef(saved$fit)), c(12L, 6L))
})

test_that("a fit counts its subjects, and predicts nothing for no rows", {
  study <- example_study(1)
  fit <- flm_fit(y ~ age, study$data, study$curve)
  expect_identical(nobs(fit), 80L)
  expect_identical(predict(fit, study$data[0, ], study$curve), numeric())
})
