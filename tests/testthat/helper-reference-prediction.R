# Dense base R versions of the prediction methods, as oracles.
#
#   y ~ N(X b, sum_l theta_l K_l + phi I)
#
# `Ks` is a list of n x n matrices without the identity; `theta` has phi LAST.
# Kernels span all samples; `train` indexes the rows that centring and scaling may
# learn from. Genotypes are complete; X has full column rank and an intercept.

## Input kernels ---------------------------------------------------------------

ref_kernel_product <- function(g) tcrossprod(g) / ncol(g)
ref_kernel_polynomial <- function(g, degree = 2) (1 + ref_kernel_product(g))^degree
ref_kernel_ibs <- function(g) 1 - unname(as.matrix(dist(g, "manhattan"))) / (2 * ncol(g))

# As in Shen (2019): centred per SAMPLE, so it depends on which allele is counted.
ref_kernel_covariance <- function(g) tcrossprod(g - rowMeans(g)) / (ncol(g) - 1)

# exp(-h d^2 / mean(d^2)), the mean over all training pairs, diagonal included.
ref_kernel_gaussian <- function(g, h = 1, train = seq_len(nrow(g))) {
  d <- unname(as.matrix(dist(g)))^2
  exp(-h * d / mean(d[train, train]))
}

ref_kernel <- function(g, type, train = seq_len(nrow(g))) {
  p <- colMeans(g[train, ]) / 2
  switch(type,
    product = ref_kernel_product(g), ibs = ref_kernel_ibs(g), covariance = ref_kernel_covariance(g),
    polynomial = ref_kernel_polynomial(g), gaussian = ref_kernel_gaussian(g, train = train),
    grm = ref_kernel_product(scale(g, 2 * p, sqrt(2 * p * (1 - p))))
  )
}

# For the product kernel this equals subtracting each SNP's training mean.
ref_centre_kernel <- function(k, train = seq_len(nrow(k))) {
  m <- rowMeans(k[, train, drop = FALSE])
  k - outer(m, m, "+") + mean(m[train])
}

# After this, theta_l is the expected sample variance that the term contributes.
ref_scale_kernel <- function(k, train = seq_len(nrow(k))) {
  k / (mean(diag(k)[train]) - mean(k[train, train]))
}

## Basis expansion -------------------------------------------------------------

# Hadamard monomials of total degree 1..degree. The all-ones term of (1 + x)^degree
# is left out: the intercept annihilates it. This is the published basis.
ref_expand_basis <- function(inputs, degree = 2) {
  powers <- as.matrix(expand.grid(rep(list(0:degree), length(inputs))))
  powers <- powers[rowSums(powers) %in% seq_len(degree), , drop = FALSE]
  powers <- powers[order(rowSums(powers)), , drop = FALSE]
  basis <- lapply(seq_len(nrow(powers)), function(i) Reduce(`*`, Map(`^`, inputs, powers[i, ])))
  setNames(basis, paste0("K", apply(powers, 1, paste, collapse = "")))
}

# Recommended: centre the inputs, expand, scale every monomial.
ref_default_basis <- function(inputs, degree = 2, train = seq_len(nrow(inputs[[1]]))) {
  centred <- lapply(inputs, ref_centre_kernel, train)
  lapply(ref_expand_basis(centred, degree), ref_scale_kernel, train)
}

ref_subset_basis <- function(ks, rows, cols = rows) {
  lapply(ks, function(k) k[rows, cols, drop = FALSE])
}

## MINQUE ----------------------------------------------------------------------

ref_with_identity <- function(ks) c(ks, list(error = diag(nrow(ks[[1]]))))
ref_weighted_sum <- function(ms, w) Reduce(`+`, Map(`*`, ms, w))
ref_covariance <- function(ks, theta) ref_weighted_sum(ref_with_identity(ks), theta)
ref_ols_variance <- function(y, x) sum(qr.resid(qr(x), y)^2) / (length(y) - ncol(x))

ref_projection <- function(v, x) {
  vi <- chol2inv(chol(v))
  vi - vi %*% x %*% solve(t(x) %*% vi %*% x, t(x) %*% vi)
}

# Up to an additive constant.
ref_reml_loglik <- function(ks, y, x, theta) {
  v <- ref_covariance(ks, theta)
  logdet <- function(form) 2 * sum(log(diag(chol(form))))
  -(logdet(v) + logdet(t(x) %*% solve(v, x)) + sum(y * (ref_projection(v, x) %*% y))) / 2
}

# S theta = q, with S_ij = tr(P K_i P K_j), q_i = y' Q_i y, Q_i = P K_i P.
ref_minque_equations <- function(ks, y, x, prior = rep(1, length(ks) + 1)) {
  p <- ref_projection(ref_covariance(ks, prior), x)
  all <- ref_with_identity(ks)
  forms <- lapply(all, function(k) p %*% k %*% p)
  list(s = sapply(all, function(k) sapply(forms, function(one) sum(one * k))),
       q = sapply(forms, function(one) sum(y * (one %*% y))), forms = forms)
}

ref_inverse_scaled <- function(s) solve(cov2cor(s)) / sqrt(outer(diag(s), diag(s)))

# Shen (2019), 3.2.1: unit priors, negatives set to 0, negative phi repaired on the PSD cone.
ref_minque_literal <- function(ks, y, x) {
  eq <- ref_minque_equations(ks, y, x)
  si <- ref_inverse_scaled(eq$s)
  raw <- drop(si %*% eq$q)
  theta <- pmax(raw, 0)
  last <- length(raw)
  if (raw[last] < 0) {
    e <- eigen(ref_weighted_sum(eq$forms, si[, last]), symmetric = TRUE)
    theta[last] <- sum(pmax(e$values, 0) * crossprod(e$vectors, y)^2)
  }
  list(theta = theta, raw = raw)
}

# argmin theta' S theta / 2 - q' theta over theta >= lower, by trying every free set.
ref_solve_bounded <- function(s, q, lower) {
  r <- drop(q - s %*% lower)
  best <- 0 * r
  sets <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), length(r))))[-1, ]
  for (i in order(rowSums(sets))) {
    free <- sets[i, ]
    sf <- s[free, free, drop = FALSE]
    if (rcond(cov2cor(sf)) < 1e-10) next # duplicated kernels
    x <- replace(0 * r, free, ref_inverse_scaled(sf) %*% r[free])
    if (all(x >= 0) && sum(x * r) > sum(best * r) * (1 + 1e-12)) best <- x
  }
  best + lower
}

# Recommended: iterated, bounded MINQUE (= REML), halving steps that lower the likelihood.
ref_minque_default <- function(ks, y, x, max_steps = 100, tol = 1e-6, phi_floor = 1e-3) {
  s2 <- ref_ols_variance(y, x)
  lower <- c(rep(0, length(ks)), phi_floor * s2)
  theta <- rep(s2 / length(lower), length(lower))
  loglik <- ref_reml_loglik(ks, y, x, theta)
  for (step in seq_len(max_steps)) {
    eq <- ref_minque_equations(ks, y, x, theta)
    move <- ref_solve_bounded(eq$s, eq$q, lower) - theta
    gain <- 0
    for (size in 2^-(0:20)) {
      trial <- ref_reml_loglik(ks, y, x, theta + size * move)
      if (trial >= loglik) {
        theta <- theta + size * move
        gain <- trial - loglik
        loglik <- trial
        break
      }
    }
    if (gain < tol) break
  }
  list(theta = theta, loglik = loglik, steps = step, converged = gain < tol)
}

# Pools the normal equations of `batches` (a list of row indices; concatenate epochs).
# `vcov` is 2 tr(A_i V A_j V) for the unconstrained estimate `raw`, with the FULL V.
ref_minque_batched <- function(ks, y, x, batches, phi_floor = 1e-3) {
  eqs <- lapply(batches, function(b) {
    ref_minque_equations(ref_subset_basis(ks, b), y[b], x[b, , drop = FALSE])
  })
  s <- Reduce(`+`, lapply(eqs, `[[`, "s"))
  q <- Reduce(`+`, lapply(eqs, `[[`, "q"))
  theta <- ref_solve_bounded(s, q, c(rep(0, length(ks)), phi_floor * ref_ols_variance(y, x)))
  si <- ref_inverse_scaled(s)
  v <- ref_covariance(ks, theta)
  av <- lapply(seq_along(q), function(i) {
    one <- 0 * v
    for (j in seq_along(batches)) {
      b <- batches[[j]]
      one[b, b] <- one[b, b] + ref_weighted_sum(eqs[[j]]$forms, si[, i])
    }
    one %*% v
  })
  list(theta = theta, raw = drop(si %*% q),
       vcov = sapply(av, function(one) sapply(av, function(other) 2 * sum(one * t(other)))))
}

## Testing ---------------------------------------------------------------------

# Efficient score for adding `K` to the model `Ks_null`. The diagonal of K is projected
# out as a further nuisance term; without that, skewed errors inflate the test.
# Under the null, statistic ~ sum(weights * chisq_1); the weights have both signs.
ref_score_test <- function(null, k, y, x) {
  theta <- ref_minque_default(null, y, x)$theta
  nuisance <- if (sd(diag(k)) > 1e-8 * mean(diag(k))) list(diag(diag(k)))
  prior <- c(0, rep(0, length(nuisance)), theta)
  eq <- ref_minque_equations(c(list(k), nuisance, null), y, x, prior)
  a <- c(1, -ref_inverse_scaled(eq$s[-1, -1]) %*% eq$s[-1, 1])
  root <- chol(ref_covariance(null, theta))
  form <- root %*% ref_weighted_sum(eq$forms, a) %*% t(root)
  list(statistic = sum(a * eq$q),
       weights = eigen(form, symmetric = TRUE, only.values = TRUE)$values)
}

## Prediction ------------------------------------------------------------------

# `Ks_new` holds the (new x training) blocks of the basis.
ref_blup <- function(ks, y, x, theta, ks_new, x_new) {
  v <- ref_covariance(ks, theta)
  b <- solve(t(x) %*% solve(v, x), t(x) %*% solve(v, y))
  drop(x_new %*% b + ref_weighted_sum(ks_new, theta[seq_along(ks)]) %*% solve(v, y - x %*% b))
}

# Predictions for the samples of `case` outside `train`.
ref_held_out <- function(basis, theta, train, case) {
  ref_blup(ref_subset_basis(basis, train), case$y[train], case$x[train, ], theta,
           ref_subset_basis(basis, -train, train), case$x[-train, ])
}

# Leave-one-out predictions: b is re-estimated; theta and the basis are held fixed.
ref_leave_one_out <- function(ks, y, x, theta) {
  p <- ref_projection(ref_covariance(ks, theta), x)
  y - drop(p %*% y) / diag(p)
}
