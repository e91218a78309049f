#' Predict from a sieve regression
#'
#' @param object A fit from [sieve_fit()].
#' @param newdata A data frame of inputs. A factor level that the fit has not seen is an error.
#'   Without it, the fitted values are returned.
#' @inheritParams sieve_fit
#' @param ... Must be empty.
#' @return A numeric vector in the order of `newdata`, `NA` where an input is missing.
#' @examples
#' set.seed(1)
#' fit <- sieve_fit(dist ~ speed, cars)
#' predict(fit, data.frame(speed = c(10, NA, 20)))
#' @export
predict.genokern_sieve <- function(object, newdata = NULL, threads = NULL, ...) {
  object <- current_sieve(object)
  if (...length() > 0) abort("argument", "Only {.arg newdata} and {.arg threads} are supported.")
  if (is.null(newdata)) return(object$fitted.values)
  network_values(object, new_covariates(object$recipe, newdata, colnames(object$x)), threads)
}

network_values <- function(fit, x, threads = NULL, call = caller_env()) {
  arguments <- list(x = x, network = fit$network, threads = resolve_threads(threads, call))
  values <- run_job(.Call(wrap__sieve_predict, arguments), "Predicting", call)
  replace(values, !stats::complete.cases(x), NA)
}

#' Summarise a sieve regression
#'
#' Different weights can give the same function, so single weights mean little: use
#' [plot()][plot.genokern_sieve] to see the effects, and [sieve_test()] to test them.
#'
#' @param object,x A fit from [sieve_fit()].
#' @param scale `"network"` for the weights to which the bounds apply, or `"data"` for the same
#'   function of the inputs and response in their own units.
#' @param ... Unused.
#' @return
#' * `coef()`: a named vector of the output weights, then each unit's bias and weights.
#' * `tidy()`: the same as a data frame of `layer`, `unit`, `term` and `estimate`.
#' * `glance()`: a row with `nobs`, `units`, `edf`, `decay`, `sigma` (the residual standard
#'   deviation), `r.squared` (in-sample), `iterations` and `converged`.
#' * `summary()`: a list of those `statistics`, and the `bounds` beside the weights' sizes.
#' * `nobs()`: the number of rows used.
#' @examples
#' set.seed(1)
#' fit <- sieve_fit(dist ~ speed, cars)
#' summary(fit)
#' glance(fit)
#' coef(fit, scale = "data")
#' @export
summary.genokern_sieve <- function(object, ...) {
  object <- current_sieve(object)
  bounds <- data.frame(
    weights = c("output (V)", "hidden (M)"),
    l1.norm = c(sum(abs(object$network$output)), max(colSums(abs(object$network$hidden)))),
    bound = c(object$settings$output_bound, object$settings$hidden_bound)
  )
  parts <- list(heading = sieve_heading(object), statistics = glance(object), bounds = bounds)
  structure(parts, class = "genokern_sieve_summary")
}

#' @export
print.genokern_sieve_summary <- function(x, ...) {
  writeLines(c(x$heading, ""))
  print(x$statistics[c("edf", "decay", "sigma", "r.squared")], digits = 3, row.names = FALSE)
  writeLines(c("(r.squared is in-sample)", ""))
  print(x$bounds, digits = 3, row.names = FALSE)
  invisible(x)
}

#' @export
print.genokern_sieve <- function(x, ...) {
  x <- current_sieve(x)
  writeLines(c(sieve_heading(x), paste("Residual standard deviation:", signif(glance(x)$sigma, 3))))
  invisible(x)
}

sieve_heading <- function(fit) {
  inputs <- toString(attr(fit$recipe$terms, "term.labels"), width = 60)
  c(
    paste("Neural-network sieve regression of", fit$trait, "on", inputs),
    cli::pluralize("{length(fit$y)} rows, {ncol(fit$x)} input column{?s}, ",
                   "{fit$settings$units} hidden unit{?s}"),
    paste0("Method: ", fit$settings$method, if (fit$converged) ", converged" else ", NOT converged")
  )
}

#' @rdname summary.genokern_sieve
#' @export
coef.genokern_sieve <- function(object, scale = "network", ...) {
  weights <- tidy(object, scale = scale)
  hidden <- weights$layer == "hidden"
  names <- ifelse(hidden, paste0("unit", weights$unit, ":", weights$term), weights$term)
  stats::setNames(weights$estimate, names)
}

#' @rdname summary.genokern_sieve
#' @export
tidy.genokern_sieve <- function(x, scale = "network", ...) {
  x <- current_sieve(x)
  network <- x$network
  if (check_choice(scale, c("network", "data")) == "data") network <- unscaled_network(network)
  hidden <- network$hidden
  data.frame(
    layer = rep(c("output", "hidden"), c(length(network$output), length(hidden))),
    unit = c(NA, seq_len(ncol(hidden)), col(hidden)),
    term = c(names(network$output), rownames(hidden)[row(hidden)]),
    estimate = c(unname(network$output), hidden)
  )
}

unscaled_network <- function(network) {
  output <- network$output * network$scale[[1]]
  output[1] <- output[1] + network$centre[[1]]
  hidden <- network$hidden / c(1, network$scale[-1])
  hidden[1, ] <- hidden[1, ] - colSums(hidden[-1, , drop = FALSE] * network$centre[-1])
  list(output = output, hidden = hidden)
}

#' @rdname summary.genokern_sieve
#' @export
glance.genokern_sieve <- function(x, ...) {
  x <- current_sieve(x)
  n <- length(x$y)
  data.frame(
    nobs = n, units = x$settings$units, edf = x$edf, decay = x$decay,
    sigma = euclidean_norm(x$residuals) / sqrt(n - if (is.na(x$edf)) 0 else x$edf),
    r.squared = r_squared(x$y, x$residuals),
    iterations = x$iterations, converged = x$converged
  )
}

#' @rdname summary.genokern_sieve
#' @importFrom stats nobs
#' @export
nobs.genokern_sieve <- function(object, ...) length(object$y)
