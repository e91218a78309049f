# How a model fits the memory budget. The dense route stores its kernels. The iterative route
# estimates variance components from batches, and rebuilds the kernel tile by tile for each step of
# conjugate gradients.

automatic_batch <- c(least = 200, most = 2000)
max_rank <- 2000

# The bytes that estimation takes on `size` samples at once.
estimation_bytes <- function(model, size, batched = TRUE) {
  terms <- nrow(model$powers)
  8 * size^2 * if (model$method == "reml" && !batched) terms + 1 else 2 * terms + 3
}

# The bytes of the stored genotypes, and of the copy that each input works on.
genotype_bytes <- function(model, n_variants = model$source$n_variants %||% 0) {
  each <- if (identical(model$source$format, "double")) 8 else 1 / 4
  each * length(model$y) * (n_variants + input_variants(model))
}

input_variants <- function(model) sum(lengths(lapply(model$inputs, `[[`, "columns")))

# The samples in the largest batch, or NULL if the whole sample is fitted at once.
largest_batch <- function(model) {
  if (!is.null(model$batches)) return(max(lengths(model$batches)))
  if (isTRUE(model$batch_size < length(model$y))) model$batch_size
}

# Sets `route`, and `room`: the part of the budget that the genotypes leave.
choose_route <- function(model, n_variants, call = caller_env()) {
  n <- length(model$y)
  ready <- is_ready(model$inputs)
  held <- genotype_bytes(model, n_variants)
  batch <- largest_batch(model)
  work <- max(8 * n^2, estimation_bytes(model, batch %||% n, !is.null(batch)))
  dense <- held + 8 * n^2 * sum(!ready) + work
  wanted <- model$control$route
  if (wanted == "iterative" && any(ready)) {
    abort("argument", "The iterative route needs genotypes, not ready kernels.", call)
  }
  if (wanted == "dense" || any(ready)) {
    check_memory(dense, "This fit", "Set `batch_size`, use fewer samples or terms, or give
                 `knn_fit()` genotypes and leave the route to it.", call)
  }
  model$route <- if (wanted != "iterative" && dense <= model$budget) "dense" else "iterative"
  model$room <- model$budget - held
  model$dense_bytes <- dense
  if (model$route == "iterative") {
    least <- max(estimation_bytes(model, batch %||% min(n, automatic_batch[["least"]])),
                 2 * solve_bytes(n, ncol(model$x) + 1))
    check_memory(held + least, "Even without storing its kernels, this fit",
                 "Use fewer variants, samples or terms, or smaller batches.", call)
  }
  model
}

# The bytes that conjugate gradients take for some right-hand sides.
solve_bytes <- function(n, columns) 80 * n * columns

# The rank of the preconditioner, or NULL on the dense route.
preconditioner_rank <- function(model) {
  n <- length(model$y)
  # Its n rows and its few square matrices take at most half of the room.
  if (model$route == "iterative") max(1, floor(min(max_rank, n / 5, model$room / (32 * n))))
}

# How many columns of n values a step may handle at once.
column_block <- function(model, copies, most) {
  max(1, min(most, floor(model$room / (16 * copies * length(model$y)))))
}

choose_batches <- function(model, call = caller_env()) {
  n <- length(model$y)
  if (model$route == "iterative") {
    affordable <- floor(sqrt(model$room / estimation_bytes(model, 1)))
    size <- largest_batch(model) %||% min(affordable, automatic_batch[["most"]], n)
    if (is.null(model$batches)) model$batch_size <- size
    inform(c(
      if (model$control$route == "auto") {
        "Storing the kernels would take {format_bytes(model$dense_bytes)}, but the memory budget is
         {format_bytes(model$budget)}."
      },
      i = "Taking the iterative route: variance components from batches of up to {size} samples,
           then prediction from all {n} by conjugate gradients."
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

# A saved model, routed for the memory of the machine that it is now on.
with_current_budget <- function(model, call = caller_env()) {
  model$budget <- memory_budget(call)
  choose_route(model, model$source$n_variants %||% 0, call)
}
