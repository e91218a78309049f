# Reads a table's columns as IDs, numbers and text.

table_settings <- function(na = "NA", encoding = "UTF-8", ...) {
  list(na = na, encoding = encoding, ...)
}

# The `wanted` `columns`, as numbers where they may be `typed` and are all numbers. With them come
# the `lines` of the rows, the mark `dec`, and the `least` number in each column.
read_columns <- function(path, layout, wanted, typed, settings, call) {
  arguments <- list(path = path, encoding = settings$encoding, na = enc2utf8(settings$na),
                    dec = settings$dec,
                    first = layout$first, width = length(layout$names), wanted = wanted,
                    typed = as.raw(typed), threads = resolve_threads(call = call))
  read <- run_job(.Call(wrap__table_columns, arguments), "Reading the table", call)
  names(read$columns) <- layout$names[wanted]
  c(read, path = path)
}

phenotype_table <- function(path, layout, settings, call) {
  names <- layout$names
  ids <- c(key_columns(names, settings$id), which(!nzchar(names[1])))
  wanted <- which(is.null(settings$columns) | names %in% c(settings$columns,
                                                           "") | seq_along(names) %in% ids)
  if (length(wanted) == 0) {
    abort("argument", "{.file {path}} has none of {.arg columns}, but {.val {names}}.", call)
  }
  typed <- !wanted %in% ids & !names[wanted] %in% c(settings$text, "PAT", "MAT")
  table <- read_columns(path, layout, wanted, typed, settings, call)
  columns <- table$columns
  for (at in which(!wanted %in% ids & vapply(columns, is.character, TRUE))) {
    x <- replace(columns[[at]], columns[[at]] %in% c("", settings$na), NA)
    columns[[at]] <- if (typed[at]) text_column(x, names(columns)[at], table, call) else x
  }
  if (layout$fam) columns <- fam_codes(columns, settings$minus_nine, path)
  columns <- settle_codes(columns, settings$minus_nine, table, call)
  with_ids_checked(named_columns(columns, settings$id), settings$id, table, call)
}

# A column that is not all numbers must not be mostly numbers either.
text_column <- function(x, name, table, call) {
  stray <- stray_cell(x, table$dec)
  if (!is.na(stray)) {
    abort("file", c(
      "Line {table$lines[stray]} of {.file {table$path}} has {.val {x[stray]}} in {.var {name}},
       a column of numbers{if (table$dec == ',') ' with decimal commas' else ''}.",
      i = "Correct the cell, add it to {.arg na} if it means a missing value, or name the column
           in {.arg text}."
    ), call)
  }
  if (all(toupper(unique(x)) %in% c("TRUE", "FALSE", NA))) toupper(x) == "TRUE" else x
}

# An unnamed first column holds row names, which are the IDs unless they only count the rows.
named_columns <- function(columns, id) {
  unnamed <- !nzchar(names(columns))
  dropped <- unnamed
  dropped[unnamed] <- vapply(columns[unnamed], function(x) all(x %in% c("", NA)), TRUE)
  names(columns)[unnamed] <- paste0("V", which(unnamed))
  if (unnamed[1] && !dropped[1]) {
    counts_rows <- identical(columns[[1]], as.character(seq_along(columns[[1]])))
    dropped[1] <- counts_rows || length(key_columns(names(columns), id)) > 0
    names(columns)[1] <- "IID"
  }
  columns[!dropped]
}

with_ids_checked <- function(columns, id, table, call) {
  key <- key_columns(names(columns), id)[1]
  blank <- if (!is.na(key)) which(!nzchar(columns[[key]]))
  if (length(blank) > 0) {
    abort("file", "Line {table$lines[blank[1]]} of {.file {table$path}} has no sample ID.", call)
  }
  list2DF(columns)
}

fam_codes <- function(data, minus_nine, path) {
  if ("SEX" %in% names(data)) data$SEX[data$SEX %in% 0] <- NA
  for (name in grep("^PHENO", names(data), value = TRUE)) {
    x <- data[[name]]
    codes <- c(if (nine_choice(minus_nine, name) == "auto") -9,
               if (all(x %in% c(-9, 0, 1, 2, NA)) && 2 %in% x) 0)
    if (any(x %in% codes)) {
      inform("Read {intersect(codes, x)} as missing in {.var {name}} of {.file {path}}.")
      data[[name]][x %in% codes] <- NA
    }
  }
  data
}

nine_choice <- function(minus_nine, name) {
  c(minus_nine[rlang::names2(minus_nine) == name], minus_nine[rlang::names2(minus_nine) == ""],
    "auto")[[1]]
}

settle_codes <- function(columns, minus_nine, table, call) {
  notes <- list()
  for (at in which(table$least <= max(missing_codes))) {
    x <- columns[[at]]
    name <- names(columns)[at]
    choice <- nine_choice(minus_nine, name)
    apart <- codes_apart(x)
    if (choice == "auto" && -9 %in% setdiff(x, apart)) abort_unclear_nine(x, name, table, call)
    for (code in as.character(apart)[choice == "auto"]) {
      notes[[code]] <- c(notes[[code]], paste(sum(x %in% code), "in", name))
    }
    if (choice != "value") x[x %in% c(-9, apart)] <- NA else if (length(apart) > 0) x <- I(x)
    columns[[at]] <- x
  }
  for (code in names(notes)) inform("Read {code} as missing in {.file {table$path}}:
                                     {notes[[code]]}.")
  columns
}

abort_unclear_nine <- function(x, name, table, call) {
  abort("data", c(
    "Line {table$lines[match(-9, x)]} of {.file {table$path}} has -9 in {.var {name}}. That may
     mean missing, or be real: the other values go down to {min(x[x != -9], na.rm = TRUE)}.",
    i = "Set {.arg minus_nine} to {.val missing} or {.val value}."
  ), call)
}
