#' Fit a functional linear model
#'
#' Estimates the coefficient function \eqn{\gamma} of the model in [flm_lrt()], and that of each
#' curve in `adjust`.
#'
#' With `"pfr"`, REML chooses each function's smoothness, and the standard errors are posterior
#' standard deviations given that choice. With `"fpcr"` they are those of least squares, and ignore
#' what the components leave out. Either way the bands are pointwise: test with [flm_lrt()].
#'
#' The curves are centred, so the intercept is that of a subject with the mean curve. \eqn{\gamma}
#' is per unit of `grid`. Only its part along the directions in which the curves vary can be
#' learned; if all curves have the same mean, the estimate is the one that integrates to zero.
#'
#' @inheritParams flm_lrt
#' @return A `genokern_flm`: a plain list that [saveRDS()] keeps and later releases read. It has
#'   [methods][predict.genokern_flm], and works with [fitted()] and [residuals()].
#' @examples
#' set.seed(1)
#' s <- seq(0, 1, length.out = 40)
#' curve <- t(replicate(100, cumsum(rnorm(40))))
#' data <- data.frame(y = drop(curve %*% sin(2 * pi * s)) / 10 + rnorm(100))
#'
#' fit <- flm_fit(y ~ 1, data, curve)
#' summary(fit)
#' plot(fit)
#' @export
flm_fit <- function(formula, data, curve, method = "pfr", grid = NULL, adjust = NULL,
                    adjust_grid = NULL, smooth = FALSE, id = NULL, control = list()) {
  control <- check_control(control, basis_defaults)
  curves <- checked_curves(curve, grid, adjust, adjust_grid)
  problem <- flm_problem(formula, data, curves, method, smooth, id, control)
  result <- run_job(.Call(wrap__flm_estimate, c(problem, threads = 1L)), "Fitting")
  fit <- list(
    format = flm_format, method = method, trait = problem$design$trait,
    covariates = data.frame(term = colnames(problem$x), estimate = result$estimates,
                            std.error = result$errors),
    curves = Map(fitted_curve, curves, result$curves), sigma = result$sigma, edf = result$edf,
    recipe = problem$design$recipe, id = id, rows = problem$rows
  )
  fit$fitted.values <- flm_values(fit, problem$x, lapply(problem$curves, `[[`, "values"))
  fit$residuals <- problem$y - fit$fitted.values
  structure(fit, class = "genokern_flm")
}

flm_format <- 1L

current_flm <- function(fit, arg = rlang::caller_arg(fit), call = caller_env()) {
  with_format_field(fit, flm_format, arg, call)
}

# Rust integrates over [0, 1]; users read the function per unit of their grid.
fitted_curve <- function(curve, result) {
  width <- diff(range(curve$grid))
  c(curve[c("grid", "order", "columns")], result[c("centre", "loadings", "edf")],
    list(estimate = result$estimate / width, std.error = result$error / width))
}

# `matrices` are the curves of the rows of `x`, sorted along their grids.
flm_values <- function(fit, x, matrices, call = caller_env()) {
  share <- function(curve, values) {
    if (anyNA(values)) {
      job <- list(values = values, grid = curve$grid, threads = 1L)
      values <- run_job(.Call(wrap__flm_fill_gaps, job), "Filling gaps", call)
    }
    values %*% curve$loadings - sum(curve$centre * curve$loadings)
  }
  as.vector(Reduce(`+`, Map(share, fit$curves, matrices), x %*% fit$covariates$estimate))
}
