#' How well a fit predicts people whom it has not seen
#'
#' Compares the covariates alone, the linear mixed model and the fitted model on held-out samples.
#'
#' Each fold is refitted from the start: allele frequencies, centring, scaling, variance
#' components and the prior all come from the other folds. Folds run on the workers of the user's
#' `future::plan()`. `"loo"` leaves out one sample at a time in closed form, re-estimating the fixed
#' effects but keeping the rest. It is quicker, a little optimistic, and needs the kernel in memory,
#' the normal prior and one record a person.
#'
#' The linear model is the fit at degree 1 under the normal prior, with the product kernel in place
#' of any Gaussian or polynomial input. Errors are weighted as the records are.
#'
#' Held-out means run against the samples left out, so a model that predicts nothing, such as an
#' intercept alone, has a negative `cor`. Compare models by `mse`.
#'
#' @param fit A fit from [knn_fit()] or [varcomp_fit()].
#' @param folds A number of random folds, which follow [set.seed()]; a label for each row of the
#'   fit's `data`, such as a family or a site, or the name of a column that holds them; or `"loo"`.
#'   Random folds keep a person's records together.
#' @inheritParams genetic_kernel
#' @param x A result of `cross_validate()`.
#' @param ... Unused.
#' @return A data frame with a row for each `model` (`"covariates"`, `"linear"`, `"knn"`), giving
#'   the mean squared error `mse` and correlation `cor` of the held-out predictions, and `auc` for
#'   a trait with two values. `difference` is a model's `mse` less that of the row above, and
#'   `difference.error` its standard error over people. The predictions are its attribute
#'   `"predictions"`, and `plot()` draws them as a ggplot.
#' @examples
#' genotypes <- matrix(rbinom(300 * 12, 2, 0.3), 300)
#' people <- data.frame(y = (rowSums(genotypes[, 1:6]) - 3.6)^2 / 3 + rnorm(300, sd = 0.5))
#' accuracy <- cross_validate(knn_fit(y ~ 1, people, genotypes))
#' accuracy
#' plot(accuracy)
#' @export
cross_validate <- function(fit, folds = 5, threads = NULL) {
  fit <- current_fit(fit)
  model <- fit$model
  if (identical(folds, "loo")) {
    folds <- seq_along(model$y)
    predicted <- loo_predictions(fit, resolve_threads(threads))
  } else {
    folds <- fold_labels(folds, fit)
    predicted <- matrix(0, length(folds), 3)
    held_out <- unname(split(seq_along(folds), match(folds, folds)))
    model <- refittable(model)
    parts <- plan_lapply(held_out, predict_fold, model = model, threads = threads)
    predicted[unlist(held_out), ] <- do.call(rbind, parts)
  }
  colnames(predicted) <- c("covariates", "linear", "knn")
  predictions <- data.frame(row = fit$data_rows, fold = folds, observed = model$y, predicted)
  predictions <- predictions[order(predictions$row), ]
  rownames(predictions) <- NULL
  structure(accuracy_table(model, predicted), predictions = predictions,
            class = c("genokern_accuracy", "data.frame"))
}

# A saved model that can be fitted again within the present memory budget.
refittable <- function(model, call = caller_env()) {
  routed <- choose_route(model, call)
  if (routed$route == model$route) routed else choose_batches(routed, call)
}

fold_labels <- function(folds, fit, call = caller_env()) {
  n <- length(fit$data_rows)
  if (is.numeric(folds) && length(folds) == 1) {
    persons <- record_persons(fit$model)
    count <- check_count(folds, 2, max(persons), call = call)
    folds <- sample(rep_len(seq_len(count), max(persons)))[persons]
  } else if (rlang::is_string(folds) && folds %in% names(fit$columns)) {
    folds <- fit$columns[[folds]]
  } else if (is.atomic(folds) && length(folds) == fit$n_data) {
    folds <- folds[fit$data_rows]
  } else if (is.atomic(folds) && length(folds) == n) {
    folds <- folds[rank(fit$data_rows)]
  } else {
    abort("argument", "{.arg folds} must be a count, {.val loo}, the name of a column of labels, or
                       a label for each of the {fit$n_data} rows of the data.", call)
  }
  if (anyNA(folds)) abort("argument", "{.arg folds} has missing labels.", call)
  least <- least_samples(fit$model)
  if (n - max(tabulate(match(folds, folds))) < least) {
    abort("argument", "Every fold must leave at least {least} samples to train on.", call)
  }
  unname(folds)
}

# The linear mixed model that a model is compared with.
linear_model <- function(model) {
  inputs <- lapply(model$inputs, function(input) {
    if (is_curved(input)) {
      input[c("type", "power", "bandwidth")] <- list("product", 2L, 1)
    }
    input
  })
  model$prior <- "normal"
  if (identical(inputs, model$inputs) && nrow(model$powers) == length(inputs)) return(model)
  if (!identical(inputs, model$inputs)) model$inputs <- inputs[!duplicated(inputs)]
  model$powers <- term_powers(model$inputs, 1)
  model$control["components"] <- list(NULL)
  model
}

# The three models' predictions for the samples in `rows`, from the others.
predict_fold <- function(rows, model, threads) {
  training <- setdiff(seq_along(model$y), rows)
  new <- own_samples(model, rows, training)
  model <- model_subset(model, training)
  ols <- model_least_squares(model)
  covariates <- drop(new$x %*% ols$coefficients)
  if (ols$exact) return(cbind(covariates, covariates, covariates))
  predict_by <- function(fit) {
    predict_samples(fit, new, cross_network(fit, new, threads, NULL), threads, NULL)
  }
  opened <- open_inputs(model, threads, NULL)
  fit <- train_model(model, opened, threads, NULL)
  full <- predict_by(fit)
  linear <- linear_model(model)
  if (is_fit_of(fit, linear)) return(cbind(covariates, full, full))
  if (!identical(linear$inputs, model$inputs)) opened <- open_inputs(linear, threads, NULL)
  cbind(covariates, predict_by(train_model(linear, opened, threads, NULL)), full)
}

is_fit_of <- function(fit, model) identical(replace(fit$model, "prior", fit$prior), model)

loo_predictions <- function(fit, threads, call = caller_env()) {
  model <- fit$model
  if (!is.null(model$persons)) {
    abort("argument", "{.val loo} would leave a person's other records in. Use {.code folds = 5}.",
          call)
  }
  data <- model_least_squares(model)$data
  roots <- model$roots %||% 1
  freedom <- 1 - rowSums(data[, -ncol(data), drop = FALSE]^2)
  residuals_under <- function(model) {
    if (!is_fit_of(fit, model)) {
      model <- refittable(model, call)
      fit <- train_model(model, open_inputs(model, threads, call), threads, call)
    }
    arguments <- c(covariance_arguments(term_network(fit), fit$theta, model, threads, call),
                   list(data = data))
    fit$dual / roots^2 / run_job(.Call(wrap__network_precisions, arguments), "Leaving one out",
                                 call)
  }
  if (fit$prior == "sparse") {
    inform("{.val loo} scores the normal prior. Use {.code folds = 5} for the sparse one.")
  }
  models <- list(linear_model(model), replace(model, "prior", "normal"))
  residuals <- vapply(unique(models), residuals_under, model$y)
  residuals <- cbind(data[, ncol(data)] / roots / freedom, residuals[, c(1, ncol(residuals))])
  alone <- freedom < 1e-8
  if (any(alone)) {
    inform("Left out {sum(alone)} sample{?s} whose covariates no other sample shares.")
  }
  residuals[alone, ] <- NA
  model$y - residuals
}

accuracy_table <- function(model, predicted) {
  known <- which(!is.na(predicted[, 1]))
  y <- model$y[known]
  predicted <- predicted[known, ]
  weights <- (model$roots[known] %||% 1)^2
  errors <- (y - predicted)^2 * weights / mean(weights)
  measure <- function(f) unname(apply(predicted, 2, f))
  table <- data.frame(
    model = colnames(predicted), mse = unname(colMeans(errors)),
    cor = measure(function(x) if (stats::sd(x) > 0) stats::cor(x, y) else NA_real_)
  )
  if (is_binary(y)) {
    case <- y == max(y)
    table$auc <- measure(function(x) (mean(rank(x)[case]) - (sum(case) + 1) / 2) / sum(!case))
  }
  gaps <- errors[, -1] - errors[, -ncol(errors)]
  by_person <- rowsum(scale(gaps, scale = FALSE), record_persons(model)[known])
  table$difference <- c(NA, diff(table$mse))
  table$difference.error <- c(NA,
                              apply(by_person, 2, stats::sd) * sqrt(nrow(by_person)) / length(y))
  table
}

#' @rdname cross_validate
#' @export
plot.genokern_accuracy <- function(x, ...) {
  held_out <- stats::na.omit(attr(x, "predictions"))
  labels <- sprintf("%s\nMSE %s", x$model, format(x$mse, digits = 3))
  points <- data.frame(model = factor(rep(labels, each = nrow(held_out)), labels),
                       predicted = unlist(held_out[x$model], use.names = FALSE),
                       observed = held_out$observed)
  ggplot2::ggplot(points, ggplot2::aes(.data$predicted, .data$observed)) +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_point(alpha = 0.4, size = 0.8, colour = "#1f5f8b") +
    ggplot2::facet_wrap("model") +
    ggplot2::labs(x = "Held-out prediction", y = "Observed")
}
