#' Summarise and plot a scan
#'
#' Each test of each trait is treated apart, on the sets that have a p-value. A gene's masks,
#' cut-offs and weights are first joined as by [combine_sets()], so that no gene counts twice. The
#' pairs of a `paired` scan are one family of tests.
#'
#' @param x,object A table from [scan_sets()] or [scan_variants()], or some of its rows. The
#'   functions that are not methods also take one that was read back from a file.
#' @param top How many sets to list for each test and trait.
#' @param type `"qq"` or `"manhattan"`.
#' @param label The most sets to name in each panel, among those past the Bonferroni line.
#'   Names keep clear of each other and of the points, and one that has no room is left out.
#' @param ... Not used.
#' @return
#' * `summary()`: a list. `tests` counts the sets tested and those significant
#'   at 0.05 after Bonferroni's correction. `top` lists the best, with p-values adjusted by
#'   Bonferroni's method and for the false discovery rate (Benjamini and Hochberg). `unchecked`
#'   names the traits for which the scan could not look for relatives.
#' * `genomic_inflation()`: a data frame with `Lambda`, the median p-value's chi-square over its
#'   null value. It is near 1 if the tests are calibrated and few sets have an effect. The
#'   omnibus and other combinations are calibrated only in the tail, so judge by SKAT.
#' * `plot_qq()`: a ggplot, with the pointwise 95% band of independent null tests.
#' * `plot_manhattan()`: a ggplot, with the Bonferroni line. Sets with no positions go in order.
#' @name scan-methods
#' @examples
#' result <- scan_sets(
#'   read_genotypes(genokern_example("example.bed")),
#'   read_sets(genokern_example("example.genes")),
#'   y ~ age + sex, data = read_phenotypes(genokern_example("example.pheno")),
#'   tests = c("car", "skat")
#' )
#' summary(result, top = 3)
#' genomic_inflation(result)
#' plot_qq(result)
#' plot_manhattan(result)
NULL

#' @rdname scan-methods
#' @export
summary.genokern_scan <- function(object, top = 10, ...) {
  if (!all(scan_columns %in% names(as_set_rows(object)))) return(NextMethod())
  top <- check_count(top)
  tests <- by_test(object, function(rows, untested) {
    data.frame(Tested = nrow(rows), Untested = untested,
               Significant = sum(rows$P.value * nrow(rows) < 0.05), Lambda = inflation(rows))
  })
  best <- by_test(object, function(rows, untested) {
    adjusted <- data.frame(rows[c("SetID", "N.Marker.Test", "P.value")],
                           P.Bonferroni = stats::p.adjust(rows$P.value, "bonferroni"),
                           FDR = stats::p.adjust(rows$P.value, "BH"))
    utils::head(adjusted, top)
  })
  unchecked <- unique(object$Trait[object[["Relatives"]] %in% "not checked"])
  structure(list(tests = tests, top = best, unchecked = unchecked), class = "genokern_scan_summary")
}

#' @export
print.genokern_scan_summary <- function(x, ...) {
  print(x$tests, digits = 3, row.names = FALSE)
  cat("\nTop sets:\n")
  print(x$top, digits = 3, row.names = FALSE)
  if (length(x$unchecked) > 0) {
    cat("\nRelatedness was not checked: the genotypes span too little of the genome.\n",
        "Give null_fit() a kinship, or kinship = FALSE if the samples are unrelated.\n", sep = "")
  }
  invisible(x)
}

#' @rdname scan-methods
#' @export
genomic_inflation <- function(x) {
  by_test(x, function(rows, untested) data.frame(Tested = nrow(rows), Lambda = inflation(rows)))
}

inflation <- function(rows) {
  stats::qchisq(stats::median(rows$P.value), 1, lower.tail = FALSE) / stats::qchisq(0.5, 1)
}

# fun(rows, untested) for each trait and test, on its tested genes from best to worst, stacked.
by_test <- function(x, fun, call = caller_env()) {
  x <- combined_rows(scan_rows(x, call = call), c("Trait", "Test"))
  if (all(x$Gene == x$Trait) && any(x$Trait != x$Trait[1])) x$Trait <- "paired"
  groups <- split(x, list(in_order(x$Test), in_order(x$Trait)), drop = TRUE, sep = "\n")
  parts <- lapply(groups, function(rows) {
    tested <- rows[order(-rows$Log10P, na.last = NA), ]
    part <- fun(tested, nrow(rows) - nrow(tested))
    cbind(rows[rep(1, nrow(part)), c("Trait", "Test")], part[!names(part) %in% c("Trait", "Test")])
  })
  do.call(rbind, c(unname(parts), make.row.names = FALSE))
}

in_order <- function(x) factor(x, unique(x))
