# Plain-R versions of the sieve estimator, which share no code with the package.
# Weights are (a_0, ..., a_r, G), where G holds each unit's bias and weights in a column.

# The three functions of Shen (2019), section 4.6.2.
sieve_truth <- list(
  nn = function(x) -1 + plogis(2 * x + 1) - plogis(1 - x),
  tri = function(x) sin(pi * x / 3) + cos(pi * x / 4 + 1) / 3,
  nd = function(x) ifelse(x <= 0, -2 * x, sqrt(abs(x)) * (x - 1 / 4))
)

sieve_sample <- function(truth, n, sd = 0.7) {
  x <- runif(n, -2, 2)
  data.frame(x = x, truth = truth(x), y = truth(x) + rnorm(n, sd = sd))
}

ref_network <- function(weights, x) {
  x <- cbind(1, x)
  output <- seq_len(1 + (length(weights) - 1) / (ncol(x) + 1))
  drop(cbind(1, plogis(x %*% matrix(weights[-output], ncol(x)))) %*% weights[output])
}

# By central differences.
ref_network_jacobian <- function(weights, x) {
  vapply(seq_along(weights), function(j) {
    step <- replace(0 * weights, j, 1e-5)
    (ref_network(weights + step, x) - ref_network(weights - step, x)) / 2e-5
  }, numeric(NROW(x)))
}

# The penalised loss at a fit's weights, on standardised data, with its gradient, the effective
# degrees of freedom, and -2 log evidence.
ref_sieve_state <- function(fit, x, y) {
  weights <- unname(coef(fit))
  residuals <- drop(scale(y)) - ref_network(weights, scale(x))
  jacobian <- ref_network_jacobian(weights, scale(x))
  loss <- sum(residuals^2) + fit$decay * sum(weights[-1]^2)
  spectrum <- svd(scale(jacobian[, -1], scale = FALSE))$d^2
  list(
    gradient = 2 * (fit$decay * c(0, weights[-1]) - drop(crossprod(jacobian, residuals))),
    edf = 1 + sum(spectrum / (spectrum + fit$decay)),
    deviance = (length(y) - 1) * log(loss) + sum(log1p(spectrum / fit$decay))
  )
}

# Step k of the published method.
ref_subgradient_step <- function(weights, x, y, k, units, bound) {
  gradient <- -2 * colMeans(ref_network_jacobian(weights, x) * (y - ref_network(weights, x)))
  output <- seq_len(units + 1)
  if (sum(abs(weights[output])) > bound) gradient[output] <- sign(weights[output])
  weights - 0.1 / log(exp(1) + k) * gradient
}
