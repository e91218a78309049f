# The design of `formula` and the rows of `matrices`, on the subjects that all of them have.
subject_design <- function(formula, data, matrices, id, call) {
  model <- model_rows(formula, data, call)
  check_numeric_trait(model$frame[[1]], names(model$frame)[1], call, logical = FALSE)
  aligned <- align_subjects(data, matrices, id, model$rows, call)
  kept <- model$rows %in% aligned$rows
  design <- model_design(if (all(kept)) model$frame else model$frame[kept, , drop = FALSE], call)
  if (ncol(design$x) > most_effects) {
    abort("argument", "{ncol(design$x)} covariates are too many; the limit is {most_effects}.",
          call)
  }
  c(list(design = design), aligned)
}

most_effects <- 1000

# The `rows` of `data`, among `usable`, for which every matrix has some value, and those rows of
# the `matrices`.
align_subjects <- function(data, matrices, id, usable, call) {
  samples <- subject_ids(data, matrices, id, call)
  positions <- list()
  for (name in names(matrices)) {
    target <- list(samples = rownames(matrices[[name]]), n_samples = nrow(matrices[[name]]))
    matched <- match_samples(samples, target, usable, name, call)
    positions[[name]] <- matched$target_rows[match(seq_len(nrow(data)), matched$data_rows)]
    usable <- usable[usable %in% matched$data_rows]
    usable <- observed_rows(matrices[[name]], positions[[name]], usable, name, call)
  }
  take <- function(x, at) {
    if (identical(at[usable], seq_len(nrow(x)))) x else x[at[usable], , drop = FALSE]
  }
  list(rows = usable, matrices = Map(take, matrices, positions))
}

# Data without IDs go by position with the tested curve, or else the last that has row names.
subject_ids <- function(data, matrices, id, call) {
  named <- Filter(function(x) !is.null(rownames(x)), rev(matrices))
  if (length(named) == 0 && is.null(id)) return(list(n = nrow(data)))
  samples <- data_samples(data, id, call)
  if (is.null(samples$ids)) {
    if (nrow(named[[1]]) != nrow(data)) {
      abort("samples", "{.arg {names(named)[1]}} has {nrow(named[[1]])} row{?s}, but the data have
                        {nrow(data)} and no IDs to match them by.", call)
    }
    samples$ids <- rownames(named[[1]])
    check_not_reordered(data, samples$ids, names(named)[1], call)
  }
  samples
}

# Position is wrong if a column, or the row numbers left by sorting, has the IDs in another order.
check_not_reordered <- function(data, ids, name, call) {
  candidates <- c(as.list(data), list(`row names` = if (.row_names_info(data) > 0) rownames(data)))
  reordered <- function(x) {
    is.atomic(x) && length(x) == length(ids) && x[1] %in% ids && setequal(x, ids) &&
      !identical(as.character(x), ids)
  }
  found <- names(Filter(reordered, candidates))
  if (length(found) > 0 && !anyDuplicated(ids)) {
    abort("samples", c(
      "The data's {.var {found[1]}} and the row names of {.arg {name}} hold the same IDs in
       different orders.",
      i = "Name a column of IDs with {.arg id}, or remove the row names to match by position."
    ), call)
  }
}

observed_rows <- function(x, positions, rows, name, call) {
  if (!anyNA(x)) return(rows)
  empty <- (rowSums(is.na(x)) == ncol(x))[positions[rows]]
  if (all(empty)) abort("data", "{.arg {name}} has no values for these subjects.", call)
  if (any(empty)) inform("Left out {sum(empty)} subject{?s} with no values in {.arg {name}}.")
  rows[!empty]
}
