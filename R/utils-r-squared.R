r_squared <- function(y, residuals) {
  1 - (euclidean_norm(residuals) / euclidean_norm(y - mean(y)))^2
}

# LAPACK scales as it sums, so squares do not overflow.
euclidean_norm <- function(x) norm(as.matrix(x), "F")
