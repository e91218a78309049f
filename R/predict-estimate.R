# Each estimator gives `theta`, with the residual variance last, and the `gram` matrix of the
# terms. For its standard errors it gives either `vcov`, or the `forms` that quadratic_vcov()
# takes: each batch's prior, and the weights of its quadratic forms in the estimate.

# Learns the basis, estimates the components, and solves for what prediction needs.
train_model <- function(model, opened, threads, call = caller_env(),
                        ols = model_least_squares(model)) {
  by_markers <- model$route == "markers"
  fit <- if (by_markers) {
    marker_basis(model, opened$recipes)
  } else {
    learn_basis(model, opened, threads, call)
  }
  network <- term_network(fit, opened$inputs)
  control <- scaled_control(model, ols)
  given <- given_components(control$components, length(fit$sizes) + 1, call)
  estimate <- if (by_markers) {
    marker_reml(fit, ols$data, control, given, threads, call)
  } else if (is.null(given)) {
    whole <- ols$variance / c(fit$sizes * mean((model$roots %||% 1)^2), 1)
    estimate_components(model, batch_runner(model, network, ols, threads, call), control, whole)
  } else {
    list(theta = given)
  }
  solution <- estimate$solution %||%
    solve_network(network, estimate$theta, model, ols, threads, call)
  fit <- c(fit, estimate[names(estimate) != "solution"], unmixed_solution(solution, ols, model),
           list(floor = control$floor, prior = "normal"))
  if (by_markers) fit$effects <- normal_effects(fit, threads, call)
  if (!wants_sparse(fit, network, threads, call)) return(fit)
  with_sparse_effects(fit, network, ols, threads, call)
}

# The settings, with the floor in the units of the trait.
scaled_control <- function(model, ols) {
  replace(model$control, "floor", model$control$floor * ols$variance)
}

given_components <- function(theta, size, call) {
  if (is.null(theta)) return(NULL)
  if (!are_non_negative(theta) || length(theta) != size || theta[size] == 0) {
    abort("argument", "{.arg control$components} must be {size} variances, ending with a positive
                       residual variance.", call)
  }
  as.double(theta)
}

# `whole` is the value at which each term alone would explain all the variance.
estimate_components <- function(model, runner, control, whole) {
  size <- length(whole)
  pooled <- model$pool == "equations" && length(runner$rows) > 1
  if (model$method == "reml") {
    if (!pooled) return(separate_reml(runner, control, is.null(model$batches)))
    return(pooled_reml(runner, control, ifelse(is.finite(whole), whole / size, 0)))
  }
  prior <- c(rep(as.double(model$method == "minque"), size - 1), 1)
  equations <- checked_equations(runner$run("equations", prior = list(prior)))
  gram <- sum_of(equations, "gram")
  if (pooled) equations <- list(list(s = sum_of(equations, "s"), q = sum_of(equations, "q")))
  penalty <- diag(c(rep(model$penalty, size - 1), 0))
  equations <- lapply(equations, function(one) list(s = one$s + penalty, q = one$q))
  inverses <- lapply(equations, function(one) scaled_inverse(one$s))
  raw <- Map(function(inverse, one) drop(inverse %*% one$q), inverses, equations)
  theta <- if (pooled || model$method == "vls") {
    lapply(equations, solve_bounded, control$floor)
  } else {
    published_minque(raw, inverses, prior, runner)
  }
  list(theta = mean_of(theta), raw = mean_of(raw), gram = gram, converged = TRUE, steps = 1L,
       forms = list(priors = list(prior), weights = lapply(inverses, `/`, length(inverses))))
}

mean_of <- function(values) Reduce(`+`, values) / length(values)

scaled_inverse <- function(s) rust_value(.Call(wrap__scaled_inverse, list(s = s)))

solve_bounded <- function(equations, floor) {
  rust_value(.Call(wrap__solve_bounded, list(s = equations$s, q = equations$q, floor = floor)))
}

checked_equations <- function(equations) {
  if (all(lengths(equations) > 0)) return(equations)
  abort("numerical", c("The kernels' negative eigenvalues are too large for this method.",
                       i = "Fit by whole-sample REML, or set those eigenvalues to zero."), NULL)
}

# Negative components become zero, and a negative residual variance is repaired.
published_minque <- function(raw, inverses, prior, runner) {
  last <- length(prior)
  negative <- vapply(raw, function(theta) theta[last] <= 0, TRUE)
  theta <- lapply(raw, pmax, 0)
  if (!any(negative)) return(theta)
  repaired <- runner$run("repair", prior = list(prior),
                         weights = lapply(inverses, function(inverse) inverse[, last]))
  replace(theta, negative, Map(replace, theta[negative], last, repaired[negative]))
}

# REML on the whole sample, or the mean of each batch's own.
separate_reml <- function(runner, control, whole_sample) {
  fits <- runner$run("reml", control = list(control))
  if (whole_sample) return(c(fits[[1]], list(vcov = 2 * scaled_inverse(fits[[1]]$s))))
  thetas <- lapply(fits, `[[`, "theta")
  equations <- checked_equations(runner$run("equations", prior = thetas))
  weights <- lapply(equations, function(one) scaled_inverse(one$s) / length(fits))
  list(theta = mean_of(thetas), gram = sum_of(fits, "gram"),
       converged = all(vapply(fits, `[[`, TRUE, "converged")),
       steps = max(vapply(fits, `[[`, 0L, "steps")),
       forms = list(priors = thetas, weights = weights))
}

# Maximises the sum of the batches' restricted likelihoods. Rust takes the steps; this only carries
# each trial point to the workers, and their evaluations back.
pooled_reml <- function(runner, control, start) {
  search <- rust_value(.Call(wrap__reml_search, list(start = start, control = control)))
  at <- list(theta = start)
  while (is.null(at$converged)) {
    batches <- runner$run("evaluation", theta = list(at$theta), control = list(control))
    at <- rust_value(.Call(wrap__reml_step, list(search = search, batches = batches)), NULL)
  }
  equations <- checked_equations(runner$run("equations", prior = list(at$theta)))
  weights <- scaled_inverse(sum_of(equations, "s"))
  c(at, list(gram = sum_of(equations, "gram"),
             forms = list(priors = list(at$theta), weights = list(weights))))
}
