# `data` is what Rust fits: an orthonormal basis of `x`, then the residuals. `unmix` turns
# coefficients on that basis into coefficients of `x`, with zeros for aliased columns.
least_squares <- function(x, y) {
  decomposition <- qr(x)
  kept <- seq_len(decomposition$rank)
  basis <- qr.qy(decomposition, diag(1, nrow(x), length(kept)))
  unmix <- matrix(0, ncol(x), length(kept))
  if (length(kept) > 0) {
    unmix[decomposition$pivot[kept], ] <- backsolve(decomposition$qr, diag(length(kept)),
                                                    length(kept))
  }
  residuals <- qr.resid(decomposition, y)
  list(data = cbind(basis, residuals, deparse.level = 0), unmix = unmix,
       coefficients = drop(unmix %*% crossprod(basis, y)),
       variance = sum(residuals^2) / (length(y) - length(kept)),
       exact = sum(residuals^2) <= 1e-24 * sum(y^2))
}

# The equations hold squares of variances and of their inverses, which must not overflow.
is_moderate <- function(x) abs(log10(abs(x))) < 70

# The least_squares() of a model's weighted records.
model_least_squares <- function(model, y = model$y, rows = TRUE) {
  roots <- model$roots[rows] %||% 1
  least_squares(model$x[rows, , drop = FALSE] * roots, y[rows] * roots)
}
