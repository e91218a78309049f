# The null model, the sieve and functional predictors, for bench/time-interfaces.R.

# The sieve's inputs are its covariates.
time_regression <- function(n, covariates) {
  x <- matrix(rnorm(n * (covariates - 1)), n)
  rbind(time_null(x), time_sieve(n, if (covariates > 3) 8 else 3), time_functional(x))
}

time_null <- function(x) {
  data <- data.frame(x = I(x), y = rlnorm(nrow(x)))
  skat_null <- function(data, clock) {
    clock(function() SKAT::SKAT_Null_Model(y ~ x, data, out_type = "C"))
  }
  fit <- function(robust) function() null_fit(y ~ x, data, robust = robust)
  time_plain(nrow(x), list(null_fit = fit(TRUE), `null_fit, robust = FALSE` = fit(FALSE)),
             c(`null_fit, robust = FALSE` = in_peer_r(skat_null, data, milliseconds)))
}

time_sieve <- function(n, inputs) {
  x <- matrix(rnorm(n * inputs), n)
  data <- data.frame(x, y = tanh(x[, 1] - x[, 2]) + cos(x[, 3]) + rnorm(n, sd = 0.5))
  fit <- sieve_fit(y ~ ., data)
  three_starts <- function() {
    replicate(3, nnet::nnet(y ~ ., data, size = fit$settings$units, linout = TRUE, maxit = 1000,
                            trace = FALSE))
  }
  label <- paste0("%s, ", inputs, " inputs")
  analyses <- list(sieve_fit = function() sieve_fit(y ~ ., data),
                   sieve_test = function() sieve_test(fit, "X1"))
  time_plain(n, labelled(analyses, label),
             labelled(c(sieve_fit = milliseconds(three_starts)), label))
}

time_functional <- function(x) {
  n <- nrow(x)
  grid <- seq(0, 1, length.out = 60)
  curve <- t(replicate(n, cumsum(rnorm(60))))
  data <- data.frame(x = I(x), clinic = factor(sample(25, n, TRUE)),
                     y = drop(curve %*% sin(5 * grid)) / 60 / sqrt(n) * 3 + rnorm(n))
  design <- model.matrix(~ x, data)
  z <- model.matrix(~ 0 + clinic, data)
  on_grid <- c(data, list(curve = curve / 60, place = matrix(grid, n, 60, byrow = TRUE)))
  time_plain(n, list(
    flm_fit = function() flm_fit(y ~ x, data, curve),
    flm_lrt = function() flm_lrt(y ~ x, data, curve),
    varcomp_lrt = function() varcomp_lrt(y ~ x, data, data$clinic),
    varcomp_lrt_draws = function() varcomp_lrt_draws(design, z)
  ), vapply(list(
    flm_fit = function() {
      mgcv::gam(y ~ x + s(place, by = curve, bs = "ps", k = 30), data = on_grid, method = "REML")
    },
    varcomp_lrt = function() RLRsim::exactRLRT(nlme::lme(y ~ x, data, ~ 1 | clinic)),
    varcomp_lrt_draws = function() RLRsim::RLRTSim(design, z, sqrt.Sigma = diag(25))
  ), milliseconds, 0))
}
