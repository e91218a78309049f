# Set tests for a tied or ordinal trait, with no arbitrary tie-breaking. Base R only.
#
# The trait is an unknown increasing function of x'b + s(x) e, with e standard normal. Each level
# is an interval of that latent value, the residual is E[e | interval], and its null law is known
# for every person: `values[i, ]` with chances `chances[i, ]`. Two levels are a probit model.

# `level` is 1..K. A trait with many distinct values can be binned for the null law.
ref_latent_null <- function(level, x) {
  x <- x[, -1, drop = FALSE]
  count <- max(level)
  p <- ncol(x)
  edges <- function(par) {
    cuts <- c(-Inf, cumsum(c(par[2 * p + 1], exp(par[-seq_len(2 * p + 1)]))), Inf)
    outer(-drop(x %*% par[seq_len(p)]), cuts, "+") * exp(-drop(x %*% par[p + seq_len(p)]))
  }
  own <- cbind(seq_along(level), level)
  deviance <- function(par) {
    below <- pnorm(edges(par))
    -sum(log(pmax(below[own + rep(0:1, each = nrow(own))] - below[own], 1e-300))) +
      0.5 * sum(par[p + seq_len(p)]^2)
  }
  cuts <- qnorm(cumsum(tabulate(level))[-count] / length(level))
  at <- edges(optim(c(numeric(2 * p), cuts[1], log(diff(cuts))), deviance, method = "BFGS")$par)
  chances <- pmax(t(diff(t(pnorm(at)))), 1e-300)
  values <- -t(diff(t(dnorm(at)))) / chances
  list(resid = values[own], values = values, chances = chances, x = cbind(1, x))
}

# P(sum a_i f_i >= its observed value), f_i being independent with the given laws, by saddlepoint.
# `a` is first freed of the covariates, whose effects were estimated.
ref_linear_tail <- function(a, observed, values, null) {
  centre <- rowSums(null$chances * values)
  values <- values - centre
  a <- lm.wfit(null$x, a, rowSums(null$chances * values^2))$residuals
  terms <- a * values / sqrt(sum(null$chances * (a * values)^2))
  score <- sum(a * (observed - centre)) / sqrt(sum(null$chances * (a * values)^2))
  if (score < 1) return(pnorm(-score))
  tilted <- function(s) proportions(null$chances * exp(s * terms), 1)
  s <- uniroot(function(s) sum(tilted(s) * terms) - score, c(0, 5), extendInt = "upX",
               tol = 1e-10)$root
  w <- sqrt(2 * (s * score - sum(log(rowSums(null$chances * exp(s * terms))))))
  u <- s * sqrt(sum(tilted(s) * terms^2) - sum(rowSums(tilted(s) * terms)^2))
  pnorm(-(w + log(u / w) / w))
}

ref_latent_burden <- function(g, null, weights = "beta") {
  a <- drop(g %*% sqrt(ref_omega(g, weights)))
  min(1, 2 * min(ref_linear_tail(a, null$resid, null$values, null),
                 ref_linear_tail(-a, null$resid, null$values, null)))
}

# The diagonal of CAR's form, which on rare variants is all of it.
ref_latent_car <- function(g, null, weights = "beta",
                           own = 1 / rowSums(ref_ibs(g, ref_omega(g, weights)))) {
  ref_linear_tail(own, null$resid^2, null$values^2, null)
}
