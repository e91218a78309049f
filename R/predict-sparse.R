# The sparse prior on the marker terms. REML's components stay, and set the prior's scale.

# Under "auto": with fewer variants than this, or than a fiftieth of the samples, the data swamp
# either prior; and beyond this many genotypes the sampler takes minutes.
least_sparse_variants <- 100
most_sparse_genotypes <- 2.5e8

suits_sparse <- function(model) {
  model$route == "dense" && model$basis == "centred" && is_whole_reml(model) &&
    any(is_marker_term(model))
}

check_prior <- function(model, call) {
  if (model$prior != "sparse") return(invisible())
  if (!suits_sparse(model)) {
    abort("argument", "{.code prior = \"sparse\"} needs a product or GRM input, whole-sample REML,
                       the centred basis, and kernels that fit in memory.", call)
  }
  check_memory(sparse_bytes(model), "The sparse prior", "Use fewer variants.", call)
}

sparse_bytes <- function(model) 4 * length(model$y) * model$source$n_variants

wants_sparse <- function(fit, network, threads, call) {
  model <- fit$model
  if (model$prior != "auto" || !suits_sparse(model)) return(model$prior == "sparse")
  n <- length(model$y)
  m <- model$source$n_variants
  is.null(model$control$components) && m >= max(least_sparse_variants, n / 50) &&
    as.double(n) * m <= most_sparse_genotypes && shows_large_effects(fit, network, threads, call)
}

# Whether some variant's score, under the normal prior, is significant after Bonferroni's
# correction. Only the 16 likeliest are given their exact variance.
shows_large_effects <- function(fit, network, threads, call) {
  model <- fit$model
  scores <- marker_product(fit, model, fit$dual, threads, call, transposed = TRUE)
  squares <- variant_moments(marker_view(model), threads, call)$squares
  varying <- which(squares > 0 & rowSums(marker_variances(fit)) > 0)
  if (length(varying) == 0) return(FALSE)
  top <- utils::head(varying[order(-scores[varying]^2 / squares[varying])], 16)
  values <- t(source_values(model$source, model$rows, top, TRUE, call)) - marker_means(fit)[top]
  rows <- ready_input(replace(values, is.na(values), 0), seq_along(top), seq_along(model$y))
  explained <- explained_by(fit, network, input_network(list(rows)), threads, call)
  variances <- explained$own - fixed_variance(fit, explained$fixed)
  free <- variances > 1e-8 * explained$own
  any(scores[top][free]^2 / variances[free] >
        stats::qchisq(0.05 / length(varying), 1, lower.tail = FALSE))
}

# The fit with its `effects`, and the rest solved for what they leave of the trait.
with_sparse_effects <- function(fit, network, ols, threads, call) {
  model <- fit$model
  others <- replace(fit$theta, which(is_marker_term(model)), 0)
  # One large effect among many variants may leave REML's linear term at zero.
  variances <- prior_variances(fit, pmax(fit$theta, 0.01 * ols$variance))
  deviations <- sqrt(rowSums(variances))
  arguments <- c(covariance_arguments(network, others, model, threads, call),
                 list(view = marker_view(model), data = ols$data, means = marker_means(fit),
                      deviations = deviations, roots = model$roots))
  units <- run_job(.Call(wrap__sparse_effects, arguments), "Sampling effects", call)
  fit$effects <- variances * ifelse(deviations > 0, units / deviations, 0)
  left <- model$y - marker_product(fit, model, rowSums(fit$effects), threads, call)
  ols <- model_least_squares(model, left)
  solved <- unmixed_solution(solve_network(network, others, model, ols, threads, call), ols, model)
  replace(fit, c("dual", "coefficients", "prior"), c(solved[c("dual", "coefficients")], "sparse"))
}
