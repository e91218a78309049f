# How a model fits the memory budget of the machine that it is now on. Rust does the sums.

# What the binding's `footprint()` takes.
footprint <- function(model, call, n_variants = model$source$n_variants %||% 0,
                      by_markers = suits_markers(model)) {
  ready <- is_ready(model$inputs)
  list(n_samples = length(model$y), n_covariates = ncol(model$x), n_terms = nrow(model$powers),
       n_linear_terms = sum(rowSums(model$powers) == 1), n_genetic_inputs = sum(!ready),
       has_ready_inputs = any(is_given_kernel(model$inputs)), by_reml = model$method == "reml",
       suits_markers = by_markers, n_variants = n_variants,
       n_input_variants = sum(lengths(lapply(model$inputs, `[[`, "columns"))),
       has_dosages = stores_dosages(model), largest_batch = largest_batch(model),
       budget = memory_budget(call))
}

stores_dosages <- function(model) identical(model$source$format, "double")

is_whole_reml <- function(model) model$method == "reml" && is.null(largest_batch(model))

# Its vectors have a lane for each of seven terms.
suits_markers <- function(model) {
  linear <- is_marker_term(model)
  all(linear | is_group_term(model), any(linear), length(linear) <= 7, model$basis == "centred",
      is_whole_reml(model), !stores_dosages(model), model$prior != "sparse")
}

# The samples in the largest batch, or NULL if the whole sample is fitted at once.
largest_batch <- function(model) {
  if (!is.null(model$batches)) return(max(lengths(model$batches)))
  if (isTRUE(model$batch_size < length(model$y))) model$batch_size
}

# The `route`, the `batch_size` that suits it if it is iterative, and some `sizes` in words.
plan_route <- function(model, call, ..., route = model$control$route) {
  arguments <- list(footprint = footprint(model, call, ...), route = route)
  rust_value(.Call(wrap__choose_route, arguments), call)
}

choose_route <- function(model, call = caller_env(), ...) {
  replace(model, "route", plan_route(model, call, ...)$route)
}

# The model with a route that has kernels, which the marker route does not.
with_kernel_route <- function(model, call) {
  choose_route(model, call, by_markers = FALSE, route = sub("markers", "auto", model$control$route))
}

# A batch must have more samples than covariates, and by more if it is to be solved alone.
usable_batches <- function(model, call = caller_env()) {
  if (is.null(model$batches)) return(NULL)
  least <- if (model$pool == "average") least_samples(model) else ncol(model$x) + 2
  usable <- model$batches[lengths(model$batches) >= least]
  if (length(usable) == 0) {
    abort("argument", "Batches need at least {least} samples for this model.", call)
  }
  usable
}

least_samples <- function(model) ncol(model$x) + nrow(model$powers) + 2

choose_batches <- function(model, call = caller_env()) {
  n <- length(model$y)
  plan <- plan_route(model, call)
  model$route <- plan$route
  if (model$route == "iterative") {
    if (is.null(model$batches)) model$batch_size <- plan$batch_size
    inform(c(
      if (model$control$route == "auto") {
        "Storing the kernels would take {plan$sizes[1]}, but the memory budget is {plan$sizes[2]}."
      },
      i = "Taking the iterative route: variance components from batches of up to {plan$batch_size}
           samples, then prediction from all {n} by conjugate gradients."
    ))
  }
  if (is.null(model$batches) && !is.null(largest_batch(model))) {
    groups <- rep_len(seq_len(ceiling(n / model$batch_size)), n)
    epoch <- function(i) unname(split(seq_len(n), sample(groups)))
    model$batches <- unlist(lapply(seq_len(model$epochs), epoch), recursive = FALSE)
  }
  small <- length(model$batches) - length(usable_batches(model, call))
  if (small > 0) inform("{small} batch{?es} {?is/are} too small to help estimate the components.")
  model
}
