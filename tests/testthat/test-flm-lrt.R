test_that("the four tests match the dense reference, with gaps and another curve", {
  for (seed in 1:6) {
    study <- example_study(seed, n = c(40, 80, 1100)[seed %% 3 + 1])
    study$curve[sample(length(study$curve), 200)] <- NA
    cv <- ref_flm_curves(study$curve, study$grid)
    for (other in list(NULL, study$other)) {
      expected <- ref_four_tests(study$data$y, cv, study$x,
                                 if (!is.null(other)) ref_flm_curves(other, study$grid))
      result <- four_tests(y ~ age, study$data, study$curve, grid = study$grid, adjust = other)
      expect_close(result$Statistic, expected[, "stat"])
      expect_close(log(result$P.value[3:4]), log(expected[3:4, "p"]))
    }
  }
})

test_that("the four tests match the reference on tract profiles", {
  dti <- readRDS(real_data("dti.rds"))
  data <- data.frame(dti[c("pasat", "sex")])
  x <- model.matrix(~ sex, data)
  for (pair in list(dti[c("cca", "rcst")], dti[c("rcst", "cca")], dti["cca"], dti["rcst"])) {
    other <- if (length(pair) == 2) pair[[2]]
    expected <- ref_four_tests(data$pasat, ref_flm_curves(pair[[1]]), x,
                               if (!is.null(other)) ref_flm_curves(other))
    expect_close(four_tests(pasat ~ sex, data, pair[[1]], adjust = other)$Statistic, expected[, 1])
  }
})

test_that("simulated p-values agree with the reference's", {
  for (seed in 1:4) {
    study <- example_study(seed, effect = -1)
    expected <- ref_four_tests(study$data$y, ref_flm_curves(study$curve, study$grid), study$x,
                               nsim = 20000)[1:2, "p"]
    result <- four_tests(y ~ age, study$data, study$curve, grid = study$grid)[1:2, ]
    error <- sqrt(result$MC.Error^2 + expected * (1 - expected) / 20000)
    expect_true(all(abs(result$P.value - expected) <= 4 * error))
  }
})

test_that("reversing or shuffling the grid and rescaling anything changes nothing", {
  study <- example_study(1)
  run <- function(change = identity, grid = study$grid, formula = y ~ age, ...) {
    set.seed(1)
    result <- four_tests(formula, study$data, change(study$curve), grid = grid,
                         adjust = change(study$other), ...)
    c(result$Statistic, log(result$P.value))
  }
  expected <- run()
  shuffle <- sample(45)
  expect_close(run(grid = -study$grid), expected)
  expect_close(run(function(x) x[, shuffle], study$grid[shuffle] / 1000), expected)
  expect_close(run(function(x) x * 1e-170), expected)
  expect_close(run(function(x) (1e4 - x) * 1e170), expected)
  expect_close(run(formula = I(1e6 + y * 100) ~ age), expected)
  expect_close(run(grid = -study$grid, smooth = TRUE), run(smooth = TRUE))
})

test_that("results follow the seed, whatever the threads", {
  study <- example_study(2)
  run <- function(threads) {
    withr::with_seed(5, four_tests(y ~ age, study$data, study$curve, threads = threads))
  }
  expect_identical(run(1), run(2))
})

test_that("a zero statistic has p = 1", {
  study <- example_study(3)
  study$data$y <- resid(lm(rnorm(80) ~ study$curve + study$x)) + study$data$age
  result <- flm_lrt(y ~ age, study$data, study$curve, "form")
  expect_identical(c(result$Statistic, result$P.value, result$MC.Error), c(0, 1, 0))
})

test_that("subjects are matched by ID, and incomplete ones left out", {
  study <- example_study(4)
  expected <- four_tests(y ~ age, study$data[-(1:4), ], study$curve[-(1:4), ],
                         adjust = study$other[-(1:4), ])
  rownames(study$curve) <- rownames(study$other) <- study$data$subject <- paste0("p", 1:80)
  study$data$age[1] <- NA
  study$curve[2, ] <- NA
  result <- quietly(four_tests(y ~ age, study$data, study$curve[sample(c(1:2, 4:80)), ],
                               adjust = study$other[sample(c(1:3, 5:80)), ], id = "subject"))
  expect_close(result$Statistic, expected$Statistic)
  expect_identical(result$N, rep(76L, 4))

  # With no IDs in the data, the curves are still matched to each other.
  data <- data.frame(study$data[-(1:4), c("y", "age")], row.names = NULL)
  result <- four_tests(y ~ age, data, study$curve[-(1:4), ], adjust = study$other[80:5, ])
  expect_close(result$Statistic, expected$Statistic)
})

test_that("zero-mean and low-rank curves work", {
  study <- example_study(5)
  zero_mean <- study$curve - drop(study$curve %*% ref_flm_weights(study$grid))
  for (curve in list(zero_mean, example_curves(80, study$grid, rank = 3, noise = 0))) {
    expected <- ref_four_tests(study$data$y, ref_flm_curves(curve, study$grid), study$x)
    result <- four_tests(y ~ age, study$data, curve, grid = study$grid)
    expect_close(result$Statistic, expected[, "stat"])
  }
  expect_identical(result$DF, c(NA, NA, 3L, 2L))
})

test_that("flat curves are tested as a scalar, and have no form", {
  study <- example_study(6)
  level <- study$data$y + rnorm(80, sd = 3)
  flat <- outer(level, rep(1, 10))
  expected <- summary(lm(y ~ age + level, study$data))$coefficients["level", 4]
  expect_equal(flm_lrt(y ~ age, study$data, flat, method = "fpcr")$P.value / expected, 1)
  result <- flm_lrt(y ~ age, study$data, flat)
  expect_close(result$P.value, expected, 4 * result$MC.Error)
  for (method in c("pfr", "fpcr")) {
    expect_error(flm_lrt(y ~ age, study$data, flat, "form", method), "nothing to test")
  }
})

test_that("fewer subjects than basis functions work or are told what to do", {
  study <- example_study(7, n = 20)
  expect_error(flm_lrt(y ~ age, study$data, study$curve), "basis_size", class = "genokern_error")
  expect_close(
    flm_lrt(y ~ age, study$data, study$curve, control = list(basis_size = 10))$Statistic,
    ref_pfr_test(study$data$y, ref_flm_curves(study$curve), "inclusion", study$x, kb = 10)[[1]]
  )

  z <- ref_pfr_design(cv <- ref_flm_curves(study$curve))
  contrasts <- qr.Q(qr(cbind(study$x, cv$level)), complete = TRUE)[, -(1:3)]
  r <- crossprod(contrasts, study$data$y)
  likelihood <- function(log_ratio) {
    v <- diag(17) + exp(log_ratio) * tcrossprod(crossprod(contrasts, z))
    -17 * log(sum(r * solve(v, r))) - determinant(v)$modulus[1]
  }
  expected <- optimize(likelihood, c(-5, 10), maximum = TRUE, tol = 1e-8)$objective
  expect_close(flm_lrt(y ~ age, study$data, study$curve, "form")$Statistic,
               expected - likelihood(-Inf))
  expect_error(flm_lrt(y ~ age, study$data[1:7, ], study$curve[1:7, ], method = "fpcr"), "Too few")
})

test_that("smoothing and shares of variance keep the components that they should", {
  study <- example_study(8)
  noisy <- example_curves(80, 1:45, rank = 3, noise = 0.3)
  cv <- ref_flm_curves(noisy)
  e <- svd(sweep(cv$values, 2, sqrt(cv$w), `*`))
  smoothed <- function(k) four_tests(y ~ age, study$data, tcrossprod(e$u[, 1:k]) %*% cv$values)
  run <- function(...) four_tests(y ~ age, study$data, noisy, ...)
  expect_close(run(smooth = 6)$Statistic, smoothed(6)$Statistic)
  expect_close(run(smooth = TRUE)$Statistic, smoothed(3)$Statistic)
  k <- which(cumsum(e$d^2) >= 0.97 * sum(e$d^2))[1]
  expect_close(run(smooth = 0.97)$Statistic, smoothed(k)$Statistic)
  expect_identical(run(control = list(components = 0.9))$DF[4],
                   ncol(ref_flm_scores(cv, pve = 0.9)))
})

test_that("the order of several adjusting curves does not matter", {
  study <- example_study(9)
  third <- example_curves(80, 1:20)
  study$data$y <- study$data$y + 2 * (third[, 3] - third[, 15])
  run <- function(adjust) {
    four_tests(y ~ age, study$data, study$curve, grid = study$grid, adjust = adjust)$Statistic
  }
  expect_close(run(list(study$other, third)), run(list(third, study$other)), 1e-4)
})

test_that("bad input is refused by name", {
  study <- example_study(10)
  refused <- function(message, curve = study$curve, ..., formula = y ~ age) {
    expect_error(flm_lrt(formula, study$data, curve, ...), message, class = "genokern_error")
  }
  refused("numeric matrix", 1:80)
  refused("rows", study$curve[-1, ])
  refused("two grid points", study$curve[, 1, drop = FALSE])
  refused("infinite", replace(study$curve, 1, Inf))
  refused("no values", study$curve * NA)
  refused("same curve", matrix(0.1, 80, 5))
  refused("distinct", grid = rep(1, 45))
  refused("intercept", formula = y ~ 0 + age)
  refused("numeric column", formula = factor(y > 0) ~ age)
  refused("numeric column", formula = y > 0 ~ age)
  refused("constant", formula = I(0 * y + 3) ~ age)
  refused("nothing to test", adjust = study$curve, method = "fpcr")
  refused("smooth", smooth = 2.5)
  refused("control", control = list(nsim = 10))
  refused("adjust_grid", adjust = study$other, adjust_grid = list(1, 2))
})

test_that("IDs are never passed over, or taken for points of the curve", {
  study <- example_study(1)
  statistic <- function(...) flm_lrt(y ~ age, ..., method = "fpcr")$Statistic
  expected <- statistic(study$data, study$curve)
  named <- study$curve
  rownames(named) <- 1:80
  expect_error(statistic(study$data[80:1, ], named), "row names", class = "genokern_error_samples")
  sorted <- list2DF(as.list(cbind(study$data, subject = 1:80)[80:1, ]))
  expect_error(statistic(sorted, named), "subject", class = "genokern_error_samples")
  expect_equal(statistic(sorted, named, id = "subject"), expected)
  expect_equal(statistic(sorted, data.frame(id = 1:80, study$curve), id = "subject"), expected)
})
