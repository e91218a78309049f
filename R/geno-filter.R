#' Quality control of genotypes
#'
#' `filter_genotypes()` leaves out samples and variants, and says how many for each reason.
#' `variant_quality()` gives the figures that it goes by.
#'
#' The filters apply in PLINK's order: the chosen `samples` and `variants`, the samples' call
#' rate, and then the variants' figures among the samples that remain. No filter is on by default.
#'
#' As in plink2, frequencies and equilibrium are those of the founders, who have no parent named,
#' and sex chromosomes count as [read_genotypes()] says. Equilibrium is tested exactly (Wigginton
#' et al. 2005; on X, Graffelman and Weir 2016), without the mid-p correction. Dosages within 0.1
#' of a whole number count as that genotype, and others are left out of the test. Y and MT are not
#' tested, nor is X in people of unknown sex. Pooled ancestries fail the test at good variants, so
#' give them as `hwe_groups`.
#'
#' @param genotypes A handle from [read_genotypes()], or a matrix with samples in rows.
#' @param min_call_rate The least share of samples in which a variant is called.
#' @param min_maf The least minor allele frequency.
#' @param min_hwe_p The least p-value for Hardy-Weinberg equilibrium.
#' @param min_sample_call_rate The least share of variants at which a sample is called.
#' @param samples,variants Those to keep, as numbers, IDs or logical vectors; `NULL` keeps all.
#' @param threads The number of threads; see [genokern-package].
#' @param hwe_groups A value for each sample, in their order or named by ID. Equilibrium is tested
#'   within each group, and the least p-value counts. `NA` and `FALSE` leave a sample out, so
#'   `status == "control"` tests the controls alone.
#' @param min_quality The least imputation quality, of the variants that have one.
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
                             threads = NULL, hwe_groups = NULL, min_quality = 0) {
  call <- rlang::current_env()
  limits <- c(quality = check_number(min_quality, 0, 1),
              call_rate = check_number(min_call_rate, 0, 1), maf = check_number(min_maf, 0, 0.5),
              hwe_p = check_number(min_hwe_p, 0, 1))
  check_number(min_sample_call_rate, 0, 1)
  threads <- resolve_threads(threads)
  all <- as_genotypes(genotypes)
  groups <- group_numbers(hwe_groups, all, call)
  rows <- if (is.null(samples)) seq_len(all$n_samples) else unique(sample_rows(samples, all, call))
  kept <- keep_genotypes(genotypes, rows,
                         if (!is.null(variants)) variant_columns(variants, all, call), call)
  if (min_sample_call_rate > 0) {
    called <- well_called_samples(as_genotypes(kept), min_sample_call_rate, call)
    kept <- keep_genotypes(kept, called, NULL, call)
    rows <- rows[called]
  }
  if (any(limits > 0)) {
    kept <- filter_variants(kept, limits[limits > 0], groups[rows], threads, call)
  }
  kept
}

#' @rdname filter_genotypes
#' @export
variant_quality <- function(genotypes, threads = NULL, hwe_groups = NULL) {
  call <- rlang::current_env()
  genotypes <- as_genotypes(genotypes)
  groups <- group_numbers(hwe_groups, genotypes, call)
  data.frame(id = variant_ids(genotypes) %||% seq_len(genotypes$n_variants),
             quality_figures(genotypes, groups, resolve_threads(threads), call))
}

# Each sample's group from 1, or 0 for none.
group_numbers <- function(groups, genotypes, call) {
  if (is.null(groups)) return(rep(1L, genotypes$n_samples))
  if (!is.null(names(groups))) {
    named <- list(ids = names(groups), n = length(groups))
    groups <- groups[data_row_of(named, genotypes, "genotypes", call)]
  }
  if (!is.atomic(groups) || length(groups) != genotypes$n_samples) {
    abort("argument", "{.arg hwe_groups} needs a value for each sample, or names.", call)
  }
  kinds <- setdiff(groups, c(NA, if (is.logical(groups)) FALSE))
  if (!length(kinds) %in% 1:200) {
    abort("argument", "{.arg hwe_groups} must make 1 to 200 groups.", call)
  }
  match(groups, kinds, 0L)
}

# What the binding's `checked()` takes.
checked_genotypes <- function(genotypes, call) {
  list(genotypes = genotype_source(genotypes, call), regions = regions(genotypes),
       sexes = genotypes$sexes)
}

quality_figures <- function(genotypes, groups, threads, call) {
  check_diploid_coding(genotypes, call)
  # Where everyone has a parent named, all must serve.
  founders <- genotypes$founders
  if (!any(founders[groups > 0])) founders <- rep(TRUE, length(groups))
  arguments <- c(checked_genotypes(genotypes, call),
                 list(founders = as.raw(founders), groups = groups * founders, threads = threads))
  run_job(.Call(wrap__variant_summaries, arguments), "Counting calls", call)
}

well_called_samples <- function(genotypes, limit, call) {
  arguments <- c(checked_genotypes(genotypes, call), threads = 1)
  rates <- run_job(.Call(wrap__sample_call_rates, arguments), "Counting calls", call)
  rows <- which(rates >= limit | is.na(rates))
  inform("Kept {length(rows)} of {length(rates)} sample{?s} with a call rate of {limit} or more.")
  rows
}

filter_variants <- function(genotypes, limits, groups, threads, call) {
  all <- as_genotypes(genotypes)
  figures <- list(quality = all$variants$quality)
  if ("quality" %in% names(limits) && is.null(figures$quality)) {
    abort("argument", "{.arg min_quality} needs R2, DR2 or INFO in a VCF or pvar file.", call)
  }
  if (any(names(limits) != "quality")) {
    figures <- c(figures, quality_figures(all, groups, threads, call))
  }
  reasons <- c(quality = "imputation quality", call_rate = "call rate", maf = "MAF",
               hwe_p = "Hardy-Weinberg equilibrium")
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
  all_rows <- identical(rows, seq_len(nrow(x)))
  all_columns <- identical(columns, seq_len(ncol(x)))
  if (!inherits(x, "genokern_genotypes")) {
    if (!all_columns) x <- x[, columns, drop = FALSE]
    return(if (all_rows) x else x[rows, , drop = FALSE])
  }
  if (!all_columns) {
    x$source <- file_columns(x$source, columns)
    x$variants <- structure(class = class(x$variants), lapply(unclass(x$variants), function(field) {
      if (is.list(field)) strings_at(field, columns, pack = TRUE) else field[columns]
    }))
  }
  if (!all_rows) {
    x$source$files <- lapply(x$source$files, function(file) {
      file$rows <- (file$rows %||% seq_len(file$n_samples))[rows]
      file
    })
  }
  x <- unclass(current_handle(x))
  for (name in c("samples", "families", "sexes", "founders")) x[[name]] <- x[[name]][rows]
  x[c("n_samples", "n_variants")] <- list(length(rows), length(columns))
  structure(x, class = "genokern_genotypes")
}
