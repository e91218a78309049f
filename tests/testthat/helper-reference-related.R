# Dense, slow, obvious versions of the set tests for related samples.
# Base R only. `kinship` has ones on its diagonal, a half for siblings.

# REML share of variance h in (1 - h) I + h K, and the symmetric root of that matrix's inverse.
ref_whitener <- function(y, x, spectrum) {
  values <- pmax(spectrum$values, 0)
  y <- drop(crossprod(spectrum$vectors, y))
  x <- crossprod(spectrum$vectors, x)
  deviance <- function(h) {
    v <- 1 - h + h * values
    fit <- qr(x / sqrt(v))
    (length(y) - ncol(x)) * log(sum(qr.resid(fit, y / sqrt(v))^2)) + sum(log(v)) +
      2 * sum(log(abs(diag(qr.R(fit)))))
  }
  h <- optimize(deviance, c(0, 0.99), tol = 1e-9)$minimum
  scale <- 1 / sqrt(1 - h + h * values)
  list(h = h, whiten = function(a) spectrum$vectors %*% (scale * crossprod(spectrum$vectors, a)))
}

# Whitened, the trait is independent between people, so the tests for unrelated samples apply.
# The symmetric root keeps each value with its own person, which CAR and the ranks both need.
ref_related_null <- function(y, x, kinship, robust = TRUE, spectrum = eigen(kinship, TRUE)) {
  if (robust) y <- ref_normal_scores(y)
  mixed <- ref_whitener(y, x, spectrum)
  qr_x <- qr(mixed$whiten(x))
  z <- qr.resid(qr_x, drop(mixed$whiten(y)))
  if (robust) {
    spread <- qr(x)
    z <- qr.resid(qr_x, ref_normal_scores(z / ref_log_linear(abs(z), spread)))
    z <- qr.resid(qr_x, z / sqrt(ref_log_linear(z^2, spread)))
  }
  c(mixed, list(qr = qr_x, x = x, resid = z, df = length(y) - qr_x$rank, robust = robust))
}

# The efficient score, G'Py with variance G'PG: the genotypes are whitened too.
ref_related_skat <- function(g, null, weights = "beta", rho = 0) {
  z <- qr.resid(null$qr, null$whiten(g * rep(sqrt(ref_omega(g, weights)), each = nrow(g))))
  z <- cbind(sqrt(1 - rho) * z, sqrt(rho) * rowSums(z))
  q <- sum(crossprod(z, null$resid)^2) / (sum(null$resid^2) / null$df)
  ref_tail(svd(z, 0, 0)$d^2, q)
}

# CAR and GGRF keep the genotypes as they are, and need the ones among the covariates.
ref_with_intercept <- function(null) {
  qr_x <- qr(cbind(1, qr.X(null$qr)))
  list(qr = qr_x, resid = qr.resid(qr_x, null$resid), df = length(null$resid) - qr_x$rank,
       robust = null$robust)
}
ref_related_car <- function(g, null, ...) ref_car(g, ref_with_intercept(null), ...)
ref_related_ggrf <- function(g, null, ...) ref_ggrf(g, ref_with_intercept(null), ...)
