#' Test many sets of variants
#'
#' Reads and cleans each set once, runs every requested test against every trait, and returns
#' one table. Sets are spread over threads, or over the workers of your [future::plan()]; the
#' table is the same either way. Ctrl-C stops a scan.
#'
#' @section The default test:
#' The omnibus joins five tests, each best for another kind of effect: CAR, SKAT and the burden with
#' beta weights, SKAT with equal weights, and ACAT-V. `Lead` names the strongest. Given `weights`,
#' every part uses them.
#'
#' @section Relatives:
#' Unless the null was given a `kinship`, the scan looks for relatives, refits the null with them,
#' and says so. It reads the fam file's pedigree, and uses the genotypes of files that span the
#' genome by the rule in [find_relatives()]. If relatives join over a quarter of the samples, as in
#' animals and crops, each set is tested with the GRM of the other chromosomes, for up to 8,000
#' samples. A matrix or one region cannot be searched, and `summary()` then says so.
#'
#' @section Cleaning:
#' On the analysed samples, variants with no variation are dropped, and those with 15% or more
#' missing calls in all samples, in the cases or in the controls. The minor allele is counted, and
#' gaps are filled with the mean. At a frequency of exactly one half the alphabetically first allele
#' is counted, and a matrix keeps its coding. In a matrix, `NA` and 9 are missing. A set needs one
#' minor allele. [set_variants()] shows what became of each variant.
#'
#' @param genotypes A handle from [read_genotypes()], or an integer, double or sparse matrix of
#'   allele counts or dosages with samples in rows. Samples are matched by ID; a matrix with no
#'   row names is matched by position.
#' @param sets From [read_sets()] or [window_sets()], or a named list of variant IDs or column
#'   numbers. A set may have up to 100,000 variants.
#' @param null A model from [null_fit()], a list of them for several traits, or a formula to fit
#'   on `data`.
#' @param tests Any of `"car"`, `"skat"`, `"burden"`, `"skato"`, `"ggrf"`, `"acatv"` and
#'   `"omnibus"`; see [car_test()] and [skat_test()].
#' @param weights Each variant's weight in the kernel: `"beta"` for `dbeta(MAF, 1, 25)^2`,
#'   `"uniform"`, `"wss"` for `1 / (MAF (1 - MAF))`, or `"log"` for `-log10(MAF)`. Numbers are on
#'   SKAT's scale, and so get squared: give one for each column of `genotypes`, or name them by
#'   variant ID. A matrix, or a data frame with a column of IDs, gives a row of results for each
#'   column of weights. `NULL` takes the weights that come with `sets`, or else `"beta"`.
#' @param gamma CAR's dependence between similar people: `"correlation"` for the mean of the
#'   variants' correlation matrix, a number in (-1, 1], or `"sup"` for the best of a grid, with
#'   the search paid for.
#' @param kernel SKAT's kernel, `"linear"` or `"ibs"`. SKAT-O always uses the linear one.
#' @param data,id For a formula in place of `null`; see [null_fit()].
#' @param max_maf Variants with a higher minor allele frequency are dropped. Each of several values
#'   gives a row.
#' @param condition IDs or column numbers of variants to adjust for. They join the covariates,
#'   and leave any set that holds them. People with no call at one are left out. A list, named by
#'   set or gene, gives each its own.
#' @param checkpoint A folder in which finished parts of the scan are kept. Running the same
#'   call again does only what is left. A folder from other data or settings is refused.
#' @param threads Threads to use; by default `getOption("genokern.threads")`, or every core.
#'   Each worker of a future plan uses one, unless you give this.
#' @param control A list with `max_missing`, the share of missing calls at which a variant is
#'   dropped (0.15).
#' @param paired Whether to test each set only against the trait of its name, as for expression.
#' @return A data frame with a row for each set, cut-off, kind of weight, trait and test.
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
#'   \item{`Effect`, `SE`}{The burden's effect of one allele, and its standard error.}
#'   \item{`Method`, `P.Error`}{How the tail was found: `"exact"` under normal theory, to about that
#'     relative error; `"saddlepoint"`, from each person's own null law; or `"extrapolated"`, past
#'     what could be settled.}
#'   \item{`Lead`}{The omnibus's strongest part.}
#'   \item{`Gene`, `Mask`, `Max.MAF`, `Weights`}{Which variants of which gene were tested, and how.}
#'   \item{`Case`, `Robust`}{The label of the cases, and the null's `robust`.}
#'   \item{`Relatives`}{`"given"`, `"taken as none"`, `"found"`, `"none found"`, `"pedigree"`,
#'     `"GRM"` or `"not checked"`.}
#'   }
#'   It has the methods in [scan-methods].
#' @seealso [combine_sets()], [explain_set()], [scan_variants()]
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' result <- scan_sets(geno, sets, null, tests = c("car", "skat", "omnibus"))
#' summary(result, top = 3)
scan_sets <- function(genotypes, sets, null, tests = "omnibus", weights = NULL,
                      gamma = "correlation", kernel = "linear", data = NULL, id = NULL,
                      max_maf = 0.5, condition = NULL, checkpoint = NULL, threads = NULL,
                      control = list(), paired = FALSE) {
  call <- rlang::current_env()
  settings <- scan_settings(tests, weights, gamma, kernel, max_maf, control, call)
  genotypes <- as_genotypes(genotypes)
  if (!is.null(threads)) threads <- resolve_threads(threads)
  scan <- new_scan(genotypes, resolve_sets(sets, genotypes), as_nulls(null, data, id, call),
                   settings, weights, condition, call, check_flag(paired))
  note_absent(scan$sets)
  as_scan(scan_table(scan, checkpoint, threads, call))
}

note_absent <- function(sets) {
  absent <- sets$absent
  if (any(absent > 0)) {
    inform("{sum(absent)} variant{?s} of {sum(absent > 0)} set{?s} {cli::qty(sum(absent))}{?is/are}
            not in {.arg genotypes}, such as {.val {sets$absent_ids[1]}}.")
  }
}

scan_table <- function(scan, checkpoint, threads, call) {
  store <- if (!is.null(checkpoint)) open_checkpoint(checkpoint, scan, call)
  scan <- with_relatives(scan, store, threads, call)
  results_table(scan, run_scan(scan, store, threads, call), null_columns(scan, TRUE))
}

# The rows `found` for the scan's `sets`. `traits` has some more columns, with a row for each trait.
results_table <- function(scan, found, traits) {
  sets <- scan$sets
  tests <- scan$settings$tests
  set <- rep(seq_along(sets$name), each = rows_per_set(scan))
  cycle <- function(values, each) rep_len(rep(values, each = each), length(set))
  trait <- scan$paired[set] %||% cycle(seq_along(scan$nulls), length(tests))
  per_view <- rows_per_set(scan) / length(scan$settings$max_maf) / length(scan$weightings)
  list2DF(c(list(
    SetID = sets$name[set], P.value = exp(found$ln_p), N.Marker.All = sets$size[set],
    N.Marker.Test = found$variants, Test = cycle(tests, 1), Q = found$statistic,
    Status = found$status, Trait = names(scan$nulls)[trait], N = found$n,
    Chr = sets$chr[set], Start = sets$start[set], End = sets$end[set],
    N.Marker.Absent = sets$absent[set], MAC = found$minor_count, Carriers = found$carriers,
    Log10P = -found$ln_p / log(10), Gamma = found$gamma, Rho = found$rho, Effect = found$effect,
    SE = found$standard_error, Method = blank_as_na(found$method), P.Error = found$error,
    Lead = blank_as_na(found$lead), Gene = sets$gene[set], Mask = (sets$mask %||% character())[set],
    Max.MAF = cycle(scan$settings$max_maf, per_view * length(scan$weightings)),
    Weights = cycle(scan$weightings, per_view)
  ), lapply(traits, `[`, trait)))
}

blank_as_na <- function(x) replace(x, !nzchar(x), NA)

# What a row must say of its null model to be read alone.
null_columns <- function(scan, trait) {
  relatives <- character(length(scan$nulls))
  for (group in scan$groups) relatives[group$members] <- group$kinship$source
  list(Case = vapply(scan$nulls, function(null) null$case %||% NA_character_, "",
                     USE.NAMES = FALSE)[trait],
       Robust = vapply(scan$nulls, `[[`, TRUE, "robust", USE.NAMES = FALSE)[trait],
       Relatives = relatives[trait])
}
