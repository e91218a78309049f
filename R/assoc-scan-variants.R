#' Test each variant alone
#'
#' Score tests of single variants, with the same null models, cleaning and handling of relatives as
#' [scan_sets()]. Variants are read a few at a time, so memory grows only with the table.
#'
#' With `null_fit(robust = FALSE)`, a quantitative trait and no missing calls, the results are those
#' of [lm()] and `plink2 --glm`. Otherwise the p-value comes from the robust null, while a number's
#' `Effect` stays in its own units. For other traits `Effect` is on the scale of the model, such as
#' a log odds ratio. Beyond two standard errors it has Firth's penalty, and the p-value is a
#' saddlepoint's.
#'
#' @inheritParams scan_sets
#' @param condition IDs or column numbers of variants to adjust for.
#' @return A data frame with a row for each variant and trait, and the methods in [scan-methods].
#'   `ID`, `Chr` and `Pos` name the variant. `Allele` is its minor allele and `Other` the major.
#'   `Frequency`, `MAC`, `Effect` and `SE` are those of `Allele`; `Flipped` says that it is not the
#'   one that `genotypes` counts. The other columns are as in [scan_sets()].
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' result <- scan_variants(geno, null)
#' summary(result, top = 3)
#' plot(result, "manhattan")
scan_variants <- function(genotypes, null, data = NULL, id = NULL, max_maf = 0.5, condition = NULL,
                          threads = NULL, control = list()) {
  call <- rlang::current_env()
  settings <- scan_settings("burden", NULL, "correlation", "linear", max_maf, control, call)
  genotypes <- as_genotypes(genotypes)
  nulls <- as_nulls(null, data, id, call)
  check_large_memory(variant_row_bytes * genotypes$n_variants * length(nulls),
                     "The table of this scan", "Scan fewer traits or variants at a time.", call)
  scan <- new_scan(genotypes, variant_runs(genotypes, call), nulls, settings, NULL, condition, call)
  as_scan(variant_rows(with_relatives(scan, NULL, threads, call), resolve_threads(threads), call))
}

# A row's columns in R, twice over while the chunks are joined.
variant_row_bytes <- 300

# All variants, as sets that each lie on one chromosome.
variant_runs <- function(genotypes, call) {
  columns <- seq_len(genotypes$n_variants)
  if (length(columns) == 0) abort("genotypes", "{.arg genotypes} has no variants.", call)
  chr <- as.integer(chromosomes(genotypes) %||% 0)
  size <- rle(chr + max(chr) * ((columns - 1) %/% max_set_size))$lengths
  list(name = as.character(seq_along(size)), size = size, columns = columns)
}

# The tests of every member of the scan's sets, by member and then trait.
variant_rows <- function(scan, threads, call) {
  found <- by_member(scan, threads, "Testing variants", call, function(chunk, arguments) {
    cohorts <- run_job(.Call(wrap__scan_variants, arguments), "Testing variants", call)
    count <- length(chunk$members$columns)
    by_trait <- lapply(cohorts, function(cohort) {
      lapply(c(cohort$summaries, cohort$results[single_fields]), matrix, ncol = count)
    })
    found <- lapply(do.call(Map, c(list(rbind), by_trait)), take_rows, chunk$trait_order)
    c(lapply(found, as.vector), list(n = rep(chunk$sizes, count)))
  })
  trait <- rep_len(seq_along(scan$nulls), length(found$n))
  columns <- rep(scan$sets$columns, each = length(scan$nulls))
  list2DF(c(describe_variants(scan$genotypes, columns, found$flipped), list(
    Frequency = found$maf, MAC = found$minor_count, N = found$n, Effect = found$effect,
    SE = found$standard_error, P.value = exp(found$ln_p), Log10P = -found$ln_p / log(10),
    Status = found$status, Method = blank_as_na(found$method), Flipped = found$flipped,
    Trait = names(scan$nulls)[trait]
  ), null_columns(scan, trait)))
}

single_fields <- c("effect", "standard_error", "ln_p", "status", "method")
