#' Look into opened genotypes
#'
#' A handle from [read_genotypes()] has `dim()`, `dimnames()` and `print()`. Indexing reads the
#' calls from the file, and `variant_table()` describes the variants.
#'
#' @param x,genotypes A handle from [read_genotypes()].
#' @param i,j Samples and variants: numbers, IDs or logical vectors. Variant IDs follow the rules
#'   in [read_sets()].
#' @param drop Whether one sample or variant gives a vector. Unlike for a matrix, it does not by
#'   default, so the result can go straight into a test.
#' @param ... Unused.
#' @return Indexing and `as.matrix()` give a matrix with samples in rows that counts `allele1`,
#'   with `NA` for a missing call. It holds integers, or doubles for dosages. It is a plain
#'   matrix, which does not know its alleles; [filter_genotypes()] takes a part that does.
#'
#'   `variant_table()` gives a data frame with `id`, `chr`, `pos`, `allele1` (the first allele of
#'   a bim file, or ALT), and `allele2`. Where a file has them, it adds the record's `filter` and
#'   its imputation `quality`, which is R2, DR2 or INFO from the INFO column.
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' dim(geno)
#' geno[1:5, 1:3]
#' head(variant_table(geno))
#' @export
variant_table <- function(genotypes) {
  variants <- current_handle(genotypes)$variants
  table <- list2DF(lapply(rlang::set_names(names(variants)), function(name) variants[[name]]))
  if (!is.null(table$filter)) table$filter[table$filter == "."] <- NA
  if (!is.null(table$quality)) table$quality[is.nan(table$quality)] <- NA
  table
}

#' @rdname variant_table
#' @export
`[.genokern_genotypes` <- function(x, i, j, drop = FALSE) {
  call <- rlang::current_env()
  x <- current_handle(x)
  if (nargs() != 4 - missing(drop)) {
    abort("argument", "Index genotypes by samples and variants, as in {.code geno[i, j]}.")
  }
  rows <- if (missing(i)) seq_len(x$n_samples) else sample_rows(i, x, call)
  columns <- if (missing(j)) seq_len(x$n_variants) else variant_columns(j, x, call)
  if (as.double(length(rows)) * length(columns) > .Machine$integer.max) {
    abort("memory", c("A matrix of {length(rows)} by {length(columns)} exceeds 2^31 calls.",
                      i = "Take fewer at once. Every analysis also takes the handle itself."))
  }
  values <- read_values(x, rows, columns, call)
  dimnames(values) <- list(x$samples[rows], variant_ids(x, columns))
  if (check_flag(drop)) drop(values) else values
}

sample_rows <- function(index, genotypes, call) {
  find <- function(ids) match(ids, genotypes$samples)
  positions(index, seq_len(genotypes$n_samples), find, "sample", call)
}

variant_columns <- function(index, genotypes, call) {
  find <- function(ids) match_variants(ids, genotypes, "variants", call)
  positions(index, seq_len(genotypes$n_variants), find, "variant", call)
}

#' @rdname variant_table
#' @export
as.matrix.genokern_genotypes <- function(x, ...) x[, ]

#' @export
dim.genokern_genotypes <- function(x) c(x$n_samples, x$n_variants)

#' @export
dimnames.genokern_genotypes <- function(x) list(x$samples, variant_ids(x))

#' @export
print.genokern_genotypes <- function(x, ...) {
  files <- vapply(x$source$files, function(file) file$paths[1], "")
  cat(sprintf("Genotypes: %s samples by %s variants (%s)\n", big(x$n_samples), big(x$n_variants),
              if (has_dosages(x)) "dosages" else "hard calls"))
  cat_some("Files", files, length(files))
  cat_some("Samples", x$samples, x$n_samples)
  cat_some("Variants", variant_ids(x, seq_len(min(3, x$n_variants))), x$n_variants)
  invisible(x)
}
