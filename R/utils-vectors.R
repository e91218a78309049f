# Indexing and printing.

take_rows <- function(x, rows) if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]

# R's indexing of `all`, but an index that points nowhere is an error. `find` looks up names.
positions <- function(index, all, find, what, call) {
  if (is.factor(index)) index <- as.character(index)
  if (is.logical(index) && !length(index) %in% c(1, length(all))) {
    abort("argument", "A logical index needs {length(all)} values, one for each {what}.", call)
  }
  found <- if (is.character(index)) find(index) else tryCatch(all[index], error = function(e) {
    abort("argument", "Cannot choose {what}s: {conditionMessage(e)}.", call)
  })
  if (anyNA(found)) {
    abort("argument", "There is no {what} {.val {index[is.na(found)][1]}} among the {length(all)}.",
          call)
  }
  found
}

# Part of a character vector, or of the packed form in which Rust gives long columns of IDs.
strings_at <- function(strings, at, pack = FALSE) {
  if (is.character(strings)) return(strings[at])
  rust_value(.Call(wrap__strings_at, list(strings = strings, at = as.integer(at), pack = pack)))
}

big <- function(count) formatC(count, format = "d", big.mark = ",")

cat_some <- function(label, values, total) {
  shown <- c(utils::head(values, 3), if (total > 3) "...")
  if (length(values) > 0) cat(label, ": ", paste(shown, collapse = ", "), "\n", sep = "")
}

# Named counts as text, like "2 absent, 1 with other alleles".
tally <- function(counts) toString(paste(counts, names(counts))[counts > 0])

# Up to `most` of the numbers 1 to `n`, evenly spread.
evenly <- function(n, most) unique(round(seq(1, n, length.out = min(n, most))))

# For each target, the place of the closest value `among` some; NA for NA.
nearest <- function(targets, among) vapply(targets, function(x) which.min(abs(among - x))[1], 0L)

# The values for `ids`, if both are named; else the values as they are.
named_values <- function(values, ids) {
  by_name <- !is.null(names(values)) && !is.null(ids) && !identical(names(values), ids)
  if (by_name) values[match(ids, names(values))] else values
}
