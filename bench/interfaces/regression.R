# The null model, the sieve and functional predictors, for bench/time-interfaces.R.

time_regression <- function(n) rbind(time_null(n), time_sieve(n), time_functional(n))

time_null <- function(n) {
  data <- data.frame(age = rnorm(n), sex = rbinom(n, 1, 0.5), y = rlnorm(n))
  skat_null <- function(data, clock) {
    clock(function() SKAT::SKAT_Null_Model(y ~ age + sex, data, out_type = "C"))
  }
  fit <- function(robust) function() null_fit(y ~ age + sex, data, robust = robust)
  time_plain(n, list(null_fit = fit(TRUE), `null_fit, robust = FALSE` = fit(FALSE)),
             c(`null_fit, robust = FALSE` = in_peer_r(skat_null, data, milliseconds)))
}

time_sieve <- function(n) {
  x <- matrix(rnorm(n * 8), n)
  data <- data.frame(x, y = tanh(x[, 1] - x[, 2]) + cos(x[, 3]) + rnorm(n, sd = 0.5))
  one <- function(inputs) {
    formula <- reformulate(names(data)[seq_len(inputs)], "y")
    fit <- sieve_fit(formula, data)
    three_starts <- function() {
      replicate(3, nnet::nnet(formula, data, size = fit$settings$units, linout = TRUE,
                              maxit = 1000, trace = FALSE))
    }
    label <- paste0("%s, ", inputs, " inputs")
    analyses <- list(sieve_fit = function() sieve_fit(formula, data),
                     sieve_test = function() sieve_test(fit, "X1"))
    time_plain(n, labelled(analyses, label),
               labelled(c(sieve_fit = milliseconds(three_starts)), label))
  }
  rbind(one(3), one(8))
}

time_functional <- function(n) {
  grid <- seq(0, 1, length.out = 60)
  curve <- t(replicate(n, cumsum(rnorm(60))))
  data <- data.frame(age = rnorm(n), clinic = factor(sample(25, n, TRUE)),
                     y = drop(curve %*% sin(5 * grid)) / 60 / sqrt(n) * 3 + rnorm(n))
  x <- model.matrix(~ age, data)
  z <- model.matrix(~ 0 + clinic, data)
  on_grid <- c(data, list(curve = curve / 60, place = matrix(grid, n, 60, byrow = TRUE)))
  time_plain(n, list(
    flm_fit = function() flm_fit(y ~ age, data, curve),
    flm_lrt = function() flm_lrt(y ~ age, data, curve),
    varcomp_lrt = function() varcomp_lrt(y ~ age, data, data$clinic),
    varcomp_lrt_draws = function() varcomp_lrt_draws(x, z)
  ), vapply(list(
    flm_fit = function() {
      mgcv::gam(y ~ age + s(place, by = curve, bs = "ps", k = 30), data = on_grid, method = "REML")
    },
    varcomp_lrt = function() RLRsim::exactRLRT(nlme::lme(y ~ age, data, ~ 1 | clinic)),
    varcomp_lrt_draws = function() RLRsim::RLRTSim(x, z, sqrt.Sigma = diag(25))
  ), milliseconds, 0))
}
