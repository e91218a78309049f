# The rows that a network is fitted to:
#   y, x, trait, recipe  as from model_design(), without the intercept's column
#   rows, n_data         the rows of `data` that are complete, and how many it had
#   aliased              the columns that were dropped, on which a test must still condition
#   sources              for each column of `x` and `aliased`, the names that select it
#   variables            the inputs before any transformation, for plots and `h0`
sieve_design <- function(formula, data, call = caller_env()) {
  model <- model_rows(formula, data, call)
  frame <- model$frame
  check_numeric_trait(frame[[1]], names(frame)[1], call)
  attr(attr(frame, "terms"), "intercept") <- 1L
  design <- model_design(frame, call)
  check_sieve_size(design$x, call)
  design$y <- as.double(design$y)
  design$x <- design$x[, -1, drop = FALSE]
  design$recipe$kept <- design$recipe$kept[-1]
  if (length(model$rows) < nrow(data)) {
    inform("Left out {nrow(data) - length(model$rows)} row{?s} with missing values.")
  }
  variables <- raw_variables(design$recipe$terms, data, environment(formula))
  c(design, describe_columns(design$recipe, frame),
    list(rows = model$rows, n_data = nrow(data), variables = variables[model$rows, , drop = FALSE]))
}

check_sieve_size <- function(x, call) {
  if (nrow(x) < max(ncol(x) + 2, 4)) {
    abort("data", c(
      "{.arg data} has too few complete rows ({nrow(x)}).",
      i = "A network needs at least three more rows than input columns.",
      i = if (nrow(x) >= 4) "A factor or text input, such as an ID, has a column for each level."
    ), call)
  }
  if (ncol(x) == 1) abort("data", "{.arg formula} has no input that varies.", call)
}

# A column answers to its own name, its term, and the variables in that term.
describe_columns <- function(recipe, frame) {
  frame[names(recipe$xlevels)] <- Map(factor, frame[names(recipe$xlevels)], recipe$xlevels)
  x <- covariate_matrix(attr(frame, "terms"), frame)
  dropped <- setdiff(seq_len(ncol(x))[-1], recipe$kept)
  columns <- c(recipe$kept, dropped)
  labels <- attr(recipe$terms, "term.labels")[attr(x, "assign")[columns]]
  sources <- function(column, label) unique(c(column, label, all.vars(str2lang(label))))
  list(aliased = x[, dropped, drop = FALSE], sources = Map(sources, colnames(x)[columns], labels))
}

# The variables that some term uses, which one removed with `-` is not.
used_variables <- function(fit) fit$variables[names(fit$variables) %in% unlist(fit$sources)]

raw_variables <- function(terms, data, envir) {
  names <- all.vars(terms)
  values <- lapply(names, function(name) data[[name]] %||% get0(name, envir %||% baseenv()))
  per_row <- vapply(values, function(x) is.atomic(x) && NROW(x) == nrow(data), TRUE)
  structure(values[per_row], names = names[per_row], class = "data.frame",
            row.names = c(NA, -nrow(data)))
}
