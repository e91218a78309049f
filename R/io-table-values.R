# Turns the cells of read_cells() into IDs, numbers and text.

typed_table <- function(table, settings, call) {
  cells <- table$cells
  keys <- key_columns(names(cells), settings$id)
  cells[keys] <- lapply(cells[keys], trim_cells)
  blank <- if (length(keys) > 0) which(!nzchar(cells[[keys[1]]]))
  if (length(blank) > 0) {
    abort("file", "Line {table$line[blank[1]]} of {.file {table$path}} has no sample ID.", call)
  }
  values <- setdiff(seq_along(cells), keys)
  cells[values] <- lapply(cells[values], function(x) replace(x, x %in% settings$na, NA))
  typed <- setdiff(names(cells)[values], c(settings$text, "PAT", "MAT"))
  dec <- settings$dec %||% find_decimal_mark(cells[typed], table, call)
  for (name in typed) {
    cells[[name]] <- typed_column(cells[[name]], name, dec, settings$na, table, call)
  }
  data <- list2DF(cells)
  if (table$fam) data <- fam_codes(data, settings$minus_nine, table$path)
  settle_minus_nine(data, settings$minus_nine, table, call)
}

is_number_text <- function(x) !is.na(as_numbers(x, ".")) | !is.na(as_numbers(x, ","))

as_numbers <- function(x, dec) {
  if (dec == ",") x <- chartr(",.", ".,", x)
  suppressWarnings(as.double(x))
}

find_decimal_mark <- function(cells, table, call) {
  with_mark <- function(mark) {
    lapply(cells, function(x) {
      x <- x[grepl(mark, x, fixed = TRUE, useBytes = TRUE)]
      x[!is.na(as_numbers(x, mark))]
    })
  }
  commas <- with_mark(",")
  if (sum(lengths(commas)) == 0 || sum(lengths(with_mark("."))) > sum(lengths(commas))) return(".")
  if (table$sep != ";" && all(grepl("^-?[1-9][0-9]{0,2},[0-9]{3}$", unlist(commas)))) {
    commas <- commas[lengths(commas) > 0][1]
    abort("file", c(
      "Line {table$line[match(commas[[1]][1], cells[[names(commas)]])]} of {.file {table$path}} has
       {.val {commas[[1]][1]}} in {.var {names(commas)}}: a mark of decimals or thousands?",
      i = "Set {.code dec = \",\"} for decimals, or save the file without marks for thousands."
    ), call)
  }
  ","
}

typed_column <- function(x, name, dec, na, table, call) {
  numbers <- as_numbers(x, dec)
  words <- which(is.na(numbers) & !is.na(x))
  x[words] <- trim_cells(x[words])
  x[words[x[words] %in% na]] <- NA
  numbers[words] <- as_numbers(sub("^\u2212", "-", x[words]), dec)
  stray <- stray_cell(x, numbers)
  if (!is.na(stray)) {
    abort("file", c(
      "Line {table$line[stray]} of {.file {table$path}} has {.val {x[stray]}} in {.var {name}},
       a column of numbers{if (dec == ',') ' with decimal commas' else ''}.",
      i = "Correct the cell, add it to {.arg na} if it means a missing value, or name the column
           in {.arg text}."
    ), call)
  }
  if (any(is.na(numbers) & !is.na(x))) {
    return(if (all(toupper(unique(x)) %in% c("TRUE", "FALSE", NA))) toupper(x) == "TRUE" else x)
  }
  if (any(numbers != trunc(numbers), na.rm = TRUE)) return(numbers)
  # Distinct whole numbers that would not survive as numbers are IDs under some other name.
  distinct <- anyDuplicated(x, incomparables = NA) == 0
  if (distinct && any(grepl("^(0[0-9]+|[0-9]{16,})$", x, perl = TRUE))) return(x)
  if (all(abs(numbers) < 2^31, na.rm = TRUE)) as.integer(numbers) else numbers
}

# The first cell that is no number in a column that is half numbers or more, or NA. Numbers with
# a percent or currency sign, or with marks for thousands, count towards that half.
stray_cell <- function(x, numbers) {
  words <- which(is.na(numbers) & !is.na(x))
  dressed <- "^[-+(<>]?\\p{Sc}?\\h?-?[0-9]+([,.'\\h][0-9]{3})*([.,][0-9]+)?\\h?[%)\\p{Sc}]?$"
  plain_words <- sum(!grepl(dressed, x[words], perl = TRUE))
  if (2 * plain_words <= sum(!is.na(x))) words[1] else NA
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

settle_minus_nine <- function(data, minus_nine, table, call) {
  counts <- integer()
  for (name in names(data)[vapply(data, function(x) is.numeric(x) && -9 %in% x, TRUE)]) {
    x <- data[[name]]
    nines <- which(x == -9)
    choice <- nine_choice(minus_nine, name)
    apart <- minus_nine_stands_apart(x)
    if (choice == "auto" && !apart) {
      abort("data", c(
        "Line {table$line[nines[1]]} of {.file {table$path}} has -9 in {.var {name}}. That may
         mean missing, or be real: the other values go down to {min(x[-nines], na.rm = TRUE)}.",
        i = "Set {.arg minus_nine} to {.val missing} or {.val value}."
      ), call)
    }
    if (choice == "auto") counts[name] <- length(nines)
    data[[name]] <- if (choice != "value") replace(x, nines, NA) else if (apart) I(x) else x
  }
  if (length(counts) > 0) {
    inform("Read -9 as missing in {.file {table$path}}: {paste(counts, 'in', names(counts))}.")
  }
  data
}

minus_nine_stands_apart <- function(x) {
  others <- x[which(x != -9)]
  all(others >= 0) || isTRUE(min(others) + 9 > 2 * stats::sd(others))
}
