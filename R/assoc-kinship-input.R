# The forms that a kinship is given in. Each gives its `pairs`, and is a target for data_row_of().

# The third degree starts at 2^-4.5. KING lists strangers too, whose kinships are only noise.
least_listed_kinship <- 2^-4.5

read_kinship <- function(path, call) {
  path <- check_files(path, arg = "kinship", call = call)
  name <- tolower(sub("\\.gz$", "", path))
  if (endsWith(name, ".grm.bin")) return(matrix_relationships(read_grm(path), call))
  if (endsWith(name, ".grm.sp")) return(read_sparse_grm(path, call))
  table <- read_pair_table(path, call)
  close <- which(table[[kinship_column(names(table), call)]] >= least_listed_kinship)
  relationships <- table_relationships(table, call)
  relationships$pairs <- lapply(relationships$pairs, `[`, close)
  relationships
}

read_pair_table <- function(path, call) {
  settings <- table_settings()
  rows <- first_rows(path, settings, call)
  at <- Find(function(row) "kinship" %in% tolower(rows$fields(row)), seq_along(rows$line),
             nomatch = 1)
  names <- sub("^#", "", rows$fields(at))
  value <- kinship_column(names, call)
  wanted <- c(grep("^(f|i)?id[12]?$", names, ignore.case = TRUE), value)
  read <- read_columns(path, list(names = names, first = rows$line[at] + 1L), wanted,
                       wanted == value, settings, call)
  list2DF(read$columns)
}

# GCTA's sparse GRM: rows of two samples, counted from 0 in the .grm.id file, and their value.
read_sparse_grm <- function(path, call) {
  ids <- grm_samples(check_files(sub("sp(\\.gz)?$", "id", path), call = call), call)
  layout <- list(names = c("first", "second", "values"), first = 1)
  pairs <- read_columns(path, layout, 1:3, rep(TRUE, 3), table_settings(), call)$columns
  known <- all(unlist(pairs[1:2]) %in% (seq_along(ids) - 1))
  if (!known || !is.numeric(pairs$values) || anyNA(pairs$values)) {
    abort("file", "{.file {path}} must have rows of two numbers from 0 to {length(ids) - 1}, and a
                   value.", call)
  }
  list(samples = ids, n_samples = length(ids), lists_everyone = TRUE,
       pairs = list(first = pairs$first + 1L, second = pairs$second + 1L,
                    values = as.double(pairs$values)))
}

kinship_column <- function(names, call) {
  at <- match("kinship", tolower(names))
  if (is.na(at)) abort_pair_columns(names, call)
  at
}

abort_pair_columns <- function(names, call) {
  abort("argument", "A table of pairs needs the columns {.var ID1}, {.var ID2} and {.var Kinship},
                     but {.arg kinship} has {.var {names}}.", call)
}

table_relationships <- function(table, call) {
  column <- function(pattern) {
    Find(function(name) grepl(pattern, name, ignore.case = TRUE), names(table))
  }
  both <- function(pattern) {
    names <- c(column(sprintf(pattern, 1)), column(sprintf(pattern, 2)))
    if (length(names) == 2) {
      c(as_ids(table[[names[1]]], names[1], call), as_ids(table[[names[2]]], names[2], call))
    }
  }
  ids <- both("^(#|X\\.)?I?ID%d$") %||% abort_pair_columns(names(table), call)
  values <- table[[kinship_column(names(table), call)]]
  if (nrow(table) > 0 && !(is.numeric(values) && isTRUE(all(values <= 0.75)))) {
    abort("argument", "{.var Kinship} must be numbers: a quarter for siblings, and a half for
                       identical twins.", call)
  }
  families <- informative_families(both("^(#|X\\.)?FID%d?$"), ids)
  keys <- join_ids(families, ids)
  first <- which(!duplicated(keys))
  rows <- match(keys, keys[first])
  pairs <- list(first = rows[seq_len(nrow(table))], second = rows[-seq_len(nrow(table))],
                values = 2 * as.double(values))
  c(sample_target(ids[first], families[first]), list(pairs = pairs, lists_everyone = FALSE))
}

matrix_relationships <- function(x, call) {
  if (!inherits(x, "sparseMatrix")) x <- as_kernel(x, "kinship", call = call)
  check_square(x, "kinship", call)
  pairs <- matrix_pairs(x, call)
  own <- pairs$values[pairs$first == pairs$second]
  # Pedigree packages give kinship coefficients, with a half on the diagonal.
  if (isTRUE(abs(stats::median(own) - 0.55) < 0.1)) pairs$values <- 2 * pairs$values
  # A matrix that only marks the pairs leaves its diagonal empty, and Rust takes that for one.
  trivial <- pairs$first == pairs$second & pairs$values == 1
  list(samples = rownames(x) %||% colnames(x), n_samples = nrow(x), lists_everyone = TRUE,
       pairs = lapply(pairs, `[`, !trivial))
}

# The entries of a symmetric matrix's lower triangle that are not zero.
matrix_pairs <- function(x, call = caller_env()) {
  gap <- if (inherits(x, "sparseMatrix")) max(abs(x - Matrix::t(x))) else max(abs(x - t(x)))
  if (!isTRUE(gap <= 1e-5 * max(x))) {
    abort("kernel", "{.arg kinship} must be symmetric, and have no missing values.", call)
  }
  if (inherits(x, "sparseMatrix")) {
    x <- general_sparse(x)
    pairs <- list(first = x@i + 1L, second = rep(seq_len(ncol(x)), diff(x@p)), values = x@x)
    return(lapply(pairs, `[`, pairs$first >= pairs$second & pairs$values != 0))
  }
  at <- which(x != 0 & lower.tri(x, diag = TRUE))
  list(first = as.integer((at - 1) %% nrow(x) + 1), second = as.integer((at - 1) %/% nrow(x) + 1),
       values = x[at])
}
