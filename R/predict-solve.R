# Prediction at given variance components.

# What the bindings that solve take: the covariance that `theta` gives the weighted records.
covariance_arguments <- function(network, theta, model, threads, call) {
  list(network = weighted_network(genetic_covariance(network, theta), model),
       phi = theta[length(theta)], route = model$route, footprint = footprint(model, call),
       threads = threads)
}

solve_network <- function(network, theta, model, ols, threads, call) {
  arguments <- c(covariance_arguments(network, theta, model, threads, call), ols["data"])
  run_job(.Call(wrap__network_solve, arguments), "Solving", call)
}

# A solution for the data of `ols`, in the units of the records and covariates.
unmixed_solution <- function(solution, ols, model) {
  list(dual = solution$dual * (model$roots %||% 1),
       coefficients = ols$coefficients + drop(ols$unmix %*% solution$coefficients),
       fixed_vcov = ols$unmix %*% tcrossprod(solution$covariance, ols$unmix))
}

# For each row k of the kernel `cross`, k'V^-1 X as a row of `fixed`, and k'V^-1 k as `own`.
explained_by <- function(fit, network, cross, threads, call) {
  model <- with_kernel_route(fit$model, call)
  arguments <- c(covariance_arguments(network, fit$theta, model, threads, call),
                 list(cross = weighted_network(cross, model), x = model$x * (model$roots %||% 1)))
  explained <- run_job(.Call(wrap__network_explained, arguments), "Standard errors", call)
  list(fixed = explained[, -ncol(explained), drop = FALSE], own = explained[, ncol(explained)])
}

# The quadratic form of the fixed effects' covariance in each row of `x`.
fixed_variance <- function(fit, x) rowSums(x %*% fit$fixed_vcov * x)
