# Terms that are linear in the allele counts. They need no kernel: each is G diag(v) G', and its
# prediction is G times the markers' effects.

# For each term, the input that it is, or NA if it is a product of several.
sole_inputs <- function(model) {
  replace(drop(model$powers %*% seq_along(model$inputs)), rowSums(model$powers) != 1, NA)
}

is_marker_term <- function(model) {
  linear <- function(input) isTRUE(input$type %in% c("product", "grm")) && is_additive(input)
  sole_inputs(model) %in% which(vapply(model$inputs, linear, TRUE))
}

is_group_term <- function(model) sole_inputs(model) %in% which(is_group(model$inputs))

is_curved <- function(input) isTRUE(input$type %in% c("gaussian", "polynomial"))

# A ready kernel is taken to be.
is_additive <- function(input) {
  !is_curved(input) && !isTRUE(input$coding != "additive")
}

# A column for each marker term, with the variance that a unit of it gives each stored variant.
marker_variances <- function(fit) {
  terms <- which(is_marker_term(fit$model))
  of_term <- function(recipe, scale) {
    replace(numeric(fit$model$source$n_variants), recipe$columns,
            scale * (recipe$weights %||% 1) / recipe$divisor)
  }
  do.call(cbind, unname(Map(of_term, fit$recipes[sole_inputs(fit$model)[terms]],
                            fit$scales[terms])))
}

marker_means <- function(fit) {
  means <- numeric(fit$model$source$n_variants)
  for (recipe in fit$recipes[sole_inputs(fit$model)[is_marker_term(fit$model)]]) {
    means[recipe$columns] <- recipe$means
  }
  means
}

# The stored variants of `samples`, which is a model or new samples.
marker_view <- function(samples) {
  genotype_view(samples$source, samples$rows,
                samples$picks %||% variant_picks(seq_len(samples$source$n_variants)))
}

# The centred genotypes of `samples`, or their transpose, times `b`.
marker_product <- function(fit, samples, b, threads, call, transposed = FALSE) {
  arguments <- c(marker_view(samples), list(means = marker_means(fit), b = as.double(b),
                                            transposed = transposed, threads = threads))
  run_job(.Call(wrap__marker_product, arguments), "Reading genotypes", call)
}

# The prior variance of each stored variant's effect, with a column for each marker term.
prior_variances <- function(fit, theta = fit$theta) {
  sweep(marker_variances(fit), 2, theta[which(is_marker_term(fit$model))], `*`)
}

# The effects under the normal prior, with a column for each marker term.
normal_effects <- function(fit, threads, call) {
  prior_variances(fit) * marker_product(fit, fit$model, fit$dual, threads, call, transposed = TRUE)
}

# What learn_basis() gives, without the pass over all pairs: the recipes centre the markers.
marker_basis <- function(model, recipes) {
  n <- length(model$y)
  size <- function(input, recipe) recipe$size %||% (1 - sum((tabulate(input$rows) / n)^2))
  sizes <- unname(unlist(Map(size, model$inputs, recipes)))
  centred <- function(recipe) if (!is.null(recipe)) replace(recipe, "type", "grm")
  unit_terms(list(model = model, recipes = lapply(recipes, centred), sizes = sizes,
                  offsets = matrix(0, n, length(sizes))))
}

# An estimate with its `solution`, by the marker route. `given` components are only solved for.
marker_reml <- function(fit, data, control, given, threads, call) {
  model <- fit$model
  terms <- lapply(unname(model$inputs), function(input) list(groups = input$rows))
  terms[is_marker_term(model)] <- apply(marker_variances(fit), 2, function(v) list(weights = v),
                                        simplify = FALSE)
  arguments <- list(view = marker_view(model), data = data, terms = terms, roots = model$roots,
                    given = given, control = control, threads = threads)
  estimate <- run_job(.Call(wrap__marker_reml, arguments), "Estimating variance components", call)
  if (is.null(given)) estimate else estimate[c("theta", "solution")]
}
