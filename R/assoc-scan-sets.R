#' Test many sets of variants
#'
#' Reads and cleans each set once, runs every requested test against every trait, and returns
#' one table. Sets are spread over threads, or over the workers of your [future::plan()]; the
#' table is the same either way. Ctrl-C stops a scan.
#'
#' @section Cleaning:
#' On the analysed samples, variants with 15% or more missing calls or no variation are dropped,
#' the minor allele is counted, and gaps are filled with the mean. At a frequency of exactly one
#' half the alphabetically first allele is counted, and a matrix keeps its coding. In a matrix,
#' `NA` and 9 are missing. [set_variants()] shows what became of each variant.
#'
#' @param genotypes A handle from [read_genotypes()], or an integer, double or sparse matrix of
#'   allele counts or dosages with samples in rows. Samples are matched by ID; a matrix with no
#'   row names is matched by position.
#' @param sets From [read_sets()] or [window_sets()], or a named list of variant IDs or column
#'   numbers. A set may have up to 100,000 variants.
#' @param null A model from [null_fit()], a list of them for several traits, or a formula to fit
#'   on `data`.
#' @param tests Any of `"car"`, `"skat"`, `"burden"`, `"skato"`, `"ggrf"` and `"omnibus"`; see
#'   [car_test()] and [skat_test()].
#' @param weights Each variant's weight in the kernel: `"beta"` for `dbeta(MAF, 1, 25)^2`,
#'   `"uniform"`, `"wss"` for `1 / (MAF (1 - MAF))`, or `"log"` for `-log10(MAF)`. Numbers are on
#'   SKAT's scale, and so get squared: give one for each column of `genotypes`, or name them by
#'   variant ID. Weights that come with `sets` are used unless you give this argument.
#' @param gamma CAR's dependence between similar people: `"correlation"` for the mean of the
#'   variants' correlation matrix, a number in (-1, 1], or `"sup"` for the best of a grid, with
#'   the search paid for.
#' @param kernel SKAT's kernel, `"linear"` or `"ibs"`. SKAT-O always uses the linear one.
#' @param data,id For a formula in place of `null`; see [null_fit()].
#' @param max_maf Variants with a higher minor allele frequency are dropped.
#' @param condition IDs or column numbers of variants to adjust for. They join the covariates,
#'   and leave any set that holds them.
#' @param checkpoint A folder in which finished parts of the scan are kept. Running the same
#'   call again does only what is left. A folder from other data or settings is refused.
#' @param threads Threads to use; by default `getOption("genokern.threads")`, or every core.
#'   Each worker of a future plan uses one, unless you give this.
#' @param control A list with `max_missing`, the share of missing calls at which a variant is
#'   dropped (0.15).
#' @return A data frame with a row for each set, trait and test.
#'   \describe{
#'   \item{`SetID`, `P.value`}{A set that cannot be tested keeps its row, with `NA`.}
#'   \item{`N.Marker.All`, `N.Marker.Test`}{Its variants in `genotypes`, and those tested.}
#'   \item{`Test`, `Q`}{The test and its statistic.}
#'   \item{`Status`}{`"ok"`, or why there is no p-value.}
#'   \item{`Trait`, `N`}{The trait, and the number of samples.}
#'   \item{`Chr`, `Start`, `End`}{The span of the set's variants, on its first chromosome.}
#'   \item{`N.Marker.Absent`}{Listed variants that are not in `genotypes`.}
#'   \item{`MAC`, `Carriers`}{Minor alleles in the tested variants, and samples with any.}
#'   \item{`Log10P`}{`-log10(P.value)`, which holds even where the p-value underflows to 0.}
#'   \item{`Gamma`, `Rho`}{CAR's `gamma`, and the blend that SKAT-O chose.}
#'   \item{`Effect`, `SE`}{The burden's effect and its standard error.}
#'   }
#'   It has the methods in [scan-methods].
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' result <- scan_sets(geno, sets, null, tests = c("car", "skat", "omnibus"))
#' summary(result, top = 3)
scan_sets <- function(genotypes, sets, null, tests = "car", weights = "beta",
                      gamma = "correlation", kernel = "linear", data = NULL, id = NULL,
                      max_maf = 0.5, condition = NULL, checkpoint = NULL, threads = NULL,
                      control = list()) {
  call <- rlang::current_env()
  settings <- scan_settings(tests, weights, gamma, kernel, max_maf, control, call)
  genotypes <- as_genotypes(genotypes)
  scan <- new_scan(genotypes, resolve_sets(sets, genotypes), as_nulls(null, data, id, call),
                   settings, if (!missing(weights)) weights, condition, call)
  absent <- scan$sets$absent
  if (any(absent > 0)) {
    inform("{sum(absent)} variant{?s} of {sum(absent > 0)} set{?s} {cli::qty(sum(absent))}{?is/are}
            not in {.arg genotypes}, such as {.val {scan$sets$absent_ids[1]}}.")
  }
  found <- if (is.null(checkpoint) && plan_workers() == 0) {
    run_chunk(scan, scan_cohorts(scan$nulls), settings, call, resolve_threads(threads))
  } else {
    run_in_chunks(scan, checkpoint, threads, call)
  }
  structure(scan_table(scan, found), class = c("genokern_scan", "data.frame"))
}

# The binding's rows for the `members` of `chunk`: by set, then cohort, null and test.
run_chunk <- function(chunk, cohorts, settings, call = NULL, threads) {
  arguments <- binding_arguments(chunk, cohorts, settings, threads, call)
  run_job(.Call(wrap__scan_sets, arguments), "Testing sets", call)
}

scan_table <- function(scan, found) {
  sets <- scan$sets
  tests <- scan$settings$tests
  set <- rep(seq_along(sets$name), each = length(scan$nulls) * length(tests))
  null <- rep_len(rep(seq_along(scan$nulls), each = length(tests)), length(set))
  cohort <- cohort_of(scan$nulls)
  if (is.unsorted(cohort)) found <- lapply(found, `[`, order(set, order(cohort)[null]))
  list2DF(list(
    SetID = sets$name[set], P.value = exp(found$ln_p), N.Marker.All = sets$size[set],
    N.Marker.Test = found$variants, Test = rep_len(tests, length(set)), Q = found$statistic,
    Status = found$status, Trait = names(scan$nulls)[null],
    N = vapply(scan$nulls, function(null) length(null$y), 0L, USE.NAMES = FALSE)[null],
    Chr = sets$chr[set], Start = sets$start[set], End = sets$end[set],
    N.Marker.Absent = sets$absent[set], MAC = found$minor_count, Carriers = found$carriers,
    Log10P = -found$ln_p / log(10), Gamma = found$gamma, Rho = found$rho, Effect = found$effect,
    SE = found$standard_error
  ))
}
