max_covariates <- 250
# With fewer cases, or other events, than this, no p-value can be trusted.
least_events <- 5
event_names <- c("case-control" = "cases or controls", survival = "events",
                 ordered = "values beside the commonest",
                 quantitative = "values beside the commonest")
# Ties that take more than this share of the normal scores' variance get a latent model. It is what
# rounding to a quarter of a standard deviation takes.
most_tie_loss <- 0.005
# Traits fitted in one call, which bounds the copies that it makes.
traits_at_once <- 64

# Fits nulls that have the same samples, covariates, offset and kinship.
fit_nulls <- function(nulls, call) {
  check_null_size(nulls[[1]]$x, call)
  kinds <- vapply(nulls, fitted_kind, "", call)
  plain <- which(kinds == "quantitative")
  batches <- c(split(plain, (seq_along(plain) - 1) %/% traits_at_once),
               which(kinds != "quantitative"))
  shared <- NULL
  for (batch in batches) {
    fits <- fit_batch(nulls[batch], kinds[batch[1]], call)
    for (k in seq_along(batch)) {
      if (is_plain(fits[[k]])) fits[[k]]$basis <- shared <- shared %||% fits[[k]]$basis
      nulls[[batch[k]]]$fit <- fits[[k]]
    }
  }
  nulls
}

# Whether a fit's basis is just that of the covariates, and so can serve other traits.
is_plain <- function(fit) is.null(fit$law) && is.null(fit$families)

check_null_size <- function(x, call) {
  if (nrow(x) < ncol(x) + 3) {
    abort("data", c(
      "{nrow(x)} sample{?s} {?is/are} too few for {ncol(x)} coefficient{?s}: the tests need at least
       {ncol(x) + 3}.",
      i = "The last coefficient is {.var {colnames(x)[ncol(x)]}}."
    ), call)
  }
  check_design_width(ncol(x), max_covariates, call)
}

fitted_kind <- function(null, call) {
  check_varies(null$y, null$trait, call)
  tied <- null$kind == "quantitative" && null$robust && tie_loss(null$y) > most_tie_loss
  if (null$kind == "quantitative" && !tied) return("quantitative")
  y <- null$y
  events <- if (null$kind == "survival") sum(y[, 2]) else length(y) - max(tabulate(match(y, y)))
  if (events < if (null$robust) least_events else 1) {
    abort("data", "{.var {null$trait}} has too few {event_names[[null$kind]]} for a valid test:
                   {events}, where {least_events} are needed.", call)
  }
  if (tied) "tied" else null$kind
}

tie_loss <- function(y) {
  if (anyDuplicated(y) == 0) return(0)
  y <- sort(y)
  scores <- stats::qnorm((seq_along(y) - 0.5) / length(y))
  sizes <- rle(y)$lengths
  1 - sum(diff(c(0, cumsum(scores)[cumsum(sizes)]))^2 / sizes) / sum(scores^2)
}

# The trait less its offset, if effects are in its own units.
numeric_values <- function(null) {
  if (null$kind == "quantitative") if (is.null(null$offset)) null$y else null$y - null$offset
}

# A fit for each null, holding only what applies to it.
fit_batch <- function(nulls, kind, call) {
  first <- nulls[[1]]
  y <- if (kind == "quantitative") lapply(unname(nulls), numeric_values) else list(first$y)
  # A tied trait's latent scale is unknown, so its offset is given a slope.
  x <- first$x
  if (kind == "tied" && !is.null(first$offset)) x <- with_covariates(x, first$offset, quiet = TRUE)
  keys <- unname(c(asplit(as.matrix(y[[1]]), 2), asplit(x, 2)[-1]))
  arguments <- list(y = y, kind = kind, x = x,
                    offset = if (first$kind != "quantitative") first$offset,
                    kinship = pairs_among(first$kinship$pairs, first$rows), robust = first$robust,
                    order = do.call(order, c(lapply(keys, as.vector), method = "radix")),
                    budget = memory_budget(call), threads = resolve_threads(call = call))
  found <- run_job(.Call(wrap__fit_null, arguments), "Fitting the null model", call)
  lapply(unlist(lapply(found, by_trait), recursive = FALSE), c, kind = kind)
}

by_trait <- function(fit) {
  if (!is.null(fit$squares)) fit$squares <- by_trait(fit$squares)[[1]]
  shared <- Filter(length, fit[names(fit) != "residuals"])
  lapply(fit$residuals, function(residuals) c(shared, list(residuals = residuals)))
}

with_covariates <- function(x, more, quiet = FALSE) {
  x <- cbind(x, more)
  kept <- suppressMessages(independent_columns(x), if (quiet) "genokern_message" else character())
  x[, kept, drop = FALSE]
}

# The fit of the same samples in another order. A `basis` that is already in it saves a copy.
reordered_fit <- function(fit, at, basis = NULL) {
  fit$basis <- basis %||% take_rows(fit$basis, at)
  fit$residuals <- fit$residuals[at]
  fit$deviation <- fit$deviation[at]
  if (!is.null(fit$law)) fit$law <- lapply(fit$law, take_rows, at)
  if (!is.null(fit$families)) fit$families$rows <- match(fit$families$rows, at)
  if (!is.null(fit$squares)) fit$squares <- reordered_fit(fit$squares, at)
  fit
}
