#' Variance components of any kernels
#'
#' Fits the linear mixed model \eqn{y \sim N(Xb, \sum_l \theta_l K_l + \phi I)}.
#'
#' @section Methods:
#' * `"reml"` maximises the restricted likelihood, with every component at least zero. This is
#'   where MINQUE ends up when it is iterated.
#' * `"minque"` is the one-step estimator of Shen (2019), with all prior weights one. Negative
#'   components are set to zero, and a negative residual variance is repaired as published.
#' * `"vls"`, variance least squares, brings the model's covariance as close as it can to the
#'   outer product of the least-squares residuals.
#'
#' @section Groups, weights and repeated records:
#' `(1 | cage)` in the formula adds a term for what the records of a group share, as in lme4; so do
#' `(1 | line:site)` and `(1 | site/block)`. A record of weight \eqn{w} has the residual variance
#' \eqn{\phi / w}, and shares of the variance are those of a record of weight one. IDs may repeat,
#' and the records of one ID share its genotypes.
#'
#' @section Batches:
#' With `batch_size` or `batches`, components are estimated from pairs of samples within batches,
#' which is faster and less precise. Fixed effects and predictions still use all samples together.
#' Standard errors allow for the relatedness between batches. Random batches follow [set.seed()],
#' and batches run on the workers of the user's `future::plan()`.
#'
#' @section Terms that cannot be told apart:
#' Duplicated kernels, or one close to the identity, still fit and predict. A note names the terms
#' whose variance such likeness inflates over 100-fold. Exact duplicates share their total equally,
#' and have no standard error.
#'
#' @param formula The trait and its covariates, like `y ~ age + sex`. A trait with two values is
#'   fitted as a linear model; a factor's second level counts as 1.
#' @param data A data frame with a row for each record.
#' @param kernels A symmetric matrix, or a list of up to 100, such as those of [genetic_kernel()]
#'   and [read_grm()]. Row names, or else column names, are sample IDs. Eigenvalues may fall below
#'   zero by up to 5% of the mean diagonal. [glance()][glance.genokern_varcomp] counts them all as
#'   additive genetic terms, so give a household or the like as `(1 | household)`.
#' @param id The column of `data` that holds sample IDs; by default `IID` or `id`, else row names.
#' @param method `"reml"`, `"minque"` or `"vls"`.
#' @param batch_size The most samples in a random batch; by default there are no batches.
#' @param epochs How many times the samples are dealt into random batches.
#' @param pool `"equations"` adds up the batches' equations and then solves them; `"average"`
#'   averages the batches' own estimates, which biases small components upwards.
#' @param batches Batches of your own, such as cohorts: the name of a column of `data`, a label for
#'   each of its rows, or a list of row numbers.
#' @param penalty For `"vls"`, adds this times \eqn{\sum_l \theta_l^2} to the sum of squares. A
#'   penalty of about the number of samples shrinks the components markedly.
#' @param control A list of numerical settings:
#'   * `floor` (0.001): the least residual variance, as a share of that of least squares.
#'   * `tolerance` (1e-7) and `max_steps` (100): REML ends once it expects to gain less
#'     log-likelihood than this, or after this many steps.
#'   * `components`: variance components to use in place of estimates, the residual's last.
#'   * `route` (`"auto"`): `"dense"`, `"iterative"` or `"markers"`; see [knn_fit()].
#' @param weights The records' weights, or the name of their column. Zero or `NA` leaves one out.
#' @inheritParams genetic_kernel
#' @return A fit of class `genokern_varcomp`, with [methods][tidy.genokern_varcomp] and
#'   [predict()][predict.genokern_varcomp]. It is plain data, which [saveRDS()] can keep for any
#'   later version of the package. It holds the samples' traits, covariates and kernels or
#'   genotypes, so guard it as you do those. Among its fields:
#'   * `components`: a row for each term, with `estimate`, `std.error`, its `share` of the variance
#'     with `share.error`, and whether it is on the `boundary` or `confounded`.
#'   * `vcov`: the covariance of the components; `raw`: MINQUE's or VLS's before any constraint.
#'   * `coefficients`: the fixed effects.
#'   * `blup`: each sample's predicted effect from each term, in the order of `data`.
#'   * `converged`, `boundary` and, for whole-sample REML, `log_likelihood`.
#' @references Shen, X. (2019). *Statistical analysis for network-based models with applications to
#'   genetic association and prediction*, chapters 3 and 5. Dissertation, Michigan State University.
#' @examples
#' genotypes <- simulate_genotypes(300, 500, min_maf = 0.05)
#' people <- simulate_phenotype(genotypes, heritability = 0.5)
#' fit <- varcomp_fit(y ~ 1, people, list(grm = genetic_kernel(genotypes, "grm")))
#' summary(fit)
#' @export
varcomp_fit <- function(formula, data, kernels = list(), id = NULL, method = "reml",
                        batch_size = NULL,
                        epochs = 1, pool = "equations", batches = NULL, penalty = 0,
                        control = list(), threads = NULL, weights = NULL) {
  call <- rlang::current_env()
  settings <- kernel_settings(method, batch_size, epochs, pool, batches, penalty, control)
  if (is_kernel(kernels)) kernels <- list(kernels)
  if (!is.list(kernels) || is.data.frame(kernels)) {
    abort("kernel", "{.arg kernels} must be a matrix or a list of matrices.")
  }
  names(kernels) <- input_names(kernels, sprintf("K%d", seq_along(kernels)))
  inputs <- Map(function(kernel, name) list(matrix = as_kernel(kernel, name, call = call)), kernels,
                names(kernels))
  settings <- c(settings, list(basis = "published", prior = "normal", worker_threads = threads))
  records <- list(formula = formula, data = data, id = id, weights = weights, batches = batches)
  fit_kernel_model(records, NULL, inputs, 1, settings, threads)
}
