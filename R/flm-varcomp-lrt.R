#' Exact test of one variance component
#'
#' Tests \eqn{\sigma_u^2 = 0} in \eqn{y = X\beta + Zu + e}, with independent normal \eqn{u} and
#' \eqn{e}, by simulating the finite-sample null of the likelihood ratio. For random effects with
#' covariance \eqn{LL'}, pass \eqn{ZL}.
#'
#' When the p-value is small, draws are tilted towards the tail and weighted back (importance
#' sampling), so that a p-value of 1e-20 costs about as much as one of 0.01. Results follow
#' [set.seed()] and do not depend on `threads`.
#'
#' \eqn{Z} may have up to 1,000 columns, or any number with up to 1,000 rows.
#'
#' @inheritParams flm_lrt
#' @param formula The trait and its fixed effects, like `y ~ age + sex`.
#' @param data A data frame with a row for each observation.
#' @param random The matrix \eqn{Z}, or a factor or character vector of groups for a random
#'   intercept. A matrix with row names, or a vector with distinct names, is matched by ID if `data`
#'   has IDs.
#' @param method `"reml"` for the restricted likelihood, or `"ml"`.
#' @param control A list of numerical settings:
#'   * `draws` (10,000): the first round of draws, rounded up to a multiple of 200.
#'   * `precision` (0.05): more are drawn until the Monte Carlo error is at most this share of the
#'     p-value,
#'   * `max_draws` (10 million): or until there are this many.
#' @param x,z The matrices \eqn{X}, with its intercept, and \eqn{Z}.
#' @param draws The number of draws, up to 10 million.
#' @return `varcomp_lrt()` gives a data frame of one row: `Method`, `Statistic` (twice the log
#'   likelihood ratio), `P.value`, its Monte Carlo standard error `MC.Error`, the `Draws` behind it,
#'   the estimated `Ratio` \eqn{\sigma_u^2 / \sigma_e^2}, and the number of observations `N`.
#'   A statistic of zero has p = 1.
#'
#'   `varcomp_lrt_draws()` gives a vector of draws of the statistic under the null.
#' @references Crainiceanu and Ruppert (2004). Likelihood ratio tests in linear mixed models with
#'   one variance component.
#' @examples
#' set.seed(1)
#' varcomp_lrt(weight ~ Time, ChickWeight, random = ChickWeight$Chick)
#'
#' groups <- model.matrix(~ 0 + gl(6, 5))
#' draws <- varcomp_lrt_draws(matrix(1, 30), groups)
#' mean(draws == 0)
#' quantile(draws, 0.95)
#' @export
varcomp_lrt <- function(formula, data, random, id = NULL, method = "reml", control = list(),
                        threads = NULL) {
  check_choice(method, c("reml", "ml"))
  effort <- checked_effort(check_control(control, effort_defaults))
  z <- random_design(random)
  model <- subject_design(formula, data, list(random = z), id, rlang::current_env())
  job <- list(y = as.double(model$design$y), x = model$design$x,
              z = complete_matrix(model$matrices$random, "random"), restricted = method == "reml",
              seed = draw_seed(), threads = resolve_threads(threads))
  result <- run_job(.Call(wrap__component_test, c(job, effort)), "Testing")
  list2DF(c(list(Method = method), lrt_columns(result),
            list(Ratio = result$ratio, N = length(model$rows))))
}

#' @rdname varcomp_lrt
#' @export
varcomp_lrt_draws <- function(x, z, draws = 10000, method = "reml", threads = NULL) {
  job <- list(x = complete_matrix(x, "x"), z = complete_matrix(z, "z"),
              restricted = check_choice(method, c("reml", "ml")) == "reml",
              draws = check_count(draws, max = 1e7), seed = draw_seed(),
              threads = resolve_threads(threads))
  if (nrow(x) != nrow(z) || ncol(x) > most_effects) {
    abort("argument", "{.arg x} needs the rows of {.arg z}, and at most {most_effects} columns.")
  }
  run_job(.Call(wrap__component_draws, job), "Drawing")
}

effort_defaults <- list(draws = 10000, precision = 0.05, max_draws = 1e7)

checked_effort <- function(control, call = caller_env()) {
  list(draws = check_count(control$draws, 100, 1e9, "control$draws", call),
       max_draws = check_count(control$max_draws, 100, 1e9, "control$max_draws", call),
       precision = check_number(control$precision, 0, Inf, "control$precision", call))
}

lrt_columns <- function(result) {
  list(Statistic = result$statistic, P.value = result$p, MC.Error = result$error,
       Draws = result$draws)
}

random_design <- function(random, call = caller_env()) {
  # The row names from model.matrix() are row numbers, which could pass for IDs.
  if (is.matrix(random) && !is.null(attr(random, "assign"))) rownames(random) <- NULL
  if (is.matrix(random) || is.data.frame(random)) return(checked_matrix(random, "random", call))
  if (!is.factor(random) && !is.character(random)) {
    abort("argument", "{.arg random} must be a matrix, or a factor of groups.", call)
  }
  groups <- factor(random)
  check_effects(length(groups), nlevels(groups), "random", call)
  check_memory(24 * length(groups) * nlevels(groups), "This test", "Use fewer groups.", call)
  z <- diag(nlevels(groups))[as.integer(groups), , drop = FALSE]
  # Repeated names are left by a look-up such as `site[clinic]`, and are not IDs.
  if (!anyDuplicated(names(random))) rownames(z) <- names(random)
  z
}

complete_matrix <- function(x, name, call = caller_env()) {
  x <- checked_matrix(x, name, call)
  check_effects(nrow(x), ncol(x), name, call)
  if (anyNA(x)) abort("data", "{.arg {name}} has missing values.", call)
  x
}

check_effects <- function(rows, columns, name, call) {
  if (min(rows, columns) > most_effects) {
    abort("argument", "{.arg {name}} has {columns} effects; the limit is {most_effects}.", call)
  }
}
