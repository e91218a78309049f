#' Quality control of genotypes
#'
#' `filter_genotypes()` leaves out samples and variants, and says how many for each reason.
#' `variant_quality()` gives the figures that it goes by.
#'
#' The filters apply in PLINK's order: the chosen `samples` and `variants`, the samples' call
#' rate, and then the variants' figures among the samples that remain. No filter is on by default.
#'
#' Hardy-Weinberg equilibrium is tested exactly (Wigginton et al. 2005), without the mid-p
#' correction. Dosages within 0.1 of a whole number count as that genotype, and others are left
#' out of the test. Chromosomes X, Y and MT are not tested, because haploid calls would fail.
#'
#' @param genotypes A handle from [read_genotypes()], or a matrix with samples in rows.
#' @param min_call_rate The least share of samples in which a variant is called.
#' @param min_maf The least minor allele frequency.
#' @param min_hwe_p The least p-value for Hardy-Weinberg equilibrium.
#' @param min_sample_call_rate The least share of variants at which a sample is called.
#' @param samples,variants Those to keep, as numbers, IDs or logical vectors; `NULL` keeps all.
#' @param threads The number of threads; see [genokern-package].
#' @return `filter_genotypes()` gives a handle for a handle, and a matrix for a matrix. No file is
#'   copied.
#'
#'   `variant_quality()` gives a data frame with `id`, `call_rate`, `maf` and `hwe_p`.
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' head(variant_quality(geno))
#' filter_genotypes(geno, min_call_rate = 0.9, min_maf = 0.01, min_hwe_p = 1e-6,
#'                  min_sample_call_rate = 0.9)
#' @export
filter_genotypes <- function(genotypes, min_call_rate = 0, min_maf = 0, min_hwe_p = 0,
                             min_sample_call_rate = 0, samples = NULL, variants = NULL,
                             threads = NULL) {
  call <- rlang::current_env()
  limits <- c(call_rate = check_number(min_call_rate, 0, 1), maf = check_number(min_maf, 0, 0.5),
              hwe_p = check_number(min_hwe_p, 0, 1))
  check_number(min_sample_call_rate, 0, 1)
  threads <- resolve_threads(threads)
  all <- as_genotypes(genotypes)
  kept <- keep_genotypes(genotypes, if (!is.null(samples)) sample_rows(samples, all, call),
                         if (!is.null(variants)) variant_columns(variants, all, call), call)
  if (min_sample_call_rate > 0) kept <- filter_samples(kept, min_sample_call_rate, call)
  if (any(limits > 0)) kept <- filter_variants(kept, limits[limits > 0], threads, call)
  kept
}

#' @rdname filter_genotypes
#' @export
variant_quality <- function(genotypes, threads = NULL) {
  genotypes <- as_genotypes(genotypes)
  figures <- quality_figures(genotypes, resolve_threads(threads), rlang::current_env())
  data.frame(id = variant_ids(genotypes) %||% seq_len(genotypes$n_variants), figures)
}

quality_figures <- function(genotypes, threads, call) {
  arguments <- list(genotypes = genotype_source(genotypes, call), threads = threads)
  found <- run_job(.Call(wrap__variant_summaries, arguments), "Counting calls", call)
  found$hwe_p[chromosomes(genotypes) %in% c("X", "Y", "MT")] <- NA
  alleles <- 2 * found$called
  list(call_rate = found$called / genotypes$n_samples,
       maf = pmin(found$total, alleles - found$total) / pmax(alleles, 1), hwe_p = found$hwe_p)
}

filter_samples <- function(genotypes, limit, call) {
  arguments <- list(genotypes = genotype_source(as_genotypes(genotypes), call), threads = 1)
  missing <- run_job(.Call(wrap__missing_by_sample, arguments), "Counting calls", call)
  rows <- which((ncol(genotypes) - missing) / ncol(genotypes) >= limit)
  inform("Kept {length(rows)} of {nrow(genotypes)} sample{?s} with a call rate of {limit} or more.")
  keep_genotypes(genotypes, rows, NULL, call)
}

filter_variants <- function(genotypes, limits, threads, call) {
  figures <- quality_figures(as_genotypes(genotypes), threads, call)
  reasons <- c(call_rate = "call rate", maf = "MAF", hwe_p = "Hardy-Weinberg equilibrium")
  columns <- seq_len(ncol(genotypes))
  counts <- character()
  for (name in names(limits)) {
    failed <- (figures[[name]][columns] < limits[[name]]) %in% TRUE
    counts <- c(counts, paste(sum(failed), "for", reasons[[name]]))
    columns <- columns[!failed]
  }
  inform_plainly(sprintf("Kept %d of %d %s. Left out: %s.", length(columns), ncol(genotypes),
                         ngettext(ncol(genotypes), "variant", "variants"), toString(counts)))
  keep_genotypes(genotypes, NULL, columns, call)
}

# A handle or matrix with only these rows and columns; NULL keeps all.
keep_genotypes <- function(x, rows, columns, call) {
  rows <- unique(rows %||% seq_len(nrow(x)))
  columns <- unique(columns %||% seq_len(ncol(x)))
  if (length(rows) == 0 || length(columns) == 0) {
    abort("genotypes", "No {if (length(rows) == 0) 'sample' else 'variant'} is left.", call)
  }
  if (!inherits(x, "genokern_genotypes")) return(x[rows, columns, drop = FALSE])
  if (!identical(columns, seq_len(x$n_variants))) {
    x$source <- file_columns(x$source, columns)
    x$variants <- structure(class = class(x$variants), lapply(unclass(x$variants), function(field) {
      if (is.list(field)) strings_at(field, columns, pack = TRUE) else field[columns]
    }))
  }
  if (!identical(rows, seq_len(x$n_samples))) {
    x$source$files <- lapply(x$source$files, function(file) {
      file$rows <- (file$rows %||% seq_len(file$n_samples))[rows]
      file
    })
  }
  new_genotypes(x$source, length(rows), length(columns), x$samples[rows], x$variants,
                x$families[rows], x$duplicates)
}
