#' One p-value for each gene
#'
#' Combines a gene's rows for one trait, over its masks, cut-offs, weights and tests, by the Cauchy
#' combination, which needs no knowledge of how they depend on each other. Each p-value is first
#' capped at 0.9, and a small handicap keeps the size at 0.05; it is nothing to a p-value below
#' 0.001. A gene whose tested rows all have one p-value keeps it.
#'
#' @param result A table from [scan_sets()] or [meta_sets()], or some of its rows.
#' @return A table like `result`, with a row for each gene and trait. `SetID` is the gene,
#'   `P.value` and `Log10P` are combined from `N.Combined` rows, and `Test` joins their tests'
#'   names. The other columns, such as `Mask`, `Max.MAF` and `Effect`, are those of the best row.
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' result <- scan_sets(geno, sets, null, max_maf = c(0.01, 0.05, 0.5))
#' head(combine_sets(result)[c("SetID", "P.value", "Max.MAF", "Lead")])
combine_sets <- function(result) {
  genes <- combined_rows(scan_rows(result, "result"), "Trait")
  genes$Test <- paste(unique(result$Test), collapse = "+")
  as_scan(genes)
}

as_scan <- function(table) structure(table, class = c("genokern_scan", "data.frame"))

scan_columns <- c("SetID", "P.value", "N.Marker.Test", "Test", "Trait", "Log10P")

# A table of sets or of single variants, as a plain data frame of sets with a `Gene`.
scan_rows <- function(x, arg = "x", call = caller_env()) {
  rows <- if (is.data.frame(x)) as_set_rows(x)
  if (!all(scan_columns %in% names(rows)) || nrow(rows) == 0) {
    abort("argument", "{.arg {arg}} must be rows from {.fn scan_sets}, with the columns
                       {.var {scan_columns}}.", call)
  }
  rows$Gene <- rows[["Gene"]] %||% rows$SetID
  rows
}

as_set_rows <- function(x) {
  x <- as.data.frame(x)
  if (!all(c("ID", "Allele") %in% names(x)) || nrow(x) == 0) return(x)
  # Variants that share an ID are still different tests.
  cbind(x, SetID = x$ID, Gene = seq_len(nrow(x)), N.Marker.Test = 1L, Test = "variant",
        Start = x[["Pos"]] %||% NA, End = x[["Pos"]] %||% NA)
}

# The best row of each gene, within each value of the columns `apart`, with the combined p-value.
combined_rows <- function(rows, apart) {
  number <- function(values) match(values, values)
  gene <- Reduce(function(key, values) number(key * as.double(nrow(rows)) + number(values)),
                 rows[apart], number(rows$Gene))
  sorted <- order(gene, -rows$Log10P)
  tested <- sorted[!is.na(rows$Log10P[sorted])]
  best <- sorted[!duplicated(gene[sorted])]
  size <- tabulate(gene[tested], nrow(rows))[gene[best]]
  arguments <- list(ln_p = -log(10) * as.double(rows$Log10P[tested]), size = size)
  ln_p <- rust_value(.Call(wrap__combine_tails, arguments))
  genes <- list2DF(lapply(rows, `[`, best))
  several <- size > 1
  genes$P.value[several] <- exp(ln_p[several])
  genes$Log10P[several] <- -ln_p[several] / log(10)
  if (is.null(rows[["Allele"]])) genes$SetID <- genes$Gene
  genes$N.Combined <- size
  genes
}
