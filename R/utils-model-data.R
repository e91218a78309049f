# The variables of `formula` on the complete rows of `data`: `frame`, and its `rows` in `data`.
# If `several` traits may come as a matrix, that is kept apart as `traits`, with their `names`.
model_rows <- function(formula, data, call = caller_env(), offsets = FALSE, several = FALSE) {
  if (!rlang::is_formula(formula, lhs = TRUE)) {
    abort("argument", "{.arg formula} must be a formula like {.code y ~ age + sex}.", call)
  }
  if (has_bar(formula[[3]])) {
    abort("argument", "{.arg formula} cannot hold random effects such as {.code (1 | site)}.", call)
  }
  frame <- checked_frame(formula, data, "data", call = call)
  if (!offsets && !is.null(stats::model.offset(frame))) {
    abort("argument", "Offsets are not supported: subtract them from the trait.", call)
  }
  traits <- if (several && NCOL(frame[[1]]) > 1 && !inherits(frame[[1]], "Surv")) frame[[1]]
  if (!is.null(traits)) frame[[1]] <- numeric(nrow(frame))
  rows <- which(stats::complete.cases(frame))
  if (length(rows) == 0) {
    abort("data", "No row of {.arg data} has all of {.var {names(frame)}}.", call)
  }
  attr(frame, "terms") <- with_fixed_summaries(attr(frame, "terms"), data)
  list(frame = frame[rows, , drop = FALSE], rows = rows, traits = traits,
       names = if (!is.null(traits)) trait_names(traits, formula[[2]]))
}

trait_names <- function(traits, expression) {
  parts <- if (rlang::is_call(expression, "cbind", ncol(traits))) as.list(expression)[-1]
  fallback <- vapply(parts, deparse1, "")
  if (is.null(parts)) fallback <- paste0(deparse1(expression), seq_len(ncol(traits)))
  given <- colnames(traits) %||% fallback
  unname(ifelse(nzchar(given), given, fallback))
}

has_bar <- function(term) {
  rlang::is_call(term, c("|", "||")) ||
    rlang::is_call(term, c("+", "-", "(")) && any(vapply(as.list(term)[-1], has_bar, TRUE))
}

checked_frame <- function(formula, data, arg, xlev = NULL, call = caller_env()) {
  if (!is.data.frame(data)) abort("argument", "{.arg {arg}} must be a data frame.", call)
  frame <- tryCatch(
    stats::model.frame(formula, data, na.action = stats::na.pass, xlev = xlev),
    error = function(e) abort("data", "Cannot use {.arg {arg}}: {conditionMessage(e)}.", call)
  )
  used <- .subset(data, names(data) %in% all.vars(attr(frame, "terms")))
  for (name in names(used)) check_not_integer64(used[[name]], name, call)
  infinite <- names(frame)[vapply(frame, function(x) any(is.infinite(x)), TRUE)]
  if (length(infinite) > 0) abort("data", "{.var {infinite}} {?has/have} infinite values.", call)
  check_codes(attr(frame, "terms"), data, arg, call)
  frame
}

# Refuses the -9 and the stray words that read_phenotypes() would have caught. It looks at the
# variables before any transformation, which could hide them.
check_codes <- function(terms, data, arg, call) {
  # A few new rows say too little about what is usual; new_design() goes by the fit's data.
  if (arg == "newdata" && nrow(data) < 10) return(invisible())
  for (name in bare_variables(attr(terms, "variables"))) {
    x <- .subset2(data, name) %||% get0(name, environment(terms) %||% emptyenv())
    if (NROW(x) == nrow(data) && !inherits(x, "AsIs")) check_variable(x, name, arg, call)
  }
}

check_variable <- function(x, name, arg, call) {
  for (j in seq_len(NCOL(x))) check_no_code(if (is.matrix(x)) x[, j] else x, name, arg, call)
  if (is.character(x)) check_not_numbers(x, name, arg, call)
}

check_no_code <- function(x, name, arg, call, codes = codes_apart(x)) {
  if (length(codes) == 0) return(invisible())
  abort("data", c(
    "{.var {name}} is {codes[1]} in {sum(x == codes[1], na.rm = TRUE)} row{?s} of {.arg {arg}},
     apart from its other values. That is a usual code for a missing value.",
    i = "Replace it with {.code NA}, or wrap the column in {.fn I} if the value is real."
  ), call)
}

# A few codes such as "1", "2" and "other" are categories; many distinct numbers are not.
check_not_numbers <- function(x, name, arg, call) {
  levels <- unique(x)
  if (length(levels) <= 25) return(invisible())
  stray <- levels[as.integer(stray_cell(levels))]
  if (!is.na(stray)) {
    abort("data", c(
      "{.var {name}} is text, because row {match(stray, x)} of {.arg {arg}} has {.val {stray}}
       among numbers.",
      i = "Correct it and convert the column to numbers, or make it a factor if it has categories."
    ), call)
  }
}

# The names in an expression, except those wrapped directly in I().
bare_variables <- function(expression) {
  if (is.name(expression)) return(setdiff(as.character(expression), ""))
  if (!is.call(expression) || rlang::is_call(expression, "I", 1) && is.name(expression[[2]])) {
    return(character())
  }
  unique(unlist(lapply(as.list(expression)[-1], bare_variables)))
}

# The response `y` and covariates `x` of a model frame, with the `recipe` that new_design() needs.
# Aliased covariates are dropped by name. There may be `most` columns.
model_design <- function(frame, call = caller_env(), most = Inf) {
  terms <- attr(frame, "terms")
  categorical <- setdiff(which(vapply(frame, function(x) is.character(x) || is.factor(x), TRUE)), 1)
  check_design_size(frame, terms, most, call)
  frame[categorical] <- lapply(frame[categorical], factor)
  xlevels <- lapply(frame[categorical], levels)
  x <- covariate_matrix(terms, frame)
  kept <- independent_columns(x)
  # A saved fit should not drag along the function that made it.
  environment(terms) <- topenv(environment(terms))
  recipe <- list(terms = stats::delete.response(terms), xlevels = xlevels, kept = kept,
                 contrasts = attr(x, "contrasts"),
                 far_from_minus_nine = names(Filter(is_far_from_minus_nine, as.list(frame)[-1])))
  y <- frame[[1]]
  check_not_plink_status(y, names(frame)[1], call)
  oldClass(y) <- setdiff(oldClass(y), "AsIs")
  list(y = y, trait = names(frame)[1], x = x[, kept, drop = FALSE], recipe = recipe)
}

# Counts the columns without making them, since a column of IDs would make n of them.
check_design_size <- function(frame, terms, most, call) {
  uses <- attr(terms, "factors") > 0
  if (length(uses) == 0) return(invisible())
  width <- function(x) if (is.character(x) || is.factor(x)) length(unique(x)) - 1 else NCOL(x)
  widths <- vapply(frame, width, 0)[seq_len(nrow(uses))] * (rowSums(uses) > 0)
  widest <- names(frame)[which.max(widths)]
  if (nrow(frame) > 10 && max(widths) == nrow(frame) - 1 && !is.matrix(frame[[widest]])) {
    abort("data", c("{.var {widest}} differs in every row, so it is an ID and not a covariate.",
                    i = "Leave it out, as in {.code y ~ . - {widest}}."), call)
  }
  count <- 1 + sum(apply(uses, 2, function(used) prod(widths[used])))
  # Aliased columns do not count, and may be half of them.
  if (count > 2 * most) check_design_width(count, most, call)
  check_large_memory(32 * nrow(frame) * count, "A design with these covariates",
                     "Use fewer levels.", call)
}

check_design_width <- function(count, most, call) {
  if (count > most) {
    abort("data", c("The covariates make {count} columns, and the limit is {most}.",
                    i = "Check for an ID, or numbers read as text, in the formula."), call)
  }
}

is_far_from_minus_nine <- function(x) {
  is.numeric(x) && !is.object(x) && !any(x == -9) && stands_apart(x, -9)
}

covariate_matrix <- function(terms, frame, contrasts = NULL) {
  # model.matrix() refuses a factor with one level; as a constant it is merely aliased.
  single <- vapply(frame, function(x) is.factor(x) && nlevels(x) == 1, TRUE)
  frame[single] <- lapply(frame[single], as.double)
  x <- stats::model.matrix(terms, frame, contrasts.arg = contrasts)
  rownames(x) <- NULL
  x
}

independent_columns <- function(x) {
  decomposition <- qr(x)
  kept <- sort(decomposition$pivot[seq_len(decomposition$rank)])
  aliased <- colnames(x)[setdiff(seq_len(ncol(x)), kept)]
  if (length(aliased) > 0 && nrow(x) > length(kept)) {
    inform("Dropped {.var {aliased}}: constant, or determined by the other covariates.")
  }
  kept
}
