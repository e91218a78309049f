# Finds the table in a text file. fread() alone would guess, and drop the rows that do not fit.

# The table's `cells`, as text, with its `path`, the `line` of each row, its `sep`, and whether it
# is a `fam` file. Unnamed traits are numbered after the `earlier` ones of other files.
read_cells <- function(path, settings, earlier, call) {
  lines <- table_lines(path, settings$encoding, call)
  sep <- find_separator(utils::head(lines$text, 100))
  if (sep == " ") lines$text <- gsub("\t", " ", lines$text, fixed = TRUE)
  fam <- grepl("\\.fam(\\.gz)?$", path, ignore.case = TRUE)
  top <- find_header(utils::head(lines, 100), sep, settings, fam, path, call)
  names <- top$names %||% plink_names(top$first, earlier, fam, path, call)
  body <- lines[seq_len(nrow(lines)) >= top$start, ]
  if (nrow(body) == 0) abort("file", "{.file {path}} has no rows below its header.", call)
  repeated <- names[nzchar(names) & duplicated(names)]
  if (length(repeated) > 0) {
    abort("file", "{.file {path}} has two columns called {.val {repeated[1]}}.", call)
  }
  wanted <- is.null(settings$columns) | names %in% c(settings$columns, "")
  wanted[key_columns(names, settings$id)] <- TRUE
  if (!any(wanted)) {
    abort("argument", "{.file {path}} has none of {.arg columns}, but {.val {names}}.", call)
  }
  table <- split_rows(body, sep, length(names), which(wanted), path, call)
  list(cells = name_cells(table$cells, names[wanted], settings$id), line = table$line, path = path,
       sep = sep, fam = fam)
}

table_lines <- function(path, encoding, call) {
  arguments <- list(path = path, encoding = encoding, threads = 1)
  lines <- list2DF(run_job(.Call(wrap__text_lines, arguments), "Reading phenotypes", call))
  marked <- which(startsWith(lines$text, "#"))
  lines$text[marked] <- sub("^# ?([FI]?ID\\b)", "\\1", lines$text[marked], ignore.case = TRUE)
  comments <- marked[grepl("^#[# ]|^#$", lines$text[marked])]
  if (length(comments) > 0) lines <- lines[-comments, ]
  if (nrow(lines) == 0) abort("file", "{.file {path}} is empty.", call)
  lines
}

# The fields of a few lines, for finding the layout.
line_fields <- function(lines, sep) {
  outside_quotes <- paste0("\"[^\"]*\"(*SKIP)(*FAIL)|[", sep, "]", if (sep == " ") "+")
  if (sep == " ") lines <- trimws(lines)
  fields <- strsplit(gsub(outside_quotes, "\n", paste0(lines, sep), perl = TRUE), "\n")
  clean <- trim_cells(sub("^\\s*\"(.*)\"\\s*$", "\\1", unlist(fields)))
  unname(split(clean, factor(rep(seq_along(fields), lengths(fields)), seq_along(fields))))
}

# The separator that gives the most lines one number of fields. Earlier ones win a tie.
find_separator <- function(lines) {
  lines <- gsub("\"[^\"]*\"", "q", lines)
  words <- trimws(gsub("[ \t]+", " ", lines))
  candidates <- c("\t", ";", ",", "|", " ")
  agreeing <- vapply(candidates, function(sep) {
    text <- if (sep == " ") words else lines
    max(tabulate(nchar(text, "bytes") - nchar(gsub(sep, "", text, fixed = TRUE), "bytes")))
  }, 0)
  # Spaces occur within cells too, so they must do better than by a title line.
  everywhere <- vapply(candidates, function(sep) all(grepl(sep, lines, fixed = TRUE)), TRUE)
  if (any(everywhere[2:3]) && !any(grepl("\t", lines, fixed = TRUE))) agreeing[" "] <- 0
  candidates[which.max(agreeing)]
}

# The column `names` (NULL if there are none), the row at which the data `start`, and the fields
# of the `first` row of the table.
find_header <- function(lines, sep, settings, fam, path, call) {
  fields <- lapply(line_fields(lines$text, sep), function(x) x[seq_len(max(0, which(nzchar(x))))])
  wordy <- vapply(fields, function(x) !any(is_number_text(x) | x %in% settings$na[-1]), TRUE)
  header <- settings$header %||% if (fam) "IID" %in% fields[[1]]
  at <- if (isFALSE(header)) NA else header_row(fields, wordy, settings$id)
  if (is.na(at) && isTRUE(header)) at <- which.max(lengths(fields))
  if (is.na(at)) {
    if (is.null(header)) check_plink_like(lines, sep, path, call)
    return(list(start = 1, first = fields[[1]]))
  }
  if (at > 1) inform("Passed over {at - 1} line{?s} above the header of {.file {path}}.")
  names <- fields[[at]]
  if (has_row_names(names, fields[-seq_len(at)], settings$id)) names <- c("", names)
  list(names = names, start = at + 1)
}

check_plink_like <- function(lines, sep, path, call) {
  if (sep %in% c(" ", "\t")) return(invisible())
  abort("file", c(
    "Cannot tell whether line {lines$number[1]} of {.file {path}} is a header:
     {.val {lines$text[1]}}.",
    i = "Say so with {.arg header}. Without one, the first columns are FID and IID."
  ), call)
}

# Above the first line with a number: the last line that names the IDs, or else the widest.
header_row <- function(fields, wordy, id) {
  names_ids <- vapply(fields, function(x) length(key_columns(x, id)) > 0 && length(x) > 1, TRUE)
  top <- which(cumsum(!wordy) == 0)
  named <- which(names_ids & cumsum(!wordy) <= 10)
  widest <- function(rows) rows[which.max(lengths(fields[rows]))][1]
  if (any(named %in% top)) return(max(intersect(named, top)))
  if (length(named) > 0) return(named[1])
  candidate <- widest(top)
  if (isTRUE(length(fields[[candidate]]) >= stats::median(lengths(fields)) - 1)) candidate else NA
}

# write.table() gives its column of row names no heading. But an extra field may also be a decimal
# comma or a name missing at the end, so where IDs are named, they must be seen to fit.
has_row_names <- function(names, rows, id) {
  if (length(rows) == 0 || any(lengths(rows) != length(names) + 1)) return(FALSE)
  first <- vapply(rows, `[`, "", 1)
  key <- key_columns(names, id)[1]
  if (is.na(key)) return(anyDuplicated(first) == 0 && !all(is_number_text(first)))
  all(grepl("^[1-9][0-9]*$", first)) && !all(is_number_text(vapply(rows, `[`, "", key + 1)))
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

# The `cells` of the `wanted` columns, and the `line` of each row. Every row has `width` fields.
split_rows <- function(body, sep, width, wanted, path, call) {
  file <- tempfile()
  on.exit(unlink(file))
  count <- function() {
    writeLines(body$text, file, useBytes = TRUE)
    counts <- utils::count.fields(file, if (sep == " ") "" else sep, "\"", comment.char = "")
    counts[seq_len(nrow(body))]
  }
  counts <- count()
  if (any(counts > width, na.rm = TRUE)) {
    for (rows in split(which(counts > width), counts[which(counts > width)])) {
      empty_fields <- sprintf("([%s] *(\"\")?){%d}$", sep, counts[rows[1]] - width)
      body$text[rows] <- sub(empty_fields, "", body$text[rows], perl = TRUE)
    }
    counts <- count()
  }
  # A quoted cell may span lines, of which only the last has a count.
  bad <- which(counts != width)[1]
  if (!is.na(bad)) {
    abort("file", "Line {body$number[bad]} of {.file {path}} has {counts[bad]} field{?s}, but the
                   table has {width} column{?s}: {.val {strtrim(body$text[bad], 80)}}.", call)
  }
  cells <- fread_cells(file, sep, wanted)
  if (is.null(cells) || nrow(cells) != sum(!is.na(counts)) || is.na(counts[length(counts)])) {
    abort("file", "{.file {path}} has a stray quote, from line {suspect_line(body, counts)}.",
          call)
  }
  list(cells = as.list(cells), line = body$number[!is.na(counts)])
}

suspect_line <- function(body, counts) {
  body$number[c(which(is.na(counts)), grep("\"", body$text, fixed = TRUE), 1)[1]]
}

# NULL if fread() has any complaint. It must run to its end, to leave its own state clean.
# Making strings is serial, so more threads only slow it.
fread_cells <- function(file, sep, wanted) {
  complained <- FALSE
  cells <- withCallingHandlers(
    tryCatch(
      data.table::fread(file = file, sep = sep, header = FALSE, fill = TRUE, select = wanted,
                        colClasses = "character", na.strings = NULL, encoding = "UTF-8",
                        data.table = FALSE, showProgress = FALSE, nThread = 1),
      error = function(e) NULL
    ),
    warning = function(w) {
      complained <<- TRUE
      invokeRestart("muffleWarning")
    }
  )
  if (!complained) cells
}

# An unnamed first column holds row names, which are the IDs unless they only count the rows.
name_cells <- function(cells, names, id) {
  unnamed <- !nzchar(names)
  dropped <- unnamed
  dropped[unnamed] <- !vapply(cells[unnamed], function(x) any(nzchar(x)), TRUE)
  names[unnamed] <- paste0("V", which(unnamed))
  if (unnamed[1] && !dropped[1]) {
    counts_rows <- identical(cells[[1]], as.character(seq_along(cells[[1]])))
    dropped[1] <- counts_rows || length(key_columns(names, id)) > 0
    names[1] <- "IID"
  }
  rlang::set_names(cells, names)[!dropped]
}

trim_cells <- function(x) {
  padded <- grep("^\\h|\\h$|\"\"", x, perl = TRUE)
  replace(x, padded, gsub("\"\"", "\"", trimws(x[padded], whitespace = "\\h"), fixed = TRUE))
}
