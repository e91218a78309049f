#' Fit a neural-network sieve regression
#'
#' Fits a smooth function of one or more inputs with one hidden layer of sigmoid units,
#' \deqn{f(x) = a_0 + \sum_{j=1}^r a_j \sigma(b_j + w_j'x).}
#' The number of units and the bound on the output weights grow with the sample size, and the
#' smoothness is chosen from the data, so there is nothing to tune.
#'
#' @section Methods:
#' `"evidence"` minimises the residual sum of squares plus a weight decay by Levenberg-Marquardt
#' steps that respect the bounds. It picks the decay with the greatest marginal likelihood.
#'
#' `"subgradient"` is the method of Shen (2019, section 4.6.2): unpenalised least squares by a
#' fixed number of gradient steps, in which output weights beyond their bound step back along
#' its subgradient. It returns the best step within the bounds. It is much slower.
#'
#' Both start from random weights, so call [set.seed()] first for a repeatable fit. The number of
#' threads does not change the result.
#'
#' @section Growth rates:
#' | `growth` | Units | `output_bound` |
#' |---|---|---|
#' | `"consistency"` | \eqn{n^{1/4}} | \eqn{10 n^{1/4}} |
#' | `"normality"` | \eqn{n^{1/8}} | \eqn{10 n^{1/10}} |
#'
#' Units are rounded down. With `"consistency"` there are at least two for each input column,
#' as far as 300 weights allow. A network with \eqn{d} input columns and \eqn{r} units has
#' \eqn{r (d + 2) + 1} weights, and may have at most 2,000.
#'
#' @section Control:
#' * `starts`: the number of random starts, 3 by default.
#' * `standardise`: whether the network works on inputs and a response with mean 0 and standard
#'   deviation 1, so that their units do not matter. The bounds apply on the network's scale.
#' * `iterations`: the most steps once the decay is chosen (1,000), or the number of subgradient
#'   steps (20,000).
#' * `tolerance`: the fit has converged when the last step (default `1e-6`), or the last tenth of
#'   the subgradient steps (`1e-3`), changed the loss by less than this share.
#' * `decay`: a fixed weight decay for `"evidence"`.
#' * `step`, `diminishing`: subgradient step `k` has the length `step / log(e + k)`, or `step`
#'   if `diminishing` is `FALSE`. By default `step` is 0.1.
#'
#' @param formula A formula like `y ~ age + sex`, with a numeric response. The network finds
#'   curves and interactions itself, and always has an intercept. Inputs may be factors, or
#'   matrices such as genotypes.
#' @param data A data frame. As in [lm()], rows with missing values are left out, and so are
#'   inputs that are constant or linear combinations of others.
#' @param method `"evidence"` or `"subgradient"`; see Methods.
#' @param growth `"consistency"` or `"normality"`; see Growth rates.
#' @param units The number of hidden units. The default follows `growth`.
#' @param output_bound The bound V on \eqn{\sum_{j=0}^r |a_j|}. The default follows `growth`.
#' @param hidden_bound The bound M on each unit's \eqn{|b_j| + \sum_k |w_{jk}|}.
#' @param control A list of numerical settings; see Control.
#' @param threads The number of threads; see [genokern-package].
#' @return An object of class `genokern_sieve`, for [predict()][predict.genokern_sieve],
#'   [plot()][plot.genokern_sieve], [summary()][summary.genokern_sieve] and [sieve_test()].
#'   It is a plain list that can be saved, and holds the rows it was fitted to. Among its parts:
#'   * `network`: the `output` and `hidden` weights, and the `centre` and `scale` of the response
#'     and of each input column;
#'   * `fitted.values` and `residuals`, for the `rows` of `data` that were used;
#'   * `converged`, `decay`, and `edf`, the effective degrees of freedom.
#' @references Shen, X. (2019). *Statistical Analysis for Network-Based Models with Applications
#'   to Genetic Association and Prediction*. PhD thesis, Michigan State University, chapter 4.
#' @examples
#' set.seed(1)
#' people <- data.frame(x = runif(300, -2, 2))
#' people$y <- sin(2 * people$x) + rnorm(300, sd = 0.3)
#' fit <- sieve_fit(y ~ x, people)
#' fit
#' predict(fit, data.frame(x = c(-1, 0, 1)))
#' @export
sieve_fit <- function(formula, data, method = "evidence", growth = "consistency", units = NULL,
                      output_bound = NULL, hidden_bound = Inf, control = list(), threads = NULL) {
  method <- check_choice(method, c("evidence", "subgradient"))
  growth <- check_choice(growth, c("consistency", "normality"))
  control <- sieve_control(control, method)
  threads <- resolve_threads(threads)
  design <- sieve_design(formula, data)
  n <- length(design$y)
  settings <- c(control, list(
    method = method,
    growth = growth,
    units = check_units(units %||% sieve_units(n, ncol(design$x), growth), ncol(design$x)),
    output_bound = check_bound(output_bound %||% sieve_bound(n, growth), "output_bound"),
    hidden_bound = check_bound(hidden_bound, "hidden_bound")
  ))
  arguments <- c(design[c("x", "y")], settings, seed = draw_seed(), threads = threads)
  result <- run_job(.Call(wrap__sieve_fit, arguments), "Fitting the network")
  if (!all(is.finite(result$fitted))) {
    abort("numerical", "The values in {.arg data} are too large to fit: rescale them.")
  }
  if (!result$converged) inform("The fit has not converged: raise {.code control$iterations}.")
  new_sieve(result, design, settings)
}

sieve_format <- 1L
sieve_most_weights <- 2000

new_sieve <- function(result, design, settings) {
  network <- result$network
  columns <- colnames(design$x)
  units <- paste0("unit", seq_len(settings$units))
  names(network$output) <- c("(Intercept)", units)
  network$hidden <- matrix(network$hidden, ncol = length(units),
                           dimnames = list(c("(Bias)", columns), units))
  names(network$centre) <- names(network$scale) <- c(design$trait, columns)
  fit <- list(
    format = sieve_format, network = network, settings = settings,
    fitted.values = result$fitted, residuals = design$y - result$fitted,
    converged = result$converged, iterations = result$iterations, decay = result$decay,
    edf = if (is.nan(result$edf)) NA_real_ else result$edf
  )
  structure(c(fit, design), class = "genokern_sieve")
}

current_sieve <- function(fit, arg = rlang::caller_arg(fit), call = caller_env()) {
  if (!inherits(fit, "genokern_sieve")) {
    abort("argument", "{.arg {arg}} must come from {.fn sieve_fit}.", call)
  }
  with_format_field(fit, sieve_format, arg, call)
}

sieve_units <- function(n, columns, growth, least = 1) {
  # Square roots are exact at perfect powers, where n^(1/4) may fall just short.
  if (growth == "normality") return(floor(sqrt(sqrt(sqrt(n)))))
  max(floor(sqrt(sqrt(n))), min(max(2 * columns, least), 299 %/% (columns + 2)))
}

sieve_bound <- function(n, growth) 10 * n^(if (growth == "normality") 1 / 10 else 1 / 4)

check_units <- function(units, columns, call = caller_env()) {
  units <- check_count(units, call = call)
  if (units * (columns + 2) + 1 > sieve_most_weights) {
    abort("size", c(
      "{units} unit{?s} on {columns} input column{?s} pass the limit of
       {sieve_most_weights} weights.",
      i = "Use fewer inputs, or lower {.arg units}."
    ), call)
  }
  units
}

check_bound <- function(bound, arg, call = caller_env()) {
  if (!is.numeric(bound) || !isTRUE(bound > 0)) {
    abort("argument", "{.arg {arg}} must be one positive number, or {.code Inf}.", call)
  }
  as.double(bound)
}

sieve_control <- function(control, method, call = caller_env()) {
  defaults <- switch(method,
    evidence = list(iterations = 1000, tolerance = 1e-6, decay = NULL),
    subgradient = list(iterations = 20000, tolerance = 1e-3, step = 0.1, diminishing = TRUE)
  )
  control <- check_control(control, c(list(starts = 3, standardise = TRUE), defaults), call)
  check_count(control$starts, max = 10000, call = call)
  check_flag(control$standardise, call = call)
  check_count(control$iterations, call = call)
  check_number(control$tolerance, 0, 1, call = call)
  if (!is.null(control$decay)) check_number(control$decay, 1e-10, 1e10, call = call)
  if (method == "subgradient") {
    check_number(control$step, 1e-10, 1e10, call = call)
    check_flag(control$diminishing, call = call)
  }
  control
}
