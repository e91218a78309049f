#' Look at a null model
#'
#' Coefficients are those of the untransformed trait, as [lm()] or [glm()] gives them.
#'
#' @param x,object A model from [null_fit()].
#' @param newdata Covariates to predict from; by default, those of the fit.
#' @param ... Not used.
#' @return `tidy()` and `summary()` give a data frame of coefficients, and `glance()` one row on
#'   the model. `residuals()` gives the residuals that the tests use, and `plot()` a ggplot of
#'   them, beside the plain ones, against normal quantiles. `predict()` and `fitted()` give the
#'   trait's mean, which for a case-control trait is the risk.
#' @name null-methods
#' @examples
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' summary(null)
#' plot(null)
NULL

#' @rdname null-methods
#' @export
print.genokern_null <- function(x, ...) {
  kind <- if (is.null(x$case)) {
    "quantitative"
  } else {
    sprintf("case-control, %d cases (%s)", sum(x$y), x$case)
  }
  cat("Null model: ", x$formula, "\n", length(x$y), " samples; ", kind, "; ",
      if (x$robust) "robust" else "as published", "\n", sep = "")
  invisible(x)
}

#' @rdname null-methods
#' @export
tidy.genokern_null <- function(x, ...) {
  family <- if (is.null(x$case)) stats::gaussian() else stats::binomial()
  table <- stats::coef(summary(stats::glm(x$y ~ 0 + x$x, family = family)))
  rownames(table) <- NULL
  data.frame(term = colnames(x$x), estimate = table[, 1], std.error = table[, 2],
             statistic = table[, 3], p.value = table[, 4])
}

#' @rdname null-methods
#' @export
summary.genokern_null <- function(object, ...) tidy(object)

#' @rdname null-methods
#' @export
coef.genokern_null <- function(object, ...) {
  stats::setNames(tidy(object)$estimate, colnames(object$x))
}

#' @rdname null-methods
#' @export
predict.genokern_null <- function(object, newdata = NULL, ...) {
  x <- object$x
  if (!is.null(newdata)) x <- new_covariates(object$recipe, newdata, colnames(x))
  linear <- drop(x %*% stats::coef(object))
  if (is.null(object$case)) linear else stats::plogis(linear)
}

#' @rdname null-methods
#' @export
fitted.genokern_null <- function(object, ...) stats::predict(object)

#' @rdname null-methods
#' @export
nobs.genokern_null <- function(object, ...) length(object$y)

#' @rdname null-methods
#' @export
glance.genokern_null <- function(x, ...) {
  data.frame(nobs = length(x$y), df.residual = length(x$y) - ncol(x$x),
             cases = if (is.null(x$case)) NA else sum(x$y), robust = x$robust)
}

#' @rdname null-methods
#' @export
residuals.genokern_null <- function(object, ...) {
  stats::setNames(object$fit$tested, object$samples$ids[object$rows])
}

#' @rdname null-methods
#' @export
plot.genokern_null <- function(x, ...) {
  points <- data.frame(residual = c(x$fit$residuals, x$fit$tested),
                       kind = rep(c("Plain", "Tested"), each = length(x$y)))
  ggplot2::ggplot(points, ggplot2::aes(sample = .data$residual)) +
    ggplot2::geom_qq_line(colour = "grey60") +
    ggplot2::geom_qq(size = 0.8) +
    ggplot2::facet_wrap("kind") +
    ggplot2::labs(x = "Normal quantile", y = paste("Residual of", x$trait))
}
