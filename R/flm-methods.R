#' Use a fitted functional linear model
#'
#' @param object,x A fit from [flm_fit()].
#' @param newdata A data frame of covariates. It may be left out if the model has none.
#' @param curve,adjust The new subjects' curves, on the grids of the fit. They are matched to
#'   `newdata`, filled and smoothed as in the fit.
#' @param id The column of `newdata` that holds the IDs. By default, as in the fit.
#' @param level The coverage of the pointwise bands.
#' @param ... Not used.
#' @return
#' * `predict()`: a numeric vector in the order of `newdata`, `NA` where a covariate or a whole
#'   curve is missing. With no new data, the fitted values.
#' * `coef()`: a data frame of the coefficient functions, with `curve`, `grid`, `estimate`,
#'   `std.error`, `conf.low` and `conf.high`.
#' * `plot()`: a ggplot of the same.
#' * `tidy()`: the scalar covariates' `term`, `estimate` and `std.error`.
#' * `glance()`: one row with `method`, `nobs`, the effective degrees of freedom `edf`, `sigma`, and
#'   the in-sample `r.squared`.
#' * `summary()`: a list of those two tables and each curve's degrees of freedom.
#' * `nobs()`: the number of subjects used.
#' @examples
#' set.seed(1)
#' curve <- t(replicate(100, cumsum(rnorm(20))))
#' data <- data.frame(age = rnorm(100), y = rowMeans(curve[, 1:10]) + rnorm(100))
#' fit <- flm_fit(y ~ age, data[1:95, ], curve[1:95, ])
#'
#' predict(fit, data[96:100, ], curve[96:100, ])
#' head(coef(fit))
#' tidy(fit)
#' @export
predict.genokern_flm <- function(object, newdata = NULL, curve = NULL, adjust = NULL, id = NULL,
                                 ...) {
  rlang::check_dots_empty()
  object <- current_flm(object)
  if (is.null(newdata) && is.null(curve) && is.null(adjust)) return(object$fitted.values)
  matrices <- new_curves(object, curve, adjust)
  if (is.null(newdata)) {
    covariates <- all.vars(object$recipe$terms)
    if (length(covariates) > 0) abort("argument", "{.arg newdata} must hold {.var {covariates}}.")
    newdata <- list2DF(nrow = nrow(matrices$curve))
  }
  x <- new_covariates(object$recipe, newdata, object$covariates$term)
  if (nrow(x) == 0) return(numeric())
  id <- id %||% if (isTRUE(object$id %in% names(newdata))) object$id
  aligned <- align_subjects(newdata, matrices, id, seq_len(nrow(x)), rlang::current_env())
  values <- flm_values(object, x[aligned$rows, , drop = FALSE], aligned$matrices)
  replace(rep(NA_real_, nrow(x)), aligned$rows, values)
}

new_curves <- function(fit, curve, adjust, call = caller_env()) {
  wanted <- names(fit$curves)
  given <- in_order_of(c(adjust_list(adjust, call), list(curve = curve)), wanted)
  if (length(given) != length(wanted)) {
    abort("argument", "The fit needs {length(wanted) - 1} curve{?s} in {.arg adjust}.", call)
  }
  sorted <- function(fitted, values, name) {
    values <- checked_matrix(values, name, call)
    if (ncol(values) != length(fitted$grid)) {
      abort("argument", "The fit needs {length(fitted$grid)} columns in {.arg {name}}.", call)
    }
    columns <- stats::setNames(seq_len(ncol(values)), colnames(values))
    values[, in_order_of(columns, fitted$columns)[fitted$order], drop = FALSE]
  }
  Map(sorted, fit$curves, given, wanted)
}

#' @rdname predict.genokern_flm
#' @export
coef.genokern_flm <- function(object, level = 0.95, ...) {
  object <- current_flm(object)
  multiple <- stats::qt((1 + check_number(level, 0, 1)) / 2, length(object$rows) - object$edf)
  band <- function(name) {
    curve <- object$curves[[name]]
    data.frame(curve = name, curve[c("grid", "estimate", "std.error")],
               conf.low = curve$estimate - multiple * curve$std.error,
               conf.high = curve$estimate + multiple * curve$std.error)
  }
  do.call(rbind, lapply(union("curve", names(object$curves)), band))
}

#' @rdname predict.genokern_flm
#' @export
plot.genokern_flm <- function(x, level = 0.95, ...) {
  bands <- coef.genokern_flm(x, level)
  bands$curve <- factor(bands$curve, unique(bands$curve))
  plot <- ggplot2::ggplot(bands, ggplot2::aes(.data$grid, .data$estimate)) +
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$conf.low, ymax = .data$conf.high),
                         fill = "steelblue", alpha = 0.25) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey50") +
    ggplot2::geom_line(colour = "steelblue4") +
    ggplot2::labs(x = "Position on the curve", y = paste("Effect on", x$trait),
                  caption = paste0("Pointwise ", 100 * level, "% bands"))
  if (length(x$curves) > 1) plot + ggplot2::facet_wrap("curve", scales = "free") else plot
}

#' @rdname predict.genokern_flm
#' @export
tidy.genokern_flm <- function(x, ...) {
  x <- current_flm(x)
  x$covariates
}

#' @rdname predict.genokern_flm
#' @export
glance.genokern_flm <- function(x, ...) {
  x <- current_flm(x)
  y <- x$fitted.values + x$residuals
  data.frame(method = x$method, nobs = length(y), edf = x$edf, sigma = x$sigma,
             r.squared = r_squared(y, x$residuals))
}

#' @rdname predict.genokern_flm
#' @export
nobs.genokern_flm <- function(object, ...) length(object$rows)

#' @rdname predict.genokern_flm
#' @export
summary.genokern_flm <- function(object, ...) {
  model <- glance.genokern_flm(object)
  curves <- data.frame(
    curve = names(object$curves), points = lengths(lapply(object$curves, `[[`, "grid")),
    edf = vapply(object$curves, `[[`, 0, "edf"), row.names = NULL
  )
  structure(list(trait = object$trait, model = model, covariates = object$covariates,
                 curves = curves), class = "genokern_flm_summary")
}

#' @export
print.genokern_flm <- function(x, ...) {
  writeLines(flm_heading(x$trait, glance.genokern_flm(x)))
  invisible(x)
}

#' @export
print.genokern_flm_summary <- function(x, ...) {
  writeLines(c(flm_heading(x$trait, x$model), ""))
  print(x$covariates, digits = 3, row.names = FALSE)
  writeLines("")
  print(x$curves, digits = 3, row.names = FALSE)
  invisible(x)
}

flm_heading <- function(trait, model) {
  c(sprintf("Functional linear model of %s by %s, on %d subjects", trait, toupper(model$method),
            model$nobs),
    sprintf("%.1f effective degrees of freedom; residual SD %.3g; in-sample R-squared %.3f",
            model$edf, model$sigma, model$r.squared))
}
