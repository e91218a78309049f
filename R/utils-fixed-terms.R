# A person's covariates must not depend on who else is in the data. R sees to that for scale() and
# poly() at the top of a term, through `predvars`; these functions do so for the rest.

# The terms with their summaries of `data`, such as mean(age), replaced by their values. The
# attribute `relative` names the variables that depend on other rows even so.
with_fixed_summaries <- function(terms, data) {
  predvars <- attr(terms, "predvars")
  for (at in computed_variables(terms)) {
    columns <- row_values(predvars[[at]], data, environment(terms))
    evaluate <- function(expression) quiet_value(expression, columns, environment(terms))
    fixed <- fix_summaries(predvars[[at]], names(columns), nrow(data), evaluate)
    if (identical(fixed, predvars[[at]])) next
    if (same_values(evaluate(fixed), evaluate(predvars[[at]]))) predvars[[at]] <- fixed
  }
  attr(terms, "predvars") <- predvars
  attr(terms, "relative") <- relative_variables(terms, data)
  terms
}

# The places in `predvars` of the covariates that are more than a name.
computed_variables <- function(terms) {
  calls <- which(vapply(as.list(attr(terms, "predvars")), is.call, TRUE))
  setdiff(calls, 1 + attr(terms, "response"))
}

# The inputs of an expression that have a value for each row.
row_values <- function(expression, data, env) {
  find <- function(name) .subset2(data, name) %||% get0(name, env %||% emptyenv())
  values <- lapply(rlang::set_names(all.vars(expression)), find)
  Filter(function(x) !is.function(x) && NROW(x) == nrow(data), values)
}

# NULL if it fails, as part of a term may alone, or a term on a few rows.
quiet_value <- function(expression, columns, env) {
  tryCatch(suppressMessages(suppressWarnings(eval(expression, columns, env))),
           error = function(e) NULL)
}

fix_summaries <- function(expression, inputs, n, evaluate) {
  uses_rows <- function(part) is.call(part) && any(all.vars(part) %in% inputs)
  # In these, a name need not mean the column.
  own_scope <- c("function", "~", "quote", "with", "local", "{")
  if (!uses_rows(expression) || rlang::is_call(expression, own_scope)) return(expression)
  value <- evaluate(expression)
  if (is.null(value)) return(expression)
  if (is.atomic(value) && NROW(value) != n) return(value)
  for (at in setdiff(which(vapply(as.list(expression), uses_rows, TRUE)), 1)) {
    expression[[at]] <- fix_summaries(expression[[at]], inputs, n, evaluate)
  }
  stats::makepredictcall(value, expression)
}

# The variables whose values change when rows of `data` are left out.
relative_variables <- function(terms, data, extend = identity) {
  is_relative <- function(at) {
    expression <- attr(terms, "predvars")[[at]]
    columns <- lapply(row_values(expression, data, environment(terms)), extend)
    length(columns) > 0 && depends_on_rows(expression, columns, environment(terms))
  }
  found <- Filter(is_relative, computed_variables(terms))
  vapply(as.list(attr(terms, "variables"))[found], deparse1, "")
}

depends_on_rows <- function(expression, columns, env) {
  n <- NROW(columns[[1]])
  whole <- quiet_value(expression, columns, env)
  half <- seq_len(n) <= n / 2
  parts <- c(list(which(half), rev(which(!half))), evenly(n, 5))
  differs <- function(rows) {
    part <- quiet_value(expression, lapply(columns, take_rows, rows), env)
    !is.null(part) && NROW(part) == length(rows) && !same_values(part, take_rows(whole, rows))
  }
  NROW(whole) == n && any(vapply(parts, differs, TRUE))
}

same_values <- function(a, b) {
  plain <- function(x) {
    x <- if (is.factor(x)) as.character(x) else as.vector(unclass(x))
    if (is.logical(x)) as.double(x) else x
  }
  a <- plain(a)
  b <- plain(b)
  identical(is.na(a), is.na(b)) && isTRUE(all.equal(a[!is.na(a)], b[!is.na(b)]))
}

# A fit saved without the attribute is judged on `newdata`, beside some made-up other people.
check_not_relative <- function(terms, newdata, call) {
  with_others <- function(x) {
    both <- take_rows(x, rep(seq_len(NROW(x)), 2))
    if (is.numeric(x)) both + rep(0:1, each = NROW(x)) else both
  }
  relative <- attr(terms, "relative") %||% relative_variables(terms, newdata, with_others)
  if (length(relative) == 0) return(invisible())
  abort("data", c(
    "{.code {relative}} {?depends/depend} on the other rows, so a prediction would change with who
     else is in {.arg newdata}.",
    i = "Fit again with {.fn scale}, {.fn poly} or fixed numbers in the term, or with its values as
         a column of the data."
  ), call)
}
