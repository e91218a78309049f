handle_format <- 1L

# A handle or matrix as every analysis sees it:
#   n_samples, n_variants
#   samples   IDs, or NULL
#   families  family IDs, where a fam file has them and `samples` does not hold them
#   sexes, founders  PLINK's code of each sample's sex, and whether it has no parent named
#   human, build     whether chromosomes 23 to 26 may be X, Y and so on, and the declared build
#   variants  a list of `id`, `chr`, `pos`, `allele1` (the counted one) and `allele2`;
#             each is NULL where a matrix does not have it. A handle makes its strings
#             anew at each use, so prefer variant_ids() for a few.
as_genotypes <- function(x, arg = rlang::caller_arg(x), call = caller_env()) {
  if (inherits(x, "genokern_genotypes")) return(current_handle(x, arg, call))
  if (is.matrix(x) && (is.integer(x) || is.double(x))) {
    source <- list(format = typeof(x), values = x)
  } else if (inherits(x, "sparseMatrix")) {
    x <- general_sparse(x)
    source <- list(format = "sparse", starts = x@p, rows = x@i, values = x@x)
  } else {
    abort("genotypes", c(
      "{.arg {arg}} must be a numeric matrix or come from {.fn read_genotypes}.",
      i = if (is.data.frame(x)) "Convert a data frame of counts with {.fn as.matrix}.",
      i = if (is.logical(x)) "Turn a logical matrix into counts with {.code + 0}.",
      i = if (is.numeric(x)) "Keep one variant a matrix with {.code drop = FALSE}."
    ), call)
  }
  size <- dim(x)
  names <- dimnames(x)
  new_genotypes(source, size[1], size[2], names[[1]], list(id = names[[2]]))
}

general_sparse <- function(x) {
  methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
}

# The first handles had no format. They know no sexes, founders or build.
current_handle <- function(x, arg = rlang::caller_arg(x), call = caller_env()) {
  if (!inherits(x, "genokern_genotypes")) {
    abort("genotypes", "{.arg {arg}} must come from {.fn read_genotypes}.", call)
  }
  check_format(x[["format"]] %||% 0L, handle_format, arg, call)
  x$format <- handle_format
  x
}

new_genotypes <- function(source, n_samples, n_variants, samples, variants, duplicates = "error",
                          more = list()) {
  genotypes <- c(list(format = handle_format, source = source, n_samples = n_samples,
                      n_variants = n_variants, samples = samples, variants = variants,
                      duplicates = duplicates), more)
  class(genotypes) <- "genokern_genotypes"
  genotypes
}

# What the binding's `open_source()` takes.
genotype_source <- function(genotypes, call = caller_env()) {
  source <- genotypes$source
  if (source$format == "files") source$files <- lapply(source$files, readable_file, call)
  c(source, list(n_samples = genotypes$n_samples, n_variants = genotypes$n_variants))
}

# A string that changes when the data do, and is the same in every R session.
genotype_fingerprint <- function(genotypes) {
  source <- genotypes$source
  if (source$format != "files") {
    ids <- lapply(list(genotypes$samples, genotypes$variants$id), as.character)
    return(digest(list(lapply(source[-1], as.vector), genotypes$n_samples, lapply(ids, enc2utf8))))
  }
  digest(list(vapply(source$files, file_key, ""), source$columns, genotypes$duplicates))
}

# The least from which genotype_source() opens `columns`, in that order, in another process.
genotypes_for_worker <- function(genotypes, columns) {
  new_genotypes(source_columns(genotypes$source, columns), genotypes$n_samples, length(columns),
                NULL, list())
}

# Inbred lines are often coded 0 and 1, which would be read as heterozygotes, of half the frequency.
check_diploid_coding <- function(genotypes, call) {
  values <- genotypes$source$values
  if (!is.matrix(values) || nrow(values) < 30) return(invisible())
  corner <- values[seq_len(min(nrow(values), 64)), seq_len(min(ncol(values), 64)), drop = FALSE]
  if (sum(colMeans(corner == 1) > 0.85, na.rm = TRUE) >= 3 && max(values, na.rm = TRUE) == 1) {
    abort("genotypes", c(
      "{.arg genotypes} has only 0 and 1, with too many 1s to be heterozygotes.",
      i = "If these are inbred lines or haploids, multiply the matrix by 2."
    ), call)
  }
}

source_columns <- function(source, columns) {
  if (source$format == "files") return(file_columns(source, columns))
  if (source$format == "sparse") {
    sizes <- diff(source$starts)[columns]
    stored <- sequence(sizes, source$starts[columns] + 1L)
    return(list(format = "sparse", starts = c(0L, cumsum(sizes)), rows = source$rows[stored],
                values = source$values[stored]))
  }
  list(format = source$format, values = unname(source$values[, columns, drop = FALSE]))
}

# Files that hold none of the columns are let go, so that no worker has to convert them.
file_columns <- function(source, columns) {
  columns <- as.integer(if (is.null(source$columns)) columns else source$columns[columns])
  sizes <- vapply(source$files, `[[`, 0L, "n_variants")
  file <- findInterval(columns - 1L, cumsum(sizes)) + 1L
  used <- seq_along(sizes) %in% if (length(file) > 0) file else 1L
  list(format = "files", files = source$files[used],
       columns = columns - cumsum(sizes * !used)[file])
}

read_values <- function(genotypes, rows, columns, call = caller_env()) {
  # A matrix is checked whole each time that it is opened, so only these columns are.
  source <- genotype_source(genotypes_for_worker(genotypes, columns), call)
  source_values(source, rows, seq_along(columns), has_dosages(genotypes), call)
}

# Integers, unless they may hold a `dosage`.
source_values <- function(source, rows, columns, dosage, call) {
  arguments <- list(genotypes = source, rows = as.integer(rows), columns = columns, dosage = dosage,
                    threads = 1)
  values <- run_job(.Call(wrap__genotype_values, arguments), "Reading", call)
  dim(values) <- c(length(rows), length(columns))
  values
}

has_dosages <- function(genotypes) {
  files <- genotypes$source$files
  if (is.null(files)) return(genotypes$source$format != "integer")
  any(vapply(files, `[[`, TRUE, "dosage"))
}

# The IDs of some variants, or NULL if they have none.
variant_ids <- function(genotypes, columns = seq_len(genotypes$n_variants)) {
  ids <- .subset2(genotypes$variants, "id")
  if (!is.null(ids)) strings_at(ids, columns)
}

#' @export
`[[.genokern_variants` <- function(x, i) {
  value <- .subset2(x, i)
  if (is.list(value)) strings_at(value, seq_along(value$ends)) else value
}

#' @export
`$.genokern_variants` <- function(x, name) x[[name]]
