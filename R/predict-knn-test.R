#' Test the genetic and the non-linear components
#'
#' Score tests of whether the genetic terms together explain any variance, and whether the terms of
#' degree 2 and above explain any beyond the linear ones. Groups and sibships are in both nulls.
#'
#' Each test adds the sum of its terms, scaled alike, to a null model fitted by REML on the whole
#' sample, whatever the fit's own method. The kernel's diagonal is projected out, so that skewed
#' errors do not inflate the test. The kernels must fit in memory: about 56 bytes for each of the
#' \eqn{n^2} pairs at the defaults.
#'
#' @inheritParams cross_validate
#' @return A data frame with a row for each `Test` (`"genetic"`, and `"nonlinear"` if the fit has
#'   such terms), giving the score `Statistic`, its `P.value`, and `Log10P`, which is
#'   \eqn{-\log_{10} p}. The p-value is `NA` if the null model's terms determine the tested ones.
#' @examples
#' genotypes <- matrix(rbinom(300 * 12, 2, 0.3), 300)
#' people <- data.frame(y = (rowSums(genotypes[, 1:6]) - 3.6)^2 / 6 + rnorm(300))
#' knn_test(knn_fit(y ~ 1, people, genotypes))
#' @export
knn_test <- function(fit, threads = NULL) {
  fit <- current_fit(fit)
  threads <- resolve_threads(threads)
  linear <- rowSums(fit$model$powers) == 1
  grouped <- is_group_term(fit$model)
  tests <- list(genetic = test_terms(fit, !grouped, grouped, threads))
  if (!all(linear)) tests$nonlinear <- test_terms(fit, !linear, linear, threads)
  ln_p <- vapply(tests, `[[`, 0, "ln_p", USE.NAMES = FALSE)
  data.frame(Test = names(tests), Statistic = vapply(tests, `[[`, 0, "statistic"),
             P.value = exp(ln_p), Log10P = -ln_p / log(10), row.names = NULL)
}

# Tests the sum of the `tested` terms, given the `null` terms; both are logical.
test_terms <- function(fit, tested, null, threads, call = caller_env()) {
  ols <- model_least_squares(fit$model)
  kernels <- cbind(ifelse(tested & fit$sizes > 0, 1 / fit$sizes, 0),
                   diag(length(fit$sizes))[, null, drop = FALSE])
  arguments <- list(network = weighted_network(mix_kernels(term_network(fit), kernels), fit$model),
                    data = ols$data, control = scaled_control(fit$model, ols),
                    footprint = footprint(fit$model, call), threads = threads)
  run_job(.Call(wrap__score_test, arguments), "Testing", call)
}
