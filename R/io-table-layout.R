# Finds the table in a text file, from its first rows. Rust splits the fields.

# The column `names`, the line at which the data come `first`, and whether it is a `fam` file.
# Unnamed traits are numbered after the `earlier` ones of other files.
table_layout <- function(path, settings, earlier, call) {
  rows <- first_rows(path, settings, call)
  fam <- grepl("\\.fam(\\.gz)?$", path, ignore.case = TRUE)
  header <- settings$header %||% if (fam) "IID" %in% rows$fields(1)
  at <- if (!isFALSE(header)) header_row(rows, settings$id) else NA
  if (is.na(at) && isTRUE(header)) at <- which.max(rows$width)
  if (is.null(header)) check_header_is_plain(rows, at, settings$id, path, call)
  if (is.na(at)) {
    names <- plink_names(rows$fields(1), earlier, fam, path, call)
    return(list(names = names, first = rows$line[1], fam = fam))
  }
  if (at == length(rows$line)) abort("file", "{.file {path}} has no rows below its header.", call)
  if (at > 1) inform("Passed over {at - 1} line{?s} above the header of {.file {path}}.")
  list(names = header_names(rows, at, settings$id, path, call), first = rows$line[at] + 1L,
       fam = fam)
}

# Each row's `line`, `width` and count of `numbers`, with `fields(row)` and the `separator`.
# Comments above the table are left out.
first_rows <- function(path, settings, call) {
  arguments <- list(path = path, encoding = settings$encoding, threads = 1)
  head <- run_job(.Call(wrap__table_head, arguments), "Reading phenotypes", call)
  starts <- cumsum(head$widths) - head$widths
  fields <- function(row) {
    without_header_mark(strings_at(head$cells, starts[row] + seq_len(head$widths[row])))
  }
  is_table <- function(row) !grepl("^#([# ]|$)", fields(row)[1])
  first <- Position(is_table, seq_along(starts))
  if (is.na(first)) abort("file", "{.file {path}} is empty.", call)
  kept <- first:length(starts)
  is_wordy <- function(row) head$numbers[kept[row]] == 0 && !any(fields(kept[row]) %in% settings$na)
  list(line = head$lines[kept], width = head$widths[kept], numbers = head$numbers[kept],
       fields = function(row) fields(kept[row]), separator = head$separator, is_wordy = is_wordy)
}

# PLINK starts its header with #FID or #IID.
without_header_mark <- function(fields) {
  if (identical(fields[1], "#") && grepl("^[FI]?ID$", fields[2], ignore.case = TRUE)) {
    return(fields[-1])
  }
  replace(fields, 1, sub("^# ?([FI]?ID\\b)", "\\1", fields[1], ignore.case = TRUE))
}

# The row of names, or NA. Titles may stand above it, and may hold numbers such as a year.
header_row <- function(rows, id) {
  first_with_data <- Position(Negate(rows$is_wordy), seq_along(rows$line),
                              nomatch = length(rows$line) + 1)
  above_data <- seq_len(first_with_data - 1)
  names_ids <- function(row) rows$width[row] > 1 && length(key_columns(rows$fields(row), id)) > 0
  last_naming_ids <- Find(names_ids, above_data, right = TRUE)
  last_naming_ids %||%
    Find(names_ids, utils::head(setdiff(seq_along(rows$line), above_data), 10)) %||%
    widest_if_full(rows, above_data)
}

# A header may lack the name of a column of row names, but no other.
widest_if_full <- function(rows, candidates) {
  widest <- candidates[which.max(rows$width[candidates])]
  if (isTRUE(rows$width[widest] >= stats::median(rows$width) - 1)) widest else NA
}

# Only PLINK's files go without a header, and they have blanks between fields. In one of those
# that is all words, a row that does not name the IDs may as well be a sample.
check_header_is_plain <- function(rows, at, id, path, call) {
  like_plink <- rows$separator %in% c(" ", "\t")
  unsure <- if (is.na(at)) {
    !like_plink
  } else {
    like_plink && all(rows$numbers == 0) && length(key_columns(rows$fields(at), id)) == 0
  }
  if (!unsure) return(invisible())
  abort("file", c(
    "Cannot tell whether line {rows$line[1]} of {.file {path}} is a header:
     {.val {utils::head(rows$fields(1), 10)}}.",
    i = "Say so with {.arg header}. Without one, the first columns are FID and IID."
  ), call)
}

header_names <- function(rows, at, id, path, call) {
  names <- rows$fields(at)
  repeated <- names[nzchar(names) & duplicated(names)]
  if (length(repeated) > 0) {
    abort("file", "{.file {path}} has two columns called {.val {repeated[1]}}.", call)
  }
  if (has_row_names(names, rows, seq_along(rows$line)[-seq_len(at)], id)) c("", names) else names
}

# write.table() gives its column of row names no heading. But an extra field may also be a decimal
# comma or a name missing at the end, so where IDs are named, they must be seen to fit.
has_row_names <- function(names, rows, body, id) {
  if (any(rows$width[body] != length(names) + 1)) return(FALSE)
  column <- function(at) vapply(body, function(row) rows$fields(row)[at], "")
  are_numbers <- function(x) !anyNA(as_numbers(chartr(",", ".", x)))
  key <- key_columns(names, id)[1]
  if (is.na(key)) return(anyDuplicated(column(1)) == 0 && !are_numbers(column(1)))
  all(grepl("^[1-9][0-9]*$", column(1))) && !are_numbers(column(key + 1))
}

plink_names <- function(first, earlier, fam, path, call) {
  keys <- if (fam) c("FID", "IID", "PAT", "MAT", "SEX") else c(if (length(first) > 2) "FID", "IID")
  if (length(first) <= length(keys) || !fam && grepl("^-?[0-9]*[.,][0-9]+$", first[length(keys)])) {
    abort("file", c(
      "{.file {path}} has no header, and its first row is not {keys} and a trait: {.val {first}}.",
      i = "Add a line that names the columns."
    ), call)
  }
  names <- c(keys, paste0("PHENO", earlier + seq_len(length(first) - length(keys))))
  if (!fam) inform("{.file {path}} has no header, so its columns are {.var {names}}.")
  names
}
