#' Read and write GCTA's relationship matrices
#'
#' The binary format of `gcta --make-grm` and `plink2 --make-grm-bin`: the lower triangle in single
#' precision (`.grm.bin`), the samples (`.grm.id`), and each pair's count of variants
#' (`.grm.N.bin`).
#'
#' @param prefix The path of the files, with or without `.grm.bin`.
#' @param kernel A symmetric matrix whose row names are sample IDs.
#' @param families The family IDs to write; by default, the sample IDs again.
#' @param n_variants The count to write for every pair; by default NaN, for unknown. GCTA needs it
#'   to merge or adjust matrices.
#' @param overwrite Whether to replace files that exist.
#' @return `read_grm()` gives a matrix named by sample IDs, or by `FID_IID` if IDs repeat across
#'   families. `write_grm()` gives the three paths, invisibly.
#' @examples
#' kernel <- genetic_kernel(simulate_genotypes(20, 100, min_maf = 0.05), "grm")
#' prefix <- tempfile()
#' write_grm(kernel, prefix, n_variants = 100)
#' read_grm(prefix)[1:3, 1:3]
#' @export
read_grm <- function(prefix) {
  paths <- check_files(grm_paths(prefix)[1:2], several = TRUE)
  ids <- grm_samples(paths[2])
  n <- length(ids)
  if (n == 0 || file.size(paths[1]) != 2 * n * (n + 1)) {
    abort("file", "{.file {paths[1]}} has {file.size(paths[1])} bytes, but the {n} sample{?s} in
                   {.file {paths[2]}} need {2 * n * (n + 1)}. It is truncated, or not theirs.")
  }
  check_memory(8 * n^2, "This matrix", "Make one of fewer samples.")
  kernel <- matrix(0, n, n, dimnames = list(ids, ids))
  # Raw, or R would take numbers that begin like a gzip header for one.
  connection <- file(paths[1], "rb", raw = TRUE)
  on.exit(close(connection))
  for (i in seq_len(n)) {
    values <- readBin(connection, "double", i, size = 4, endian = "little")
    kernel[i, seq_len(i)] <- kernel[seq_len(i), i] <- values
  }
  kernel
}

grm_paths <- function(prefix, call = caller_env()) {
  if (!rlang::is_string(prefix) || !nzchar(prefix)) {
    abort("argument", "{.arg prefix} must be one path.", call)
  }
  paste0(sub("\\.grm\\.bin$", "", path.expand(prefix)), c(".grm.bin", ".grm.id", ".grm.N.bin"))
}

grm_samples <- function(path, call = caller_env()) {
  rows <- first_rows(path, table_settings(), call)
  names <- c("FID", "IID", "SID")[seq_len(min(rows$width[1], 3))]
  first <- rows$line[1] + all(rows$fields(1) %in% c("FID", "IID", "SID"))
  wanted <- seq_len(min(length(names), 2))
  fields <- read_columns(path, list(names = names, first = first), wanted, logical(length(wanted)),
                         table_settings(), call)$columns
  ids <- sample_target(fields[[length(wanted)]], fields[[1]])$samples
  check_unique(ids, cli::format_inline("{.file {path}}"), call)
  ids
}

#' @rdname read_grm
#' @export
write_grm <- function(kernel, prefix, families = rownames(kernel), n_variants = NULL,
                      overwrite = FALSE) {
  paths <- grm_paths(prefix)
  kernel <- as_kernel(kernel, "kernel")
  count <- if (is.null(n_variants)) NaN else check_number(n_variants, min = 1)
  lines <- grm_id_lines(as.character(families), rownames(kernel))
  n <- nrow(kernel)
  for (i in seq_len(n)) {
    if (!isTRUE(all(abs(kernel[i, ] - kernel[, i]) <= 1e-5 * max(abs(kernel[, i]))))) {
      abort("kernel", "{.arg kernel} must be symmetric and finite, but row {i} is not.")
    }
  }
  if (!check_flag(overwrite) && any(file.exists(paths))) {
    abort("file", c("{.file {paths[file.exists(paths)]}} already exist{?s/}.",
                    i = "Choose another {.arg prefix}, or set {.code overwrite = TRUE}."))
  }
  drafts <- tempfile(rep("grm", 3), dirname(paths[1]))
  on.exit(unlink(drafts, expand = FALSE))
  problem <- tryCatch({
    write_triangle(drafts[1], n, function(i) kernel[seq_len(i), i])
    writeLines(lines, drafts[2], useBytes = TRUE)
    write_triangle(drafts[3], n, function(i) rep(count, i))
    file.rename(drafts, paths)
  }, warning = conditionMessage, error = conditionMessage)
  if (is.character(problem)) abort("file", "Cannot write {.file {paths[1]}}: {problem}.")
  invisible(paths)
}

grm_id_lines <- function(families, ids, call = caller_env()) {
  fields <- c(families, ids)
  if (is.null(ids) || length(families) != length(ids) || !all(grepl("^[^[:space:]]+$", fields))) {
    abort("samples", "{.arg kernel} needs row names, and {.arg families} a value for each, none of
                      them empty or holding white space.", call)
  }
  enc2utf8(paste(families, ids, sep = "\t"))
}

write_triangle <- function(path, n, row) {
  connection <- file(path, "wb")
  on.exit(close(connection))
  for (i in seq_len(n)) writeBin(unname(row(i)), connection, size = 4, endian = "little")
}
