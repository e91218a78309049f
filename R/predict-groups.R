# Terms like (1 | cage). Each is a ready input whose `matrix` is empty, which stands for the
# identity, so that its `rows` number the records' groups. A term of the formula also has the
# `variables` that make its `levels`.

group_input <- function(labels, ...) {
  levels <- unique(labels)
  list(matrix = matrix(0, 0, 0), rows = match(labels, levels), levels = levels, ...)
}

is_group <- function(inputs) vapply(inputs, function(input) !is.null(input$levels), TRUE)

# The `fixed` part of a formula, and the variables of each of its `random` terms.
split_formula <- function(formula, call) {
  if (!rlang::is_formula(formula, lhs = TRUE)) return(list(fixed = formula))
  parts <- split_terms(formula[[3]], call)
  formula[[3]] <- parts$fixed %||% 1
  random <- unique(parts$random)
  names <- vapply(random, function(variables) paste(variables, collapse = ":"), "")
  list(fixed = formula, random = stats::setNames(as.list(random), names))
}

split_terms <- function(term, call) {
  if (!has_bar(term)) return(list(fixed = term))
  if (rlang::is_call(term, "(")) return(split_terms(term[[2]], call))
  if (rlang::is_call(term, c("|", "||"))) return(list(random = group_variables(term, call)))
  parts <- lapply(as.list(term)[-1], split_terms, call)
  fixed <- Filter(Negate(is.null), lapply(parts, `[[`, "fixed"))
  keeps_sign <- length(fixed) == 2 || length(fixed) == 1 && rlang::is_call(term, "-")
  list(fixed = if (keeps_sign) as.call(c(term[[1]], fixed)) else if (length(fixed) > 0) fixed[[1]],
       random = do.call(c, lapply(parts, `[[`, "random")))
}

# `a/b` is two terms, `a` and `a:b`.
group_variables <- function(bar, call) {
  operators <- setdiff(all.names(bar[[3]]), all.vars(bar[[3]]))
  if (!identical(bar[[2]], 1) || !all(operators %in% c(":", "/", "(", "factor"))) {
    abort("argument", "Random terms must be like {.code (1 | cage)}, {.code (1 | line:site)} or
                       {.code (1 | site/block)}, and not {.code ({deparse1(bar)})}.", call)
  }
  labels <- attr(stats::terms(stats::as.formula(call("~", bar[[3]]))), "term.labels")
  lapply(labels, function(label) all.vars(str2lang(label)))
}

# A label for each row of `data`, which is NA where a variable is.
group_labels <- function(variables, data, call) {
  absent <- setdiff(variables, names(data))
  if (length(absent) > 0) abort("data", "{.arg data} has no column {.var {absent}}.", call)
  parts <- lapply(variables, function(name) as_ids(data[[name]], name, call))
  replace(do.call(paste, c(parts, sep = "\r")), Reduce(`|`, lapply(parts, is.na)), NA)
}

# The groups of new records, as cross_network() takes them. One that the fit has not seen gets a
# number of its own, and so no effect.
new_groups <- function(input, labels) {
  rows <- match(labels, input$levels, nomatch = length(input$levels) + 1L)
  list(matrix = input$matrix, rows = rows, own = rows, columns = input$rows)
}

new_group_labels <- function(variables, newdata, call) {
  absent <- setdiff(variables, names(newdata))
  if (length(absent) == 0) return(group_labels(variables, newdata, call))
  inform("{.arg newdata} has no {.var {absent}}, so the predictions are for an average group.")
  rep(NA_character_, nrow(newdata))
}

# The kernel between the records in `groups$rows` and the training records, times `dual`.
group_sums <- function(groups, dual) {
  sums <- rowsum(dual, groups$columns, reorder = FALSE)
  c(sums, 0)[match(groups$rows, unique(groups$columns), nomatch = length(sums) + 1L)]
}

# Each record's weight, which is NA where it is to be left out.
record_weights <- function(weights, data, call) {
  if (is.null(weights)) return(NULL)
  if (rlang::is_string(weights) && weights %in% names(data)) weights <- data[[weights]]
  if (!is.numeric(weights) || length(weights) != nrow(data) ||
        !all(is_moderate(weights) & weights > 0 | weights == 0, na.rm = TRUE)) {
    abort("argument", "{.arg weights} must name a column of {.arg data}, or give a number of at
                       least zero for each of its rows.", call)
  }
  replace(as.double(weights), which(weights == 0), NA)
}
