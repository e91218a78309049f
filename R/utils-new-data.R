# The design of `newdata` for any fit's predict(), with the fit's `columns` in their order.
new_covariates <- function(recipe, newdata, columns, call = caller_env()) {
  if (!is.data.frame(newdata)) abort("argument", "{.arg newdata} must be a data frame.", call)
  used <- unlist(lapply(attr(recipe$terms, "term.labels"), function(x) all.vars(str2lang(x))))
  check_own_variables(recipe$terms, newdata, used, call)
  x <- new_design(recipe, with_typed_gaps(newdata, recipe$terms, used), call)
  if (nrow(x) != nrow(newdata)) abort_absent(used, call)
  in_fitted_order(x, columns, call)
}

# The covariates of new rows, NA where a row has a missing value.
new_design <- function(recipe, newdata, call = caller_env()) {
  check_not_relative(recipe$terms, newdata, call)
  frame <- checked_frame(recipe$terms, newdata, "newdata", recipe$xlevels, call)
  for (name in recipe$far_from_minus_nine) {
    if (!inherits(frame[[name]], "AsIs") && any(frame[[name]] %in% -9)) {
      check_no_code(frame[[name]], name, "newdata", call, codes = -9)
    }
  }
  tryCatch(
    stats::.checkMFClasses(attr(recipe$terms, "dataClasses"), frame),
    error = function(e) abort("data", "Cannot use {.arg newdata}: {conditionMessage(e)}.", call)
  )
  covariate_matrix(recipe$terms, frame, recipe$contrasts)[, recipe$kept, drop = FALSE]
}

# model.frame() takes what `newdata` lacks from the workspace. That is right for a constant such as
# the breaks of cut(), but a variable found there holds other people's values.
check_own_variables <- function(terms, newdata, used, call) {
  outside <- setdiff(used, names(newdata))
  per_person <- vapply(outside, function(name) {
    value <- get0(name, environment(terms))
    is.data.frame(value) || NROW(value) > 1 && NROW(value) == nrow(newdata)
  }, TRUE)
  variables <- lapply(as.list(attr(terms, "variables"))[-1], all.vars)
  unanchored <- unlist(Filter(function(names) all(names %in% outside), variables))
  absent <- outside[outside %in% unanchored | per_person]
  if (length(absent) > 0) abort_absent(absent, call)
}

abort_absent <- function(names, call) {
  abort("data", "The formula's inputs {.var {names}} must be columns of {.arg newdata}.", call)
}

# A column of nothing but NA is logical, whatever it stands for. A variable that the formula takes
# out again, as in `y ~ . - IID`, is blanked, so that its new values are not taken for new levels.
with_typed_gaps <- function(newdata, terms, used) {
  classes <- attr(terms, "dataClasses")
  gaps <- list(numeric = NA_real_, logical = NA, character = NA_character_, factor = NA_character_,
               ordered = NA_character_)
  for (name in intersect(all.vars(terms), names(classes)[classes %in% names(gaps)])) {
    values <- newdata[[name]]
    if (!name %in% used || is.logical(values) && all(is.na(values))) {
      newdata[[name]] <- rep(gaps[[classes[[name]]]], nrow(newdata))
    }
  }
  newdata
}

# A matrix in the formula, such as genotypes, may come with its columns in another order.
in_fitted_order <- function(x, columns, call) {
  if (identical(colnames(x), columns)) return(x)
  if (anyDuplicated(columns) > 0 || !setequal(colnames(x), columns)) {
    abort("data", c("{.arg newdata} has {.var {colnames(x)[colnames(x) != columns][1]}} where the
                     fit has {.var {columns[colnames(x) != columns][1]}}.",
                    i = "Give its matrices the columns of the fit, named alike."), call)
  }
  x[, columns, drop = FALSE]
}
