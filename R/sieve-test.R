#' Test the inputs or the mean of a sieve regression
#'
#' With `inputs`, tests whether those inputs change the mean of the response, in any shape, given
#' the other inputs. With genotypes as `inputs` it is a non-linear association test. With `h0`,
#' gives the published statistic, which tests only the overall mean.
#'
#' @section The test of inputs:
#' It has two parts, whose p-values are joined by the Cauchy combination.
#'
#' * The linear part is an F test on all rows. It adjusts for the other inputs, and for what
#'   networks make of them. It has nearly the power of [lm()].
#' * For any other shape, the rows are split in half at random. One half learns what the inputs
#'   add to the fit. On the other half, that addition and the response are each regressed on the
#'   other inputs, and their residuals are tested for a positive covariance. The halves then swap.
#'   The mean over halves and splits is scaled to allow for the rows that they share.
#'
#' The errors need not be normal or of equal variance, but rows must be independent, and a network
#' must be able to follow the effect of the other inputs. The test fits its own unbounded networks,
#' with at least as many units as `fit`. It needs 20 rows, and follows [set.seed()].
#'
#' @section The test of the mean:
#' Shen (2019, section 4.5) tests \eqn{f = h_0} with
#' \eqn{\sum (\hat f(x_i) - h_0(x_i)) / \sqrt{RSS}}. A network's residuals sum to zero at any
#' optimum inside its bound, so this is a z-test that `y - h0` has mean zero at the observed
#' inputs. It cannot see a difference in shape. Its theory assumes `growth = "normality"`. The
#' p-value is two-sided.
#'
#' @param fit A fit from [sieve_fit()].
#' @param inputs Names of variables, terms or input columns to test together, or a list of such
#'   sets to test in turn. A variable stands for every term that uses it. By default all inputs
#'   are tested together.
#' @param h0 The regression function under the null: one number, a value for each row of the
#'   fit's `data`, or a function. A function gets the formula's variables, by name if its
#'   arguments have their names and otherwise in order.
#' @param splits The number of random splits. More make the p-value depend less on the seed, and add
#'   a little power.
#' @inheritParams sieve_fit
#' @return A data frame with a row for each test: `Test` (`"inputs"` or `"mean"`), `Inputs`,
#'   `Statistic`, `P.value`, and the number of rows `N`. A test of inputs has the normal score of
#'   its p-value as `Statistic`, and adds its parts, `P.linear` and `P.splits`. `P.linear` is `NA`
#'   if the other inputs leave no linear part to test.
#' @examples
#' set.seed(1)
#' people <- data.frame(age = rnorm(300), snp = rbinom(300, 2, 0.5), noise = rnorm(300))
#' # Only heterozygotes differ, which a linear model cannot see.
#' people$y <- people$age + (people$snp == 1) + rnorm(300)
#' fit <- sieve_fit(y ~ age + snp + noise, people)
#' sieve_test(fit, inputs = list("snp", "noise"))
#' sieve_test(fit, h0 = 0.5)
#' @export
sieve_test <- function(fit, inputs = NULL, h0 = NULL, splits = 5, threads = NULL) {
  fit <- current_sieve(fit)
  if (!is.null(inputs) && !is.null(h0)) {
    abort("argument", "Give {.arg inputs} or {.arg h0}, not both.")
  }
  if (all(fit$y == fit$y[1])) abort("data", "The response {.var {fit$trait}} is constant.")
  if (!is.null(h0)) return(sieve_mean_test(fit, h0))

  splits <- check_count(splits, max = 1000)
  threads <- resolve_threads(threads)
  if (length(fit$y) < 20) abort("data", "The test needs 20 rows; the fit has {length(fit$y)}.")
  sets <- if (is.list(inputs) && length(inputs) > 0) inputs else list(inputs)
  call <- environment()
  selected <- lapply(sets, input_columns, fit = fit, call = call)
  found <- lapply(selected, relevance, fit, splits, threads, call)
  column <- function(name) vapply(found, `[[`, 0, name)
  labels <- vapply(sets, function(set) toString(set %||% "(all)"), "")
  cbind(sieve_result(fit, "inputs", labels, column("statistic"), column("p")),
        P.linear = column("linear"), P.splits = column("splits"))
}

sieve_result <- function(fit, test, inputs, statistic, p) {
  data.frame(Test = test, Inputs = inputs, Statistic = statistic, P.value = p, N = length(fit$y))
}

# Which of the fit's columns, aliased ones included, the names in `inputs` select.
input_columns <- function(inputs, fit, call = caller_env()) {
  if (is.null(inputs)) return(rep(TRUE, length(fit$sources)))
  if (!is.character(inputs) || length(inputs) == 0) {
    abort("argument", "{.arg inputs} must be names of the fit's inputs.", call)
  }
  unknown <- setdiff(inputs, unlist(fit$sources))
  if (length(unknown) > 0) {
    abort("argument", c("The fit has no input {.var {unknown}}.",
                        i = "Its input columns are {.var {colnames(fit$x)}}."), call)
  }
  vapply(fit$sources, function(names) any(names %in% inputs), TRUE)
}

# The inputs `x` with the `tested` ones first. Where a tested column repeats the rest, it is the
# one to go, whichever the fit dropped.
tested_first <- function(selected, fit, call) {
  x <- cbind(fit$x, fit$aliased)
  kept <- order(selected)
  if (ncol(fit$aliased) > 0) {
    decomposition <- qr(cbind(1, x[, kept]))
    kept <- kept[decomposition$pivot[seq_len(decomposition$rank)][-1] - 1]
  }
  if (!any(selected[kept])) {
    abort("data", "Cannot test {.var {colnames(x)[selected]}}: constant, or determined by the
                   other inputs.", call)
  }
  list(x = x[, kept[order(!selected[kept])], drop = FALSE], tested = sum(selected[kept]))
}

relevance <- function(selected, fit, splits, threads, call) {
  n <- length(fit$y) / 2
  # Spare units help the test's validity, which rests on following the other inputs.
  units <- max(fit$settings$units, sieve_units(n, ncol(fit$x), "consistency", least = 6))
  control <- sieve_control(list(iterations = 30, tolerance = max(0.05 / n, 1e-6)), "evidence")
  arguments <- c(control, tested_first(selected, fit, call), list(
    y = fit$y, splits = splits, method = "evidence", units = check_units(units, ncol(fit$x), call),
    output_bound = Inf, hidden_bound = Inf, seed = draw_seed(), threads = threads
  ))
  run_job(.Call(wrap__sieve_relevance, arguments), "Testing the inputs", call)
}

sieve_mean_test <- function(fit, h0, call = caller_env()) {
  if (is.function(h0)) {
    h0 <- call_on_variables(h0, used_variables(fit), call)
  } else if (length(h0) == fit$n_data) {
    h0 <- h0[fit$rows]
  }
  if (!is.numeric(h0) || !length(h0) %in% c(1, length(fit$y)) || !all(is.finite(h0))) {
    abort("argument", "{.arg h0} must give one finite number, or one for each row.", call)
  }
  statistic <- sum(fit$fitted.values - h0) / euclidean_norm(fit$residuals)
  sieve_result(fit, "mean", NA_character_, statistic, 2 * stats::pnorm(-abs(statistic)))
}

call_on_variables <- function(fun, variables, call) {
  named <- intersect(names(formals(fun)), names(variables))
  arguments <- if (length(named) > 0) as.list(variables[named]) else unname(as.list(variables))
  tryCatch(do.call(fun, arguments), error = function(e) {
    abort("argument", "{.arg h0} failed on {.var {names(variables)}}: {conditionMessage(e)}", call)
  })
}
