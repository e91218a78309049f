# What a fit's terms predict. Groups, and markers whose `effects` the fit holds, need no kernel.

# The components of the terms that do.
kernel_components <- function(fit) {
  direct <- is_group_term(fit$model) | is_marker_term(fit$model) & !is.null(fit$effects)
  replace(fit$theta, which(direct), 0)
}

# A column for each term, which is zero for one that needs its kernel.
direct_values <- function(fit, new, threads, call) {
  model <- fit$model
  values <- matrix(0, length(new$at), nrow(model$powers))
  for (term in which(is_group_term(model))) {
    groups <- new$kernels[[names(model$inputs)[sole_inputs(model)[term]]]]
    values[, term] <- fit$theta[term] * group_sums(groups, fit$dual)
  }
  if (!is.null(fit$effects)) {
    values[, is_marker_term(model)] <- apply(fit$effects, 2, function(effects) {
      marker_product(fit, new, effects, threads, call)
    })
  }
  values
}

# Each term's prediction for the samples `new`. `network` has the terms between them and the
# training samples, and is evaluated only if some term needs it.
term_values <- function(fit, new, network, threads, call) {
  values <- direct_values(fit, new, threads, call)
  theta <- utils::head(kernel_components(fit), -1)
  if (all(theta == 0)) return(values)
  values + multiply_kernels(mix_kernels(network, diag(theta, length(theta))), fit$dual, threads,
                            call)
}

# Samples to predict are `at` some of `n` positions, with covariates `x`. Their genotypes are `rows`
# of `source`, read through `picks`. Each of their `kernels` has a `matrix` with their `rows`, the
# training samples' `columns`, and their `own` columns if it has any.

# Samples of a model, to be predicted from those in `training`.
own_samples <- function(model, rows = seq_along(model$y), training = seq_along(model$y)) {
  kernels <- lapply(model$inputs[is_ready(model$inputs)], function(input) {
    list(matrix = input$matrix, rows = input$rows[rows], own = input$rows[rows],
         columns = input$rows[training])
  })
  list(n = length(rows), at = seq_along(rows), x = model$x[rows, , drop = FALSE],
       source = model$source, rows = model$rows[rows], kernels = kernels)
}
