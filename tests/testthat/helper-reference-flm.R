# Dense base R versions of the tests in y = X beta + integral W(s) gamma(s) ds + e.

# Trapezoid weights on the grid s, scaled to sum to one.
ref_flm_weights <- function(s) {
  h <- diff(s)
  (c(h, 0) + c(0, h)) / (2 * sum(h))
}

# Fills gaps linearly (constant beyond the ends), then centres each grid point.
# `level` is the curve mean; it is exactly zero when it is only rounding noise.
ref_flm_curves <- function(values, s = seq_len(ncol(values))) {
  for (i in which(rowSums(is.na(values)) > 0)) values[i, ] <- approx(s, values[i, ], s, rule = 2)$y
  w <- ref_flm_weights(s)
  values <- sweep(values, 2, colMeans(values))
  level <- drop(values %*% w)
  if (sum(level^2) < 1e-14 * sum(values^2 %*% w)) level[] <- 0
  list(values = values, s = (s - s[1]) / (s[length(s)] - s[1]), w = w, level = level)
}

# Principal component scores of the curves minus their own means; k fixed, or by variance explained.
ref_flm_scores <- function(cv, k = NULL, pve = 0.95) {
  e <- svd(sweep(cv$values - cv$level, 2, sqrt(cv$w), `*`), nv = 0)
  if (is.null(k)) k <- which(cumsum(e$d^2) >= pve * sum(e$d^2))[1]
  k <- seq_len(min(k, sum(e$d > 1e-7 * e$d[1])))
  sweep(e$u[, k, drop = FALSE], 2, e$d[k], `*`)
}

# Nested linear models; degrees of freedom come from ranks, not column counts.
ref_flm_ftest <- function(y, x0, extra) {
  q0 <- qr(x0)
  q1 <- qr(cbind(x0, extra))
  n <- length(y)
  ratio <- sum(qr.resid(q0, y)^2) / sum(qr.resid(q1, y)^2)
  df <- q1$rank - q0$rank
  c(stat = n * log(ratio), df = df,
    p = pf((ratio - 1) * (n - q1$rank) / df, df, n - q1$rank, lower.tail = FALSE))
}

ref_fpcr_test <- function(y, cv, test, x = matrix(1, length(y)), k = 5) {
  scores <- ref_flm_scores(cv, k)
  if (test == "form") return(ref_flm_ftest(y, cbind(x, cv$level), scores))
  ref_flm_ftest(y, x, cbind(cv$level, scores))
}

# gamma(s) = gamma0 + sum_k g_k B_k(s), g a random walk started at 0. These functions multiply the
# independent increments of g. Knots are equally spaced on [0, 1].
ref_pfr_basis <- function(cv, kb = 30) {
  b <- splines::bs(cv$s, knots = seq_len(kb - 4) / (kb - 3), Boundary.knots = 0:1)
  b %*% lower.tri(diag(kb - 1), diag = TRUE)
}

ref_pfr_design <- function(cv, kb = 30) cv$values %*% (cv$w * ref_pfr_basis(cv, kb))

# Spectral form of y = X b + Z u + e. With `reml` the criterion is the restricted
# likelihood, otherwise the ordinary one. Eigenvalues are scaled so that max(mu) = 1.
ref_vc_spectrum <- function(x, z, reml) {
  qx <- qr(x)
  e <- svd(qr.resid(qx, z), nv = 0)
  keep <- e$d > 1e-7 * e$d[1]
  mu <- (e$d[keep] / e$d[1])^2
  df <- nrow(x) - qx$rank
  stopifnot(length(mu) < df)
  list(qx = qx, u = e$u[, keep, drop = FALSE], mu = mu, df = df, unit = e$d[1]^2,
       xi = if (reml) mu else (svd(z, 0, 0)$d / e$d[1])^2, m = if (reml) df else nrow(x))
}

ref_vc_grid <- c(0, exp(seq(-8, 20, length.out = 199)))

# Twice the log-likelihood gain over lambda = 0. Rows: data sets; columns: lambda.
ref_vc_profile <- function(sp, w2, rest, lambda) {
  left <- w2 %*% (1 / (1 + outer(sp$mu, lambda))) + rest
  out <- sp$m * log((rowSums(w2) + rest) / left) -
    rep(colSums(log1p(outer(sp$xi, lambda))), each = nrow(w2))
  out[, lambda == 0] <- 0
  out
}

ref_vc_fit <- function(sp, y) {
  r <- qr.resid(sp$qx, y)
  w <- crossprod(r, sp$u)
  rest <- sum((r - sp$u %*% t(w))^2)
  at <- function(l) drop(ref_vc_profile(sp, w^2, rest, l))
  i <- which.max(at(ref_vc_grid))
  if (i == 1) return(list(stat = 0, lambda = 0, rss = sum(r^2)))
  o <- optimize(at, ref_vc_grid[c(i - 1, min(i + 1, 200))], maximum = TRUE, tol = 1e-9)
  list(stat = o$objective, lambda = o$maximum / sp$unit, rss = sum(r^2))
}

# Exact null draws (Crainiceanu and Ruppert 2004); q fixed effects are also under test.
ref_vc_null <- function(sp, q, nsim) {
  k <- length(sp$mu)
  w2 <- matrix(rnorm(nsim * k)^2, nsim)
  rest <- rchisq(nsim, sp$df - k)
  profile <- ref_vc_profile(sp, w2, rest, ref_vc_grid)
  profile[cbind(seq_len(nsim), max.col(profile, "first"))] +
    sp$m * log1p(rchisq(nsim, q) / (rowSums(w2) + rest))
}

# V^(-1/2) for V = I + lambda Z Z', as a function that acts on columns.
ref_vc_whitener <- function(z, lambda) {
  e <- svd(z, nv = 0)
  k <- 1 - 1 / sqrt(1 + lambda * e$d^2)
  function(a) a - e$u %*% (k * crossprod(e$u, a))
}

# form: RLRT. inclusion: ML ratio, with Z first residualised on the fixed effects. `other` is a
# second curve that stays in the model: its variance ratio is estimated by REML under the null and
# the data are whitened with it.
ref_pfr_test <- function(y, cv, test, x = matrix(1, length(y)), other = NULL, kb = 30,
                         nsim = 10000) {
  form <- test == "form"
  z <- ref_pfr_design(cv, kb)
  x <- cbind(x, other$level)
  x1 <- cbind(x, cv$level)
  x0 <- if (form) x1 else x
  if (!is.null(other)) {
    zo <- ref_pfr_design(other, kb)
    white <- ref_vc_whitener(zo, ref_vc_fit(ref_vc_spectrum(x0, zo, TRUE), y)$lambda)
    y <- drop(white(y))
    x0 <- white(x0)
    x1 <- white(x1)
    z <- white(z)
  }
  sp <- ref_vc_spectrum(x1, qr.resid(qr(x1), z), reml = form)
  fit <- ref_vc_fit(sp, y)
  q0 <- qr(x0)
  stat <- fit$stat + if (form) 0 else length(y) * log(sum(qr.resid(q0, y)^2) / fit$rss)
  c(stat = stat, p = (1 + sum(ref_vc_null(sp, sp$qx$rank - q0$rank, nsim) >= stat)) / (1 + nsim))
}

ref_four_tests <- function(y, cv, x, other = NULL, nsim = 1) {
  wider <- if (is.null(other)) x else cbind(x, other$level, ref_flm_scores(other, 5))
  rbind(ref_pfr_test(y, cv, "inclusion", x, other, nsim = nsim),
        ref_pfr_test(y, cv, "form", x, other, nsim = nsim),
        ref_fpcr_test(y, cv, "inclusion", wider)[c("stat", "p")],
        ref_fpcr_test(y, cv, "form", wider)[c("stat", "p")])
}
