#' Predict a trait for new people
#'
#' Scores people from their covariates and genotypes. The fit holds all that this needs, and a
#' person's prediction does not depend on who else is scored.
#'
#' Samples are matched by ID, and variants by ID or else by position, and by alleles. Alleles are
#' compared by letter: a swapped pair is recounted, and strands are never guessed. A/T and C/G
#' variants are refused if their frequencies show them to be on the other strand. A variant that
#' lists one allele twice counts everyone as homozygous for it. Missing calls take the training
#' mean, and so do variants that cannot be matched, which a note counts.
#'
#' A matrix has no alleles of its own. If the fit was on a handle, a matrix is refused unless
#' `alleles` says what it counts, or `check_alleles = FALSE`. If the fit was on a matrix, both must
#' count the same alleles, and the new genotypes are refused where their frequencies show that they
#' do not. Without variant IDs, they must also have the same columns.
#'
#' An ID may repeat, as for one line in several environments. A group that the fit has not seen has
#' no effect.
#'
#' Summaries in the formula, as in `I(age - mean(age))`, keep their training values. A term that
#' depends on the other rows in another way, such as `rank(age)`, is refused.
#'
#' @param object A fit from [knn_fit()] or [varcomp_fit()].
#' @param newdata A data frame with the new people's IDs and covariates. If the model has no
#'   covariates, leave it out to score everyone in `genotypes`. With neither, the result is the
#'   in-sample fit, which overstates accuracy; see [cross_validate()].
#' @param genotypes The new people's genotypes: a handle from [read_genotypes()], or a matrix.
#' @param kernels For a fit on ready kernels, a list of matrices with the new people in rows and the
#'   training samples in columns. Not needed if the fitted kernels named the new people too.
#' @param se.fit Whether to give standard errors. They take the variance components as known, and
#'   need ready kernels to have columns for the new people too. Off the dense route they take
#'   about as long as the fit for each few hundred people.
#' @param id The column of `newdata` that holds sample IDs; by default, as in the fit.
#' @param min_matched The least share of the training variants that must be matched.
#' @inheritParams genetic_kernel
#' @param ... Must be empty.
#' @return A numeric vector in the order of `newdata`, named by ID, with `NA` for people who lack
#'   genotypes or a covariate. With `se.fit`, a list of that `fit`, its `se.fit`, and the
#'   `residual.scale`; a new observation has the variance `se.fit^2 + residual.scale^2`.
#' @examples
#' genotypes <- simulate_genotypes(300, 200, min_maf = 0.05)
#' people <- simulate_phenotype(genotypes, heritability = 0.6)
#' fit <- knn_fit(y ~ 1, people[1:250, ], genotypes)
#' predicted <- predict(fit, people[251:300, ], genotypes)
#' cor(predicted, people$y[251:300])
#' @export
predict.genokern_varcomp <- function(object, newdata = NULL, genotypes = NULL, kernels = NULL,
                                     se.fit = FALSE, # nolint: object_name_linter.
                                     id = NULL, min_matched = 0.8, threads = NULL,
                                     check_alleles = TRUE, alleles = NULL, ...) {
  fit <- current_fit(object)
  if (...length() > 0) abort("argument", "{.fn predict} got an argument that it does not know.")
  check_flag(se.fit)
  check_flag(check_alleles)
  check_number(min_matched, 0, 1)
  threads <- resolve_threads(threads)
  if (!is.null(genotypes) && !is.null(fit$variants)) {
    genotypes <- with_alleles(as_genotypes(genotypes), alleles, fit$variants, check_alleles)
  }
  new <- if (is.null(newdata) && is.null(genotypes) && is.null(kernels)) {
    c(own_samples(fit$model, order(fit$data_rows)), list(ids = rownames(fit$blup)))
  } else {
    new_samples(fit, newdata, genotypes, kernels, id, min_matched, threads)
  }
  if (check_alleles && !is.null(new$picks)) {
    check_counted_alleles(marker_view(fit$model), marker_view(new), threads)
  }
  values <- predict_blocks(fit, new, se.fit, threads)
  if (se.fit) c(values, residual.scale = sqrt(fit$theta[length(fit$theta)])) else values$fit
}

predict_blocks <- function(fit, new, with_errors, threads, call = caller_env()) {
  predicted <- errors <- stats::setNames(rep(NA_real_, new$n), new$ids)
  for (part in sample_blocks(new, fit$model, call)) {
    delayedAssign("cross", cross_network(fit, part, threads, call))
    predicted[part$at] <- predict_samples(fit, part, cross, threads, call)
    if (!all(is.finite(predicted[part$at]))) {
      abort("kernel", "The kernels have missing or infinite values for the new samples.", call)
    }
    if (with_errors) errors[part$at] <- sqrt(prediction_variance(fit, part, cross, threads, call))
  }
  list(fit = predicted, se.fit = errors)
}

# The samples in blocks whose genotypes take at most a quarter of the memory budget.
sample_blocks <- function(new, model, call = caller_env()) {
  arguments <- list(footprint = footprint(model, call), dosages = !isFALSE(new$dosages))
  size <- rust_value(.Call(wrap__predictions_at_once, arguments), call)
  lapply(split(seq_along(new$at), (seq_along(new$at) - 1) %/% size), function(block) {
    subset <- function(kernel) {
      c(kernel[c("matrix", "columns")], list(rows = kernel$rows[block], own = kernel$own[block]))
    }
    list(at = new$at[block], x = new$x[block, , drop = FALSE], rows = new$rows[block],
         kernels = lapply(new$kernels, subset), source = new$source, picks = new$picks)
  })
}

new_samples <- function(fit, newdata, genotypes, kernels, id, min_matched, threads,
                        call = caller_env()) {
  inputs <- fit$model$inputs
  if (all(is_ready(inputs))) {
    kernels <- kernels %||% genotypes
    genotypes <- NULL
  } else if (is.null(genotypes)) {
    abort("argument", "Give the new people's {.arg genotypes}.", call)
  }
  kernels <- cross_kernels(inputs[is_given_kernel(inputs)], kernels, call)
  targets <- lapply(kernels, function(kernel) kernel_target(kernel$matrix))
  newdata <- newdata %||% everyone_in(genotypes %||% targets[[1]], fit, call)
  x <- new_covariates(fit$design, newdata, colnames(fit$model$x), call)
  usable <- which(!is.na(rowSums(x)))
  samples <- data_samples(newdata, id %||% if (isTRUE(fit$id %in% names(newdata))) fit$id, call,
                          repeats = TRUE)
  new <- list(n = nrow(newdata), ids = samples$ids)
  if (length(usable) > 0) {
    matched <- suppressMessages(match_targets(samples, genotypes, targets, usable, call),
                                classes = "genokern_message")
    new <- c(new, list(at = matched$data_rows, x = x[matched$data_rows, , drop = FALSE],
                       rows = matched$rows, kernels = Map(at_rows, kernels, matched$kernel_rows)))
  }
  lost <- c(`with a missing covariate` = new$n - length(usable),
            `not genotyped` = length(usable) - length(new$at))
  if (any(lost > 0)) inform("No prediction for {sum(lost)} of {new$n} sample{?s}: {tally(lost)}.")
  if (!is.null(genotypes)) {
    new <- c(new, list(picks = align_variants(fit$variants, genotypes, min_matched, call),
                       source = genotype_source(genotypes, call), dosages = has_dosages(genotypes)))
  }
  if (length(usable) == 0) return(new)
  new$kernels <- c(new$kernels, lapply(inputs[is_group(inputs)], function(input) {
    new_groups(input, if (is.null(input$variables)) {
      new_sibship_labels(input, fit$model, new, threads, call)
    } else {
      new_group_labels(input$variables, newdata, call)[new$at]
    })
  }))
  new
}

everyone_in <- function(target, fit, call) {
  covariates <- all.vars(fit$design$terms)
  if (length(covariates) > 0) {
    abort("argument", "Give {.arg newdata}, with the new people's {.var {covariates}}.", call)
  }
  data.frame(row.names = target$samples %||% seq_len(target$n_samples))
}

at_rows <- function(kernel, rows) {
  ids <- rownames(kernel$matrix)
  columns <- colnames(kernel$matrix) %||% if (ncol(kernel$matrix) == length(ids)) ids
  c(kernel, list(rows = rows, own = if (!is.null(ids)) match(ids[rows], columns)))
}

# The terms between new samples and the training samples, centred by the latter.
cross_network <- function(fit, new, threads, call = caller_env()) {
  inputs <- training_inputs(fit$model, fit$recipes)
  inputs <- Map(function(input, name) {
    kernel <- new$kernels[[name]]
    if (!is.null(kernel)) return(ready_input(kernel$matrix, kernel$rows, kernel$columns))
    input$sides <- c(list(recipe_side(input$recipe, new$source, new$rows, new$picks)), input$sides)
    input
  }, inputs, names(inputs))
  network <- input_network(inputs)
  offsets <- network$offsets[[1]]
  if (!is.null(fit$centres)) {
    offsets <- centring_offsets(kernel_row_means(network, threads, call), fit)
  }
  term_network(fit, inputs, list(offsets, fit$offsets))
}

predict_samples <- function(fit, new, cross, threads, call = caller_env()) {
  drop(new$x %*% fit$coefficients) + rowSums(term_values(fit, new, cross, threads, call))
}

# k(new, new) - k'V^-1 k, plus the uncertainty of the fixed effects.
prediction_variance <- function(fit, new, cross, threads, call = caller_env()) {
  cross <- genetic_covariance(cross, fit$theta)
  own <- kernel_diagonals(own_network(cross, new, names(fit$model$inputs), call), threads, call)
  explained <- explained_by(fit, term_network(fit), cross, threads, call)
  pmax(drop(own) - explained$own + fixed_variance(fit, new$x - explained$fixed), 0)
}

# A network whose diagonal pairs each new sample with itself.
own_network <- function(cross, new, names, call) {
  cross$offsets <- cross$offsets[c(1, 1)]
  cross$inputs <- Map(function(input, name) {
    own <- new$kernels[[name]]$own
    if (!is.null(input$matrix) && (is.null(own) || anyNA(own))) {
      abort("kernel", "For standard errors, the kernel {.val {name}} needs a named column for each
                       new sample too.", call)
    }
    input$sides[[2]] <- if (is.null(own)) input$sides[[1]] else list(rows = own)
    input
  }, cross$inputs, names)
  cross
}
