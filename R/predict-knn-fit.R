#' Kernel neural network
#'
#' Fits a trait on genotypes, for prediction. The network (Shen 2019) is a mixed model whose
#' kernels are the elementwise products of its inputs up to `degree`, so it can learn interactions
#' between variants. Degree 1 is the linear mixed model. Use [cross_validate()] to see which
#' predicts better.
#'
#' The non-linear terms approach the identity as independent variants are added, so they help most
#' on a region, a pathway, or related samples.
#'
#' @section Large effects:
#' A kernel spreads the effect over all variants, and so underfits major genes. The sparse prior
#' lets each variant's linear effect be zero, small or large, and averages over the choices by Gibbs
#' sampling, with fixed random numbers. The other terms stay kernels, and the variance components
#' and standard errors stay those of the normal prior. `"auto"` takes it when some variant is
#' significant, after Bonferroni's correction, beside the fitted kernels. It needs the dense route
#' and whole-sample REML, and `"auto"` tries it on 100 variants or more, up to 250 million
#' genotypes.
#'
#' @section Siblings:
#' What siblings share would pass for heritability and for interaction. If the variants span the
#' genome (see [find_relatives()]) and show ten pairs of siblings, the model gets the term
#' `sibship`. A new person takes the effect of a sibling's sibship, if the fit has one.
#'
#' @section Large samples:
#' A job may take the memory budget: half of the machine's or container's memory, or
#' `options(genokern.memory = bytes)`. The route is chosen for it, and for speed:
#' * The dense route stores its kernels, which at the defaults takes 32 bytes for each of the
#'   \eqn{n^2} pairs. Ready kernels need it.
#' * The marker route fits product and GRM inputs at degree 1, and groups, by whole-sample REML from
#'   the packed calls alone. Its memory, six bits a call, and its time are linear in samples and in
#'   variants. Random probes add 7% to the standard errors, the residual is at least 0.1% of the
#'   variance, and it has no log-likelihood. It is taken from 5,000 samples, where it is the faster.
#' * The iterative route is left for other models that do not fit in memory. Components come from
#'   batches of up to 2,000 samples, and prediction from all samples by conjugate gradients, on
#'   kernels rebuilt from the genotypes. Its memory grows with \eqn{n}, and its time with \eqn{n^2}.
#'
#' @inheritSection varcomp_fit Groups, weights and repeated records
#' @inheritSection varcomp_fit Methods
#' @inheritSection varcomp_fit Batches
#' @inheritSection varcomp_fit Terms that cannot be told apart
#' @inheritParams varcomp_fit
#' @param genotypes A handle from [read_genotypes()], or a matrix with samples in rows. It may be
#'   left out if every input is a ready kernel.
#' @param input One or more types of [genetic_kernel()]; sets from [read_sets()], for a product
#'   kernel on each; or a list, named as you like, of
#'   * types,
#'   * groups of variants, as IDs or column numbers, for a product kernel on each,
#'   * descriptions from [kernel_input()], and
#'   * ready kernels, as in [varcomp_fit()].
#' @param degree The most inputs multiplied in one term. There may be up to 100 terms. The
#'   default is 2, or 1 where the marker route is faster and the samples are mostly strangers with
#'   thousands of independent variants.
#' @param basis `"centred"` centres the inputs on the training samples, and scales each term so
#'   that its component is the variance that it explains. `"published"` does neither.
#' @param prior The prior on the linear effects: `"auto"`, `"normal"` or `"sparse"`.
#' @param sibship `FALSE` skips the search for siblings, whose time grows with \eqn{n^2}.
#' @return A fit of class `genokern_knn`, which is also a [varcomp_fit()].
#' @inherit varcomp_fit references
#' @examples
#' genotypes <- matrix(rbinom(400 * 15, 2, 0.3), 400)
#' people <- data.frame(y = (rowSums(genotypes[, 1:6]) - 3.6)^2 / 3 + rnorm(400, sd = 0.5))
#' fit <- knn_fit(y ~ 1, people, genotypes)
#' fit
#' cross_validate(fit)
#'
#' # Two genes, with a term for their interaction.
#' tidy(knn_fit(y ~ 1, people, genotypes, input = list(first = 1:3, second = 4:6)))
#' @export
knn_fit <- function(formula, data, genotypes, id = NULL, input = "product", degree = NULL,
                    method = "reml", batch_size = NULL, epochs = 1, pool = "equations",
                    batches = NULL, basis = "centred", penalty = 0, control = list(),
                    threads = NULL, prior = "auto", weights = NULL, sibship = TRUE) {
  settings <- kernel_settings(method, batch_size, epochs, pool, batches, penalty, control)
  settings <- c(settings, list(basis = check_choice(basis, c("centred", "published")),
                               prior = check_choice(prior, c("auto", "normal", "sparse")),
                               sibship = check_flag(sibship), worker_threads = threads))
  degree <- if (!is.null(degree)) check_count(degree, max = max_terms)
  genotypes <- if (!missing(genotypes) && !is.null(genotypes)) knn_genotypes(genotypes)
  inputs <- knn_inputs(input, genotypes)
  if (all(is_ready(inputs))) genotypes <- NULL
  records <- list(formula = formula, data = data, id = id, weights = weights, batches = batches)
  fit <- fit_kernel_model(records, genotypes, inputs, degree, settings, threads)
  class(fit) <- c("genokern_knn", class(fit))
  fit
}

# A kernel's values can pass for dosages, so one given in their place would fit without complaint.
knn_genotypes <- function(genotypes, call = caller_env()) {
  if (is.matrix(genotypes) && is.double(genotypes) && nrow(genotypes) == ncol(genotypes) &&
        isTRUE(any(genotypes != round(genotypes)) && all(genotypes == t(genotypes)))) {
    abort("genotypes", c("{.arg genotypes} is symmetric, so it is a kernel.",
                         i = "Give it as {.arg input}, or to {.fn varcomp_fit}."), call)
  }
  as_genotypes(genotypes, call = call)
}

knn_inputs <- function(input, genotypes, call = caller_env()) {
  input <- input_list(input, genotypes, call)
  described <- lapply(input, describe_input, call)
  defaults <- vapply(described, function(one) if (is_kernel(one)) "kernel" else one$type, "")
  names(described) <- input_names(input, defaults)
  twins <- if (!is.null(genotypes)) twin_variants(genotypes)
  inputs <- Map(function(one, name) {
    if (is_kernel(one)) return(list(matrix = as_kernel(one, name, call = call)))
    if (is.null(genotypes)) abort("argument", "{.val {name}} needs {.arg genotypes}.", call)
    locate_input(one, genotypes, call)
  }, described, names(described))
  without_variants(inputs, twins, genotypes)
}

without_variants <- function(inputs, twins, genotypes) {
  twins <- intersect(twins, unlist(lapply(inputs, `[[`, "columns"), use.names = FALSE))
  if (length(twins) == 0) return(inputs)
  inform("Left out {length(twins)} variant{?s} that no new file could tell from another with the
          same ID, position and alleles, such as {.val {variant_ids(genotypes, twins[1])}}.")
  lapply(inputs, function(input) {
    kept <- !input$columns %in% twins
    if (is.numeric(input$weights)) input$weights <- input$weights[kept]
    input$columns <- input$columns[kept]
    input
  })
}

input_list <- function(input, genotypes, call) {
  if (is_kernel(input) || inherits(input, "genokern_input")) return(list(input))
  if (is.character(input)) check_choice(input, kernel_types, several = TRUE, call = call)
  if (!is.character(input) && !is.list(input) || !length(input) %in% seq_len(max_terms)) {
    abort("argument", "{.arg input} must be kernel types, or a list of 1 to {max_terms} inputs.",
          call)
  }
  if (!inherits(input, "genokern_sets")) return(as.list(input))
  sets <- resolve_sets(input, as_genotypes(genotypes, call = call), call)
  if (any(sets$size == 0)) {
    inform("Left out {.val {sets$name[sets$size == 0]}}: no variant is in {.arg genotypes}.")
  }
  set <- rep(seq_along(sets$size), sets$size)
  rlang::set_names(split(sets$columns, set), sets$name[sets$size > 0])
}

describe_input <- function(input, call) {
  if (is_kernel(input) || inherits(input, "genokern_input")) return(input)
  if (rlang::is_string(input) && input %in% kernel_types) return(new_input(input))
  new_input("product", variants = input %||% integer(), call = call)
}
