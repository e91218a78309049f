#' Look at a null model
#'
#' Coefficients are those of the untransformed trait, as [lm()] or [glm()] gives them, and take no
#' account of relatives. For an ordered trait they are on the latent normal scale, and for a time
#' to event they are log hazard ratios; neither has an intercept.
#'
#' @section The plot:
#' * A number: normal quantiles of the plain residuals, and of those that the tests use.
#' * Case-control: the share of cases in groups of like risk, against the share that the model
#'   expects, with 95% intervals. The points should follow the diagonal.
#' * Ordered or tied: the same for the share above each of up to three values.
#' * A time to event: the Kaplan-Meier curve of each third of the risk, over the model's.
#'
#' @param x,object A model from [null_fit()].
#' @param newdata Covariates to predict from; by default, those of the fit.
#' @param ... Not used.
#' @return `tidy()` and `summary()` give a data frame of coefficients, and `glance()` one row on
#'   the model, with the `kinship.share` of the variance. `residuals()` gives the residuals that
#'   the tests use. `plot()` gives a ggplot.
#'   `predict()` and `fitted()` give the trait's mean, the risk, or else the linear predictor.
#' @name null-methods
#' @examples
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' summary(null)
#' plot(null)
NULL

#' @rdname null-methods
#' @export
print.genokern_null <- function(x, ...) {
  x <- current_null(x, "x")
  kind <- switch(x$fit$kind,
    "case-control" = sprintf("case-control, %d cases (%s)", sum(x$y), x$case),
    survival = sprintf("time to event, %d events", sum(x$y[, 2])),
    tied = "quantitative, with ties",
    x$fit$kind
  )
  relatives <- if (!is.null(x$kinship$pairs)) {
    sprintf("kinship explains %.2f of the variance", x$fit$share)
  } else if (!is.null(x$kinship$markers)) {
    "all related, by the GRM of the other chromosomes"
  }
  about <- c(paste(NROW(x$y), "samples"), kind, if (x$robust) "robust" else "as published",
             relatives)
  cat("Null model: ", x$formula, "\n", paste(about, collapse = "; "), "\n", sep = "")
  invisible(x)
}

#' @rdname null-methods
#' @export
tidy.genokern_null <- function(x, ...) {
  x <- current_null(x, "x")
  if (x$kind %in% c("ordered", "survival")) {
    slopes <- x$fit$slopes %||% matrix(0, 0, 2)
    z <- slopes[, 1] / slopes[, 2]
    table <- cbind(slopes, z, 2 * stats::pnorm(-abs(z)))
  } else {
    family <- if (is.null(x$case)) stats::gaussian() else stats::binomial()
    table <- stats::coef(summary(stats::glm(x$y ~ 0 + x$x, family = family, offset = x$offset)))
  }
  dimnames(table) <- NULL
  data.frame(term = utils::tail(colnames(x$x), nrow(table)), estimate = table[, 1],
             std.error = table[, 2],
             statistic = table[, 3], p.value = table[, 4])
}

#' @rdname null-methods
#' @export
summary.genokern_null <- function(object, ...) tidy(object)

#' @rdname null-methods
#' @export
coef.genokern_null <- function(object, ...) {
  table <- tidy(object)
  stats::setNames(table$estimate, table$term)
}

#' @rdname null-methods
#' @export
predict.genokern_null <- function(object, newdata = NULL, ...) {
  x <- object$x
  offset <- object$offset
  if (!is.null(newdata)) {
    x <- new_covariates(object$recipe, newdata, colnames(x))
    if (!is.null(offset)) {
      offset <- stats::model.offset(checked_frame(object$recipe$terms, newdata, "newdata"))
    }
  }
  slopes <- stats::coef(object)
  linear <- drop(x[, utils::tail(seq_len(ncol(x)), length(slopes)),
                   drop = FALSE] %*% slopes) + (offset %||% 0)
  if (is.null(object$case)) linear else stats::plogis(linear)
}

#' @rdname null-methods
#' @export
fitted.genokern_null <- function(object, ...) stats::predict(object)

#' @rdname null-methods
#' @export
nobs.genokern_null <- function(object, ...) NROW(object$y)

#' @rdname null-methods
#' @export
glance.genokern_null <- function(x, ...) {
  x <- current_null(x, "x")
  data.frame(nobs = NROW(x$y), df.residual = NROW(x$y) - ncol(x$x),
             cases = if (is.null(x$case)) NA else sum(x$y), robust = x$robust, model = x$fit$kind,
             kinship.share = if (is.null(x$kinship$pairs)) NA_real_ else x$fit$share)
}

#' @rdname null-methods
#' @export
residuals.genokern_null <- function(object, ...) {
  object <- current_null(object, "object")
  stats::setNames(object$fit$residuals * (object$fit$deviation %||% 1),
                  object$samples$ids[object$rows])
}
