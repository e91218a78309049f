# A network is what Rust builds kernels from; see `Network` there. It has one side or two.
#   inputs    each a `matrix` or a `recipe`, with its `sides`
#   offsets   for each side, what each sample subtracts from each input
#   powers    a row for each monomial
#   weights   a column for each kernel, with its weight on each monomial
#   roots     for each side, what multiplies each sample's entries; NULL if nothing

# The model's inputs, with the recipes learned from its samples. The dense route computes them once.
open_inputs <- function(model, threads, call = caller_env()) {
  recipes <- lapply(model$inputs, function(input) {
    if (is.null(input$matrix)) learn_recipe(input, model$source, model$rows, threads, call)
  })
  inputs <- training_inputs(model, recipes)
  if (model$route == "dense") {
    genetic <- !is_ready(inputs)
    inputs[genetic] <- lapply(inputs[genetic], function(input) {
      ready_input(kernel_matrix(input, threads, call = call), seq_along(model$y))
    })
  }
  list(inputs = inputs, recipes = recipes)
}

ready_input <- function(matrix, ...) {
  list(matrix = matrix, sides = lapply(list(...), function(rows) list(rows = as.integer(rows))))
}

training_inputs <- function(model, recipes) {
  Map(function(input, recipe) {
    if (is.null(recipe)) return(ready_input(input$matrix, input$rows))
    list(recipe = recipe, sides = list(recipe_side(recipe, model$source, model$rows)))
  }, model$inputs, recipes)
}

# The network whose kernels are the inputs as they are.
input_network <- function(inputs) {
  zeros <- function(side) matrix(0, length(side$rows), length(inputs))
  list(inputs = unname(inputs), offsets = lapply(inputs[[1]]$sides, zeros),
       powers = diag(length(inputs)), weights = diag(length(inputs)))
}

# The network whose kernels are a fit's terms.
term_network <- function(fit, inputs = training_inputs(fit$model, fit$recipes),
                         offsets = list(fit$offsets)) {
  list(inputs = unname(inputs), offsets = offsets, powers = fit$model$powers,
       weights = diag(fit$scales, length(fit$scales)))
}

# The network whose kernels are the sums of its own, weighted by each column of `weights`.
mix_kernels <- function(network, weights) {
  network$weights <- network$weights %*% weights
  network
}

# The network of the one kernel that is the genetic covariance.
genetic_covariance <- function(network, theta) mix_kernels(network, theta[-length(theta)])

# The network of the weighted records, on its last side.
weighted_network <- function(network, model) {
  if (is.null(model$roots)) return(network)
  replace(network, "roots", list(c(if (length(network$offsets) == 2) list(numeric()),
                                   list(model$roots))))
}

# Each kernel times `b`, side by side.
multiply_kernels <- function(network, b, threads, call = caller_env()) {
  arguments <- list(network = network, b = as.matrix(b), threads = threads)
  run_job(.Call(wrap__network_multiply, arguments), "Reading the kernels", call)
}

kernel_row_means <- function(network, threads, call = caller_env()) {
  n <- nrow(network$offsets[[length(network$offsets)]])
  multiply_kernels(network, rep(1, n), threads, call) / n
}

kernel_diagonals <- function(network, threads, call = caller_env()) {
  arguments <- list(network = network, threads = threads)
  run_job(.Call(wrap__network_diagonals, arguments), "Reading the kernels", call)
}

# Each kernel's `row_means`, and its `sizes`: the sample variance that a unit of it adds, which is
# zero for a constant kernel.
kernel_summary <- function(network, threads, call) {
  row_means <- kernel_row_means(network, threads, call)
  diagonal <- colMeans(kernel_diagonals(network, threads, call))
  sizes <- diagonal - colMeans(row_means)
  if (!all(is.finite(sizes) & (diagonal == 0 | is_moderate(diagonal)))) {
    abort("kernel", "A kernel's values are too large or small to work with. Rescale it, or lower
                     {.arg degree} or {.arg power}.", call)
  }
  list(row_means = row_means, sizes = ifelse(sizes > 1e-12 * abs(diagonal), sizes, 0))
}

# The start of a fit: the `offsets` that centre the inputs, given their overall `centres`, and the
# terms' `scales` and `sizes`.
learn_basis <- function(model, opened, threads, call = caller_env()) {
  network <- input_network(opened$inputs)
  fit <- list(model = model, recipes = opened$recipes, offsets = network$offsets[[1]],
              scales = rep(1, nrow(model$powers)))
  if (model$basis == "centred") {
    inputs <- kernel_summary(network, threads, call)
    fit$centres <- colMeans(inputs$row_means)
    fit$offsets <- centring_offsets(inputs$row_means, fit)
    # Centring leaves only rounding error of a constant input, and scaling would magnify it.
    fit$scales[model$powers %*% (inputs$sizes == 0) > 0] <- 0
  }
  fit$sizes <- kernel_summary(term_network(fit, opened$inputs), threads, call)$sizes
  if (model$basis == "centred") unit_terms(fit) else fit
}

# Scales the genetic terms to a size of one. A group's component stays its own variance.
unit_terms <- function(fit) {
  grouped <- drop(fit$model$powers %*% is_group(fit$model$inputs)) > 0
  fit$scales <- unname(ifelse(fit$sizes > 0, ifelse(grouped, 1, 1 / fit$sizes), 0))
  fit$sizes <- unname(ifelse(grouped, fit$sizes, as.double(fit$sizes > 0)))
  fit
}

# A centred kernel is K less both samples' row means, plus the overall mean; each takes half.
# Groups are not centred.
centring_offsets <- function(row_means, fit) {
  offsets <- sweep(row_means, 2, fit$centres / 2)
  offsets[, is_group(fit$model$inputs)] <- 0
  offsets
}

# The network of some samples, holding no others' data, for a worker.
network_part <- function(network, rows, threads) {
  network$offsets <- list(network$offsets[[1]][rows, , drop = FALSE])
  if (!is.null(network$roots)) network$roots <- lapply(network$roots, `[`, rows)
  network$inputs <- lapply(network$inputs, function(input) {
    side <- input$sides[[1]]
    side$rows <- side$rows[rows]
    if (identical(nrow(input$matrix), 0L)) return(ready_input(input$matrix, side$rows))
    if (!is.null(input$matrix)) {
      return(ready_input(unname(input$matrix[side$rows, side$rows]), seq_along(rows)))
    }
    source <- store_genotypes(replace(side, "coding", "additive"), Inf, threads)
    picks <- variant_picks(seq_along(side$variants))
    input$sides <- list(genotype_view(source, seq_along(rows), picks, side$coding))
    input
  })
  network
}
