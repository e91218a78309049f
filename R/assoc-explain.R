#' See which variants and carriers make a result
#'
#' Takes one set from a hit to a table for the paper.
#'
#' @inheritParams scan_sets
#' @param set One set: variant IDs, column numbers, or one of those from [read_sets()], as in
#'   `sets["APOE"]`.
#' @param null A model from [null_fit()], or a formula to fit on `data`.
#' @param test The test to explain; one of the `tests` of [scan_sets()].
#' @param max_maf Variants with a higher minor allele frequency are dropped.
#' @param x An explanation.
#' @param top How many variants to print.
#' @param ... Not used.
#' @return A list of data frames, with `print()` and `plot()`.
#'   \describe{
#'   \item{`result`}{The set's row, as from [scan_sets()].}
#'   \item{`effect`}{The burden's `Effect` for one allele and its `SE`, with `Low` and `High`, a 95%
#'     interval. A case-control trait also has `Odds.Ratio`, `Odds.Low` and `Odds.High`.}
#'   \item{`variants`}{Each variant as from [scan_variants()], with its `Carriers`, who have at
#'     least half a minor allele, and among them `Case.Carriers` and `Control.Carriers`. `P.Without`
#'     is the set's p-value without it, for up to 200 variants with the smallest p-values.}
#'   \item{`carriers`}{Each tested variant's carriers: its `ID`, their `IID`, their `Count` of the
#'     minor allele, and the trait as `Value`, which for a time to event is the event.}
#'   }
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' hit <- explain_set(geno, sets["region21"], null)
#' hit
#' plot(hit)
explain_set <- function(genotypes, set, null, test = "omnibus", weights = NULL,
                        gamma = "correlation", kernel = "linear", data = NULL, id = NULL,
                        max_maf = 0.5, condition = NULL, threads = NULL, control = list()) {
  call <- rlang::current_env()
  settings <- scan_settings(check_choice(test, set_tests), weights, gamma, kernel,
                            check_number(max_maf, 0, 0.5), control, call)
  genotypes <- as_genotypes(genotypes)
  threads <- resolve_threads(threads)
  sets <- resolve_sets(if (is.list(set)) set else list(set = set), genotypes)
  scan <- new_scan(genotypes, sets, one_null(null, data, id, call), settings, weights, condition,
                   call)
  check_one_view(scan, call)
  scan <- with_relatives(c(scan, here = TRUE), NULL, threads, call)
  variants <- variant_rows(scan, threads, call)
  carriers <- carrier_rows(scan, variants, threads, call)
  variants <- cbind(variants, carrier_counts(carriers, variants),
                    P.Without = p_without(scan, variants, threads, call))
  scan$settings$tests <- c(test, "burden")
  rows <- scan_table(scan, NULL, threads, call)
  structure(list(result = rows[1, ], effect = effect_interval(rows[2, ]), variants = variants,
                 carriers = carriers[-1]), class = "genokern_explanation")
}

check_one_view <- function(scan, call) {
  if (rows_per_set(scan) * length(scan$sets$name) > 1) {
    abort("sets", "{.arg set} must be one set, with one kind of weight.", call)
  }
  if (scan$sets$size == 0) abort("sets", "No variant of {.arg set} is in {.arg genotypes}.", call)
}

effect_interval <- function(burden) {
  ends <- burden$Effect + c(-1, 1) * stats::qnorm(0.975) * burden$SE
  effect <- data.frame(Effect = burden$Effect, SE = burden$SE, Low = ends[1], High = ends[2])
  if (!is.na(burden$Case)) effect[c("Odds.Ratio", "Odds.Low", "Odds.High")] <- exp(effect[-2])
  effect
}

# Each left-out variant costs a test of the whole set.
most_left_out <- 200

p_without <- function(scan, variants, threads, call) {
  left_out <- utils::head(order(-variants$Log10P, na.last = NA), most_left_out)
  p <- rep(NA_real_, nrow(variants))
  if (length(left_out) == 0) return(p)
  kept <- unlist(lapply(left_out, function(one) seq_along(p)[-one]))
  # As sets of one gene, they share its reading and its scores.
  first <- rep(1L, length(left_out))
  scan$members <- c(lapply(scan$members[names(scan$members) != "size"], take_rows, kept),
                    list(size = first * (length(p) - 1L)))
  scan$sets <- lapply(scan$sets[c("name", "gene_chr")], `[`, first)
  scan$gene <- first
  scan$condition$of_set <- scan$condition$of_set[first]
  replace(p, left_out, exp(suppressMessages(run_scan(scan, NULL, threads, call))$ln_p))
}

# The first column is the place of the variant in `variants`.
carrier_rows <- function(scan, variants, threads, call) {
  null <- suppressMessages(stratum_nulls(scan, 1, NULL, threads, call))[[1]][[1]]
  of_variant <- function(at) {
    counts <- read_values(scan$genotypes, null$genotype_rows, scan$sets$columns[at], call)
    counts[!is.na(counts) & counts > 2] <- NA
    if (variants$Flipped[at]) counts <- 2 - counts
    rows <- which(counts >= 0.5)
    list(at = rep(at, length(rows)), row = rows, count = as.double(counts[rows]))
  }
  none <- list(at = integer(), row = integer(), count = numeric())
  found <- do.call(Map, c(list(c, none), lapply(which(variants$Status == "ok"), of_variant)))
  rows <- null$genotype_rows[found$row]
  data.frame(at = found$at, ID = variants$ID[found$at],
             IID = scan$genotypes$samples[rows] %||% rows, Count = found$count,
             Value = as.matrix(null$y)[found$row, NCOL(null$y)])
}

carrier_counts <- function(carriers, variants) {
  count <- function(chosen) {
    replace(tabulate(carriers$at[chosen], nrow(variants)), variants$Status != "ok", NA)
  }
  counts <- data.frame(Carriers = count(TRUE))
  if (is.na(variants$Case[1])) return(counts)
  cbind(counts, Case.Carriers = count(carriers$Value == 1),
        Control.Carriers = count(carriers$Value == 0))
}

#' @rdname explain_set
#' @export
print.genokern_explanation <- function(x, top = 10, ...) {
  result <- x$result
  cat(sprintf("%s and %s: %s p = %.3g, from %d variants and %d carriers\n", result$SetID,
              result$Trait, result$Test, result$P.value, result$N.Marker.Test, result$Carriers))
  binary <- !is.na(result$Case)
  shown <- x$effect[if (binary) c("Odds.Ratio", "Odds.Low", "Odds.High") else -2]
  cat(sprintf("%s of one allele: %.3g (95%% interval %.3g to %.3g)\n\n",
              if (binary) "Odds ratio" else "Effect", shown[[1]], shown[[2]], shown[[3]]))
  columns <- c("ID", "Pos", "Allele", "Carriers", if (binary) "Case.Carriers", "Effect", "P.value",
               "P.Without")
  best <- utils::head(order(-x$variants$Log10P, na.last = NA), check_count(top))
  print(x$variants[best, columns], digits = 3, row.names = FALSE)
  invisible(x)
}

#' @rdname explain_set
#' @export
plot.genokern_explanation <- function(x, ...) {
  points <- x$variants
  placed <- !anyNA(points$Pos)
  points$at <- if (placed) points$Pos / 1000 else seq_len(nrow(points))
  points$Effect <- factor(points$Effect > 0, c(TRUE, FALSE), c("Raises", "Lowers"))
  ggplot2::ggplot(points[points$Status == "ok", ], ggplot2::aes(.data$at, .data$Log10P)) +
    ggplot2::geom_hline(yintercept = x$result$Log10P, linetype = 2, colour = "grey40") +
    ggplot2::geom_segment(ggplot2::aes(xend = .data$at, yend = 0), colour = "grey75") +
    ggplot2::geom_point(ggplot2::aes(colour = .data$Effect, size = .data$Carriers)) +
    ggplot2::scale_colour_manual("Minor allele",
                                 values = c(Raises = "firebrick", Lowers = "steelblue")) +
    ggplot2::scale_size(range = c(1, 4)) +
    ggplot2::labs(x = if (placed) "Position (kb)" else "Variant", y = expression(-log[10] ~ p),
                  title = x$result$SetID, caption = "The dashed line is the whole set.")
}
