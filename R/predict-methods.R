#' Inspect a variance-component or network fit
#'
#' @param x,object A fit from [varcomp_fit()] or [knn_fit()].
#' @param effects `"components"` for the variance components, or `"fixed"` for the covariates.
#' @param conf.int,conf.level Whether to add Wald intervals, and their level. Those of components
#'   stop at zero, and are somewhat too short for a term of only a few dozen variants.
#' @param ... Unused.
#' @return
#' * `tidy()`: a data frame of `term`, `estimate` and `std.error`. Components have the residual
#'   variance last, and the further columns described in [varcomp_fit()]; fixed effects have
#'   `statistic` and `p.value`.
#' * `glance()`: one row. `heritability` is the share of the variance of the additive genetic terms,
#'   or `NA` if there are none; `nonlinear` is that of the other genetic terms, and `other` that of
#'   the groups. `prior` is the one that was taken.
#' * `coef()` and `vcov()`: the fixed effects and their covariance.
#' * `fitted()` and `residuals()`: in-sample values for the analysed samples, in the order of
#'   `data`. They overstate accuracy; see [cross_validate()].
#' * `logLik()`: the restricted log-likelihood of whole-sample REML, else `NA`.
#' * `plot()`: a ggplot of each term's share of the variance, with its 95% interval.
#' @examples
#' genotypes <- simulate_genotypes(300, 200, min_maf = 0.05)
#' people <- simulate_phenotype(genotypes, heritability = 0.5)
#' people$age <- rnorm(300, 70, 5)
#' fit <- knn_fit(y ~ age, people, genotypes)
#' tidy(fit, conf.int = TRUE)
#' tidy(fit, effects = "fixed")
#' glance(fit)
#' plot(fit)
#' @export
tidy.genokern_varcomp <- function(x, effects = "components",
                                  conf.int = FALSE, # nolint: object_name_linter.
                                  conf.level = 0.95, ...) { # nolint: object_name_linter.
  fit <- current_fit(x)
  fixed <- check_choice(effects, c("components", "fixed")) == "fixed"
  table <- if (fixed) fixed_effect_table(fit) else fit$components
  if (check_flag(conf.int)) {
    margin <- stats::qnorm((1 + check_number(conf.level, 0, 1)) / 2) * table$std.error
    table$conf.low <- pmax(table$estimate - margin, if (fixed) -Inf else 0)
    table$conf.high <- table$estimate + margin
  }
  table
}

fixed_effect_table <- function(fit) {
  estimate <- unname(fit$coefficients)
  error <- sqrt(diag(unname(fit$fixed_vcov)))
  data.frame(term = as.character(names(fit$coefficients)), estimate = estimate, std.error = error,
             statistic = estimate / error, p.value = 2 * stats::pnorm(-abs(estimate / error)))
}

#' @rdname tidy.genokern_varcomp
#' @export
glance.genokern_varcomp <- function(x, ...) {
  fit <- current_fit(x)
  model <- fit$model
  grouped <- is_group_term(model)
  additive <- !grouped & sole_inputs(model) %in% which(vapply(model$inputs, is_additive, TRUE))
  share <- function(terms) sum(fit$components$share[which(terms)])
  slope <- colSums(share_slopes(fit)[which(additive), , drop = FALSE])
  known <- if (any(additive)) 1 else NA
  data.frame(
    nobs = length(fit$dual), method = model$method, route = model$route,
    batches = max(length(model$batches), 1L), heritability = known * share(additive),
    heritability.error = known * sqrt(max(slope %*% fit$vcov %*% slope, 0)),
    logLik = fit$log_likelihood, converged = fit$converged, boundary = fit$boundary,
    nonlinear = share(!additive & !grouped), other = share(grouped), prior = fit$prior
  )
}

#' @rdname tidy.genokern_varcomp
#' @export
coef.genokern_varcomp <- function(object, ...) current_fit(object)$coefficients

#' @rdname tidy.genokern_varcomp
#' @export
vcov.genokern_varcomp <- function(object, ...) current_fit(object)$fixed_vcov

#' @rdname tidy.genokern_varcomp
#' @export
residuals.genokern_varcomp <- function(object, ...) {
  fit <- current_fit(object)
  residuals <- fit$theta[length(fit$theta)] * fit$dual / (fit$model$roots %||% 1)^2
  stats::setNames(residuals[order(fit$data_rows)], rownames(fit$blup))
}

#' @rdname tidy.genokern_varcomp
#' @export
fitted.genokern_varcomp <- function(object, ...) {
  fit <- current_fit(object)
  fit$model$y[order(fit$data_rows)] - stats::residuals(fit)
}

#' @rdname tidy.genokern_varcomp
#' @importFrom stats nobs
#' @export
nobs.genokern_varcomp <- function(object, ...) length(current_fit(object)$dual)

#' @rdname tidy.genokern_varcomp
#' @export
logLik.genokern_varcomp <- function(object, ...) {
  fit <- current_fit(object)
  structure(fit$log_likelihood, df = length(fit$theta) + length(fit$coefficients),
            nobs = length(fit$dual) - length(fit$coefficients), class = "logLik")
}

#' @rdname tidy.genokern_varcomp
#' @export
print.genokern_varcomp <- function(x, ...) {
  print(replace(summary(x), "fixed", NULL))
  invisible(x)
}

#' @rdname tidy.genokern_varcomp
#' @export
summary.genokern_varcomp <- function(object, ...) {
  fit <- current_fit(object)
  parts <- list(heading = kernel_heading(fit), components = fit$components,
                fixed = fixed_effect_table(fit), notes = kernel_notes(fit))
  structure(parts, class = "genokern_varcomp_summary")
}

#' @export
print.genokern_varcomp_summary <- function(x, ...) {
  cat(x$heading, "", sep = "\n")
  print(x$components[c("term", "estimate", "std.error", "share", "share.error")], digits = 3,
        row.names = FALSE)
  if (NROW(x$fixed) > 0) {
    cat("\nFixed effects:\n")
    print(x$fixed, digits = 3, row.names = FALSE)
  }
  if (length(x$notes) > 0) cat("", strwrap(x$notes), sep = "\n")
  invisible(x)
}

kernel_heading <- function(fit) {
  model <- fit$model
  kind <- if (inherits(fit, "genokern_knn")) {
    sprintf("Kernel neural network of degree %d", max(rowSums(model$powers)))
  } else {
    "Mixed model"
  }
  variants <- if (!is.null(fit$variants)) paste(big(length(fit$variants$columns)), "variants")
  how <- c(
    if (is.null(model$control$components)) toupper(model$method) else "given components",
    if (length(model$batches) > 0) paste(length(model$batches), "batches"),
    if (model$route == "iterative") "iterative route",
    if (model$route == "markers") "marker route",
    if (fit$prior == "sparse") "sparse prior"
  )
  c(paste(kind, "for", fit$trait),
    toString(c(paste(big(length(fit$dual)), "samples"), variants, how)))
}

kernel_notes <- function(fit) {
  components <- fit$components
  bounded <- components$term[components$boundary]
  c(
    if (!fit$converged) "REML did not converge.",
    if (fit$boundary) paste0("At the lower bound: ", toString(bounded), "."),
    if (any(fit$raw < 0) && fit$model$method == "minque") {
      "MINQUE gave a negative variance, which was repaired. REML is the better estimate here."
    },
    if (any(components$confounded)) confounding_note(components),
    if (is_binary(fit$model$y)) "The trait takes two values, and is fitted as a linear model."
  )
}

#' @rdname tidy.genokern_varcomp
#' @export
plot.genokern_varcomp <- function(x, ...) {
  shares <- current_fit(x)$components
  margin <- stats::qnorm(0.975) * shares$share.error
  shares$low <- pmax(shares$share - margin, 0)
  shares$high <- pmin(shares$share + margin, 1)
  labels <- paste0(shares$term, ifelse(shares$confounded, " (confounded)", ""))
  shares$term <- factor(labels, rev(labels))
  ggplot2::ggplot(shares, ggplot2::aes(.data$share, .data$term)) +
    ggplot2::geom_col(fill = "#9fc2dc", width = 0.6) +
    ggplot2::geom_errorbar(ggplot2::aes(xmin = .data$low, xmax = .data$high), width = 0.2,
                           na.rm = TRUE) +
    ggplot2::expand_limits(x = c(0, 1)) +
    ggplot2::labs(x = paste("Share of the variance of", x$trait), y = NULL)
}
