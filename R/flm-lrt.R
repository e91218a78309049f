#' Test a functional predictor
#'
#' Likelihood-ratio tests in the functional linear model
#' \eqn{y_i = x_i'\beta + \int W_i(s) \gamma(s) ds + e_i}, with normal errors: does the curve
#' \eqn{W} matter at all, and does its shape matter beyond its mean?
#'
#' * `"pfr"`, penalised functional regression, lets \eqn{\gamma} be a constant plus a random walk
#'   over cubic B-splines. Form is tested by the restricted likelihood ratio and inclusion by the
#'   ordinary one, each against its exact null as in [varcomp_lrt()]. Curves in `adjust` are fitted
#'   under the null and whitened out, which makes the test approximate.
#' * `"fpcr"`, functional principal components regression, regresses on the curves' means and the
#'   leading components of their shapes. The p-value is that of the exact F test.
#'
#' Integrals use the trapezoid rule. Gaps in a curve are filled linearly, and with a constant
#' beyond its ends; a subject with no values at all is left out.
#'
#' Subjects are matched by ID when a curve has row names and `data` has IDs, else by position.
#' Principal components need at most 1,000 subjects or at most 1,000 grid points.
#'
#' @param formula The trait and its scalar covariates, like `y ~ age + sex`.
#' @param data A data frame with a row for each subject.
#' @param curve A numeric matrix with a row for each subject and a column for each grid point, or
#'   a data frame of the same, which may also have a column `IID` or `id`.
#' @param test `"inclusion"` tests \eqn{\gamma(s) = 0}; `"form"` tests that it is constant.
#' @param method `"pfr"` or `"fpcr"`.
#' @param grid Where the columns of `curve` were measured, in any order. By default they are
#'   evenly spaced from 0 to 1.
#' @param adjust Another curve that stays in the model, or a list of up to 10.
#' @param adjust_grid The grid of `adjust`, or a list of one for each curve. By default a curve
#'   with as many columns as `curve` shares `grid`, and any other is evenly spaced.
#' @param smooth Whether to replace every curve by its leading principal components: `TRUE` keeps
#'   those that stand above white noise, a whole number keeps so many, and a number below 1 keeps
#'   that share of the variance.
#' @param id The column of `data` that holds the IDs. By default `IID` or `id`, else row names.
#' @param control A list of numerical settings:
#'   * `basis_size` (30): the B-splines of `"pfr"`, from 4 to 200, and at most 1,000 over all
#'     curves.
#'   * `components` (5): the components of `"fpcr"`, or their share of the variance if below 1.
#'   * `draws`, `precision` and `max_draws`, for `flm_lrt()` alone: see [varcomp_lrt()].
#' @param threads The number of threads. The default is `getOption("genokern.threads")`, or else
#'   every core.
#' @return A data frame of one row: `Test`, `Method`, `Statistic` (twice the log likelihood ratio),
#'   `P.value`, its Monte Carlo standard error `MC.Error`, the `Draws` behind it, the F test's
#'   numerator degrees of freedom `DF`, and the number of subjects `N`.
#' @references Swihart, Goldsmith and Crainiceanu (2014). Restricted likelihood ratio tests for
#'   functional effects in the functional linear model.
#' @seealso [flm_fit()], and `vignette("functional", package = "genokern")`.
#' @examples
#' set.seed(1)
#' s <- seq(0, 1, length.out = 40)
#' curve <- t(replicate(100, cumsum(rnorm(40))))
#' data <- data.frame(age = rnorm(100), y = drop(curve %*% sin(2 * pi * s)) / 40 + rnorm(100))
#'
#' flm_lrt(y ~ age, data, curve)
#' flm_lrt(y ~ age, data, curve, test = "form", method = "fpcr")
#' @export
flm_lrt <- function(formula, data, curve, test = "inclusion", method = "pfr", grid = NULL,
                    adjust = NULL, adjust_grid = NULL, smooth = FALSE, id = NULL,
                    control = list(), threads = NULL) {
  check_choice(test, c("inclusion", "form"))
  control <- check_control(control, c(basis_defaults, effort_defaults))
  effort <- checked_effort(control)
  curves <- checked_curves(curve, grid, adjust, adjust_grid)
  problem <- flm_problem(formula, data, curves, method, smooth, id, control)
  job <- c(problem, effort, test = test, threads = resolve_threads(threads))
  if (method == "pfr") {
    result <- run_job(.Call(wrap__flm_pfr_test, c(job, seed = draw_seed())), "Testing")
    result$df <- NA_integer_
  } else {
    result <- run_job(.Call(wrap__flm_fpcr_test, job), "Testing")
    result$p <- stats::pf(result$f, result$df[1], result$df[2], lower.tail = FALSE)
    result[c("error", "draws")] <- 0
  }
  list2DF(c(list(Test = test, Method = method), lrt_columns(result),
            list(DF = result$df[1], N = length(problem$y))))
}
