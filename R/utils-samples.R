# Who the rows of `data` are: a list of `ids` (NULL if it has none) and their count `n`, with
# `families` if it has an FID column, and whether the IDs were `numbers`.
# Fits store it, so that it can be matched to genotypes later.
data_samples <- function(data, id = NULL, call = caller_env(), repeats = FALSE) {
  column <- id_column(names(data), id, call)
  n <- nrow(data)
  if (is.na(column)) {
    return(list(ids = if (is.character(attr(data, "row.names"))) rownames(data), n = n))
  }
  values <- .subset2(data, column)
  ids <- as_ids(values, names(data)[column], call)
  family <- family_column(names(data))
  families <- if (!is.na(family) && family != column) {
    informative_families(as_ids(.subset2(data, family), names(data)[family], call), ids)
  }
  if (!repeats && anyDuplicated(ids, incomparables = NA) > 0) {
    check_unique(join_ids(families, ids), cli::format_inline("{.arg data}"), call)
  }
  list(ids = ids, n = n, families = families, numbers = is.numeric(values))
}

# The position of the column of sample IDs, or NA.
id_column <- function(names, id = NULL, call = caller_env()) {
  if (is.null(id)) {
    found <- match(c("iid", "#iid", "id"), tolower(names))
    return(found[!is.na(found)][1])
  }
  if (!rlang::is_string(id) || !id %in% names) {
    abort("argument", "{.arg id} must name one of the columns {.val {names}}.", call)
  }
  match(id, names)
}

family_column <- function(names) which(tolower(names) %in% c("fid", "#fid"))[1]

# The positions of the sample and family IDs.
key_columns <- function(names, id) {
  keys <- c(id_column(names, if (isTRUE(id %in% names)) id), family_column(names))
  keys[!is.na(keys)]
}

# IDs as text. as.character() would turn 100000 into "1e+05".
as_ids <- function(x, name, call) {
  if (!isNamespaceLoaded("bit64")) check_not_integer64(x, name, call)
  if (is.double(x) && !is.object(x)) {
    if (any(abs(x) >= 2^53, na.rm = TRUE)) {
      abort("samples", c("The IDs in {.var {name}} are numbers too long for R to hold exactly.",
                         i = "Read them as text, as {.fn read_phenotypes} does."), call)
    }
    return(ifelse(x == round(x), sprintf("%.0f", x), as.character(x)))
  }
  ids <- as.character(x)
  if (!all(nzchar(ids))) ids[!nzchar(ids)] <- NA
  ids
}

# NULL for the usual stand-ins for a family ID: 0, or the sample's own ID.
informative_families <- function(families, ids) {
  if (!identical(families, ids) && !all(families %in% c("0", NA))) families
}

join_ids <- function(families, ids) {
  if (is.null(families)) ids else replace(paste(families, ids, sep = "_"), is.na(ids), NA)
}

# What data_row_of() takes as its target. IDs that repeat across families go by FID_IID.
sample_target <- function(ids, families) {
  repeated <- anyDuplicated(ids) > 0
  list(samples = if (repeated) join_ids(families, ids) else ids, families = if (!repeated) families,
       n_samples = length(ids))
}

check_unique <- function(ids, where, call) {
  second <- anyDuplicated(ids, incomparables = NA)
  if (second == 0) return(invisible())
  abort("samples", c(
    "Sample IDs are duplicated in {where}: {.val {ids[second]}} is at positions
     {match(ids[second], ids)} and {second}.",
    i = "Keep one row for each sample. IDs that repeat across families need a column {.var FID}."
  ), call)
}

# The one place that aligns samples. `samples` comes from data_samples(); `target` is
# genotypes, or any list with `samples` and `n_samples`; `usable` are the data's complete rows.
# Gives matching `data_rows` and `target_rows`, in the target's order, and says who was left out.
match_samples <- function(samples, target, usable = seq_len(samples$n), arg = "genotypes",
                          call = caller_env()) {
  row <- data_row_of(samples, target, arg, call)
  if (length(usable) == length(row) && length(row) == samples$n && !anyNA(row)) {
    return(list(data_rows = row, target_rows = seq_along(row)))
  }
  is_usable <- logical(samples$n)
  is_usable[usable] <- TRUE
  target_rows <- which(is_usable[row])
  shared <- sum(!is.na(row))
  if (length(target_rows) == 0) {
    abort("samples", "All {shared} sample{?s} in both {.arg data} and {.arg {arg}} have missing
                      values.", call)
  }
  inform_left_out(length(target_rows), shared, samples$n, length(row), arg)
  list(data_rows = row[target_rows], target_rows = target_rows)
}

inform_left_out <- function(used, shared, n_data, n_target, arg) {
  counts <- c(n_data - shared, n_target - shared, shared - used)
  reasons <- c(sprintf("not in `%s`", arg), "not in `data`", "with missing values")
  left_out <- paste(paste(counts, reasons)[counts > 0], collapse = ", ")
  inform_plainly(sprintf("Using %d samples. Left out: %s.", used, left_out))
}

# For each sample of the target, its row in the data or NA.
data_row_of <- function(samples, target, arg, call) {
  if (is.null(target$samples)) {
    if (samples$n != target$n_samples) {
      abort("samples", c(
        "{.arg {arg}} has {target$n_samples} row{?s} and no sample IDs, but {.arg data} has
         {samples$n}.",
        i = "Give {.arg {arg}} row names, so that samples can be matched by ID."
      ), call)
    }
    return(seq_len(samples$n))
  }
  if (is.null(samples$ids)) {
    abort("samples", c(
      "{.arg {arg}} has sample IDs such as {.val {target$samples[1]}}, but {.arg data} has none.",
      i = "Add a column {.var IID}, or name the column of IDs with {.arg id}."
    ), call)
  }
  families <- target[["families"]]
  plain <- is.null(samples$families)
  if (plain && identical(samples$ids, target$samples) && !anyNA(samples$ids)) {
    return(seq_len(samples$n))
  }
  if (anyDuplicated(target$samples, incomparables = NA) > 0) {
    check_unique(target$samples, cli::format_inline("{.arg {arg}}"), call)
  }
  keys <- best_keys(samples, target$samples, families)
  check_keys(keys, samples, arg, call)
  keys$row
}

# The spelling of each side's IDs, with or without the family, under which most samples match.
# Where both sides have families, those must agree.
best_keys <- function(samples, ids, families) {
  ours <- join_ids(samples$families, samples$ids)
  theirs <- join_ids(families, ids)
  if (!is.null(samples$families) && !is.null(families)) {
    key <- function(families, ids) {
      join_ids(replace(families, is.na(families) | families == ids, "0"), ids)
    }
    return(paired_keys(key(samples$families, samples$ids), key(families, ids)))
  }
  best <- paired_keys(samples$ids, ids)
  if (!anyNA(best$row)) return(best)
  # PLINK writes a family of 0, or the ID twice, where there are no families.
  spellings <- function(joined, ids) unique(list(joined, join_ids(ids, ids), join_ids("0", ids)))
  others <- c(
    if (has_underscores(ids)) lapply(spellings(ours, samples$ids), paired_keys, ids),
    if (has_underscores(samples$ids)) lapply(spellings(theirs, ids), paired_keys, ours = ours)
  )
  for (keys in others) if (sum(is.na(keys$row)) < sum(is.na(best$row))) best <- keys
  best
}

has_underscores <- function(ids) any(grepl("_", ids, fixed = TRUE, useBytes = TRUE))

paired_keys <- function(ours, theirs) {
  row <- match(theirs, ours, incomparables = NA)
  if (anyNA(row)) {
    ours <- without_exponents(ours)
    theirs <- without_exponents(theirs)
    row <- match(theirs, ours, incomparables = NA)
  }
  list(ours = ours, theirs = theirs, row = row)
}

# R writes the ID 100000 as 1e+05, in files and in row names.
without_exponents <- function(ids) {
  at <- grep("e+", ids, fixed = TRUE, useBytes = TRUE)
  at <- at[grepl("^[1-9](\\.[0-9]+)?e\\+(0[5-9]|1[0-4])$", ids[at], useBytes = TRUE)]
  replace(ids, at, sprintf("%.0f", as.double(ids[at])))
}

check_keys <- function(keys, samples, arg, call) {
  repeated <- keys$ours[duplicated(keys$ours, incomparables = NA)]
  ambiguous <- c(intersect(repeated, keys$theirs), keys$theirs[duplicated(keys$row, NA)])
  if (length(ambiguous) > 0) {
    abort("samples", c(
      "The sample ID {.val {ambiguous[1]}} is duplicated, so its match is ambiguous.",
      i = "If it repeats across families, {.arg {arg}} needs IDs of the form FID_IID."
    ), call)
  }
  if (anyNA(keys$row)) check_number_ids(keys, isTRUE(samples$numbers), arg, call)
  if (all(is.na(keys$row))) {
    abort("samples", c(
      "None of the {samples$n} sample{?s} in {.arg data} is in {.arg {arg}}.",
      i = "{.arg data} has IDs like {.val {keys$ours[1]}}; {.arg {arg}} has
           {.val {keys$theirs[1]}}.",
      i = "Name the right column with {.arg id}. Where IDs repeat across families, or both sides
           have families, samples go by FID_IID, and {.arg data} needs the right {.var FID}."
    ), call)
  }
}

# 007 is not 7, but where each is left without a partner, the zeros were lost on the way.
check_number_ids <- function(keys, numbers, arg, call) {
  digits <- function(ids) grep("^[0-9]+$", ids, value = TRUE, useBytes = TRUE)
  theirs <- digits(keys$theirs[is.na(keys$row)])
  if (length(theirs) == 0) return(invisible())
  ours <- digits(if (numbers) keys$ours else setdiff(keys$ours, keys$theirs))
  twin <- match(sub("^0+", "", theirs), sub("^0+", "", ours))
  first <- which(!is.na(twin))[1]
  if (!is.na(first)) {
    abort("samples", c(
      "{.arg data} has the ID {.val {ours[twin[first]]}} where {.arg {arg}} has
       {.val {theirs[first]}}.",
      i = "IDs lose their leading zeros when they are read as numbers. Read them as text, as
           {.fn read_phenotypes} does."
    ), call)
  }
}
