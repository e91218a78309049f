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
