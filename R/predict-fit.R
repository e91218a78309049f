fit_format <- 2L

current_fit <- function(fit, arg = rlang::caller_arg(fit), call = caller_env()) {
  if (!inherits(fit, "genokern_varcomp")) {
    abort("argument", "{.arg {arg}} must come from {.fn knn_fit} or {.fn varcomp_fit}.", call)
  }
  if (check_format(fit[["format"]], fit_format, arg, call) == 1) {
    fit$prior <- fit$model$prior <- "normal"
    fit$format <- fit_format
  }
  fit
}

# Adds what only the user's own fit needs, and a cross-validation fold does not.
add_inference <- function(fit, opened, threads, call = caller_env()) {
  if (all(fit$sizes == 0)) {
    abort("kernel", "No kernel varies among the {length(fit$dual)} samples.", call)
  }
  network <- term_network(fit, opened$inputs)
  size <- length(fit$theta)
  if (!is.null(fit$forms)) fit$vcov <- quadratic_vcov(fit, network, threads, call)
  fit$vcov <- fit$vcov %||% matrix(NA_real_, size, size)
  fit$blup <- term_values(fit, own_samples(fit$model), network, threads, call)
  fit
}

new_kernel_fit <- function(fit, about) {
  model <- fit$model
  terms <- c(rownames(model$powers), "residual")
  components <- component_table(fit, terms)
  dimnames(fit$vcov) <- list(terms, terms)
  names(fit$coefficients) <- colnames(model$x)
  dimnames(fit$fixed_vcov) <- list(colnames(model$x), colnames(model$x))
  dimnames(fit$blup) <- list(about$samples, rownames(model$powers))
  fit$blup <- fit$blup[order(about$data_rows), , drop = FALSE]
  converged <- fit$converged %||% TRUE
  if (!converged) {
    cli::cli_warn(c("REML did not converge in {fit$steps} step{?s}.",
                    i = "Raise {.arg control$max_steps}, or use fewer terms."),
                  class = "genokern_warning")
  }
  if (any(components$confounded)) inform("{confounding_note(components)}")
  model$worker_threads <- NULL
  kept <- c("recipes", "offsets", "centres", "scales", "sizes", "theta", "raw", "vcov", "dual",
            "coefficients", "fixed_vcov", "blup", "steps", "effects", "prior")
  fields <- list(format = fit_format, components = components, converged = converged,
                 boundary = any(components$boundary), log_likelihood = full_likelihood(fit),
                 model = model)
  structure(c(fields, fit[intersect(kept, names(fit))], about), class = "genokern_varcomp")
}

# With the constants that Rust leaves out, as nlme and lme4 report it.
full_likelihood <- function(fit) {
  roots <- fit$model$roots %||% 1
  x <- fit$model$x * roots
  volume <- sum(log(abs(diag(qr(x)$qr)))) - sum(log(roots))
  (fit$log_likelihood %||% NA_real_) - volume - (nrow(x) - ncol(x)) * log(2 * pi) / 2
}

component_table <- function(fit, terms) {
  sizes <- c(fit$sizes, 1)
  total <- sum(fit$theta * sizes)
  share <- fit$theta * sizes / total
  slopes <- share_slopes(fit)
  inflation <- variance_inflation(fit$gram %||% diag(length(sizes)))
  error_of <- function(vcov) ifelse(inflation > 1e9, NA_real_, sqrt(pmax(diag(vcov), 0)))
  least <- c(numeric(length(fit$sizes)), fit$floor / total)
  list2DF(list(
    term = terms, estimate = fit$theta, std.error = error_of(fit$vcov), share = share,
    share.error = error_of(slopes %*% tcrossprod(fit$vcov, slopes)),
    boundary = share <= least + 1e-8 | (fit$raw %||% 0) < 0, confounded = inflation > 100
  ))
}

# The derivative of each term's share (rows) in each component.
share_slopes <- function(fit) {
  sizes <- c(fit$sizes, 1)
  total <- sum(fit$theta * sizes)
  (diag(sizes) - outer(fit$theta * sizes / total, sizes)) / total
}

# How many times each term's variance exceeds what it would be if no other term resembled it.
variance_inflation <- function(gram) {
  live <- diag(gram) > 0
  parts <- eigen(stats::cov2cor(gram[live, live, drop = FALSE]), symmetric = TRUE)
  replace(rep(Inf, length(live)), live, parts$vectors^2 %*% (1 / pmax(parts$values, 1e-14)))
}

confounding_note <- function(components) {
  terms <- components$term[components$confounded]
  cli::format_inline(paste(
    "Confounded: {.val {terms}} cannot be told apart from",
    if (length(terms) > 1) "each other." else "the covariates or the other terms.",
    "The split of the variance is unreliable; predictions can still be used."
  ))
}
