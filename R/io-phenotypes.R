#' Read phenotypes and covariates
#'
#' Reads delimited text, PLINK's phenotype and covariate files, or a `.fam` file, plain or gzipped.
#'
#' @section Layout:
#' Fields may be separated by tabs, semicolons, commas, bars or spaces, and may be quoted. Title
#' lines, comments (`##` or `# `), empty rows and trailing separators are passed over, but a full
#' row below the header is data whatever it starts with. A row with too few or too many fields is
#' an error. Only the `columns` asked for are held in memory.
#'
#' A file without a header is read as PLINK does: `FID`, `IID`, `PHENO1`, `PHENO2` and so on. A
#' `.fam` file gives `FID`, `IID`, `PAT`, `MAT`, `SEX` and `PHENO1`. Its sex 0 is missing, and so
#' is a trait of -9, or of 0 where cases are 2 and controls 1.
#'
#' @section Numbers and text:
#' IDs stay text, so `007` is not `7`. A column in which half or more of the cells are numbers
#' must be all numbers: any other cell is an error, until `na` or `text` says what it is.
#'
#' @section The code -9:
#' PLINK writes -9 for a missing value. It is read as missing, with a note, if it stands apart: the
#' column has no other negative value, or its next value is more than two standard deviations
#' above. Otherwise -9 may be real, and `minus_nine` must settle it. A fit refuses a column in
#' which -9 stands apart, unless the column is wrapped in [I()], as `minus_nine = "value"` does.
#' The same goes for -99, -999 and -9999 where they stand apart.
#'
#' @param path One file, or several to join by ID. The join keeps every sample of every file.
#' @param id The column of sample IDs, if it is not called `IID` or `id` in some letter case.
#' @param minus_nine Whether -9 is `"missing"` or a `"value"`, or `"auto"` to go by the column.
#'   Names settle single columns, as in `c(change = "value", age = "missing")`.
#' @param na The cells that mean a missing value, besides empty ones.
#' @param text Columns to keep as text.
#' @param columns The columns to read besides the IDs, or `NULL` for all.
#' @param header Whether the table has a line of names, or `NULL` to tell from the file.
#' @param dec The decimal mark, `"."` or `","`, or `NULL` to tell from the file.
#' @param encoding The file's encoding, such as `"latin1"`. A byte-order mark overrides it.
#' @return A data frame.
#' @examples
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' head(pheno)
#' @export
read_phenotypes <- function(path, id = NULL, minus_nine = "auto",
                            na = c("NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "."),
                            text = NULL, columns = NULL, header = NULL, dec = NULL,
                            encoding = "UTF-8") {
  call <- rlang::current_env()
  paths <- check_files(path, several = TRUE)
  check_choice(minus_nine, c("auto", "missing", "value"), several = !is.null(names(minus_nine)))
  settings <- table_settings(
    id = check_text(id, one = TRUE), minus_nine = minus_nine, text = check_text(text),
    na = as.character(check_text(if (is.numeric(na)) as.character(na) else na, arg = "na")),
    columns = check_text(columns), header = if (!is.null(header)) check_flag(header),
    dec = if (!is.null(dec)) check_choice(dec, c(".", ",")),
    encoding = check_text(encoding, one = TRUE) %||% "UTF-8"
  )
  data <- NULL
  for (path in paths) {
    layout <- table_layout(path, settings, sum(grepl("^PHENO[0-9]+$", names(data))), call)
    more <- phenotype_table(path, layout, settings, call)
    data <- if (is.null(data)) more else join_phenotypes(data, more, id, path, call)
  }
  unknown <- setdiff(c(id, text, columns, names(minus_nine)), c(names(data), ""))
  if (length(unknown) > 0) {
    abort("argument", "There is no column {.val {unknown}} among {.val {names(data)}}.")
  }
  data
}

# All samples of both. A column that both have must agree wherever both have a value.
join_phenotypes <- function(data, more, id, path, call) {
  row <- join_rows(data, more, id, path, call)
  keys <- lapply(list(data, more), function(x) names(x)[key_columns(names(x), id)])
  shared <- seq_len(min(lengths(keys)))
  names(more)[match(keys[[2]][shared], names(more))] <- keys[[1]][shared]
  added <- setdiff(seq_len(nrow(more)), row)
  if (length(added) + anyNA(row) > 0) {
    inform("Joined {.file {path}}: it lacks {sum(is.na(row))} of the samples so far, and adds
            {length(added)}.")
  }
  data <- lapply(data, `[`, c(seq_len(nrow(data)), rep(NA, length(added))))
  more <- lapply(more, `[`, c(row, added))
  for (name in intersect(names(more), names(data))) {
    ours <- data[[name]]
    clash <- which(ours != more[[name]])[1]
    if (!is.na(clash) && !name %in% keys[[1]]) {
      abort("data", c(
        "{.file {path}} has {.val {more[[name]][clash]}} as the {.var {name}} of
         {.val {data[[keys[[1]][1]]][clash]}}, but an earlier file has {.val {ours[clash]}}.",
        i = "Rename one of the columns, or read the files separately."
      ), call)
    }
    data[[name]] <- replace(ours, is.na(ours), more[[name]][is.na(ours)])
  }
  list2DF(c(data, more[!names(more) %in% names(data)]))
}

# For each row of `data`, its row in `more` or NA.
join_rows <- function(data, more, id, path, call) {
  samples_of <- function(x) data_samples(x, if (isTRUE(id %in% names(x))) id, NULL)
  tryCatch({
    earlier <- samples_of(data)
    if (is.null(earlier$ids)) abort("samples", "Name the column of IDs with {.arg id}.", NULL)
    data_row_of(samples_of(more), sample_target(earlier$ids, earlier$families), "earlier files",
                NULL)
  }, genokern_error_samples = function(e) {
    cli::cli_abort("Cannot join {.file {path}} to the files before it.", parent = e, call = call,
                   class = c("genokern_error_samples", "genokern_error"))
  })
}
