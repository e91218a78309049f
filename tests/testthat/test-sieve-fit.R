two_inputs <- function(n = 200) {
  data <- data.frame(a = runif(n, -2, 2), b = rbinom(n, 2, 0.4))
  data$y <- sin(2 * data$a) * data$b + rnorm(n, sd = 0.3)
  data
}

seeded_fit <- function(...) withr::with_seed(1, quietly(sieve_fit(...)))

test_that("the fit is a stationary point of the penalised loss, with the right edf", {
  withr::local_seed(1)
  data <- two_inputs(301)
  fit <- sieve_fit(y ~ a + b, data, output_bound = Inf,
                   control = list(tolerance = 1e-14, iterations = 1e5))
  state <- ref_sieve_state(fit, data[c("a", "b")], data$y)

  expect_true(fit$converged)
  expect_lt(max(abs(state$gradient)), 1e-4)
  expect_equal(fit$edf, state$edf, tolerance = 1e-6)
  expect_equal(fitted(fit), ref_network(coef(fit, scale = "data"), cbind(data$a, data$b)))
})

many_inputs <- function(n, inputs) {
  x <- matrix(rnorm(n * inputs), n)
  data.frame(x = I(x), y = x[, 1] * x[, 2] + x[, 3] + rnorm(n, sd = 0.5))
}

test_that("a large network reaches a stationary point, within bounds and on any threads", {
  withr::local_seed(13)
  data <- many_inputs(300, 6)
  control <- list(tolerance = 1e-14, iterations = 1e5)
  fit <- seeded_fit(y ~ x, data, output_bound = Inf, control = control, threads = 1)
  state <- ref_sieve_state(fit, data$x, data$y)
  expect_lt(max(abs(state$gradient)), 1e-4)
  expect_equal(fit$edf, state$edf, tolerance = 1e-6)
  expect_identical(
    seeded_fit(y ~ x, data, output_bound = Inf, control = control, threads = 2)$network,
    fit$network
  )

  bounded <- seeded_fit(y ~ x, data, output_bound = 8, hidden_bound = 3)$network
  expect_lte(sum(abs(bounded$output)), 8)
  expect_lte(max(colSums(abs(bounded$hidden))), 3)
})

test_that("units and origins do not change a large network's fit", {
  withr::local_seed(14)
  for (sample in 1:4) {
    data <- many_inputs(1000, 10)
    moved <- data.frame(x = I(-7 * (data$x + 100)), y = 3 * (data$y - 5))
    expect_equal(fitted(seeded_fit(y ~ x, moved)) / 3 + 5, fitted(seeded_fit(y ~ x, data)),
                 tolerance = 1e-6)
  }
})

test_that("a chance rise in a large network's deviance does not leave it overfitted", {
  # With this seed the deviance rises by more than a small network's patience.
  withr::local_seed(84)
  x <- matrix(rnorm(20000), 2000)
  truth <- drop(x %*% (1:10)) / 20
  data <- data.frame(x = I(x), y = truth + rnorm(2000))
  expect_lt(mean((fitted(sieve_fit(y ~ x, data)) - truth)^2), 0.03)
})

test_that("the chosen decay has more evidence than decays ten times smaller or larger", {
  withr::local_seed(2)
  data <- sieve_sample(sieve_truth$tri, 200)
  deviance <- function(decay) {
    fit <- sieve_fit(y ~ x, data, control = list(decay = decay))
    ref_sieve_state(fit, data$x, data$y)$deviance
  }
  chosen <- sieve_fit(y ~ x, data)$decay
  expect_lt(deviance(chosen), min(deviance(chosen / 10), deviance(chosen * 10)))
})

test_that("the error is near a smoothing spline's, and vanishes without noise", {
  withr::local_seed(3)
  for (truth in sieve_truth) {
    errors <- rowMeans(replicate(10, {
      data <- sieve_sample(truth, 500)
      spline <- predict(smooth.spline(data$x, data$y), data$x)$y
      colMeans((cbind(fitted(sieve_fit(y ~ x, data)), spline) - data$truth)^2)
    }))
    expect_lt(errors[[1]] / errors[[2]], 1.25)
  }
  exact <- sieve_sample(sieve_truth$nn, 200, sd = 0)
  expect_lt(max(abs(residuals(sieve_fit(y ~ x, exact)))), 1e-4)
})

test_that("units, origins and allele coding do not change the fit", {
  withr::local_seed(4)
  data <- two_inputs()
  fit <- seeded_fit(y ~ a + b, data)
  for (unit in c(1e-200, -7, 1e200)) {
    moved <- data.frame(a = unit * (data$a + 100), b = 2 - data$b, y = unit * (data$y - 5))
    expect_equal(fitted(seeded_fit(y ~ a + b, moved)) / unit + 5, fitted(fit), tolerance = 1e-6)
  }
})

test_that("the seed fixes the fit at any thread count", {
  withr::local_seed(5)
  data <- sieve_sample(sieve_truth$tri, 9000)
  fit <- function(threads) seeded_fit(y ~ x, data, units = 3, threads = threads)$network
  expect_identical(fit(1), fit(2))
  expect_false(identical(sieve_fit(y ~ x, data, units = 3)$network, fit(1)))
})

test_that("units and the output bound grow at the published rates", {
  withr::local_seed(6)
  data <- sieve_sample(sieve_truth$nn, 256)
  sizes <- function(...) unname(unlist(sieve_fit(...)$settings[c("units", "output_bound")]))
  expect_equal(sizes(y ~ x, data), c(4, 40))
  expect_equal(sizes(y ~ x, data, growth = "normality"), c(2, 10 * 256^0.1))
  expect_equal(sizes(y ~ x, data[-1, ], growth = "normality")[1], 1)
})

test_that("both methods keep within the bounds", {
  withr::local_seed(7)
  data <- two_inputs()
  for (method in c("evidence", "subgradient")) {
    for (bounds in list(c(2, Inf), c(Inf, 1.5), c(3, 3), c(1e-9, 1e-9))) {
      network <- seeded_fit(y ~ a + b, data, method, output_bound = bounds[1],
                            hidden_bound = bounds[2], control = list(iterations = 300))$network
      expect_lte(sum(abs(network$output)), bounds[1])
      expect_lte(max(colSums(abs(network$hidden))), bounds[2])
    }
  }
})

test_that("a bounded fit meets the conditions for a constrained optimum", {
  withr::local_seed(8)
  data <- two_inputs()
  fit <- sieve_fit(y ~ a + b, data, output_bound = 4, hidden_bound = 3,
                   control = list(decay = 0.01, tolerance = 1e-13, iterations = 1e5))
  weights <- tidy(fit)
  gradient <- ref_sieve_state(fit, data[c("a", "b")], data$y)$gradient
  ball <- ifelse(weights$layer == "output", 0, weights$unit)
  # In each ball, no corner lies further downhill than the weights do.
  gap <- tapply(gradient * weights$estimate, ball, sum) +
    c(4, rep(3, 4)) * tapply(abs(gradient), ball, max)

  expect_equal(sum(abs(fit$network$output)), 4)
  expect_lt(max(gap), 0.01)
})

test_that("the subgradient method takes the published steps", {
  withr::local_seed(9)
  data <- sieve_sample(sieve_truth$nd, 60)
  loss <- function(weights) sum((data$y - ref_network(weights, data$x))^2)
  for (bound in c(3, 100)) {
    after <- function(...) {
      coef(seeded_fit(y ~ x, data, "subgradient", output_bound = bound,
                      control = list(starts = 1, standardise = FALSE, ...)))
    }
    start <- after(iterations = 1, step = 1e-10)
    step <- function(weights, k) ref_subgradient_step(weights, data$x, data$y, k, 2, bound)
    path <- Reduce(step, 0:39, start, accumulate = TRUE)
    allowed <- Filter(function(weights) sum(abs(weights[1:3])) <= bound, path)

    best <- allowed[[which.min(vapply(allowed, loss, 0))]]
    expect_equal(after(iterations = 40), best, tolerance = 1e-6)
    expect_lt(loss(best), loss(start))
  }
})

test_that("a fit that stops early, or diverges, says so", {
  withr::local_seed(10)
  data <- two_inputs()
  expect_message(fit <- sieve_fit(y ~ a + b, data, control = list(iterations = 1, tolerance = 0)),
                 "not converged")
  expect_false(fit$converged)
  wild <- seeded_fit(y ~ a + b, data, "subgradient", control = list(step = 1e6, iterations = 200))
  expect_false(wild$converged)
  expect_false(seeded_fit(I(y * 1e200) ~ a, data, control = list(standardise = FALSE))$converged)
})

test_that("missing values, constants and unused levels are handled as in lm()", {
  withr::local_seed(11)
  data <- two_inputs()
  data$group <- factor(rep(c("u", "v"), 100), c("u", "v", "unused"))
  messy <- rbind(data, data[1:2, ])
  messy$a[201] <- messy$y[202] <- NA
  messy$constant <- 3
  messy$site <- "one"
  clean <- seeded_fit(y ~ a + b + group, data)

  expect_identical(seeded_fit(y ~ ., messy)$network, clean$network)
  expect_identical(seeded_fit(y ~ 0 + a + b + group, data)$network, clean$network)
  expect_message(sieve_fit(y ~ a, messy), "2 rows with missing")
  expect_message(sieve_fit(y ~ a + constant, messy[1:50, ]), "constant")
  expect_equal(fitted(seeded_fit(constant ~ b, messy)), rep(3, 202))
})

test_that("unusable data and arguments get classed errors", {
  withr::local_seed(12)
  data <- two_inputs(30)
  refuses <- function(cause, pattern, ...) {
    expect_error(seeded_fit(...), pattern, class = paste0("genokern_error_", cause))
  }
  refuses("data", "too few", y ~ a, data[1:3, ])
  refuses("data", "too few", y ~ matrix(rnorm(30 * 40), 30), data)
  refuses("data", "no input", y ~ 1, data)
  refuses("data", "no input", y ~ I(0 * a), data)
  refuses("data", "numeric", factor(b) ~ a, data)
  refuses("data", "numeric", cbind(y, b) ~ a, data)
  refuses("data", "infinite", y ~ I(a / 0), data)
  refuses("size", "2000 weights", y ~ a, data, units = 1e9)
  refuses("argument", "output_bound", y ~ a, data, output_bound = 0)
  refuses("argument", "hidden_bound", y ~ a, data, hidden_bound = c(1, 2))
  refuses("argument", "starts", y ~ a, data, control = list(starts = 0))
  refuses("argument", "control", y ~ a, data, control = list(step = 1))
})
