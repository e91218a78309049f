# What the bindings take, with the `design` and the data's `rows`. The tested curve comes last.
flm_problem <- function(formula, data, curves, method, smooth, id, control, call = caller_env()) {
  model <- subject_design(formula, data, lapply(curves, `[[`, "values"), id, call)
  if (attr(model$design$recipe$terms, "intercept") == 0) {
    abort("argument", "{.arg formula} needs an intercept, because the curves are centred.", call)
  }
  for (j in seq_along(curves)) curves[[j]]$values <- model$matrices[[j]]
  list(
    y = as.double(model$design$y), x = model$design$x, curves = curves,
    method = check_choice(method, c("pfr", "fpcr"), call = call),
    basis_size = check_count(control$basis_size, 4, min(200, most_effects %/% length(curves)),
                             "control$basis_size", call),
    components = check_components(control$components, "control$components", call),
    smooth = smoothing_rule(smooth, call), design = model$design, rows = model$rows
  )
}

basis_defaults <- list(basis_size = 30, components = 5)

# The binding reads 0 as "above the noise".
smoothing_rule <- function(smooth, call) {
  if (isTRUE(smooth)) 0 else if (!isFALSE(smooth)) check_components(smooth, "smooth", call)
}

check_components <- function(x, arg, call) {
  if (!is_number(x) || x <= 0 || (x > 1 && x != round(x))) {
    abort("argument", "{.arg {arg}} must be a count of components, or a share of variance.", call)
  }
  as.double(x)
}

# The design of `formula` and the rows of `matrices`, on the subjects that all of them have.
subject_design <- function(formula, data, matrices, id, call) {
  model <- model_rows(formula, data, call)
  if (!is.numeric(model$frame[[1]]) || NCOL(model$frame[[1]]) != 1) {
    abort("data", "The trait {.var {names(model$frame)[1]}} must be one numeric column.", call)
  }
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

# A named list of curves, with the tested one last.
checked_curves <- function(curve, grid, adjust, adjust_grid, call = caller_env()) {
  curve <- checked_matrix(curve, "curve", call)
  adjust <- adjust_list(adjust, call)
  grids <- if (is.list(adjust_grid)) adjust_grid else rep(list(adjust_grid), length(adjust))
  if (length(grids) != length(adjust) || (length(adjust) == 0 && length(adjust_grid) > 0)) {
    abort("argument", "{.arg adjust_grid} must have a grid for each curve in {.arg adjust}.", call)
  }
  other <- function(values, own, name) {
    values <- checked_matrix(values, name, call)
    on_grid(values, own %||% if (ncol(values) == ncol(curve)) grid, name, call)
  }
  tested <- on_grid(curve, grid, "curve", call)
  c(Map(other, adjust, in_order_of(grids, names(adjust)), names(adjust)), list(curve = tested))
}

adjust_list <- function(adjust, call) {
  if (is.null(adjust)) return(list())
  if (!is.list(adjust) || is.data.frame(adjust)) return(list(adjust = adjust))
  unnamed <- rlang::names2(adjust) == ""
  names(adjust)[unnamed] <- paste0("adjust", which(unnamed))
  if (length(adjust) > 10 || anyDuplicated(c("curve", names(adjust))) > 0) {
    abort("argument", "{.arg adjust} takes up to 10 curves, with distinct names other than
                       {.val curve}.", call)
  }
  adjust
}

# By name where the names are the same set, else as it stands.
in_order_of <- function(x, names) {
  if (length(names) > 0 && !anyDuplicated(names) && setequal(names(x), names)) x[names] else x
}

checked_matrix <- function(x, name, call) {
  if (is.data.frame(x)) x <- table_as_matrix(x, call)
  if (!is.matrix(x) || !is.numeric(x) || length(x) == 0) {
    abort("argument", "{.arg {name}} must be a numeric matrix with a row for each subject.", call)
  }
  if (any(is.infinite(x))) abort("data", "{.arg {name}} has infinite values.", call)
  if (!is.double(x)) storage.mode(x) <- "double"
  unclass(x)
}

# A table's ID columns name its rows, and are not points of the curve.
table_as_matrix <- function(x, call) {
  column <- id_column(names(x))
  if (is.na(column)) return(as.matrix(x))
  samples <- data_samples(x, call = call)
  values <- as.matrix(as.data.frame(x)[setdiff(seq_along(x), c(column, family_column(names(x))))])
  rownames(values) <- join_ids(samples$families, samples$ids)
  values
}

# Sorts the columns along the grid; `order` and `columns` let new curves follow.
on_grid <- function(values, grid, name, call) {
  size <- ncol(values)
  if (size < 2) abort("argument", "{.arg {name}} needs at least two grid points.", call)
  grid <- grid %||% seq(0, 1, length.out = size)
  if (!is.numeric(grid) || length(grid) != size || !all(is.finite(grid)) || anyDuplicated(grid)) {
    abort("argument", "The grid of {.arg {name}} must be {size} distinct, finite numbers.", call)
  }
  order <- if (is.unsorted(grid)) order(grid) else seq_len(size)
  list(values = if (is.unsorted(grid)) values[, order, drop = FALSE] else values,
       grid = as.double(grid[order]), order = order, columns = colnames(values))
}
