#' Simulate a trait from genotypes
#'
#' Draws a quantitative trait \eqn{y = f(u) + e} from a genetic value \eqn{u}, a link \eqn{f} and
#' an error \eqn{e}, under the models of Shen (2019, chapters 2 and 3).
#'
#' With \eqn{g_{ik}} the minor alleles of sample \eqn{i} at causal variant \eqn{k}, weights
#' \eqn{w_k}, and independent normal effects \eqn{z}, the genetic value \eqn{u_i} is:
#'
#' * `"shared"`: \eqn{\sum_k w_k g_{ik} z_k}, the usual additive model.
#' * `"subgroup"`: the same, with effects drawn afresh for each of the `groups`.
#' * `"individual"`: the same, with effects drawn afresh for each sample. Carriers then differ from
#'   others in their variance, not in their mean.
#' * `"interaction"`: \eqn{\sum_{j < k} w_j g_{ij} w_k g_{ik}}, over all pairs of causal variants.
#'
#' By default \eqn{u} is standardised before the link, and \eqn{f(u)} is centred and scaled to give
#' `heritability`. With `effect_sd`, nothing is rescaled. Missing calls are filled with the mean.
#'
#' @param genotypes A matrix with samples in rows, or a handle from [read_genotypes()].
#' @param heritability The sample variance of the genetic part, as a share of that plus the error's.
#' @param effects `"shared"`, `"subgroup"`, `"individual"` or `"interaction"`.
#' @param causal The IDs or column numbers of the causal variants. By default they are drawn from
#'   those that vary.
#' @param causal_fraction The number of causal variants to draw, as a share of all variants.
#' @param weights A function from minor allele frequencies to \eqn{w}. The default is 1.
#' @param groups For `"subgroup"`: the group of each sample, in the order of `genotypes`.
#' @param effect_sd In place of `heritability`: the standard deviation of \eqn{z}, or one for each
#'   level of `factor(groups)`. For `"interaction"` it multiplies the sum.
#' @param coding `"additive"` counts minor alleles, `"dominant"` marks their carriers, and
#'   `"recessive"` their homozygotes.
#' @param link `"identity"`, `"sine"` for \eqn{\sin(2 \pi u)}, `"logistic"`, `"square"`, or a
#'   function.
#' @param link_on `"genetic"` for \eqn{f(u) + e}, or `"total"` for \eqn{f(u + e)}.
#' @param error `"normal"`, `"t"` (2 degrees of freedom), `"chisq"` (1 degree of freedom, centred),
#'   or a function that draws `n` errors.
#' @param error_scale What the errors are multiplied by.
#' @return A data frame in the order of `genotypes`, with `IID` (if they have sample IDs), the
#'   trait `y`, and its `genetic` part. The attribute `causal` holds the causal column numbers.
#' @seealso [simulate_genotypes()]
#' @examples
#' set.seed(1)
#' genotypes <- simulate_genotypes(300, 200)
#' trait <- simulate_phenotype(genotypes, heritability = 0.5)
#' head(trait)
#'
#' # Rare variants whose effects differ from person to person.
#' trait <- simulate_phenotype(genotypes, effects = "individual", causal_fraction = 0.5,
#'                             weights = function(maf) dbeta(maf, 1, 25))
#' @export
simulate_phenotype <- function(genotypes, heritability = 0.3, effects = "shared", causal = NULL,
                               causal_fraction = 0.1, weights = NULL, groups = NULL,
                               effect_sd = NULL, coding = "additive", link = "identity",
                               link_on = "genetic", error = "normal", error_scale = 1) {
  info <- as_genotypes(genotypes)
  n <- info$n_samples
  check_number(heritability, 0, 0.9999)
  if (!missing(heritability) && !is.null(effect_sd)) {
    abort("argument", "Give {.arg heritability} or {.arg effect_sd}, not both.")
  }
  model <- effect_model(effects, groups, effect_sd %||% 1, weights, coding, n)
  link <- chosen_function(link, trait_links)
  on_total <- check_choice(link_on, c("genetic", "total")) == "total"
  errors <- check_number(error_scale, 0) * checked_call(chosen_function(error, error_laws), n, n,
                                                        "error")
  causal <- causal_variants(genotypes, info, causal, check_number(causal_fraction, 0, 1),
                            at_least = 1 + (effects == "interaction"))
  genetic <- genetic_value(genotypes, causal, model)
  if (is.null(effect_sd)) genetic <- with_variance(genetic, as.double(heritability > 0))
  if (!on_total) genetic <- checked_call(link, genetic, n, "link")
  if (is.null(effect_sd)) {
    genetic <- with_variance(genetic, stats::var(errors) * heritability / (1 - heritability))
  }
  y <- if (on_total) checked_call(link, genetic + errors, n, "link") else genetic + errors
  trait <- data.frame(y = y, genetic = genetic)
  if (!is.null(info$samples)) trait <- cbind(IID = info$samples, trait)
  structure(trait, causal = causal)
}

trait_links <- list(
  identity = function(u) u,
  sine = function(u) sin(2 * pi * u),
  logistic = function(u) stats::plogis(u),
  square = function(u) u^2
)

error_laws <- list(
  normal = function(n) stats::rnorm(n),
  t = function(n) stats::rt(n, 2),
  chisq = function(n) stats::rchisq(n, 1) - 1
)

chosen_function <- function(x, choices, arg = rlang::caller_arg(x), call = caller_env()) {
  if (is.function(x)) x else choices[[check_choice(x, names(choices), arg = arg, call = call)]]
}

checked_call <- function(fun, input, size, arg, call = caller_env()) {
  value <- fun(input)
  if (!is.numeric(value) || length(value) != size || !all(is.finite(value))) {
    abort("argument", "{.arg {arg}} must return {size} finite number{?s}.", call)
  }
  as.vector(value)
}

with_variance <- function(x, variance, call = caller_env()) {
  if (isTRUE(variance == 0)) return(numeric(length(x)))
  if (!isTRUE(stats::sd(x) > 1e-12 * max(abs(x)))) {
    abort("data", c("The genetic value is the same for everyone, so it explains nothing.",
                    i = "Use more causal variants, or commoner ones."), call)
  }
  (x - mean(x)) * sqrt(variance) / stats::sd(x)
}

# `group` indexes the sets of samples that share their effects, and `sd` has an entry for each.
effect_model <- function(effects, groups, effect_sd, weights, coding, n, call = caller_env()) {
  check_choice(effects, c("shared", "subgroup", "individual", "interaction"), call = call)
  check_choice(coding, c("additive", "dominant", "recessive"), call = call)
  if (!is.null(weights) && !is.function(weights)) {
    abort("argument", "{.arg weights} must be a function of the minor allele frequency.", call)
  }
  group <- effect_groups(effects, groups, n, call)
  sized <- is.numeric(effect_sd) && length(effect_sd) %in% c(1, max(group))
  if (!sized || !all(is.finite(effect_sd) & effect_sd >= 0)) {
    abort("argument", "{.arg effect_sd} must be a non-negative number, or one per group.", call)
  }
  list(effects = effects, group = group, sd = rep_len(effect_sd, max(group)), weights = weights,
       coding = coding)
}

effect_groups <- function(effects, groups, n, call) {
  if (n == 0) abort("genotypes", "{.arg genotypes} has no samples.", call)
  if (effects != "subgroup") {
    if (is.null(groups)) return(rep(1L, n))
    abort("argument", "{.arg groups} needs {.code effects = \"subgroup\"}.", call)
  }
  if (!is.atomic(groups) || length(groups) != n || anyNA(groups)) {
    abort("argument", "{.arg groups} must give the group of each of the {n} samples.", call)
  }
  as.integer(factor(groups))
}

causal_variants <- function(genotypes, info, causal, fraction, at_least, call = caller_env()) {
  if (is.null(causal)) {
    columns <- draw_varying(genotypes, info, max(at_least, round(fraction * info$n_variants)))
  } else {
    columns <- match(causal, if (is.numeric(causal)) seq_len(info$n_variants) else info$variants$id)
    if (anyNA(columns)) {
      abort("argument", "{.arg genotypes} has no variant {.val {causal[is.na(columns)]}}.", call)
    }
  }
  if (length(unique(columns)) < at_least) {
    abort("argument", "These effects need at least {at_least} causal variant{?s} that var{?ies/y}.",
          call)
  }
  sort(unique(columns))
}

draw_varying <- function(genotypes, info, wanted) {
  found <- integer()
  for (block in column_blocks(sample.int(info$n_variants), info$n_samples, 2 * wanted)) {
    counts <- minor_counts(genotypes, block)
    found <- c(found, block[colSums(counts != rep(counts[1, ], each = nrow(counts))) > 0])
    if (length(found) >= wanted) break
  }
  utils::head(found, wanted)
}

# Blocks small enough to hold as doubles, whatever the size of the files.
column_blocks <- function(columns, n_samples, at_most = Inf) {
  width <- min(at_most, ceiling(2e6 / n_samples))
  split(columns, as.integer((seq_along(columns) - 1) %/% width))
}

minor_counts <- function(genotypes, columns) {
  counts <- unname(as.matrix(genotypes[, columns, drop = FALSE]))
  counts[which(counts == 9)] <- NA
  if (any(counts < 0 | counts > 2, na.rm = TRUE)) {
    abort("genotypes", "{.arg genotypes} must hold counts from 0 to 2.", call = NULL)
  }
  means <- colMeans(counts, na.rm = TRUE)
  means[is.nan(means)] <- 0
  gaps <- which(is.na(counts))
  counts[gaps] <- means[(gaps - 1) %/% nrow(counts) + 1]
  counts[, means > 1] <- 2 - counts[, means > 1]
  counts
}

# The terms w g of each sample and variant.
weighted_counts <- function(counts, model, call) {
  coded <- switch(model$coding,
    additive = counts, dominant = pmin(counts, 1), recessive = pmax(counts - 1, 0)
  )
  if (is.null(model$weights)) return(coded)
  maf <- colMeans(counts) / 2
  weights <- numeric(length(maf))
  weights[maf > 0] <- checked_call(model$weights, maf[maf > 0], sum(maf > 0), "weights", call)
  coded * rep(weights, each = nrow(coded))
}

genetic_value <- function(genotypes, causal, model, call = caller_env()) {
  n <- length(model$group)
  sums <- squares <- numeric(n)
  for (block in column_blocks(causal, n)) {
    terms <- weighted_counts(minor_counts(genotypes, block), model, call)
    if (model$effects %in% c("shared", "subgroup")) {
      z <- matrix(stats::rnorm(length(model$sd) * length(block)), ncol = length(block))
      terms <- terms * z[model$group, , drop = FALSE]
    }
    sums <- sums + rowSums(terms)
    squares <- squares + rowSums(terms^2)
  }
  model$sd[model$group] * switch(model$effects,
    individual = stats::rnorm(n) * sqrt(squares),
    interaction = (sums^2 - squares) / 2,
    sums
  )
}
